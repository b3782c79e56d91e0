//! A tool asks its user, and reads its request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use test_support::{assert_error, registry};
use tokio::time::{Instant, sleep};
use toolwright::{Call, ErrorKind, Question, Request, ToolError, data, tool};

#[data]
enum Meal {
    Fish,
    Lentils,
}

#[data]
struct SeatChoice {
    row: u8,
    meal: Meal,
    note: Option<String>,
}

/// Check in.
#[tool(manual, read_only, cache = "1h", timeout = "2s")]
async fn check_in(
    #[call] call: &Call,
    #[arg(default = 0)] work_seconds: u64,
) -> Result<Option<SeatChoice>, ToolError> {
    let choice = call.ask("Which seat?").await?;
    sleep(Duration::from_secs(work_seconds)).await;
    Ok(choice)
}

/// Check in through another tool.
#[tool(manual, read_only, cache = "1h", timeout = "2s")]
async fn travel(#[call] call: &Call) -> Result<Value, ToolError> {
    call.call("check_in", "{}").await.into_result()
}

type Asked = Arc<Mutex<Vec<Question>>>;

/// The user takes an hour over each answer. Null declines.
fn answering(request: Request, answers: &[Value]) -> (Request, Asked) {
    let answers = Mutex::new(VecDeque::from(answers.to_vec()));
    let asked = Asked::default();
    let heard = asked.clone();
    let request = request.with_asker(move |question| {
        heard.lock().unwrap().push(question);
        let answer = answers.lock().unwrap().pop_front().unwrap();
        async move {
            sleep(Duration::from_secs(3600)).await;
            Ok(Some(answer).filter(|answer| !answer.is_null()))
        }
    });
    (request, asked)
}

#[tokio::test(start_paused = true)]
async fn each_call_asks_anew_and_the_wait_counts_against_no_timeout() {
    let session = registry([check_in_tool(), travel_tool()]).session();
    for tool in ["check_in", "travel"] {
        for row in [4, 5] {
            let answer = json!({"row": row.to_string(), "meal": "fish"});
            let (request, asked) = answering(Request::new(tool, "{}"), &[answer]);
            assert_eq!(session.send(request).await.to_value()["row"], row);
            let question = &asked.lock().unwrap()[0];
            assert_eq!(
                (question.tool(), question.name(), question.message()),
                ("check_in", "seat_choice", "Which seat?")
            );
            assert_eq!(
                question.schema().to_value()["required"],
                json!(["row", "meal"])
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_timeout_runs_on_after_the_answer_and_a_deadline_holds_throughout() {
    let session = registry([check_in_tool()]).session();
    let (slow, _) = answering(
        Request::new("check_in", r#"{"work_seconds":3}"#),
        &[Value::Null],
    );
    assert_error(&session.send(slow).await, ErrorKind::Timeout, &["2s"]);
    let (request, _) = answering(Request::new("check_in", "{}"), &[Value::Null]);
    let hurried = request.with_deadline(Instant::now() + Duration::from_secs(60));
    assert_error(
        &session.send(hurried).await,
        ErrorKind::Timeout,
        &["deadline"],
    );
}

#[tokio::test(start_paused = true)]
async fn a_wrong_answer_is_asked_for_again_and_the_last_is_recorded() {
    let session = registry([check_in_tool()]).session();
    let wrong = json!({"row": 300, "meal": "Fish"});
    let (request, asked) = answering(
        Request::new("check_in", "{}"),
        &[wrong.clone(), Value::Null],
    );
    let outcome = session.send(request).await;
    assert_eq!(
        (outcome.text(), outcome.note("question 1")),
        ("null", Some("Which seat?\ndeclined"))
    );
    assert!(asked.lock().unwrap()[1].message().contains("`row`"));

    let (request, _) = answering(
        Request::new("check_in", "{}"),
        &[wrong.clone(), wrong.clone(), wrong],
    );
    assert_error(
        &session.send(request).await,
        ErrorKind::Failed,
        &["3 tries", "`row`"],
    );
    assert_error(
        &session.call("check_in", "{}").await,
        ErrorKind::Denied,
        &["nobody can be asked", "Which seat?"],
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_may_be_one_value_and_may_not_be_nested() {
    /// Ask twice.
    #[tool(manual)]
    fn twice(#[call] call: &Call) -> Result<String, ToolError> {
        let meals: Option<Vec<Meal>> = call.block_on(call.ask("Which meals?"))?;
        let nested = call.block_on(call.ask::<Vec<SeatChoice>>("Which seats?"));
        Ok(format!(
            "{} {}",
            json!(meals),
            nested.map(drop).unwrap_err().message()
        ))
    }
    let request = Request::new("twice", "{}")
        .with_asker(|_| async { Ok(Some(json!({"answer": ["Lentils"]}))) });
    let text = registry([twice_tool()])
        .session()
        .send(request)
        .await
        .into_text();
    assert!(
        text.starts_with(r#"["Lentils"] `twice` cannot ask"#),
        "{text}"
    );
}

#[tokio::test]
async fn a_tool_reads_its_request_and_is_then_not_cached() {
    /// Greet.
    #[tool(manual, read_only, cache = "1h")]
    async fn greet(#[call] call: &Call) -> Value {
        json!([call.header("Accept-Language"), call.meta("locale")])
    }
    let session = registry([greet_tool()]).session();
    for language in ["fr", "nl"] {
        let request = Request::new("greet", "{}")
            .with_header("accept-language", language)
            .with_meta(json!({"locale": language}).to_string());
        assert_eq!(
            session.send(request).await.to_value(),
            json!([language, language])
        );
    }
}
