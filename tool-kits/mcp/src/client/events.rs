//! A stream of server-sent events, with each message read by [`incoming`].

use std::num::NonZeroUsize;

use futures_util::stream::{self, BoxStream, StreamExt};
use reqwest::Response;
use rmcp::model::{ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::SseError;
use sse_core::{SseDecoder, SseEvent};
use sse_stream::Sse;

use super::handler::ASKED_FOR;
use super::incoming::{self, Incoming, MOST_MESSAGE_BYTES};

struct Events {
    response: Option<Response>,
    decoder: SseDecoder,
    unread: std::io::Cursor<Vec<u8>>,
    /// The request that the stream answers, until it has.
    unanswered: Option<RequestId>,
    is_resumable: bool,
}

pub(super) fn events(
    response: Response,
    request: Option<RequestId>,
) -> BoxStream<'static, Result<Sse, SseError>> {
    let events = Events {
        response: Some(response),
        decoder: SseDecoder::with_limit(const { NonZeroUsize::new(MOST_MESSAGE_BYTES).unwrap() }),
        unread: Default::default(),
        unanswered: request,
        is_resumable: false,
    };
    stream::unfold(events, async |mut events| {
        Some((Ok(events.next().await?), events))
    })
    .boxed()
}

impl Events {
    async fn next(&mut self) -> Option<Sse> {
        loop {
            match self.decoder.next(&mut self.unread) {
                Some(Ok(SseEvent::Retry(wait))) => {
                    return Some(Sse {
                        retry: Some(wait.into()),
                        ..Sse::default()
                    });
                }
                Some(Ok(SseEvent::Message(event))) => {
                    let id = event.last_event_id.map(|id| id.to_string());
                    self.is_resumable |= id.is_some();
                    let data = self.for_rmcp(incoming::read(event.data.as_bytes()));
                    return Some(Sse {
                        event: Some(event.event.into_owned()),
                        data,
                        id,
                        retry: None,
                    });
                }
                Some(Err(_)) => return self.end_with(incoming::too_long_error()),
                None => match self.response.as_mut()?.chunk().await {
                    Ok(Some(chunk)) => self.unread = std::io::Cursor::new(chunk.into()),
                    // rmcp asks for the rest.
                    _ if self.is_resumable => return None,
                    _ => return self.end_with(incoming::unreadable("broke off before its result")),
                },
            }
        }
    }

    fn for_rmcp(&mut self, incoming: Incoming) -> Option<String> {
        let message = match incoming {
            Incoming::Message(message) => *message,
            Incoming::Stray(id, error) => {
                ServerJsonRpcMessage::error(error, self.unanswered.clone().or(id))
            }
            Incoming::Other => return None,
        };
        if matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        ) {
            self.unanswered = None;
        }
        let JsonRpcMessage::Request(_) = message else {
            return serde_json::to_string(&message).ok();
        };
        let mut request = serde_json::to_value(&message).ok()?;
        if let Some(params) = request
            .get_mut("params")
            .filter(|params| params.is_object())
        {
            params["_meta"] = serde_json::json!({ASKED_FOR: self.unanswered});
        }
        Some(request.to_string())
    }

    fn end_with(&mut self, error: ErrorData) -> Option<Sse> {
        self.response = None;
        self.unread = Default::default();
        self.unanswered.as_ref()?;
        Some(Sse {
            data: self.for_rmcp(Incoming::Stray(None, error)),
            ..Sse::default()
        })
    }
}
