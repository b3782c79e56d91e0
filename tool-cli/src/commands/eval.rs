use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::Progress;
use toolwright_agent::{Case, Eval, Report, Score};

use super::agent::{agent, failure};
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::{arguments, files, screen, table};

const MOST_CASES_BYTES: usize = 16 << 20;
const NO_CALL: &str = "(no call)";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cases {
    #[serde(default)]
    case: Vec<Case>,
}

pub(super) async fn run(opened: &Opened, options: arguments::Eval, as_json: bool) -> Result {
    let show = |done: usize, all: usize| {
        screen::show_progress("asking the model", &Progress::new(done).with_total(all))
    };
    let mut eval = Eval::new(read_cases(&options.cases)?)
        .with_runs(options.runs)
        .with_progress(show);
    if options.run_writes {
        eval = eval.with_writes();
    }
    let agent = agent(opened, options.model.as_deref())?;
    let cancellation = crate::signals::cancellation();
    let report = tokio::select! {
        report = eval.run(&agent, &opened.session) => report.map_err(failure)?,
        () = cancellation.cancelled() => return Err(Failure::trouble("the evaluation was cancelled")),
    };
    screen::stop_spinner();
    if as_json {
        screen::print_json(&summary(&report))?;
    } else {
        print(&report)?;
    }
    let accuracy = report.total().accuracy();
    match options.threshold {
        Some(threshold) if accuracy < threshold => Err(Failure::trouble(format!(
            "{:.1}% of the runs are right, and the threshold is {:.1}%",
            accuracy * 100.0,
            threshold * 100.0
        ))),
        _ => Ok(crate::failure::status(true)),
    }
}

fn read_cases(path: &Path) -> Result<Vec<Case>> {
    let text = files::read_text(Some(path), MOST_CASES_BYTES)?;
    let unreadable = |cause| {
        Failure::usage(format!(
            "{} is not a TOML file with a [[case]] for each prompt: {cause}",
            path.display()
        ))
    };
    Ok(toml::from_str::<Cases>(&text).map_err(unreadable)?.case)
}

fn print(report: &Report) -> Result<()> {
    let row = |(name, score): (&str, Score)| {
        vec![
            name.to_owned(),
            format!("{}/{}", score.right_tool, score.runs),
            format!("{}/{}", score.right_arguments, score.runs),
            score.calls.to_string(),
            score.repaired.to_string(),
            score.refused.to_string(),
            score.malformed.to_string(),
            score.tokens.to_string(),
        ]
    };
    let head = [
        "CASE",
        "RIGHT TOOL",
        "RIGHT ARGUMENTS",
        "CALLS",
        "REPAIRED",
        "REFUSED",
        "MALFORMED",
        "TOKENS",
    ];
    screen::print(table::render(
        &head,
        report.cases().chain([("All", report.total())]).map(row),
    ))?;
    let confusions = report.confusions();
    if confusions.is_empty() {
        return Ok(());
    }
    let rows = confusions.into_iter().map(|(expected, called, count)| {
        vec![
            expected.unwrap_or(NO_CALL).to_owned(),
            called.unwrap_or(NO_CALL).to_owned(),
            count.to_string(),
        ]
    });
    screen::print(format!(
        "\n{}",
        table::render(&["EXPECTED", "CALLED INSTEAD", "TIMES"], rows)
    ))
}

fn summary(report: &Report) -> Value {
    let cases = report
        .cases()
        .map(|(prompt, score)| json!({"prompt": prompt, "score": score}));
    let confusions = report.confusions().into_iter().map(
        |(expected, called, times)| json!({"expected": expected, "called": called, "times": times}),
    );
    json!({"accuracy": report.total().accuracy(), "total": report.total(), "cases": cases.collect::<Value>(), "confusions": confusions.collect::<Value>()})
}
