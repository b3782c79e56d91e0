//! The stages that a tool's calls go through, put together when its registry is built.

use std::sync::Arc;

use toolwright_core::__private::PinnedValue;

use super::{
    approval, cache, context, decode, idempotency_key, limits, oversized, record, retry, run,
    steps, timeout,
};
use crate::context::ContextValue;
use crate::handler::Job;
use crate::registry::{Entry, Settings};
use crate::request::Options;
use crate::task::ExistingTask;
use crate::{Arguments, BoxFuture, Call, Outcome, ToolError};

/// One stage, with its settings. Its file's function `stage` gives it only to a tool that has it configured.
pub(super) trait Stage: Send + Sync {
    /// Gives the call's result, by running the rest or by answering in its place.
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished>;

    /// Whether it works on the arguments as JSON, which takes a slower way of decoding.
    fn reads_arguments(&self) -> bool {
        false
    }
}

pub(super) type Configured = Option<Arc<dyn Stage>>;

/// One for each way that a call can come to a tool.
#[derive(Default)]
pub(crate) struct Pipelines {
    plain: Pipeline,
    keyed: Pipeline,
    /// An attempt at a task, which its caller has taken through the other stages.
    on_worker: Pipeline,
    /// Waiting for a task that has been through them already.
    joining: Pipeline,
    /// A plain call needs nothing between `decode` and `timeout`.
    pub(super) is_direct: bool,
}

#[derive(Default)]
struct Pipeline {
    stages: Vec<Arc<dyn Stage>>,
    reads_arguments: bool,
}

impl Pipelines {
    pub(crate) fn new(entry: &Entry, settings: &Settings) -> Self {
        let pipeline = |parts: &[&[Configured]]| {
            let stages: Vec<_> = parts.concat().into_iter().flatten().collect();
            let reads_arguments = entry.is_remote
                || entry.decoder.is_supplied()
                || stages.iter().any(|stage| stage.reads_arguments());
            Pipeline {
                stages,
                reads_arguments,
            }
        };
        let whole_result = [oversized::stage(entry)];
        let inputs = [decode::stage(entry), context::stage(entry)];
        let steps = steps::stages(settings);
        let policies = [
            approval::stage(entry),
            cache::stage(entry),
            limits::stage(entry, settings),
            record::stage(settings),
            retry::stage(entry),
        ];
        let plain = pipeline(&[&whole_result, &inputs, &steps, &policies]);
        Self {
            is_direct: plain.stages.is_empty() && !run::needs_call_state(entry),
            plain,
            keyed: pipeline(&[
                &whole_result,
                &inputs,
                &steps,
                &[idempotency_key::stage()],
                &policies,
            ]),
            on_worker: pipeline(&[&inputs, &[decode::task_stage()]]),
            joining: pipeline(&[&whole_result, &inputs, &steps]),
        }
    }

    fn of(&self, options: &Options) -> &Pipeline {
        match (&options.existing_task, &options.idempotency_key) {
            (Some(ExistingTask::Run(..)), _) => &self.on_worker,
            (Some(ExistingTask::Join(_)), _) => &self.joining,
            (None, Some(_)) => &self.keyed,
            (None, None) => &self.plain,
        }
    }
}

/// Decodes a call, and hands it to its first stage.
pub(super) async fn start(call: &Call, arguments: &Arguments<'_>) -> Finished {
    let pipeline = call.entry.pipelines.of(&call.state.options);
    let pinned = match call.entry.pinned_for(call.caller()) {
        Ok(pinned) => pinned,
        Err(error) => return error.into(),
    };
    let input = Input {
        arguments,
        pinned: &pinned,
    };
    match decode::first_attempt(call, input, pipeline.reads_arguments) {
        Ok((attempt, job)) => {
            Rest {
                stages: &pipeline.stages,
                input,
                attempt,
                job,
            }
            .run(call)
            .await
        }
        Err(error) => error.into(),
    }
}

/// What a call is decoded from, which a retry does again.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub(super) arguments: &'a Arguments<'a>,
    pub(super) pinned: &'a [PinnedValue],
}

/// The stages after this one, and the decoded call that is waiting for them.
pub(super) struct Rest<'a> {
    pub(super) stages: &'a [Arc<dyn Stage>],
    pub(super) input: Input<'a>,
    /// The call as its tool will see it.
    pub(super) attempt: Call,
    pub(super) job: Job,
}

impl<'a> Rest<'a> {
    pub(super) fn run(self, call: &'a Call) -> BoxFuture<'a, Finished> {
        match self.stages.split_first() {
            Some((stage, stages)) => stage.run(call, Rest { stages, ..self }),
            None => Box::pin(timeout::attempt(self.attempt, self.job)),
        }
    }
}

/// What the stages hand back to each other.
#[derive(Clone)]
pub(super) struct Finished {
    pub(super) outcome: Outcome,
    /// What goes into the session if the call ends in success.
    pub(super) provided: Vec<ContextValue>,
    /// About how much memory those values take.
    pub(super) provided_bytes: usize,
    /// What the model is told if the outcome must be cut.
    pub(super) advice: Option<String>,
}

impl From<Outcome> for Finished {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            provided: Vec::new(),
            provided_bytes: 0,
            advice: None,
        }
    }
}

impl From<ToolError> for Finished {
    fn from(error: ToolError) -> Self {
        Outcome::from(error).into()
    }
}
