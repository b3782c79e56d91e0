//! `check` and `diff`.

use std::path::Path;

use serde_json::{Map, json};
use toolwright::{Dialect, Report, Severity};

use crate::arguments::Check;
use crate::failure::{Failure, Result, status};
use crate::files::read_text;
use crate::opened::Opened;
use crate::{screen, table};

const MOST_SAVED_BYTES: usize = 64 << 20;

pub(super) async fn check(opened: &Opened, options: &Check, as_json: bool) -> Result {
    let dialects = if options.dialects.is_empty() {
        Dialect::ALL
    } else {
        &options.dialects
    };
    let tools = || opened.session.registry().tools();
    let report = toolwright::check(tools(), dialects);
    let cautions = opened.project.warnings();
    let problems: Vec<_> = opened
        .project
        .problems()
        .iter()
        .map(ToString::to_string)
        .collect();
    let passes = problems.is_empty()
        && if options.deny_warnings {
            report.is_clean() && cautions.is_empty()
        } else {
            report.is_ok()
        };
    let tokens = dialects.iter().map(|&dialect| {
        (
            dialect.to_string(),
            report.estimated_tokens(dialect).unwrap_or(0),
        )
    });
    if as_json {
        let tokens: Map<_, _> = tokens
            .map(|(dialect, tokens)| (dialect, tokens.into()))
            .collect();
        screen::print_json(
            &json!({"ok": passes, "problems": problems, "cautions": cautions, "findings": report.findings(), "tokens": tokens}),
        )?;
        return Ok(status(passes));
    }
    let shown = report
        .findings()
        .iter()
        .filter(|finding| options.notes || finding.severity() > Severity::Note);
    let mut lines: Vec<_> = problems
        .iter()
        .map(|problem| format!("error: {problem}"))
        .collect();
    lines.extend(cautions.iter().map(|caution| format!("warning: {caution}")));
    lines.extend(shown.map(ToString::to_string));
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(table::render(
        &["DIALECT", "TOKENS A REQUEST"],
        tokens.map(|(dialect, tokens)| vec![dialect, format!("about {tokens}")]),
    ));
    let errors = count(&report, Severity::Error) + problems.len();
    let notes = count(&report, Severity::Note);
    let hint = if notes > 0 && !options.notes {
        " (see --notes)"
    } else {
        ""
    };
    let counts = [
        (errors, "error"),
        (
            count(&report, Severity::Warning) + cautions.len(),
            "warning",
        ),
        (notes, "note"),
    ]
    .map(counted)
    .join(", ");
    lines.push(format!(
        "\n{}: {counts}{hint}",
        counted((tools().len(), "tool"))
    ));
    screen::print(lines.join("\n")).map(|()| status(passes))
}

pub(super) fn diff(opened: &Opened, saved: &Path, as_json: bool) -> Result {
    let report = toolwright::diff(
        &read_text(Some(saved), MOST_SAVED_BYTES)?,
        opened.session.tools(),
    );
    let report = report.map_err(|cause| Failure::usage(format!("{}: {cause}", saved.display())))?;
    match (as_json, report.findings()) {
        (true, findings) => {
            screen::print_json(&json!({"ok": report.is_ok(), "findings": findings}))
        }
        (false, []) => screen::print("no changes"),
        (false, _) => screen::print(format!(
            "{report}\n{}",
            counted((count(&report, Severity::Error), "breaking change"))
        )),
    }?;
    Ok(status(report.is_ok()))
}

fn count(report: &Report, severity: Severity) -> usize {
    report
        .findings()
        .iter()
        .filter(|finding| finding.severity() == severity)
        .count()
}

fn counted((count, noun): (usize, &str)) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
