//! The JSON API. One table gives both its router and its OpenAPI description.

mod artifacts;
mod calls;
mod chat;
mod events;
mod files;
mod history;
mod operation;
mod outcome;
mod refusal;
mod runs;
mod sessions;
mod status;
mod tools;
mod usage;

use std::ops::Deref;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::middleware::map_response;
use axum::routing::get;
use axum::{Json, Router};
use http::{Method, StatusCode};
use toolwright::Session;

use crate::Console;
use crate::editing::MOST_FILE_BYTES;
use operation::Operation;
pub(crate) use refusal::Refusal;

pub(crate) const PREFIX: &str = "/api/v1";

type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone)]
pub(crate) struct App(Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) console: Console,
    sessions: sessions::Sessions,
    runs: runs::Runs,
    upload_problems: artifacts::UploadProblems,
}

impl App {
    pub(crate) fn new(console: Console) -> Self {
        Self(Arc::new(Shared {
            console,
            sessions: sessions::Sessions::new(),
            runs: runs::Runs::default(),
            upload_problems: artifacts::UploadProblems::new(),
        }))
    }

    /// For what belongs to the caller, and to none of their sessions.
    fn any_session(&self) -> Session {
        self.console
            .registry()
            .session_for(self.console.caller.clone())
    }
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub(crate) fn router(app: &App) -> Router<App> {
    // Room for the largest arguments and code, escaped.
    let most_bytes = app
        .console
        .registry()
        .limits()
        .argument_bytes()
        .saturating_add(MOST_FILE_BYTES)
        .saturating_mul(3);
    operations()
        .into_iter()
        .fold(Router::new(), |router, operation| {
            router.route(operation.path, operation.handler)
        })
        .route(
            "/openapi.json",
            get(async || Json(operation::describe(&operations()))),
        )
        .fallback(async || {
            Refusal::new(
                StatusCode::NOT_FOUND,
                "There is no such route. See openapi.json.",
            )
        })
        .layer(DefaultBodyLimit::max(most_bytes))
        .layer(map_response(move |response| {
            refusal::in_our_form(response, most_bytes)
        }))
}

#[rustfmt::skip]
fn operations() -> Vec<Operation> {
    let get = &Method::GET;
    let post = &Method::POST;
    let put = &Method::PUT;
    let delete = &Method::DELETE;
    vec![
        Operation::new(get, "/status", status::show).gives::<status::Status>()
            .named("getStatus", "What this console offers"),
        Operation::new(get, "/tools", tools::list).gives::<tools::Catalogue>()
            .named("listTools", "The caller's tools, prompts and resources"),
        Operation::new(get, "/tools/{tool}", tools::show).gives::<tools::ToolDetail>()
            .named("getTool", "One tool, with its schemas, policy and declarations"),
        Operation::new(get, "/findings", tools::findings).gives::<tools::Findings>()
            .named("listFindings", "The errors and warnings of `check`, for all tools together"),

        Operation::new(post, "/sessions", sessions::open).gives::<sessions::SessionState>()
            .named("openSession", "Start a session, which holds context and one chat"),
        Operation::new(get, "/sessions/{session}", sessions::show).gives::<sessions::SessionState>()
            .named("getSession", "Its context, and the caller's files"),
        Operation::new(delete, "/sessions/{session}/context/{key}", sessions::forget)
            .named("forgetContext", "Drop a context value"),
        Operation::new(post, "/sessions/{session}/calls", calls::make).takes::<calls::CallRequest>().streams()
            .named("callTool", "Call a tool, or unsaved code"),
        Operation::new(post, "/sessions/{session}/chat", chat::send).takes::<chat::Message>().streams()
            .named("sendMessage", "Have the agent answer a message"),
        Operation::new(get, "/sessions/{session}/chat", chat::replay).streams()
            .named("replayChat", "The chat's events so far"),
        Operation::new(delete, "/sessions/{session}/chat", chat::clear)
            .named("clearChat", "Start the chat anew, with the tools as they are now"),
        Operation::new(post, "/sessions/{session}/chat/restore", chat::restore)
            .named("restoreChat", "Go back to the chat that was last cleared"),

        Operation::new(post, "/runs/{run}/cancel", runs::cancel)
            .named("cancelRun", "Cancel a call or an answer, as closing its stream does"),
        Operation::new(post, "/runs/{run}/decisions", runs::decide).takes::<runs::Verdict>()
            .named("decide", "Answer an `approval` event"),
        Operation::new(post, "/runs/{run}/answers", runs::answer).takes::<runs::Answer>()
            .named("answer", "Answer a `question` event"),

        Operation::new(post, "/sessions/{session}/artifacts", artifacts::upload).asks::<artifacts::Upload>()
            .takes_bytes().gives::<artifacts::ArtifactFacts>()
            .named("uploadArtifact", "Upload a file"),
        Operation::new(get, "/artifacts/{artifact}", artifacts::download).gives_bytes()
            .named("downloadArtifact", "A file's bytes, in a form that no browser runs"),
        Operation::new(delete, "/artifacts/{artifact}", artifacts::remove)
            .named("deleteArtifact", "Delete a file"),

        Operation::new(get, "/files", files::list).gives::<files::Files>()
            .named("listFiles", "The files in the tools folder"),
        Operation::new(get, "/files/{file}", files::read).gives::<files::FileText>()
            .named("readFile", "A file's code and version"),
        Operation::new(put, "/files/{file}", files::save).takes::<files::Save>().gives::<files::Saved>()
            .named("saveFile", "Save a file and make its tool live; 409 if it has changed, 422 if it is no tool"),
        Operation::new(delete, "/files/{file}", files::delete).asks::<files::Version>()
            .named("deleteFile", "Delete a file and its tool; 409 if it has changed, 422 if a setting names the tool"),
        Operation::new(post, "/drafts", files::check).takes::<files::Code>().gives::<files::Checked>()
            .named("checkDraft", "The tool that unsaved code would give"),

        Operation::new(get, "/history/calls", history::list).asks::<history::Search>().gives::<history::RecordPage>()
            .named("listCalls", "A page of the audit trail, newest first"),
        Operation::new(get, "/history/calls/{call}", history::show).gives::<history::RecordDetail>()
            .named("getCall", "All that is recorded of one call"),
        Operation::new(get, "/history/tools", usage::tally).gives::<usage::Tallies>()
            .named("countCalls", "Calls and errors for each tool"),
        Operation::new(get, "/history/usage", usage::show).asks::<usage::Which>().gives::<usage::Usage>()
            .named("getUsage", "Latency, repairs and faults in a tool's latest 1,000 calls"),
    ]
}

fn timestamp(time: std::time::SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}
