//! The body of a request, in each protocol.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::endpoint::VERSION_HEADER;
use super::quirks::{OPTIONAL_FIELDS, Quirk, Quirks};
use super::{Provider, catalogue};
use crate::error::Refused;
use crate::protocol::fields::{Fields, Raw, raw};
use crate::protocol::history::History;
use crate::{Error, Protocol, Query, ToolChoice};

/// OpenAI refuses a lower limit.
const FEWEST_OUTPUT_TOKENS: u64 = 16;

/// What the protocols' bodies are made of.
struct BodyParts<'a> {
    query: &'a Query<'a>,
    history: Vec<Raw>,
    /// Absent if there are none, because providers refuse an empty list.
    tools: Option<Raw>,
    max_output_tokens: Option<u64>,
    cache_key: Option<&'a str>,
    quirks: &'a Quirks,
}

impl Provider {
    /// The body, and the source to keep the reply under.
    pub(super) fn body(
        &self,
        query: &Query<'_>,
        quirks: &Quirks,
    ) -> Result<(Fields, String), Error> {
        self.check_sampling()?;
        self.check_model(query)?;
        let tools = self.declare(query, quirks)?;
        let extra_tools: Vec<_> = self
            .fields
            .iter()
            .filter(|(name, _)| name == "tools" || name == "system")
            .collect();
        let prefix = hmac_sha256::Hash::hash(
            raw(&(query.instructions(), &tools.list, extra_tools))
                .get()
                .as_bytes(),
        );
        let prefix = BASE64_URL_SAFE_NO_PAD.encode(&prefix[..12]);
        // Anthropic's thinking is valid only after the instructions and tools that it was made under.
        let under = if self.protocol == Protocol::Messages {
            format!(" {prefix}")
        } else if tools.defers() {
            " deferring".to_owned()
        } else {
            String::new()
        };
        let source = format!("{} {}{under}", self.protocol.as_str(), self.model);

        let mut history = History::new(self.protocol.writer(), &source, self.takes_media);
        query
            .messages()
            .iter()
            .for_each(|message| history.add(message));
        let mut history = history.take();
        if self.protocol == Protocol::Responses {
            tools.add_namespaces(&mut history);
        }
        let usual = catalogue::default_output_tokens(&self.model);
        let left = query
            .tokens_left()
            .filter(|left| *left < self.max_output_tokens.unwrap_or(usual));
        // Anthropic refuses a limit below a budget for thinking.
        let left = left.filter(|_| {
            self.fields
                .iter()
                .all(|(name, value)| name != "thinking" || value["budget_tokens"].is_null())
        });
        let ingredients = BodyParts {
            query,
            history,
            quirks,
            tools: (!query.tools().is_empty()).then_some(tools.list),
            max_output_tokens: left
                .map(|left| left.max(FEWEST_OUTPUT_TOKENS))
                .or(self.max_output_tokens),
            cache_key: self.caches_prompts.then_some(&prefix),
        };
        let mut body = match self.protocol {
            Protocol::Responses => self.responses_body(ingredients),
            Protocol::Chat => self.chat_body(ingredients),
            Protocol::Messages => self.messages_body(ingredients),
            Protocol::Gemini => self.gemini_body(ingredients),
        };
        body.0.retain(|_, value| value.get() != "null");
        for field in OPTIONAL_FIELDS
            .into_iter()
            .filter(|field| quirks.contains(&Quirk::RefusesField(field)))
        {
            body.0.remove(field);
        }
        self.fields
            .iter()
            .for_each(|(name, value)| merge(&mut body, name, value));
        Ok((body, source))
    }

    fn check_model(&self, query: &Query<'_>) -> Result<(), Error> {
        if self.protocol == Protocol::Chat
            && !query.tools().is_empty()
            && catalogue::has_no_tools_over_chat(&self.model)
        {
            return Err(Error::setup(format!(
                "`{0}` cannot call tools over Chat Completions; use Responses, as `openai:{0}` does",
                self.model
            )));
        }
        if self.protocol == Protocol::Messages
            && query.tool_choice().demands_call()
            && catalogue::refuses_forced_calls(&self.model)
        {
            let mut error =
                Error::setup(format!("`{}` cannot be forced to call a tool", self.model));
            error.0.refused = Some(Refused::ForcedCall);
            return Err(error);
        }
        Ok(())
    }

