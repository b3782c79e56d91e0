//! What the person at the terminal does while calls run: approve them, and answer their questions.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

use serde_json::{Map, Value};
use tokio::sync::{Mutex, oneshot};
use toolwright::{Approval, Decision, ErrorKind, Question, ToolError};

use crate::screen;

/// Standard input may have held the arguments.
const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

fn has_terminal() -> bool {
    io::stderr().is_terminal() && File::open(KEYBOARD).is_ok()
}

/// `None` at the end of the input.
async fn read_line(label: &str) -> Option<String> {
    drop(write!(
        io::stderr(),
        "{} ",
        toolwright_common::harmless(label)
    ));
    let keyboard = File::open(KEYBOARD).ok()?;
    // Not on the blocking pool, which the runtime would wait for after Ctrl-C.
    let (typed, line) = oneshot::channel();
    std::thread::spawn(move || typed.send(BufReader::new(keyboard).lines().next()));
    Some(line.await.ok()??.ok()?.trim().to_owned())
}

pub(crate) async fn approve(approval: Approval, approves_all: bool) -> Decision {
    if approves_all {
        return Decision::Approve.by(user()).because("`--yes` was given");
    }
    if !has_terminal() {
        return Decision::Deny(
            "there is no terminal to ask at; run the command at one, or with `--yes`.".to_owned(),
        );
    }
    let _turn = ONE_AT_A_TIME.lock().await;
    match approval.question() {
        Some(question) => screen::remark(question),
        None => screen::remark(format!(
            "`{}` needs approval to run with {}",
            approval.tool(),
            approval.arguments()
        )),
    }
    let decision = match read_line("Allow it? [y/N]").await {
        Some(line) if matches!(line.to_lowercase().as_str(), "y" | "yes") => Decision::Approve,
        _ => Decision::Deny("the user declined.".to_owned()),
    };
    decision.by(user())
}

/// Asks for the fields one by one. A blank line takes the default, and Ctrl-D declines.
pub(crate) async fn ask(question: Question) -> Result<Option<Value>, ToolError> {
    let tool = question.tool();
    let message = question.message();
    if !has_terminal() {
        let text = format!(
            "`{tool}` needs an answer from the user, and there is no terminal to ask at. Its question was: {message}"
        );
        return Err(ToolError::new(ErrorKind::Denied, text));
    }
    let _turn = ONE_AT_A_TIME.lock().await;
    screen::remark(format!("`{tool}` asks (Ctrl-D declines): {message}"));
    let text = question.schema().to_string();
    let schema = question.schema().to_value();
    let mut fields: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    // A `Value` has lost their order.
    fields.sort_by_key(|(name, _)| text.find(&format!("{}:{{", Value::from(name.as_str()))));
    if fields.is_empty() {
        let line = read_line("Go on? [y/N]").await.unwrap_or_default();
        return Ok(matches!(line.to_lowercase().as_str(), "y" | "yes").then(|| Map::new().into()));
    }
    let mut answer = Map::new();
    for (name, field) in fields {
        let Some(line) = read_line(&label(name, field)).await else {
            return Ok(None);
        };
        if let Some(value) = value_of(&line, field) {
            answer.insert(name.clone(), value);
        }
    }
    Ok(Some(answer.into()))
}

fn label(name: &str, field: &Value) -> String {
    let item = field.get("items").unwrap_or(field);
    let titled = ["oneOf", "anyOf"]
        .iter()
        .filter_map(|keyword| item[keyword].as_array())
        .flatten()
        .map(|choice| &choice["const"]);
    let choices: Vec<_> = item["enum"]
        .as_array()
        .into_iter()
        .flatten()
        .chain(titled)
        .filter_map(Value::as_str)
        .collect();
    let hints = [
        field["description"].as_str().map(str::to_owned),
        (!choices.is_empty()).then(|| choices.join("/")),
        (field["type"] == "boolean").then(|| "y/n".to_owned()),
        (field["type"] == "array").then(|| "with commas between".to_owned()),
        field
            .get("default")
            .map(|default| format!("default {default}")),
    ];
    let hints: Vec<_> = hints.into_iter().flatten().collect();
    let name = field["title"].as_str().unwrap_or(name);
    if hints.is_empty() {
        format!("{name}:")
    } else {
        format!("{name} ({}):", hints.join("; "))
    }
}

/// Any other text is left to repair, which reads numbers.
fn value_of(line: &str, field: &Value) -> Option<Value> {
    Some(
        match (field["type"].as_str(), line.to_lowercase().as_str()) {
            (_, "") => field.get("default")?.clone(),
            (Some("boolean"), "y" | "yes") => true.into(),
            (Some("boolean"), "n" | "no") => false.into(),
            (Some("array"), _) => line.split(',').map(str::trim).collect(),
            _ => line.into(),
        },
    )
}

/// Who is at the terminal, which need not be the caller that `--caller` names.
fn user() -> String {
    let variable = if cfg!(windows) { "USERNAME" } else { "USER" };
    std::env::var(variable).unwrap_or_else(|_| "local".to_owned())
}
