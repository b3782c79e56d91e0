//! The audit trail.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query, State};
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Channel, ErrorKind, Record, Status};
use toolwright_store::{Filter, Store};

use super::calls::is_of_draft;
use super::outcome::{Remark, owned};
use super::timestamp;
use super::{App, Refusal, Result};

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 200;
const PREVIEW_CHARACTERS: usize = 200;

/// Every condition that is given must hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    tool: Option<String>,
    caller: Option<String>,
    session: Option<String>,
    /// Only the calls that this call made.
    parent: Option<String>,
    /// Only calls that no other call made.
    #[serde(default)]
    top_level: bool,
    /// `success`, `no_data`, `error`, `unfinished`, or a kind of error such as `timeout`.
    ending: Option<String>,
    /// A time such as `2026-01-31T09:00:00Z`.
    since: Option<String>,
    /// The `next` of the page before.
    after: Option<String>,
    /// 50 by default, and 200 at most.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RecordPage {
    records: Vec<RecordFacts>,
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct RecordFacts {
    id: String,
    parent_id: Option<String>,
    /// Whether it made calls of its own.
    has_nested: bool,
    /// Whether it was a test of unsaved code.
    draft: bool,
    tool: String,
    caller: String,
    tenant: Option<String>,
    /// `direct`, `chat` or `mcp`.
    #[schemars(with = "String")]
    channel: Channel,
    /// Null while it runs or waits for approval, or if its process died.
    status: Option<&'static str>,
    waiting_for_approval: bool,
    kind: Option<&'static str>,
    /// The start of its arguments.
    preview: String,
    repaired: bool,
    cached: bool,
    started_at: String,
    /// With any wait for approval.
    seconds: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RecordDetail {
    #[serde(flatten)]
    facts: RecordFacts,
    session_id: String,
    agent: Option<String>,
    /// Repaired, with pinned ones, and with secrets masked. Null if they were refused and may hold a secret.
    arguments: Option<String>,
    text: Option<String>,
    /// What the model was not shown of an error.
    cause: Option<String>,
    faults: Vec<Remark>,
    repairs: Vec<Remark>,
    notes: BTreeMap<String, String>,
    attempts: u32,
    /// The answer to its approval.
    decision: Option<DecisionFacts>,
}

#[derive(Serialize, JsonSchema)]
struct DecisionFacts {
    approved: bool,
    by: Option<String>,
    at: Option<String>,
    reason: Option<String>,
}

impl App {
    /// The store, and the filter for what this console may show of it.
    pub(super) fn trail(&self) -> Result<(&Store, Filter)> {
        let absent = || {
            Refusal::switched_off(
                "There is no history. The application must give the console a store.",
            )
        };
        let own = Filter::new().of(&self.console.caller);
        Ok((
            self.console.store.as_ref().ok_or_else(absent)?,
            if self.console.shows_all_callers {
                Filter::new().any_tenant()
            } else {
                own
            },
        ))
    }

    fn may_show(&self, caller_id: &str, tenant: Option<&str>) -> bool {
        self.console.shows_all_callers || self.console.caller.owns(caller_id, tenant)
    }
}

impl Search {
    fn narrow(self, mut filter: Filter) -> Result<Filter> {
        let wrong = |message: String| Refusal::new(StatusCode::BAD_REQUEST, message);
        if let Some(tool) = self.tool {
            filter = filter.tool(tool);
        }
        if let Some(caller) = self.caller {
            filter = filter.caller(caller);
        }
        if let Some(session) = self.session {
            filter = filter.session(session);
        }
        if self.top_level {
            filter = filter.top_level();
        }
        if let Some(parent) = self.parent {
            filter = filter.parent(parent);
        }
        if let Some(cursor) = self.after {
            filter = filter.cursor(cursor);
        }
        if let Some(since) = self.since {
            filter = filter.since(
                humantime::parse_rfc3339_weak(&since)
                    .map_err(|cause| wrong(format!("`since`: {cause}")))?,
            );
        }
        if let Some(ending) = self.ending.map(serde_json::Value::from) {
            filter = match (
                Status::deserialize(&ending),
                ErrorKind::deserialize(&ending),
            ) {
                (Ok(status), _) => filter.status(status),
                (_, Ok(kind)) => filter.error_kind(kind),
                _ if ending == "unfinished" => filter.status(None),
                _ => {
                    return Err(wrong(
                        "`ending` is a status, a kind of error, or `unfinished`.".to_owned(),
                    ));
                }
            };
        }
        Ok(filter.limit(self.limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE)))
    }
}

async fn facts(store: &Store, record: &Record) -> Result<RecordFacts> {
    let nested = store
        .history(&Filter::new().parent(record.id()).limit(1))
        .await
        .map_err(Refusal::trouble)?;
    Ok(RecordFacts {
        id: record.id().to_owned(),
        parent_id: record.parent_id().map(str::to_owned),
        has_nested: !nested.records().is_empty(),
        draft: is_of_draft(record),
        tool: record.tool().to_owned(),
        caller: record.caller_id().to_owned(),
        tenant: record.tenant().map(str::to_owned),
        waiting_for_approval: record.is_waiting_for_approval(),
        channel: record.origin().channel(),
        status: record.status().map(Status::as_str),
        kind: record.error_kind().map(ErrorKind::as_str),
        preview: format!(
            "{:.PREVIEW_CHARACTERS$}",
            record.arguments().unwrap_or_default()
        ),
        repaired: !record.repairs().is_empty(),
        cached: record.is_cached(),
        started_at: timestamp(record.started_at()),
        seconds: record.duration().map(|time| time.as_secs_f64()),
    })
}

pub(super) async fn list(
    State(app): State<App>,
    Query(search): Query<Search>,
) -> Result<Json<RecordPage>> {
    let (store, filter) = app.trail()?;
    let mut records = Vec::new();
    if search
        .caller
        .as_ref()
        .is_some_and(|caller| !app.may_show(caller, app.console.caller.tenant()))
    {
        return Ok(Json(RecordPage {
            records,
            next: None,
        }));
    }
    let page = store
        .history(&search.narrow(filter)?)
        .await
        .map_err(Refusal::trouble)?;
    for record in page.records() {
        records.push(facts(store, record).await?);
    }
    Ok(Json(RecordPage {
        records,
        next: page.next_cursor().map(str::to_owned),
    }))
}

pub(super) async fn show(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<Json<RecordDetail>> {
    let (store, _) = app.trail()?;
    let record = store
        .record(&id)
        .await
        .map_err(Refusal::trouble)?
        .filter(|record| app.may_show(record.caller_id(), record.tenant()));
    let record =
        record.ok_or_else(|| Refusal::not_found(format!("There is no call `{id:.80}`.")))?;
    Ok(Json(RecordDetail {
        facts: facts(store, &record).await?,
        session_id: record.session_id().to_owned(),
        agent: record.origin().agent().map(str::to_owned),
        arguments: record.arguments().map(str::to_owned),
        text: record.text().map(str::to_owned),
        cause: record.cause().map(str::to_owned),
        faults: record.faults().iter().map(Remark::from).collect(),
        repairs: record.repairs().iter().map(Remark::from).collect(),
        notes: owned(record.notes()),
        attempts: record.attempts(),
        decision: record.decision().map(|decision| DecisionFacts {
            approved: decision.is_approval(),
            by: decision.decided_by().map(str::to_owned),
            at: decision.decided_at().map(timestamp),
            reason: decision.reason().map(str::to_owned),
        }),
    }))
}
