//! Who may come in, and what a browser may do with the answers.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hmac_sha256::Hash;
use http::header::{self, HeaderName, HeaderValue};
use http::uri::Authority;
use http::{StatusCode, Uri};

use crate::Console;
use crate::api::{App, Refusal};

const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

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
    let mut response = match host(&request) {
        Some(host) if is_loopback(&host) || is_allowed(&app.console, &host) => {
            next.run(request).await
        }
        _ => {
            let message = "The console does not answer to this `Host`. Reach it as localhost, or allow the name.";
            Refusal::new(StatusCode::FORBIDDEN, message).into_response()
        }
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
    if !is_from_own_page(&app.console, &request) {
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

fn host(request: &Request) -> Option<Authority> {
    match request.headers().get(header::HOST) {
        Some(host) => host.as_bytes().try_into().ok(),
        None => request.uri().authority().cloned(),
    }
}

fn is_loopback(host: &Authority) -> bool {
    LOOPBACK
        .iter()
        .any(|name| name.eq_ignore_ascii_case(host.host()))
}

fn is_allowed(console: &Console, host: &Authority) -> bool {
    console.hosts.iter().any(|name| {
        [host.host(), host.as_str()]
            .iter()
            .any(|form| name.eq_ignore_ascii_case(form))
    })
}

/// A program sends no `Origin`. A proxy may rewrite `Host`, so an allowed name passes too, with exactly its port.
fn is_from_own_page(console: &Console, request: &Request) -> bool {
    let Some(origin) = request.headers().get(header::ORIGIN) else {
        return request
            .headers()
            .get("sec-fetch-site")
            .is_none_or(|site| site == "same-origin" || site == "none");
    };
    let origin = Uri::try_from(origin.as_bytes())
        .ok()
        .and_then(|uri| uri.into_parts().authority);
    origin.is_some_and(|origin| {
        host(request).is_some_and(|host| host == origin)
            || console.hosts.iter().any(|name| origin == **name)
    })
}

fn has_token(console: &Console, request: &Request) -> bool {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    given.is_some_and(|(scheme, token)| {
        scheme.eq_ignore_ascii_case("bearer")
            && !console.token.is_empty()
            && Hash::verify(
                token.trim().as_bytes(),
                &Hash::hash(console.token.as_bytes()),
            )
    })
}
