//! One call of an operation, with its credentials, redirects and retries.

use std::sync::Arc;

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, LOCATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use tokio::time::Instant;
use toolwright::{Call, Outcome, Secrets, ToolError};
use toolwright_common::retry;
use url::{Host, Position, Url};

use crate::credentials::{Proof, sensitive};
use crate::reply;
use crate::request::{Draft, Plan};
use crate::transport::{Failure, Transport};

pub(crate) const MOST_REDIRECTS: usize = 5;
const MOST_RETRIES: u32 = 2;

/// What an API's operations share.
pub(crate) struct Connection {
    pub(crate) transport: Transport,
    pub(crate) headers: HeaderMap,
    pub(crate) reply_bytes: usize,
    /// The names of the credentials that go into a query or a cookie.
    pub(crate) reserved: Vec<String>,
    /// Those that are known without a call.
    pub(crate) secrets: Secrets,
}

pub(crate) struct Endpoint {
    pub(crate) connection: Arc<Connection>,
    pub(crate) base: Url,
    pub(crate) plan: Plan,
    pub(crate) proofs: Vec<Proof>,
    pub(crate) gives_only_json: bool,
    /// The author's choice, for a call that makes none.
    pub(crate) fields: Vec<String>,
}

type Exchanged = Result<Response<Vec<u8>>, Failure>;

pub(crate) fn redirect(from: &Url, response: &Response<Vec<u8>>) -> Option<Url> {
    let location = response
        .headers()
        .get(LOCATION)
        .filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308))?;
    from.join(location.to_str().ok()?).ok()
}

/// A server must not be able to send us to a machine that only we can reach.
fn is_public_or_beside(next: &Url, base: &Url) -> bool {
    let is_named = matches!(next.host(), Some(Host::Domain(name)) if name.trim_end_matches('.').contains('.') && !name.trim_end_matches('.').ends_with(".localhost"));
    (next.scheme() == "https" && is_named)
        || (next.scheme() == base.scheme() && next.host() == base.host())
}

impl Endpoint {
    pub(crate) async fn call(&self, arguments: &str, call: &Call) -> Result<Outcome, ToolError> {
        let (draft, chosen) = self
            .plan
            .draft(&self.base, arguments, &self.connection.reserved, call)
            .await?;
        let mut secrets = self.connection.secrets.clone();
        let mut retries = 0;
        let exchanged = loop {
            let mut has_sent = retries > 0;
            let exchanged = match self
                .follow(draft.clone(), call, &mut secrets, &mut has_sent)
                .await
            {
                Err(error) if has_sent => {
                    let cause = error.message().trim_start_matches("Nothing was sent: ");
                    return Err(ToolError::failed(format!(
                        "The API was sent the request, but then {cause}{}",
                        reply::doubt(self)
                    ))
                    .permanent());
                }
                other => other?,
            };
            let asked = match &exchanged {
                Ok(response) if matches!(response.status().as_u16(), 408 | 429 | 502..=504) => {
                    retry::retry_after(response.headers())
                }
                Err(Failure::NotSent(_) | Failure::Broken(_)) => None,
                _ => break exchanged,
            };
            let has_time = |wait: &std::time::Duration| {
                call.deadline()
                    .is_none_or(|deadline| Instant::now() + *wait < deadline)
            };
            match retry::wait(asked, retries).filter(has_time) {
                Some(wait) if draft.method.is_idempotent() && retries < MOST_RETRIES => {
                    tokio::time::sleep(wait).await
                }
                _ => break exchanged,
            }
            retries += 1;
        };
        let fields = if chosen.is_empty() {
            &self.fields
        } else {
            &chosen
        };
        let outcome = match exchanged {
            Ok(response) if response.status().is_success() => {
                reply::success(self, &draft.url, response, fields, &secrets, call).await
            }
            Ok(response) => Err(reply::refusal(self, &response, retries > 0, &secrets)),
            Err(failure) => Err(reply::failure(self, &failure, retries > 0, &secrets)),
        };
        // It has been retried as far as is safe, and as the server asked.
        outcome.map_err(ToolError::permanent)
    }

