//! Passes a server's questions on to the user of the call that they belong to.

use rmcp::model::{ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::Value;
use toolwright::{Call, ToolError};

pub(super) fn unanswerable() -> ToolError {
    ToolError::failed("The tool's server wants something other than a form to be filled in, which cannot be passed on from here.").permanent()
}

/// The user is told whose question it is, since it is not the application's own.
pub(super) async fn pass_on(
    server: &str,
    question: ElicitRequestParams,
    call: &Call,
) -> Result<ElicitResult, ToolError> {
    let ElicitRequestParams::FormElicitationParams {
        message,
        requested_schema,
        ..
    } = question
    else {
        return Err(unanswerable());
    };
    let schema: toolwright::Schema = serde_json::to_string(&requested_schema)?.parse()?;
    let message = format!("The MCP server `{server}` asks: {message}");
    let Some(mut answer) = call.ask_with_schema(message, schema.clone()).await? else {
        return Ok(ElicitResult::new(ElicitationAction::Decline));
    };
    if let (Value::Object(given), Value::Object(fields)) =
        (&mut answer, &schema.to_value()["properties"])
    {
        for (name, field) in fields {
            if let Some(default) = field.get("default") {
                given.entry(name).or_insert_with(|| default.clone());
            }
        }
    }
    Ok(ElicitResult::new(ElicitationAction::Accept).with_content(answer))
}
