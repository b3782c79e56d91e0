//! Answers the requests of one connection, or one request that has none.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, DiscoverResult, Extensions, InitializeRequestParams,
    InitializeResult, ListResourcesResult, ListToolsResult, PaginatedRequestParams,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerConfig,
    SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::task::JoinSet;
use toolwright::{Caller, Session};

use super::sessions::Sessions;
use super::{Server, call};
use crate::{lock, present};

pub(super) struct Handler {
    server: Arc<Server>,
    own: Arc<Sessions>,
    /// Over HTTP, for the requests that belong to no connection.
    stateless: Option<Arc<Sessions>>,
    /// Tells a client of the handshake revisions when the list changes. It ends with the connection.
    watcher: Mutex<JoinSet<()>>,
}

impl Handler {
    pub(super) fn new(server: Arc<Server>, stateless: Option<Arc<Sessions>>) -> Self {
        Self {
            server,
            own: Arc::new(Sessions::new(None)),
            stateless,
            watcher: Mutex::default(),
        }
    }

    fn instructions(&self, context: &RequestContext<RoleServer>) -> Option<String> {
        self.session(context)
            .instructions(self.server.info.instructions.as_deref())
    }

    fn session(&self, context: &RequestContext<RoleServer>) -> Session {
        let sessions = self
            .stateless
            .as_ref()
            .filter(|_| call::is_stateless(context))
            .unwrap_or(&self.own);
        let caller = caller_of(&context.extensions).or(self.server.caller.as_ref());
        let registry = self.server.registry();
        sessions.of(&caller.cloned().unwrap_or_else(Caller::local), &registry)
    }
}

#[cfg(feature = "http")]
fn caller_of(extensions: &Extensions) -> Option<&Caller> {
    extensions.get::<http::request::Parts>()?.extensions.get()
}

#[cfg(not(feature = "http"))]
fn caller_of(_: &Extensions) -> Option<&Caller> {
    None
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::clone(&self.server.info)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        context.peer.set_peer_info(request.clone());
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.instructions(&context);
        Ok(result)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.instructions(&context);
        Ok(DiscoverResult::from_server_info(
            self.supported_protocol_versions().into_owned(),
            info,
        ))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page
            .and_then(|page| page.cursor)
            .is_some_and(|cursor| !cursor.is_empty())
        {
            return Err(ErrorData::invalid_params(
                "the list has one page, so send no cursor",
                None,
            ));
        }
        present::list(&self.session(&context), call::is_stateless(&context))
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> impl Future<Output = Result<CallToolResponse, ErrorData>> + Send {
        // Boxed, because rmcp moves this future several times.
        Box::pin(call::answer(
            self.session(&context),
            call,
            Arc::new(context),
        ))
    }

    async fn list_resources(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let artifacts = self.session(&context).artifacts().list().await;
        let artifacts =
            artifacts.map_err(|cause| ErrorData::internal_error(cause.to_string(), None))?;
        Ok(ListResourcesResult::with_all_items(
            artifacts.iter().map(present::resource).collect(),
        ))
    }

    async fn read_resource(
        &self,
        ReadResourceRequestParams { uri, .. }: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let id = uri.strip_prefix(present::ARTIFACTS).unwrap_or_default();
        let read = self.session(&context).artifacts().read(id).await;
        let (artifact, bytes) =
            read.map_err(|cause| ErrorData::resource_not_found(cause.to_string(), None))?;
        Ok(
            ReadResourceResult::new(vec![present::contents(uri, artifact.media_type(), &bytes)])
                .into(),
        )
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.server.registry.subscribe();
        let mut watcher = lock(&self.watcher);
        if watcher.is_empty() {
            watcher.spawn(async move {
                while changes.changed().await.is_ok()
                    && context.peer.notify_tool_list_changed().await.is_ok()
                {}
            });
        }
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.server.registry.subscribe();
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                // The sink refuses it if the client asked for other news, and the subscription goes on.
                Ok(()) = changes.changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }
}
