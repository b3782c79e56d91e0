//! The hosted services, and the variables that their own SDKs read.

use std::str::FromStr;

use super::Provider;
use crate::{Error, Protocol};

struct Vendor {
    name: &'static str,
    protocol: Protocol,
    default_model: &'static str,
    base_url: &'static str,
    base_url_variable: &'static str,
    /// The first that is set wins.
    key_variables: &'static [&'static str],
}

const ANTHROPIC: Vendor = Vendor {
    name: "anthropic",
    protocol: Protocol::Messages,
    default_model: "claude-sonnet-5-6",
    base_url: "https://api.anthropic.com",
    base_url_variable: "ANTHROPIC_BASE_URL",
    key_variables: &["ANTHROPIC_API_KEY"],
};

const OPENAI: Vendor = Vendor {
    name: "openai",
    protocol: Protocol::Responses,
    default_model: "gpt-6.2-sol",
    base_url: "https://api.openai.com/v1",
    base_url_variable: "OPENAI_BASE_URL",
    key_variables: &["OPENAI_API_KEY"],
};

const OPENAI_CHAT: Vendor = Vendor {
    name: "openai-chat",
    protocol: Protocol::Chat,
    default_model: "gpt-6.1-terra",
    ..OPENAI
};

const GEMINI: Vendor = Vendor {
    name: "gemini",
    protocol: Protocol::Gemini,
    default_model: "gemini-3.8-flash",
    base_url: "https://generativelanguage.googleapis.com",
    base_url_variable: "GOOGLE_GEMINI_BASE_URL",
    key_variables: &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
};

const VENDORS: [Vendor; 4] = [ANTHROPIC, OPENAI, OPENAI_CHAT, GEMINI];

fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

impl Vendor {
    fn key(&self) -> Option<String> {
        self.key_variables.iter().find_map(|name| variable(name))
    }

    fn provider(&self, model: impl Into<String>) -> Provider {
        let base_url = variable(self.base_url_variable).unwrap_or_else(|| self.base_url.to_owned());
        let key_variable = self.key_variables.last().copied();
        Provider {
            key: self.key(),
            key_variable,
            ..Provider::new(self.protocol, base_url, model)
        }
    }
}

impl Provider {
    /// A model of Anthropic's, by `ANTHROPIC_API_KEY` and `ANTHROPIC_BASE_URL`.
    pub fn anthropic(model: impl Into<String>) -> Self {
        ANTHROPIC.provider(model)
    }

    /// A model of OpenAI's over Responses, by `OPENAI_API_KEY` and `OPENAI_BASE_URL`.
    pub fn openai(model: impl Into<String>) -> Self {
        OPENAI.provider(model)
    }

    /// The same over Chat Completions, where OpenAI's newest models cannot both reason and call tools.
    pub fn openai_chat(model: impl Into<String>) -> Self {
        OPENAI_CHAT.provider(model)
    }

    /// A model of Google's, by `GOOGLE_API_KEY` or else `GEMINI_API_KEY`, and `GOOGLE_GEMINI_BASE_URL`.
    pub fn gemini(model: impl Into<String>) -> Self {
        GEMINI.provider(model)
    }

    /// The model that `TOOLWRIGHT_MODEL` names, such as `openai:gpt-6-luna`. Without that, it is the
    /// default model of the first of Anthropic, OpenAI and Google whose key is set.
    ///
    /// The defaults are each provider's middle model of today, and later releases may change them.
    ///
    /// # Errors
    ///
    /// `TOOLWRIGHT_MODEL` names no known provider, or neither it nor any provider's key is set.
    pub fn from_env() -> Result<Self, Error> {
        if let Some(choice) = variable("TOOLWRIGHT_MODEL") {
            return choice
                .parse()
                .map_err(|cause| Error::setup(format!("TOOLWRIGHT_MODEL is wrong: {cause}")));
        }
        let vendor = VENDORS.iter().find(|vendor| vendor.key().is_some()).ok_or_else(|| {
            Error::setup(
                "no API key is set. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. For a local server, set \
                 TOOLWRIGHT_MODEL=openai-chat:MODEL, OPENAI_BASE_URL to its URL, and OPENAI_API_KEY to anything",
            )
        })?;
        Ok(vendor.provider(vendor.default_model))
    }
}

/// Reads `PROVIDER:MODEL`, or `PROVIDER` for its default model. The providers are `anthropic`,
/// `openai`, `openai-chat` and `gemini`.
impl FromStr for Provider {
    type Err = Error;

    fn from_str(choice: &str) -> Result<Self, Error> {
        let (name, model) = choice.split_once(':').unwrap_or((choice, ""));
        let vendor = VENDORS
            .iter()
            .find(|vendor| vendor.name.eq_ignore_ascii_case(name.trim()))
            .ok_or_else(|| {
                let known = VENDORS.map(|vendor| vendor.name).join(", ");
                Error::setup(format!(
                    "`{name:.40}` is not a provider; write PROVIDER:MODEL, with one of {known}"
                ))
            })?;
        Ok(vendor.provider(if model.trim().is_empty() {
            vendor.default_model
        } else {
            model.trim()
        }))
    }
}
