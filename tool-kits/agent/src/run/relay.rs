//! Deferred tools are called through one declared tool, so that the declarations never change.

use std::future::ready;

use serde_json::{Value, json};
use toolwright::{Session, Tool, ToolError};

use crate::ToolCall;
use crate::protocol::fields::Fields;

const PURPOSE: &str =
    "Call a tool that a search has found, and that is not among your declared tools.";

/// Whether it is the registry's own search for deferred tools.
pub(crate) fn is_tool_search(tool: &Tool) -> bool {
    tool.spec()
        .provides()
        .iter()
        .any(|key| key.name() == "found_tools")
}

pub(super) struct Relay(pub(super) Tool);

impl Relay {
    /// `None` if the caller has no deferred tool.
    pub(super) fn of(session: &Session) -> Option<Self> {
        session.tools().find(|tool| tool.spec().is_deferred())?;
        let name = super::unused_name(session, "call_tool");
        let properties = json!({
            "name": {"type": "string", "description": "The tool's exact name."},
            "arguments": {"type": "object", "description": "Its arguments, as its parameters describe them."},
        });
        // It is only declared: the loop calls the tool inside it.
        let tool = Tool::from_fn(name, PURPOSE, |_: Value, _| ready(Ok(())));
        Some(Self(tool.with_input_schema(
            json!({"type": "object", "properties": properties, "required": ["name", "arguments"]}),
        )))
    }

    /// The call inside a call of this tool, or any other call as it is.
    pub(super) fn unwrap(&self, call: &ToolCall) -> Result<ToolCall, ToolError> {
        let own_name = self.0.spec().name();
        if !super::is_call_of(call.tool(), own_name) {
            return Ok(call.clone());
        }
        let fields = call
            .json_arguments()
            .and_then(|json| Fields::parse(&json))
            .unwrap_or_default();
        match fields.get::<String>("name") {
            Some(name)
                if fields
                    .0
                    .keys()
                    .all(|key| key == "name" || key == "arguments") =>
            {
                Ok(ToolCall::new(name, fields.arguments("arguments")).with_id(call.id()))
            }
            _ => Err(ToolError::invalid_arguments(format!(
                r#"Nothing was run. Call `{own_name}` with {{"name": TOOL, "arguments": {{..}}}}, and no other key."#
            ))),
        }
    }
}
