//! Whether an HTTP request is worth sending again, and when.

use std::time::{Duration, SystemTime};

use http::HeaderMap;

/// Told to wait longer than this, we hand the error back. A daily quota can mean hours.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(8);

/// Whether the same request may get another status later.
pub fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..)
}

/// The wait that a reply asks for: `Retry-After`, in seconds or as a date, or the finer `retry-after-ms`.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let wait = header("retry-after")?;
    seconds(wait).or_else(|| until(wait))
}

/// A number of seconds, which may have a fraction.
pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

fn until(date: &str) -> Option<Duration> {
    let time = httpdate::parse_http_date(date).ok()?;
    Some(time.duration_since(SystemTime::now()).unwrap_or_default())
}

/// How long to wait after this many earlier retries: what the server asked for, or else a backoff with jitter.
/// It is `None` if the server asked for too long.
pub fn wait(asked: Option<Duration>, retries: u32) -> Option<Duration> {
    let backoff = FIRST_BACKOFF
        .saturating_mul(2_u32.saturating_pow(retries))
        .min(LONGEST_BACKOFF);
    let wait = asked.unwrap_or_else(|| backoff.mul_f64(1.0 - fastrand::f64() / 4.0));
    (wait <= LONGEST_WAIT).then_some(wait)
}
