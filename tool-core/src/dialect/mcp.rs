//! A tool as an entry of MCP's `tools/list`.

use crate::ToolSpec;
use crate::json::{Json, Object};

/// Members of `_meta`. They let `diff` notice a tool that has lost a guard.
pub(crate) const NEEDS_APPROVAL: &str = "toolwright/needsApproval";
pub(crate) const ROLES: &str = "toolwright/roles";

/// What the spec has the last word on. `execution` promises tasks, which our server does not pass on.
const NOT_PASSED_ON: [&str; 8] = [
    "name",
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
    "_meta",
    "execution",
];

pub(super) fn declare(spec: &ToolSpec) -> Object {
    let original = spec.mcp_declaration();
    let original_hints = original.and_then(|original| original.get("annotations")?.as_object());
    let mut tool = Object::default().with("name", spec.name());
    let is_title_in_hints = original.is_some_and(|original| !original.has("title"))
        && original_hints.and_then(|hints| hints.text("title")) == spec.title();
    if let Some(title) = spec.title().filter(|_| !is_title_in_hints) {
        tool.set("title", title);
    }
    tool.set("description", spec.purpose());
    tool.set("inputSchema", input_schema(spec));
    if let Some(schema) = spec.output_schema() {
        tool.set("outputSchema", schema.0.clone());
    }
    let mut annotations = original_hints.cloned().unwrap_or_default();
    if original.is_none() || !still_hold(&annotations, spec) {
        annotations.take("openWorldHint");
        hints(spec)
            .into_iter()
            .for_each(|(name, hint)| annotations.set(&name, hint));
    }
    if original_hints.is_some() || !annotations.is_empty() {
        tool.set("annotations", annotations);
    }
    let mut meta = original
        .and_then(|original| original.get("_meta")?.as_object())
        .cloned()
        .unwrap_or_default();
    guards(spec)
        .into_iter()
        .for_each(|(name, guard)| meta.set(&name, guard));
    if !meta.is_empty() {
        tool.set("_meta", meta);
    }
    let others = original.into_iter().flat_map(|original| original.iter());
    tool.extend(
        others
            .filter(|(name, _)| !NOT_PASSED_ON.contains(&name.as_str()))
            .cloned(),
    );
    tool
}

/// Whether another server's hints, with MCP's defaults, say what the spec says.
fn still_hold(hints: &Object, spec: &ToolSpec) -> bool {
    let flag = |name| match hints.get(name) {
        Some(Json::Bool(flag)) => Some(*flag),
        _ => None,
    };
    let is_read_only = flag("readOnlyHint") == Some(true);
    is_read_only == spec.is_read_only()
        && (is_read_only || flag("idempotentHint") == Some(true)) == spec.is_idempotent()
        && (!is_read_only && flag("destructiveHint") != Some(false)) == spec.is_destructive()
        && flag("openWorldHint") == spec.open_world()
}

fn input_schema(spec: &ToolSpec) -> Json {
    let mut schema = spec.input_schema().0.clone();
    if let (Json::Object(schema), [_, ..]) = (&mut schema, spec.examples()) {
        let examples = [schema.list("examples"), &spec.parsed_examples()].concat();
        schema.set("examples", Json::Array(examples));
    }
    schema
}

fn hints(spec: &ToolSpec) -> Object {
    let mut hints = Object::default()
        .with("readOnlyHint", Json::Bool(spec.is_read_only()))
        .with("destructiveHint", Json::Bool(spec.is_destructive()))
        .with("idempotentHint", Json::Bool(spec.is_idempotent()));
    if let Some(is_open) = spec.open_world() {
        hints.set("openWorldHint", Json::Bool(is_open));
    }
    hints
}

fn guards(spec: &ToolSpec) -> Object {
    let mut guards = Object::default();
    if spec.needs_approval() {
        guards.set(NEEDS_APPROVAL, Json::Bool(true));
    }
    if let Some(roles) = Json::of(spec.roles()).filter(|_| !spec.roles().is_empty()) {
        guards.set(ROLES, roles);
    }
    guards
}
