use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolwright_core::__private::{Decoder, PinnedValue, name_flaw};

use super::error_maps::ErrorMaps;
use super::{Settings, examples};

use crate::dispatch::{Limiter, Pipelines, question_flaw};
use crate::policy::Source;
use crate::{Caller, ContextKey, ErrorKind, Policy, Registry, Tool, ToolError, ToolKind, ToolSpec};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A tool as one registry runs it.
pub(crate) struct Entry {
    /// Its spec is without the pinned arguments.
    pub(crate) tool: Tool,
    /// Tells it from a tool that later takes its name.
    pub(crate) identity: u128,
    pub(crate) decoder: Decoder,
    /// The decoder that still knows the pinned arguments, and judges their values.
    whole: Option<Decoder>,
    /// The registry's policy with the tool's own laid over it.
    pub(crate) policy: Policy,
    pub(crate) timeout: Duration,
    pub(crate) limiter: Limiter,
    pub(crate) error_maps: ErrorMaps,
    /// The tool before its pinned arguments left its schema.
    pub(super) given: Tool,
    pub(crate) pipelines: Pipelines,
    /// It is a task, and there is an executor.
    pub(crate) is_remote: bool,
    /// The arguments of a prompt or a resource come as text, so they are always repaired.
    pub(crate) is_strict: bool,
}

impl Entry {
    pub(super) fn new(tool: Tool, settings: &Settings) -> Result<Self, String> {
        let identity = identify(tool.spec());
        Self::resolve(tool, settings).map_err(|flaw| format!("{identity} cannot be used: {flaw}"))
    }

    fn resolve(mut tool: Tool, settings: &Settings) -> Result<Self, String> {
        let given = tool.clone();
        let mut decoder = tool.0.decoder.clone()?;
        check(&tool, &decoder)?;
        let mut general = settings.policy.clone();
        general.retries = general.retries.filter(|_| tool.spec().is_idempotent());
        general.cache = general.cache.filter(|_| tool.spec().is_read_only());
        // The registry's pins cover every member of their name. A tool's own name one argument, or one path.
        for (name, value) in std::mem::take(&mut general.pinned) {
            for path in decoder.members_named(&name)? {
                general = general.pin(path, value.clone());
            }
        }
        let mut own = tool.0.policy.clone();
        for (name, value) in std::mem::take(&mut own.pinned) {
            own = own.pin(decoder.path_to_pin(&name)?, value);
        }
        let mut policy = general.then(own);
        if let Some(flaw) = policy
            .question
            .as_ref()
            .and_then(|question| question_flaw(question, |name| decoder.has_argument(name)))
        {
            return Err(flaw);
        }
        for (path, value) in &policy.pinned {
            if matches!(value.0, Source::Secret(_)) && !decoder.has_argument(path) {
                return Err(format!(
                    "the secret `{path}` is inside another argument, where it cannot be kept out of messages; make it an argument of its own"
                ));
            }
        }
        policy.cache = policy.cache.filter(|lifetime| !lifetime.is_zero());

        let pinned_secrets = policy
            .pinned
            .iter()
            .filter(|(_, value)| matches!(value.0, Source::Secret(_)));
        tool.0
            .secrets
            .iter()
            .chain(pinned_secrets.map(|(name, _)| name))
            .for_each(|name| decoder.mark_secret(name));
        let mut whole = None;
        if !policy.pinned.is_empty() {
            let names = policy.pinned.iter().map(|(name, _)| name.clone()).collect();
            let (reduced, schema) = decoder.without(tool.spec().input_schema(), names)?;
            whole = Some(std::mem::replace(&mut decoder, reduced));
            // The tool keeps its pins, so that it still fits its schema in another registry.
            tool = tool
                .edit_spec(|spec| spec.input_schema = Arc::new(schema))
                .edit(|tool| tool.policy.pinned = policy.pinned.clone());
        }

        if !tool.spec().examples().is_empty() {
            let examples = examples::checked(&tool, &decoder, whole.is_some(), &settings.limits)?;
            tool = tool.edit_spec(|spec| spec.examples = examples);
        }
        if settings.policy.needs_approval || !settings.policy.roles.is_empty() {
            tool = tool.with_guards_of(&policy);
        }
        if let Some(flaw) = tool.offer_flaw() {
            return Err(flaw);
        }
        let is_tool = tool.is_offered_as(ToolKind::Tool);
        let is_remote = is_tool && policy.is_task() && settings.executor.is_some();
        let limiter = Limiter::new(&tool.0.policy);
        let timeout = policy.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut entry = Self {
            tool,
            given,
            identity: crate::id::unique(),
            decoder,
            whole,
            policy,
            timeout,
            limiter,
            error_maps: settings.error_maps.clone(),
            pipelines: Pipelines::default(),
            is_remote,
            is_strict: is_tool && settings.strict,
        };
        entry.pipelines = Pipelines::new(&entry, settings);
        entry.check_task()?;
        for (name, value) in &entry.policy.pinned {
            let fixed = match &value.0 {
                Source::Literal(value) => value.clone(),
                Source::Secret(secret) => secret.as_str().into(),
                Source::CallerId | Source::CallerMetadata(_) => continue,
            };
            entry
                .pin(name, fixed)
                .map_err(|fault| format!("the value pinned to `{name}` does not fit: {fault}"))?;
        }
        Ok(entry)
    }

