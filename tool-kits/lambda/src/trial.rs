//! Trying code out, saved or not.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;
use toolwright::{Caller, Outcome, Policy, Registry, Request, Schema, Tool};

use crate::result_check::ResultCheck;
use crate::run::{PEAK_MEMORY, PRINTED, TRACEBACK};
use crate::{Error, Lambda, Lambdas};

/// Sample input, and what stands in for a real call's context. There are no artifacts to download, and none is kept.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Trial {
    input: Option<String>,
    caller: Option<Caller>,
    registry: Option<Registry>,
    folder: Option<PathBuf>,
    policy: Policy,
}

/// What a [`Trial`] found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    error: Option<Error>,
    warnings: Vec<String>,
    input_schema: Option<Schema>,
    output_schema: Option<Schema>,
    #[serde(serialize_with = "as_json", rename = "execution")]
    run: Option<(Outcome, Duration)>,
}

impl Trial {
    /// Only checks the code, and finds its schemas.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also calls it, with these arguments as JSON.
    pub fn with_arguments(self, arguments: impl std::fmt::Display) -> Self {
        Self {
            input: Some(arguments.to_string()),
            ..self
        }
    }

    /// Lets it import the files of this folder whose names start with `_`.
    pub fn with_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..self
        }
    }

    /// Calls it for this caller, and not for an anonymous one.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self {
            caller: Some(caller),
            ..self
        }
    }

    /// Calls it under this policy. A task runs in this process all the same, since a worker has only the saved code.
    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// Calls it among these tools, real or stand-ins, of which it can call those that it is granted.
    pub fn with_registry(self, registry: Registry) -> Self {
        Self {
            registry: Some(registry),
            ..self
        }
    }
}

impl Lambdas {
    /// Checks the code and calls it, through the same stages as any call. The name decides its grants.
    pub async fn test(&self, name: &str, code: &str, trial: Trial) -> Report {
        let mut report = Report::default();
        report.error = self.try_out(name, code, trial, &mut report).await.err();
        report
    }

    async fn try_out(
        &self,
        name: &str,
        code: &str,
        trial: Trial,
        report: &mut Report,
    ) -> Result<(), Error> {
        let mut lambda = Lambda::new(name, code)?;
        if let Some(folder) = &trial.folder {
            lambda = lambda.with_helpers_in(folder)?;
        }
        let tool = self.make_tool(&lambda, true).await?;
        report.warnings.extend(
            self.ungranted(&lambda)
                .iter()
                .map(|name| format!("it asks for `{name}`, which the application has not granted")),
        );
        let tool = tool.with_policy(trial.policy.in_process());
        let registry = match trial.registry {
            Some(registry) => registry.without_tool(name).with_tool(tool),
            None => Registry::builder().tool(tool).build(),
        };
        let registry = registry.map_err(|cause| Error::of_code(&lambda.file, None, cause))?;
        // The registry's schema is without the pinned arguments.
        if let Some(spec) = registry.get(name).map(Tool::spec) {
            report.input_schema = Some(spec.input_schema().clone());
            report.output_schema = spec.output_schema().cloned();
        }
        let Some(input) = trial.input else {
            return Ok(());
        };
        let session = registry.session_for(trial.caller.unwrap_or_else(Caller::anonymous));
        if session.tool(name).is_none() {
            let caller = session.caller().id();
            report.warnings.push(format!(
                "its policy does not let the caller `{caller}` use it"
            ));
        }
        let start = Instant::now();
        let outcome = session.send(Request::new(name, input)).await;
        let latency = start.elapsed();
        let check = report.output_schema.as_ref().and_then(ResultCheck::new);
        if let Some(check) = check.filter(|_| !outcome.is_error() && !outcome.is_cut()) {
            let misfits = check.misfits(&outcome.to_value().to_string()).await;
            report.warnings.extend(misfits.iter().map(|misfit| format!("a real call would fail, since the result does not fit the return annotation at {misfit}")));
        }
        report.run = Some((outcome, latency));
        Ok(())
    }
}

impl Report {
    /// Why the code cannot be a tool.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Tools that it asks for in vain, and where its result does not fit its return annotation.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The schema of its arguments.
    pub fn input_schema(&self) -> Option<&Schema> {
        self.input_schema.as_ref()
    }

    /// The schema of its result, if its annotation gives one.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.output_schema.as_ref()
    }

    /// How the call ended, with the notes `printed` and `traceback`.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.run.as_ref().map(|(outcome, _)| outcome)
    }

    /// How long the call took.
    pub fn latency(&self) -> Option<Duration> {
        self.run.as_ref().map(|(_, latency)| *latency)
    }

    /// The most bytes of memory that its process held, the loaded packages included.
    pub fn peak_memory(&self) -> Option<u64> {
        peak_memory(self.outcome()?)
    }
}

fn peak_memory(outcome: &Outcome) -> Option<u64> {
    outcome.note(PEAK_MEMORY)?.parse().ok()
}

fn as_json<S: serde::Serializer>(
    run: &Option<(Outcome, Duration)>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let described = |(outcome, latency): &(Outcome, Duration)| {
        json!({
            "status": outcome.status().as_str(), "output": outcome.to_value(), "seconds": latency.as_secs_f64(),
            PRINTED: outcome.note(PRINTED), TRACEBACK: outcome.note(TRACEBACK), PEAK_MEMORY: peak_memory(outcome),
        })
    };
    run.as_ref().map(described).serialize(serializer)
}
