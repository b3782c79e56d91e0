use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use tokio::runtime::Handle;
use tokio::time::Instant;
use toolwright_core::__private::{Canonical, Decoded, clip, head};

use crate::context::ContextValue;
use crate::id::{self, Digest};
use crate::registry::{Entry, Settings};
use crate::request::Options;
use crate::task::{ExistingTask, Task};
use crate::{Arguments, Cancellation, Origin, Outcome, Record, Repair, Secrets, Session, lock};

/// What the steps and attempts of one call share.
pub(crate) struct Passage {
    pub(crate) id: String,
    pub(crate) session: Session,
    pub(crate) tool: String,
    pub(crate) options: Box<Options>,
    pub(crate) origin: Origin,
    /// How many tool calls it is inside.
    pub(crate) depth: usize,
    /// Thrown when the call is cancelled, and when it ends.
    pub(crate) over: Cancellation,
    pub(crate) runtime: Option<Handle>,
    /// Set once an executor may have it.
    pub(crate) task: OnceLock<Arc<Task>>,
    pub(super) awaits_approval: AtomicBool,
    pub(crate) used_other_tools: AtomicBool,
    started: (SystemTime, Instant),
    /// The text as it came, for the record of a call that is never decoded.
    sent: Option<String>,
    decoded: OnceLock<Known>,
    context: OnceLock<Vec<ContextValue>>,
    tally: Mutex<Tally>,
}

struct Known {
    arguments: Box<Canonical>,
    pinned_secrets: Secrets,
    all_secrets: Secrets,
}

#[derive(Default)]
struct Tally {
    repairs: Vec<Repair>,
    notes: BTreeMap<String, String>,
    attempts: u32,
    provided: Vec<ContextValue>,
    /// The task that another call started and this one has waited for, with its attempts and its end.
    joined: Option<(Arc<Task>, u32, SystemTime)>,
}

impl Passage {
    pub(crate) fn new(
        session: Session,
        entry: Option<&Entry>,
        name: &str,
        arguments: &Arguments<'_>,
        mut options: Box<Options>,
    ) -> Self {
        let parent = options.parent.as_ref();
        let stoppers = options
            .cancellation
            .iter()
            .chain(parent.map(|parent| &parent.attempt.over))
            .cloned();
        let mut passage = Self {
            id: id::mint("call"),
            tool: entry.map_or_else(|| clip(name).into_owned(), |entry| entry.name().to_owned()),
            depth: parent.map_or(0, |parent| parent.passage.depth + 1),
            over: Cancellation::child_of(stoppers),
            origin: options.origin.take().unwrap_or_default(),
            runtime: Handle::try_current().ok(),
            task: OnceLock::new(),
            awaits_approval: AtomicBool::new(false),
            used_other_tools: AtomicBool::new(false),
            started: (SystemTime::now(), Instant::now()),
            sent: None,
            decoded: OnceLock::new(),
            context: OnceLock::new(),
            tally: Mutex::default(),
            session,
            options,
        };
        if let Some((task, _)) = passage.work() {
            (passage.id, passage.depth) = (task.call_id.clone(), task.depth);
        } else if passage.settings().audit.is_some() {
            // A call of an unknown name may have been meant for any tool.
            let takes_secrets = |entry: &Entry| entry.decoder.takes_secrets();
            let may_hold_secret = entry.map_or_else(
                || {
                    passage
                        .session
                        .registry()
                        .entries()
                        .any(|entry| takes_secrets(entry))
                },
                takes_secrets,
            );
            passage.sent =
                (!may_hold_secret).then(|| passage.for_record(arguments.text.to_string()));
        }
        passage
    }

    pub(crate) fn settings(&self) -> &Settings {
        self.session.registry().settings()
    }

    /// On a worker, the task and the number of this attempt.
    pub(crate) fn work(&self) -> Option<(&Task, u32)> {
        let Some(ExistingTask::Run(task, attempt)) = &self.options.existing_task else {
            return None;
        };
        Some((task, *attempt))
    }

    pub(crate) fn started_at(&self) -> SystemTime {
        self.started.0
    }

    pub(crate) fn attempts(&self) -> u32 {
        lock(&self.tally).attempts
    }

    pub(crate) fn note_task_end(&self, task: &Arc<Task>, attempts: u32, ended_at: SystemTime) {
        let mut tally = lock(&self.tally);
        if task.call_id == self.id {
            tally.attempts = attempts;
        } else {
            tally.joined = Some((task.clone(), attempts, ended_at));
        }
    }

    pub(super) fn note_decoded(&self, decoded: Decoded) {
        self.note_repairs(decoded.repairs);
        let Some(arguments) = decoded.arguments else {
            return;
        };
        let (mut pinned, mut all) = (Secrets::default(), self.secrets().clone());
        arguments.collect_secrets(true, &mut pinned);
        arguments.collect_secrets(true, &mut all);
        arguments.collect_secrets(false, &mut all);
        self.decoded.get_or_init(|| Known {
            arguments,
            pinned_secrets: pinned,
            all_secrets: all,
        });
    }

    pub(super) fn note_repairs(&self, repairs: Vec<Repair>) {
        lock(&self.tally).repairs.extend(repairs);
    }

