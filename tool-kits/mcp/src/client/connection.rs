//! The connection to one server, made again whenever it is lost.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ClientConfig, ClientRequest, ErrorCode, Implementation, ListToolsRequest,
    PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestId,
    RequestParamsMeta, ServerResult,
};
use rmcp::service::{NotificationContext, PeerRequestOptions, RunningService};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::timeout;
use toolwright::{Call, Progress, ToolError};

use super::Remote;
use crate::{Error, ErrorKind, lock};

const MOST_PAGES: usize = 1_000;
const MOST_TOOLS: usize = 10_000;
/// How often a server may hand a call back, only for it to be made again.
const MOST_ROUNDS: usize = 10;
/// A server that has left a call unanswered has this long to show that it lives.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Client {
    pub(super) remote: Remote,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
}

struct Connection {
    peer: Peer<RoleClient>,
    progress_router: ProgressRouter,
    service: tokio::sync::Mutex<RunningService<RoleClient, ProgressRouter>>,
    needs_probe: AtomicBool,
}

/// Passes a server's progress on to the calls that it is about.
#[derive(Clone, Default)]
struct ProgressRouter(Arc<Mutex<HashMap<ProgressToken, Call>>>);

impl ClientHandler for ProgressRouter {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolwright", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        info
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let Some(call) = lock(&self.0).get(&report.progress_token).cloned() else {
            return;
        };
        let mut progress = Progress::new(report.progress);
        if let Some(total) = report.total {
            progress = progress.with_total(total);
        }
        if let Some(message) = report.message {
            progress = progress.with_message(message);
        }
        call.report(progress);
    }
}

impl Client {
    pub(super) fn new(remote: Remote) -> Self {
        Self {
            remote,
            connection: tokio::sync::Mutex::default(),
        }
    }

    pub(super) async fn list(self: &Arc<Self>) -> Result<Vec<rmcp::model::Tool>, Error> {
        let connection = self.connection().await?;
        let pages = async {
            let mut tools = Vec::new();
            let mut cursor = None;
            for _ in 0..MOST_PAGES {
                let page = connection
                    .peer
                    .list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor)))
                    .await;
                let page =
                    page.map_err(|cause| self.failed("did not list its tools", cause.into()))?;
                tools.extend(page.tools);
                cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
                match cursor {
                    _ if tools.len() > MOST_TOOLS => break,
                    None => return Ok(tools),
                    Some(_) => {}
                }
            }
            Err(self.error(
                ErrorKind::Protocol,
                "has too long a list",
                &format!("the limits are {MOST_TOOLS} tools and {MOST_PAGES} pages"),
            ))
        };
        timeout(self.remote.timeout, pages)
            .await
            .map_err(|_| self.late("list its tools"))?
    }

    pub(super) async fn call(
        self: &Arc<Self>,
        name: Cow<'static, str>,
        arguments: Value,
        call: Call,
    ) -> Result<CallToolResult, ToolError> {
        let connection = self
            .connection()
            .await
            .map_err(|error| ToolError::failed(format!("The tool was not run: {error}")))?;
        let mut request = CallToolRequestParams::new(name);
        request.arguments = serde_json::from_value(arguments).ok();
        if let Some(trace) = toolwright::TraceContext::current() {
            request.set_traceparent(trace.traceparent());
            if let Some(state) = trace.tracestate() {
                request.set_tracestate(state);
            }
        }
        for _ in 0..MOST_ROUNDS {
            match connection
                .ask(request.clone(), &call)
                .await
                .map_err(|cause| self.failure(&cause))?
            {
                ServerResult::CallToolResult(result) => return Ok(result),
                ServerResult::InputRequiredResult(asked)
                    if asked
                        .input_requests
                        .as_ref()
                        .is_none_or(|all| all.is_empty()) =>
                {
                    request.request_state = asked.request_state;
                }
                ServerResult::InputRequiredResult(_) => {
                    return Err(ToolError::failed(
                        "The tool's server wants to ask the user something, and cannot from here.",
                    )
                    .permanent());
                }
                _ => break,
            }
        }
        Err(
            ToolError::failed("The tool's server answered with something other than a result.")
                .permanent(),
        )
    }

    /// The work is a task of its own, or calls with a short timeout would each start it and drop it.
    async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Error> {
        let sound = self
            .connection
            .try_lock()
            .ok()
            .and_then(|current| current.clone().filter(|connection| connection.is_sound()));
        if let Some(connection) = sound {
            return Ok(connection);
        }
        let client = self.clone();
        tokio::spawn(async move { client.restore().await })
            .await
            .map_err(|cause| self.failed("cannot be reached", cause.into()))?
    }

    async fn restore(&self) -> Result<Arc<Connection>, Error> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = &*current
            && connection.is_alive().await
        {
            return Ok(connection.clone());
        }
        // A server that is only busy keeps the old connection until its calls have ended.
        *current = None;
        let progress_router = ProgressRouter::default();
        let service = timeout(
            self.remote.timeout,
            self.remote.connect(progress_router.clone()),
        )
        .await;
        let service = service.map_err(|_| self.late("answer"))?;
        let service = service.map_err(|cause| self.failed("cannot be reached", cause))?;
        let peer = service.peer().clone();
        let needs_probe = AtomicBool::new(false);
        Ok(current
            .insert(Arc::new(Connection {
                peer,
                progress_router,
                service: service.into(),
                needs_probe,
            }))
            .clone())
    }

    pub(super) async fn close(&self) {
        let Some(connection) = self
            .connection
            .try_lock()
            .ok()
            .and_then(|mut current| current.take())
        else {
            return;
        };
        drop(connection.service.lock().await.close().await);
    }

    fn failure(&self, cause: &ServiceError) -> ToolError {
        let said = self.remote.describe(cause);
        match cause {
            ServiceError::McpError(error) if error.code == ErrorCode::INVALID_PARAMS => {
                ToolError::invalid_arguments(said)
            }
            ServiceError::TransportSend(failure) => {
                let said = self.remote.describe(&*failure.error);
                ToolError::failed(format!(
                    "The request to the tool's server failed ({said}). It may or may not have had its effect."
                ))
            }
            ServiceError::TransportClosed | ServiceError::Cancelled { .. } => ToolError::failed(
                "The connection to the tool's server was lost. The call may or may not have had its effect.",
            )
            .with_source(self.error(ErrorKind::Connection, "was lost", &said)),
            ServiceError::ResponseTooLarge { max_line_length } => ToolError::failed(format!(
                "The tool ran, but its server's reply was over {} MiB, and was dropped. Ask for less.",
                max_line_length >> 20
            )),
            _ => ToolError::failed(said),
        }
    }

    fn failed(&self, what: &str, cause: toolwright_common::BoxError) -> Error {
        let said = self.remote.describe(&*cause);
        self.error(ErrorKind::Connection, what, &said)
            .with_source(self.remote.secrets().mask_error(cause))
    }

    fn error(&self, kind: ErrorKind, what: &str, cause: &str) -> Error {
        Error::new(
            kind,
            format!(
                "the MCP server `{}` {what}: {cause}",
                self.remote.address.label()
            ),
        )
    }

    fn late(&self, what: &str) -> Error {
        self.error(
            ErrorKind::Timeout,
            &format!("did not {what} within {:?}", self.remote.timeout),
            "check that it speaks MCP, or raise the timeout",
        )
    }
}

