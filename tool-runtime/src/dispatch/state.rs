//! What the stages and attempts of one call share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::SystemTime;

use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::Instant;
use toolwright_core::__private::{Canonical, Decoded, clip, head};

use super::idempotency_key::HeldKey;
use super::run::Ran;
use crate::checkpoint::OuterCall;
use crate::context::ContextValue;
use crate::id::{self, Digest};
use crate::registry::{Entry, Settings};
use crate::request::Options;
use crate::task::{ExistingTask, Task};
use crate::{
    Arguments, Call, Cancellation, Decision, Origin, Outcome, Record, Repair, Secrets, Session,
    ToolError, lock,
};

pub(crate) struct CallState {
    pub(crate) id: String,
    pub(crate) session: Session,
    pub(crate) tool: String,
    pub(crate) options: Box<Options>,
    pub(crate) origin: Origin,
    /// How many tool calls it is inside.
    pub(crate) depth: usize,
    /// Cancelled when the call is, and when it ends.
    pub(crate) over: Cancellation,
    pub(crate) runtime: Option<Handle>,
    pub(super) key: Mutex<Option<HeldKey>>,
    /// The thread of a keyed plain `fn` that has been given up on, with its attempt.
    pub(super) outliving: Mutex<Option<(Call, JoinHandle<Ran>)>>,
    started: (SystemTime, Instant),
    /// The text as it came, for the record of a call that is never decoded.
    sent: Option<String>,
    decoded: OnceLock<DecodedArguments>,
    context: OnceLock<Vec<ContextValue>>,
    facts: Mutex<Facts>,
}

/// How far a call has come, which decides what it is told if it is stopped.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    #[default]
    NotStarted,
    AwaitingApproval,
    /// The tool has begun, or an executor may have the call.
    Started,
    /// It waits for a task that another call started.
    Joined,
}

struct DecodedArguments {
    arguments: Box<Canonical>,
    pinned_secrets: Secrets,
    all_secrets: Secrets,
}

/// What has happened so far.
#[derive(Default)]
struct Facts {
    phase: Phase,
    repairs: Vec<Repair>,
    notes: BTreeMap<String, String>,
    /// What the model is told was done, if the call fails.
    effects: Option<String>,
    attempts: u32,
    answers: u32,
    approval_id: Option<String>,
    decision: Option<Decision>,
    /// Set once it has a checkpoint at which it can pause.
    as_outer_call: Option<Box<OuterCall>>,
    /// The approval that it has paused for.
    paused_for: Option<String>,
    dependencies: Dependencies,
    task: Option<Arc<Task>>,
    /// The attempts and the end of a task that another call started, once this one has waited for it.
    joined_end: Option<(u32, SystemTime)>,
}

/// What a result came from beside its own arguments and context, which the cache must know.
#[derive(Clone, Default)]
pub(super) struct Dependencies {
    /// The registry's build, if the tool used other tools.
    pub(super) build_id: Option<u128>,
    /// The context values that those tools read or provided. One that was absent has no identity.
    pub(super) context: BTreeSet<(String, Option<u128>)>,
    /// It read a header or `_meta`, or asked the user, so it holds for its own request alone.
    pub(super) has_used_request: bool,
}

