//! Says in words what a rule expects.

use super::rules::{Bound, Count, Rule, Rules, Types};
use crate::json::Json;
use crate::words::{clip, list, names, nearest};

const MOST_NEAR: usize = 5;

fn one_of<'a>(values: impl ExactSizeIterator<Item = &'a Json>) -> String {
    let start = if values.len() > 2 { "one of " } else { "" };
    format!(
        "{start}{}",
        list(
            values.map(|value| clip(&value.to_string()).into_owned()),
            "or"
        )
    )
}

impl Rules {
    /// Such as "an integer from 1 to 100".
    pub(crate) fn describe(&self, rule: &Rule) -> String {
        self.phrase(rule, 2)
    }

    /// The same, but that the choices nearest to this text come first.
    pub(crate) fn describe_near(&self, rule: &Rule, given: Option<&str>) -> String {
        let Some((choices, given)) = rule.choices.as_ref().zip(given) else {
            return self.describe(rule);
        };
        let near = nearest(given, choices.strings.iter(), MOST_NEAR);
        let mut values: Vec<_> = choices.values.iter().collect();
        values.sort_by_key(|value| {
            near.iter()
                .position(|name| value.as_str() == Some(name))
                .unwrap_or(MOST_NEAR)
        });
        one_of(values.into_iter())
    }

    /// `detail` is how many further levels of rules are spelt out.
    fn phrase(&self, rule: &Rule, detail: usize) -> String {
        if let Some(choices) = &rule.choices {
            return one_of(choices.values.iter());
        }
        let limited = rule.limited_types();
        if let (Types::ALL, Types::NONE, Some(inner)) = (rule.types, limited, detail.checked_sub(1))
        {
            if let Some(union) = rule.unions.first() {
                return list(
                    union
                        .branches
                        .iter()
                        .map(|&branch| self.phrase(self.resolve(branch), inner)),
                    "or",
                );
            }
            if let Some(&part) = rule.all_of.first() {
                return self.phrase(self.resolve(part), inner);
            }
        }
        let admits = match rule.admits {
            Types::ALL if limited != Types::NONE => limited,
            Types::ALL if rule.names.iter().len() > 0 => return object(rule),
            Types::ALL => return "any JSON value".to_owned(),
            Types::NONE => return "nothing here".to_owned(),
            admits => admits,
        };
        let phrases = [
            admits.meets(Types::STRING).then(|| string(rule)),
            admits.meets(Types::NUMBER).then(|| number(rule)),
            admits
                .meets(Types::BOOLEAN)
                .then(|| "true or false".to_owned()),
            admits.meets(Types::ARRAY).then(|| self.array(rule, detail)),
            admits.meets(Types::OBJECT).then(|| object(rule)),
            admits.meets(Types::NULL).then(|| "null".to_owned()),
        ];
        list(phrases.into_iter().flatten(), "or")
    }

    fn array(&self, rule: &Rule, detail: usize) -> String {
        let mut phrase = format!("a list{}", count(rule.item_count, "item"));
        if rule.unique {
            phrase.push_str(" without repeats");
        }
        let Some(detail) = detail.checked_sub(1) else {
            return phrase;
        };
        let item = |&id| self.phrase(self.resolve(id), detail);
        if !rule.prefix.is_empty() {
            format!(
                "{phrase} ({})",
                list(rule.prefix.iter().map(item), "and then")
            )
        } else if let Some(items) = rule.items.filter(|&id| self[id].admits != Types::ALL) {
            format!("{phrase}, each item {}", item(&items))
        } else {
            phrase
        }
    }
}

fn number(rule: &Rule) -> String {
    let kind = if rule.admits.meets(Types::FRACTION) {
        "a number"
    } else {
        "an integer"
    };
    // The ends of a wide type are noise until a value goes past them.
    let telling = |bound: &&Bound| !bound.natural || bound.limit.as_str().len() < 7;
    let range = match rule.bounds.iter().filter(telling).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [low, high] if !low.upper && high.upper && !low.exclusive && !high.exclusive => {
            format!(" from {} to {}", low.limit.as_str(), high.limit.as_str())
        }
        ref bounds => format!(
            " {}",
            list(bounds.iter().map(|bound| bound.describe()), "and")
        ),
    };
    let step = rule
        .multiple_of
        .as_ref()
        .map(|step| format!(" that is a multiple of {}", step.as_str()));
    format!("{kind}{range}{}", step.unwrap_or_default())
}

impl Bound {
    pub(crate) fn describe(&self) -> String {
        let relation = match (self.upper, self.exclusive) {
            (false, false) => "of at least",
            (false, true) => "above",
            (true, false) => "of at most",
            (true, true) => "below",
        };
        format!("{relation} {}", self.limit.as_str())
    }
}

fn string(rule: &Rule) -> String {
    let pattern = rule
        .pattern
        .as_ref()
        .map(|pattern| format!(" matching /{}/", pattern.as_str()));
    let form = rule
        .format
        .as_deref()
        .map(|name| format!(" ({})", format(name)));
    format!(
        "a string{}{}{}",
        count(rule.length, "character"),
        pattern.unwrap_or_default(),
        form.unwrap_or_default()
    )
}

/// A string format, with an example where we know one.
pub(crate) fn format(name: &str) -> &str {
    match name {
        "date" => "a date such as 2024-05-17",
        "date-time" => "a date and time with an offset, such as 2024-05-17T09:30:00Z",
        "partial-date-time" => "a date and time with no offset, such as 2024-05-17T09:30:00",
        "zoned-date-time" => {
            "a date and time in a zone, such as 2024-05-17T09:30:00+02:00[Europe/Paris]"
        }
        "partial-time" => "a time of day such as 09:30:00",
        "duration" => "a duration such as PT1H30M",
        "uuid" => "a UUID",
        "time" => "a time of day with an offset, such as 09:30:00Z",
        "email" | "idn-email" => "an email address",
        "hostname" | "idn-hostname" => "a host name",
        "ipv4" => "an IPv4 address",
        "ipv6" => "an IPv6 address",
        "uri" | "iri" => "an absolute URL",
        "ip" => "an IPv4 or IPv6 address",
        other => other,
    }
}

fn object(rule: &Rule) -> String {
    let member = |name: &String| match rule.tags.iter().find(|(tag, _)| tag == name) {
        Some((_, value)) => format!("`{name}`: {}", Json::to_string(value)),
        None => format!("`{name}`"),
    };
    let required = list(rule.required.iter().map(member), "and");
    let optional = names(
        rule.names
            .iter()
            .filter(|name| !rule.required.iter().any(|other| other == name)),
        "and",
    );
    let members = match (required.is_empty(), optional.is_empty()) {
        (true, true) => String::new(),
        (false, true) => format!(" with {required}"),
        (true, false) => format!(" with any of {optional}"),
        (false, false) => format!(" with {required} (optional: {optional})"),
    };
    format!("an object{}{members}", count(rule.member_count, "member"))
}

fn count(count: Count, unit: &str) -> String {
    let plural = if count.most.unwrap_or(count.least) == 1 {
        ""
    } else {
        "s"
    };
    match (count.least, count.most) {
        (0, None) => String::new(),
        (least, None) => format!(" of at least {least} {unit}{plural}"),
        (least, Some(most)) if least == most => format!(" of {most} {unit}{plural}"),
        (0, Some(most)) => format!(" of at most {most} {unit}{plural}"),
        (least, Some(most)) => format!(" of {least} to {most} {unit}{plural}"),
    }
}
