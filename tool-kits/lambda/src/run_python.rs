//! The tool that runs a model's own code.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use toolwright::{Call, Outcome, Registry, Tool, ToolError};

use crate::grants::Grants;
use crate::run::{End, Run};
use crate::{Lambdas, signatures};

const NAME: &str = "run_python";
const PURPOSE: &str = "Run Python in a sandbox, with no network. It gives the value of the last expression and what was printed. \
    Nothing is kept between runs. You can import pandas. `artifacts.download(id)` gives a file's path, and `artifacts.save(path)` gives its id.";
const HOW_TO_CALL: &str = "Code can call tools, with arguments by name and no `await`. Their results reach only the code, so give back just \
    what you need. A call that fails raises `tool.ToolError`. `tool.NAME.submit(..)` starts a call, and its `.result()` waits.";
/// The rest are found by search.
const MOST_SIGNATURE_BYTES: usize = 6_000;

#[derive(Deserialize)]
struct Arguments {
    code: String,
}

#[derive(Serialize)]
struct Evaluated {
    value: Box<RawValue>,
    #[serde(skip_serializing_if = "String::is_empty")]
    printed: String,
}

impl Lambdas {
    /// The tool `run_python(code)`, to add to this registry. The code can call what is [granted](crate::LambdasBuilder::grant) to `run_python`.
    ///
    /// Its description has the signatures of those tools, apart from any that some callers may not use, and any that do not fit.
    /// The code finds these with `tool.search`.
    pub fn run_python(&self, registry: &Registry) -> Tool {
        let grants = Arc::new(self.grants_of(NAME, None));
        let granted: Vec<_> = registry
            .tools()
            .filter(|tool| grants.allow(tool.spec().name()))
            .collect();
        let lambdas = self.clone();
        let only_reads = grants.is_empty();
        let schema = json!({"type": "object", "properties": {"code": {"type": "string", "description": "The program."}}, "required": ["code"], "additionalProperties": false});
        let tool = Tool::from_schema(
            NAME,
            purpose(&granted, registry),
            schema,
            move |arguments, call| evaluate(lambdas.clone(), grants.clone(), arguments, call),
        );
        let tool = tool.with_source("the Python sandbox").with_tag("lambda");
        if only_reads { tool.read_only() } else { tool }
    }
}

fn purpose(granted: &[&Tool], registry: &Registry) -> String {
    if granted.is_empty() {
        return PURPOSE.to_owned();
    }
    let is_shown = |tool: &&&Tool| {
        !tool.spec().is_deferred()
            && registry
                .policy_of(tool.spec().name())
                .is_some_and(|policy| !policy.is_restricted())
    };
    let mut listed = String::new();
    let mut count = 0;
    for signature in granted
        .iter()
        .filter(is_shown)
        .map(|tool| signatures::of(tool.spec()))
    {
        if listed.len() + signature.len() <= MOST_SIGNATURE_BYTES {
            listed += &signature;
            count += 1;
        }
    }
    let more = if count < granted.len() {
        "There are more tools. To see their signatures, run `print(tool.search(\"what it should do\"))`."
    } else {
        ""
    };
    format!("{PURPOSE}\n\n{HOW_TO_CALL}\n\n{listed}{more}")
        .trim_end()
        .to_owned()
}

async fn evaluate(
    lambdas: Lambdas,
    grants: Arc<Grants>,
    arguments: String,
    call: Call,
) -> Result<Outcome, ToolError> {
    let Arguments { code } = serde_json::from_str(&arguments)?;
    let run = Run {
        pool: &lambdas.0,
        grants: &grants,
        is_trial: false,
        call: &call,
    };
    match run
        .to_its_end(json!({"task": "evaluate", "name": NAME, "code": code}), "")
        .await?
    {
        End::Returned { json, printed } => Ok(Outcome::new(&Evaluated {
            value: json,
            printed,
        })),
        End::Paused(outcome) => Ok(outcome),
        End::Failed {
            mut error,
            line,
            printed,
        } => {
            if let Some((line, text)) =
                line.and_then(|line| Some((line, code.lines().nth(line.checked_sub(1)?)?)))
            {
                error = error
                    .with_metadata("line", line)
                    .with_metadata("line_text", format!("{:.200}", text.trim()));
            }
            if !printed.is_empty() {
                error = error.with_metadata("printed", printed);
            }
            // The same code would fail again, after the same effects.
            Err(error.permanent())
        }
    }
}
