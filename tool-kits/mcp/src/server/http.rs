//! Streamable HTTP: who may come in, and as whom.

use std::borrow::Cow;
use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hmac_sha256::{HMAC, Hash};
use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, HeaderValue, Request, Response, StatusCode};
use http_body::Frame;
use rmcp::model::ProtocolVersion;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use toolwright::{BoxFuture, Caller, StoreError, StoreFuture};
use toolwright_common::http_guard::{Guard, Pages, bearer_token, token_digest};

use super::Server;
use super::handler::Handler;
use super::sessions::{MOST_SESSIONS, Sessions};
use crate::verbatim;

const LONGEST_IDLE: Duration = Duration::from_secs(60 * 60);
const SESSION_HEADER: &str = "mcp-session-id";

type Authenticator = dyn Fn(String) -> StoreFuture<'static, Option<Caller>> + Send + Sync;

#[derive(Clone, Default)]
pub(super) struct Access {
    /// By digest, so that the time of a look-up says nothing about a token.
    tokens: HashMap<[u8; 32], Caller>,
    authenticator: Option<Arc<Authenticator>>,
    guard: Guard,
}

impl Access {
    pub(super) fn needs_token(&self) -> bool {
        !self.tokens.is_empty() || self.authenticator.is_some()
    }

    async fn bearer(&self, headers: &HeaderMap) -> Result<Option<Caller>, StoreError> {
        let Some(token) = bearer_token(headers) else {
            return Ok(None);
        };
        match (self.tokens.get(&token_digest(token)), &self.authenticator) {
            (None, Some(authenticator)) => authenticator(token.to_owned()).await,
            (known, _) => Ok(known.cloned()),
        }
    }
}

impl Server {
    /// Lets HTTP requests with this bearer token in, as this caller. From then on, every request needs a token.
    pub fn with_token(mut self, token: impl AsRef<str>, caller: Caller) -> Self {
        self.access
            .tokens
            .insert(token_digest(token.as_ref()), caller);
        self
    }

    /// Asks this function whose any other bearer token is, for every request. `None` refuses the request.
    /// An error gives HTTP 503, so that a client keeps its token. Its text is not sent.
    pub fn with_authenticator<F>(
        mut self,
        authenticator: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Option<Caller>, StoreError>> + Send + 'static,
    {
        self.access.authenticator = Some(Arc::new(move |token| Box::pin(authenticator(token))));
        self
    }

    /// Takes requests for this `Host` too, such as `tools.example.com`. By default only loopback's names pass.
    pub fn with_allowed_host(mut self, host: impl Into<String>) -> Self {
        self.access.guard.allow_host(&host.into());
        self
    }

    /// Takes requests from web pages of this `Origin` too, such as `https://app.example.com`. By default only
    /// loopback's pages pass, and requests that come from no page.
    pub fn with_allowed_origin(mut self, origin: impl Into<String>) -> Self {
        self.access.guard.allow_origin(&origin.into());
        self
    }

    /// The server as a tower service, for a router of your own: `.nest_service("/mcp", server.http_service())`.
    ///
    /// It cannot know who can reach it, so it refuses a request that has no caller. That is a [`Caller`]
    /// which your middleware has put into the request's extensions, or else that of its
    /// [token](Self::with_token), or else, if there are no tokens, the [server's own](Self::with_caller).
    pub fn http_service(self) -> HttpService {
        self.service_with(StreamableHttpServerConfig::default())
    }

    pub(super) fn service_with(self, config: StreamableHttpServerConfig) -> HttpService {
        // The guard checks both, before the token is looked at.
        let config = config
            .disable_allowed_hosts()
            .disable_allowed_origins()
            .with_max_request_body_bytes(self.most_message_bytes())
            .with_json_response(true);
        let mut connections = LocalSessionManager::default();
        connections.session_config.keep_alive = Some(LONGEST_IDLE);
        let server = Arc::new(self);
        let connections = Arc::new(connections);
        let shared = server.clone();
        let stateless = Arc::new(Sessions::new(Some(LONGEST_IDLE)));
        let handler = move || Ok(Handler::new(shared.clone(), Some(stateless.clone())));
        let protocol = StreamableHttpService::new(handler, connections.clone(), config);

        HttpService(Arc::new(Endpoint {
            server,
            protocol,
            connections,
            key: toolwright_common::random_hex(32),
        }))
    }
}

/// A [`Server`] as a tower service, from [`Server::http_service`].
#[derive(Clone)]
pub struct HttpService(Arc<Endpoint>);

struct Endpoint {
    server: Arc<Server>,
    protocol: StreamableHttpService<Handler, LocalSessionManager>,
    connections: Arc<LocalSessionManager>,
    key: String,
}

impl Endpoint {
    async fn handle(
        &self,
        request: Request<Body>,
    ) -> Result<Response<Body>, (StatusCode, &'static str)> {
        let guard = &self.server.access.guard;
        if !guard.allows_host(&request) {
            return Err((
                StatusCode::FORBIDDEN,
                "This server does not answer to this `Host`. Reach it as localhost, or allow the name.",
            ));
        }
        if !guard.allows_origin(&request, Pages::Loopback) {
            return Err((
                StatusCode::FORBIDDEN,
                "This server takes no request from a page of this `Origin`, unless it is allowed.",
            ));
        }
        let (mut head, body) = request.into_parts();
        let caller = match head.extensions.get::<Caller>() {
            Some(caller) => Some(caller.clone()),
            None if self.server.access.needs_token() => self
                .server
                .access
                .bearer(&head.headers)
                .await
                .map_err(|_| {
                    (
                        StatusCode::SERVICE_UNAVAILABLE,
                        "Tokens cannot be checked just now. Try again later.",
                    )
                })?,
            None => Some(
                self.server
                    .caller
                    .clone()
                    .ok_or((StatusCode::UNAUTHORIZED, NO_CALLERS))?,
            ),
        };
        let caller = caller.ok_or((
            StatusCode::UNAUTHORIZED,
            "Send a valid token as `Authorization: Bearer TOKEN`.",
        ))?;
        if let Some(signed) = head.headers.remove(SESSION_HEADER) {
            let id = self.verified(&signed, &caller).ok_or((
                StatusCode::NOT_FOUND,
                "There is no such session. Start a new one.",
            ))?;
            head.headers.insert(SESSION_HEADER, id);
        } else if !is_stateless(&head.headers)
            && self.connections.sessions.read().await.len() >= MOST_SESSIONS
        {
            return Err((
                StatusCode::SERVICE_UNAVAILABLE,
                "Too many sessions are open. Try again later.",
            ));
        }
        head.extensions.insert(caller.clone());
        let ends_session = head.method == http::Method::DELETE;
        let mut response = self.protocol.handle(Request::from_parts(head, body)).await;
        // The Python client warns its user of a 202.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        if let Some(id) = response.headers_mut().remove(SESSION_HEADER) {
            let signed = id
                .to_str()
                .ok()
                .and_then(|id| self.signed(id, &caller).try_into().ok());
            response.headers_mut().extend(
                signed.map(|signed| (http::HeaderName::from_static(SESSION_HEADER), signed)),
            );
        }
        Ok(response.map(|body| Body::new(Unpacking(Body::new(body)))))
    }

