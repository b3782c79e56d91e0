//! Sends a request until it gives a whole reply.

use std::sync::PoisonError;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use tokio::time::timeout;

use super::endpoint::Endpoint;
use super::stream::Stream;
use super::transport::Failure;
use super::{Body, Provider, quirks, refusal, retry};
use crate::error::Refused;
use crate::protocol::fields::Fields;
use crate::protocol::{MOST_JSON_BYTES, parse};
use crate::{Error, ErrorKind, Finish, Query, Turn};

/// A stream has some 200 bytes around each token, so this is over twice the longest turn of any model.
const MOST_STREAM_BYTES: usize = 64 << 20;
const MOST_ERROR_BYTES: usize = 64 << 10;
const MOST_CONTINUATIONS: usize = 8;
/// For a stream that is kept alive and never ends.
const LONGEST_REPLY: Duration = Duration::from_secs(2 * 3600);

impl Provider {
    /// A request that is refused for something optional is made again without it. The change is kept if it helps.
    pub(super) async fn take_turn(&self, query: &Query<'_>) -> Result<Turn, Error> {
        let endpoint = self.endpoint()?;
        let known = || self.quirks.lock().unwrap_or_else(PoisonError::into_inner);
        let mut quirks = known().clone();
        loop {
            let (mut body, source) = self.body(query, &quirks)?;
            let error = match self
                .fetch_pieces(&endpoint, &mut body, &source, query)
                .await
            {
                Ok(turn) => {
                    known().extend(quirks);
                    return Ok(turn);
                }
                Err(error) if error.0.refused == Some(Refused::ModelsCall) => {
                    let rejection = Some(error.to_string());
                    return Ok(Turn {
                        rejection,
                        ..Turn::default().with_finish(Finish::Garbled)
                    });
                }
                Err(error) => error,
            };
            let suggested = quirks::suggested_by(&error, &body);
            if suggested.is_subset(&quirks) || query.has_reported_text() {
                return Err(error);
            }
            quirks.extend(suggested);
        }
    }

    async fn fetch_pieces(
        &self,
        endpoint: &Endpoint,
        body: &mut Fields,
        source: &str,
        query: &Query<'_>,
    ) -> Result<Turn, Error> {
        let mut turn = Turn::default();
        // Gemini hands a long turn over in pieces, each with a token for the next.
        for _ in 0..=MOST_CONTINUATIONS {
            let (piece, token) = self
                .fetch_with_retries(endpoint, &body.to_json(), source, query, &turn.text)
                .await?;
            turn = joined(turn, piece);
            match token.filter(|_| {
                turn.finish == Finish::CutOff
                    && query
                        .tokens_left()
                        .is_none_or(|left| turn.usage.total() < left)
            }) {
                Some(token) => body.set("continuationToken", &token),
                None => break,
            }
        }
        Ok(turn)
    }

