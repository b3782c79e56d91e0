//! `model` and `[agent]`.

use toolwright_agent::{Agent, Model, Protocol, Provider};

use super::values::Time;
use super::{Config, place};
use crate::error::{Error, ErrorKind, Result};

impl Config {
    /// An agent with the settings of `[agent]`.
    ///
    /// Its model is the one given here, such as `openai-chat:qwen3`, or else that of `TOOLWRIGHT_MODEL`, or else the
    /// file's, or else that of whichever provider's key is set.
    ///
    /// # Errors
    ///
    /// No model is named or known, its API key is not set, or a setting of `[agent]` is invalid.
    pub fn agent(&self, model: Option<&str>) -> Result<Agent> {
        let settings = &self.keys.agent;
        let first_header = settings.headers.values().next().map(|value| value.span());
        let first_field = settings.fields.values().next().map(|value| value.span());
        if let Some(place) = place(&settings.base_url)
            .or(place(&settings.api_key))
            .or(first_header)
            .or(first_field)
            && self.keys.model.is_none()
        {
            let message =
                r#"this needs a `model` at the top of the file, such as "openai-chat:qwen3""#;
            return Err(self.error(place, message));
        }
        let provider = self.with_settings(self.provider(model)?);
        provider
            .check()
            .map_err(|cause| Error::of(ErrorKind::Config, cause))?;
        Ok(self.agent_on(provider))
    }

    /// An agent with the instructions and limits of `[agent]`, on a model of your own, such as a [`Replay`](toolwright_agent::Replay).
    pub fn agent_on(&self, model: impl Model) -> Agent {
        let settings = &self.keys.agent;
        let mut agent = Agent::new(model);
        if let Some(instructions) = &settings.instructions {
            agent = agent.with_instructions(instructions);
        }
        if let Some(turns) = settings.turn_limit {
            agent = agent.with_turn_limit(turns);
        }
        if let Some(tokens) = settings.token_limit {
            agent = agent.with_token_limit(tokens);
        }
        if let Some(Time(time)) = settings.time_limit {
            agent = agent.with_time_limit(time);
        }
        agent
    }

    /// The settings that hold for any model.
    fn with_settings(&self, mut provider: Provider) -> Provider {
        let settings = &self.keys.agent;
        // Servers of Chat Completions cache unasked, and some refuse the field that asks.
        if settings
            .prompt_caching
            .unwrap_or(provider.protocol() != Protocol::Chat)
        {
            provider = provider.with_prompt_caching();
        }
        if settings.strict_tools {
            provider = provider.with_strict_tools();
        }
        if settings.media == Some(false) {
            provider = provider.without_media();
        }
        if settings.deferred_loading == Some(false) {
            provider = provider.without_deferred_loading();
        }
        if let Some(tokens) = settings.max_output_tokens {
            provider = provider.with_max_output_tokens(tokens.get());
        }
        if let Some(Time(time)) = settings.timeout {
            provider = provider.with_timeout(time);
        }
        provider
    }

    fn provider(&self, model: Option<&str>) -> Result<Provider> {
        let wrong = |cause: toolwright_agent::Error| Error::of(ErrorKind::Config, cause);
        if let Some(model) = model {
            return model.parse().map_err(wrong);
        }
        let is_named_outside =
            std::env::var("TOOLWRIGHT_MODEL").is_ok_and(|model| !model.trim().is_empty());
        let Some(model) = self.keys.model.as_ref().filter(|_| !is_named_outside) else {
            return Provider::from_env().map_err(wrong);
        };
        // The file's server, key, headers and fields are for the file's model, and must not meet another provider's.
        let parsed = model.get_ref().parse::<Provider>();
        let mut provider =
            parsed.map_err(|cause| self.error_of(model.span(), ErrorKind::Config, cause))?;
        if let Some(url) = &self.keys.agent.base_url {
            provider = Provider::new(provider.protocol(), self.value(url)?, provider.model());
        }
        if let Some(key) = &self.keys.agent.api_key {
            provider = provider.with_api_key(self.value(key)?);
        }
        for (name, value) in &self.keys.agent.headers {
            provider = provider.with_header(name, self.value(value)?);
        }
        for (name, value) in &self.keys.agent.fields {
            provider = provider.with_field(name, value.get_ref().clone());
        }
        Ok(provider)
    }
}
