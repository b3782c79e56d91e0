//! Many sessions that call at once, and go wrong in every way. Each checks that it only ever gets
//! its own values, cache entries and artifacts.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{
    Call, Caller, Cancellation, ErrorKind, Outcome, Progress, Registry, RegistryBuilder, Request,
    Session, ToolError, tool,
};

/// How many sessions call at once.
pub const SESSIONS: usize = 100;

/// Store the caller's name.
#[tool(manual, provides(owner))]
async fn claim(#[call] call: &Call) -> String {
    call.caller().id().to_owned()
}

/// Read the stored name.
#[tool(manual, requires(owner))]
fn owner(owner: &str) -> &str {
    owner
}

/// Give the caller's name, for arguments that all callers send.
#[tool(manual, read_only, cache = "1h")]
async fn cached(key: usize, #[call] call: &Call) -> Value {
    json!([key, call.caller().id()])
}

/// Fail at the first attempt.
#[tool(manual, idempotent, retries = 2)]
async fn flaky(#[call] call: &Call) -> Result<u32, ToolError> {
    if call.attempt() == 1 {
        Err(ToolError::failed("Busy."))
    } else {
        Ok(call.attempt())
    }
}

/// Panic, without the hook's message.
#[tool(manual)]
fn crash() {
    std::panic::resume_unwind(Box::new("kaboom"));
}

/// Never finish.
#[tool(manual, timeout = "1ms")]
async fn stall() {
    std::future::pending().await
}

/// Say that it has begun, and wait to be cancelled.
#[tool(manual, timeout = "1h")]
async fn wait(#[call] call: &Call) {
    call.report(Progress::new(0));
    std::future::pending().await
}

/// Read a file.
#[tool(manual)]
async fn read(id: &str, #[call] call: &Call) -> Result<String, ToolError> {
    Ok(String::from_utf8(call.artifacts().read(id).await?.1)?)
}

/// A builder with the workload's tools.
pub fn builder() -> RegistryBuilder {
    let tools = [
        claim_tool(),
        owner_tool(),
        cached_tool(),
        flaky_tool(),
        crash_tool(),
        stall_tool(),
        wait_tool(),
        read_tool(),
    ];
    let backoff =
        toolwright::Policy::new().backoff(Duration::from_millis(1), Duration::from_millis(1));
    Registry::builder()
        .tools(tools)
        .policy(backoff)
        .limits(toolwright::Limits::default().with_cache_entries(500))
}

/// The sessions, each with one file.
pub struct Workload {
    sessions: Vec<Session>,
    files: Vec<String>,
}

impl Workload {
    /// Opens the sessions on a registry from [`builder`].
    pub async fn new(registry: &Registry) -> Arc<Self> {
        let sessions: Vec<_> = (0..SESSIONS)
            .map(|number| registry.session_for(Caller::new(format!("user-{number}"))))
            .collect();
        let mut files = Vec::new();
        for session in &sessions {
            files.push(
                session
                    .artifacts()
                    .save("name.txt", "text/plain", session.caller().id())
                    .await
                    .unwrap()
                    .id()
                    .to_owned(),
            );
        }
        Arc::new(Self { sessions, files })
    }

    /// Makes ten calls in each session for each round, and tells `heard` of every outcome.
    pub async fn run(
        self: &Arc<Self>,
        rounds: std::ops::Range<usize>,
        heard: impl Fn(&Outcome) + Clone + Send + Sync + 'static,
    ) {
        let mut running = tokio::task::JoinSet::new();
        for number in 0..SESSIONS {
            let workload = self.clone();
            let rounds = rounds.clone();
            let heard = heard.clone();
            running.spawn(async move {
                for round in rounds {
                    workload.round(number, round).await.iter().for_each(&heard);
                }
            });
        }
        running.join_all().await;
    }

    async fn round(&self, number: usize, round: usize) -> Vec<Outcome> {
        let session = &self.sessions[number];
        let switch = Cancellation::new();
        let name = json!(session.caller().id());
        let key = round / 2;
        let cancelled = Request::new("wait", "")
            .with_cancellation(switch.clone())
            .with_events(move |_| switch.cancel());
        let (requests, wanted): (Vec<_>, Vec<_>) = [
            (Request::new("owner", ""), Ok(name.clone())),
            (
                Request::new("cached", json!({"key": key})),
                Ok(json!([key, name])),
            ),
            (Request::new("flaky", ""), Ok(json!(2))),
            (Request::new("crash", ""), Err(ErrorKind::Panicked)),
            (Request::new("stall", ""), Err(ErrorKind::Timeout)),
            (cancelled, Err(ErrorKind::Cancelled)),
            (
                Request::new("read", json!({"id": self.files[number]})),
                Ok(name.clone()),
            ),
            (
                Request::new("read", json!({"id": self.files[(number + 1) % SESSIONS]})),
                Err(ErrorKind::InvalidArguments),
            ),
            (Request::new("missing", ""), Err(ErrorKind::UnknownTool)),
        ]
        .into_iter()
        .unzip();
        let mut outcomes = vec![session.call("claim", "").await];
        outcomes.extend(session.send_all(requests).await);
        let got: Vec<_> = outcomes
            .iter()
            .map(|outcome| outcome.clone().into_result().map_err(|error| error.kind()))
            .collect();
        assert_eq!((&got[0], &got[1..]), (&Ok(name), &wanted[..]));
        assert_eq!(
            outcomes
                .iter()
                .find_map(Outcome::audit_error)
                .map(ToString::to_string),
            None
        );
        outcomes
    }
}
