use std::process::ExitCode;

use serde_json::{Value, json};
use toolwright::{Record, Registry, Status};
use toolwright_project::Config;
use toolwright_store::{Filter, Store};

use crate::CONFIG_FILE;
use crate::arguments::History;
use crate::failure::{Failure, Result};
use crate::{screen, table};

const MOST_INNER_CALLS: usize = 200;
const SHOWN_ARGUMENT_CHARACTERS: usize = 200;

pub(super) async fn run(registry: &Registry, options: History, as_json: bool) -> Result {
    let store = open_store(&Config::in_folder(".")?, registry).await?;
    match &options.id {
        Some(id) => show_one(&store, id, as_json).await,
        None => show_page(&store, options, as_json).await,
    }
    .map(|()| ExitCode::SUCCESS)
}

pub(super) async fn open_store(config: &Config, registry: &Registry) -> Result<Store> {
    let absent = || {
        Failure::usage(format!(
            "there is no store to read; set `store` in {CONFIG_FILE} to the one that holds the audit trail"
        ))
    };
    config.open_store(registry).await?.ok_or_else(absent)
}

async fn show_page(store: &Store, options: History, as_json: bool) -> Result<()> {
    let mut filter = Filter::new().any_tenant().limit(options.limit.into());
    if let Some(tenant) = options.tenant {
        filter = filter.tenant(tenant);
    }
    if let Some(tool) = options.tool {
        filter = filter.tool(tool);
    }
    if let Some(caller) = options.caller {
        filter = filter.caller(caller);
    }
    if let Some(cursor) = options.cursor {
        filter = filter.cursor(cursor);
    }
    if options.errors {
        filter = filter.status(Status::Error);
    }
    let page = store.history(&filter).await.map_err(Failure::trouble)?;
    if as_json {
        return screen::print_json(
            &json!({"records": page.records().iter().map(summary).collect::<Value>(), "next": page.next_cursor()}),
        );
    }
    if page.records().is_empty() {
        screen::remark("There are no such calls.");
        return Ok(());
    }
    let row = |record: &Record| {
        let arguments = format!(
            "{:.SHOWN_ARGUMENT_CHARACTERS$}",
            record.arguments().unwrap_or_default()
        );
        let time = record
            .duration()
            .map(|time| format!("{} ms", time.as_millis()))
            .unwrap_or_default();
        let started = humantime::format_rfc3339_seconds(record.started_at()).to_string();
        vec![
            record.id().into(),
            started,
            record.caller_id().into(),
            record.tool().into(),
            ending(record).into(),
            time,
            arguments,
        ]
    };
    screen::print(table::render(
        &[
            "ID",
            "STARTED",
            "CALLER",
            "TOOL",
            "RESULT",
            "TIME",
            "ARGUMENTS",
        ],
        page.records().iter().map(row),
    ))?;
    page.next_cursor()
        .inspect(|cursor| screen::remark(format!("There are more: --cursor {cursor}")));
    Ok(())
}

async fn show_one(store: &Store, id: &str, as_json: bool) -> Result<()> {
    let record = store.record(id).await.map_err(Failure::trouble)?;
    let summary = summary(&record.ok_or_else(|| {
        Failure::usage(format!("there is no call `{id}`; `history` lists the ids"))
    })?);
    if as_json {
        return screen::print_json(&summary);
    }
    let mut fields: Vec<_> = summary
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null() && **value != json!([]))
        .collect();
    fields.sort_by_key(|(name, _)| (*name == "text", *name));
    let line = |(name, value): (&String, &Value)| {
        format!(
            "{name:<12}{}",
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        )
    };
    fields.retain(|(name, _)| *name != "notes");
    let notes = summary["notes"].as_object().into_iter().flatten();
    let notes = notes.map(|(key, text)| {
        format!(
            "\n{key}:\n{}",
            toolwright_common::harmless(text.as_str().unwrap_or_default().trim_end())
        )
    });
    let mut calls = Vec::new();
    add_inner_calls(store, id, 1, &mut calls).await?;
    if !calls.is_empty() {
        calls.insert(0, "\ncalls:".to_owned());
    }
    screen::print(
        fields
            .into_iter()
            .map(line)
            .chain(notes)
            .chain(calls)
            .collect::<Vec<_>>()
            .join("\n"),
    )
}

/// The calls that this one made, in their order, each with its own below it.
async fn add_inner_calls(
    store: &Store,
    id: &str,
    depth: usize,
    lines: &mut Vec<String>,
) -> Result<()> {
    let page = store
        .history(
            &Filter::new()
                .any_tenant()
                .parent(id)
                .limit(MOST_INNER_CALLS),
        )
        .await
        .map_err(Failure::trouble)?;
    let indent = "  ".repeat(depth);
    if page.next_cursor().is_some() {
        lines.push(format!("{indent}(earlier calls are not shown)"));
    }
    for record in page.records().iter().rev() {
        let arguments = toolwright_common::harmless(record.arguments().unwrap_or_default());
        lines.push(format!(
            "{indent}{} {} {arguments:.SHOWN_ARGUMENT_CHARACTERS$}: {}",
            record.id(),
            record.tool(),
            ending(record)
        ));
        if lines.len() < 10 * MOST_INNER_CALLS {
            Box::pin(add_inner_calls(store, record.id(), depth + 1, lines)).await?;
        }
    }
    Ok(())
}

fn ending(record: &Record) -> &'static str {
    if record.is_waiting_for_approval() {
        return "waiting";
    }
    record
        .error_kind()
        .map(|kind| kind.as_str())
        .or(record.status().map(Status::as_str))
        .unwrap_or("unfinished")
}

fn summary(record: &Record) -> Value {
    let mut summary = json!({
        "id": record.id(), "parent_id": record.parent_id(), "caller": record.caller_id(), "session_id": record.session_id(),
        "channel": record.origin().channel(), "tool": record.tool(), "arguments": record.arguments(),
        "repairs": record.repairs().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "result": ending(record), "text": record.text(), "attempts": record.attempts(), "cached": record.is_cached(),
        "started_at": humantime::format_rfc3339_millis(record.started_at()).to_string(),
        "seconds": record.duration().map(|time| time.as_secs_f64()),
    });
    if let Some(cause) = record.cause() {
        summary["cause"] = cause.into();
    }
    if let Some(tenant) = record.tenant() {
        summary["tenant"] = tenant.into();
    }
    if let Some(decision) = record.decision() {
        let at = decision
            .decided_at()
            .map(|time| humantime::format_rfc3339_millis(time).to_string());
        summary["decision"] = json!({"approved": decision.is_approval(), "by": decision.decided_by(), "at": at, "reason": decision.reason()});
    }
    if record.notes().next().is_some() {
        summary["notes"] = record.notes().collect();
    }
    summary
}