    pub(super) fn note_context(&self, context: Vec<ContextValue>) {
        self.context.get_or_init(|| context);
    }

    pub(crate) fn note(&self, key: &str, text: String) {
        let text = self.for_record(text);
        lock(&self.tally).notes.insert(key.to_owned(), text);
    }

    pub(crate) fn notes(&self) -> BTreeMap<String, String> {
        lock(&self.tally).notes.clone()
    }

    pub(super) fn note_attempt(&self) {
        lock(&self.tally).attempts += 1;
    }

    pub(super) fn note_provided(&self, provided: Vec<ContextValue>) {
        lock(&self.tally).provided = provided;
    }

    pub(super) fn take_provided(&self) -> Vec<ContextValue> {
        std::mem::take(&mut lock(&self.tally).provided)
    }

    pub(crate) fn repairs(&self) -> Vec<Repair> {
        lock(&self.tally).repairs.clone()
    }

    /// Present once decoded, where a step asked for them.
    pub(crate) fn arguments(&self) -> Option<&Canonical> {
        self.decoded.get().map(|known| &*known.arguments)
    }

    pub(crate) fn context(&self) -> &[ContextValue] {
        self.context.get().map_or(&[], Vec::as_slice)
    }

    /// Every secret of this call and of the calls around it, which may have passed theirs on.
    pub(crate) fn secrets(&self) -> &Secrets {
        static NONE: Secrets = Secrets::new();
        let inherited = || {
            self.options
                .parent
                .as_ref()
                .map(|parent| parent.passage.secrets())
        };
        self.decoded
            .get()
            .map(|known| &known.all_secrets)
            .or_else(inherited)
            .unwrap_or(&NONE)
    }

    /// The secrets that the model has never seen.
    pub(super) fn pinned_secrets(&self) -> Option<&Secrets> {
        self.decoded.get().map(|known| &known.pinned_secrets)
    }

    pub(crate) fn arguments_digest(&self) -> Digest {
        id::digest(&[self
            .arguments()
            .map(Canonical::fingerprint)
            .unwrap_or_default()
            .as_bytes()])
    }

    pub(crate) fn context_digest(&self) -> Digest {
        let identities: Vec<_> = self
            .context()
            .iter()
            .map(|held| format!("{}={}", held.key.name(), held.identity))
            .collect();
        id::digest(&identities.iter().map(String::as_bytes).collect::<Vec<_>>())
    }

    pub(super) fn record(&self, outcome: Option<&Outcome>) -> Record {
        let arguments = self
            .arguments()
            .map(|arguments| self.for_record(arguments.masked_text()));
        let tally = lock(&self.tally);
        Record {
            id: self.id.clone(),
            parent_id: self
                .options
                .parent
                .as_ref()
                .map(|parent| parent.id().to_owned()),
            provider_call_id: self
                .options
                .provider_call_id
                .as_deref()
                .map(|id| clip(id).into_owned()),
            caller_id: self.session.caller().id().to_owned(),
            session_id: self.session.id().to_owned(),
            origin: self.origin.clone(),
            tool: self.tool.clone(),
            arguments: arguments.or_else(|| self.sent.clone()),
            repairs: tally.repairs.clone(),
            faults: outcome
                .and_then(Outcome::error)
                .map(|error| error.faults().to_vec())
                .unwrap_or_default(),
            status: outcome.map(Outcome::status),
            error_kind: outcome.and_then(Outcome::error_kind),
            text: outcome.map(|outcome| self.text_for_record(outcome)),
            notes: tally.notes.clone(),
            attempts: tally.attempts,
            cached: outcome.is_some_and(Outcome::is_cached),
            started_at: self.started.0,
            duration: outcome.map(|_| self.started.1.elapsed()),
        }
    }

    /// The call's own, and that of the call whose task it has joined, which may have died with its record open.
    pub(super) fn closing_records(
        &self,
        outcome: &Outcome,
    ) -> impl Iterator<Item = Record> + use<> {
        let own = self.record(Some(outcome));
        let first = lock(&self.tally)
            .joined
            .take()
            .map(|(task, attempts, ended_at)| {
                let duration = Some(ended_at.duration_since(task.started_at).unwrap_or_default());
                Record {
                    attempts,
                    duration,
                    cached: false,
                    ..task.as_first_call(own.clone())
                }
            });
        // Waiting for a handle is no call of its own.
        let only_waits = first.is_some() && self.options.existing_task.is_some();
        first.into_iter().chain((!only_waits).then_some(own))
    }

    fn text_for_record(&self, outcome: &Outcome) -> String {
        let mut text = outcome.text().to_owned();
        if self.depth > 0 {
            return self.for_record(text);
        }
        // It is cut already, and its marker may name an artifact.
        self.secrets().scrub(&mut text);
        text
    }

    /// Masks before it cuts, so that no half of a secret is left.
    fn for_record(&self, mut text: String) -> String {
        self.secrets().scrub(&mut text);
        let limit = self.settings().limits.result_bytes();
        if text.len() > limit {
            head(&text, limit, "the rest is not recorded")
        } else {
            text
        }
    }
}
