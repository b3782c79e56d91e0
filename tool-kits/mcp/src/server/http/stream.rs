//! Responses: plain JSON where a reply is all that there is to say, and otherwise server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use http::header::CACHE_CONTROL;
use http::{HeaderValue, Response, StatusCode};
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;
use toolwright::Cancellation;

use super::typed;
use crate::server::service::Outgoing;

/// Proxies close a response that is silent for a minute. A write also shows that a client has gone.
const LONGEST_SILENCE: Duration = Duration::from_secs(15);
const COMMENT: &str = ":\n\n";

pub(super) fn whole(json: String, status: Option<u16>) -> Response<Body> {
    let status = status.and_then(|code| StatusCode::from_u16(code).ok());
    typed(status.unwrap_or(StatusCode::OK), "application/json", json)
}

struct Messages {
    outgoing: Receiver<Outgoing>,
    /// It is cancelled if the client leaves before the reply.
    request: Option<Cancellation>,
    has_ended: bool,
}

impl Drop for Messages {
    fn drop(&mut self) {
        if let Some(request) = self.request.as_ref().filter(|_| !self.has_ended) {
            request.cancel();
        }
    }
}

impl Messages {
    async fn next(&mut self) -> Option<Outgoing> {
        if self.has_ended {
            return None;
        }
        let message = self.outgoing.recv().await;
        self.has_ended = !matches!(message, Some(Outgoing::Interim(_)));
        message
    }

    fn into_events(self, first: String) -> Response<Body> {
        let events =
            futures_util::stream::unfold((Some(first), self), async |(first, mut messages)| {
                let text = match first {
                    Some(first) => first,
                    None => match timeout(LONGEST_SILENCE, messages.next()).await {
                        Ok(message) => event(message?),
                        Err(_) => COMMENT.to_owned(),
                    },
                };
                Some((Ok::<_, Infallible>(text), (None, messages)))
            });
        let mut response = typed(
            StatusCode::OK,
            "text/event-stream",
            Body::from_stream(events),
        );
        response
            .headers_mut()
            .insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        // nginx would hold a question back until its buffer is full.
        response
            .headers_mut()
            .insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}

fn event(message: Outgoing) -> String {
    let (Outgoing::Interim(json) | Outgoing::Reply(json, _)) = message;
    format!("data: {json}\n\n")
}

pub(super) async fn of_request(
    outgoing: Receiver<Outgoing>,
    takes_events: bool,
    request: Option<Cancellation>,
) -> Response<Body> {
    let mut messages = Messages {
        outgoing,
        request,
        has_ended: false,
    };
    loop {
        match timeout(LONGEST_SILENCE, messages.next()).await {
            Ok(Some(Outgoing::Reply(json, status))) => return whole(json, status),
            Ok(Some(interim)) if takes_events => return messages.into_events(event(interim)),
            Err(_) if takes_events => return messages.into_events(COMMENT.to_owned()),
            Ok(None) => return messages.into_events(COMMENT.to_owned()),
            _ => {}
        }
    }
}

pub(super) fn of_news(outgoing: Receiver<Outgoing>) -> Response<Body> {
    Messages {
        outgoing,
        request: None,
        has_ended: false,
    }
    .into_events(COMMENT.to_owned())
}
