//! Who may come in, and what a browser may do with the answers.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use http::StatusCode;
use http::header::{self, HeaderName, HeaderValue};
use toolwright_common::http_guard::{Pages, bearer_token, token_digest};

use crate::Console;
use crate::api::{App, Refusal};

/// Trusted Types with no policy makes the browser refuse every way of turning a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
    media-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// Around everything. A name that is not ours may be a stranger's site, pointed at this address.
pub(crate) async fn guard_host(State(app): State<App>, request: Request, next: Next) -> Response {
    let mut response = if app.console.guard.allows_host(&request) {
        next.run(request).await
    } else {
        let message =
            "The console does not answer to this `Host`. Reach it as localhost, or allow the name.";
        Refusal::new(StatusCode::FORBIDDEN, message).into_response()
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .entry(HeaderName::from_static(name))
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Around the API.
pub(crate) async fn guard_api(State(app): State<App>, request: Request, next: Next) -> Response {
    if !app.console.guard.allows_origin(&request, Pages::Own) {
        return Refusal::new(
            StatusCode::FORBIDDEN,
            "The console takes no request from another origin's page.",
        )
        .into_response();
    }
    if !has_token(&app.console, &request) {
        let message = "Send the console's token as `Authorization: Bearer TOKEN`.";
        return (
            [(header::WWW_AUTHENTICATE, "Bearer")],
            Refusal::new(StatusCode::UNAUTHORIZED, message),
        )
            .into_response();
    }
    next.run(request).await
}

fn has_token(console: &Console, request: &Request) -> bool {
    bearer_token(request.headers())
        .is_some_and(|token| token_digest(token) == token_digest(&console.token))
}
