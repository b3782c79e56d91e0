//! One call of a lambda or of `run_python`, with its notes and its pause.

use std::sync::Mutex;

use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::{Call, ErrorKind, Outcome, ToolError};

use crate::execution::{Failure, Host, Journal, Printed, Stop, execute};
use crate::grants::Grants;
use crate::header::LONGEST_TIMEOUT;
use crate::lock;
use crate::pool::Pool;
use crate::sandbox::Process;

pub(crate) const PRINTED: &str = "printed";
pub(crate) const TRACEBACK: &str = "traceback";
pub(crate) const PEAK_MEMORY: &str = "peak_memory_bytes";
const RESUMES: &str = "resumes";

pub(crate) struct Run<'a> {
    pub(crate) pool: &'a Pool,
    pub(crate) grants: &'a Grants,
    pub(crate) is_trial: bool,
    pub(crate) call: &'a Call,
}

pub(crate) enum End {
    /// Its JSON stays as Python wrote it, with its order and its long numbers.
    Returned {
        json: Box<RawValue>,
        printed: String,
    },
    Failed {
        error: ToolError,
        line: Option<usize>,
        printed: String,
    },
    Paused(Outcome),
}

/// Tells what was printed and what was done, even if the call times out.
struct Transcript<'a> {
    host: &'a Host<'a>,
    printed: Printed,
}

impl Drop for Transcript<'_> {
    fn drop(&mut self) {
        if self.printed.bytes > 0 {
            self.host.call.note(PRINTED, self.printed.text());
        }
        if let Some(effects) = lock(&self.host.journal).effects() {
            self.host.call.report_effects(effects);
        }
    }
}

impl Run<'_> {
    pub(crate) async fn to_its_end(&self, job: Value, arguments: &str) -> Result<End, ToolError> {
        let Self {
            pool,
            grants,
            is_trial,
            call,
        } = *self;
        let unavailable = |cause| {
            ToolError::failed("The sandbox is not available. Try again later.").with_source(cause)
        };
        // A paused run stays paused if there is no sandbox for it.
        let process = pool.take(call.depth(), true).await.map_err(unavailable)?;
        let checkpoint = if is_trial || grants.is_empty() {
            None
        } else {
            Some(call.checkpoint().await?)
        };
        let journal = match checkpoint
            .as_ref()
            .and_then(|checkpoint| checkpoint.saved())
        {
            Some(saved) => {
                Journal::of_saved(saved).inspect(|journal| call.note(RESUMES, journal.call_id()))?
            }
            None => Journal::new(call.id()),
        };
        let host = Host {
            call,
            grants,
            is_trial,
            journal: Mutex::new(journal),
        };
        let mut end = self.execute(process, job, arguments, &host).await;
        let stop = lock(&host.journal).take_stop(matches!(end, End::Returned { .. }));
        let failed = |error| End::Failed {
            error,
            line: None,
            printed: String::new(),
        };
        match stop {
            Some(Stop::Waiting(waiting)) => {
                let saved = lock(&host.journal).to_saved();
                match saved {
                    Ok(saved) if let Some(checkpoint) = checkpoint => {
                        return Ok(End::Paused(checkpoint.pause(&waiting, saved).await));
                    }
                    Ok(_) => end = failed(ToolError::failed("The code cannot pause.")),
                    Err(error) => end = failed(error),
                }
            }
            Some(Stop::OtherPath(difference)) => {
                let message = format!(
                    "The code was stopped, because it took another path when it was resumed: {difference}. It may depend on the time, on a random source other than `random`, or on the order of threads."
                );
                end = failed(ToolError::failed(message).permanent());
            }
            None => {}
        }
        if let Some(checkpoint) = checkpoint {
            checkpoint.finish().await;
        }
        Ok(end)
    }

    async fn execute(
        &self,
        process: Process,
        mut job: Value,
        arguments: &str,
        host: &Host<'_>,
    ) -> End {
        let call = self.call;
        let settings = &self.pool.launcher.settings;
        job["seed"] = lock(&host.journal).seed().into();
        let mut transcript = Transcript {
            host,
            printed: Printed::default(),
        };
        let ending = tokio::time::timeout(
            LONGEST_TIMEOUT,
            execute(
                process,
                job,
                arguments,
                Some(host),
                settings,
                &mut transcript.printed,
            ),
        )
        .await;
        let printed = transcript.printed.text();
        let note_memory =
            |kibibytes: u64| call.note(PEAK_MEMORY, kibibytes.saturating_mul(1024).to_string());
        let failure = match ending {
            Ok(Ok(finished)) => {
                note_memory(finished.peak_kibibytes);
                match serde_json::from_slice(&finished.result) {
                    Ok(json) => return End::Returned { json, printed },
                    Err(_) => Failure::Garbled,
                }
            }
            Ok(Err(failure)) => failure,
            Err(_) => {
                return End::Failed {
                    error: ToolError::new(
                        ErrorKind::Timeout,
                        "The code passed the longest time limit, of 21,600 seconds.",
                    ),
                    line: None,
                    printed,
                };
            }
        };
        if let Failure::Raised(raised) = &failure {
            call.note(TRACEBACK, &raised.traceback);
            note_memory(raised.peak_kibibytes);
        }
        End::Failed {
            error: failure.for_model(settings),
            line: failure.line(),
            printed,
        }
    }
}
