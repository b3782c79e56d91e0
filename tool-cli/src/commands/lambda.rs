use std::path::Path;
use std::process::ExitCode;

use bytesize::ByteSize;
use toolwright_lambda::Trial;
use toolwright_project::Config;

use crate::failure::{Failure, Result, status};
use crate::opened::Opened;
use crate::{files, prompt, screen};

/// The kit says what is too long for a lambda.
const MOST_READ_BYTES: usize = 16 << 20;

pub(super) async fn set_up() -> Result {
    let show = |progress| screen::show_progress("setting up Python", &progress);
    let builder = Config::in_folder(".")?.lambdas()?.spares(0).progress(show);
    builder.start().await.map_err(Failure::usage)?.close().await;
    screen::remark("Python and its sandbox are ready.");
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn test(
    opened: &Opened,
    file: &Path,
    input: Option<String>,
    approves_all: bool,
    as_json: bool,
) -> Result {
    if file
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("lava"))
    {
        return Err(Failure::usage(format!(
            "{} is not Python; try a Lava tool with `call`",
            file.display()
        )));
    }
    let session = &opened.session;
    let code = files::read_text(Some(file), MOST_READ_BYTES)?;
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let mut registry = session.registry().clone();
    if !registry.has_approver() {
        registry = registry
            .to_builder()
            .approver(move |approval| prompt::approve(approval, approves_all))
            .build()
            .map_err(Failure::usage)?;
    }
    let mut trial = Trial::new()
        .with_policy(opened.project.config().policy_for(&name)?)
        .with_folder(file.parent().unwrap_or(file))
        .with_caller(session.caller().clone())
        .with_registry(registry);
    if let Some(arguments) = input {
        trial = trial.with_arguments(arguments);
    }
    let lambdas = opened.project.lambdas().await?;
    let report = lambdas.test(&name, &code, trial).await;
    let passes =
        report.error().is_none() && report.outcome().is_none_or(|outcome| !outcome.is_error());
    if as_json {
        return screen::print_json(&report).map(|()| status(passes));
    }
    let lines = [
        ("error", report.error().map(ToString::to_string)),
        ("input", report.input_schema().map(ToString::to_string)),
        ("output", report.output_schema().map(ToString::to_string)),
        (
            "result",
            report.outcome().map(|outcome| outcome.text().to_owned()),
        ),
        (
            "time",
            report
                .latency()
                .map(|time| format!("{} ms", time.as_millis())),
        ),
        (
            "memory",
            report
                .peak_memory()
                .map(|bytes| ByteSize(bytes).to_string()),
        ),
    ];
    let lines = lines.into_iter().chain(
        report
            .warnings()
            .iter()
            .map(|warning| ("warning", Some(warning.clone()))),
    );
    screen::print(
        lines
            .filter_map(|(label, text)| {
                Some(format!("{label:<9}{}", toolwright_common::harmless(&text?)))
            })
            .collect::<Vec<_>>()
            .join("\n"),
    )?;
    report.outcome().into_iter().for_each(screen::show_extras);
    Ok(status(passes))
}
