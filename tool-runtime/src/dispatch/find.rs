//! From the name that a model wrote to a tool that the caller may use.

use std::sync::Arc;

use toolwright_core::__private::{clip, names, nearest};

use crate::registry::Entry;
use crate::{Caller, ErrorKind, Registry, ToolError, ToolKind};

/// Prefixes that models put before a tool's name. Any other may name another tool altogether.
const INVENTED_PREFIXES: [&str; 3] = ["functions.", "tools.", "default_api."];

/// The tool that `name` means for this caller. A near name is only ever suggested.
pub(crate) fn find<'a>(
    registry: &'a Registry,
    kind: ToolKind,
    name: &str,
    caller: &Caller,
) -> Result<&'a Arc<Entry>, ToolError> {
    if kind != ToolKind::Tool {
        let mut offered = registry.offered(kind, caller);
        return offered.find(|entry| entry.name() == name).ok_or_else(|| {
            ToolError::new(
                ErrorKind::UnknownTool,
                format!("There is no prompt or resource named `{}`.", clip(name)),
            )
        });
    }
    let trimmed = name.trim();
    let bare = INVENTED_PREFIXES
        .iter()
        .find_map(|prefix| trimmed.strip_prefix(prefix))
        .unwrap_or(trimmed);
    if let Some(entry) = registry
        .entry(if registry.settings().strict {
            name
        } else {
            bare
        })
        .filter(|entry| entry.is_for(caller))
    {
        return Ok(entry);
    }
    let visible: Vec<_> = registry
        .entries()
        .filter(|entry| entry.is_for(caller))
        .map(|entry| entry.name())
        .collect();
    let advice = match (&nearest(bare, visible.iter().copied(), 3)[..], &visible[..]) {
        (_, []) => "You have no tools.".to_owned(),
        ([], _) => format!("Your tools are {}.", names(visible, "and")),
        (near, _) => format!(
            "Did you mean {}? Call a tool by its exact name.",
            names(near.iter().copied(), "or")
        ),
    };
    Err(ToolError::new(
        ErrorKind::UnknownTool,
        format!("There is no tool named `{}`. {advice}", clip(name)),
    ))
}

/// The tool of exactly this name, if no stage is configured for it.
#[inline]
pub(super) fn without_stages<'a>(
    registry: &'a Registry,
    name: &str,
    caller: &Caller,
) -> Option<&'a Entry> {
    let entry = registry
        .entry(name)
        .filter(|entry| entry.pipelines.is_direct)?;
    #[cfg(feature = "tracing")]
    if super::span::is_wanted() {
        return None;
    }
    entry.is_for(caller).then_some(entry)
}
