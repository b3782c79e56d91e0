//! `unevaluatedProperties` and `unevaluatedItems`, which apply to what no other keyword that holds has looked at.

use super::Walk;
use crate::decode::path::Path;
use crate::json::Json;
use crate::schema::rules::{Rule, RuleId, Types};

impl<'a> Walk<'a> {
    pub(super) fn unevaluated(&mut self, rule: &'a Rule, value: &mut Json, path: &Path<'_>) {
        let Some((rest, count)) = rest_of(rule, value) else {
            return;
        };
        let mut is_evaluated = vec![false; count];
        self.mark_evaluated(rule, value, path, &mut is_evaluated);
        let is_forbidden = self.rules[rest].admits == Types::NONE;
        for index in (0..count).filter(|&index| !is_evaluated[index]) {
            match value {
                Json::Array(items) => self.value(rest, &mut items[index], &path.item(index)),
                Json::Object(object) => {
                    let (key, member) = &mut object[index];
                    let at = path.member(key);
                    if !is_forbidden {
                        self.value(rest, member, &at);
                    } else if rule.names.contains(key) {
                        self.findings.fault(&at, || "this key belongs to a form that the value does not fit; fix it, or leave it out".to_owned());
                    } else {
                        self.unknown(rule, key, member, &at, true);
                    }
                }
                _ => {}
            }
        }
    }

    /// Marks the members or items that this rule, which holds, evaluates.
    fn mark_evaluated(
        &mut self,
        rule: &'a Rule,
        value: &Json,
        path: &Path<'_>,
        is_evaluated: &mut [bool],
    ) {
        self.spend(1 + is_evaluated.len() / 2);
        if self.steps == 0 {
            return;
        }
        for (index, is_evaluated) in is_evaluated
            .iter_mut()
            .enumerate()
            .filter(|(_, is_evaluated)| !**is_evaluated)
        {
            *is_evaluated = match value {
                Json::Object(object) => {
                    let key = &object[index].0;
                    rule.evaluates_others
                        || rule.properties.contains_key(key)
                        || rule
                            .patterned
                            .iter()
                            .any(|(pattern, _)| pattern.is_match(key))
                }
                _ => {
                    index < rule.prefix.len()
                        || rule.items.is_some()
                        || rule.contains.is_some_and(|wanted| {
                            self.fits(wanted, &value.items()[index], &path.item(index))
                        })
                }
            };
        }
        for part in self.parts_that_hold(rule, value, path) {
            let part = self.rules.resolve(part);
            if rest_of(part, value).is_some() {
                is_evaluated.fill(true);
            } else {
                self.mark_evaluated(part, value, path, is_evaluated);
            }
        }
    }

    fn parts_that_hold(&mut self, rule: &'a Rule, value: &Json, path: &Path<'_>) -> Vec<RuleId> {
        let mut parts = rule.all_of.clone();
        let branches = rule.unions.iter().flat_map(|union| &union.branches);
        parts.extend(branches.filter(|&&branch| self.fits(branch, value, path)));
        match rule.condition {
            Some(condition) if self.fits(condition.test, value, path) => {
                parts.extend([condition.test, condition.then])
            }
            Some(condition) => parts.push(condition.otherwise),
            None => {}
        }
        let demands = rule
            .dependent_rules
            .iter()
            .filter(|(name, _)| value.get(name).is_some());
        parts.extend(demands.map(|(_, demand)| *demand));
        parts
    }
}

/// The rule for what is left unevaluated, and how many members or items there are.
fn rest_of(rule: &Rule, value: &Json) -> Option<(RuleId, usize)> {
    match value {
        Json::Array(items) => Some((rule.unevaluated_items?, items.len())),
        Json::Object(object) => Some((rule.unevaluated_members?, object.len())),
        _ => None,
    }
}
