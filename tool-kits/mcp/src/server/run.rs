//! A running call's link to its client: its progress, and its questions.
//!
//! The handshake revisions ask on the request's own stream. In 2026-07-28 the question is the request's result, and the
//! call waits as a [job](super::jobs) for the request to be made again.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use toolwright::{
    Approval, Caller, Cancellation, Decision, ErrorKind, Progress, Question, ToolError,
};
use toolwright_common::random_hex;

use super::forms::{self, APPROVAL, Answer};
use super::message::notification;
use super::service::{Client, Exchange, Outbox, Outgoing, Service};
use crate::json::{Members, Object};
use crate::lock;

const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);
/// Reports are left out while a slow client has no more room than this, which is kept for results.
const RESERVED_ROOM: usize = 8;

/// Starts the id of a call whose tool is read-only, and so the ids of its task and its questions.
pub(super) const READ_ONLY: &str = "read-";

pub(super) struct Run {
    pub(super) service: Arc<Service>,
    pub(super) caller: Caller,
    pub(super) client: Client,
    pub(super) cancellation: Cancellation,
    id: OnceLock<String>,
    state: Mutex<State>,
    /// Told when a question opens or closes.
    pub(super) changed: Notify,
    /// Its approval has been left to the approval store, so it is about to end without having run.
    pub(super) is_deferred: AtomicBool,
    /// The id of that approval.
    pub(super) stored_approval: OnceLock<String>,
    is_read_only: bool,
}

#[derive(Default)]
struct State {
    /// Absent once its request has been answered, and the call goes on as a job.
    outbox: Option<Outbox>,
    open: BTreeMap<String, Object>,
    used_keys: HashSet<String>,
    /// Answers that came with the first request.
    early_answers: Members,
    progress: Option<Progress>,
}

/// Why a question has no answer.
enum Silence {
    CannotAsk,
    NoAnswer,
}

impl Run {
    pub(super) fn new(exchange: &Exchange, is_read_only: bool) -> Arc<Self> {
        let params = &exchange.request.params;
        let early_answers = params
            .input_responses
            .clone()
            .filter(|_| params.request_state.is_none() && exchange.client.can_ask);
        Arc::new(Self {
            service: exchange.service.clone(),
            caller: exchange.caller.clone(),
            client: exchange.client,
            cancellation: Cancellation::new(),
            id: OnceLock::new(),
            state: Mutex::new(State {
                outbox: Some(exchange.outbox.clone()),
                early_answers: early_answers.unwrap_or_default(),
                ..State::default()
            }),
            changed: Notify::new(),
            is_deferred: AtomicBool::new(false),
            stored_approval: OnceLock::new(),
            is_read_only,
        })
    }

    pub(super) fn id(&self) -> &str {
        let mark = if self.is_read_only { READ_ONLY } else { "" };
        self.id.get_or_init(|| format!("{mark}{}", random_hex(16)))
    }

    /// From now on it sends nothing to its first request.
    pub(super) fn detach(&self) {
        lock(&self.state).outbox = None;
    }

    /// The questions that are open, and how many there have been.
    pub(super) fn questions(&self) -> (BTreeMap<String, Object>, usize) {
        let state = lock(&self.state);
        (state.open.clone(), state.used_keys.len())
    }

    pub(super) fn progress(&self) -> Option<Progress> {
        lock(&self.state).progress.clone()
    }

    pub(super) fn report(&self, progress: Progress, token: Option<&RawValue>) {
        let mut state = lock(&self.state);
        // The protocol demands that it rises, which it does not after a retry.
        if !progress.done().is_finite()
            || state
                .progress
                .as_ref()
                .is_some_and(|last| progress.done() <= last.done())
        {
            return;
        }
        if let (Some(outbox), Some(token)) = (&state.outbox, token) {
            send_progress(outbox, token, &progress);
        }
        state.progress = Some(progress);
    }

