//! Calls that outlive their request: tasks, and calls that wait for an answer in the stateless revision.
//!
//! A job stays in the process that began it, so its tool runs once. Other processes see its snapshot on the board.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use toolwright::{Caller, ErrorKind, Progress};
use toolwright_common::hex;

use super::board::{self, pause_before_next_look};
use super::forms::{self, Answer};
use super::lifecycle::{Phase, Running};
use super::message::{Failure, Reply, Request};
use super::quota::{Quota, Share};
use super::run::{Run, question_id, send_progress};
use super::service::{Exchange, Service};
use super::tasks;
use crate::json::Object;
use crate::lock;

/// How long a job's result can be had.
pub(super) const KEPT_FOR: Duration = Duration::from_secs(60 * 60);
/// For the results that are kept in memory, because there is no store.
const MOST_KEPT_BYTES: usize = 64 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(500);
const HEARTBEAT: Duration = Duration::from_secs(5);
/// After this long without a heartbeat, a job's process is suspected to have died.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// A silence counts once it has lasted this long while the store takes writes.
const CONFIRMED_AFTER: Duration = Duration::from_secs(15);
const MOST_PARSED_BYTES: usize = 64 << 10;
const STATE_PREFIX: &str = "job.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct End {
    pub(super) reply: Reply,
    pub(super) error_kind: Option<ErrorKind>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Snapshot {
    /// A digest of the request, which one that brings an answer must repeat.
    request: String,
    pub(super) created_at: SystemTime,
    pub(super) updated_at: SystemTime,
    pub(super) questions: BTreeMap<String, Object>,
    questions_so_far: usize,
    pub(super) progress: Option<Progress>,
    pub(super) end: Option<End>,
}

#[derive(Default)]
pub(super) struct Jobs {
    pub(super) quota: Quota,
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    /// By their keys on the board. A snapshot shows here only after it has been put there.
    jobs: HashMap<String, Job>,
    /// The oldest first, each with the time of its end and its size.
    ended: VecDeque<(String, Instant, usize)>,
    ended_bytes: usize,
}

struct Job {
    id: String,
    /// The same for all of a caller's jobs that have the same request.
    likeness: String,
    snapshots: watch::Receiver<Option<Snapshot>>,
}

fn name_on_board(id: &str) -> String {
    format!("job/{id}")
}

/// It is salted with an id, which for a job is not stored, so that it gives no way to guess a secret argument.
pub(super) fn digest(id: &str, request: &Request) -> String {
    let params = &request.params;
    let text = params.arguments.as_ref().map_or("{}", |json| json.get());
    // A client may spell short arguments anew. Long ones would take too much memory to parse.
    let parsed = (text.len() <= MOST_PARSED_BYTES).then(|| serde_json::from_str(text).ok());
    let mut arguments = parsed.flatten().unwrap_or_else(|| Value::from(text));
    arguments.sort_all_objects();
    let all = json!([id, request.method, params.name, params.uri, arguments]);
    hex(&hmac_sha256::Hash::hash(all.to_string().as_bytes()))
}

pub(super) fn another_calls_state() -> Failure {
    Failure::invalid_params(
        "this `requestState` belongs to another call; send it back as it was given, with the same name and arguments",
    )
}

fn likeness(exchange: &Exchange) -> String {
    digest(&board::key(&exchange.caller, ""), &exchange.request)
}

