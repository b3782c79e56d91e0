use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use toolwright::{Call, ErrorKind, Policy, Progress, Registry, Schema, Tool, ToolError};

use crate::discovery::describe;
use crate::environment::Environment;
use crate::execution::{Failure, Host, Printed, execute};
use crate::header::LONGEST_TIMEOUT;
use crate::pool::Pool;
use crate::sandbox::Launcher;
use crate::settings::Settings;
use crate::{Error, Lambda};

pub(crate) const PRINTED: &str = "printed";
pub(crate) const TRACEBACK: &str = "traceback";
pub(crate) const PEAK_MEMORY: &str = "peak_memory_bytes";
const HASH: &str = "code_sha256";

/// Makes tools of Python code, and runs them. Clones share the spare sandboxes.
///
/// A call [notes](toolwright::Outcome::note) `code_sha256`, `printed`, `traceback` and `peak_memory_bytes`.
#[derive(Clone)]
pub struct Lambdas(Arc<Pool>);

impl Lambdas {
    pub(crate) async fn start(
        settings: Settings,
        python: Option<PathBuf>,
        progress: Arc<dyn Fn(Progress) + Send + Sync>,
    ) -> Result<Self, Error> {
        let program = settings.sandbox.program()?;
        let find = move || {
            python.map_or_else(
                || Environment::managed(&*progress),
                |path| Environment::own(&path),
            )
        };
        let launcher = Launcher::new(
            program,
            settings,
            tokio::task::spawn_blocking(find)
                .await
                .map_err(Error::setup)??,
        )?;
        drop(launcher.start(false).await?);
        Ok(Self(Arc::new(Pool::new(launcher))))
    }

    /// Finds the lambda's schemas, in a sandbox. Its tool is read-only unless it is granted other tools.
    pub async fn tool(&self, lambda: &Lambda) -> Result<Tool, Error> {
        self.make_tool(lambda, false).await
    }

    pub(crate) async fn make_tool(&self, lambda: &Lambda, is_trial: bool) -> Result<Tool, Error> {
        let description = describe(&self.0, lambda).await?;
        let header = &lambda.header;
        let refusal = |cause: &dyn fmt::Display| Error::of_code(&lambda.file, None, cause);
        let schema = |text: &str| text.parse::<Schema>().map_err(|cause| refusal(&cause));
        let written = header
            .description
            .clone()
            .or(Some(description.purpose))
            .filter(|purpose| !purpose.is_empty());
        let runner = Arc::new(Runner {
            pool: self.0.clone(),
            lambda: lambda.clone(),
            granted: self.granted(lambda),
            is_trial,
        });
        let is_confined = runner.granted.is_empty();
        let purpose = written.unwrap_or_else(|| format!("Execute {}", lambda.name()));
        let mut tool = Tool::from_fn(lambda.name(), purpose, move |arguments, call| {
            runner.clone().run(arguments, call)
        })
        .with_input_schema(schema(&description.input_schema)?)
        .with_source(&lambda.file)
        .with_tag("lambda");
        if let Some(output) = &description.output_schema {
            tool = tool.with_output_schema(schema(output)?);
        }
        if let Some(title) = &header.title {
            tool = tool.with_title(title);
        }
        if let Some(timeout) = header.timeout {
            tool = tool.with_policy(Policy::new().timeout(timeout));
        }
        if is_confined {
            tool = tool.read_only();
        }
        Registry::builder()
            .tool(tool.clone())
            .build()
            .map(|_| tool)
            .map_err(|cause| refusal(&cause))
    }

    fn granted(&self, lambda: &Lambda) -> BTreeSet<String> {
        let granted = self
            .0
            .launcher
            .settings
            .grants
            .get(lambda.name())
            .into_iter()
            .flatten();
        granted
            .filter(|name| {
                lambda
                    .header
                    .tools
                    .as_ref()
                    .is_none_or(|asked| asked.contains(name))
            })
            .cloned()
            .collect()
    }

    /// The tools that its header asks for, and that it has not been granted.
    pub fn ungranted<'a>(&self, lambda: &'a Lambda) -> Vec<&'a str> {
        let granted = self.granted(lambda);
        lambda
            .header
            .tools
            .iter()
            .flatten()
            .map(String::as_str)
            .filter(|name| !granted.contains(*name))
            .collect()
    }

    /// Waits until every spare is ready, as a server may before it takes calls.
    pub async fn warm(&self) {
        self.0.filled().await;
    }

    /// Refuses further calls, and waits until every sandbox is gone. Without this they end with the process.
    pub async fn close(&self) {
        self.0.close().await;
    }
}

impl fmt::Debug for Lambdas {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lambdas")
            .field(&self.0.launcher.settings)
            .field(&self.0.launcher.environment)
            .finish()
    }
}

struct Runner {
    pool: Arc<Pool>,
    lambda: Lambda,
    granted: BTreeSet<String>,
    is_trial: bool,
}

/// Its JSON stays as Python wrote it, with its order and its long numbers.
#[derive(Serialize)]
#[serde(untagged)]
enum Returned {
    Text(String),
    Other(Box<RawValue>),
}

/// Notes what was printed even if the call times out.
struct Transcript<'a> {
    call: &'a Call,
    printed: Printed,
}

impl Drop for Transcript<'_> {
    fn drop(&mut self) {
        if self.printed.bytes > 0 {
            self.call.note(PRINTED, self.printed.text());
        }
    }
}

impl Runner {
    async fn run(
        self: Arc<Self>,
        arguments: Map<String, Value>,
        call: Call,
    ) -> Result<Returned, ToolError> {
        call.note(HASH, self.lambda.hash());
        let unavailable = |cause| {
            ToolError::failed("The sandbox is not available. Try again later.").with_source(cause)
        };
        let process = self
            .pool
            .take(call.depth(), true)
            .await
            .map_err(unavailable)?;
        let settings = &self.pool.launcher.settings;
        let job =
            json!({"name": self.lambda.name(), "code": self.lambda.code(), "arguments": arguments});
        let host = Host {
            call: &call,
            granted: &self.granted,
            has_artifacts: !self.is_trial,
        };
        let mut transcript = Transcript {
            call: &call,
            printed: Printed::default(),
        };
        let ending = tokio::time::timeout(
            LONGEST_TIMEOUT,
            execute(process, job, Some(&host), settings, &mut transcript.printed),
        );
        let late = |_| {
            ToolError::new(
                ErrorKind::Timeout,
                "The code passed the longest time limit, of 21,600 seconds.",
            )
        };
        let note_memory =
            |kibibytes: u64| call.note(PEAK_MEMORY, kibibytes.saturating_mul(1024).to_string());
        let finished = ending.await.map_err(late)?.map_err(|failure| {
            if let Failure::Raised(raised) = &failure {
                call.note(TRACEBACK, &raised.traceback);
                note_memory(raised.peak_kibibytes);
            }
            failure.for_model(settings)
        })?;
        note_memory(finished.peak_kibibytes);
        let returned = serde_json::from_slice(&finished.result).map(Returned::Text);
        returned
            .or_else(|_| serde_json::from_slice(&finished.result).map(Returned::Other))
            .map_err(|_| Failure::Garbled.for_model(settings))
    }
}