    pub(super) async fn ask(
        self: Arc<Self>,
        question: Question,
    ) -> Result<Option<Value>, ToolError> {
        let early = lock(&self.state).early_answers.remove(question.name());
        let answer = match early.and_then(|json| Answer::read(json.get())) {
            Some(answer) => Ok(answer),
            None => {
                self.put(question.name(), forms::of_question(&question))
                    .await
            }
        };
        let tool = question.tool();
        match answer {
            Ok(Answer::Accepted(content)) => Ok(Some(content)),
            Ok(Answer::Declined) => Ok(None),
            Err(Silence::NoAnswer) => Err(ToolError::failed(format!(
                "`{tool}` asked the user, and no answer came."
            ))
            .permanent()),
            Err(Silence::CannotAsk) => Err(ToolError::new(
                ErrorKind::Denied,
                format!(
                    "`{tool}` needs an answer from the user, and this MCP client cannot ask for one (it has no elicitation). Its question was: {}",
                    question.message()
                ),
            )),
        }
    }

    /// `None` leaves it in the approval store, where it outlives this process. Only a call that has not begun can wait there.
    pub(super) async fn approve(
        self: Arc<Self>,
        approval: Approval,
        is_for_requested_tool: bool,
    ) -> Option<Decision> {
        let can_be_stored = is_for_requested_tool && !approval.fingerprint().is_empty();
        if self.client.is_stateless
            && self.client.can_ask
            && can_be_stored
            && lock(&self.state).outbox.is_some()
        {
            self.is_deferred.store(true, SeqCst);
            return None;
        }
        Some(match self.put(APPROVAL, forms::of_approval(&approval)).await {
            Ok(answer) => answer.decision(&approval),
            Err(Silence::NoAnswer) => Decision::Deny("the user was asked, and no answer came.".to_owned()),
            Err(Silence::CannotAsk) => Decision::Deny(
                "it needs a person's approval, and this MCP client cannot ask for one (it has no elicitation). \
                Tell the user to make the call from a client that can.".to_owned()),
        })
    }

    async fn put(&self, name: &str, form: Object) -> Result<Answer, Silence> {
        if !self.client.can_ask {
            return Err(Silence::CannotAsk);
        }
        let key = self.unused_key(name);
        let id = question_id(self.id(), &key);
        let listener = self
            .service
            .board
            .listen(&self.caller, &format!("answer/{id}"));
        let _open = Open::new(self, key, &form);
        let asking = async {
            let outbox = lock(&self.state)
                .outbox
                .clone()
                .filter(|_| !self.client.is_stateless);
            let Some(outbox) = outbox else {
                return Some(listener.heard().await);
            };
            let request = notification(forms::METHOD, &form).with("id", &id);
            outbox
                .send(Outgoing::Interim(request.into_json()))
                .await
                .ok()?;
            Some(listener.heard().await)
        };
        let heard = tokio::time::timeout(LONGEST_WAIT, asking)
            .await
            .ok()
            .flatten();
        heard
            .and_then(|json| Answer::read(&json))
            .ok_or(Silence::NoAnswer)
    }

    /// No two questions of a call have one key, so a late answer is never taken for another's.
    fn unused_key(&self, name: &str) -> String {
        let used = &mut lock(&self.state).used_keys;
        let key = if used.contains(name) {
            format!("{name}-{}", used.len() + 1)
        } else {
            name.to_owned()
        };
        used.insert(key.clone());
        key
    }
}

pub(super) fn question_id(run_id: &str, key: &str) -> String {
    format!("{run_id}/{key}")
}

pub(super) fn send_progress(outbox: &Outbox, token: &RawValue, progress: &Progress) {
    if outbox.capacity() <= RESERVED_ROOM {
        return;
    }
    let params = Object::new()
        .with_json("progressToken", token.get())
        .with("progress", &progress.done())
        .with_some("total", progress.total().filter(|total| total.is_finite()))
        .with_some("message", progress.message());
    drop(outbox.try_send(Outgoing::Interim(
        notification("notifications/progress", &params).into_json(),
    )));
}

/// Lists a question as open, until it is dropped.
struct Open<'a> {
    run: &'a Run,
    key: String,
}

impl<'a> Open<'a> {
    fn new(run: &'a Run, key: String, form: &Object) -> Self {
        lock(&run.state).open.insert(key.clone(), form.clone());
        run.changed.notify_one();
        Self { run, key }
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        lock(&self.run.state).open.remove(&self.key);
        self.run.changed.notify_one();
    }
}
