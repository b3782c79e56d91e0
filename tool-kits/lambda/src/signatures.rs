//! Tools as Python signatures, for a model that writes code.

use std::cmp::Reverse;

use serde_json::{Value, json};
use toolwright::{Call, Tool, ToolSpec};

use crate::grants::Grants;

const MOST_DEPTH: usize = 4;
/// A longer type is written with fewer levels.
const MOST_TYPE_BYTES: usize = 600;
const MOST_PARTS: usize = 2_000;
const MOST_FOUND: usize = 5;
const KEYWORDS: &str = "False None True and as assert async await break class continue def del elif else except finally for from global \
    if import in is lambda nonlocal not or pass raise return try while with yield";

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && !KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Its first paragraph, on one line.
fn summary(text: &str) -> String {
    let words: Vec<_> = text
        .split("\n\n")
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    let line = words.join(" ");
    let head = &line[..line.floor_char_boundary(300)];
    if head.len() < line.len() {
        format!("{head}…")
    } else {
        line
    }
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"]
        .as_array()
        .is_some_and(|names| names.iter().any(|own| own == name))
}

/// The signature, and below it a line for its purpose and for each argument that is described.
pub(crate) fn of(spec: &ToolSpec) -> String {
    let schema = spec.input_schema().to_value();
    let mut members: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    members.sort_by_key(|(name, _)| (!is_identifier(name), !is_required(&schema, name)));
    let mut parameters = Vec::new();
    let mut notes = format!("    {}\n", summary(spec.purpose()));
    for (name, member) in members {
        let kind = type_of(member, &schema);
        let default = if is_required(&schema, name) {
            String::new()
        } else {
            format!(
                " = {}",
                member.get("default").map_or("...".to_owned(), literal)
            )
        };
        parameters.push(if is_identifier(name) {
            format!("{name}: {kind}{default}")
        } else {
            format!("**{{{}: {kind}{default}}}", json!(name))
        });
        if let Some(description) = member["description"].as_str() {
            notes += &format!("    {name}: {}\n", summary(description));
        }
    }
    let output = spec
        .output_schema()
        .map(toolwright::Schema::to_value)
        .unwrap_or_default();
    let name = spec.name();
    let is_attribute = is_identifier(&name.replace('-', "_"))
        && !["list", "search", "ToolError"].contains(&name)
        && !name.starts_with('_');
    let name = if is_attribute {
        format!(".{}", name.replace('-', "_"))
    } else {
        format!("[{}]", json!(name))
    };
    format!(
        "tool{name}({}) -> {}\n{notes}",
        parameters.join(", "),
        type_of(&output, &output)
    )
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        other => other.to_string(),
    }
}

fn type_of(schema: &Value, root: &Value) -> String {
    let mut written = (0..=MOST_DEPTH)
        .rev()
        .map(|levels| Types { root, parts: 0 }.of(schema, levels));
    written
        .find(|kind| kind.len() <= MOST_TYPE_BYTES)
        .unwrap_or_else(|| "Any".to_owned())
}

struct Types<'a> {
    root: &'a Value,
    parts: usize,
}