    fn check_sampling(&self) -> Result<(), Error> {
        let sampling: Vec<_> = self.temperature.into_iter().chain(self.top_p).collect();
        if sampling
            .iter()
            .any(|value| !value.is_finite() || *value < 0.0)
        {
            return Err(Error::setup(
                "the temperature and `top_p` must be numbers from 0 up",
            ));
        }
        let has_own_version = self
            .headers
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case(VERSION_HEADER));
        if self.protocol == Protocol::Messages && !sampling.is_empty() && !has_own_version {
            return Err(Error::setup(
                r#"Anthropic's current models take no temperature or `top_p`; drop them. Claude 4.6 and earlier take one of them, with `with_header("anthropic-version", "2023-06-01")`"#,
            ));
        }
        Ok(())
    }

    /// The fields that all but Gemini spell alike. One that is `null` is left out.
    fn common(&self, tools: Option<&Raw>, tool_choice: Option<Value>) -> Fields {
        Fields::default()
            .with("model", &self.model)
            .with("tools", &tools)
            .with("tool_choice", &tool_choice.filter(|_| tools.is_some()))
            .with("temperature", &self.temperature)
            .with("top_p", &self.top_p)
            .with("stream", &self.streams.then_some(true))
    }

    fn responses_body(&self, with: BodyParts<'_>) -> Fields {
        let choice = openai_choice(with.query, |name| json!({"type": "function", "name": name}));
        self.common(with.tools.as_ref(), choice)
            .with("instructions", &with.query.instructions())
            .with("input", &with.history)
            .with("max_output_tokens", &with.max_output_tokens)
            .with("prompt_cache_key", &with.cache_key)
            // The conversation is ours to keep, and OpenAI would store it by default.
            .with("store", &false)
    }

    fn chat_body(&self, mut with: BodyParts<'_>) -> Fields {
        let system = with
            .query
            .instructions()
            .map(|text| raw(&json!({"role": "system", "content": text})));
        with.history.splice(..0, system);
        if with.quirks.contains(&Quirk::RefusesUserAfterTool) {
            with.history = with_reply_after_tools(with.history);
        }
        let choice = openai_choice(
            with.query,
            |name| json!({"type": "function", "function": {"name": name}}),
        );
        let generation = catalogue::openai_version(&self.model);
        let has_new_token_field =
            generation.is_some() != with.quirks.contains(&Quirk::TakesOtherTokenField);
        let must_not_reason = generation >= Some((5, 6))
            || with.quirks.contains(&Quirk::TakesToolsOnlyWithoutReasoning);
        let has_tools = with.tools.is_some();
        self.common(with.tools.as_ref(), choice)
            .with("messages", &with.history)
            // Ollama knows only the old name, and OpenAI's reasoning models only the new one.
            .with(
                if has_new_token_field {
                    "max_completion_tokens"
                } else {
                    "max_tokens"
                },
                &with.max_output_tokens,
            )
            // llama.cpp makes one call a turn unless told, and some of OpenAI's models refuse the field.
            .with(
                "parallel_tool_calls",
                &(has_tools && generation.is_none()).then_some(true),
            )
            // From GPT-5.6 on, OpenAI takes tools here only without reasoning.
            .with(
                "reasoning_effort",
                &(has_tools && must_not_reason).then_some("none"),
            )
            .with("prompt_cache_key", &with.cache_key)
            .with(
                "stream_options",
                &self.streams.then(|| json!({"include_usage": true})),
            )
    }

    fn messages_body(&self, with: BodyParts<'_>) -> Fields {
        let choice = match with.query.tool_choice() {
            ToolChoice::Auto => None,
            ToolChoice::None => Some(json!({"type": "none"})),
            ToolChoice::Required => Some(json!({"type": "any"})),
            ToolChoice::Tool(name) => Some(json!({"type": "tool", "name": name})),
        };
        self.common(with.tools.as_ref(), choice)
            .with("system", &with.query.instructions())
            .with("messages", &with.history)
            .with(
                "max_tokens",
                &with
                    .max_output_tokens
                    .unwrap_or(catalogue::default_output_tokens(&self.model)),
            )
            .with(
                "cache_control",
                &with.cache_key.map(|_| json!({"type": "ephemeral"})),
            )
    }

    fn gemini_body(&self, with: BodyParts<'_>) -> Fields {
        let calling = match with.query.tool_choice() {
            ToolChoice::Auto => self.is_strict.then(|| json!({"mode": "VALIDATED"})),
            ToolChoice::None => Some(json!({"mode": "NONE"})),
            ToolChoice::Required => Some(json!({"mode": "ANY"})),
            ToolChoice::Tool(name) => Some(json!({"mode": "ANY", "allowedFunctionNames": [name]})),
        };
        let calling = calling.filter(|_| with.tools.is_some());
        let mut generation = Fields::default()
            .with("maxOutputTokens", &with.max_output_tokens)
            .with("temperature", &self.temperature)
            .with("topP", &self.top_p);
        generation.0.retain(|_, value| value.get() != "null");
        Fields::default()
            .with(
                "systemInstruction",
                &with
                    .query
                    .instructions()
                    .map(|text| json!({"parts": [{"text": text}]})),
            )
            .with("contents", &with.history)
            .with(
                "tools",
                &with
                    .tools
                    .map(|tools| [Fields::default().with("functionDeclarations", &tools)]),
            )
            .with(
                "toolConfig",
                &calling.map(|calling| json!({"functionCallingConfig": calling})),
            )
            .with(
                "generationConfig",
                &(!generation.0.is_empty()).then_some(generation),
            )
    }
}

fn openai_choice(query: &Query<'_>, named: fn(&str) -> Value) -> Option<Value> {
    match query.tool_choice() {
        ToolChoice::Auto => None,
        ToolChoice::None => Some("none".into()),
        ToolChoice::Required => Some("required".into()),
        ToolChoice::Tool(name) => Some(named(name)),
    }
}

/// Puts a word of the assistant's between a tool's message and a user's.
fn with_reply_after_tools(messages: Vec<Raw>) -> Vec<Raw> {
    let mut separated = Vec::new();
    let mut last_role = String::new();
    for message in messages {
        let role = Fields::parse(message.get())
            .unwrap_or_default()
            .text("role");
        if last_role == "tool" && role == "user" {
            separated.push(raw(
                &json!({"role": "assistant", "content": "I have the results."}),
            ));
        }
        separated.push(message);
        last_role = role;
    }
    separated
}

fn merge(body: &mut Fields, name: &str, value: &Value) {
    match (value, body.get::<Fields>(name), body.get::<Vec<Raw>>(name)) {
        (Value::Null, ..) => drop(body.0.remove(name)),
        (Value::Object(members), Some(mut own), _) => {
            members
                .iter()
                .for_each(|(name, value)| merge(&mut own, name, value));
            body.set(name, &own);
        }
        (Value::Array(items), _, Some(mut own)) => {
            own.extend(items.iter().map(raw));
            body.set(name, &own);
        }
        _ => body.set(name, value),
    }
}
