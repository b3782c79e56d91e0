//! Walks a value beside its schema. It repairs what has one lossless reading, collects every other
//! fault, and never changes the meaning of a value that is valid as it stands.

mod array;
mod conditions;
mod object;
mod scalar;
mod unevaluated;
mod union;

use super::findings::{Findings, refuse};
use super::path::Path;
use super::{Decoder, Reading};
use crate::json::Json;
use crate::schema::rules::{Others, Rule, RuleId, Rules, Types};
use crate::{RepairKind, ToolError};

/// Levels of nesting, and the rules that apply in place at each, both use the stack.
const MOST_FRAMES: usize = 800;

pub(super) struct Walk<'a> {
    rules: &'a Rules,
    secrets: &'a [String],
    tool: &'a str,
    respelt: bool,
    most_depth: usize,
    may_repair: bool,
    /// The rule says only part of what the value is, so members that it does not name, and nulls, are left alone.
    is_partial: bool,
    pub(super) findings: Findings,
    /// What is left of the work allowed. Unions inside unions could otherwise take for ever.
    steps: usize,
    frames: usize,
}

/// A walk over a copy, which the caller may adopt.
struct Trial {
    value: Json,
    findings: Findings,
}

impl Trial {
    fn passed(&self) -> bool {
        self.findings.fault_count == 0
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(decoder: &'a Decoder, reading: &Reading<'a>, findings: Findings) -> Self {
        Self {
            rules: &decoder.rules,
            secrets: &decoder.secrets,
            tool: reading.tool,
            respelt: reading.respelt,
            most_depth: reading.limits.depth(),
            may_repair: !reading.strict,
            is_partial: false,
            findings,
            steps: 100_000
                + reading
                    .text
                    .len()
                    .saturating_mul(8 + decoder.rules.widest_union),
            frames: 0,
        }
    }

    pub(super) fn arguments(mut self, arguments: &mut Json) -> Result<Findings, ToolError> {
        let root = Path::root(self.secrets);
        if arguments.as_object().is_none() {
            let expected = self.rules.describe(self.rules.resolve(Rules::ROOT));
            let message = format!(
                "the arguments go by name in a JSON object: expected {expected}, got {}",
                root.show(arguments)
            );
            return Err(refuse(self.tool, message));
        }
        self.drop_nulls_of_other_forms(arguments);
        self.value(Rules::ROOT, arguments, &root);
        // Where several rules apply to one value, a repair for one of them may break another.
        if self.rules.overlap && self.findings.fault_count == 0 && self.findings.repair_count > 0 {
            self.may_repair = false;
            self.value(Rules::ROOT, arguments, &root);
        }
        if self.steps == 0 {
            return Err(refuse(
                self.tool,
                "the arguments can be read in too many ways to check; send a flatter value".into(),
            ));
        }
        Ok(self.findings)
    }

    pub(super) fn value(&mut self, id: RuleId, value: &mut Json, path: &Path<'_>) {
        self.apply(self.rules.resolve(id), value, path, false);
    }

    /// With `covered`, a rule around this one has already dealt with unknown keys.
    fn apply(&mut self, rule: &'a Rule, value: &mut Json, path: &Path<'_>, covered: bool) {
        self.steps = if self.frames < MOST_FRAMES {
            self.steps.saturating_sub(1)
        } else {
            0
        };
        if self.steps == 0 {
            self.findings.fault_count += 1;
            return;
        }
        if *value == Json::Faulty {
            return;
        }
        if !rule.admits.meets(Types::of(value)) && !self.convert(rule, value, path) {
            return;
        }
        self.frames += 1;
        let faults = self.findings.fault_count;
        match value {
            Json::Array(items) => self.items(rule, items, path),
            Json::Object(object) => self.members(rule, object, path, covered),
            _ => {}
        }
        let covered = covered || rule.others != Others::Unstated;
        for &part in &rule.all_of {
            self.apply(self.rules.resolve(part), value, path, covered);
        }
        for union in &rule.unions {
            self.union(rule, union, value, path, covered);
        }
        self.whole(rule, value, path);
        if rule.has_conditions() && self.findings.fault_count == faults {
            self.conditions(rule, value, path);
        }
        self.frames -= 1;
    }

    /// What is asked of the value as a whole, once its parts are fixed.
    fn whole(&mut self, rule: &'a Rule, value: &mut Json, path: &Path<'_>) {
        let verdict = match value {
            Json::Faulty => return,
            Json::Number(number) => self.number(rule, number),
            Json::String(text) => self.string(rule, text, path),
            Json::Array(items) => self.list(rule, items, path),
            Json::Object(object) => self.object(rule, object, path),
            Json::Null | Json::Bool(_) => Ok(()),
        };
        if let Err(remark) = verdict {
            self.mismatch(rule, value, path, &remark);
        } else if rule
            .choices
            .as_ref()
            .is_some_and(|choices| !choices.contains(value))
        {
            self.mismatch(rule, value, path, "");
        } else if let Some(not) = rule.not
            && self.fits(not, value, path)
        {
            let ruled_out = self.rules.describe(self.rules.resolve(not));
            self.mismatch(
                rule,
                value,
                path,
                &format!(", which the schema rules out: it must not be {ruled_out}"),
            );
        }
    }

    /// Whether the value fits the rule just as it is, and as JSON Schema has it.
    fn fits(&mut self, id: RuleId, value: &Json, path: &Path<'_>) -> bool {
        self.partially(|walk| {
            walk.trial(walk.rules.resolve(id), value, path, false, true)
                .passed()
        })
    }

    fn partially<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_partial, true);
        let result = work(self);
        self.is_partial = outer;
        result
    }

    fn trial(
        &mut self,
        rule: &'a Rule,
        value: &Json,
        path: &Path<'_>,
        repair: bool,
        covered: bool,
    ) -> Trial {
        let mut cost = 0;
        value.any(&mut |part| {
            cost += 1 + part.as_str().map_or(0, |text| text.len() / 64);
            cost > self.steps
        });
        self.steps = self.steps.saturating_sub(cost / 2);
        let mut value = if self.steps == 0 {
            Json::Null
        } else {
            value.clone()
        };
        let outer = (std::mem::take(&mut self.findings), self.may_repair);
        self.may_repair &= repair;
        self.apply(rule, &mut value, path, covered);
        self.may_repair = outer.1;
        Trial {
            value,
            findings: std::mem::replace(&mut self.findings, outer.0),
        }
    }

    fn adopt(&mut self, trial: Trial, value: &mut Json) {
        *value = trial.value;
        self.findings.adopt(trial.findings);
    }

    fn repaired(&mut self, path: &Path<'_>, kind: RepairKind) {
        self.findings.repair(path, kind);
    }

    /// `remark` follows what came, and starts with its own punctuation.
    fn mismatch(&mut self, rule: &Rule, value: &mut Json, path: &Path<'_>, remark: &str) {
        let wanted = || {
            self.rules
                .describe_near(rule, value.as_str().filter(|_| !path.is_secret()))
        };
        self.findings.fault(path, || {
            format!("expected {}, got {}{remark}", wanted(), path.show(value))
        });
        *value = Json::Faulty;
    }
}