pub(super) async fn start(
    exchange: &Exchange,
    run: Arc<Run>,
    work: Pin<Box<impl Future<Output = End> + Send + 'static>>,
    held: (Running, Share),
    task_at: Option<Instant>,
) -> Reply {
    run.detach();
    let id = run.id().to_owned();
    let (published, mut snapshots) = watch::channel(None);
    let key = board::key(&exchange.caller, &name_on_board(&id));
    let job = Job {
        id: id.clone(),
        likeness: likeness(exchange),
        snapshots: snapshots.clone(),
    };
    lock(&exchange.service.jobs.own)
        .jobs
        .insert(key.clone(), job);
    let request = digest(&id, &exchange.request);
    tokio::spawn(async move {
        let (ending, end) = watch::channel(None);
        let working = async {
            ending.send_replace(Some(work_until_cancelled(&run, work).await));
        };
        let ((), kept_bytes) = tokio::join!(working, publish(&run, request, end, &published));
        run.service.jobs.retire(key, kept_bytes);
        drop(held);
    });
    drop(snapshots.wait_for(Option::is_some).await);
    follow(exchange, &id, &[], task_at).await
}

async fn work_until_cancelled(run: &Run, mut work: impl Future<Output = End> + Unpin) -> End {
    let cancellation = run
        .service
        .board
        .listen(&run.caller, &format!("cancel/{}", run.id()));
    tokio::select! {
        end = &mut work => return end,
        _ = cancellation.heard() => {}
        () = run.service.lifecycle.reaches(Phase::Cancelling) => {}
    }
    run.cancellation.cancel();
    work.await
}

/// Keeps the job's snapshot current until its end. It gives the size of the result, if that is not in a store.
async fn publish(
    run: &Run,
    request: String,
    mut end: watch::Receiver<Option<End>>,
    published: &watch::Sender<Option<Snapshot>>,
) -> Option<usize> {
    let service = &run.service;
    let created_at = SystemTime::now();
    let mut written: Option<Snapshot> = None;
    let mut failed_at = None;
    loop {
        let (questions, questions_so_far) = run.questions();
        let mut snapshot = Snapshot {
            request: request.clone(),
            created_at,
            updated_at: written
                .as_ref()
                .map_or(created_at, |written| written.updated_at),
            questions,
            questions_so_far,
            progress: run.progress(),
            end: end.borrow_and_update().clone(),
        };
        if written.as_ref() != Some(&snapshot)
            || snapshot
                .updated_at
                .elapsed()
                .is_ok_and(|age| age > HEARTBEAT)
        {
            snapshot.updated_at = SystemTime::now();
            let is_written = service
                .board
                .write(&run.caller, &name_on_board(run.id()), &snapshot, KEPT_FOR)
                .await
                .is_ok();
            let bytes = snapshot.end.as_ref().map(|end| {
                1024 + end
                    .reply
                    .as_ref()
                    .map_or(0, |result| result.as_json().len())
            });
            written = is_written.then(|| snapshot.clone());
            published.send_replace(Some(snapshot));
            if bytes.is_some()
                && (is_written
                    || failed_at.get_or_insert_with(Instant::now).elapsed() > LONGEST_SILENCE)
            {
                return bytes.filter(|_| !is_written || !service.board.is_shared());
            }
        }
        tokio::select! {
            () = run.changed.notified() => {}
            Ok(()) = end.changed() => {}
            () = sleep(LOOK_EVERY) => {}
        }
    }
}

impl Jobs {
    fn retire(&self, key: String, kept_bytes: Option<usize>) {
        let mut own = lock(&self.own);
        let Some(bytes) = kept_bytes else {
            own.jobs.remove(&key);
            return;
        };
        while let Some((_, ended_at, _)) = own.ended.front()
            && (ended_at.elapsed() > KEPT_FOR || own.ended_bytes + bytes > MOST_KEPT_BYTES)
            && let Some((oldest, _, size)) = own.ended.pop_front()
        {
            own.jobs.remove(&oldest);
            own.ended_bytes -= size;
        }
        own.ended.push_back((key, Instant::now(), bytes));
        own.ended_bytes += bytes;
    }
}

