//! What a rule asks only of some values: `if`, and the demands that one member makes.

use super::Walk;
use crate::decode::path::Path;
use crate::json::Json;
use crate::schema::rules::{Rule, RuleId};

impl<'a> Walk<'a> {
    pub(super) fn conditions(&mut self, rule: &'a Rule, value: &mut Json, path: &Path<'_>) {
        let faults = self.findings.fault_count;
        if let Some(condition) = rule.condition {
            if self.fits(condition.test, value, path) {
                self.apply_because(condition.then, value, path, "the schema's `if` holds");
            } else {
                self.apply_because(
                    condition.otherwise,
                    value,
                    path,
                    "the schema's `if` does not hold",
                );
            }
        }
        self.spend(rule.dependent_names.len() + rule.dependent_rules.len());
        for (name, needed) in rule
            .dependent_names
            .iter()
            .filter(|(name, _)| value.get(name).is_some())
        {
            for missing in needed.iter().filter(|needed| value.get(needed).is_none()) {
                self.findings.fault(&path.member(missing), || {
                    format!("missing; it is needed when `{name}` is sent")
                });
            }
        }
        for (name, demand) in &rule.dependent_rules {
            if value.get(name).is_some() {
                self.apply_because(*demand, value, path, &format!("`{name}` is sent"));
            }
        }
        if self.findings.fault_count == faults {
            self.unevaluated(rule, value, path);
        }
    }

    fn apply_because(&mut self, id: RuleId, value: &mut Json, path: &Path<'_>, reason: &str) {
        let listed = self.findings.faults.len();
        self.partially(|walk| walk.apply(walk.rules.resolve(id), value, path, true));
        for fault in &mut self.findings.faults[listed..] {
            fault.message.push_str(&format!(" (because {reason})"));
        }
    }

    pub(super) fn spend(&mut self, steps: usize) {
        self.steps = self.steps.saturating_sub(steps);
    }
}
