//! Results go to standard output, and all else to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use toolwright::{Content, Outcome, Progress};
use toolwright_common::harmless;

use crate::failure::{Failure, Result};
use crate::table;

const TICK: Duration = Duration::from_millis(100);
/// Where there is no terminal, progress is a line at most this often.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

static SPINNER: Mutex<Option<ProgressBar>> = Mutex::new(None);
static LAST_LINE: Mutex<Option<Instant>> = Mutex::new(None);

pub(crate) fn write(text: &str) -> Result<()> {
    let mut output = io::stdout().lock();
    let text = if output.is_terminal() {
        harmless(text)
    } else {
        text.to_owned()
    };
    stop_spinner();
    output
        .write_all(text.as_bytes())
        .and_then(|()| output.flush())
        .map_err(Failure::of_output)
}

pub(crate) fn print(text: impl Display) -> Result<()> {
    write(&format!("{text}\n"))
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string_pretty(value).map_err(Failure::trouble)?)
}

pub(crate) fn remark(text: impl Display) {
    stop_spinner();
    drop(writeln!(io::stderr(), "{}", harmless(&text.to_string())));
}

/// Shows on a terminal that something is going on, until anything else is printed.
pub(crate) fn spin(message: &str) {
    let Ok(mut spinner) = SPINNER.lock() else {
        return;
    };
    let spinner = spinner.get_or_insert_with(|| {
        let style = ProgressStyle::with_template("{spinner} {wide_msg} {elapsed}");
        let spinner = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        spinner.enable_steady_tick(TICK);
        spinner
    });
    spinner.set_message(harmless(message).replace('\n', " "));
}

pub(crate) fn stop_spinner() {
    if let Some(spinner) = SPINNER.lock().ok().and_then(|mut spinner| spinner.take()) {
        spinner.finish_and_clear();
    }
}

pub(crate) fn show_event(event: toolwright::Event) {
    if let toolwright::Event::Progress { tool, progress, .. } = event {
        show_progress(&tool, &progress);
    }
}

pub(crate) fn show_progress(what: &str, progress: &Progress) {
    let total = progress
        .total()
        .map(|total| format!(" of {total}"))
        .unwrap_or_default();
    let message = progress
        .message()
        .map(|message| format!(", {message}"))
        .unwrap_or_default();
    let line = format!("{what}: {}{total}{message}", progress.done());
    if io::stderr().is_terminal() {
        spin(&line);
    } else if let Ok(mut last) = LAST_LINE.lock()
        && last.is_none_or(|last| last.elapsed() >= LINE_INTERVAL)
    {
        *last = Some(Instant::now());
        remark(line);
    }
}

/// What an outcome has for the person, beside its text.
pub(crate) fn show_extras(outcome: &Outcome) {
    outcome
        .repairs()
        .iter()
        .for_each(|repair| remark(format!("repaired: {repair}")));
    for note in ["printed", "traceback"]
        .into_iter()
        .filter_map(|key| outcome.note(key))
    {
        remark(note.trim_end());
    }
    for part in outcome.parts().iter().filter(|part| part.is_for_person()) {
        match part.content() {
            Content::Markdown { text, .. } => remark(text),
            Content::Table {
                columns,
                rows,
                is_cut,
                ..
            } => {
                let cell = |value: &serde_json::Value| {
                    value
                        .as_str()
                        .map_or_else(|| value.to_string(), str::to_owned)
                };
                remark(table::render(
                    columns,
                    rows.iter().map(|row| row.iter().map(cell).collect()),
                ));
                if *is_cut {
                    remark("There are more rows than these.");
                }
            }
            Content::Link { title, url, .. } => remark(format!("{title}: {url}")),
            _ => {}
        }
    }
    if let Some(cause) = outcome.error().and_then(toolwright::ToolError::cause) {
        remark(format!("cause: {cause}"));
    }
    if let Some(cause) = outcome.audit_error() {
        remark(format!("warning: the call's end was not recorded: {cause}"));
    }
}
