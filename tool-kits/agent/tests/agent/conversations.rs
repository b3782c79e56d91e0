//! Talking on, saving and loading, approval, and what history keeps.

use serde_json::json;
use test_support::registry;
use toolwright::{Caller, Decision, Registry, Rich, tool};
use toolwright_agent::{Agent, ErrorKind, Protocol, Script, Stop, Transcript};

use crate::support::*;
use test_support::mock::{Mock, PROTOCOLS, Said};

/// Refund an order.
#[tool(manual, needs_approval)]
async fn refund(order: u64) -> String {
    format!("refunded {order}")
}

/// Fetch a page.
#[tool(manual)]
async fn page(keep: &str) -> Rich<String> {
    let page = Rich::new(format!("the whole {keep} page"));
    match keep {
        "summary" => page.with_history("a summary"),
        "nothing" => page.without_history(),
        _ => page.with_history_key("latest"),
    }
}

fn pages(keeps: &[&str]) -> Said {
    keeps.iter().fold(Said::default(), |said, keep| {
        said.and_call(keep, "page", &json!({"keep": keep}).to_string())
    })
}

#[tokio::test]
async fn a_saved_conversation_goes_on_with_any_provider() {
    for first in PROTOCOLS {
        let turn = Said::from("Adding.")
            .and_call("a", "add", r#"{"a":41,"b":1}"#)
            .thinking();
        let mock = Mock::new(first)
            .say(turn)
            .say(Said::from("Forty-two.").thinking());
        let saved = Agent::new(mock.in_memory())
            .run("Add.", [add_tool()])
            .await
            .unwrap()
            .transcript()
            .to_json();
        for second in PROTOCOLS {
            let mock = Mock::new(second).say("Yes.");
            let mut conversation = Agent::new(mock.in_memory())
                .load(Transcript::from_json(&saved).unwrap(), [add_tool()])
                .unwrap();
            assert_eq!(
                conversation
                    .send("Sure?")
                    .await
                    .unwrap()
                    .transcript()
                    .usage()
                    .total(),
                360
            );
            assert_says(
                mock.last_body(),
                &["Adding.", "41", "42", "Forty-two.", "Sure?"],
            );
            assert_eq!(
                mock.last_body().to_string().contains("ünïcödé"),
                first == second && first != Protocol::Chat
            );
        }
    }
}

#[tokio::test]
async fn thinking_is_left_out_once_the_instructions_or_tools_have_changed() {
    let mock = Mock::new(Protocol::Messages)
        .say(Said::from("Hello.").thinking())
        .say("Yes.");
    let saved = Agent::new(mock.in_memory())
        .run("Hi.", [add_tool()])
        .await
        .unwrap()
        .transcript()
        .clone();
    let mut conversation = Agent::new(mock.in_memory())
        .load(saved, [add_tool(), wait_tool()])
        .unwrap();
    assert_eq!(
        conversation.send("Still there?").await.unwrap().text(),
        "Yes."
    );
}

#[tokio::test]
async fn the_first_version_of_the_format_still_loads() {
    let transcript =
        Transcript::from_json(include_str!("../../../../tests/frozen/v1/transcript.json")).unwrap();
    let mock = Mock::new(Protocol::Responses).say("Done.");
    let tools = registry([refund_tool()]);
    let saved: serde_json::Value =
        serde_json::from_str(include_str!("../../../../tests/frozen/v1/transcript.json")).unwrap();
    assert_eq!(serde_json::to_value(&transcript).unwrap(), saved);
    let mut conversation = Agent::new(mock.in_memory())
        .load(transcript, tools.session_for(Caller::new("user-7")))
        .unwrap();
    conversation.send("Never mind.").await.unwrap();
    assert_says(
        mock.last_body(),
        &[
            "data:image/png;base64,AQID",
            "sealed",
            "a summary",
            "approval_required",
        ],
    );
}

#[test]
fn a_transcript_that_is_newer_damaged_or_anothers_is_refused() {
    let saved = include_str!("../../../../tests/frozen/v1/transcript.json");
    for (text, cause) in [
        (
            saved.replace(r#""version": 1"#, r#""version": 2"#),
            "upgrade the program",
        ),
        (
            saved.replace(r#""call_id": "b""#, r#""call_id": "z""#),
            "do not pair up",
        ),
        (saved[..saved.len() / 2].to_owned(), "EOF"),
        ("[]".to_owned(), "no `version`"),
    ] {
        assert_says(Transcript::from_json(&text).unwrap_err(), &[cause]);
    }
    let session = registry([]).session_for(Caller::new("user-8"));
    let refused = Agent::new(Script::new())
        .load(Transcript::from_json(saved).unwrap(), session)
        .unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Transcript);
}

#[tokio::test]
async fn a_run_waits_for_approval_and_repeats_no_other_call() {
    for (decision, read) in [
        (Decision::Approve, "refunded 7"),
        (Decision::Deny("Too late.".into()), "Too late."),
    ] {
        let turn = Said::call("a", "add", r#"{"a":1}"#)
            .and_call("b", "refund", r#"{"order":7}"#)
            .thinking();
        let mock = Mock::new(Protocol::Messages).say(turn).say("Done.");
        let tools = registry([add_tool(), refund_tool()]);
        let mut conversation = Agent::new(mock.in_memory()).conversation(&tools).unwrap();
        let waiting = conversation.send("Refund.").await.unwrap();
        let still_waiting = conversation.resume().await.unwrap();
        assert_eq!(
            (waiting.stop(), waiting.approval_ids()),
            (Stop::Approval, still_waiting.approval_ids())
        );

        tools
            .approvals()
            .decide(waiting.approval_ids()[0], decision)
            .await
            .unwrap();
        let answer = conversation.resume().await.unwrap();
        assert_eq!(
            (answer.stop(), answer.calls().len(), mock.bodies().len()),
            (Stop::Done, 1, 2)
        );
        assert_says(mock.last_body(), &[read]);
    }
}

#[tokio::test]
async fn an_approver_is_asked_in_the_middle_of_a_run() {
    let agent = Agent::new(Script::new().call("refund", r#"{"order": 7}"#).say("Done."));
    let answer = agent
        .run("Refund.", [refund_tool()])
        .with_approver(|_| async { Decision::Approve })
        .await
        .unwrap();
    assert_eq!(texts(&answer), ["refunded 7"]);
}

#[tokio::test]
async fn a_tool_asks_the_user_in_the_middle_of_a_run() {
    let seat = toolwright::Tool::from_fn(
        "seat",
        "Pick a seat.",
        |_: serde_json::Value, call| async move { call.ask::<String>("Which?").await },
    );
    let agent = Agent::new(Script::new().call("seat", "{}").say("Done."));
    let run = agent
        .run("Seat me.", [seat])
        .with_asker(|_| async { Ok(Some(serde_json::json!({"answer": "14C"}))) });
    assert_eq!(texts(&run.await.unwrap()), ["14C"]);
}

#[tokio::test]
async fn history_choices_apply_from_the_next_prompt() {
    for protocol in PROTOCOLS {
        let mock = Mock::new(protocol)
            .say(pages(&["summary", "nothing", "first", "second"]))
            .say("Read.")
            .say("Yes.");
        let mut conversation = Agent::new(mock.in_memory())
            .conversation([page_tool()])
            .unwrap();
        conversation.send("Read.").await.unwrap();
        assert_eq!(mock.last_body().to_string().matches("the whole").count(), 4);
        conversation.send("Sure?").await.unwrap();
        assert_eq!(mock.last_body().to_string().matches("the whole").count(), 1);
        assert_says(
            mock.last_body(),
            &[
                "a summary",
                "no longer kept",
                "has replaced",
                "the whole second page",
            ],
        );
    }
}

#[tokio::test]
async fn history_that_a_provider_has_signed_is_not_shortened() {
    let mock = Mock::new(Protocol::Messages)
        .say(pages(&["summary"]))
        .say(pages(&["nothing"]).thinking())
        .say("Read.")
        .say("Yes.");
    let mut conversation = Agent::new(mock.in_memory())
        .conversation([page_tool()])
        .unwrap();
    conversation.send("Read.").await.unwrap();
    conversation.send("Sure?").await.unwrap();
    assert_says(
        mock.last_body(),
        &["the whole summary page", "no longer kept"],
    );
}

#[tokio::test]
async fn a_conversation_has_its_callers_tools_and_its_sessions_context() {
    /// Name the shop.
    #[tool(manual, requires(shop))]
    async fn name(shop: &str) -> String {
        shop.to_owned()
    }
    let hidden = refund_tool().with_policy(toolwright::Policy::new().roles(["manager"]));
    let session = Registry::builder()
        .tools([name_tool(), hidden])
        .build()
        .unwrap()
        .session();
    session.insert("shop", String::from("Tea & Co"));
    let script = Script::new()
        .call("name", "{}")
        .then(|query| Ok(toolwright_agent::Turn::new(query.tools().len().to_string())));
    let answer = Agent::new(script)
        .run("Where am I?", &session)
        .await
        .unwrap();
    assert_eq!((texts(&answer), answer.text()), (vec!["Tea & Co"], "1"));
}

#[tokio::test]
async fn an_approval_is_used_once_however_often_its_transcript_is_resumed() {
    let agent = Agent::new(
        Script::new()
            .call("refund", r#"{"order": 7}"#)
            .say("Done.")
            .say("Unsure."),
    );
    let waiting = agent.run("Refund.", [refund_tool()]).await.unwrap();
    let tools = waiting.session().registry();
    let saved = waiting.transcript();
    tools
        .approvals()
        .decide(waiting.approval_ids()[0], Decision::Approve)
        .await
        .unwrap();
    let as_another = agent
        .load(saved.clone(), tools.session())
        .unwrap()
        .resume()
        .await;
    assert_eq!(as_another.unwrap_err().kind(), ErrorKind::Transcript);

    let mut first = agent.load(saved.clone(), tools).unwrap();
    let cancelled = toolwright::Cancellation::new();
    cancelled.cancel();
    assert_eq!(
        first
            .resume()
            .with_cancellation(cancelled)
            .await
            .unwrap()
            .stop(),
        Stop::Cancelled
    );
    assert_eq!(texts(&first.resume().await.unwrap()), ["refunded 7"]);
    let second = agent
        .load(saved.clone(), tools)
        .unwrap()
        .resume()
        .await
        .unwrap();
    assert_says(
        results(second.transcript())[0].text(),
        &["may have run already"],
    );
    assert!(tools.approvals().pending().await.unwrap().is_empty());
}

#[tokio::test]
async fn no_call_is_made_when_its_checkpoint_cannot_be_saved() {
    let log = toolwright::testing::AuditLog::default();
    let tools = Registry::builder()
        .tool(add_tool())
        .audit(log.clone())
        .build()
        .unwrap();
    let run = Agent::new(Script::new().call("add", r#"{"a": 1}"#)).run("Add.", tools);
    let error = run
        .with_checkpoint(async |_| Err("the disk is full".into()))
        .await
        .unwrap_err();
    assert_eq!(
        (error.kind(), log.records().len()),
        (ErrorKind::Checkpoint, 0)
    );
    assert_says(
        error,
        &["no call of this turn was made", "the disk is full"],
    );
}

#[tokio::test]
async fn a_transcript_stays_in_its_tenant() {
    let agent = Agent::new(Mock::new(Protocol::Chat).say("Hello.").in_memory());
    let tools = registry([add_tool()]);
    let session = |tenant: &str| tools.session_for(Caller::new("user-7").with_tenant(tenant));
    let saved = agent
        .run("Hello?", session("north"))
        .await
        .unwrap()
        .transcript()
        .to_json();
    let load = |session| agent.load(Transcript::from_json(&saved).unwrap(), session);
    assert!(load(session("north")).is_ok());
    assert!(
        load(session("south")).is_err() && load(tools.session_for(Caller::new("user-7"))).is_err()
    );
}

#[tokio::test]
async fn the_transcript_of_a_caller_without_a_tenant_is_of_no_tenant() {
    let agent = Agent::new(Mock::new(Protocol::Chat).say("Hello.").in_memory());
    let tools = registry([add_tool()]);
    let plain = Caller::new("user-7");
    let saved = agent
        .run("Hello?", tools.session_for(plain.clone()))
        .await
        .unwrap()
        .transcript()
        .to_json();
    let load = |caller| {
        agent.load(
            Transcript::from_json(&saved).unwrap(),
            tools.session_for(caller),
        )
    };
    assert!(load(plain.clone()).is_ok() && load(plain.with_tenant("north")).is_err());
}