impl Types<'_> {
    /// The members of objects are shown to so many levels.
    fn of(&mut self, schema: &Value, levels: usize) -> String {
        self.parts += 1;
        if self.parts > MOST_PARTS {
            return "Any".to_owned();
        }
        let target = schema["$ref"]
            .as_str()
            .and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        if let Some(inner) = target.or(schema["allOf"].get(0)) {
            return self.deeper(inner, levels);
        }
        if let Some(choices) = schema
            .get("const")
            .map(std::slice::from_ref)
            .or(schema["enum"].as_array().map(Vec::as_slice))
            && choices.len() <= 30
        {
            return format!(
                "Literal[{}]",
                Vec::from_iter(choices.iter().map(literal)).join(", ")
            );
        }
        let mut options: Vec<_> = match (
            schema["anyOf"].as_array().or(schema["oneOf"].as_array()),
            &schema["type"],
        ) {
            (Some(branches), _) if schema.get("properties").is_none() => branches
                .iter()
                .map(|branch| self.deeper(branch, levels))
                .collect(),
            (_, Value::Array(kinds)) => kinds
                .iter()
                .map(|kind| self.named(kind, schema, levels))
                .collect(),
            (_, kind) => vec![self.named(kind, schema, levels)],
        };
        options.dedup();
        options.join(" | ")
    }

    /// A recursive list or union has no object to count its levels by.
    fn deeper(&mut self, schema: &Value, levels: usize) -> String {
        self.parts += MOST_PARTS / 100;
        self.of(schema, levels)
    }

    fn named(&mut self, kind: &Value, schema: &Value, levels: usize) -> String {
        let members = schema["properties"]
            .as_object()
            .filter(|members| !members.is_empty() && levels > 0);
        match (kind.as_str(), members) {
            (Some("object") | None, Some(members)) => {
                let member = |(name, member): (&String, &Value)| {
                    let kind = self.of(member, levels - 1);
                    if is_required(schema, name) {
                        format!("{}: {kind}", json!(name))
                    } else {
                        format!("{}: NotRequired[{kind}]", json!(name))
                    }
                };
                format!(
                    "{{{}}}",
                    Vec::from_iter(members.iter().map(member)).join(", ")
                )
            }
            (Some("object"), _) if schema["additionalProperties"].is_object() => format!(
                "dict[str, {}]",
                self.deeper(&schema["additionalProperties"], levels)
            ),
            (Some("array"), _) if let Some(items) = schema["prefixItems"].as_array() => {
                let items: Vec<_> = items.iter().map(|item| self.deeper(item, levels)).collect();
                format!("tuple[{}]", items.join(", "))
            }
            (Some("string"), _)
                if let Some(form) = schema.get("format").or(schema.get("pattern")) =>
            {
                format!("Annotated[str, {form}]")
            }
            (Some("array"), _) => format!("list[{}]", self.deeper(&schema["items"], levels)),
            (Some("object"), _) => "dict".to_owned(),
            (Some("string"), _) => "str".to_owned(),
            (Some("integer"), _) => "int".to_owned(),
            (Some("number"), _) => "float".to_owned(),
            (Some("boolean"), _) => "bool".to_owned(),
            (Some("null"), _) => "None".to_owned(),
            _ => "Any".to_owned(),
        }
    }
}

/// The registry's `search_tools` ranks them if there is one. After those come the tools with the most of the query's words.
pub(crate) async fn search(call: &Call, grants: &Grants, query: &str) -> String {
    let mut ranked = Value::Null;
    if call
        .tools()
        .any(|tool| tool.spec().name() == "search_tools")
    {
        ranked = call
            .call("search_tools", json!({"query": query, "limit": 20}))
            .await
            .to_value();
    }
    let rank = |spec: &ToolSpec| {
        ranked
            .as_array()?
            .iter()
            .position(|found| found["name"] == spec.name())
    };
    let query = query.to_lowercase();
    let words: Vec<_> = query
        .split(|letter: char| !letter.is_alphanumeric())
        .map(|word| word.trim_end_matches('s'))
        .filter(|word| word.len() > 2)
        .take(20)
        .collect();
    let shared = |spec: &ToolSpec| {
        let text = format!("{} {}", spec.name(), spec.purpose()).to_lowercase();
        words.iter().filter(|word| text.contains(**word)).count()
    };
    let mut found: Vec<_> = grants
        .tools(call)
        .map(Tool::spec)
        .filter(|spec| rank(spec).is_some() || shared(spec) > 0)
        .collect();
    found.sort_by_cached_key(|spec| (rank(spec).unwrap_or(usize::MAX), Reverse(shared(spec))));
    if found.is_empty() {
        return "No tool has these words. Try others.".to_owned();
    }
    found.into_iter().take(MOST_FOUND).map(of).collect()
}
