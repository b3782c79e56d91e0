//! What each provider demands of tool declarations, written apart from the code that makes them.

use serde_json::Value;
use toolwright::Dialect;

const STRICT_FORMATS: &str = "date-time time date duration email hostname ipv4 ipv6 uuid";
const EVERYWHERE: &str =
    "type description properties required additionalProperties items anyOf enum";

/// The first rule that these declarations break.
pub fn check(dialect: Dialect, declarations: &Value) -> Result<(), String> {
    let tools = declarations
        .as_array()
        .ok_or("the declarations are not a list")?;
    let most = match dialect {
        Dialect::OpenAiChat => 128,
        Dialect::Gemini => 512,
        _ => usize::MAX,
    };
    ensure(tools.len() <= most, "too many tools")?;
    let mut names = Vec::new();
    let mut spent = Spent::default();
    for tool in tools {
        let name = named(dialect, tool)["name"].as_str().unwrap_or_default();
        ensure(
            is_tool_name(name),
            &format!("{name:?} is not a tool's name"),
        )?;
        ensure(!names.contains(&name), &format!("{name} is declared twice"))?;
        names.push(name);
        check_tool(dialect, tool, &mut spent).map_err(|rule| format!("{rule}, in {tool}"))?;
    }
    let is_within = spent.strict_tools <= 20 && spent.optional <= 24 && spent.unions <= 16;
    ensure(
        is_within || dialect != Dialect::AnthropicStrict,
        "over the request's budget for strict tools",
    )?;
    ensure(
        spent.max_items < 960.0 || dialect != Dialect::Gemini,
        "the `maxItems` add up to too much",
    )
}

/// The schema of a declaration's arguments.
pub fn schema_of(dialect: Dialect, tool: &Value) -> &Value {
    &named(dialect, tool)[match dialect {
        Dialect::Mcp => "inputSchema",
        Dialect::Anthropic | Dialect::AnthropicStrict => "input_schema",
        Dialect::Gemini => "parametersJsonSchema",
        _ => "parameters",
    }]
}

/// Whether OpenAI and Anthropic take this as a tool's name.
pub fn is_tool_name(name: &str) -> bool {
    is_spelt_with(name, "_-")
}

