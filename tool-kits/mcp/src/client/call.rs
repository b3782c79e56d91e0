//! One call of a mounted tool.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use rmcp::ServiceError;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientRequest, ErrorCode,
    InputRequest, InputResponses, RequestId, RequestParamsMeta, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use serde_json::Value;
use toolwright::{Call, ToolError, TraceContext};

use super::connection::{Client, Connection};
use super::http::Failure;
use super::incoming::UNREADABLE;
use super::{questions, verbatim};
use crate::{ErrorKind, lock};

/// How often a server may hand a call back, only for it to be made again.
const MOST_ROUNDS: usize = 32;

impl Client {
    /// The JSON of the result.
    pub(super) async fn call(
        self: &Arc<Self>,
        name: &str,
        arguments: String,
        call: &Call,
    ) -> Result<String, ToolError> {
        let connection = self
            .connection()
            .await
            .map_err(|error| match error.kind() {
                ErrorKind::Authorization => denied(&error.to_string()),
                _ => ToolError::failed(format!("The tool was not run: {error}")),
            })?;
        let mut request = CallToolRequestParams::new(name.to_owned());

        // rmcp takes the values of headers from these.
        request.arguments = serde_json::from_str(&arguments).ok();
        request
            .meta_or_default()
            .insert(verbatim::KEY.to_owned(), arguments.into());
        if let Some(trace) = TraceContext::current() {
            request.set_traceparent(trace.traceparent());
            if let Some(state) = trace.tracestate() {
                request.set_tracestate(state);
            }
        }
        let mut has_begun = false;
        for round in 0..MOST_ROUNDS {
            match ask(&connection, request.clone(), call).await {
                Ok(ServerResult::CallToolResult(result)) => {
                    match result.meta.and_then(|mut meta| meta.remove(verbatim::KEY)) {
                        Some(Value::String(json)) => return Ok(json),
                        _ => break,
                    }
                }
                Ok(ServerResult::InputRequiredResult(asked)) => {
                    has_begun = true;
                    let mut answers = InputResponses::new();
                    for (key, wanted) in asked.input_requests.into_iter().flatten() {
                        let InputRequest::Elicitation(question) = wanted else {
                            return Err(questions::unanswerable());
                        };
                        let answer =
                            questions::pass_on(&connection.handler.server, question.params, call)
                                .await?;
                        answers.insert(key, serde_json::to_value(answer)?);
                    }
                    request.input_responses = Some(answers).filter(|answers| !answers.is_empty());
                    request.request_state = asked.request_state;
                }
                Ok(_) => break,
                // The tool has not run, and its headers are learnt from the list.
                Err(ServiceError::McpError(error))
                    if error.code == ErrorCode::HEADER_MISMATCH && round == 0 =>
                {
                    let _ = self.list(&connection).await;
                    self.news.send_replace(());
                }
                Err(cause) if has_begun => {
                    let said = self.remote.describe(&cause);
                    return Err(ToolError::failed(format!("The tool had begun, and its server then failed ({said}). It may have done part of its work.")).permanent());
                }
                Err(cause) => return Err(self.failure(&cause)),
            }
        }
        Err(ToolError::failed(
            "The tool's server answered with something other than a result. The tool may have run.",
        )
        .permanent())
    }

    fn failure(&self, cause: &ServiceError) -> ToolError {
        let said = self.remote.describe(cause);
        let unsure = |said: String| {
            ToolError::failed(format!(
                "The request to the tool's server failed ({said}). It may or may not have had its effect."
            ))
        };
        match cause {
            ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => ToolError::invalid_arguments(said),
            ServiceError::McpError(error) if error.code == UNREADABLE => {
                let what = self.remote.secrets().mask(&*error.message);
                ToolError::failed(format!("The tool probably ran, but its server's reply {what}. Check before you repeat the call.")).permanent()
            }
            ServiceError::TransportSend(failure) => match Failure::within(&*failure.error) {
                Some(refusal @ Failure::Unauthorized(..)) => denied(&format!("the MCP server `{}` refuses it: {}", self.remote.label(), self.remote.describe(refusal))),
                Some(failure) if did_nothing(failure) => ToolError::failed(format!("The tool was not run, because the request to its server failed ({}).", self.remote.describe(failure))),
                Some(failure) => unsure(self.remote.describe(failure)),
                None => unsure(self.remote.describe(&*failure.error)),
            },
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => {
                ToolError::failed("The connection to the tool's server was lost. The call may or may not have had its effect.")
                    .with_source(self.error(ErrorKind::Connection, "was lost", &said))
            }
            _ => ToolError::failed(said),
        }
    }
}

fn denied(cause: &str) -> ToolError {
    ToolError::new(
        toolwright::ErrorKind::Denied,
        format!("The tool was not run: {cause}"),
    )
}

fn did_nothing(failure: &Failure) -> bool {
    match failure {
        Failure::Unreachable(_) | Failure::Unauthorized(..) => true,
        Failure::Status(status, _) => !status.is_server_error() && status.as_u16() != 408,
        Failure::Broken(_) => false,
    }
}

async fn ask(
    connection: &Connection,
    request: CallToolRequestParams,
    call: &Call,
) -> Result<ServerResult, ServiceError> {
    lock(&connection.handler.calls).sending += 1;
    let mut waiting = Waiting {
        connection,
        sent: None,
        is_answered: false,
    };
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(request));
    let handle = connection
        .peer
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await?;
    {
        let mut calls = lock(&connection.handler.calls);
        calls.sending -= 1;
        calls.sent.insert(
            handle.id.clone(),
            (handle.progress_token.clone(), call.clone()),
        );
    }
    waiting.sent = Some(handle.id.clone());
    let answer = handle.await_response().await;
    waiting.is_answered = match &answer {
        Ok(_) | Err(ServiceError::McpError(_)) => true,
        // A server that refuses a token, or a rate, is alive, and its session is worth keeping.
        Err(ServiceError::TransportSend(failure)) => match Failure::within(&*failure.error) {
            Some(Failure::Unauthorized(..)) => true,
            Some(Failure::Status(status, _)) => matches!(status.as_u16(), 403 | 413 | 429),
            _ => false,
        },
        Err(_) => false,
    };
    answer
}

/// A timeout or a cancellation drops a call, and the server must hear of that.
struct Waiting<'a> {
    connection: &'a Connection,
    sent: Option<RequestId>,
    is_answered: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.connection
            .needs_probe
            .fetch_or(!self.is_answered, SeqCst);
        let mut calls = lock(&self.connection.handler.calls);
        if !self.is_answered {
            calls.given_up_at = Some(std::time::Instant::now());
        }
        let Some(id) = self.sent.take() else {
            calls.sending -= 1;
            return;
        };
        calls.sent.remove(&id);
        if let (false, Ok(runtime)) = (self.is_answered, tokio::runtime::Handle::try_current()) {
            let peer = self.connection.peer.clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