/// Looks at a job of the caller's, in whichever process it runs.
pub(super) struct Watcher<'a> {
    service: &'a Service,
    caller: &'a Caller,
    id: &'a str,
    own: Option<watch::Receiver<Option<Snapshot>>>,
    since: Instant,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(exchange: &'a Exchange, id: &'a str) -> Self {
        let key = board::key(&exchange.caller, &name_on_board(id));
        let own = lock(&exchange.service.jobs.own)
            .jobs
            .get(&key)
            .map(|job| job.snapshots.clone());
        Self {
            service: &exchange.service,
            caller: &exchange.caller,
            id,
            own,
            since: Instant::now(),
        }
    }

    pub(super) async fn look(&mut self) -> Result<Snapshot, Failure> {
        if let Some(snapshot) = self
            .own
            .as_mut()
            .and_then(|own| own.borrow_and_update().clone())
        {
            return Ok(snapshot);
        }
        let snapshot = self
            .service
            .board
            .read::<Snapshot>(self.caller, &name_on_board(self.id))
            .await?;
        let mut snapshot = snapshot.ok_or_else(unknown)?;
        if snapshot.end.is_none()
            && snapshot
                .updated_at
                .elapsed()
                .is_ok_and(|age| age > LONGEST_SILENCE)
            && self.is_silence_confirmed(snapshot.updated_at).await?
        {
            let failure = Failure::internal(
                "the process that ran this call has died; the call may have done part of its work",
            );
            snapshot.end = Some(End {
                reply: Err(failure),
                error_kind: None,
            });
        }
        Ok(snapshot)
    }

    /// While the store refuses writes, a living process is silent too.
    async fn is_silence_confirmed(&self, since: SystemTime) -> Result<bool, Failure> {
        let board = &self.service.board;
        let name = format!(
            "silence/{}/{}",
            self.id,
            humantime::format_rfc3339_nanos(since)
        );
        match board.read::<SystemTime>(self.caller, &name).await? {
            Some(noticed_at) => Ok(noticed_at.elapsed().is_ok_and(|age| age > CONFIRMED_AFTER)),
            None => board
                .write(self.caller, &name, &SystemTime::now(), KEPT_FOR)
                .await
                .map(|()| false),
        }
    }

    async fn pause(&mut self) {
        if let Some(own) = &mut self.own
            && !matches!(timeout(LOOK_EVERY, own.changed()).await, Ok(Err(_)))
        {
            return;
        }
        pause_before_next_look(self.since).await;
    }

    /// Waits a little for the job's process to act, so that the client's next look shows it.
    pub(super) async fn wait_briefly_until(&mut self, holds: impl Fn(&Snapshot) -> bool) {
        let waiting = async {
            while self
                .look()
                .await
                .is_ok_and(|snapshot| snapshot.end.is_none() && !holds(&snapshot))
            {
                self.pause().await;
            }
        };
        drop(timeout(Duration::from_secs(3), waiting).await);
    }

    pub(super) async fn cancel(&self) -> Result<(), Failure> {
        self.service
            .board
            .signal(self.caller, &format!("cancel/{}", self.id), "")
            .await
    }

    /// Hands over the request's answers to the open questions, and gives their keys.
    pub(super) async fn answer(
        &self,
        snapshot: &Snapshot,
        request: &Request,
    ) -> Result<Vec<String>, Failure> {
        let mut answered = Vec::new();
        for (key, json) in request.params.input_responses.iter().flatten() {
            if snapshot.questions.contains_key(key) && Answer::read(json.get()).is_some() {
                self.service
                    .take_answer(self.caller, &question_id(self.id, key), json.get())
                    .await?;
                answered.push(key.clone());
            }
        }
        Ok(answered)
    }
}

pub(super) fn unknown() -> Failure {
    Failure::invalid_params(
        "the server knows no such task or waiting call: it has expired, or its process has stopped; it may have done part of its work",
    )
}

