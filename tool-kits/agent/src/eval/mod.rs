//! Scores how often a model makes the expected calls.

mod case;
mod report;
mod watch;

use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use toolwright::{Caller, Decision, Outcome, Session};

use crate::error::Refused;
use crate::run::is_call_of;
use crate::run::relay::is_tool_search;
use crate::{Agent, Error, ErrorKind, Event, Stop, ToolCall, Tools};
use case::Expected;
use watch::Watch;

pub use case::Case;
pub use report::{Report, Score};

const DEFAULT_RUNS: u32 = 3;

/// Asks a model each [`Case`] several times, and counts how often it makes the expected calls.
///
/// Each run has a new conversation, and ends once the model has answered or has made as many calls as are expected.
/// Only tools that are `read_only` are run.
///
/// ```
/// use toolwright::serde_json::json;
/// use toolwright_agent::{Agent, Case, Eval, Script};
///
/// /// Cancel an order.
/// #[toolwright::tool]
/// async fn cancel(order: u64) -> u64 {
///     order
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), toolwright_agent::Error> {
/// # let provider = Script::new().call("cancel", r#"{"order": "7"}"#).say("Hello.");
/// let cases = [Case::new("Cancel order 7.").expecting("cancel", json!({"order": 7})), Case::new("Hello!")];
/// let report = Eval::new(cases).with_runs(1).run(&Agent::new(provider), [cancel_tool()]).await?;
/// assert_eq!((report.total().accuracy(), report.total().repaired), (1.0, 1));
/// # Ok(()) }
/// ```
#[must_use]
pub struct Eval {
    cases: Vec<Case>,
    runs: u32,
    runs_writes: bool,
    progress: Box<dyn Fn(usize, usize) + Send + Sync>,
}

/// One call of the model's.
struct Made {
    tool: String,
    /// `None` if it was refused.
    arguments: Option<Value>,
    is_repaired: bool,
}

impl Eval {
    /// An evaluation with three runs of each case.
    pub fn new(cases: impl IntoIterator<Item = Case>) -> Self {
        Self {
            cases: cases.into_iter().collect(),
            runs: DEFAULT_RUNS,
            runs_writes: false,
            progress: Box::new(|_, _| {}),
        }
    }

    /// Sets how often each case is run, which is at least once.
    pub fn with_runs(self, runs: u32) -> Self {
        Self {
            runs: runs.max(1),
            ..self
        }
    }

    /// Runs the tools that write too. A call that needs approval is declined, unless the registry has an approver.
    pub fn with_writes(self) -> Self {
        Self {
            runs_writes: true,
            ..self
        }
    }

    /// Tells this sink before each run how many are done, and how many there are.
    pub fn with_progress(self, sink: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self {
            progress: Box::new(sink),
            ..self
        }
    }

    /// Runs the cases, one at a time.
    ///
    /// Of a [`Session`], the caller is used, and not the context values.
    ///
    /// # Errors
    ///
    /// A case names a tool that does not exist, or the model cannot be reached.
    pub async fn run(&self, agent: &Agent, tools: impl Into<Tools>) -> Result<Report, Error> {
        let given = tools.into().session_for(Caller::anonymous())?;
        if self.cases.is_empty() {
            return Err(Error::setup(
                "there are no cases; each needs a `prompt`, and has the `calls` that are expected",
            ));
        }
        self.cases.iter().try_for_each(|case| case.check(&given))?;
        let watch = Watch::new(self.runs_writes);
        let registry = given.registry().to_builder().step(watch.clone()).build();
        let registry =
            registry.map_err(|cause| Error::setup(cause.to_string()).with_source(cause))?;

        let mut report = Report::default();
        let runs = self.runs as usize;
        for case in &self.cases {
            let mut total = Score::default();
            for run in 0..runs {
                (self.progress)(report.cases.len() * runs + run, self.cases.len() * runs);
                let session = registry.session_for(given.caller().clone());
                let (mut score, made) = run_once(agent, &session, case, &watch).await?;
                let confusions = confusions(&case.calls, &made);
                if confusions.is_empty() && score.malformed == 0 {
                    score.right_tool = 1;
                    score.right_arguments = all_met(&case.calls, &made).into();
                }
                for confusion in confusions {
                    *report.confusions.entry(confusion).or_default() += 1;
                }
                total += score;
            }
            report.cases.push((case.prompt.clone(), total));
        }
        Ok(report)
    }
}

async fn run_once(
    agent: &Agent,
    session: &Session,
    case: &Case,
    watch: &Watch,
) -> Result<(Score, Vec<Made>), Error> {
    // A search for tools is only the way to a call, unless the case is about it.
    let is_expected = |name: &str| case.calls.iter().any(|call| call.tool == name);
    let search = session
        .tools()
        .find(|tool| is_tool_search(tool))
        .map(|tool| tool.spec().name().to_owned())
        .filter(|name| !is_expected(name));
    let counts = move |call: &ToolCall| {
        search
            .as_ref()
            .is_none_or(|search| !is_call_of(call.tool(), search))
    };
    let enough = case.calls.len().max(1);
    let has_enough = {
        let counts = counts.clone();
        move |calls: &[(ToolCall, Outcome)]| {
            calls.iter().filter(|(call, _)| counts(call)).count() >= enough
        }
    };
    // A run that ends in an error has no list of its calls.
    let ended = Arc::new(Mutex::new(Vec::new()));
    let sink = ended.clone();
    let mut conversation = agent.conversation(session)?;
    let mut run = conversation
        .send(&case.prompt)
        .until(Box::new(has_enough))
        .with_events(move |event| {
            if let Event::CallEnded { call, outcome } = event {
                sink.lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push((call, outcome));
            }
        });
    if !session.registry().has_approver() {
        run = run.with_approver(|_| ready(Decision::Deny("This is an evaluation.".to_owned())));
    }
    let is_malformed = match run.await {
        Ok(answer) => answer.calls().is_empty() && answer.stop() != Stop::Done,
        Err(error)
            if error.kind() == ErrorKind::NoAnswer
                || error.0.refused == Some(Refused::ModelsCall) =>
        {
            true
        }
        Err(error) => return Err(error),
    };

    let mut accepted = watch.take();
    let ended = ended.lock().unwrap_or_else(PoisonError::into_inner);
    let made = ended
        .iter()
        .filter(|(call, _)| counts(call))
        .map(|(call, outcome)| {
            let arguments = accepted.remove(call.id());
            let known = session
                .tools()
                .map(|tool| tool.spec().name())
                .find(|name| is_call_of(call.tool(), name));
            Made {
                tool: known.unwrap_or(call.tool()).to_owned(),
                is_repaired: arguments.is_some() && !outcome.repairs().is_empty(),
                arguments,
            }
        });
    let made: Vec<_> = made.collect();
    let count = |test: fn(&Made) -> bool| made.iter().filter(|call| test(call)).count() as u32;
    let score = Score {
        runs: 1,
        calls: count(|_| true),
        repaired: count(|call| call.is_repaired),
        refused: count(|call| call.arguments.is_none()),
        malformed: is_malformed.into(),
        tokens: conversation.transcript().usage().total(),
        ..Score::default()
    };
    Ok((score, made))
}

/// Pairs each expected tool that was not called with one that was called and not expected.
fn confusions(expected: &[Expected], made: &[Made]) -> Vec<(Option<String>, Option<String>)> {
    let mut unexpected: Vec<_> = made.iter().map(|call| call.tool.clone()).collect();
    let mut missing = Vec::new();
    for call in expected {
        match unexpected.iter().position(|tool| *tool == call.tool) {
            Some(position) => drop(unexpected.remove(position)),
            None => missing.push(call.tool.clone()),
        }
    }
    (0..missing.len().max(unexpected.len()))
        .map(|index| (missing.get(index).cloned(), unexpected.get(index).cloned()))
        .collect()
}

/// Whether each expected call can be paired with one of its own. This is Kuhn's algorithm, since one call may meet several.
fn all_met(expected: &[Expected], made: &[Made]) -> bool {
    fn pair<'a>(
        wanted: &'a Expected,
        made: &[Made],
        partners: &mut [Option<&'a Expected>],
        tried: &mut [bool],
    ) -> bool {
        for (index, call) in made.iter().enumerate() {
            let fits = call
                .arguments
                .as_ref()
                .is_some_and(|arguments| wanted.is_met_by(&call.tool, arguments));
            if fits
                && !std::mem::replace(&mut tried[index], true)
                && partners[index].is_none_or(|other| pair(other, made, partners, tried))
            {
                partners[index] = Some(wanted);
                return true;
            }
        }
        false
    }
    let mut partners = vec![None; made.len()];
    expected
        .iter()
        .all(|wanted| pair(wanted, made, &mut partners, &mut vec![false; made.len()]))
}

impl fmt::Debug for Eval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Eval")
            .field("cases", &self.cases.len())
            .field("runs", &self.runs)
            .finish_non_exhaustive()
    }
}
