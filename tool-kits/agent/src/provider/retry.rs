//! Which failures pass, and how long to wait, by each provider's rules.

use std::time::{Duration, SystemTime};

use http::response::Parts;

use crate::protocol::check_for_error;
use crate::protocol::fields::Fields;
use crate::{Error, ErrorKind, Protocol, clip};

/// Told to wait longer than this, we hand the error back. A daily quota can mean hours.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);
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
        _ => matches!(status, 408 | 409 | 429 | 500..),
    };
    let in_body = || {
        reply
            .object("error")
            .objects("details")
            .find_map(|detail| detail.get::<String>("retryDelay"))
    };
    error.0.retry_after = header("retry-after-ms")
        .and_then(|wait| Some(seconds(wait)? / 1000))
        .or_else(|| header("retry-after").and_then(|wait| seconds(wait).or_else(|| until(wait))))
        .or_else(|| seconds(in_body()?.strip_suffix('s')?));
    error
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn until(date: &str) -> Option<Duration> {
    Some(
        httpdate::parse_http_date(date)
            .ok()?
            .duration_since(SystemTime::now())
            .unwrap_or_default(),
    )
}

/// How long to wait after this many earlier retries, or `None` if waiting is no use.
pub(super) fn wait(error: &Error, retries: u32) -> Option<Duration> {
    let backoff = FIRST_BACKOFF
        .saturating_mul(2_u32.saturating_pow(retries))
        .min(LONGEST_BACKOFF);
    let wait = error
        .retry_after()
        .unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
    (error.is_transient() && wait <= LONGEST_WAIT).then_some(wait)
}
