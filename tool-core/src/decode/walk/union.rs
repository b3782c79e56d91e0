//! Chooses among the branches of `anyOf` and `oneOf`.

use super::{Trial, Walk};
use crate::decode::findings::Findings;
use crate::decode::path::Path;
use crate::json::Json;
use crate::schema::rules::{Others, Rule, Rules, Types, Union};
use crate::words::{fold, list, names};

impl<'a> Walk<'a> {
    pub(super) fn union(
        &mut self,
        rule: &'a Rule,
        union: &'a Union,
        value: &mut Json,
        path: &Path<'_>,
        covered: bool,
    ) {
        let faults = self.findings.fault_count;
        self.choose(rule, union, value, path, covered);
        if self.findings.fault_count == faults {
            self.refuse_if_swallowed(union, value, path);
        }
    }

    /// A union at the root is declared as one object, so a strict dialect sends `null` for the
    /// members of every form but the one that it means.
    pub(super) fn drop_nulls_of_other_forms(&self, arguments: &mut Json) {
        let rules = self.rules;
        if rules.refuses_null {
            return;
        }
        let root = rules.resolve(Rules::ROOT);
        let forms = || {
            root.unions
                .iter()
                .flat_map(|union| &union.branches)
                .map(|&id| rules.resolve(id))
        };
        let meant: Vec<_> = forms().filter(|form| is_likely(form, arguments)).collect();
        let Json::Object(arguments) = arguments else {
            return;
        };
        let is_padding = |key: &str| {
            let name = root
                .names
                .declared_as(key)
                .filter(|_| !root.names.contains(key))
                .unwrap_or(key);
            let admits_null = |form: &Rule| {
                form.properties
                    .get(name)
                    .is_some_and(|property| rules[property.rule].admits.meets(Types::NULL))
            };
            forms().any(|form| form.names.contains(name))
                && !meant.iter().copied().chain([root]).any(admits_null)
        };
        arguments.retain(|(key, value)| *value != Json::Null || !is_padding(key));
    }

    /// An untagged enum takes its first variant that fits, even one that passes over some keys.
    fn refuse_if_swallowed(&mut self, union: &Union, value: &mut Json, path: &Path<'_>) {
        let (Json::Object(object), rules) = (&*value, self.rules) else {
            return;
        };
        for branch in union.branches.iter().map(|&id| rules.resolve(id)) {
            if !branch.admits.meets(Types::OBJECT)
                || !branch.required.iter().all(|name| object.has(name))
                || !is_likely(branch, value)
            {
                continue;
            }
            let is_known = |key: &str| branch.names.contains(key);
            if !branch.serde_ignores_unknown || object.iter().all(|(key, _)| is_known(key)) {
                return;
            }
            let known = Json::Object(
                object
                    .iter()
                    .filter(|(key, _)| is_known(key))
                    .cloned()
                    .collect(),
            );
            if self.trial(branch, &known, path, false, false).passed() {
                self.findings.fault(path, || {
                    let lost = names(object.iter().map(|(key, _)| &**key).filter(|key| !is_known(key)), "and");
                    format!(
                        "the tool would read this as {}, and lose {lost}; send that form, or tell the user",
                        rules.describe(branch)
                    )
                });
                *value = Json::Faulty;
                return;
            }
        }
    }

    fn choose(
        &mut self,
        rule: &'a Rule,
        union: &'a Union,
        value: &mut Json,
        path: &Path<'_>,
        covered: bool,
    ) {
        if *value == Json::Faulty {
            return;
        }
        let rules = self.rules;
        let branches = || union.branches.iter().map(|&id| rules.resolve(id));
        keep_digits(value, branches());
        let kind = Types::of(value);
        let of_kind = || branches().filter(move |branch| branch.admits.meets(kind));
        let likely: Vec<_> = of_kind()
            .filter(|branch| is_likely(branch, value))
            .collect();
        let is_container = kind.meets(Types::ARRAY | Types::OBJECT);
        // A tag settles it with no copy, which keeps a recursive enum linear.
        if let ([only], true) = (&likely[..], is_container) {
            return self.apply(only, value, path, covered);
        }

        let mut passed = Vec::new();
        for branch in &likely {
            passed.extend(
                Some(self.trial(branch, value, path, false, covered)).filter(Trial::passed),
            );
            if passed.len() > usize::from(union.exclusive) {
                break;
            }
        }
        match (passed.pop(), passed.is_empty()) {
            (Some(only), true) => return self.adopt(only, value),
            (Some(_), false) => {
                return self.mismatch(rule, value, path, ", which fits more than one of these");
            }
            (None, _) => {}
        }

        // Only a string may be something else in disguise, such as "5" beside "auto".
        let candidates: Vec<_> = match kind {
            Types::STRING => branches().collect(),
            _ if likely.is_empty() => of_kind().collect(),
            _ => likely,
        };
        let mut trials: Vec<_> = candidates
            .iter()
            .map(|branch| (*branch, self.trial(branch, value, path, true, covered)))
            .collect();
        let rank = |trial: &Trial| (trial.findings.fault_count, trial.findings.repair_count);
        trials.sort_by_key(|(_, trial)| rank(trial));
        let Some((branch, best)) = trials.first() else {
            return self.mismatch(rule, value, path, "");
        };
        let mut rivals = trials[1..]
            .iter()
            .filter(|(_, trial)| rank(trial) == rank(best));
        if best.passed() {
            if rivals.any(|(_, rival)| {
                union.exclusive || rival.value.fingerprint() != best.value.fingerprint()
            }) {
                return self.mismatch(
                    rule,
                    value,
                    path,
                    ", which could be read as more than one of these",
                );
            }
            return self.adopt(trials.swap_remove(0).1, value);
        }
        if self.wrong_tag(&candidates, value, path) {
            return;
        }
        // The nearest branch says best what to fix. Inside a trial, nobody reads it.
        if is_container
            && rivals.next().is_none()
            && self.findings.lists_faults()
            && is_likely(branch, value)
        {
            self.apply(branch, value, path, covered);
        } else if self.findings.lists_faults()
            && (is_container
                || (rule.types != Types::ALL && branch.admits.meets(kind))
                || rule.limited_types() != Types::NONE)
        {
            // What is expected would read just like what came.
            let remark = self.first_fault(branch, value, path, covered);
            self.mismatch(rule, value, path, &remark);
        } else {
            self.mismatch(rule, value, path, "");
        }
    }

