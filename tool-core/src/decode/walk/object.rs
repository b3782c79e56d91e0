use foldhash::HashMap;

use super::Walk;
use super::scalar::spells_null;
use crate::RepairKind;
use crate::decode::path::Path;
use crate::json::{Json, Object};
use crate::schema::rules::{Others, Property, Rule, Rules, Types};
use crate::words::{list, names, nearest};

/// Up to this many keys, comparing each pair is quicker than hashing them.
const FEW_KEYS: usize = 12;

impl<'a> Walk<'a> {
    pub(super) fn members(
        &mut self,
        rule: &'a Rule,
        object: &mut Object,
        path: &Path<'_>,
        covered: bool,
    ) {
        // A bare union leaves the members to its branches.
        if rule.others == Others::Unstated
            && rule.patterned.is_empty()
            && rule.keys.is_none()
            && rule.in_place().next().is_some()
        {
            return;
        }
        let covered = covered || self.is_partial;
        let is_unknown = |key: &str| {
            let is_named = match rule.others {
                Others::Forbidden => rule.properties.contains_key(key),
                Others::Unknown if !covered => rule.names.contains(key),
                _ => true,
            };
            !is_named
                && !rule
                    .patterned
                    .iter()
                    .any(|(pattern, _)| pattern.is_match(key))
        };
        let mut has_unknown = false;
        for (key, _) in object.iter_mut().filter(|(key, _)| is_unknown(key)) {
            if let Some(name) = rule.names.declared_as(key).filter(|name| !is_unknown(name)) {
                name.clone_into(key);
                continue;
            }
            match rule
                .names
                .repaired(key, RepairKind::KeyStyle)
                .filter(|(name, _)| self.may_repair && !is_unknown(name))
            {
                Some((name, repair)) => {
                    name.clone_into(key);
                    self.repaired(&path.member(key), repair);
                }
                None => has_unknown = true,
            }
        }
        self.merge_repeats(object, path);
        let mut has_listed = false;
        object.retain_mut(|(key, value)| {
            let at = path.member(key);
            if has_unknown && is_unknown(key) {
                self.unknown(
                    rule,
                    key,
                    value,
                    &at,
                    !std::mem::replace(&mut has_listed, true),
                );
                return true;
            }
            let property = rule.properties.get(key);
            if property.is_some_and(|property| self.means_absent(property, value, &at)) {
                if self.rules.refuses_null {
                    self.findings.fault(&at, || {
                        "this cannot be null; send a value, or leave it out".to_owned()
                    });
                }
                return false;
            }
            self.member(rule, property, key, value, &at);
            true
        });
    }

    fn member(
        &mut self,
        rule: &'a Rule,
        property: Option<&Property>,
        key: &str,
        value: &mut Json,
        path: &Path<'_>,
    ) {
        if let Some(keys) = rule.keys
            && !self.fits(keys, &key.into(), path)
        {
            self.findings.fault(path, || {
                format!(
                    "this key is not {}",
                    self.rules.describe(self.rules.resolve(keys))
                )
            });
            *value = Json::Faulty;
        }
        let patterned = rule
            .patterned
            .iter()
            .filter(|(pattern, _)| pattern.is_match(key))
            .map(|(_, id)| *id);
        let mut is_described = false;
        for id in property
            .map(|property| property.rule)
            .into_iter()
            .chain(patterned)
        {
            is_described = true;
            self.value(id, value, path);
        }
        match rule.others {
            _ if is_described => {}
            Others::Follow(id) => self.value(id, value, path),
            // Even where anything goes, an object inside may repeat a key.
            _ if rule.in_place().next().is_none() => self.value(Rules::ANYTHING, value, path),
            _ => {}
        }
    }

    fn means_absent(&mut self, property: &Property, value: &Json, path: &Path<'_>) -> bool {
        let rule = &self.rules[property.rule];
        if property.required || self.is_partial || rule.admits.meets(Types::NULL) {
            return false;
        }
        match value {
            Json::Null => true,
            Json::String(text) if self.may_repair && spells_null(text) => {
                let fits_as_text = match &self.rules.resolve(property.rule).choices {
                    Some(choices) => {
                        choices.strings.contains(text) || choices.strings.restyled(text).is_some()
                    }
                    None => rule.admits.meets(Types::STRING),
                };
                if !fits_as_text {
                    self.repaired(path, RepairKind::NullAsText);
                }
                !fits_as_text
            }
            _ => false,
        }
    }

    pub(super) fn unknown(
        &mut self,
        rule: &Rule,
        key: &str,
        value: &mut Json,
        path: &Path<'_>,
        with_list: bool,
    ) {
        if std::mem::replace(value, Json::Faulty) == Json::Faulty {
            return;
        }
        self.findings.fault(path, || {
            let mut message = match nearest(key, rule.names.iter(), 1).first() {
                Some(near) => format!("unknown key; did you mean `{near}`?"),
                None => "unknown key.".to_owned(),
            };
            let patterns = rule
                .patterned
                .iter()
                .map(|(pattern, _)| format!("/{}/", pattern.as_str()));
            match (rule.names.iter().len(), rule.patterned.len()) {
                _ if !with_list => {}
                (0, 0) => message.push_str(" Send no keys here."),
                (0, _) => message.push_str(&format!(" Keys here match {}.", list(patterns, "or"))),
                _ => message.push_str(&format!(
                    " The keys here are {}.",
                    names(rule.names.iter(), "and")
                )),
            }
            message
        });
    }

    /// Leaves each key once. Which of two different values was meant cannot be known.
    fn merge_repeats(&mut self, object: &mut Object, path: &Path<'_>) {
        let repeats_earlier = |(index, (key, _)): (usize, &(String, Json))| {
            object[..index].iter().any(|(other, _)| other == key)
        };
        if object.len() <= FEW_KEYS && !object.iter().enumerate().any(repeats_earlier) {
            return;
        }
        let mut places: HashMap<String, (usize, Option<String>)> = HashMap::default();
        for (key, value) in std::mem::take(object) {
            let Some((index, fingerprint)) = places.get_mut(&key) else {
                places.insert(key.clone(), (object.len(), None));
                object.push((key, value));
                continue;
            };
            let first = &mut object[*index].1;
            if *first == Json::Faulty {
                continue;
            }
            if self.may_repair
                && *fingerprint.get_or_insert_with(|| first.fingerprint()) == value.fingerprint()
            {
                self.repaired(&path.member(&key), RepairKind::RepeatedKey);
            } else {
                self.findings.fault(&path.member(&key), || {
                    "this key came more than once; send it once".to_owned()
                });
                *first = Json::Faulty;
            }
        }
    }

    pub(super) fn object(
        &mut self,
        rule: &Rule,
        object: &mut Object,
        path: &Path<'_>,
    ) -> Result<(), String> {
        let count = object.len();
        for name in &rule.required {
            if !object.has(name) {
                self.findings
                    .fault(&path.member(name), || match rule.properties.get(name) {
                        Some(property) => {
                            format!(
                                "missing; expected {}",
                                self.rules.describe(self.rules.resolve(property.rule))
                            )
                        }
                        None => "missing".to_owned(),
                    });
                object.push((name.clone(), Json::Faulty));
            }
        }
        if rule.member_count.admits(count) {
            Ok(())
        } else {
            Err(format!(" with {count}"))
        }
    }
}
