//! Declares tools in the form that each provider takes.

mod adapt;
mod budget;
mod keywords;
pub(crate) mod mcp;
mod strict;

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::json::{Json, Object};
use crate::review::{Finding, Severity};
use crate::words::{clip, names};
use crate::{Schema, ToolSpec};
use adapt::{Adapted, adapt};
use budget::Budget;

/// A form of tool declarations.
///
/// A constraint that a dialect cannot carry moves into a description, and dispatch still enforces it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// `mcp`: an entry of `tools/list`, with the schema as it is.
    #[default]
    Mcp,
    /// `openai`: a function tool of the Responses API.
    OpenAi,
    /// `openai-strict`: the same, with `strict` on for each tool that can have it.
    OpenAiStrict,
    /// `openai-chat`: a Chat Completions tool, in the keywords that Ollama, llama.cpp and vLLM all keep.
    OpenAiChat,
    /// `anthropic`: a tool of the Messages API.
    Anthropic,
    /// `anthropic-strict`: the same, with `strict` on, in order, while the request's budgets last.
    AnthropicStrict,
    /// `gemini`: an entry of `functionDeclarations`.
    Gemini,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] = &[
        Self::Mcp,
        Self::OpenAi,
        Self::OpenAiStrict,
        Self::OpenAiChat,
        Self::Anthropic,
        Self::AnthropicStrict,
        Self::Gemini,
    ];

    /// Its name, such as `openai-strict`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::OpenAi => "openai",
            Self::OpenAiStrict => "openai-strict",
            Self::OpenAiChat => "openai-chat",
            Self::Anthropic => "anthropic",
            Self::AnthropicStrict => "anthropic-strict",
            Self::Gemini => "gemini",
        }
    }

    /// Declares the tools of one request. Give them all at once, since some limits span a request.
    pub fn declare(self, tools: impl IntoIterator<Item: AsRef<ToolSpec>>) -> Declarations {
        let mut budget = Budget::default();
        let mut list = Vec::new();
        let mut findings = Vec::new();
        for tool in tools {
            let spec = tool.as_ref();
            if self == Self::Mcp {
                list.push(mcp::declare(spec).into());
                continue;
            }
            let mut adapted = adapt(self, spec, &mut budget);
            findings.append(&mut adapted.findings);
            list.push(self.frame(spec, adapted).into());
        }
        if let Some(excess) = budget::excess_of_tools(self, list.len()) {
            findings.push(Finding::new(Severity::Error, None, excess));
        }
        findings
            .iter_mut()
            .for_each(|finding| finding.dialect = Some(self));
        Declarations {
            list: Schema(Json::Array(list)),
            findings,
        }
    }

    fn is_strict(self) -> bool {
        matches!(self, Self::OpenAiStrict | Self::AnthropicStrict)
    }

    fn frame(
        self,
        spec: &ToolSpec,
        Adapted {
            description,
            schema,
            examples,
            is_strict,
            ..
        }: Adapted,
    ) -> Object {
        let mut named = Object::default()
            .with("name", spec.name())
            .with("description", &*description);
        let mut function = Object::default().with("type", "function");
        match self {
            Self::OpenAi | Self::OpenAiStrict => {
                function.append(&mut named);
                // Left out, the server would try strict by itself.
                function
                    .with("parameters", schema)
                    .with("strict", Json::Bool(is_strict))
            }
            Self::OpenAiChat => function.with("function", named.with("parameters", schema)),
            Self::Gemini => named.with("parametersJsonSchema", schema),
            _ => {
                named.set("input_schema", schema);
                if !examples.is_empty() {
                    named.set("input_examples", Json::Array(examples));
                }
                if is_strict {
                    named.set("strict", Json::Bool(true));
                }
                named
            }
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Dialect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let found = Self::ALL
            .iter()
            .find(|dialect| dialect.as_str().eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| UnknownDialect(clip(name).into_owned()))
    }
}

/// A name that no [`Dialect`] has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownDialect(String);

impl fmt::Display for UnknownDialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = names(Dialect::ALL.iter().map(|dialect| dialect.as_str()), "or");
        write!(f, "there is no dialect `{}`; use {known}", self.0)
    }
}

impl std::error::Error for UnknownDialect {}

/// The tools of one request in one [`Dialect`].
///
/// It serialises and displays as a JSON array with one declaration for each tool, indented with `{:#}`.
#[derive(Clone, Debug)]
pub struct Declarations {
    list: Schema,
    findings: Vec<Finding>,
}

impl Declarations {
    /// What the dialect could not express, and what was done about it.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// About how many tokens they add to each request, at four bytes a token.
    pub fn estimated_tokens(&self) -> usize {
        self.list.to_string().len().div_ceil(4)
    }

    /// The array as a [`Value`], which sorts each tool's parameters unless serde_json has `preserve_order` on.
    pub fn to_value(&self) -> Value {
        self.list.to_value()
    }
}

impl Serialize for Declarations {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.list.serialize(serializer)
    }
}

impl fmt::Display for Declarations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.list.fmt(f)
    }
}
