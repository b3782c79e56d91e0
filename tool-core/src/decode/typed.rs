//! Hands walked arguments to their Rust types, which know things that a schema does not, such as
//! whether a string is a date.

use super::findings::Findings;
use super::parameter::Slots;
use super::path::Path;
use super::{Decoder, Target};
use crate::json::de::Refusal;
use crate::json::{Json, Object};
use crate::schema::rules::{Others, Rule, Rules};

/// serde stops at its first error, so each further one takes another pass over the value.
const MOST_PASSES: usize = 48;

impl Decoder {
    pub(super) fn fill(
        &self,
        arguments: &mut Json,
        slots: &mut dyn Slots,
        findings: &mut Findings,
    ) {
        let root = self.rules.resolve(Rules::ROOT);
        let path = Path::root(&self.secrets);
        for (index, target) in self.targets.iter().enumerate() {
            let mut fill = |value: &mut Json, rule, path: &Path<'_>| {
                for _ in 0..MOST_PASSES {
                    if *value == Json::Faulty
                        || (findings.fault_count > 0 && !findings.lists_faults())
                    {
                        break;
                    }
                    let Err(refusal) = self.fill_slot(index, value, slots) else {
                        break;
                    };
                    if !refusal.faults.is_empty() {
                        // A value that lacks a faulty part may fail its validation for that reason alone.
                        if !value.any(&mut |part| *part == Json::Faulty) {
                            self.report_validation(&refusal.faults, rule, path, findings);
                        }
                        break;
                    }
                    self.report(value, rule, path, &refusal.trail, &refusal, findings);
                }
            };
            match (target, &mut *arguments) {
                (Target::Everything, arguments) => fill(arguments, Some(root), &path),
                (Target::Member(name), Json::Object(object)) => {
                    if let Some(value) = object.get_mut(name) {
                        fill(value, self.member_rule(root, name), &path.member(name));
                    }
                }
                (Target::Flattened { claim, required }, Json::Object(object)) => {
                    let is_named =
                        |key: &String| root.names.contains(key) || self.pinned.contains(key);
                    let own =
                        |key: &String| claim.names.contains(key) || (claim.open && !is_named(key));
                    let members: Object =
                        object.iter().filter(|(key, _)| own(key)).cloned().collect();
                    if *required || !members.is_empty() {
                        fill(&mut members.into(), Some(root), &path);
                    }
                }
                _ => {}
            }
        }
    }

    /// Follows `trail` to the refused value, reports it, and marks it so that the next pass goes on.
    fn report(
        &self,
        value: &mut Json,
        rule: Option<&Rule>,
        path: &Path<'_>,
        trail: &[usize],
        refusal: &Refusal,
        findings: &mut Findings,
    ) {
        match (trail.split_last(), value) {
            (Some((&index, trail)), Json::Array(items)) if index < items.len() => {
                let rule = rule.and_then(|rule| rule.prefix.get(index).copied().or(rule.items));
                let rule = rule.map(|id| self.rules.resolve(id));
                self.report(
                    &mut items[index],
                    rule,
                    &path.item(index),
                    trail,
                    refusal,
                    findings,
                );
            }
            (Some((&index, trail)), Json::Object(object)) if index < object.len() => {
                let (key, member) = &mut object[index];
                let rule = rule.and_then(|rule| self.member_rule(rule, key));
                self.report(member, rule, &path.member(key), trail, refusal, findings);
            }
            (_, value) => {
                // A value with a faulty part is refused for the lack of that part, which is no news.
                if !value.any(&mut |part| *part == Json::Faulty) {
                    findings.fault(path, || self.explain_refusal(value, rule, path, refusal));
                }
                *value = Json::Faulty;
            }
        }
    }

    fn explain_refusal(
        &self,
        value: &Json,
        rule: Option<&Rule>,
        path: &Path<'_>,
        refusal: &Refusal,
    ) -> String {
        let got = path.show(value);
        let message = match rule.filter(|rule| rule.format.is_some() && value.as_str().is_some()) {
            Some(rule) => format!("expected {}, got {got}", self.rules.describe(rule)),
            None => format!("got {got}, which the tool cannot read"),
        };
        // A type's own message may quote the value.
        let reason = &refusal.reason[..refusal.reason.floor_char_boundary(400)];
        if path.is_secret() {
            message
        } else {
            format!("{message}: {reason}")
        }
    }

    pub(super) fn member_rule(&self, object: &Rule, key: &str) -> Option<&Rule> {
        match (object.properties.get(key), object.others) {
            (Some(property), _) => Some(self.rules.resolve(property.rule)),
            (None, Others::Follow(others)) => Some(self.rules.resolve(others)),
            (None, _) => None,
        }
    }
}
