//! What a server has shown that it does not take, of the things that the user never asked for.

use std::collections::BTreeSet;

use crate::protocol::fields::Fields;
use crate::{Error, ErrorKind};

/// A request means the same without them.
pub(super) const OPTIONAL_FIELDS: [&str; 5] = [
    "stream_options",
    "parallel_tool_calls",
    "prompt_cache_key",
    "cache_control",
    "reasoning_effort",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quirk {
    RefusesField(&'static str),
    /// Of `max_tokens` and `max_completion_tokens`, it takes the one that the model's name does not suggest.
    TakesOtherTokenField,
    TakesToolsOnlyWithoutReasoning,
    RefusesUserAfterTool,
    RefusesDeferredLoading,
}

pub(super) type Quirks = BTreeSet<Quirk>;

/// The quirks that would explain why this body was refused.
pub(super) fn suggested_by(error: &Error, body: &Fields) -> Quirks {
    let mut quirks = Quirks::new();
    // Servers that run a chat template report its refusal as a 500.
    if error.kind() != ErrorKind::Provider
        || !matches!(error.status(), None | Some(400 | 422 | 500))
    {
        return quirks;
    }
    let said = error.to_string().to_lowercase();
    let is_sent = |field: &str| body.raw(field).is_some();
    for field in OPTIONAL_FIELDS
        .into_iter()
        .filter(|field| said.contains(field) && is_sent(field))
    {
        quirks.insert(Quirk::RefusesField(field));
    }
    if said.contains("max_completion_tokens")
        && (is_sent("max_tokens") || is_sent("max_completion_tokens"))
    {
        quirks.insert(Quirk::TakesOtherTokenField);
    }
    if said.contains("reasoning_effort") && is_sent("messages") && !is_sent("reasoning_effort") {
        quirks.insert(Quirk::TakesToolsOnlyWithoutReasoning);
    }
    let is_about_roles = said.contains("role")
        || said.contains("alternate")
        || (said.contains("user") && said.contains("tool"));
    if is_about_roles && has_user_after_tool(body) {
        quirks.insert(Quirk::RefusesUserAfterTool);
    }
    let is_about_search = said.contains("defer_loading") || said.contains("tool_search");
    if is_about_search
        && body
            .objects("tools")
            .any(|tool| tool.raw("defer_loading").is_some())
    {
        quirks.insert(Quirk::RefusesDeferredLoading);
    }
    quirks
}

fn has_user_after_tool(body: &Fields) -> bool {
    let roles: Vec<_> = body
        .objects("messages")
        .map(|message| message.text("role"))
        .collect();
    roles.windows(2).any(|pair| pair == ["tool", "user"])
}