    /// Takes over from the tool of its name in a registry that is being replaced.
    pub(super) fn continue_from(&mut self, previous: &Registry, settings: &Settings) {
        let Some(old) = previous
            .entry(self.name())
            .or_else(|| previous.other_entry(self.name()))
        else {
            return;
        };
        self.limiter.continue_from(&old.limiter);
        let shares_same_value = |key: &ContextKey| match (
            settings.shared.get(key.name()),
            previous.settings().shared.get(key.name()),
        ) {
            (Some(now), Some(before)) => now.is_same(before),
            (now, before) => now.is_none() && before.is_none(),
        };
        let gives_same_results = self.tool.has_same_body(&old.tool)
            && self.policy.pinned == old.policy.pinned
            && self.tool.spec().requires().iter().all(shares_same_value);
        if gives_same_results {
            self.identity = old.identity;
        }
    }

    #[inline]
    pub(crate) fn name(&self) -> &str {
        self.tool.spec().name()
    }

    /// The keys of the caller's metadata that it takes a secret from.
    pub(crate) fn secret_metadata(&self) -> impl Iterator<Item = &str> {
        self.policy
            .pinned
            .iter()
            .filter_map(|(name, value)| match &value.0 {
                Source::CallerMetadata(key) if self.decoder.is_secret(name) => Some(key.as_str()),
                _ => None,
            })
    }

    fn check_task(&self) -> Result<(), String> {
        let secret = self
            .decoder
            .sent_secrets()
            .map(String::as_str)
            .chain(self.secret_metadata())
            .next();
        match (self.is_remote, self.tool.spec().provides().first(), secret) {
            (true, Some(key), _) => Err(format!(
                "it is a task, and the context value `{}` cannot travel back from a worker; return it, or save it as an artifact",
                key.name()
            )),
            (true, _, Some(name)) => Err(format!(
                "it is a task, and the secret `{name}` would be stored on its way to a worker; pin it with `Pinned::secret`, which each worker does for itself"
            )),
            _ => Ok(()),
        }
    }

    /// A condition that panics lets nobody in.
    #[inline]
    pub(crate) fn is_for(&self, caller: &Caller) -> bool {
        self.policy
            .conditions
            .iter()
            .all(|condition| crate::dispatch::catch(|| condition(caller)).unwrap_or(false))
    }

    /// The values of the pinned arguments, for this caller.
    pub(crate) fn pinned_for(&self, caller: &Caller) -> Result<Vec<PinnedValue>, ToolError> {
        let value_of = |name: &str, source: &Source| match source {
            Source::Literal(value) => self.pin(name, value.clone()),
            Source::Secret(secret) => self.pin(name, secret.as_str().into()),
            Source::CallerId => self.pin(name, caller.id().into()),
            Source::CallerMetadata(key) => match caller.metadata(key) {
                Some(value) => self.pin(name, value.clone()),
                None => Err(format!("the caller has no metadata `{key}`")),
            },
        };
        let pinned = self.policy.pinned.iter().map(|(name, value)| {
            value_of(name, &value.0).map_err(|cause| {
                let message = format!(
                    "`{}` cannot run for this caller, because the application has no fitting `{name}` for them.",
                    self.name()
                );
                ToolError::new(ErrorKind::Denied, message).with_source(cause)
            })
        });
        pinned.collect()
    }

    fn pin(&self, name: &str, value: Value) -> Result<PinnedValue, String> {
        self.whole
            .as_ref()
            .unwrap_or(&self.decoder)
            .pin(name, value)
    }
}

/// What `#[tool]` refuses at compile time, for tools that are made or changed at run time.
fn check(tool: &Tool, decoder: &Decoder) -> Result<(), String> {
    let spec = tool.spec();
    let policy = &tool.0.policy;
    if let Some(name) = tool
        .0
        .secrets
        .iter()
        .find(|name| !decoder.has_argument(name))
    {
        return Err(format!(
            "it has no argument `{name}` to pin or to keep secret"
        ));
    }
    let flaw = if let Some(flaw) = name_flaw(spec.name()) {
        flaw
    } else if policy.retries.is_some_and(|retries| retries > 0) && !spec.is_idempotent() {
        "a retry could do its work twice; mark it `idempotent` or `read_only`, or drop the retries"
    } else if policy.cache.is_some_and(|lifetime| !lifetime.is_zero()) && !spec.is_read_only() {
        "a cached call would skip its work; mark it `read_only`, or drop the cache"
    } else if policy.timeout.is_some() && tool.0.is_inline {
        "a timeout cannot interrupt an `inline` tool; drop one of the two"
    } else if tool.0.hides_result && spec.output_schema().is_some() {
        "it hides the result that its output schema describes; drop one of the two"
    } else {
        return policy.flaw().map_or(Ok(()), |flaw| Err(flaw.to_owned()));
    };
    Err(flaw.to_owned())
}

pub(super) fn identify(spec: &ToolSpec) -> String {
    format!("the tool `{}` ({})", spec.name(), spec.source())
}
