//! A [`Model`] behind one of the four protocols, over HTTP.

mod body;
mod catalogue;
#[cfg(feature = "client-no-provider")]
mod client;
mod endpoint;
mod quirks;
mod refusal;
mod retry;
mod send;
#[cfg(feature = "tracing")]
mod span;
mod stream;
mod tools;
mod transport;
mod vendor;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::{BoxFuture, Error, Model, Protocol, Query, Turn};

pub use transport::{Body, Transport};

/// A model at OpenAI, Anthropic or Google, or on any server that speaks one of their [`Protocol`]s.
///
/// No method here fails. A missing key or a wrong setting is an error of the run, before any request.
///
/// ```
/// use toolwright_agent::{Protocol, Provider};
///
/// let hosted = Provider::anthropic("claude-sonnet-5-6"); // It reads ANTHROPIC_API_KEY.
/// let local = Provider::new(Protocol::Chat, "http://localhost:11434/v1", "qwen3").with_temperature(0.2);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Provider {
    protocol: Protocol,
    model: String,
    base_url: String,
    key: Option<String>,
    /// The variable that should have held the key, if the server needs one.
    key_variable: Option<&'static str>,
    headers: Vec<(String, String)>,
    fields: Vec<(String, Value)>,
    max_output_tokens: Option<u64>,
    temperature: Option<f64>,
    top_p: Option<f64>,
    streams: bool,
    is_strict: bool,
    caches_prompts: bool,
    takes_media: bool,
    defers_loading: bool,
    retries: u32,
    timeout: Option<Duration>,
    /// Clones share what any of them has learnt of the server.
    quirks: Arc<Mutex<quirks::Quirks>>,
    transport: Option<Arc<dyn Transport>>,
}

impl Provider {
    /// A model on any server, such as `http://localhost:11434/v1` for Ollama. It reads no variable, and
    /// sends no key unless it is given one.
    pub fn new(protocol: Protocol, base_url: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            protocol,
            model: model.into(),
            base_url: base_url.into(),
            key: None,
            key_variable: None,
            headers: Vec::new(),
            fields: Vec::new(),
            max_output_tokens: None,
            temperature: None,
            top_p: None,
            streams: true,
            is_strict: false,
            caches_prompts: false,
            takes_media: true,
            retries: 2,
            timeout: None,
            defers_loading: true,
            quirks: Arc::default(),
            #[cfg(feature = "client-no-provider")]
            transport: Some(Arc::new(client::Client::default())),
            #[cfg(not(feature = "client-no-provider"))]
            transport: None,
        }
    }

    /// The protocol that it speaks.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// Sets the API key, in place of any from a variable.
    pub fn with_api_key(self, key: impl AsRef<str>) -> Self {
        Self {
            key: Some(key.as_ref().trim().to_owned()).filter(|key| !key.is_empty()),
            ..self
        }
    }

    /// Sends requests, and the key, to this URL in place of the provider's own.
    pub fn with_base_url(self, base_url: impl Into<String>) -> Self {
        Self {
            base_url: base_url.into(),
            quirks: Arc::default(),
            ..self
        }
    }

    /// Adds a header to each request, in place of ours of that name. Errors do not show its value.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a field to each request's body, such as `reasoning` or `thinking`.
    ///
    /// Where the body has that field, an object is merged into it, a list is appended to it, `null`
    /// removes it, and any other value replaces it.
    pub fn with_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.fields.push((name.into(), value.into()));
        self
    }

    /// Limits one turn's output. Messages demands a limit, and there the default is 64,000 from Claude 4.5 on,
    /// and 16,000 for other models.
    pub fn with_max_output_tokens(self, tokens: u64) -> Self {
        Self {
            max_output_tokens: Some(tokens),
            ..self
        }
    }

    /// Sets the sampling temperature. OpenAI's and Anthropic's current models refuse it.
    pub fn with_temperature(self, temperature: f64) -> Self {
        Self {
            temperature: Some(temperature),
            ..self
        }
    }

    /// Sets the share of probability that is sampled from. OpenAI's and Anthropic's current models refuse it.
    pub fn with_top_p(self, top_p: f64) -> Self {
        Self {
            top_p: Some(top_p),
            ..self
        }
    }

    /// Has the provider hold the model to each tool's schema, where that can be done. Not for Chat Completions.
    pub fn with_strict_tools(self) -> Self {
        Self {
            is_strict: true,
            ..self
        }
    }

    /// Asks the provider to cache the conversation from turn to turn. Gemini does so unasked.
    pub fn with_prompt_caching(self) -> Self {
        Self {
            caches_prompts: true,
            ..self
        }
    }

    /// Asks for each turn whole.
    pub fn without_streaming(self) -> Self {
        Self {
            streams: false,
            ..self
        }
    }

    /// For a model that reads only text: it is told of pictures and files, and not sent them.
    pub fn without_media(self) -> Self {
        Self {
            takes_media: false,
            ..self
        }
    }

    /// Finds [deferred](toolwright::Tool::deferred) tools with the registry's own search, even where the model has one.
    pub fn without_deferred_loading(self) -> Self {
        Self {
            defers_loading: false,
            ..self
        }
    }

    /// Sets how often a request that may work later is sent again. The default is 2.
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Sets how long the server may be silent, before its reply or within it. The default is 5 minutes, or 10 without streaming.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Sends requests through an HTTP client of your own.
    pub fn with_transport(self, transport: impl Transport) -> Self {
        Self {
            transport: Some(Arc::new(transport)),
            ..self
        }
    }
}

impl Model for Provider {
    fn respond<'a>(&'a self, query: &'a Query<'a>) -> BoxFuture<'a, Result<Turn, Error>> {
        let turn = async move {
            self.take_turn(query)
                .await
                .map_err(|error| self.without_secrets(error))
        };
        #[cfg(feature = "tracing")]
        let turn = span::around_request(self, turn);
        Box::pin(turn)
    }
}

/// The URL and the headers may hold secrets too.
impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Provider")
            .field("protocol", &self.protocol)
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
