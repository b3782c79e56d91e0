//! A provider's reply. The first line chooses the protocol, and the rest is the body, as a stream and again as JSON.

#![no_main]

use std::error::Error;

use toolwright::serde_json::{Map, Value};
use toolwright::{BoxFuture, Tool};
use toolwright_agent::{Agent, Body, Protocol, Provider, Transcript, Transport};
use toolwright_fuzz::block_on;

type Failure = Box<dyn Error + Send + Sync>;

struct Canned {
    media_type: &'static str,
    body: Vec<u8>,
}

impl Transport for Canned {
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>> {
        // The second request holds the turn that was read from the first reply.
        toolwright::serde_json::from_slice::<toolwright::serde::de::IgnoredAny>(request.body())
            .expect("we send JSON");
        let reply = http::Response::builder().header("content-type", self.media_type);
        Box::pin(async { Ok(reply.body(Box::new(self.body.clone()) as Box<dyn Body>)?) })
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (protocol, body) = match bytes {
        [b'r', b'\n', body @ ..] => (Protocol::Responses, body),
        [b'c', b'\n', body @ ..] => (Protocol::Chat, body),
        [b'm', b'\n', body @ ..] => (Protocol::Messages, body),
        [b'g', b'\n', body @ ..] => (Protocol::Gemini, body),
        _ => return,
    };
    let echo = Tool::from_fn("echo", "Echo.", async |arguments: Map<String, Value>, _| {
        Ok(arguments)
    });
    for media_type in ["text/event-stream", "application/json"] {
        let provider = Provider::new(protocol, "http://127.0.0.1", "model")
            .with_api_key("key")
            .with_retries(0);
        let agent = Agent::new(provider.with_transport(Canned {
            media_type,
            body: body.to_vec(),
        }))
        .with_turn_limit(2);
        let ended = block_on(agent.run("Go.", [echo.clone()]).into_future());
        if let Some(transcript) = ended.as_ref().map_or_else(
            |error| error.transcript(),
            |answer| Some(answer.transcript()),
        ) {
            assert_eq!(
                &Transcript::from_json(&transcript.to_json()).expect("a transcript loads again"),
                transcript
            );
        }
    }
});
