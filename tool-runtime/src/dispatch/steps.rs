//! The application's own [`Step`](crate::Step)s.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::pipeline::{Configured, Finished, Rest, Stage};
use crate::context::ContextValue;
use crate::registry::Settings;
use crate::step::ErasedStep;
use crate::{BoxFuture, Call, Outcome, lock};

pub(super) fn stages(settings: &Settings) -> Vec<Configured> {
    let stage = |step: &Arc<dyn ErasedStep>| Some(Arc::new(OwnStep(step.clone())) as _);
    settings.steps.iter().map(stage).collect()
}

struct OwnStep(Arc<dyn ErasedStep>);

impl Stage for OwnStep {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            let provided = Mutex::default();
            let outcome = self
                .0
                .around(
                    call,
                    Next {
                        call,
                        rest,
                        provided: &provided,
                    },
                )
                .await;
            Finished {
                provided: std::mem::take(&mut lock(&provided)),
                ..outcome.into()
            }
        })
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// The rest of a call, from a [`Step`](crate::Step) to the tool.
pub struct Next<'a> {
    call: &'a Call,
    rest: Rest<'a>,
    /// A step sees only the outcome, so these go around it.
    provided: &'a Mutex<Vec<ContextValue>>,
}

impl Next<'_> {
    /// The arguments as the tool will get them: repaired, with the pinned ones, and with secrets
    /// masked. Those left to their defaults are absent.
    pub fn arguments(&self) -> serde_json::Value {
        self.call
            .state
            .arguments()
            .map(|arguments| arguments.masked_value())
            .unwrap_or_default()
    }

    /// Goes on with the call. The outcome is not yet cut to the size limit.
    pub async fn run(self) -> Outcome {
        let finished = self.rest.run(self.call).await;
        *lock(self.provided) = finished.provided;
        finished.outcome
    }
}

impl fmt::Debug for Next<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").finish_non_exhaustive()
    }
}
