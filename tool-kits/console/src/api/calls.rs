//! Calling a tool directly.

use std::time::Instant;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::Response;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::{Channel, Origin, Record, Request};

use super::events::Event;
use super::files::Code;
use super::{App, Refusal, Result};

/// The agent that a test of unsaved code comes from. Unlike a note, it is on the record of a refused call too.
const TESTER: &str = "console-test";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallRequest {
    tool: String,
    /// An object, or a string with the text that a model might write.
    #[schemars(with = "Option<Value>")]
    arguments: Option<Box<RawValue>>,
    /// Unsaved code, whose tool is there for this call alone. It really runs, and is recorded as a `draft`.
    draft: Option<Code>,
}

/// The calls that a draft makes have its origin, but are of saved tools.
pub(super) fn is_of_draft(record: &Record) -> bool {
    record.origin().agent() == Some(TESTER) && record.parent_id().is_none()
}

pub(super) async fn make(
    State(app): State<App>,
    Path(id): Path<String>,
    Json(call): Json<CallRequest>,
) -> Result<Response> {
    let (mut session, _) = app.session(&id)?;
    let mut origin = Origin::new(Channel::Direct);
    if let Some(Code { file, code, was }) = call.draft {
        let file = app.editing()?.file(&file)?;
        let tool = file.load(&code).await.tool?;
        let registry = file.registry_with(session.registry(), Some(tool))?;
        app.editing()?
            .check_policy_is_kept(was.as_deref(), &file, &registry)?;
        session = session.with_registry(registry);
        if session
            .registry()
            .policy_of(file.tool_name())
            .is_some_and(|policy| policy.is_remote())
        {
            let message =
                "It is a task, and a worker has only the saved code. Save it, and then run it.";
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, message));
        }
        origin = origin.with_agent(TESTER);
    }
    let written = call.arguments.as_deref().map_or("{}", RawValue::get);
    let kind = super::tools::kind_of(session.registry(), &call.tool);
    let request = Request::new(
        call.tool,
        serde_json::from_str(written).unwrap_or_else(|_| written.to_owned()),
    )
    .with_kind(kind);
    app.start(None, async move |run| {
        let sink = run.clone();
        let asker = run.clone();
        let approver = run.clone();
        let mut request = request
            .with_origin(origin)
            .with_cancellation(run.cancellation())
            .with_events(move |event| {
                Event::of_tool(event)
                    .into_iter()
                    .for_each(|event| sink.emit(event))
            });
        if !session.registry().has_approver() {
            request = request.with_approver(move |approval| approver.clone().approve(approval));
        }
        request = request.with_asker(move |question| asker.clone().ask(question));
        let start = Instant::now();
        let outcome = session.send(request).await;
        run.emit(Event::Outcome {
            seconds: start.elapsed().as_secs_f64(),
            outcome: Box::new((&outcome).into()),
        });
    })
}
