//! What the requests of one transport share, and the way from a request's method to its answer.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::sync::mpsc;
use toolwright::{Caller, Cancellation, Outcome, Session, Tool};

use super::board::Board;
use super::catalog::Catalog;
use super::jobs::Jobs;
use super::lifecycle::{Lifecycle, Phase};
use super::message::{self, Failure, Reply, Request, STATELESS, TASKS, WITH_HANDSHAKE};
use super::quota::Quota;
use super::sessions::{Conversation, Conversations};
use super::{Server, call, completion, news, prompts, resources, tasks};
use crate::json::Object;
use crate::lock;

pub(super) struct Service {
    pub(super) server: Server,
    pub(super) lifecycle: Arc<Lifecycle>,
    pub(super) board: Board,
    pub(super) handles: Conversations,
    pub(super) jobs: Jobs,
    pub(super) streams: Quota,
    pub(super) calls: Quota,
    #[cfg(feature = "http")]
    pub(super) metrics: Option<super::http::Metrics>,
    catalog: Mutex<Arc<Catalog>>,
    is_store_down: AtomicBool,
}

/// A message for the client.
pub(super) enum Outgoing {
    /// A notification or a question.
    Interim(String),
    /// With its HTTP status, if that is not 200.
    Reply(String, Option<u16>),
}

pub(super) type Outbox = mpsc::Sender<Outgoing>;

/// What the client of a request can do.
#[derive(Clone, Copy)]
pub(super) struct Client {
    pub(super) is_stateless: bool,
    pub(super) can_ask: bool,
    pub(super) has_tasks: bool,
}

impl Client {
    pub(super) fn of_session(conversation: &Conversation) -> Self {
        Self {
            is_stateless: false,
            can_ask: lock(&conversation.settings).can_ask,
            has_tasks: false,
        }
    }

    /// A request that belongs to no session says in its `_meta` who sends it.
    pub(super) fn of_request(request: &Request) -> Result<Self, Failure> {
        match (request.meta.version.as_deref(), &request.meta.capabilities) {
            (Some(STATELESS), Some(capabilities)) => Ok(Self { is_stateless: true, can_ask: capabilities.can_ask(), has_tasks: capabilities.has_tasks() }),
            (Some(version), _) if !message::versions().contains(&version) => Err(Failure::unsupported_version(version)),
            _ => Err(Failure::invalid_params(format!(
                "begin with `initialize`, or else give the protocol version {STATELESS} and the client's capabilities in `_meta`"
            )).with_status(400)),
        }
    }
}

impl Request {
    pub(super) fn claims_no_session(&self) -> bool {
        self.meta
            .version
            .as_deref()
            .is_some_and(|version| !WITH_HANDSHAKE.contains(&version))
    }
}

/// One request, with all that is known of its client.
pub(super) struct Exchange {
    pub(super) service: Arc<Service>,
    pub(super) caller: Caller,
    pub(super) client: Client,
    /// Absent in the stateless revision.
    pub(super) conversation: Option<Arc<Conversation>>,
    pub(super) request: Box<Request>,
    /// Those that tools may read.
    pub(super) headers: Vec<(String, String)>,
    pub(super) outbox: Outbox,
    pub(super) cancellation: Cancellation,
}

impl Service {
    pub(super) fn new(server: Server, board: Board) -> Self {
        let lifecycle = Arc::new(Lifecycle::new());
        match &mut *lock(&server.lifecycles) {
            Some(all) => {
                all.retain(|other| other.strong_count() > 0);
                all.push(Arc::downgrade(&lifecycle));
            }
            None => lifecycle.enter(Phase::Stopped),
        }
        Self {
            catalog: Mutex::new(Arc::new(Catalog::new(server.registry()))),
            server,
            lifecycle,
            board,
            handles: Conversations::default(),
            jobs: Jobs::default(),
            streams: Quota::default(),
            calls: Quota::default(),
            #[cfg(feature = "http")]
            metrics: None,
            is_store_down: AtomicBool::new(false),
        }
    }

    pub(super) fn catalog(&self) -> Arc<Catalog> {
        let registry = self.server.registry();
        let mut catalog = lock(&self.catalog);
        if catalog.registry != registry {
            *catalog = Arc::new(Catalog::new(registry));
        }
        catalog.clone()
    }

    /// A session without context, for what the caller may see.
    pub(super) fn session_for(&self, caller: &Caller) -> Session {
        self.server.registry().session_for(caller.clone())
    }

    /// The tool that a call by this name is meant for. Dispatch decides whether the caller may use it.
    pub(super) fn tool_named(
        &self,
        catalog: &Catalog,
        name: &str,
        caller: &Caller,
    ) -> Option<Tool> {
        catalog
            .registry
            .get(name)
            .cloned()
            .or_else(|| self.session_for(caller).tool(name).cloned())
    }

    /// Logs when the audit trail fails, and when it works again.
    pub(super) fn watch_store(&self, outcome: &Outcome) {
        let is_down = outcome.audit_error().is_some();
        if outcome.record_id().is_none() || self.is_store_down.swap(is_down, Relaxed) == is_down {
            return;
        }
        match outcome.audit_error() {
            Some(cause) => {
                tracing::error!(target: "toolwright", "the store is down, so calls are denied until it is back: {cause}")
            }
            None => tracing::info!(target: "toolwright", "the store is back"),
        }
    }

