use serde::de::Error as _;

use super::compare::{Side, compare};
use super::{Finding, Report, Severity};
use crate::dialect::mcp::{NEEDS_APPROVAL, ROLES};
use crate::json::Json;
use crate::words::names;
use crate::{Schema, ToolSpec};

/// Says what has changed since the tools were saved. An error is a change that breaks a caller: a call
/// that was taken and now is not, or a result that the caller would not expect. It is an error too if a tool has lost its
/// need for approval, or is open to more roles.
///
/// `saved` is the text of `Dialect::Mcp.declare(..)`, or of a `tools/list` result. This fails on any
/// other, because the other dialects do not hold whole schemas.
///
/// # Errors
///
/// `saved` is not a list of MCP tool declarations.
pub fn diff(
    saved: &str,
    tools: impl IntoIterator<Item: AsRef<ToolSpec>>,
) -> Result<Report, serde_json::Error> {
    let Schema(saved) = saved.trim_start_matches('\u{feff}').parse()?;
    let saved = saved.get("tools").unwrap_or(&saved);
    let declared: Option<Vec<_>> = saved
        .items()
        .iter()
        .map(|tool| {
            Some((tool.get("name")?.as_str()?, tool)).filter(|_| tool.get("inputSchema").is_some())
        })
        .collect();
    let Some(declared) = declared.filter(|_| matches!(saved, Json::Array(_))) else {
        return Err(serde_json::Error::custom(
            "expected a list of tools that each have `name` and `inputSchema`; save them in the dialect `mcp`",
        ));
    };

    let tools: Vec<_> = tools.into_iter().collect();
    let mut specs: foldhash::HashMap<_, _> = tools
        .iter()
        .map(AsRef::as_ref)
        .map(|spec| (spec.name(), spec))
        .collect();
    let mut findings = Vec::new();
    for (name, old) in declared {
        let changes = match specs.remove(name) {
            Some(spec) => changes(old, spec),
            None => vec![(Severity::Error, "the tool is gone".to_owned())],
        };
        findings.extend(
            changes
                .into_iter()
                .map(|(severity, message)| Finding::new(severity, Some(name), message)),
        );
    }
    let added = tools
        .iter()
        .map(|tool| tool.as_ref().name())
        .filter(|name| specs.contains_key(name));
    findings.extend(
        added.map(|name| Finding::new(Severity::Note, Some(name), "the tool is new".to_owned())),
    );
    Ok(Report::new(findings, Vec::new()))
}

fn changes(old: &Json, spec: &ToolSpec) -> Vec<(Severity, String)> {
    let schema = |key| old.get(key).cloned().map(Schema);
    let mut changes = schema("inputSchema")
        .map(|old| compare(&old, spec.input_schema(), Side::Arguments))
        .unwrap_or_default();
    match (schema("outputSchema"), spec.output_schema()) {
        (Some(old), Some(new)) => changes.extend(compare(&old, new, Side::Result)),
        (Some(_), None) => changes.push((
            Severity::Error,
            "it no longer has an output schema".to_owned(),
        )),
        (None, Some(_)) => changes.push((Severity::Note, "it now has an output schema".to_owned())),
        (None, None) => {}
    }
    for (hint, holds, quality) in [
        ("readOnlyHint", spec.is_read_only(), "read-only"),
        ("idempotentHint", spec.is_idempotent(), "idempotent"),
    ] {
        if !holds
            && old.get("annotations").and_then(|hints| hints.get(hint)) == Some(&Json::Bool(true))
        {
            changes.push((Severity::Warning, format!("it is no longer {quality}")));
        }
    }
    let was_harmless = old
        .get("annotations")
        .and_then(|hints| hints.get("destructiveHint"))
        == Some(&Json::Bool(false));
    let was_read_only = old
        .get("annotations")
        .and_then(|hints| hints.get("readOnlyHint"))
        == Some(&Json::Bool(true));
    if spec.is_destructive() && was_harmless && !was_read_only {
        changes.push((Severity::Warning, "it is now destructive".to_owned()));
    }
    changes.extend(changed_guards(old, spec));
    if old.get("description").and_then(Json::as_str) != Some(spec.purpose()) {
        changes.push((Severity::Note, "its purpose has changed".to_owned()));
    }
    changes
}

fn changed_guards(old: &Json, spec: &ToolSpec) -> Vec<(Severity, String)> {
    let guard = |key| old.get("_meta").and_then(|guards| guards.get(key));
    let mut changes = Vec::new();
    match (guard(NEEDS_APPROVAL).is_some(), spec.needs_approval()) {
        (true, false) => changes.push((Severity::Error, "it no longer needs approval".to_owned())),
        (false, true) => changes.push((Severity::Note, "it now needs approval".to_owned())),
        _ => {}
    }
    for roles in guard(ROLES).map_or(&[][..], Json::items) {
        let roles: Vec<_> = roles.items().iter().filter_map(Json::as_str).collect();
        let is_as_narrow =
            |now: &Vec<String>| now.iter().all(|role| roles.contains(&role.as_str()));
        if !spec.roles().iter().any(is_as_narrow) {
            changes.push((
                Severity::Error,
                format!("it is no longer only for the role {}", names(roles, "or")),
            ));
        }
    }
    changes
}
