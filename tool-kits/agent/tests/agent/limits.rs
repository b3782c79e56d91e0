//! The agent's loop, and a provider's replies.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::{Value, json};
use test_support::registry;
use toolwright::Tool;
use toolwright_agent::{
    Agent, Answer, Body, Error, Finish, Prompt, Protocol, Provider, Script, Stop, Transport, Turn,
};

use test_support::limits::{MIB, assert_limit, assert_limit_between, padded, require};

const DONE: &str = r#"{"choices": [{"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}]}"#;

type Reply = http::Response<Vec<u8>>;
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Gives its replies in order, with no socket, so that the clock can be paused.
#[derive(Clone, Default)]
struct Canned {
    replies: Arc<Mutex<Vec<Reply>>>,
    delay: Duration,
    last_request: Arc<Mutex<Vec<u8>>>,
}

impl Canned {
    fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self {
            replies: Arc::new(Mutex::new(replies.into_iter().collect())),
            ..Self::default()
        }
    }

    async fn ask(&self, protocol: Protocol, prompt: Prompt) -> Result<Answer, Error> {
        let provider =
            Provider::new(protocol, "http://127.0.0.1", "model").with_transport(self.clone());
        Agent::new(provider).run(prompt, []).await
    }

    async fn chat(self) -> Result<Answer, Error> {
        self.ask(Protocol::Chat, Prompt::new("Go.")).await
    }
}

impl Transport for Canned {
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>> {
        *self.last_request.lock().unwrap() = request.into_body();
        let reply = self.replies.lock().unwrap().remove(0);
        Box::pin(async move {
            tokio::time::sleep(self.delay).await;
            Ok(reply.map(|body| Box::new(body) as Box<dyn Body>))
        })
    }
}

fn ok(body: impl Into<Vec<u8>>) -> Reply {
    Reply::new(body.into())
}

fn busy(seconds: usize) -> Reply {
    http::Response::builder()
        .status(429)
        .header("retry-after", seconds)
        .body(b"Slow down.".to_vec())
        .unwrap()
}

#[tokio::test]
async fn turns_in_a_run() {
    let work = Tool::from_fn("work", "Do nothing.", async |_: Value, _| Ok(()));
    assert_limit(25, "turn limit", async |turns| {
        let script = (1..turns)
            .fold(Script::new(), |script, _| script.call("work", "{}"))
            .say("Done.");
        let answer = Agent::new(script).run("Go.", [work.clone()]).await.unwrap();
        require(answer.stop() != Stop::TurnLimit, "turn limit")
    })
    .await;
}

#[tokio::test]
async fn repeats_of_a_malformed_turn_and_of_the_demand_for_a_typed_answer() {
    let after = |count, turn: Turn| {
        Agent::new(
            (0..count)
                .fold(Script::new(), |all, _| all.turn(turn.clone()))
                .say("7"),
        )
    };
    let garbled = Turn::default().with_finish(Finish::Garbled);
    assert_limit(2, "malformed", async |count| {
        after(count, garbled.clone()).run("Go.", []).await
    })
    .await;
    assert_limit(2, "keeps answering in text", async |count| {
        after(count, Turn::new("No idea."))
            .run("Go.", [])
            .answer_as::<u8>()
            .await
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn retries_and_waits() {
    assert_limit(2, "tried 3 times", async |count| {
        Canned::new((0..count).map(|_| busy(1)).chain([ok(DONE)]))
            .chat()
            .await
    })
    .await;
    assert_limit(120, "try again in 121s", async |seconds| {
        Canned::new([busy(seconds), ok(DONE)]).chat().await
    })
    .await;
    assert_limit_between(299, 301, "nothing for 300s", async |seconds| {
        Canned {
            delay: Duration::from_secs(seconds as u64),
            ..Canned::new([DONE; 3].map(ok))
        }
        .chat()
        .await
    })
    .await;
}

#[tokio::test]
async fn the_size_of_a_reply() {
    assert_limit(16 * MIB, "over 16 MiB", async |bytes| {
        Canned::new([ok(padded(DONE, bytes))]).chat().await
    })
    .await;
}

#[tokio::test]
async fn the_size_of_a_stream() {
    let events = format!(
        "data: {}\n\ndata: [DONE]\n\n",
        DONE.replace("message", "delta")
    );
    assert_limit(64 * MIB, "over 64 MiB", async |bytes| {
        let head = http::Response::builder().header("content-type", "text/event-stream");
        Canned::new([head.body(padded(&events, bytes).into_bytes()).unwrap()])
            .chat()
            .await
    })
    .await;
}

#[tokio::test]
async fn calls_in_a_turn() {
    let session = registry([Tool::from_fn("work", "Do nothing.", async |_: Value, _| {
        Ok(())
    })])
    .session();
    assert_limit(4_096, "more than 4096 calls", async |count| {
        let call =
            |n| json!({"type": "tool_use", "id": format!("c{n}"), "name": "work", "input": {}});
        let reply =
            json!({"content": Vec::from_iter((0..count).map(call)), "stop_reason": "tool_use"});
        Protocol::Messages
            .answer(&session, reply)
            .await
            .map(|exchange| assert_eq!(exchange.outcomes().len(), count))
    })
    .await;
}

#[tokio::test]
async fn continuations_of_a_turn() {
    let piece = |reason: &str| {
        let candidate = json!({"content": {"parts": [{"text": "a"}]}, "finishReason": reason, "continuationToken": "dA=="});
        ok(json!({"candidates": [candidate]}).to_string())
    };
    assert_limit(8, "cut off", async |count| {
        let canned = Canned::new(
            (0..count)
                .map(|_| piece("CONTINUATION"))
                .chain([piece("STOP")]),
        );
        let answer = canned
            .ask(Protocol::Gemini, Prompt::new("Go."))
            .await
            .unwrap();
        require(answer.stop() != Stop::TokenLimit, "cut off")
    })
    .await;
}

#[tokio::test]
async fn pictures_for_the_model() {
    let left_out = async |protocol, sizes: &[usize]| {
        let prompt = sizes.iter().fold(Prompt::new("Go."), |all, size| {
            all.with_image("image/png", vec![0; *size])
        });
        // Only the request matters.
        let canned = Canned::new([http::Response::builder()
            .status(401)
            .body(Vec::new())
            .unwrap()]);
        assert_eq!(
            canned.ask(protocol, prompt).await.unwrap_err().status(),
            Some(401)
        );
        let request =
            String::from_utf8(std::mem::take(&mut *canned.last_request.lock().unwrap())).unwrap();
        let is_told = |size: &usize| request.contains(&format!(" {size} bytes) is not shown"));
        (
            sizes.iter().copied().filter(is_told).collect::<Vec<_>>(),
            request.len() / 4 * 3 / 10_000,
        )
    };
    let sizes = [15_000_001, 15_000_000, 6_000_000, 1];
    assert_eq!(
        left_out(Protocol::Chat, &sizes).await,
        (vec![15_000_001, 1], 2_100)
    );
    assert_eq!(
        left_out(Protocol::Messages, &[3_750_001, 3_750_000]).await,
        (vec![3_750_001], 375)
    );
}
