//! For a handler of the user's own. The results go through serde, so they suit any version of any SDK.

use serde::de::DeserializeOwned;

use toolwright::{Channel, Origin, Request, Session};

use crate::json::Object;
use crate::present;

/// The result of `tools/list` for the session's caller, as a type such as rmcp's `ListToolsResult`.
///
/// # Errors
///
/// `R` is not such a type.
pub fn list_tools<R: DeserializeOwned>(session: &Session) -> Result<R, serde_json::Error> {
    let tools = session
        .tools()
        .map(|tool| Object::of(&present::declaration(tool, false)));
    serde_json::from_str(Object::new().with_list("tools", tools).as_json())
}

/// Makes a call, and gives the result of `tools/call` as a type such as rmcp's `CallToolResult`.
///
/// Give the request a cancellation, an event sink or an approver to connect those to your handler. An
/// unknown tool is an `isError` result too.
///
/// # Errors
///
/// `R` is not such a type.
pub async fn call_tool<R: DeserializeOwned>(
    session: &Session,
    request: Request,
) -> Result<R, serde_json::Error> {
    let tool = session.registry().get(request.tool());
    let outcome = session
        .send(request.with_origin(Origin::new(Channel::Mcp)))
        .await;
    let result = present::result(tool, &outcome, session.registry().limits(), false, None);
    serde_json::from_str(result.as_json())
}
