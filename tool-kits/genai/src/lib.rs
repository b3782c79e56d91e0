//! Gives a session's tools to a [genai](https://docs.rs/genai) client.
//!
//! ```no_run
//! use genai::chat::ChatRequest;
//! use toolwright::{Caller, Registry};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let session = Registry::discover()?.session_for(Caller::new("user-7"));
//! let client = genai::Client::new()?;
//! let mut request = ChatRequest::from_user("Which issues are open?").with_tools(toolwright_genai::tools(&session));
//! for _ in 0..10 {
//!     let response = client.exec_chat("gpt-5.2", request.clone(), None).await?;
//!     if response.tool_calls().is_empty() {
//!         println!("{}", response.first_text().unwrap_or_default());
//!         break;
//!     }
//!     request = request.append_messages(toolwright_genai::answer(&session, response).await);
//! }
//! # Ok(()) }
//! ```
//!
//! Each call is the session's, so repair, policies, approval and the audit trail apply. genai parses the arguments
//! first, so text that is not JSON is left to genai.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use genai::chat::{
    Binary, ChatMessage, ChatResponse, ContentPart, StopReason, Tool, ToolCall, ToolResponse,
};
use toolwright::{Channel, Dialect, ErrorKind, Origin, Outcome, Request, Session, ToolError};

/// The tools that the session's caller may use, for `ChatRequest::with_tools`.
pub fn tools(session: &Session) -> Vec<Tool> {
    // genai may send them to any provider, and this dialect has only the keywords that all of them take.
    let declarations = Dialect::OpenAiChat.declare(session.tools()).to_value();
    let functions = declarations
        .as_array()
        .into_iter()
        .flatten()
        .map(|declaration| &declaration["function"]);
    functions
        .filter_map(|function| {
            let tool = Tool::new(function["name"].as_str()?)
                .with_description(function["description"].as_str()?);
            // Unless it is told, OpenAI's Responses API turns strict mode on, and the model's nulls then clear fields.
            Some(
                tool.with_schema(function["parameters"].clone())
                    .with_strict(false),
            )
        })
        .collect()
}

/// Runs the response's calls, and gives the messages to append to the request: the model's own turn, and then the results.
pub async fn answer(session: &Session, response: ChatResponse) -> Vec<ChatMessage> {
    let results = results(
        session,
        response.tool_calls(),
        response.stop_reason.as_ref(),
    )
    .await;
    let turn =
        ChatMessage::assistant(response.content).with_reasoning_content(response.reasoning_content);
    std::iter::once(turn).chain(results).collect()
}

/// Runs one turn's calls at once, such as those of a stream, and gives only the messages with their results.
///
/// If the turn was cut off or filtered, its calls may lack arguments, so they are answered without being run. A stream's
/// stop reason is `StreamEnd::captured_stop_reason`.
///
/// genai takes no image in a tool's result, so images follow in a message of the user's.
pub async fn results<'a>(
    session: &Session,
    calls: impl IntoIterator<Item = &'a ToolCall>,
    stop_reason: Option<&StopReason>,
) -> Vec<ChatMessage> {
    let calls: Vec<_> = calls.into_iter().collect();
    if calls.is_empty() {
        return Vec::new();
    }
    let request = |call: &&ToolCall| {
        Request::new(&call.fn_name, &call.fn_arguments)
            .with_provider_call_id(&call.call_id)
            .with_origin(Origin::new(Channel::Chat))
    };
    let requests: Vec<_> = calls.iter().map(request).collect();
    let outcomes = match withheld(stop_reason) {
        Some(outcome) => vec![outcome; requests.len()],
        None => session.send_all(requests).await,
    };
    let mut images = Vec::new();
    let mut responses = Vec::new();
    for (call, outcome) in calls.into_iter().zip(outcomes) {
        responses.push(ToolResponse::from_tool_call(
            call,
            outcome.text_with_parts(session.registry().limits()),
        ));
        for (media_type, data) in outcome.images() {
            images.push(ContentPart::Text(format!(
                "An image from the call `{}` of `{}`:",
                call.call_id, call.fn_name
            )));
            images.push(ContentPart::Binary(Binary::from_base64(
                media_type,
                BASE64_STANDARD.encode(data),
                None,
            )));
        }
    }
    let mut messages = vec![ChatMessage::from(responses)];
    if !images.is_empty() {
        messages.push(ChatMessage::user(images));
    }
    messages
}

/// The outcome of each call in a turn that ended so, unless its calls may run.
fn withheld(stop_reason: Option<&StopReason>) -> Option<Outcome> {
    let message = match stop_reason? {
        StopReason::MaxTokens(_) => {
            "The call was not run, because your turn was cut off. Make it again, with less in one turn."
        }
        StopReason::ContentFilter(_) => "The call was not run, because your turn was stopped.",
        _ => return None,
    };
    Some(ToolError::new(ErrorKind::Cancelled, message).into())
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/clients.md")]
mod guide {}