    async fn follow(
        &self,
        mut draft: Draft,
        call: &Call,
        secrets: &mut Secrets,
        has_sent: &mut bool,
    ) -> Result<Exchanged, ToolError> {
        let is_write = !draft.method.is_safe();
        let mut has_left = false;
        let mut may_renew = true;
        let mut redirects = 0;
        loop {
            let response = match self.send(draft.clone(), has_left, call, secrets).await? {
                Ok(response) => response,
                // The first request has been answered, whatever became of this one.
                Err(Failure::NotSent(cause)) if redirects > 0 => {
                    return Ok(Err(Failure::Broken(cause)));
                }
                failed => return Ok(failed),
            };
            if response.status() == StatusCode::UNAUTHORIZED
                && !has_left
                && std::mem::take(&mut may_renew)
                && self.renew().await
            {
                continue;
            }
            *has_sent = true;
            let Some(next) = redirect(&draft.url, &response).filter(|_| redirects < MOST_REDIRECTS)
            else {
                if is_write && draft.method.is_safe() && !reply::is_result(&response) {
                    return Err(ToolError::failed(format!(
                        "it answered with a redirect to `{:.200}`, which gave no result (HTTP {}).",
                        secrets.mask(draft.url.path()),
                        response.status()
                    )));
                }
                return Ok(Ok(response));
            };
            match response.status().as_u16() {
                303 => {
                    draft.method = Method::GET;
                    draft.body.clear();
                    draft.headers.remove(CONTENT_TYPE);
                }
                // Other clients would turn a write into a GET, and report that as its success.
                301 | 302 if !draft.method.is_safe() => return Ok(Ok(response)),
                _ => {}
            }
            if next.origin() != draft.url.origin() {
                let holds_secret = secrets.mask(next.as_str()) != next.as_str();
                if !draft.method.is_safe()
                    || holds_secret
                    || self.connection.transport.is_in_process()
                    || !is_public_or_beside(&next, &self.base)
                {
                    return Ok(Ok(response));
                }
                has_left = true;
                draft.headers.clear();
                draft.cookies.clear();
                draft.body.clear();
            }
            draft.url = next;
            redirects += 1;
        }
    }

    async fn renew(&self) -> bool {
        let mut is_renewed = false;
        for proof in &self.proofs {
            is_renewed |= proof.renew().await;
        }
        is_renewed
    }

    /// Once a redirect `has_left` the API's origin, the request has no credentials.
    async fn send(
        &self,
        mut draft: Draft,
        has_left: bool,
        call: &Call,
        secrets: &mut Secrets,
    ) -> Result<Exchanged, ToolError> {
        let Connection {
            transport,
            headers,
            reply_bytes,
            ..
        } = &*self.connection;
        if !has_left {
            draft.headers.extend(headers.clone());
            for proof in &self.proofs {
                proof
                    .add_to(&mut draft, call.caller(), transport, secrets)
                    .await?;
            }
        }
        if !draft.cookies.is_empty() {
            let fixed = draft
                .headers
                .get(COOKIE)
                .and_then(|value| value.to_str().ok())
                .map(str::to_owned);
            let all: Vec<_> = fixed.into_iter().chain(draft.cookies).collect();
            draft.headers.insert(COOKIE, sensitive(&all.join("; "))?);
        }
        // Some servers refuse a write without it.
        if !draft.body.is_empty()
            || matches!(draft.method, Method::POST | Method::PUT | Method::PATCH)
        {
            draft
                .headers
                .insert(CONTENT_LENGTH, draft.body.len().into());
        }
        let mut request = Request::builder().method(draft.method);
        if transport.is_in_process() {
            draft
                .headers
                .entry(HOST)
                .or_insert(HeaderValue::try_from(draft.url.authority())?);
            request = request
                .uri(&draft.url[Position::BeforePath..Position::AfterQuery])
                .extension(call.caller().clone());
        } else {
            request = request.uri(&draft.url[..Position::AfterQuery]);
        }
        let mut request = request.body(draft.body).map_err(|_| {
            ToolError::invalid_arguments(
                "Nothing was sent, because the URL would be too long. Send shorter arguments.",
            )
        })?;
        *request.headers_mut() = draft.headers;
        Ok(transport.send(request, *reply_bytes).await)
    }
}
