//! A registry's tools as MCP clients see them.

use std::collections::{HashMap, HashSet};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use toolwright::{ContextKey, Registry, Session, Tool, ToolError};

use super::context::HANDLE;
use super::message::Params;
use crate::json::{Members, Object, member};
use crate::present;

/// Marks an argument that clients repeat in a header.
pub(super) const HEADER_MARK: &str = "x-mcp-header";

pub(super) struct Catalog {
    pub(super) registry: Registry,
    /// The context values that one tool provides and another requires.
    pub(super) handed_on: HashSet<String>,
    /// The schemas that have a [`HEADER_MARK`], by their tools' names.
    pub(super) schemas_with_headers: HashMap<String, Value>,
    /// With tool search, the name of the tool through which the others are called.
    relay: Option<String>,
}

impl Catalog {
    pub(super) fn new(registry: Registry) -> Self {
        let specs = || {
            registry
                .tools()
                .chain(registry.prompts_and_resources())
                .map(Tool::spec)
        };
        let provided: HashSet<_> = specs()
            .flat_map(|spec| spec.provides())
            .map(ContextKey::name)
            .collect();
        let required = specs()
            .flat_map(|spec| spec.requires())
            .map(ContextKey::name);
        let handed_on = required
            .filter(|name| provided.contains(name))
            .map(str::to_owned)
            .collect();
        let mut relay = "call_tool".to_owned();
        while registry.get(&relay).is_some() {
            relay.push('_');
        }
        let relay = registry
            .tools()
            .any(|tool| tool.spec().is_deferred())
            .then_some(relay);
        let with_headers =
            specs().filter(|spec| spec.input_schema().to_string().contains(HEADER_MARK));
        let schemas_with_headers = with_headers
            .map(|spec| (spec.name().to_owned(), spec.input_schema().to_value()))
            .collect();
        Self {
            registry,
            handed_on,
            schemas_with_headers,
            relay,
        }
    }

    pub(super) fn list(&self, session: &Session, is_stateless: bool) -> Object {
        let (deferred, listed): (Vec<_>, Vec<_>) =
            session.tools().partition(|tool| tool.spec().is_deferred());
        let mut tools = Vec::new();
        for tool in listed {
            let mut declaration = present::declaration(tool, is_stateless);
            if is_stateless && let Some(schema) = self.schema_with_handle(tool, &declaration) {
                declaration.insert("inputSchema".to_owned(), schema);
            }
            tools.push(Object::of(&declaration));
        }
        if let Some(name) = self.relay.as_ref().filter(|_| !deferred.is_empty()) {
            tools.push(relay_declaration(
                name,
                deferred.iter().all(|tool| tool.spec().is_read_only()),
            ));
        }
        Object::new().with_list("tools", tools)
    }

    /// `None` if the tool has nothing to do with context that is handed on.
    fn schema_with_handle(&self, tool: &Tool, declaration: &Members) -> Option<Box<RawValue>> {
        let is_handed_on = |key: &&ContextKey| self.handed_on.contains(key.name());
        let spec = tool.spec();
        spec.requires()
            .iter()
            .chain(spec.provides())
            .find(is_handed_on)?;
        let mut schema: Members =
            member(declaration, "inputSchema").filter(|_| !has_own_handle(tool))?;
        let is_needed = spec
            .requires()
            .iter()
            .filter(is_handed_on)
            .any(|key| !key.is_optional());
        let description = if is_needed {
            "The handle that an earlier call of this conversation gave."
        } else {
            "The handle that an earlier call of this conversation gave, if one did."
        };
        let properties =
            Object::from_json(schema.get("properties").map_or("{}", |json| json.get())).with(
                HANDLE,
                &json!({"type": "string", "description": description}),
            );
        schema.insert(
            "properties".to_owned(),
            RawValue::from_string(properties.into_json()).ok()?,
        );
        if is_needed {
            let mut required: Vec<Value> = member(&schema, "required").unwrap_or_default();
            required.push(HANDLE.into());
            schema.insert("required".to_owned(), to_raw_value(&required).ok()?);
        }
        to_raw_value(&schema).ok()
    }

    /// The tool that a `tools/call` is for, and the JSON of its arguments.
    pub(super) fn called(&self, params: &Params) -> Result<(String, String), ToolError> {
        let name = params.name.as_deref().unwrap_or_default();
        let arguments = params.arguments.as_deref().map_or("{}", RawValue::get);
        if self.relay.as_deref() != Some(name) {
            return Ok((name.to_owned(), arguments.to_owned()));
        }
        let members: Members = serde_json::from_str(arguments).unwrap_or_default();
        match member(&members, "name") {
            Some(inner)
                if members
                    .keys()
                    .all(|key| key == "name" || key == "arguments") =>
            {
                Ok((
                    inner,
                    members
                        .get("arguments")
                        .map_or("{}", |json| json.get())
                        .to_owned(),
                ))
            }
            _ => Err(ToolError::invalid_arguments(format!(
                r#"Nothing was run. Call `{name}` with {{"name": TOOL, "arguments": {{..}}}}, and no other key."#
            ))),
        }
    }
}

pub(super) fn has_own_handle(tool: &Tool) -> bool {
    tool.spec().input_schema().to_value()["properties"]
        .get(HANDLE)
        .is_some()
}

fn relay_declaration(name: &str, is_read_only: bool) -> Object {
    let properties = Object::new()
        .with("name", &json!({"type": "string", "description": "The tool's exact name."}))
        .with("arguments", &json!({"type": "object", "description": "Its arguments, as its parameters describe them."}));
    let schema = Object::new()
        .with("type", "object")
        .with_object("properties", &properties)
        .with("required", &["name", "arguments"]);
    Object::new()
        .with("name", name)
        .with(
            "description",
            "Call a tool that a search has found, and that is not among your declared tools.",
        )
        .with_object("inputSchema", &schema)
        .with("annotations", &json!({"readOnlyHint": is_read_only}))
}
