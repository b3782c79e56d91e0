//! For trying the limits of `docs/reference/limits.md`, at them and past them.

use std::fmt::Display;
use std::time::Duration;

use futures_util::FutureExt;
use toolwright::Outcome;

/// A mebibyte.
pub const MIB: usize = 1 << 20;

/// Asserts that a size of `most` works, and that one more is refused with this cause.
pub async fn assert_limit<T, E: Display>(
    most: usize,
    cause: &str,
    attempt: impl AsyncFn(usize) -> Result<T, E>,
) {
    assert_limit_between(most, most + 1, cause, attempt).await;
}

/// For a limit that counts some overhead too, or is checked only now and then.
pub async fn assert_limit_between<T, E: Display>(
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
pub async fn ends_at<F: Future>(limit: Duration, work: F) -> F::Output {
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
pub fn require(holds: bool, otherwise: &'static str) -> Result<(), &'static str> {
    holds.then_some(()).ok_or(otherwise)
}

/// The outcome, or the text of its error.
pub fn succeeded(outcome: Outcome) -> Result<Outcome, String> {
    if outcome.is_error() {
        Err(outcome.into_text())
    } else {
        Ok(outcome)
    }
}

/// The text, with spaces after it up to this size.
pub fn padded(text: &str, bytes: usize) -> String {
    text.to_owned() + &" ".repeat(bytes - text.len())
}

/// This many items in one text.
pub fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// SQL that gives this value this many times.
/// A statement that gives this many rows of one value.
pub fn select_rows(count: usize, value: &str) -> String {
    format!(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT {value} FROM n"
    )
}