    /// Passes the client's answer on to the call that waits for it.
    pub(super) async fn take_answer(
        &self,
        caller: &Caller,
        id: &str,
        result: &str,
    ) -> Result<(), Failure> {
        self.board
            .signal(caller, &format!("answer/{id}"), result)
            .await
    }
}

impl Exchange {
    /// A request that was cancelled gets no reply.
    pub(super) async fn respond(&self) {
        let reply = self.answer().await;
        if self.cancellation.is_cancelled() {
            return;
        }
        let reply = reply.map(|result| {
            if self.client.is_stateless {
                with_result_type(result)
            } else {
                result
            }
        });
        let status = reply.as_ref().err().and_then(|failure| failure.status);
        drop(
            self.outbox
                .send(Outgoing::Reply(
                    message::response(&self.request.id, &reply),
                    status,
                ))
                .await,
        );
    }

    async fn answer(&self) -> Reply {
        match self.request.method.as_str() {
            "tools/call" => call::call_tool(self).await,
            // Apart, so that a call's future stays small.
            _ => Box::pin(self.answer_other()).await,
        }
    }

    async fn answer_other(&self) -> Reply {
        let method = self.request.method.as_str();
        let is_stateless = self.client.is_stateless;
        let session = self.service.session_for(&self.caller);
        if method.ends_with("/list")
            && self
                .request
                .params
                .cursor
                .as_ref()
                .is_some_and(|cursor| !cursor.is_empty())
        {
            return Err(Failure::invalid_params(
                "the list has one page, so send no cursor",
            ));
        }
        match (method, is_stateless) {
            ("initialize", false) => Ok(self.initialize(&session).await),
            ("ping", false) => Ok(Object::new()),
            ("server/discover", true) => {
                let meta = Object::new().with(
                    "io.modelcontextprotocol/serverInfo",
                    &self.service.server.settings.identity,
                );
                Ok(self.uncached(
                    self.introduction(&session)
                        .with("supportedVersions", &message::versions())
                        .with_object("_meta", &meta),
                ))
            }
            ("tools/list", _) => {
                Ok(self.uncached(self.service.catalog().list(&session, is_stateless)))
            }
            ("prompts/list", _) => Ok(self.uncached(prompts::list(&session))),
            ("prompts/get", _) => prompts::get(self, &session).await,
            ("resources/list", _) => Ok(self.uncached(resources::list(&session).await?)),
            ("resources/templates/list", _) => {
                Ok(self.uncached(resources::list_templates(&session)))
            }
            ("resources/read", _) => resources::read(self, &session).await,
            ("resources/subscribe", false) => news::set_subscription(self, true).await,
            ("resources/unsubscribe", false) => news::set_subscription(self, false).await,
            ("subscriptions/listen", true) => news::listen(self).await,
            ("completion/complete", _) => {
                completion::complete(&self.request.params, &session).await
            }
            ("tasks/get", true) => tasks::get(self, &session).await,
            ("tasks/update", true) => tasks::update(self, &session).await,
            ("tasks/cancel", true) => tasks::cancel(self, &session).await,
            _ => {
                let failure = Failure::new(
                    -32601,
                    format!("this revision of MCP has no method `{method:.100}` here"),
                );
                // In a session, 404 would say that the session has ended.
                Err(if is_stateless {
                    failure.with_status(404)
                } else {
                    failure
                })
            }
        }
    }

    async fn initialize(&self, session: &Session) -> Object {
        let params = &self.request.params;
        if let Some(conversation) = &self.conversation {
            lock(&conversation.settings).can_ask = params
                .capabilities
                .as_ref()
                .is_some_and(|all| all.can_ask());
            // If the store is down, the next request shares it.
            drop(conversation.share(&self.service.board, &self.caller).await);
        }
        let version = params
            .protocol_version
            .as_deref()
            .filter(|version| WITH_HANDSHAKE.contains(version));
        self.introduction(session)
            .with("protocolVersion", version.unwrap_or(WITH_HANDSHAKE[0]))
            .with("serverInfo", &self.service.server.settings.identity)
    }

    fn introduction(&self, session: &Session) -> Object {
        let mut capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
        });
        if self.client.is_stateless {
            capabilities["extensions"] = json!({TASKS: {}});
        }
        let instructions =
            session.instructions(self.service.server.settings.instructions.as_deref());
        Object::new()
            .with("capabilities", &capabilities)
            .with_some("instructions", instructions)
    }

    fn uncached(&self, result: Object) -> Object {
        uncached(result, self.client.is_stateless)
    }
}

/// What a client may see depends on its caller, and can change at any time.
pub(super) fn uncached(result: Object, is_stateless: bool) -> Object {
    if is_stateless {
        result.with("ttlMs", &0).with("cacheScope", "private")
    } else {
        result
    }
}

/// A result of another type says so in its first member.
pub(super) fn with_result_type(result: Object) -> Object {
    if result.as_json().starts_with(r#"{"resultType":"#) {
        result
    } else {
        result.with_json("resultType", r#""complete""#)
    }
}
