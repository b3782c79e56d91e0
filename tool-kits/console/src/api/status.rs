use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::App;

const MOST_PROBLEMS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    /// Of Toolwright.
    version: &'static str,
    /// Whom calls are made for.
    caller: String,
    /// It changes whenever the tools do.
    revision: u64,
    has_chat: bool,
    /// Why there is none, if the application has said.
    why_no_chat: Option<String>,
    /// The first 200 of what the application cannot load, such as a broken tool file.
    problems: Vec<String>,
    has_history: bool,
    /// Null unless the application has switched it on.
    editing: Option<EditingStatus>,
    most_upload_bytes: usize,
}

#[derive(Serialize, JsonSchema)]
struct EditingStatus {
    folder: String,
    /// Of the files that it takes, such as `py`.
    endings: Vec<String>,
}

pub(super) async fn show(State(app): State<App>) -> Json<Status> {
    let console = &app.console;
    let mut problems = (console.problems)();
    problems.truncate(MOST_PROBLEMS);
    let served = app.console.served.borrow();
    Json(Status {
        version: env!("CARGO_PKG_VERSION"),
        caller: console.caller.id().to_owned(),
        revision: served.revision,
        has_chat: console.agent.is_some(),
        why_no_chat: console.why_no_agent.clone(),
        problems,
        has_history: console.store.is_some(),
        editing: console.editing.as_ref().map(|editing| EditingStatus {
            folder: editing.folder.display().to_string(),
            endings: editing
                .languages
                .iter()
                .map(|language| language.ending().to_owned())
                .collect(),
        }),
        most_upload_bytes: served.registry.limits().artifact_bytes(),
    })
}
