//! The HTTP requests of rmcp's transport, with tokens, and with replies read by [`incoming`].

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{BoxStream, StreamExt};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::Response;
use reqwest::redirect::Policy;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Reply,
};
use sse_stream::Sse;
use tokio::sync::watch;
use toolwright_common::{BoxError, http_client, with_causes};

use super::events::events;
use super::incoming::{self, Incoming, MOST_MESSAGE_BYTES};
use super::oauth::{Challenge, Tokens};

const SESSION_HEADER: &str = "mcp-session-id";
const EVENTS: &str = "text/event-stream";
const MOST_REDIRECTS: usize = 3;
/// One for a token that has expired, and one for a scope that it lacks.
const MOST_RENEWALS: usize = 2;
const QUOTED_BYTES: usize = 500;

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<Failure>;

#[derive(Debug)]
pub(super) enum Failure {
    /// The request was not sent.
    Unreachable(String),
    /// The server did not take the token. The text says what to do.
    Unauthorized(Challenge, String),
    Status(StatusCode, String),
    Broken(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(text) | Self::Unauthorized(_, text) | Self::Broken(text) => {
                f.write_str(text)
            }
            Self::Status(status, body) if body.is_empty() => write!(f, "HTTP {status}"),
            Self::Status(status, body) => write!(f, "HTTP {status}: {body}"),
        }
    }
}

impl std::error::Error for Failure {}

impl Failure {
    fn of(cause: reqwest::Error) -> Error {
        let was_sent = !cause.is_connect() && !cause.is_builder();
        let text = with_causes(&cause.without_url());
        Error::Client(if was_sent {
            Self::Broken(text)
        } else {
            Self::Unreachable(text)
        })
    }

