//! The body of a request, in each protocol.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use toolwright::Dialect;

use super::Provider;
use super::endpoint::VERSION_HEADER;
use crate::protocol::fields::{Fields, Raw, raw};
use crate::protocol::history::History;
use crate::{Error, Protocol, Query, ToolChoice};

/// Every current model can write this much, so a lower limit is safe to send and a higher one is not.
const USUAL_OUTPUT_TOKENS: u64 = 16_000;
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
}

impl Provider {
    /// The body, and the source to keep the reply under.
    pub(super) fn body(&self, query: &Query<'_>) -> Result<(Fields, String), Error> {
        self.check_sampling()?;
        let tools = raw(&self.dialect()?.declare(query.tools()));
        let extra_tools: Vec<_> = self
            .fields
            .iter()
            .filter(|(name, _)| name == "tools" || name == "system")
            .collect();
        let prefix = hmac_sha256::Hash::hash(
            raw(&(query.instructions(), &tools, extra_tools))
                .get()
                .as_bytes(),
        );
        let prefix = BASE64_URL_SAFE_NO_PAD.encode(&prefix[..12]);
        // Anthropic's thinking is valid only after the instructions and tools that it was made under.
        let under = if self.protocol == Protocol::Messages {
            format!(" {prefix}")
        } else {
            String::new()
        };
        let source = format!("{} {}{under}", self.protocol.as_str(), self.model);

        let mut history = History::new(self.protocol.writer(), &source, self.takes_media);
        query
            .messages()
            .iter()
            .for_each(|message| history.add(message));
        let left = query
            .tokens_left()
            .filter(|left| *left < self.max_output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS));
        // Anthropic refuses a limit below a budget for thinking.
        let left = left.filter(|_| {
            self.fields
                .iter()
                .all(|(name, value)| name != "thinking" || value["budget_tokens"].is_null())
        });
        let ingredients = BodyParts {
            query,
            history: history.take(),
            tools: (!query.tools().is_empty()).then_some(tools),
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
        self.fields
            .iter()
            .for_each(|(name, value)| merge(&mut body, name, value));
        Ok((body, source))
    }

    fn dialect(&self) -> Result<Dialect, Error> {
        match (self.protocol, self.is_strict) {
            (Protocol::Responses, true) => Ok(Dialect::OpenAiStrict),
            (Protocol::Messages, true) => Ok(Dialect::AnthropicStrict),
            (Protocol::Chat, true) => Err(Error::setup(
                "Chat Completions has no strict dialect; use Responses, or drop `with_strict_tools`",
            )),
            (protocol, _) => Ok(protocol.dialect()),
        }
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
                r#"Anthropic's current API refuses a temperature and `top_p`; drop them, or ask for the older one with `with_header("anthropic-version", "2023-06-01")`"#,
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
        let choice = openai_choice(
            with.query,
            |name| json!({"type": "function", "function": {"name": name}}),
        );
        let generation = openai_generation(&self.model);
        let has_tools = with.tools.is_some();
        self.common(with.tools.as_ref(), choice)
            .with("messages", &with.history)
            // Ollama knows only the old name, and OpenAI's reasoning models only the new one.
            .with(
                if generation.is_some() {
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
                &(has_tools && generation >= Some((5, 6))).then_some("none"),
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
                &with.max_output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS),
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

/// `(5, 6)` for `gpt-5.6-sol`, and `None` for a model that OpenAI does not host.
fn openai_generation(model: &str) -> Option<(u32, u32)> {
    let version = model
        .strip_prefix("gpt-")
        .or_else(|| model.strip_prefix('o'))?;
    let version = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    // Azure spells 3.5 as 35.
    Some((
        if major == "35" {
            3
        } else {
            major.parse().ok()?
        },
        minor.parse().ok()?,
    ))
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
