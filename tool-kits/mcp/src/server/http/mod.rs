//! Streamable HTTP, and the routes beside it.

mod access;
mod headers;
mod listener;
mod metrics;
#[cfg(feature = "oauth")]
mod oauth;
mod protocol;
mod stream;

use std::convert::Infallible;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes};
use http::header::{self, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use tokio::time::Instant;
use toolwright::{BoxFuture, Caller};
use toolwright_common::http_guard::Pages;

use super::Server;
use super::board::Board;
use super::lifecycle::Phase;
use super::service::Service;
use super::sessions::Conversations;
pub(super) use access::Access;

pub use listener::HttpListener;
pub(super) use metrics::Metrics;
#[cfg(feature = "oauth")]
pub use oauth::ResourceServer;

const PATH: &str = "/mcp";
const READY_TIMEOUT: Duration = Duration::from_secs(2);
/// Anyone can ask for readiness, and must not be able to keep the store busy.
const CHECK_EVERY: Duration = Duration::from_secs(1);

impl Server {
    /// The server as a tower service, for a router of your own: `.nest_service("/mcp", server.http_service())`.
    ///
    /// It cannot know who can reach it, so it refuses a request that has no caller. That is a [`Caller`]
    /// which your middleware has put into the request's extensions, or else that of its
    /// [token](Self::with_token), or else, if there are no tokens, the [server's own](Self::with_caller).
    ///
    /// Its other routes are under its own, as `/mcp/health` is. Call [`shutdown`](Self::shutdown) when your app stops.
    pub fn http_service(self) -> HttpService {
        HttpService::new(self, false)
    }
}

/// A [`Server`] as a tower service, from [`Server::http_service`].
#[derive(Clone)]
pub struct HttpService(Arc<Endpoint>);

impl HttpService {
    fn new(server: Server, owns_port: bool) -> Self {
        let board = Board::new(Some(server.registry.subscribe()));
        #[cfg(feature = "oauth")]
        let metadata_url = server
            .access
            .oauth
            .as_ref()
            .map(|oauth| oauth.metadata_url(owns_port));
        #[cfg(not(feature = "oauth"))]
        let metadata_url = None;
        let mut service = Service::new(server, board);
        service.metrics = Some(Metrics::new());
        Self(Arc::new(Endpoint {
            service: Arc::new(service),
            sessions: Conversations::default(),
            owns_port,
            metadata_url,
            store_check: Default::default(),
        }))
    }
}

struct Endpoint {
    service: Arc<Service>,
    sessions: Conversations,
    /// If not, a router has chosen the paths that reach it.
    owns_port: bool,
    metadata_url: Option<String>,
    /// When the store was last tried, and whether it took a write.
    store_check: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

fn plain(status: StatusCode, text: impl Into<String>) -> Response<Body> {
    typed(status, "text/plain; charset=utf-8", text.into())
}

fn typed(status: StatusCode, media_type: &'static str, body: impl Into<Body>) -> Response<Body> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

impl Endpoint {
    async fn handle(&self, request: Request<Body>) -> Response<Body> {
        let guard = &self.service.server.access.guard;
        let listed_origin = request
            .headers()
            .get(header::ORIGIN)
            .filter(|origin| guard.lists_origin(origin))
            .cloned();
        let mut response = self.route(request).await;
        if let Some(metrics) = &self.service.metrics {
            metrics.count_response(response.status());
        }
        if let Some(origin) = listed_origin {
            let headers = response.headers_mut();
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                HeaderValue::from_static("mcp-session-id, www-authenticate"),
            );
            headers.insert(header::VARY, HeaderValue::from_static("origin"));
        }
        response
    }

    async fn route(&self, request: Request<Body>) -> Response<Body> {
        let access = &self.service.server.access;
        let path = request.uri().path().trim_end_matches('/');
        let is_get = matches!(*request.method(), Method::GET | Method::HEAD);
        // Probes and scrapers call a process by its address, and not by its name.
        match path {
            "/health" if is_get => return plain(StatusCode::OK, "ok"),
            "/ready" if is_get => return Box::pin(self.readiness()).await,
            _ => {}
        }
        let is_scrape = is_get && path == "/metrics";
        let is_guarded = access.needs_token() || access.has_metrics_token();
        if !(access.guard.allows_host(&request) || is_scrape && is_guarded) {
            return plain(
                StatusCode::FORBIDDEN,
                "This server does not answer to this `Host`. Reach it as localhost, or allow the name.",
            );
        }
        #[cfg(feature = "oauth")]
        if is_get
            && path.contains(oauth::WELL_KNOWN)
            && let Some(oauth) = &access.oauth
        {
            return oauth.metadata();
        }
        if self.owns_port && path != PATH && !is_scrape {
            return plain(StatusCode::NOT_FOUND, format!("MCP is at {PATH}."));
        }
        if !access.guard.allows_origin(&request, Pages::Loopback) {
            return plain(
                StatusCode::FORBIDDEN,
                "This server takes no request from a page of this `Origin`, unless it is allowed.",
            );
        }
        let (head, body) = request.into_parts();
        if head.method == Method::OPTIONS {
            return preflight(&head);
        }
        let without_token = self.service.server.caller.as_ref();
        if is_scrape && let Some(metrics) = &self.service.metrics {
            let running_calls = self.service.lifecycle.running_calls();
            return match access.admit_scraper(&head, without_token) {
                Ok(()) => metrics.response(running_calls, self.sessions.count()),
                Err(refusal) => refusal.into_response(None),
            };
        }
        let visitor = match access.visitor(&head, without_token).await {
            Ok(visitor) => visitor,
            Err(refusal) => return refusal.into_response(self.metadata_url.as_deref()),
        };
        if head.method == Method::POST {
            self.post(head, body, visitor).await
        } else {
            Box::pin(self.get_or_delete(&head, visitor.caller)).await
        }
    }

    async fn readiness(&self) -> Response<Body> {
        if self.service.lifecycle.phase() != Phase::Serving {
            return plain(StatusCode::SERVICE_UNAVAILABLE, "stopping");
        }
        let mut checked = self.store_check.lock().await;
        let is_up = match *checked {
            Some((time, is_up)) if time.elapsed() < CHECK_EVERY => is_up,
            _ => {
                // A store that is full or locked can still be read.
                let caller = Caller::local();
                let writing = self
                    .service
                    .board
                    .write(&caller, "ready", &true, CHECK_EVERY);
                let is_up = matches!(
                    tokio::time::timeout(READY_TIMEOUT, writing).await,
                    Ok(Ok(()))
                );
                *checked = Some((Instant::now(), is_up));
                is_up
            }
        };
        if is_up {
            plain(StatusCode::OK, "ok")
        } else {
            plain(StatusCode::SERVICE_UNAVAILABLE, "the store is down")
        }
    }
}

/// A browser accepts it only together with the origin, which only a listed one is given.
fn preflight(head: &Parts) -> Response<Body> {
    let mut response = plain(StatusCode::NO_CONTENT, "");
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_METHODS,
        HeaderValue::from_static("GET, POST, DELETE"),
    );
    headers.insert(
        header::ACCESS_CONTROL_MAX_AGE,
        HeaderValue::from_static("600"),
    );
    if let Some(wanted) = head.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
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
        Box::pin(async move { Ok(endpoint.handle(request).await.map(HttpBody)) })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HttpService")
            .field(&self.0.service.server)
            .finish()
    }
}

toolwright_common::define_http_body!();