    pub(super) fn within<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Self> {
        match error.downcast_ref()? {
            Error::Client(failure) => Some(failure),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Http {
    client: reqwest::Client,
    tokens: Option<Arc<Tokens>>,
    /// Sent on when a session has expired, since the next may have other tools.
    news: watch::Sender<()>,
}

impl Http {
    pub(super) fn new(
        tokens: Option<Arc<Tokens>>,
        news: watch::Sender<()>,
    ) -> Result<Self, BoxError> {
        // Servers redirect `/mcp` to `/mcp/`. Another origin must not be sent the headers.
        let redirects = Policy::custom(|attempt| {
            let is_same_origin = attempt
                .previous()
                .iter()
                .all(|url| url.origin() == attempt.url().origin());
            let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
            if is_same_origin && keeps_method && attempt.previous().len() <= MOST_REDIRECTS {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        Ok(Self {
            client: http_client::builder()?.redirect(redirects).build()?,
            tokens,
            news,
        })
    }

    /// A request that is refused for its token has done nothing, so it is sent again with a new one.
    async fn send(
        &self,
        method: Method,
        url: &str,
        session: Option<&str>,
        headers: Headers,
        body: Option<Vec<u8>>,
    ) -> Result<Response, Error> {
        let mut headers = HeaderMap::from_iter(headers);
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        headers.extend(
            session.and_then(|id| {
                Some((HeaderName::from_static(SESSION_HEADER), id.try_into().ok()?))
            }),
        );
        let mut renewals = 0;
        loop {
            let mut request = self
                .client
                .request(method.clone(), url)
                .headers(headers.clone());
            if let Some(body) = &body {
                request = request
                    .header(CONTENT_TYPE, "application/json")
                    .body(body.clone());
            }
            let token = match &self.tokens {
                Some(tokens) => tokens.current().await,
                None => None,
            };
            if let Some(token) = &token {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(Failure::of)?;
            let header = response
                .headers()
                .get(WWW_AUTHENTICATE)
                .and_then(|value| value.to_str().ok());
            let Some(challenge) = Challenge::of(response.status(), header, response.url()) else {
                if response.status() == StatusCode::NOT_FOUND && session.is_some() {
                    return Err(self.session_expired());
                }
                return Ok(response);
            };
            let advice = match &self.tokens {
                Some(tokens) if renewals < MOST_RENEWALS => {
                    tokens.renew(token, &challenge).await.err()
                }
                Some(tokens) => Some(tokens.advice(&challenge)),
                None if headers.contains_key(AUTHORIZATION) => {
                    Some(format!("{challenge}; check the token"))
                }
                None => Some(format!(
                    "{challenge}; give it the token that it wants, or use OAuth"
                )),
            };
            if let Some(advice) = advice {
                return Err(Error::Client(Failure::Unauthorized(challenge, advice)));
            }
            renewals += 1;
        }
    }

    fn session_expired(&self) -> Error {
        self.news.send_replace(());
        Error::SessionExpired
    }

    /// Whether the server opens a stream as the HTTP+SSE transport of 2024-11-05 does.
    pub(super) async fn has_only_old_transport(&self, url: &str, headers: Headers) -> bool {
        let first_event = async {
            let response = self
                .send(Method::GET, url, None, headers, None)
                .await
                .ok()
                .filter(is_stream)?;
            events(response, None).next().await?.ok()?.event
        };
        matches!(tokio::time::timeout(Duration::from_secs(3), first_event).await, Ok(Some(name)) if name == "endpoint")
    }
}

impl StreamableHttpClient for Http {
    type Error = Failure;

    async fn post_message(
        &self,
        url: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Reply, Error> {
        let body = super::verbatim::outgoing(&message)?;
        let response = self
            .send(Method::POST, &url, session.as_deref(), headers, Some(body))
            .await?;
        let status = response.status();
        let had_session = session.is_some();
        let session = response
            .headers()
            .get(SESSION_HEADER)
            .and_then(|id| Some(id.to_str().ok()?.to_owned()));
        let request = match message {
            JsonRpcMessage::Request(request) => request,
            _ if status.is_success() => return Ok(Reply::Accepted),
            _ => return Err(Error::Client(Failure::Status(status, String::new()))),
        };
        if status.is_success() && is_stream(&response) {
            return Ok(Reply::Sse(events(response, Some(request.id)), session));
        }
        let error = |error: ErrorData, id: RequestId| ServerJsonRpcMessage::error(error, Some(id));
        let Some(body) = whole(response).await? else {
            return Ok(Reply::Json(
                error(incoming::too_long_error(), request.id),
                session,
            ));
        };
        let quoted = || {
            let text = String::from_utf8_lossy(&body);
            text[..text.floor_char_boundary(QUOTED_BYTES)]
                .trim()
                .to_owned()
        };
        // Servers on the TypeScript SDK's examples refuse a session that they have lost with 400.
        if status == StatusCode::BAD_REQUEST
            && had_session
            && quoted().to_lowercase().contains("session")
        {
            return Err(self.session_expired());
        }
        let message = match incoming::read(&body) {
            Incoming::Message(message) if status.is_success() => match *message {
                JsonRpcMessage::Response(response)
                    if response.id.to_string() == request.id.to_string() =>
                {
                    JsonRpcMessage::Response(response)
                }
                _ => error(incoming::unreadable("answers another request"), request.id),
            },
            _ if status.is_success() && body.is_empty() => error(
                incoming::unreadable(&format!("is empty (HTTP {status})")),
                request.id,
            ),
            Incoming::Stray(_, stated) if status != StatusCode::FORBIDDEN => {
                error(stated, request.id)
            }
            _ if status.is_success() => error(
                incoming::unreadable(&format!("is not JSON-RPC: {:?}", quoted())),
                request.id,
            ),
            // This has rmcp try the older handshake.
            _ if status.is_client_error()
                && matches!(request.request, ClientRequest::DiscoverRequest(_)) =>
            {
                error(
                    ErrorData::invalid_request(Failure::Status(status, quoted()).to_string(), None),
                    request.id,
                )
            }
            _ => return Err(Error::Client(Failure::Status(status, quoted()))),
        };
        Ok(Reply::Json(message, session))
    }

    async fn delete_session(
        &self,
        url: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.send(Method::DELETE, &url, Some(&session), headers, None)
            .await
            .map(drop)
    }

    async fn get_stream(
        &self,
        url: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        mut headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, SseError>>, Error> {
        headers.extend(last_event.and_then(|id| {
            Some((
                HeaderName::from_static("last-event-id"),
                id.try_into().ok()?,
            ))
        }));
        match self
            .send(Method::GET, &url, session.as_deref(), headers, None)
            .await
        {
            Ok(response) if response.status().is_success() && is_stream(&response) => {
                Ok(events(response, None))
            }
            Ok(response) if response.status().is_server_error() => Err(Error::Client(
                Failure::Status(response.status(), String::new()),
            )),
            // rmcp does not ask again after this one.
            Ok(_) | Err(Error::Client(Failure::Unauthorized(..))) => {
                Err(Error::ServerDoesNotSupportSse)
            }
            Err(error) => Err(error),
        }
    }
}

fn is_stream(response: &Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| {
        kind.as_bytes()
            .to_ascii_lowercase()
            .starts_with(EVENTS.as_bytes())
    })
}

/// `None` if it is over the limit.
async fn whole(mut response: Response) -> Result<Option<Vec<u8>>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(Failure::of)? {
        body.extend(chunk);
        if body.len() > MOST_MESSAGE_BYTES {
            return Ok(None);
        }
    }
    Ok(Some(body))
}
