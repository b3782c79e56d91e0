//! The providers' limits on the size of a schema, and on all the tools of a request.

use super::Dialect;
use crate::json::{Json, Object};
use crate::schema::places::each_place;

/// Gemini refuses a request whose `maxItems` add up to more than about 960.
const MOST_GEMINI_ITEMS: f64 = 500.0;

/// What the tools declared so far have used.
#[derive(Default)]
pub(super) struct Budget {
    strict_tools: usize,
    optional_members: usize,
    unions: usize,
    items: f64,
}

impl Budget {
    /// Whether there is room for a keyword that the dialect takes. If so, it is counted.
    pub(super) fn affords(&mut self, dialect: Dialect, keyword: &str, value: &Json) -> bool {
        let (Dialect::Gemini, "minItems" | "maxItems", Json::Number(count)) =
            (dialect, keyword, value)
        else {
            return true;
        };
        let items = self.items + count.to_f64();
        if items <= MOST_GEMINI_ITEMS {
            self.items = items;
        }
        items <= MOST_GEMINI_ITEMS
    }

    /// Counts a strict schema, or says which limit it would pass.
    pub(super) fn admit(&mut self, dialect: Dialect, schema: &mut Object) -> Result<(), String> {
        let size = Size::of(schema);
        if dialect == Dialect::OpenAiStrict {
            let limits = [
                (size.members, 5_000, "members"),
                (size.depth, 10, "levels of nesting"),
                (size.choices, 1_000, "enum values"),
                (
                    size.characters,
                    120_000,
                    "characters of names and enum values",
                ),
                (
                    size.characters_of_long_enum,
                    15_000,
                    "characters in an enum of over 250 values",
                ),
            ];
            return within(&limits, "it has");
        }
        let tools = self.strict_tools + 1;
        let optional = self.optional_members + size.optional_members;
        let unions = self.unions + size.unions;
        let limits = [
            (tools, 20, "strict tools"),
            (optional, 24, "optional members"),
            (unions, 16, "unions"),
        ];
        within(&limits, "with the tools before it, the request would have")?;
        (self.strict_tools, self.optional_members, self.unions) = (tools, optional, unions);
        Ok(())
    }
}

fn within(limits: &[(usize, usize, &str)], lead: &str) -> Result<(), String> {
    match limits.iter().find(|(count, most, _)| count > most) {
        Some((count, most, what)) => Err(format!("{lead} {count} {what}, and the limit is {most}")),
        None => Ok(()),
    }
}

pub(super) fn excess_of_tools(dialect: Dialect, count: usize) -> Option<String> {
    let (who, most) = match dialect {
        Dialect::OpenAiChat => ("OpenAI's Chat Completions", 128),
        Dialect::Gemini => ("Gemini", 512),
        _ => return None,
    };
    (count > most).then(|| {
        format!("there are {count} tools, and {who} takes {most} in a request; offer fewer")
    })
}

#[derive(Default)]
struct Size {
    members: usize,
    optional_members: usize,
    unions: usize,
    depth: usize,
    choices: usize,
    characters: usize,
    characters_of_long_enum: usize,
}

impl Size {
    fn of(schema: &mut Object) -> Self {
        let mut size = Self::default();
        each_place(schema, &mut |schema, place| {
            let members = schema.members("properties");
            let choices = schema.list("enum");
            let of_choices: usize = choices.iter().map(|choice| choice.to_string().len()).sum();
            let of_names: usize = members
                .iter()
                .chain(schema.members("$defs"))
                .map(|(name, _)| name.len())
                .sum();
            size.members += members.len();
            size.optional_members += members.len().saturating_sub(schema.list("required").len());
            size.unions += usize::from(schema.has("anyOf"));
            size.choices += choices.len();
            size.characters += of_choices + of_names;
            if choices.len() > 250 {
                size.characters_of_long_enum = size.characters_of_long_enum.max(of_choices);
            }
            if schema.has("properties") || schema.has("items") {
                size.depth = size.depth.max(place.depth() + 1);
            }
        });
        size
    }
}
