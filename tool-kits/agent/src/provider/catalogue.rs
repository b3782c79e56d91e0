//! What OpenAI's and Anthropic's models take, as far as their names show it.

type Version = (u32, u32);

/// `(5, 6)` for `gpt-5.6-sol`, and `None` for a model that OpenAI does not host.
pub(super) fn openai_version(model: &str) -> Option<Version> {
    let version = model
        .strip_prefix("gpt-")
        .or_else(|| model.strip_prefix('o'))?;
    let version = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .next()?;
    let (major, minor) = version.split_once('.').unwrap_or((version, "0"));
    // Azure spells 3.5 as 35.
    let major = if major == "35" {
        3
    } else {
        major.parse().ok()?
    };
    Some((major, minor.parse().ok()?))
}

/// `("sonnet", (5, 6))` for `claude-sonnet-5-6`, with or without a date after it.
fn claude(model: &str) -> Option<(&str, Version)> {
    let mut words = model.strip_prefix("claude-")?.split('-');
    let family = words.next()?;
    let major = words.next()?.parse().ok()?;
    let minor = words.next().filter(|word| word.len() <= 2);
    Some((
        family,
        (major, minor.and_then(|word| word.parse().ok()).unwrap_or(0)),
    ))
}

/// Thinking counts towards it. A model that we do not know may refuse the higher limit.
pub(super) fn default_output_tokens(model: &str) -> u64 {
    match claude(model) {
        Some((_, version)) if version >= (4, 5) => 64_000,
        _ => 16_000,
    }
}

/// Chat Completions takes tools only without reasoning, and these models always reason.
pub(super) fn has_no_tools_over_chat(model: &str) -> bool {
    let Some(version) = openai_version(model) else {
        return false;
    };
    (model.contains("-astra") && version >= (6, 0)) || (model.contains("-sol") && version >= (6, 1))
}

pub(super) fn refuses_forced_calls(model: &str) -> bool {
    match claude(model) {
        Some(("sonnet" | "opus", version)) => version >= (5, 5),
        Some(("fable" | "mythos", version)) => version >= (5, 1),
        _ => false,
    }
}

pub(super) fn claude_searches_tools(model: &str) -> bool {
    claude(model).is_some_and(|(_, version)| version >= (4, 5))
}

pub(super) fn gpt_searches_tools(model: &str) -> bool {
    openai_version(model) >= Some((5, 4)) && !model.starts_with("gpt-5.4-nano")
}
