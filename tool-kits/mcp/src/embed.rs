//! For a handler of the user's own. The results go through serde, so they suit any version of any SDK.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use toolwright::{Channel, Origin, Request, Session};

use crate::{present, verbatim};

/// The result of `tools/list` for the session's caller, as a type such as rmcp's `ListToolsResult`.
///
/// It fails only if `R` is not such a type.
pub fn list_tools<R: DeserializeOwned>(session: &Session) -> Result<R, serde_json::Error> {
    converted(&present::list(session, false)?)
}

/// Makes a call, and gives the result of `tools/call` as a type such as rmcp's `CallToolResult`.
///
/// Give the request a cancellation, an event sink or an approver to connect those to your handler. An
/// unknown tool is an `isError` result too. It fails only if `R` is not such a type.
pub async fn call_tool<R: DeserializeOwned>(
    session: &Session,
    request: Request,
) -> Result<R, serde_json::Error> {
    let tool = session.registry().get(request.tool());
    let outcome = session
        .send(request.with_origin(Origin::new(Channel::Mcp)))
        .await;
    converted(&present::result(tool, outcome, false))
}

fn converted<R: DeserializeOwned>(result: &impl Serialize) -> Result<R, serde_json::Error> {
    let json = serde_json::to_string(result)?;
    let unpacked = verbatim::unpack_result(&json);
    serde_json::from_str(unpacked.as_deref().map_or(&json, RawValue::get))
}
