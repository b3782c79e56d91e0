//! Which keywords and names each provider takes, and the words that stand in for the others.

use regex_lite::Regex;

use super::Dialect;
use crate::json::Json;
use crate::schema::describe;
use crate::words::is_plain_name;

const STRICT_FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

pub(super) fn carries(dialect: Dialect, keyword: &str, value: &Json, at_root: bool) -> bool {
    let text = value.as_str().unwrap_or_default();
    let is_plain = |choice: &Json| !matches!(choice, Json::Array(_) | Json::Object(_));
    match (dialect, keyword) {
        (_, "enum" | "not") if at_root => false,
        (Dialect::Mcp | Dialect::OpenAi | Dialect::Anthropic, _) => true,
        (
            _,
            "type"
            | "description"
            | "properties"
            | "required"
            | "additionalProperties"
            | "items"
            | "anyOf",
        ) => true,
        (Dialect::Gemini, "enum") => value
            .items()
            .iter()
            .all(|item| matches!(item, Json::String(_) | Json::Number(_))),
        (_, "enum") => value.items().iter().all(is_plain),
        // Ollama drops every other keyword unsaid, and large bounds or patterns break llama.cpp's grammar.
        (Dialect::OpenAiChat, _) => false,
        (Dialect::Gemini, _) => {
            matches!(
                keyword,
                "format" | "minimum" | "maximum" | "minItems" | "maxItems" | "prefixItems"
            )
        }
        (Dialect::OpenAiStrict, "format") => STRICT_FORMATS.contains(&text),
        (Dialect::OpenAiStrict, "pattern") => Regex::new(text).is_ok(),
        (Dialect::OpenAiStrict, "$ref" | "$defs" | "minItems" | "maxItems" | "multipleOf") => true,
        (Dialect::OpenAiStrict, _) => {
            matches!(
                keyword,
                "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
            )
        }
        (Dialect::AnthropicStrict, "format") => STRICT_FORMATS.contains(&text) || text == "uri",
        (Dialect::AnthropicStrict, "pattern") => {
            Regex::new(text).is_ok() && !text.contains(r"\b") && !text.contains(r"\B")
        }
        (Dialect::AnthropicStrict, "minItems") => {
            value.as_number().is_some_and(|least| least.to_f64() <= 1.0)
        }
        (Dialect::AnthropicStrict, _) => keyword == "default",
    }
}

pub(super) fn takes_name(dialect: Dialect, name: &str) -> bool {
    match dialect {
        Dialect::Anthropic | Dialect::AnthropicStrict => {
            (1..=64).contains(&name.len())
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
        }
        Dialect::Gemini => is_plain_name(name),
        _ => true,
    }
}

/// What a keyword says, as a sentence. `None` for one that a model has no use for.
pub(super) fn in_words(keyword: &str, value: &Json) -> Option<String> {
    let text = value.as_str().unwrap_or_default();
    let count = |unit: &str| {
        format!(
            "{value} {unit}{}",
            if value.to_string() == "1" { "" } else { "s" }
        )
    };
    Some(match keyword {
        "title" | "readOnly" | "writeOnly" => return None,
        "uniqueItems" | "deprecated" if *value != Json::Bool(true) => return None,
        "default" if *value == Json::Null => return None,
        "default" => format!("Default: {value}."),
        "examples" | "example" => format!("For example: {value}."),
        "deprecated" => "Deprecated.".to_owned(),
        "enum" => format!("One of {value}."),
        "minimum" => format!("At least {value}."),
        "maximum" => format!("At most {value}."),
        "exclusiveMinimum" => format!("Above {value}."),
        "exclusiveMaximum" => format!("Below {value}."),
        "multipleOf" => format!("A multiple of {value}."),
        "minLength" => format!("At least {}.", count("character")),
        "maxLength" => format!("At most {}.", count("character")),
        "pattern" => format!("Matches /{text}/."),
        "format" => format!("Format: {}.", describe::format(text)),
        "minItems" => format!("At least {}.", count("item")),
        "maxItems" => format!("At most {}.", count("item")),
        "uniqueItems" => "No item twice.".to_owned(),
        "prefixItems" => format!("The schemas of its first items, in order: {value}."),
        "minProperties" => format!("At least {}.", count("member")),
        "maxProperties" => format!("At most {}.", count("member")),
        _ => format!("JSON Schema `{keyword}`: {value}."),
    })
}