/// The job that a request is made again for. Any other `requestState` is the id of an approval.
pub(super) fn meant_by(exchange: &Exchange) -> Result<Option<String>, Failure> {
    let params = &exchange.request.params;
    match &params.request_state {
        Some(state) if state.starts_with("approval") => Ok(None),
        Some(state) => match state
            .strip_prefix(STATE_PREFIX)
            .and_then(|rest| rest.split_once('.'))
        {
            Some((id, count)) if count.parse::<usize>().is_ok() => Ok(Some(id.to_owned())),
            _ => Err(Failure::invalid_params(
                "send `requestState` back as it was given",
            )),
        },
        None if params.input_responses.is_none() => Ok(None),
        // A client that has dropped the state must not start the tool again, if that can be helped.
        None => {
            let likeness = likeness(exchange);
            let asking_since = |job: &Job| {
                let snapshot = job.snapshots.borrow();
                snapshot
                    .as_ref()
                    .filter(|snapshot| !snapshot.questions.is_empty())
                    .map(|snapshot| snapshot.created_at)
            };
            let own = lock(&exchange.service.jobs.own);
            let alike = own.jobs.values().filter(|job| job.likeness == likeness);
            let newest = alike
                .filter_map(|job| Some((asking_since(job)?, &job.id)))
                .max();
            Ok(newest.map(|(_, id)| id.clone()))
        }
    }
}

/// The same request again gets the same result, and runs nothing.
pub(super) async fn resume(exchange: &Exchange, id: &str, task_at: Option<Instant>) -> Reply {
    let _running = exchange.service.lifecycle.hold();
    let mut watcher = Watcher::new(exchange, id);
    let snapshot = watcher.look().await?;
    if snapshot.request != digest(id, &exchange.request) {
        return Err(another_calls_state());
    }
    let answered = watcher.answer(&snapshot, &exchange.request).await?;
    follow(exchange, id, &answered, task_at).await
}

/// Waits for what the client must hear next: the result, a question, or that the call is a task.
async fn follow(
    exchange: &Exchange,
    id: &str,
    answered: &[String],
    task_at: Option<Instant>,
) -> Reply {
    let mut watcher = Watcher::new(exchange, id);
    let mut reported = None;
    loop {
        let snapshot = watcher.look().await?;
        if let Some(end) = snapshot.end {
            return end.reply;
        }
        let is_current = !answered
            .iter()
            .any(|key| snapshot.questions.contains_key(key));
        if is_current && !snapshot.questions.is_empty() {
            return Ok(forms::input_required(
                &snapshot.questions,
                &format!("{STATE_PREFIX}{id}.{}", snapshot.questions_so_far),
            ));
        }
        if is_current && task_at.is_some_and(|time| time <= Instant::now()) {
            return Ok(tasks::created(id, &snapshot));
        }
        if let (Some(token), Some(progress)) =
            (&exchange.request.meta.progress_token, &snapshot.progress)
            && snapshot.progress != reported
        {
            send_progress(&exchange.outbox, token, progress);
            reported = snapshot.progress;
        }
        let is_late = async {
            match task_at.filter(|time| *time > Instant::now()) {
                Some(time) => tokio::time::sleep_until(time).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = watcher.pause() => {}
            () = is_late => {}
            () = exchange.cancellation.cancelled() => {
                watcher.cancel().await?;
                return Err(Failure::internal("the call was cancelled"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::server::sessions::Settings;

    #[test]
    fn what_version_1_put_on_the_board_is_found_and_read() {
        let sample: Value = serde_json::from_str(
            &std::fs::read_to_string(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../tests/frozen/v1/mcp-board.json"
            ))
            .unwrap(),
        )
        .unwrap();
        let caller = Caller::new("clerk").with_tenant("north");
        let stored = |name| sample[board::key(&caller, name)].clone();
        for name in ["job/asking", "job/ended", "job/failed"] {
            let snapshot: Snapshot = serde_json::from_value(stored(name)).unwrap();
            assert_eq!(json!(snapshot), stored(name));
        }
        let settings: Settings = serde_json::from_value(stored("session/open")).unwrap();
        assert!(settings.can_ask);
    }
}
