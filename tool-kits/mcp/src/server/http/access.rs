//! Who may come in over HTTP, and as whom.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{HeaderMap, Response, StatusCode};
use toolwright::{Caller, StoreError, StoreFuture};
use toolwright_common::http_guard::{Guard, bearer_token, token_digest};

use super::plain;
use crate::Server;

const NO_CALLERS: &str = "This server lets nobody in. The application must use `with_token`, `with_authenticator`, `with_oauth` or \
    `with_caller`, or put a `Caller` into the request's extensions.";

const NOT_A_SCRAPER: &str = "Metrics need a bearer token of their own, which the application sets with `serve.metrics_token` or \
    `with_metrics_token`.";

type Authenticator = dyn Fn(String) -> StoreFuture<'static, Option<Caller>> + Send + Sync;

#[derive(Clone, Default)]
pub(crate) struct Access {
    /// By digest, so that the time of a look-up says nothing about a token.
    tokens: HashMap<[u8; 32], Caller>,
    metrics_token: Option<[u8; 32]>,
    authenticator: Option<Arc<Authenticator>>,
    #[cfg(feature = "oauth")]
    pub(super) oauth: Option<Arc<super::oauth::Verifier>>,
    pub(super) guard: Guard,
    visible_headers: Vec<String>,
}

/// Whom a request is from.
pub(super) struct Visitor {
    pub(super) caller: Caller,
    /// Why they may call only read-only tools.
    pub(super) cannot_write: Option<Refusal>,
}

impl From<Caller> for Visitor {
    fn from(caller: Caller) -> Self {
        Self {
            caller,
            cannot_write: None,
        }
    }
}

pub(super) struct Refusal {
    pub(super) status: StatusCode,
    pub(super) message: String,
    /// The parameters of its `WWW-Authenticate`, apart from where the metadata is.
    pub(super) challenge: Vec<(&'static str, String)>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            challenge: Vec::new(),
        }
    }

    pub(super) fn unchecked() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "Tokens cannot be checked just now. Try again later.",
        )
    }

    pub(super) fn into_response(mut self, metadata_url: Option<&str>) -> Response<Body> {
        let mut response = plain(self.status, self.message);
        if self.status == StatusCode::UNAUTHORIZED || !self.challenge.is_empty() {
            self.challenge
                .extend(metadata_url.map(|url| ("resource_metadata", url.to_owned())));
            let parameters: Vec<_> = self
                .challenge
                .iter()
                .map(|(name, value)| format!("{name}={value:?}"))
                .collect();
            if let Ok(challenge) = format!("Bearer {}", parameters.join(", "))
                .trim_end()
                .try_into()
            {
                response.headers_mut().insert(WWW_AUTHENTICATE, challenge);
            }
        }
        response
    }
}

impl Access {
    pub(super) fn needs_token(&self) -> bool {
        #[cfg(feature = "oauth")]
        if self.oauth.is_some() {
            return true;
        }
        !self.tokens.is_empty() || self.authenticator.is_some()
    }

    pub(super) fn has_metrics_token(&self) -> bool {
        self.metrics_token.is_some()
    }

    /// Metrics name tools that some callers must not know of. So no caller reads them, unless they are the only one.
    pub(super) fn admit_scraper(
        &self,
        head: &Parts,
        without_token: Option<&Caller>,
    ) -> Result<(), Refusal> {
        let is_admitted = match self.metrics_token {
            Some(digest) => bearer_token(&head.headers).map(token_digest) == Some(digest),
            None => {
                without_token.is_some()
                    && !self.needs_token()
                    && head.extensions.get::<Caller>().is_none()
            }
        };
        if is_admitted {
            Ok(())
        } else {
            Err(Refusal::new(StatusCode::UNAUTHORIZED, NOT_A_SCRAPER))
        }
    }

    pub(super) async fn visitor(
        &self,
        head: &Parts,
        without_token: Option<&Caller>,
    ) -> Result<Visitor, Refusal> {
        if let Some(caller) = head.extensions.get::<Caller>() {
            return Ok(caller.clone().into());
        }
        if !self.needs_token() {
            return without_token
                .map(|caller| caller.clone().into())
                .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, NO_CALLERS));
        }
        let token = bearer_token(&head.headers);
        if let Some(caller) = token.and_then(|token| self.tokens.get(&token_digest(token))) {
            return Ok(caller.clone().into());
        }
        if let (Some(token), Some(authenticator)) = (token, &self.authenticator)
            && let Some(caller) = authenticator(token.to_owned())
                .await
                .map_err(|_| Refusal::unchecked())?
        {
            return Ok(caller.into());
        }
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &self.oauth {
            let visitor = Box::pin(oauth.visitor(token)).await?;
            // What such a caller has stored would be the user's too.
            let local = Caller::local();
            let mut configured = self.tokens.values().chain(without_token).chain([&local]);
            if configured.any(|own| own.owns(visitor.caller.id(), visitor.caller.tenant())) {
                return Err(Refusal::new(
                    StatusCode::FORBIDDEN,
                    "This user's id is that of one of the server's own callers. The application must rename that caller, or take ids from another claim.",
                ));
            }
            return Ok(visitor);
        }
        Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "Send a valid token as `Authorization: Bearer TOKEN`.",
        ))
    }

    pub(super) fn headers_for_tools(&self, headers: &HeaderMap) -> Vec<(String, String)> {
        let visible = |name: &String| {
            let values: Vec<_> = headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect();
            (!values.is_empty()).then(|| (name.clone(), values.join(", ")))
        };
        self.visible_headers.iter().filter_map(visible).collect()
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

    /// Lets a request with this bearer token read `/metrics`, and do nothing else. Without one, only a server that has
    /// a single caller and no tokens gives its metrics.
    pub fn with_metrics_token(mut self, token: impl AsRef<str>) -> Self {
        self.access.metrics_token = Some(token_digest(token.as_ref()));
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

    /// Takes requests from web pages of this `Origin` too, such as `https://app.example.com`. It gets the headers of
    /// CORS. By default only loopback's pages pass, without those headers, and requests that come from no page.
    pub fn with_allowed_origin(mut self, origin: impl Into<String>) -> Self {
        self.access.guard.allow_origin(&origin.into());
        self
    }

    /// Lets tools read this header of a request, with [`Call::header`](toolwright::Call::header). They never see `Authorization`.
    pub fn with_visible_header(mut self, name: impl Into<String>) -> Self {
        let name = name.into().trim().to_ascii_lowercase();
        if name != "authorization" {
            self.access.visible_headers.push(name);
        }
        self
    }
}
