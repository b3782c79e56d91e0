use foldhash::HashSet;

use super::Walk;
use super::scalar::spells_null;
use crate::RepairKind;
use crate::decode::path::Path;
use crate::json::Json;
use crate::schema::rules::{Count, Rule, Rules, Types};

impl<'a> Walk<'a> {
    pub(super) fn items(&mut self, rule: &'a Rule, items: &mut [Json], path: &Path<'_>) {
        // Even where anything goes, an object inside may repeat a key.
        let rest = rule
            .items
            .or(rule.in_place().next().is_none().then_some(Rules::ANYTHING));
        for (index, item) in items.iter_mut().enumerate() {
            if let Some(id) = rule.prefix.get(index).copied().or(rest) {
                self.value(id, item, &path.item(index));
            }
        }
    }

    pub(super) fn list(
        &mut self,
        rule: &'a Rule,
        items: &[Json],
        path: &Path<'_>,
    ) -> Result<(), String> {
        if !rule.item_count.admits(items.len()) {
            return Err(String::new());
        }
        if rule.unique {
            let mut seen = HashSet::default();
            let repeats = |item: &Json| {
                !item.any(&mut |part| *part == Json::Faulty) && !seen.insert(item.fingerprint())
            };
            if let Some(index) = items.iter().position(repeats) {
                return Err(format!(", of which the one at [{index}] is a repeat"));
            }
        }
        let Some(wanted) = rule.contains else {
            return Ok(());
        };
        let Count { least, most } = rule.contains_count;
        let fitting = items
            .iter()
            .filter(|item| self.fits(wanted, item, &path.item(0)));
        let count = fitting
            .take(most.map_or(least, |most| most.saturating_add(1).max(least)))
            .count();
        let described = || self.rules.describe(self.rules.resolve(wanted));
        match most {
            Some(most) if count > most => {
                Err(format!(", of which at most {most} may be {}", described()))
            }
            _ if count >= least => Ok(()),
            _ if least == 1 => Err(format!(", none of which is {}", described())),
            _ => Err(format!(
                ", of which at least {least} must be {}",
                described()
            )),
        }
    }

    /// A list of just this value, where it cannot have meant anything else.
    pub(super) fn single_item(
        &mut self,
        rule: &'a Rule,
        value: &mut Json,
        path: &Path<'_>,
    ) -> Result<Json, &'static str> {
        let list = self.list_rule(rule).ok_or("")?;
        let item = self.rules.resolve(list.items.unwrap_or(Rules::ANYTHING));
        // `[1, 2]` for a list of lists may be one row or two.
        let is_table =
            path.is_item() || (item.admits.meets(Types::ARRAY) && item.admits != Types::ALL);
        if is_table
            || !list.prefix.is_empty()
            || !list.item_count.admits(1)
            || path.depth + 2 > self.most_depth
        {
            return Err("");
        }
        let fits = match &*value {
            Json::Null => false,
            Json::Object(object) => {
                !object.is_empty() && item.admits.meets(Types::OBJECT) && self.has_room(value, path)
            }
            Json::String(text) if text.trim().is_empty() || spells_null(text) => false,
            Json::String(text)
                if text.trim_start().starts_with('{') && !item.admits.meets(Types::STRING) =>
            {
                text.trim() != "{}"
            }
            Json::String(text) if text.contains([',', ';', '|', '\n']) => {
                return Err(", which may be one item or several; send a JSON list");
            }
            _ => self.trial(item, value, &path.item(0), true, false).passed(),
        };
        if !fits {
            return Err("");
        }
        self.repaired(path, RepairKind::SingleItem);
        Ok(Json::Array(vec![std::mem::take(value)]))
    }

    /// The one rule for lists among this rule and its branches.
    fn list_rule(&self, rule: &'a Rule) -> Option<&'a Rule> {
        if !rule.admits.meets(Types::ARRAY) {
            return None;
        }
        if rule.types != Types::ALL {
            return Some(rule);
        }
        let mut lists = rule
            .in_place()
            .map(|id| self.rules.resolve(id))
            .filter(|part| part.admits.meets(Types::ARRAY));
        lists
            .next()
            .filter(|_| lists.next().is_none())
            .and_then(|only| self.list_rule(only))
    }

    /// Whether the value stays within the limit on nesting when it moves one level down.
    fn has_room(&mut self, value: &Json, path: &Path<'_>) -> bool {
        fn height(value: &Json, visited: &mut usize) -> usize {
            *visited += 1;
            match value {
                Json::Array(items) => {
                    1 + items
                        .iter()
                        .map(|item| height(item, visited))
                        .max()
                        .unwrap_or(0)
                }
                Json::Object(object) => {
                    1 + object
                        .iter()
                        .map(|(_, member)| height(member, visited))
                        .max()
                        .unwrap_or(0)
                }
                _ => 0,
            }
        }
        let mut visited = 0;
        let fits = path.depth + 1 + height(value, &mut visited) <= self.most_depth;
        self.steps = self.steps.saturating_sub(visited / 4);
        fits
    }
}