    /// `said` is the text of this turn's earlier pieces, which a retry voids along with its own.
    async fn fetch_with_retries(
        &self,
        endpoint: &Endpoint,
        body: &str,
        source: &str,
        query: &Query<'_>,
        said: &str,
    ) -> Result<(Turn, Option<String>), Error> {
        let mut retries = 0;
        loop {
            let reply = timeout(LONGEST_REPLY, self.fetch(endpoint, body, query)).await;
            let reply = reply.unwrap_or_else(|_| {
                let message = "the reply did not end within two hours; limit the output tokens";
                Err(Error::new(ErrorKind::Timeout, message))
            });
            let mut error = match reply
                .and_then(|reply| Ok((self.protocol.read(&reply, source)?, continuation(&reply))))
            {
                Ok(piece) => return Ok(piece),
                Err(error) => self.without_secrets(refusal::classified(error)),
            };
            if error.0.refused != Some(Refused::ModelsCall) {
                error.0.message = format!("{}: {error}", endpoint.host());
            }
            let Some(wait) = retry::wait(&error, retries).filter(|_| retries < self.retries) else {
                return Err(given_up(error, retries));
            };
            query.report_retry(&error, wait);
            if self.streams {
                query.report_text(said);
            }
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    /// A streamed reply is put together into the form of one that was not.
    async fn fetch(
        &self,
        endpoint: &Endpoint,
        body: &str,
        query: &Query<'_>,
    ) -> Result<Fields, Error> {
        let missing = || {
            Error::setup(
                "there is no HTTP client; switch the feature `client` on, or use `with_transport`",
            )
        };
        let sent = self
            .transport
            .as_ref()
            .ok_or_else(missing)?
            .send(endpoint.request(body.into()));
        let sent = self.unless_silent(sent).await?;
        let (head, mut body) = sent.map_err(unreachable_server)?.into_parts();
        if !head.status.is_success() {
            let mut said = Vec::new();
            // The status is what matters, even if the rest cannot be had.
            let _ = self
                .read(&mut *body, MOST_ERROR_BYTES, |chunk| {
                    said.extend(chunk);
                    Ok(false)
                })
                .await;
            return Err(retry::rejection(
                self.protocol,
                &head,
                &self.secrets().mask(String::from_utf8_lossy(&said)),
            ));
        }
        if head.headers.get(CONTENT_TYPE).is_some_and(|kind| {
            kind.as_bytes()
                .to_ascii_lowercase()
                .starts_with(b"text/event-stream")
        }) {
            let mut stream = Stream::new(self.protocol, query);
            self.read(&mut *body, MOST_STREAM_BYTES, |chunk| stream.feed(chunk))
                .await?;
            return stream.finish();
        }
        let mut whole = Vec::new();
        self.read(&mut *body, MOST_JSON_BYTES, |chunk| {
            whole.extend(chunk);
            Ok(false)
        })
        .await?;
        parse(&String::from_utf8_lossy(&whole))
    }

    async fn unless_silent<T>(&self, next: impl Future<Output = T>) -> Result<T, Error> {
        let usual = Duration::from_secs(if self.streams { 300 } else { 600 });
        let limit = self.timeout.unwrap_or(usual);
        timeout(limit, next).await.map_err(|_| {
        let mut error = Error::new(ErrorKind::Timeout, format!("the server sent nothing for {limit:?}; check that it works, or raise the timeout"));
        error.0.is_transient = true;
        error
    })
    }

    /// Hands the body to `take` until it ends, or `take` says that it has all.
    async fn read(
        &self,
        body: &mut dyn Body,
        most_bytes: usize,
        mut take: impl FnMut(&[u8]) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut bytes = 0;
        while let Some(chunk) = self
            .unless_silent(body.next_chunk())
            .await?
            .map_err(broken_off)?
        {
            bytes += chunk.len();
            if bytes > most_bytes {
                return Err(Error::bad_reply(format!(
                    "the reply is over {} MiB; limit the output tokens",
                    most_bytes >> 20
                )));
            }
            if take(&chunk)? {
                break;
            }
            // A body that is always ready must still let a timeout or a cancellation through.
            tokio::task::coop::consume_budget().await;
        }
        Ok(())
    }
}

fn unreachable_server(cause: Failure) -> Error {
    let first: &dyn std::error::Error = &*cause;
    let innermost = std::iter::successors(Some(first), |cause| cause.source())
        .last()
        .unwrap_or(first);
    let message = format!(
        "the server cannot be reached ({innermost}); check that it is running, and the base URL"
    );
    Error::new(ErrorKind::Connection, message).with_source(cause)
}

fn broken_off(cause: Failure) -> Error {
    let message = format!(
        "the reply broke off: {}",
        toolwright_common::with_causes(&*cause)
    );
    Error::new(ErrorKind::Connection, message).with_source(cause)
}

fn given_up(mut error: Error, retries: u32) -> Error {
    if retries > 0 {
        error
            .0
            .message
            .push_str(&format!(" (tried {} times)", retries + 1));
    }
    if let Some(wait) = error.retry_after().filter(|_| error.is_transient()) {
        error
            .0
            .message
            .push_str(&format!("; try again in {wait:.0?}"));
    }
    error
}

fn continuation(reply: &Fields) -> Option<String> {
    reply
        .objects("candidates")
        .next()
        .filter(|candidate| candidate.text("finishReason") == "CONTINUATION")?
        .get("continuationToken")
}

fn joined(mut earlier: Turn, mut later: Turn) -> Turn {
    if let (Some(earlier), Some(later)) = (&mut earlier.native, &mut later.native) {
        later.items.splice(..0, earlier.items.drain(..));
    }
    later.text.insert_str(0, &earlier.text);
    later.calls.splice(..0, earlier.calls);
    later.usage += earlier.usage;
    later
}
