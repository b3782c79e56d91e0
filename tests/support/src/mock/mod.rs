//! A provider that takes scripted turns, and answers 400 to any request that the real one would refuse.

pub mod rules;
pub mod sdk;
pub mod wire;

use std::collections::VecDeque;
use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Bytes;
use http::request::Parts;
use serde_json::{Value, json};
use toolwright::BoxFuture;
use toolwright_agent::{Body, Protocol, Provider, Transport};

pub use wire::{Ending, Said};

pub const PROTOCOLS: [Protocol; 4] = [
    Protocol::Responses,
    Protocol::Chat,
    Protocol::Messages,
    Protocol::Gemini,
];
pub const EVENTS: (&str, &str) = ("content-type", "text/event-stream");

type Failure = Box<dyn Error + Send + Sync>;
type Step = Box<dyn FnOnce(Protocol, &Value, bool) -> Reply + Send>;

/// An HTTP reply, with its body in the pieces that it arrives in.
#[derive(Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub chunks: VecDeque<Vec<u8>>,
    pub then: Then,
}

/// What follows the last piece.
#[derive(Clone, Default)]
pub enum Then {
    #[default]
    End,
    Break,
    Repeat(Vec<u8>, Duration),
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self {
            status,
            chunks: [body.to_string().into_bytes()].into(),
            ..Self::default()
        }
    }

    pub fn stream(events: &[Value]) -> Self {
        let named = |event: &Value| {
            event["type"]
                .as_str()
                .map(|kind| format!("event: {kind}\n"))
                .unwrap_or_default()
        };
        let chunks = events
            .iter()
            .map(|event| format!("{}data: {event}\n\n", named(event)).into_bytes());
        Self {
            status: 200,
            chunks: chunks.collect(),
            ..Self::default()
        }
        .with(EVENTS)
    }

    pub fn with(mut self, (name, value): (&'static str, &str)) -> Self {
        self.headers.push((name, value.to_owned()));
        self
    }

    fn into_response<B>(self, body: impl FnOnce(Self) -> B) -> http::Response<B> {
        let head = http::Response::builder().status(self.status);
        self.headers
            .iter()
            .fold(head, |head, (name, value)| head.header(*name, value))
            .body(body(self))
            .unwrap()
    }
}

impl Body for Reply {
    fn next_chunk(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>, Failure>> {
        Box::pin(async {
            match (self.chunks.pop_front(), &self.then) {
                (None, Then::Break) => {
                    // Lets a server send what it has, before it drops the connection.
                    tokio::task::yield_now().await;
                    Err("the connection was reset".into())
                }
                (None, Then::Repeat(chunk, pause)) => {
                    if !pause.is_zero() {
                        tokio::time::sleep(*pause).await;
                    }
                    Ok(Some(chunk.clone()))
                }
                (chunk, _) => Ok(chunk),
            }
        })
    }
}

#[derive(Clone)]
pub struct Mock {
    protocol: Protocol,
    steps: Arc<Mutex<VecDeque<Step>>>,
    received: Arc<Mutex<Vec<(Parts, Value)>>>,
}

impl Mock {
    pub fn new(protocol: Protocol) -> Self {
        Self {
            protocol,
            steps: Arc::default(),
            received: Arc::default(),
        }
    }

    pub fn say(self, said: impl Into<Said>) -> Self {
        self.say_changed(said, |reply| reply)
    }

    /// A turn, as the network or a faulty server delivers it.
    pub fn say_changed(
        self,
        said: impl Into<Said>,
        change: impl FnOnce(Reply) -> Reply + Send + 'static,
    ) -> Self {
        let said = said.into();
        self.step(Box::new(move |protocol, request, streams| {
            let whole = wire::whole(protocol, &said, request);
            let mut reply = if streams {
                Reply::stream(&wire::events(protocol, &whole))
            } else {
                Reply::new(200, whole).with(("content-type", "application/json"))
            };
            reply.chunks.extend(
                (streams && protocol == Protocol::Chat).then(|| b"data: [DONE]\n\n".to_vec()),
            );
            change(reply)
        }))
    }

    pub fn reply(self, reply: Reply) -> Self {
        self.step(Box::new(|_, _, _| reply))
    }

    fn step(self, step: Step) -> Self {
        self.steps.lock().unwrap().push_back(step);
        self
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.received
            .lock()
            .unwrap()
            .iter()
            .map(|(_, body)| body.clone())
            .collect()
    }

    pub fn last_body(&self) -> Value {
        self.bodies().pop().unwrap()
    }

    pub fn last_head(&self) -> Parts {
        self.received.lock().unwrap().last().unwrap().0.clone()
    }

    /// Serves on loopback, and gives the base URL.
    pub async fn listen(&self) -> String {
        let mock = self.clone();
        let handler = async move |head: Parts, body: Bytes| {
            let next =
                async |mut reply: Reply| Some((reply.next_chunk().await.transpose()?, reply));
            let stream =
                |reply| axum::body::Body::from_stream(futures_util::stream::unfold(reply, next));
            mock.answer(head, &body).into_response(stream)
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        url
    }

    pub async fn over_http(&self) -> Provider {
        Provider::new(self.protocol, self.listen().await, "model")
    }

    /// Without a socket, the clock can be paused, and the pieces of a reply stay as they were cut.
    pub fn in_memory(&self) -> Provider {
        Provider::new(self.protocol, "http://127.0.0.1", "model").with_transport(self.clone())
    }

    fn answer(&self, head: Parts, body: &[u8]) -> Reply {
        let body: Value = serde_json::from_slice(body).unwrap();
        let streams = body["stream"] == true || head.uri.path().ends_with(":streamGenerateContent");
        let verdict =
            rules::check(self.protocol, &body).and_then(|()| match body.get("temperature") {
                // The SDK's types are those of the current version, which has no sampling.
                Some(_)
                    if head
                        .headers
                        .get("anthropic-version")
                        .is_some_and(|version| version == "2023-06-01") =>
                {
                    Ok(())
                }
                _ => sdk::check(self.protocol, "request", &body),
            });
        self.received.lock().unwrap().push((head, body.clone()));
        match verdict.and_then(|()| {
            self.steps
                .lock()
                .unwrap()
                .pop_front()
                .ok_or("no turn is left".to_owned())
        }) {
            Ok(step) => step(self.protocol, &body, streams),
            Err(rule) => Reply::new(400, json!({"error": {"message": format!("{rule:.1500}")}})),
        }
    }
}

impl Transport for Mock {
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>> {
        let (head, body) = request.into_parts();
        Box::pin(async move {
            Ok(self
                .answer(head, &body)
                .into_response(|reply| Box::new(reply) as Box<dyn Body>))
        })
    }
}