    fn first_fault(
        &mut self,
        branch: &'a Rule,
        value: &Json,
        path: &Path<'_>,
        covered: bool,
    ) -> String {
        let outer = std::mem::replace(&mut self.findings, Findings::for_one_fault());
        self.apply(branch, &mut value.clone(), path, covered);
        let faults = std::mem::replace(&mut self.findings, outer).faults;
        faults
            .first()
            .map(|fault| format!(", which fits no form. The nearest fails at {fault}"))
            .unwrap_or_default()
    }

    /// Reports a tag that is missing or names no branch, and says whether it did.
    fn wrong_tag(&mut self, branches: &[&Rule], value: &mut Json, path: &Path<'_>) -> bool {
        let (Some(object), [first, _, ..]) = (value.as_object(), branches) else {
            return false;
        };
        let tag_of = |branch: &'_ Rule, key: &str| {
            branch
                .tags
                .iter()
                .find(|(name, _)| name == key)
                .map(|(_, tag)| tag.clone())
        };
        let shared = first.tags.iter().find_map(|(key, _)| {
            Some((
                key,
                branches
                    .iter()
                    .map(|branch| tag_of(branch, key))
                    .collect::<Option<Vec<_>>>()?,
            ))
        });
        let Some((key, tags)) =
            shared.filter(|(key, tags)| object.get(key).is_none_or(|given| !tags.contains(given)))
        else {
            return false;
        };
        let at = path.member(key);
        self.findings.fault(&at, || {
            let expected = list(tags.iter().map(Json::to_string), "or");
            match object.get(key) {
                Some(given) => format!("expected {expected}, got {}", at.show(given)),
                None => format!("missing; expected {expected}"),
            }
        });
        *value = Json::Faulty;
        true
    }
}

/// False only where the branch cannot fit, and serde too would turn from it at once. Judging more
/// here would let through values on which an untagged enum takes exponential time.
fn is_likely(branch: &Rule, value: &Json) -> bool {
    let Json::Object(object) = value else {
        return true;
    };
    let same = |given: &Json, tag: &Json| match (given, tag) {
        (Json::String(given), Json::String(tag)) => {
            given == tag || (given.len() < 4 * tag.len() && fold(given) == fold(tag))
        }
        (Json::Array(_) | Json::Object(_), Json::String(_)) => false,
        _ => given.fingerprint() == tag.fingerprint(),
    };
    let tags_agree = branch
        .tags
        .iter()
        .all(|(key, tag)| object.get(key).is_none_or(|given| same(given, tag)));
    let is_closed =
        matches!(branch.others, Others::Forbidden | Others::Unknown) && !branch.required.is_empty();
    let is_member =
        |key: &str| branch.names.contains(key) || branch.names.declared_as(key).is_some();
    tags_agree && (!is_closed || object.iter().any(|(key, _)| is_member(key)))
}

/// A decimal type takes a number or a string of digits, and only the string reaches it unrounded.
fn keep_digits<'a>(value: &mut Json, mut branches: impl Iterator<Item = &'a Rule>) {
    if let Json::Number(number) = value
        && branches.any(|branch| {
            branch
                .pattern
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(number.as_str()))
        })
        && !number.fits_64_bits()
        && !number.survives_f64()
    {
        *value = number.as_str().into();
    }
}