impl Connection {
    fn is_sound(&self) -> bool {
        !self.peer.is_transport_closed() && !self.needs_probe.load(SeqCst)
    }

    async fn is_alive(&self) -> bool {
        if self.peer.is_transport_closed() {
            return false;
        }
        if self.needs_probe.load(SeqCst) {
            // 2026-07-28 has no `ping`, and `list_tools` may answer from a cache.
            let probe = self
                .peer
                .send_request(ClientRequest::ListToolsRequest(ListToolsRequest::default()));
            self.needs_probe.store(
                !matches!(timeout(PROBE_TIMEOUT, probe).await, Ok(Ok(_))),
                SeqCst,
            );
            return !self.needs_probe.load(SeqCst);
        }
        true
    }

    async fn ask(
        &self,
        request: CallToolRequestParams,
        call: &Call,
    ) -> Result<ServerResult, ServiceError> {
        let mut waiting = Waiting {
            connection: self,
            sent: None,
            is_answered: false,
        };
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(request));
        let handle = self
            .peer
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        lock(&self.progress_router.0).insert(handle.progress_token.clone(), call.clone());
        waiting.sent = Some((handle.id.clone(), handle.progress_token.clone()));
        let answer = handle.await_response().await;
        waiting.is_answered = matches!(answer, Ok(_) | Err(ServiceError::McpError(_)));
        answer
    }
}

/// A timeout or a cancellation drops a call, and the server must hear of that.
struct Waiting<'a> {
    connection: &'a Connection,
    sent: Option<(RequestId, ProgressToken)>,
    is_answered: bool,
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.connection
            .needs_probe
            .fetch_or(!self.is_answered, SeqCst);
        let Some((id, token)) = self.sent.take() else {
            return;
        };
        lock(&self.connection.progress_router.0).remove(&token);
        if let (false, Ok(runtime)) = (self.is_answered, tokio::runtime::Handle::try_current()) {
            let peer = self.connection.peer.clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
