//! What a provider or the network does wrong, and what is tried again.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolwright_agent::{Agent, Answer, Error, ErrorKind, Protocol, Provider, Stop};

use crate::support::*;
use test_support::mock::wire::chat_chunk;
use test_support::mock::{Mock, PROTOCOLS, Reply, Said, Then};

async fn ask(provider: Provider) -> Result<Answer, Error> {
    Agent::new(provider).run("Add.", [add_tool()]).await
}

fn refusal(status: u16, error: Value) -> Reply {
    Reply::new(status, json!({"error": error}))
}

fn busy() -> Reply {
    refusal(429, json!({"message": "Slow down."}))
}

/// The turn's first three events, and then this.
fn head_then(last: Option<Value>, then: Then) -> impl FnOnce(Reply) -> Reply + Send {
    move |mut reply| {
        reply.chunks.truncate(3);
        reply.chunks.extend(Reply::stream(last.as_slice()).chunks);
        Reply { then, ..reply }
    }
}

fn long_turn() -> Said {
    Said::from("A turn that is long enough for several events.").and_call("a", "add", r#"{"a":1}"#)
}

#[tokio::test]
async fn a_dropped_connection_is_a_clear_error_and_runs_nothing() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol).say_changed(long_turn(), head_then(None, Then::Break));
        let error = ask(mock.over_http().await.with_retries(0))
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.is_transient()),
            (ErrorKind::Connection, true)
        );
        assert_says(&error, &["127.0.0.1", "the reply broke off"]);
        assert_eq!(error.transcript().unwrap().messages().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_broken_stream_is_asked_for_again_and_its_text_is_void() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say_changed(long_turn(), head_then(None, Then::Break))
            .say("Again.");
        let heard = Heard::default();
        let answer = Agent::new(mock.in_memory())
            .run("Add.", [add_tool()])
            .with_events(heard.sink())
            .await
            .unwrap();
        assert_eq!((answer.text(), answer.calls().len()), ("Again.", 0));
        assert!(
            heard.story().starts_with("A turn") && heard.story().ends_with("<retry>Again.<turn>"),
            "{}",
            heard.story()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_429_is_waited_out_for_as_long_as_it_says() {
    let in_body = json!({"code": 429, "message": "Quota.", "details": [{"@type": "google.rpc.RetryInfo", "retryDelay": "37s"}]});
    for (protocol, reply, milliseconds) in [
        (
            Protocol::Responses,
            busy()
                .with(("retry-after-ms", "1500"))
                .with(("retry-after", "2")),
            1500,
        ),
        (
            Protocol::Chat,
            busy().with(("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")),
            0,
        ),
        (
            Protocol::Messages,
            busy().with(("retry-after", "20")),
            20_000,
        ),
        (
            Protocol::Gemini,
            Reply::new(429, json!([{"error": in_body}])),
            37_000,
        ),
    ] {
        let start = Instant::now();
        assert_eq!(
            ask(Mock::new(protocol).reply(reply).say("Done.").in_memory())
                .await
                .unwrap()
                .text(),
            "Done."
        );
        assert_eq!(start.elapsed().as_millis(), milliseconds);
    }
}

#[tokio::test(start_paused = true)]
async fn only_what_may_pass_is_tried_again() {
    let spent = json!({"type": "rate_limit_error", "message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}});
    for (protocol, reply, is_retried) in [
        (
            Protocol::Messages,
            refusal(529, json!({"type": "overloaded_error", "message": "No."})),
            true,
        ),
        (Protocol::Chat, Reply::new(502, "<html>No.</html>"), true),
        (Protocol::Chat, Reply::new(409, "No."), true),
        (Protocol::Gemini, Reply::new(409, "No."), false),
        (
            Protocol::Chat,
            Reply::new(400, "No.").with(("x-should-retry", "true")),
            true,
        ),
        (
            Protocol::Chat,
            Reply::new(500, "No.").with(("x-should-retry", "false")),
            false,
        ),
        (
            Protocol::Responses,
            refusal(429, json!({"code": "insufficient_quota", "message": "No."})),
            false,
        ),
        (Protocol::Messages, refusal(429, spent), false),
        (
            Protocol::Chat,
            Reply::new(429, "No.").with(("retry-after", "-5")),
            true,
        ),
        (
            Protocol::Chat,
            Reply::new(307, "No.").with(("location", "/elsewhere")),
            false,
        ),
    ] {
        let status = reply.status;
        match ask(Mock::new(protocol).reply(reply).say("Done.").in_memory()).await {
            Ok(_) => assert!(is_retried, "{protocol} {status}"),
            Err(error) => {
                assert_eq!(
                    (
                        is_retried,
                        error.status(),
                        error.to_string().contains("No.")
                    ),
                    (false, Some(status), true)
                )
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn retries_end_and_a_long_wait_is_handed_back() {
    let mock = (0..3).fold(Mock::new(Protocol::Chat), |mock, _| mock.reply(busy()));
    assert_says(
        ask(mock.in_memory()).await.unwrap_err(),
        &["HTTP 429: Slow down.", "tried 3 times"],
    );

    let mock = Mock::new(Protocol::Chat).reply(busy().with(("retry-after", "3600")));
    let error = ask(mock.in_memory()).await.unwrap_err();
    assert_eq!(
        (error.retry_after(), mock.bodies().len()),
        (Some(Duration::from_secs(3600)), 1)
    );
}

#[tokio::test]
async fn an_error_after_http_200_is_an_error() {
    let failed = json!({"type": "response.failed", "response": {"output": [], "error": {"code": "server_error", "message": "It fell over."}}});
    for (protocol, event) in [
        (
            Protocol::Responses,
            json!({"type": "error", "code": "server_error", "message": "It fell over."}),
        ),
        (Protocol::Responses, failed),
        (
            Protocol::Chat,
            json!({"error": {"code": 503, "message": "It fell over."}}),
        ),
        (
            Protocol::Messages,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "It fell over."}}),
        ),
        (
            Protocol::Gemini,
            json!({"error": {"code": 500, "status": "INTERNAL", "message": "It fell over."}}),
        ),
    ] {
        let mock = Mock::new(protocol).say_changed(long_turn(), head_then(Some(event), Then::End));
        let error = ask(mock.over_http().await.with_retries(0))
            .await
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.is_transient()),
            (ErrorKind::Provider, true),
            "{error}"
        );
        assert_says(error, &["It fell over."]);
    }
}

#[tokio::test]
async fn a_reply_from_something_else_names_the_likely_cause() {
    for body in ["<html>Welcome</html>", r#"{"greeting": "hello"}"#, ""] {
        let error = ask(Mock::new(Protocol::Chat)
            .reply(Reply::new(200, body))
            .over_http()
            .await)
        .await
        .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadReply);
        assert_says(error, &["the base URL"]);
    }
}

#[tokio::test]
async fn an_endless_reply_is_refused_at_a_size() {
    let text = format!(
        "data: {}\n\n",
        chat_chunk(json!({"content": "x".repeat(1 << 20)}), &Value::Null)
    );
    let call = format!(
        "data: {}\n\n",
        chat_chunk(
            json!({"tool_calls": [{"function": {"name": "add", "arguments": "{}"}}]}),
            &Value::Null
        )
    );
    for (reply, piece, limit) in [
        (Reply::stream(&[]), text, "over 64 MiB"),
        (Reply::stream(&[]), call, "more than 4096 calls"),
        (
            Reply::stream(&[]),
            "data: xxxxxxxxx".repeat(1 << 16),
            "an event of the reply is over 16 MiB",
        ),
        (Reply::new(200, "["), "1,".repeat(1 << 19), "over 16 MiB"),
    ] {
        let mock = Mock::new(Protocol::Chat).reply(Reply {
            then: Then::Repeat(piece.into(), Duration::ZERO),
            ..reply
        });
        assert_says(ask(mock.over_http().await).await.unwrap_err(), &[limit]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_that_drips_for_ever_ends_after_two_hours_or_at_the_time_limit() {
    let drip = Then::Repeat(b": alive\n\n".to_vec(), Duration::from_secs(5));
    let provider = || {
        Mock::new(Protocol::Messages)
            .say_changed(long_turn(), head_then(None, drip.clone()))
            .in_memory()
    };
    let start = Instant::now();
    assert_eq!(
        (
            ask(provider()).await.unwrap_err().kind(),
            start.elapsed().as_secs()
        ),
        (ErrorKind::Timeout, 7200)
    );
    let limited = Agent::new(provider())
        .with_time_limit(Duration::from_secs(30))
        .run("Add.", [])
        .await;
    assert_eq!(
        (limited.unwrap().stop(), start.elapsed().as_secs()),
        (Stop::TimeLimit, 7230)
    );
}

#[tokio::test]
async fn no_secret_reaches_an_error_or_a_transcript() {
    let mock = Mock::new(Protocol::Chat).reply(refusal(
        401,
        json!({"message": "Wrong: sk-first-secret, second-secret, third-secret."}),
    ));
    let provider = Provider::new(
        Protocol::Chat,
        format!("{}?key=third-secret", mock.listen().await),
        "model",
    )
    .with_api_key("sk-first-secret")
    .with_header("x-gateway", "Bearer second-secret");
    let error = ask(provider.clone()).await.unwrap_err();
    assert_says(&error, &["Wrong: ****, ****, ****.", "check the API key"]);
    assert!(
        !format!(
            "{provider:?} {error:?} {}",
            error.transcript().unwrap().to_json()
        )
        .contains("secret")
    );
}

#[tokio::test]
async fn gemini_hands_over_a_long_turn_in_pieces_and_anthropic_pauses_one() {
    let piece = json!({"candidates": [{"content": {"parts": [{"text": "First, "}]}, "finishReason": "CONTINUATION", "continuationToken": "bW9yZQ=="}]});
    let mock = Mock::new(Protocol::Gemini)
        .reply(Reply::stream(&[piece]))
        .say("second.");
    assert_eq!(
        ask(mock.in_memory()).await.unwrap().text(),
        "First, second."
    );
    assert_eq!(mock.last_body()["continuationToken"], "bW9yZQ==");

    let search = json!({"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {"query": "tea"}});
    let mock = Mock::new(Protocol::Messages)
        .reply(Reply::new(
            200,
            json!({"content": [search], "stop_reason": "pause_turn"}),
        ))
        .say("Found.");
    let answer = ask(mock.in_memory()).await.unwrap();
    assert_eq!((answer.text(), answer.calls().len()), ("Found.", 0));
    assert_eq!(mock.last_body()["messages"][1]["content"], json!([search]));
}

#[tokio::test]
async fn a_short_key_is_masked_and_a_lost_connection_has_its_source() {
    let quote = async |_: String| (http::StatusCode::UNAUTHORIZED, "the key k-51 is wrong");
    let url = test_support::http::serve(axum::Router::new().fallback(quote)).await;
    let run = async |url: &str| {
        let provider = toolwright_agent::Provider::new(Protocol::Chat, url, "m")
            .with_api_key("k-51")
            .with_retries(0);
        Agent::new(provider)
            .run("Hello.", [add_tool()])
            .await
            .unwrap_err()
    };
    assert_says(run(&url).await, &["the key **** is wrong"]);

    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    tokio::spawn(async move { drop(socket.accept().await) });
    let lost = run(&url).await;
    assert_eq!(lost.kind(), ErrorKind::Connection);
    assert!(std::error::Error::source(&lost).is_some());
}