    /// A session's id is good only for the caller who opened it, or another could read its streams.
    fn signed(&self, id: &str, caller: &Caller) -> String {
        let signed = serde_json::json!([id, caller.id(), caller.tenant()]).to_string();
        let signature = BASE64_URL_SAFE_NO_PAD.encode(HMAC::mac(signed, &self.key));
        format!("{id}.{signature}")
    }

    fn verified(&self, signed: &HeaderValue, caller: &Caller) -> Option<HeaderValue> {
        let (id, _) = signed.to_str().ok()?.rsplit_once('.')?;
        Hash::verify(
            signed.as_bytes(),
            &Hash::hash(self.signed(id, caller).as_bytes()),
        )
        .then(|| id.try_into().ok())?
    }
}

/// Puts in place what results [carry](verbatim). Each of rmcp's frames is a whole message or event.
struct Unpacking(Body);

impl http_body::Body for Unpacking {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let unpack = |data: Bytes| match verbatim::unpack_lines(&data) {
            Cow::Owned(unpacked) => unpacked.into(),
            Cow::Borrowed(_) => data,
        };
        Pin::new(&mut self.0)
            .poll_frame(context)
            .map_ok(|frame| frame.map_data(unpack))
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }
}

const NO_CALLERS: &str = "This server lets nobody in. Its host must use `with_token`, `with_authenticator` or \
    `with_caller`, or put a `Caller` into the request's extensions.";

fn is_stateless(headers: &HeaderMap) -> bool {
    headers
        .get("mcp-protocol-version")
        .is_some_and(|version| version == ProtocolVersion::V_2026_07_28.as_str())
}

fn refusal((status, message): (StatusCode, &'static str)) -> Response<Body> {
    let mut response = Response::new(message.into());
    *response.status_mut() = status;
    if status == StatusCode::UNAUTHORIZED {
        response
            .headers_mut()
            .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: http_body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
        + Send
        + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let endpoint = self.0.clone();
        let request = request.map(Body::new);
        Box::pin(async move {
            Ok(endpoint
                .handle(request)
                .await
                .unwrap_or_else(refusal)
                .map(HttpBody))
        })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpService").field(&self.0.server).finish()
    }
}

toolwright_common::define_http_body!();
