use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use toolwright::{Call, Outcome, Policy, Progress, Registry, Schema, Tool, ToolError};

use crate::discovery::describe;
use crate::environment::Environment;
use crate::grants::Grants;
use crate::pool::Pool;
use crate::result_check::ResultCheck;
use crate::run::{End, Run};
use crate::sandbox::Launcher;
use crate::settings::Settings;
use crate::{Error, Lambda};

const HASH: &str = "code_sha256";
const HELPERS_HASH: &str = "helpers_sha256";
const MOST_QUOTED_BYTES: usize = 2_000;

/// Makes tools of Python code, and runs them. Clones share the spare sandboxes.
///
/// A call [notes](toolwright::Outcome::note) `code_sha256`, `printed`, `traceback` and `peak_memory_bytes`.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_lambda::{Folder, Lambdas};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let lambdas = Lambdas::builder().memory(512 << 20).start().await?;
/// let tools = Folder::new(&lambdas, "tools").sync(&Registry::discover()?).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Lambdas(pub(crate) Arc<Pool>);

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
    ///
    /// # Errors
    ///
    /// The code cannot be imported, has no usable `process`, or takes too long to load; or the sandbox cannot start.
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
        let output_schema = description
            .output_schema
            .as_deref()
            .map(schema)
            .transpose()?;
        let runner = Arc::new(Runner {
            pool: self.0.clone(),
            lambda: lambda.clone(),
            grants: self.grants_of(lambda.name(), header.tools.clone()),
            check: output_schema
                .as_ref()
                .filter(|_| !is_trial)
                .and_then(ResultCheck::new),
            is_trial,
        });
        let is_confined = runner.grants.is_empty();
        let purpose = written.unwrap_or_else(|| format!("Execute {}", lambda.name()));
        let mut tool = Tool::from_schema(
            lambda.name(),
            purpose,
            schema(&description.input_schema)?,
            move |arguments, call| runner.clone().run(arguments, call),
        )
        .with_source(&lambda.file)
        .with_tag("lambda");
        if let Some(output) = output_schema {
            tool = tool.with_output_schema(output);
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

    pub(crate) fn grants_of(&self, name: &str, asked: Option<Vec<String>>) -> Grants {
        let granted = self
            .0
            .launcher
            .settings
            .grants
            .get(name)
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        Grants {
            granted,
            asked,
            own: name.to_owned(),
        }
    }

    /// The tools that its header asks for, and that it has not been granted.
    pub fn ungranted<'a>(&self, lambda: &'a Lambda) -> Vec<&'a str> {
        let grants = self.grants_of(lambda.name(), None);
        lambda
            .header
            .tools
            .iter()
            .flatten()
            .map(String::as_str)
            .filter(|name| !grants.allow(name))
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
    grants: Grants,
    check: Option<ResultCheck>,
    is_trial: bool,
}

impl Runner {
    async fn run(self: Arc<Self>, arguments: String, call: Call) -> Result<Outcome, ToolError> {
        let lambda = &self.lambda;
        call.note(HASH, lambda.hash());
        if let Some(hash) = lambda.helpers_hash() {
            call.note(HELPERS_HASH, hash);
        }
        let run = Run {
            pool: &self.pool,
            grants: &self.grants,
            is_trial: self.is_trial,
            call: &call,
        };
        let job = json!({"task": "call", "name": lambda.name(), "code": lambda.code(), "helpers": lambda.helpers});
        let json = match run.to_its_end(job, &arguments).await? {
            End::Returned { json, .. } => json,
            End::Failed { error, .. } => return Err(error),
            End::Paused(outcome) => return Ok(outcome),
        };
        let text = json.get();
        if let Some(check) = &self.check
            && let misfits @ [_, ..] = &check.misfits(text).await[..]
        {
            let head = &text[..text.floor_char_boundary(MOST_QUOTED_BYTES)];
            let mark = if head.len() < text.len() { "…" } else { "" };
            let message = format!(
                "`{}` has run, but its result contradicts its return annotation at {}. It returned: {head}{mark}",
                lambda.name(),
                misfits.join("; ")
            );
            return Err(ToolError::failed(message).permanent());
        }
        Ok(serde_json::from_str::<String>(text)
            .map_or_else(|_| Outcome::new(&json), |text| Outcome::new(&text)))
    }
}
