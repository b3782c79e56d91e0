//! How each tool fares, which tells its author what to reword.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use axum::Json;
use axum::extract::{Query, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolwright::{Record, RepairKind};

use super::{App, Refusal, Result};

/// Read in pages, since each record may be large.
const PAGES: usize = 10;
const PAGE: usize = 100;
const MOST_PATTERNS: usize = 10;
const MESSAGE_CHARACTERS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct Tallies {
    /// The most called first. Names that models asked for in vain are among them.
    tools: Vec<Tally>,
}

#[derive(Serialize, JsonSchema)]
struct Tally {
    tool: String,
    calls: u64,
    errors: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Which {
    tool: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Usage {
    /// Of all time.
    calls: u64,
    errors: u64,
    /// How many of the latest calls the rest is about.
    sampled: usize,
    /// Of the calls that ran, with any wait for approval.
    latency: Option<Latency>,
    repairs: Vec<Pattern>,
    faults: Vec<Pattern>,
    /// The errors that are no fault of the arguments' shape. `path` is their kind.
    failures: Vec<Pattern>,
}

#[derive(Serialize, JsonSchema)]
struct Latency {
    median_seconds: f64,
    p95_seconds: f64,
    max_seconds: f64,
}

#[derive(Serialize, JsonSchema)]
struct Pattern {
    /// Such as `filters[].value`, for any position in the list.
    path: String,
    message: String,
    /// How many calls had it.
    calls: usize,
    /// The id of the latest.
    example: String,
}

#[derive(Default)]
struct Patterns(BTreeMap<(String, String), (usize, String)>);

impl Patterns {
    fn count<'a>(&mut self, record: &Record, seen: impl IntoIterator<Item = (&'a str, String)>) {
        let keys = seen.into_iter().map(|(path, message)| {
            (
                any_position(path),
                format!("{message:.MESSAGE_CHARACTERS$}"),
            )
        });
        for key in keys.collect::<BTreeSet<_>>() {
            self.0
                .entry(key)
                .or_insert_with(|| (0, record.id().to_owned()))
                .0 += 1;
        }
    }

    fn commonest(self) -> Vec<Pattern> {
        let mut patterns: Vec<_> = self
            .0
            .into_iter()
            .map(|((path, message), (calls, example))| Pattern {
                path,
                message,
                calls,
                example,
            })
            .collect();
        patterns.sort_by_key(|pattern| Reverse(pattern.calls));
        patterns.truncate(MOST_PATTERNS);
        patterns
    }
}

fn any_position(path: &str) -> String {
    let mut parts = path.split('[');
    let head = parts.next().unwrap_or_default();
    parts.fold(head.to_owned(), |path, part| {
        path + "[" + part.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

/// Without the value that came, so that the same mistake with other values counts as one.
fn demand(fault: &str) -> String {
    fault.split(", got ").next().unwrap_or_default().to_owned()
}

fn failure(record: &Record) -> Option<(&'static str, String)> {
    let kind = record.error_kind().filter(|_| record.faults().is_empty())?;
    let said: Value = serde_json::from_str(record.text()?).unwrap_or_default();
    Some((
        kind.as_str(),
        said["error"].as_str().unwrap_or_default().to_owned(),
    ))
}

pub(super) async fn tally(State(app): State<App>) -> Result<Json<Tallies>> {
    let (store, filter) = app.trail()?;
    let tallies = store.tally(&filter).await.map_err(Refusal::trouble)?;
    let tools = tallies.iter().map(|tally| Tally {
        tool: tally.tool().to_owned(),
        calls: tally.calls(),
        errors: tally.errors(),
    });
    Ok(Json(Tallies {
        tools: tools.collect(),
    }))
}

pub(super) async fn show(
    State(app): State<App>,
    Query(Which { tool }): Query<Which>,
) -> Result<Json<Usage>> {
    let (store, filter) = app.trail()?;
    let mut filter = filter.tool(tool).limit(PAGE);
    let tally = store.tally(&filter).await.map_err(Refusal::trouble)?.pop();
    let [mut repairs, mut faults, mut failures] = <[Patterns; 3]>::default();
    let mut times = Vec::new();
    let mut sampled = 0;
    for _ in 0..PAGES {
        let page = store.history(&filter).await.map_err(Refusal::trouble)?;
        for record in page.records() {
            let listed = record
                .repairs()
                .iter()
                .filter(|repair| !matches!(repair.kind(), RepairKind::Unlisted(_)));
            repairs.count(
                record,
                listed.map(|repair| (repair.path(), repair.kind().to_string())),
            );
            faults.count(
                record,
                record
                    .faults()
                    .iter()
                    .map(|fault| (fault.path(), demand(fault.message()))),
            );
            failures.count(record, failure(record));
            times.extend(record.duration().filter(|_| record.attempts() > 0));
        }
        sampled += page.records().len();
        let Some(cursor) = page.next_cursor() else {
            break;
        };
        filter = filter.cursor(cursor);
    }
    times.sort();
    let at = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1].as_secs_f64();
    Ok(Json(Usage {
        calls: tally.as_ref().map_or(0, |tally| tally.calls()),
        errors: tally.as_ref().map_or(0, |tally| tally.errors()),
        sampled,
        latency: (!times.is_empty()).then(|| Latency {
            median_seconds: at(50),
            p95_seconds: at(95),
            max_seconds: at(100),
        }),
        repairs: repairs.commonest(),
        faults: faults.commonest(),
        failures: failures.commonest(),
    }))
}
