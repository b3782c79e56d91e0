//! A tool as an entry of MCP's `tools/list`.

use crate::ToolSpec;
use crate::json::{Json, Object};

/// Members of `_meta`. They let `diff` notice a tool that has lost a guard.
pub(crate) const NEEDS_APPROVAL: &str = "toolwright/needsApproval";
pub(crate) const ROLES: &str = "toolwright/roles";

pub(super) fn declare(spec: &ToolSpec) -> Object {
    let mut tool = Object::default().with("name", spec.name());
    if let Some(title) = spec.title() {
        tool.set("title", title);
    }
    tool.set("description", spec.purpose());
    tool.set("inputSchema", input_schema(spec));
    if let Some(schema) = spec.output_schema() {
        tool.set("outputSchema", schema.0.clone());
    }
    tool.set("annotations", hints(spec));
    let guards = guards(spec);
    if !guards.is_empty() {
        tool.set("_meta", guards);
    }
    tool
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