impl CallState {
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
        let mut state = Self {
            id: id::mint("call"),
            tool: entry.map_or_else(|| clip(name).into_owned(), |entry| entry.name().to_owned()),
            depth: parent.map_or(0, |parent| parent.state.depth + 1),
            over: Cancellation::child_of(stoppers),
            origin: options.origin.take().unwrap_or_default(),
            runtime: Handle::try_current().ok(),
            key: Mutex::default(),
            outliving: Mutex::default(),
            started: (SystemTime::now(), Instant::now()),
            sent: None,
            decoded: OnceLock::new(),
            context: OnceLock::new(),
            facts: Mutex::default(),
            session,
            options,
        };
        if let Some((task, _)) = state.work() {
            (state.id, state.depth) = (task.call_id.clone(), task.depth);
        } else if state.settings().audit.is_some() {
            let may_hold_secret = match entry {
                Some(entry) => entry.decoder.takes_secrets(),
                // A call of an unknown name may have been meant for any tool.
                None => state
                    .session
                    .registry()
                    .all_entries()
                    .any(|entry| entry.decoder.takes_secrets()),
            };
            state.sent = (!may_hold_secret).then(|| state.for_record(&arguments.text));
        }
        state
    }

    pub(crate) fn settings(&self) -> &Settings {
        self.session.registry().settings()
    }

    /// On a worker, the task and the number of this attempt.
    pub(crate) fn work(&self) -> Option<(&Task, u32)> {
        match &self.options.existing_task {
            Some(ExistingTask::Run(task, attempt)) => Some((task, *attempt)),
            _ => None,
        }
    }

    /// The calls that this one is inside, the nearest first.
    pub(crate) fn outer_calls(&self) -> impl Iterator<Item = &Call> {
        std::iter::successors(self.options.parent.as_ref(), |outer| {
            outer.state.options.parent.as_ref()
        })
    }

    /// What one tool gives another is read by no model, and a worker leaves the cutting to the caller.
    pub(super) fn result_limit(&self) -> usize {
        if self.depth == 0 && self.work().is_none() {
            self.settings().limits.result_bytes()
        } else {
            usize::MAX
        }
    }

    pub(crate) fn started_at(&self) -> SystemTime {
        self.started.0
    }

    pub(crate) fn phase(&self) -> Phase {
        lock(&self.facts).phase
    }

    pub(crate) fn set_phase(&self, phase: Phase) {
        lock(&self.facts).phase = phase;
    }

    pub(crate) fn attempts(&self) -> u32 {
        lock(&self.facts).attempts
    }

    pub(super) fn note_attempt(&self) {
        lock(&self.facts).attempts += 1;
    }

    /// Set once an executor may have it.
    pub(crate) fn task(&self) -> Option<Arc<Task>> {
        lock(&self.facts).task.clone()
    }

    pub(crate) fn note_task(&self, task: Arc<Task>) {
        let mut facts = lock(&self.facts);
        facts.phase = if task.call_id == self.id {
            Phase::Started
        } else {
            Phase::Joined
        };
        facts.task = Some(task);
    }

    pub(crate) fn note_task_end(&self, attempts: u32, ended_at: SystemTime) {
        let mut facts = lock(&self.facts);
        if facts.phase == Phase::Joined {
            facts.joined_end = Some((attempts, ended_at));
        } else {
            facts.attempts = attempts;
        }
    }

    /// A thread cannot be stopped. If the call holds a key, that must be held until the thread ends.
    pub(crate) fn note_outliving(&self, attempt: Call, thread: JoinHandle<Ran>) {
        if lock(&self.key).is_some() {
            *lock(&self.outliving) = Some((attempt, thread));
        }
    }

    pub(super) fn note_approval(&self, id: &str, decision: Option<Decision>) {
        let mut facts = lock(&self.facts);
        facts.approval_id = Some(id.to_owned());
        facts.decision = decision;
    }

    pub(crate) fn note_as_outer_call(&self, call: OuterCall) {
        lock(&self.facts).as_outer_call = Some(Box::new(call));
    }

    pub(crate) fn outermost_pausing_call(&self) -> Option<Box<OuterCall>> {
        self.outer_calls()
            .map_while(|outer| lock(&outer.state.facts).as_outer_call.clone())
            .last()
    }

    pub(crate) fn note_effects(&self, effects: String) {
        lock(&self.facts).effects = Some(effects);
    }

    pub(super) fn take_effects(&self) -> Option<String> {
        lock(&self.facts).effects.take()
    }

    pub(crate) fn note_pause(&self, approval_id: &str) {
        lock(&self.facts).paused_for = Some(approval_id.to_owned());
    }

    pub(super) fn paused_for(&self) -> Option<String> {
        lock(&self.facts).paused_for.clone()
    }

    pub(crate) fn note_use_of_other_tools(&self) {
        lock(&self.facts).dependencies.build_id = Some(self.settings().build_id);
    }

    pub(crate) fn note_use_of_request(&self) {
        for state in std::iter::once(self).chain(self.outer_calls().map(|outer| &*outer.state)) {
            lock(&state.facts).dependencies.has_used_request = true;
        }
    }

    pub(crate) fn note_answer(&self, question: &str, answer: &str) {
        let text = self.for_record(&format!("{question}\n{answer}"));
        let mut facts = lock(&self.facts);
        facts.answers += 1;
        let key = format!("question {}", facts.answers);
        facts.notes.insert(key, text);
    }

    /// Tells the calls around this one of a context value that their results now depend on.
    pub(super) fn note_for_outer_calls(&self, name: &str, identity: Option<u128>) {
        for outer in self.outer_calls() {
            let mut facts = lock(&outer.state.facts);
            if outer.entry.policy.cache.is_some() || facts.as_outer_call.is_some() {
                facts
                    .dependencies
                    .context
                    .insert((name.to_owned(), identity));
            }
        }
    }

    /// The names of the values that they read or provided, if this call is cached or can pause.
    pub(crate) fn context_of_inner_calls(&self) -> Vec<String> {
        let facts = lock(&self.facts);
        facts
            .dependencies
            .context
            .iter()
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub(super) fn dependencies(&self) -> Dependencies {
        lock(&self.facts).dependencies.clone()
    }

    pub(super) fn note_decoded(&self, decoded: Decoded) {
        self.note_repairs(decoded.repairs);
        let Some(arguments) = decoded.arguments else {
            return;
        };
        let mut pinned_secrets = Secrets::new();
        let mut all_secrets = self.secrets().clone();
        arguments.collect_secrets(true, &mut pinned_secrets);
        arguments.collect_secrets(true, &mut all_secrets);
        arguments.collect_secrets(false, &mut all_secrets);
        self.decoded.get_or_init(|| DecodedArguments {
            arguments,
            pinned_secrets,
            all_secrets,
        });
    }

    pub(super) fn note_repairs(&self, repairs: Vec<Repair>) {
        lock(&self.facts).repairs.extend(repairs);
    }

    pub(crate) fn repairs(&self) -> Vec<Repair> {
        lock(&self.facts).repairs.clone()
    }

    pub(super) fn note_context(&self, context: Vec<ContextValue>) {
        self.context.get_or_init(|| context);
    }

    pub(crate) fn context(&self) -> &[ContextValue] {
        self.context.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn note(&self, key: &str, text: &str) {
        let text = self.for_record(text);
        lock(&self.facts).notes.insert(key.to_owned(), text);
    }

    pub(crate) fn notes(&self) -> BTreeMap<String, String> {
        lock(&self.facts).notes.clone()
    }

    /// Present once decoded, if a stage reads them.
    pub(crate) fn arguments(&self) -> Option<&Canonical> {
        self.decoded.get().map(|decoded| &*decoded.arguments)
    }

    /// What makes the same call again, unless that holds a secret. An outer call may have passed its own on as an ordinary argument.
    pub(crate) fn resendable_arguments(&self) -> Option<String> {
        let text = self.arguments().and_then(Canonical::resendable_text);
        text.filter(|text| self.secrets().mask(text) == *text)
    }

    /// Every secret of this call and of the calls around it, which may have passed theirs on.
    pub(crate) fn secrets(&self) -> &Secrets {
        static NONE: Secrets = Secrets::new();
        match (self.decoded.get(), &self.options.parent) {
            (Some(decoded), _) => &decoded.all_secrets,
            (None, Some(parent)) => parent.state.secrets(),
            (None, None) => &NONE,
        }
    }

    /// The secrets that the model has never seen.
    pub(super) fn pinned_secrets(&self) -> Option<&Secrets> {
        self.decoded.get().map(|decoded| &decoded.pinned_secrets)
    }

    pub(crate) fn arguments_digest(&self) -> Digest {
        id::digest(&[self
            .arguments()
            .map(Canonical::fingerprint)
            .unwrap_or_default()
            .as_bytes()])
    }

    /// A stored digest of a secret would let someone guess it.
    pub(crate) fn arguments_digest_without_secrets(&self) -> Digest {
        let text = self
            .arguments()
            .map(Canonical::masked_fingerprint)
            .unwrap_or_default();
        id::digest(&[self.secrets().mask(text).as_bytes()])
    }

    pub(super) fn context_digest(&self) -> Digest {
        let identities: Vec<_> = self
            .context()
            .iter()
            .map(|value| format!("{}={}", value.key.name(), value.identity))
            .collect();
        id::digest(&identities.iter().map(String::as_bytes).collect::<Vec<_>>())
    }

    pub(super) fn record(&self, outcome: Option<&Outcome>) -> Record {
        let arguments = self
            .arguments()
            .map(|arguments| self.for_record(&arguments.masked_text()));
        let cause = outcome.and_then(Outcome::error).and_then(ToolError::cause);
        let caller = self.session.caller();
        let facts = lock(&self.facts);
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
            caller_id: caller.id().to_owned(),
            tenant: caller.tenant().map(str::to_owned),
            session_id: self.session.id().to_owned(),
            origin: self.origin.clone(),
            tool: self.tool.clone(),
            arguments: arguments.or_else(|| self.sent.clone()),
            repairs: facts.repairs.clone(),
            faults: outcome
                .and_then(Outcome::error)
                .map(|error| error.faults().to_vec())
                .unwrap_or_default(),
            approval_id: facts.approval_id.clone(),
            decision: facts.decision.clone(),
            status: outcome.map(Outcome::status),
            error_kind: outcome.and_then(Outcome::error_kind),
            text: outcome.map(|outcome| self.text_for_record(outcome)),
            cause: cause.map(|cause| self.for_record(&cause)),
            notes: facts.notes.clone(),
            attempts: facts.attempts,
            cached: outcome.is_some_and(Outcome::is_cached),
            started_at: self.started.0,
            duration: outcome.map(|_| self.started.1.elapsed()),
        }
    }

    /// The call's own, and that of the call whose task it has joined, which may have died with its record open.
    pub(super) fn closing_records(&self, outcome: &Outcome) -> Vec<Record> {
        let own = self.record(Some(outcome));
        let facts = lock(&self.facts);
        let (Some(task), Some((attempts, ended_at))) = (&facts.task, facts.joined_end) else {
            return vec![own];
        };
        let duration = Some(ended_at.duration_since(task.started_at).unwrap_or_default());
        let first = Record {
            attempts,
            duration,
            cached: false,
            ..task.as_first_call(own.clone())
        };
        // Waiting for a handle is no call of its own.
        if self.options.existing_task.is_some() {
            vec![first]
        } else {
            vec![first, own]
        }
    }

    pub(crate) fn approval(&self) -> Option<(String, Decision)> {
        let facts = lock(&self.facts);
        facts.approval_id.clone().zip(facts.decision.clone())
    }

    fn text_for_record(&self, outcome: &Outcome) -> String {
        if self.depth > 0 {
            return self.for_record(outcome.text());
        }
        // It is cut already, and its marker may name an artifact.
        self.secrets().mask(outcome.text())
    }

    /// Masks before it cuts, so that no half of a secret is left.
    fn for_record(&self, text: &str) -> String {
        let text = self.secrets().mask(text);
        let limit = self.settings().limits.result_bytes();
        if text.len() > limit {
            head(&text, limit, "the rest is not recorded")
        } else {
            text
        }
    }
}
