//! Which failures pass, and how long to wait, by each provider's rules.

use std::time::Duration;

use http::response::Parts;
use toolwright_common::retry;

use crate::protocol::check_for_error;
use crate::protocol::fields::Fields;
use crate::{Error, ErrorKind, Protocol, clip};

/// These come as a 429, and no wait clears them.
const FINAL_CODES: [&str; 2] = ["insufficient_quota", "enforced_spend_limit_reached"];

/// The error for a reply whose status is not a success.
pub(super) fn rejection(protocol: Protocol, head: &Parts, body: &str) -> Error {
    // Gemini puts a streamed request's error in a list.
    let in_list = || serde_json::from_str::<Vec<Fields>>(body).ok()?.pop();
    let reply = Fields::parse(body).or_else(in_list).unwrap_or_default();
    let said = check_for_error(&reply)
        .err()
        .map_or_else(|| clip(body.trim(), 2000), |error| error.to_string());
    let status = head.status.as_u16();
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    let advice = match status {
        300..=399 => "; redirects are not followed, so set the base URL to where it leads",
        401 | 403 => "; check the API key",
        404 => "; check the model's name and the base URL",
        _ => "",
    };
    let mut error = Error::new(
        ErrorKind::Provider,
        format!("HTTP {status}: {said}{advice}"),
    );
    error.0.status = Some(status);
    error.0.is_transient = match (header("x-should-retry"), protocol) {
        (Some(verdict @ ("true" | "false")), _) => verdict == "true",
        _ if FINAL_CODES.iter().any(|code| said.contains(code)) => false,
        (_, Protocol::Gemini) => matches!(status, 408 | 429 | 500 | 502 | 503 | 504 | 529),
        _ => status == 409 || retry::is_transient(status),
    };
    let in_body = || {
        reply
            .object("error")
            .objects("details")
            .find_map(|detail| detail.get::<String>("retryDelay"))
    };
    error.0.retry_after =
        retry::retry_after(&head.headers).or_else(|| retry::seconds(in_body()?.strip_suffix('s')?));
    error
}

/// How long to wait after this many earlier retries, or `None` if waiting is no use.
pub(super) fn wait(error: &Error, retries: u32) -> Option<Duration> {
    retry::wait(error.retry_after(), retries).filter(|_| error.is_transient())
}
