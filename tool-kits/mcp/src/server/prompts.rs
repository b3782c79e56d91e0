//! `prompts/list` and `prompts/get`.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use toolwright::{Limits, Outcome, Session, Tool, ToolKind};

use super::call::{self, Target};
use super::message::{Failure, Reply};
use super::service::Exchange;
use crate::json::{Members, Object};
use crate::present::{Room, text_block};

/// What is read of a prompt's schema.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Signature {
    /// In the order of the function's parameters, in which clients take them from a slash command.
    #[serde(deserialize_with = "in_order")]
    properties: Vec<(String, Value)>,
    required: Vec<String>,
}

fn in_order<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(String, Value)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, Value)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    deserializer.deserialize_map(Entries)
}

impl Signature {
    fn of(prompt: &Tool) -> Self {
        serde_json::from_str(&prompt.spec().input_schema().to_string()).unwrap_or_default()
    }
}

/// What a list says of a prompt or a resource.
pub(super) fn entry(tool: &Tool) -> Object {
    let spec = tool.spec();
    Object::new()
        .with("name", spec.name())
        .with_some("title", spec.title())
        .with("description", spec.purpose())
}

pub(super) fn list(session: &Session) -> Object {
    let listed = |prompt| {
        let signature = Signature::of(prompt);
        let arguments = signature.properties.iter().map(|(name, schema)| {
            Object::new()
                .with("name", name)
                .with_some("description", schema["description"].as_str())
                .with("required", &signature.required.contains(name))
        });
        entry(prompt).with_list("arguments", arguments)
    };
    Object::new().with_list("prompts", session.prompts().map(listed))
}

pub(super) fn find<'a>(session: &'a Session, name: &str) -> Result<&'a Tool, Failure> {
    let prompt = session
        .prompts()
        .find(|prompt| prompt.spec().name() == name);
    prompt.ok_or_else(|| Failure::invalid_params(format!("there is no prompt `{name:.100}`")))
}

pub(super) async fn get(exchange: &Exchange, session: &Session) -> Reply {
    let params = &exchange.request.params;
    let name = params
        .name
        .as_deref()
        .ok_or_else(|| Failure::missing("name"))?;
    let prompt = find(session, name)?;
    let mut arguments: Members =
        serde_json::from_str(params.arguments.as_ref().map_or("{}", |json| json.get()))
            .map_err(|_| Failure::invalid_params("`arguments` must be an object"))?;
    // Clients send an empty string for a field that was left blank.
    let required = Signature::of(prompt).required;
    arguments.retain(|name, json| json.get() != r#""""# || required.contains(name));
    let target = Target {
        kind: ToolKind::Prompt,
        name: name.to_owned(),
        tool: Some(prompt.clone()),
        arguments: Object::of(&arguments).into_json(),
        uri: String::new(),
    };
    call::answer(exchange, target).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Said {
    role: String,
    content: String,
}

pub(super) fn result(outcome: &Outcome, limits: &Limits) -> Reply {
    let value = outcome.to_value();
    if value.is_null() {
        return Err(Failure::invalid_params(
            "the prompt has nothing for these arguments",
        ));
    }
    let message = |role: &str, block: Object| {
        Object::new()
            .with("role", role)
            .with_object("content", &block)
    };
    let is_dialogue = |all: &Vec<Said>| {
        all.iter()
            .all(|said| said.role == "user" || said.role == "assistant")
    };
    let mut messages: Vec<_> = Room::new(limits)
        .blocks(outcome)
        .into_iter()
        .map(|block| message("user", block))
        .collect();
    if let Some(dialogue) = Vec::<Said>::deserialize(&value).ok().filter(is_dialogue) {
        messages.splice(
            ..1,
            dialogue
                .iter()
                .map(|said| message(&said.role, text_block(&said.content))),
        );
    }
    Ok(Object::new().with_list("messages", messages))
}
