//! Gives a session's tools to a [rig](https://docs.rs/rig) agent.
//!
//! ```no_run
//! # mod rig { pub use {rig_agent::prelude, rig_core::providers}; }
//! use rig::prelude::*;
//! use rig::providers::openai::{self, OpenAI};
//! use toolwright::{Caller, Registry};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let session = Registry::discover()?.session_for(Caller::new("user-7"));
//! let model = OpenAI::from_env()?.completion(openai::GPT_5_2);
//! let agent = AgentBuilder::new(model).dynamic_tools(toolwright_rig::tools(&session)).build();
//! println!("{}", agent.prompt("Which issues are open?").max_turns(10).await?.output());
//! # Ok(()) }
//! ```
//!
//! Each call is the session's, so repair, policies, approval and the audit trail apply. rig finds the tool and parses
//! the arguments first, so a misspelt name and text that is not JSON are left to rig.
//!
//! Do not turn on rig's `with_strict_tools`. It makes the model send every member, and a null then clears a field that
//! can be cleared.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rig_core::completion::message::{ImageMediaType, MimeType, ToolName, ToolResultContent};
use rig_core::tool::{DynamicTool, ToolErrorKind, ToolExecutionError, ToolOutput};
use toolwright::serde_json::Value;
use toolwright::{
    Channel, Dialect, ErrorKind, Limits, Origin, Outcome, Request, Session, ToolError,
};

/// The tools that the session's caller may use, for `AgentBuilder::dynamic_tools`.
///
/// An agent that has them acts for that one caller, so build an agent for each.
pub fn tools(session: &Session) -> Vec<DynamicTool> {
    // rig may send them to any provider, and this dialect has only the keywords that all of them take.
    let declarations = Dialect::OpenAiChat.declare(session.tools()).to_value();
    let declarations = declarations.as_array().into_iter().flatten();
    declarations
        .filter_map(|declaration| dynamic_tool(session, &declaration["function"]))
        .collect()
}

fn dynamic_tool(session: &Session, declaration: &Value) -> Option<DynamicTool> {
    let name = ToolName::new(declaration["name"].as_str()?).ok()?;
    let description = declaration["description"].as_str()?;
    let session = session.clone();
    Some(DynamicTool::new(
        name.clone(),
        description,
        declaration["parameters"].clone(),
        move |arguments| {
            let call = session.send(
                Request::new(name.as_str(), arguments).with_origin(Origin::new(Channel::Chat)),
            );
            let limits = *session.registry().limits();
            Box::pin(async move { result_of(&call.await, &limits) })
        },
    ))
}

fn result_of(outcome: &Outcome, limits: &Limits) -> Result<ToolOutput, ToolExecutionError> {
    let mut content = vec![ToolResultContent::text(outcome.text_with_parts(limits))];
    for (media_type, data) in outcome.images() {
        content.push(ToolResultContent::image_base64(
            BASE64_STANDARD.encode(data),
            ImageMediaType::from_mime_type(media_type),
            None,
        ));
    }
    let output = ToolOutput::content(content)?;
    match outcome.error() {
        Some(error) => Err(error_of(error).with_model_output(output)),
        None => Ok(output),
    }
}

/// rig's hooks see the kind. Retries are the tool's policy's to make.
fn error_of(error: &ToolError) -> ToolExecutionError {
    let kind = match error.kind() {
        ErrorKind::UnknownTool => ToolErrorKind::NotFound,
        ErrorKind::InvalidArguments => ToolErrorKind::InvalidArgs,
        ErrorKind::ApprovalRequired | ErrorKind::Denied => ToolErrorKind::PermissionDenied,
        ErrorKind::Timeout => ToolErrorKind::Timeout,
        ErrorKind::Cancelled => ToolErrorKind::Cancelled,
        _ => ToolErrorKind::Other,
    };
    ToolExecutionError::new(kind, error.message())
        .with_code(error.kind().as_str())
        .with_retryable(false)
}
