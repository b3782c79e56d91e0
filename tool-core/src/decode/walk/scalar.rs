//! Numbers and strings, and values that came as another type than the schema asks for.

use super::Walk;
use crate::RepairKind;
use crate::decode::path::Path;
use crate::json::parse::{self, SyntaxError};
use crate::json::{Json, Number};
use crate::schema::rules::{Rule, Types};
use crate::words::nearest;

/// Up to here, a float holds every integer.
const EXACT_IN_FLOAT: f64 = 9_007_199_254_740_991.0;

impl<'a> Walk<'a> {
    /// Gives the value a type that the rule admits, or reports it. Says whether to go on with it.
    pub(super) fn convert(&mut self, rule: &'a Rule, value: &mut Json, path: &Path<'_>) -> bool {
        if !self.may_repair {
            self.mismatch(rule, value, path, "");
            return false;
        }
        let converted = match value {
            Json::String(text) => self.unquote(rule, text, path),
            Json::Number(number)
                if rule.admits.meets(Types::STRING) && !rule.admits.meets(Types::NUMBER) =>
            {
                let spelling_is_known = !self.respelt || number.is_plain_integer();
                spelling_is_known
                    .then(|| self.repaired(path, RepairKind::NumberAsText))
                    .map(|()| Ok(number.as_str().into()))
            }
            _ => None,
        };
        match converted.unwrap_or_else(|| self.single_item(rule, value, path)) {
            Ok(converted) => {
                *value = converted;
                true
            }
            Err(remark) => {
                self.mismatch(rule, value, path, remark);
                false
            }
        }
    }

    /// The value that a string spells, if it spells one that the rule admits.
    fn unquote(
        &mut self,
        rule: &Rule,
        text: &str,
        path: &Path<'_>,
    ) -> Option<Result<Json, &'static str>> {
        let text = text.trim();
        let opens =
            |types, brackets: &[char]| rule.admits.meets(types) && text.starts_with(brackets);
        let value = if opens(Types::ARRAY, &['[', '(']) || opens(Types::OBJECT, &['{']) {
            self.steps = self.steps.saturating_sub(text.len() / 4);
            match parse::document(text, self.most_depth.saturating_sub(path.depth)) {
                Ok(parsed) => {
                    parsed
                        .departures
                        .into_iter()
                        .for_each(|kind| self.repaired(path, kind));
                    parsed.value
                }
                Err(SyntaxError::CutOff) => {
                    return Some(Err(", which is a string of JSON that was cut off"));
                }
                Err(SyntaxError::TooDeep) => return Some(Err(", which nests too deeply")),
                Err(SyntaxError::Unexpected { .. }) => {
                    return Some(Err(", which is a string, and not valid JSON"));
                }
            }
        } else if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            Json::Bool(text.starts_with(['t', 'T']))
        } else if spells_null(text) {
            Json::Null
        } else {
            Json::Number(Number::parse(text)?)
        };
        rule.admits.meets(Types::of(&value)).then(|| {
            self.repaired(path, RepairKind::Quoted);
            Ok(value)
        })
    }

    pub(super) fn number(&self, rule: &Rule, number: &mut Number) -> Result<(), String> {
        if rule.types != Types::ALL && rule.types.meets(Types::FRACTION) {
            number.spell_as_float();
        } else if rule.types != Types::ALL {
            if self.respelt && !number.is_plain_integer() && number.to_f64().abs() > EXACT_IN_FLOAT
            {
                return Err(", which may have lost digits; send it as a string of digits".into());
            }
            number.spell_as_integer();
        }
        match rule.bounds.iter().find(|bound| !bound.admits(number)) {
            Some(bound) if bound.natural && bound.limit.as_str().len() > 6 => {
                Err(format!(", but it must be an integer {}", bound.describe()))
            }
            Some(_) => Err(String::new()),
            None if rule
                .multiple_of
                .as_ref()
                .is_some_and(|step| !number.is_multiple_of(step)) =>
            {
                Err(String::new())
            }
            None => Ok(()),
        }
    }

    pub(super) fn string(
        &mut self,
        rule: &Rule,
        text: &mut String,
        path: &Path<'_>,
    ) -> Result<(), String> {
        if let Some(choices) = rule
            .choices
            .as_ref()
            .filter(|choices| !choices.strings.contains(text))
        {
            match choices
                .strings
                .repaired(text, RepairKind::ChoiceStyle)
                .filter(|_| self.may_repair)
            {
                Some((choice, repair)) => {
                    choice.clone_into(text);
                    self.repaired(path, repair);
                }
                None if path.is_secret() || !self.findings.lists_faults() => {
                    return Err(String::new());
                }
                None => {
                    let near = nearest(text, choices.strings.iter(), 1);
                    return Err(near
                        .first()
                        .map(|near| format!("; did you mean \"{near}\"?"))
                        .unwrap_or_default());
                }
            }
        }
        if rule.length.is_limited() && !rule.length.admits(text.chars().count()) {
            return Err(format!(" (length {})", text.chars().count()));
        }
        if let Some(is_valid) = rule.format_test.filter(|is_valid| !is_valid(text)) {
            let advice = match is_valid(&text.replace(|c: char| !c.is_ascii(), "a")) {
                true => {
                    "; it must be ASCII, so write a domain in Punycode, and percent-encode the rest of a URL"
                }
                false => "",
            };
            return Err(advice.to_owned());
        }
        match &rule.pattern {
            Some(pattern) if !pattern.is_match(text) => Err(String::new()),
            _ => Ok(()),
        }
    }
}

pub(super) fn spells_null(text: &str) -> bool {
    text.trim().eq_ignore_ascii_case("null") || text.trim() == "None"
}