/// An error that names the rule, unless it holds.
pub fn ensure(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn named(dialect: Dialect, tool: &Value) -> &Value {
    if dialect == Dialect::OpenAiChat {
        &tool["function"]
    } else {
        tool
    }
}

fn is_spelt_with(name: &str, marks: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

fn has_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

#[derive(Default)]
struct Spent {
    strict_tools: usize,
    optional: usize,
    unions: usize,
    max_items: f64,
}

fn check_tool(dialect: Dialect, tool: &Value, spent: &mut Spent) -> Result<(), String> {
    let root = schema_of(dialect, tool);
    ensure(root["type"] == "object", "the root is not an object")?;
    if dialect == Dialect::Mcp {
        return Ok(());
    }
    ensure(
        root["properties"].is_object(),
        "the root has no `properties`",
    )?;
    let refused = ["anyOf", "oneOf", "allOf", "enum", "not", "$ref"];
    ensure(
        refused.iter().all(|keyword| root.get(keyword).is_none()),
        "the root is not plain",
    )?;
    let is_openai = matches!(dialect, Dialect::OpenAi | Dialect::OpenAiStrict);
    ensure(
        !is_openai || tool["strict"].is_boolean(),
        "`strict` is not stated",
    )?;
    let dialect = match (dialect, tool["strict"] == true) {
        (_, true) if is_openai => Dialect::OpenAiStrict,
        (Dialect::OpenAiStrict, false) => Dialect::OpenAi,
        (Dialect::Anthropic, true) => Dialect::AnthropicStrict,
        (Dialect::AnthropicStrict, false) => Dialect::Anthropic,
        (dialect, _) => dialect,
    };
    spent.strict_tools += usize::from(dialect == Dialect::AnthropicStrict);
    check_schema(dialect, root, root, 1, spent)
}

fn check_schema(
    dialect: Dialect,
    schema: &Value,
    root: &Value,
    depth: usize,
    spent: &mut Spent,
) -> Result<(), String> {
    let keywords = schema.as_object().ok_or("a schema is not an object")?;
    for (keyword, value) in keywords {
        ensure(
            takes(dialect, keyword, value),
            &format!("`{keyword}`: {value} is refused"),
        )?;
    }
    ensure(
        schema["type"] != "array" || schema["items"].is_object(),
        "a list has no `items`",
    )?;
    if let Some(target) = schema["$ref"].as_str() {
        ensure(
            target
                .strip_prefix('#')
                .and_then(|path| root.pointer(path))
                .is_some(),
            "a reference leads nowhere",
        )?;
        ensure(
            keywords.len() == 1 || dialect != Dialect::OpenAiStrict,
            "a reference has keywords beside it",
        )?;
    }
    let members: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys())
        .collect();
    for name in &members {
        let is_taken = match dialect {
            Dialect::Anthropic | Dialect::AnthropicStrict => is_spelt_with(name, "_.-"),
            Dialect::Gemini => {
                is_spelt_with(name, "_") && !name.starts_with(|c: char| c.is_ascii_digit())
            }
            _ => true,
        };
        ensure(is_taken, &format!("{name:?} is not a parameter's name"))?;
    }
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let optional = members
        .iter()
        .filter(|name| !required.contains(&Value::from(name.as_str())))
        .count();
    if matches!(dialect, Dialect::OpenAiStrict | Dialect::AnthropicStrict) {
        let kinds = ["type", "anyOf", "$ref"]
            .iter()
            .filter(|keyword| keywords.contains_key(**keyword))
            .count();
        ensure(
            kinds == 1,
            "a strict schema is not just one of a type, a union and a reference",
        )?;
        ensure(
            schema["type"] != "object" || schema["additionalProperties"] == false,
            "an object is open",
        )?;
        ensure(
            required.len() + optional == members.len(),
            "a required member is not described",
        )?;
    }
    match dialect {
        Dialect::OpenAiStrict => {
            ensure(optional == 0, "a member is optional")?;
            ensure(depth <= 10 || members.is_empty(), "it is nested too deeply")?;
            ensure(
                schema["enum"]
                    .as_array()
                    .is_none_or(|choices| choices.len() <= 1000),
                "too many enum values",
            )?;
        }
        Dialect::AnthropicStrict => {
            spent.optional += optional;
            spent.unions +=
                usize::from(keywords.contains_key("anyOf") || schema["type"].is_array());
        }
        Dialect::OpenAiChat => {
            ensure(
                !members.is_empty() || schema["additionalProperties"] != false,
                "an object is closed and empty",
            )?;
            ensure(
                members.is_empty() || schema["anyOf"].is_null(),
                "members are mixed with a union",
            )?;
        }
        Dialect::Gemini => spent.max_items += schema["maxItems"].as_f64().unwrap_or_default(),
        _ => {}
    }
    let values = |keyword| {
        schema[keyword]
            .as_object()
            .into_iter()
            .flat_map(|map| map.values())
    };
    let items = |keyword| schema[keyword].as_array().into_iter().flatten();
    let single = ["items", "additionalProperties"]
        .into_iter()
        .filter_map(|keyword| keywords.get(keyword));
    let below = values("properties")
        .chain(items("prefixItems"))
        .chain(single.filter(|part| !part.is_boolean()));
    let mut parts = below.map(|part| (part, depth + 1)).chain(
        values("$defs")
            .chain(items("anyOf"))
            .map(|part| (part, depth)),
    );
    parts.try_for_each(|(part, depth)| check_schema(dialect, part, root, depth, spent))
}

fn takes(dialect: Dialect, keyword: &str, value: &Value) -> bool {
    let text = value.as_str().unwrap_or_default();
    match (dialect, keyword) {
        (_, "$schema" | "nullable") => false,
        (Dialect::OpenAi | Dialect::Anthropic, _) => true,
        (Dialect::OpenAiChat | Dialect::Gemini, "type") => value.is_string(),
        _ if has_word(EVERYWHERE, keyword) => true,
        (Dialect::Gemini, _) => has_word(
            "format minimum maximum minItems maxItems prefixItems",
            keyword,
        ),
        (Dialect::OpenAiStrict, "format") => has_word(STRICT_FORMATS, text),
        (Dialect::OpenAiStrict, _) => has_word(
            "$ref $defs const pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems",
            keyword,
        ),
        (Dialect::AnthropicStrict, "format") => has_word(STRICT_FORMATS, text) || text == "uri",
        (Dialect::AnthropicStrict, "minItems") => value.as_u64().is_some_and(|least| least <= 1),
        (Dialect::AnthropicStrict, "pattern") => ["(?=", "(?!", "(?<=", "(?<!", r"\b", r"\1"]
            .iter()
            .all(|part| !text.contains(part)),
        (Dialect::AnthropicStrict, _) => has_word("default const", keyword),
        _ => false,
    }
}
