//! The limits of `docs/limits.md`, at them and past them, where an area's own suite does not try both.

mod agents;
mod console;
mod data;
mod large;
mod lava;
mod lookups;
mod mcp;
mod metrics;
mod programs;
mod runtime;

use std::fmt::Display;
use std::time::Duration;

use futures_util::FutureExt;
use toolwright::Outcome;

const MIB: usize = 1 << 20;

/// Asserts that a size of `most` works, and that one more is refused with this cause.
async fn assert_limit<T, E: Display>(
    most: usize,
    cause: &str,
    attempt: impl AsyncFn(usize) -> Result<T, E>,
) {
    assert_limit_between(most, most + 1, cause, attempt).await;
}

/// For a limit that counts some overhead too, or is checked only now and then.
async fn assert_limit_between<T, E: Display>(
    within: usize,
    past: usize,
    cause: &str,
    attempt: impl AsyncFn(usize) -> Result<T, E>,
) {
    let refusal = async |size| {
        attempt(size)
            .await
            .err()
            .map(|error| format!("{:.500}", error.to_string()))
    };
    let at = refusal(within).await;
    let beyond = refusal(past).await;
    let holds = at.is_none() && beyond.as_ref().is_some_and(|said| said.contains(cause));
    assert!(
        holds,
        "{cause:?}: {within} gave {at:?}, and {past} gave {beyond:?}"
    );
}

/// Moves the clock by hand, and asserts that endless work goes on a second before the limit and ends a second after it.
async fn ends_at<F: Future>(limit: Duration, work: F) -> F::Output {
    let mut work = std::pin::pin!(work);
    let second = Duration::from_secs(1);
    tokio::time::pause();
    for step in [Duration::ZERO, limit - second] {
        tokio::time::advance(step).await;
        assert!(work.as_mut().now_or_never().is_none());
    }
    tokio::time::advance(2 * second).await;
    tokio::time::resume();
    tokio::time::timeout(10 * second, work)
        .await
        .expect("it ends at its limit")
}

/// For a limit that drops or cuts, and so has no error of its own.
fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}

fn succeeded(outcome: Outcome) -> Result<Outcome, String> {
    if outcome.is_error() {
        Err(outcome.into_text())
    } else {
        Ok(outcome)
    }
}

fn padded(text: &str, bytes: usize) -> String {
    text.to_owned() + &" ".repeat(bytes - text.len())
}

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Serves on loopback, and gives the URL.
async fn serve(app: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

async fn serve_text(text: String) -> String {
    let body = axum::body::Bytes::from(text);
    serve(axum::Router::new().fallback(move |_: String| std::future::ready(body.clone()))).await
}
