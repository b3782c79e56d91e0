//! Reading the audit trail.

use std::collections::HashMap;
use std::time::SystemTime;

use toolwright::{Caller, ErrorKind, Record, Status};
use toolwright_sql::Value;

use crate::{Error, Store, column};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;
const MOST_TALLIES: usize = 10_000;

/// Which records to list. Every condition that is set must hold.
///
/// ```no_run
/// use toolwright_store::{Filter, Store};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let store = Store::open("sqlite:audit.db").await?;
/// let page = store.history(&Filter::new().tool("refund").limit(20)).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    caller_id: Option<String>,
    tenant: Option<String>,
    is_of_any_tenant: bool,
    session_id: Option<String>,
    tool: Option<String>,
    /// `Some(None)` asks for calls that no tool made.
    parent_id: Option<Option<String>>,
    /// `Some(None)` asks for calls without an outcome.
    status: Option<Option<Status>>,
    error_kind: Option<ErrorKind>,
    since: Option<SystemTime>,
    before: Option<SystemTime>,
    cursor: Option<String>,
    limit: Option<usize>,
}

impl Filter {
    /// The 50 newest records, of every caller.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only this caller's, in their tenant. Set it whenever the list is shown to a caller.
    pub fn of(self, caller: &Caller) -> Self {
        Self {
            caller_id: Some(caller.id().to_owned()),
            tenant: caller.tenant().map(str::to_owned),
            is_of_any_tenant: false,
            ..self
        }
    }

    /// Only this tenant's.
    pub fn tenant(self, tenant: impl Into<String>) -> Self {
        Self {
            tenant: Some(tenant.into()),
            ..self
        }
    }

    /// Makes [`caller`](Self::caller) match that id in every tenant, for an operator.
    pub fn any_tenant(self) -> Self {
        Self {
            tenant: None,
            is_of_any_tenant: true,
            ..self
        }
    }

    /// Only those of the caller with this id and no tenant, unless [`tenant`](Self::tenant) names one.
    pub fn caller(self, id: impl Into<String>) -> Self {
        Self {
            caller_id: Some(id.into()),
            ..self
        }
    }

    /// Only those of this session.
    pub fn session(self, id: impl Into<String>) -> Self {
        Self {
            session_id: Some(id.into()),
            ..self
        }
    }

    /// Only the calls of this tool.
    pub fn tool(self, name: impl Into<String>) -> Self {
        Self {
            tool: Some(name.into()),
            ..self
        }
    }

    /// Only the calls that this call made.
    pub fn parent(self, id: impl Into<String>) -> Self {
        Self {
            parent_id: Some(Some(id.into())),
            ..self
        }
    }

    /// Only the calls that no other call made.
    pub fn top_level(self) -> Self {
        Self {
            parent_id: Some(None),
            ..self
        }
    }

    /// Only those that ended so. `None` gives those that are running or waiting for approval, or whose process died.
    pub fn status(self, status: impl Into<Option<Status>>) -> Self {
        Self {
            status: Some(status.into()),
            ..self
        }
    }

    /// Only errors of this kind.
    pub fn error_kind(self, kind: ErrorKind) -> Self {
        Self {
            error_kind: Some(kind),
            ..self
        }
    }

    /// Only those that came in at this time or later.
    pub fn since(self, time: SystemTime) -> Self {
        Self {
            since: Some(time),
            ..self
        }
    }

    /// Only those that came in before this time.
    pub fn before(self, time: SystemTime) -> Self {
        Self {
            before: Some(time),
            ..self
        }
    }

    /// Goes on from a page's [`next_cursor`](Page::next_cursor).
    pub fn cursor(self, cursor: impl Into<String>) -> Self {
        Self {
            cursor: Some(cursor.into()),
            ..self
        }
    }

    /// Sets how many records a page holds. It is held within 1 to 1,000.
    pub fn limit(self, limit: usize) -> Self {
        Self {
            limit: Some(limit.clamp(1, LARGEST_PAGE)),
            ..self
        }
    }

    /// The `WHERE` clause and its parameters.
    fn conditions(&self) -> Result<(String, Vec<Value>), Error> {
        let key = |text: &Option<String>| text.as_deref().map(column::key);
        let mut clause = "1 = 1".to_owned();
        let mut parameters = Vec::new();
        for (test, value) in [
            ("caller_id =", key(&self.caller_id)),
            ("tenant =", key(&self.tenant)),
            ("session_id =", key(&self.session_id)),
            ("tool =", key(&self.tool)),
            ("parent_id =", self.parent_id.as_ref().and_then(key)),
            (
                "status =",
                self.status.flatten().map(Status::as_str).map(Value::from),
            ),
            (
                "error_kind =",
                self.error_kind.map(ErrorKind::as_str).map(Value::from),
            ),
            ("started_at >=", self.since.map(column::time)),
            ("started_at <", self.before.map(column::time)),
        ] {
            let Some(value) = value else { continue };
            parameters.push(value);
            clause.push_str(&format!(" AND {test} ${}", parameters.len()));
        }
        if self.caller_id.is_some() && self.tenant.is_none() && !self.is_of_any_tenant {
            clause.push_str(" AND tenant IS NULL");
        }
        if self.parent_id == Some(None) {
            clause.push_str(" AND parent_id IS NULL");
        }
        if self.status == Some(None) {
            clause.push_str(" AND status IS NULL");
        }
        if let Some(cursor) = &self.cursor {
            let place = cursor
                .split_once('-')
                .and_then(|(time, serial)| Some([time.parse().ok()?, serial.parse().ok()?]));
            parameters.extend(
                place
                    .ok_or_else(|| {
                        Error::new(
                            crate::ErrorKind::Cursor,
                            "that is not a cursor; pass the `next` of a page",
                        )
                    })?
                    .map(Value::Integer),
            );
            clause.push_str(&format!(
                " AND (started_at, serial) < (${}, ${})",
                parameters.len() - 1,
                parameters.len()
            ));
        }
        Ok((clause, parameters))
    }
}

/// Some records, newest first.
#[derive(Clone, Debug)]
pub struct Page {
    records: Vec<Record>,
    next: Option<String>,
}

impl Page {
    /// The records, by when their calls came in.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// If there are older records, the cursor for [`Filter::cursor`]. New calls do not shift it.
    pub fn next_cursor(&self) -> Option<&str> {
        self.next.as_deref()
    }
}

/// How often one tool was called.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    tool: String,
    calls: u64,
    errors: u64,
}

impl Tally {
    /// The tool's name, or a name that was asked for in vain.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// All of its calls.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// Those that ended in an error.
    pub fn errors(&self) -> u64 {
        self.errors
    }
}

impl Store {
    /// One page of the records that have been committed.
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn history(&self, filter: &Filter) -> Result<Page, Error> {
        let (conditions, parameters) = filter.conditions()?;
        let limit = filter.limit.unwrap_or(DEFAULT_PAGE);
        let sql = format!(
            "SELECT started_at, serial, body FROM toolwright_records WHERE {conditions}
             ORDER BY started_at DESC, serial DESC LIMIT {}",
            limit + 1
        );
        let rows = self.select(sql, parameters).await?;
        let next = match rows.get(limit - 1..) {
            Some([last, _]) => Some(format!(
                "{}-{}",
                column::integer(&last[0])?,
                column::integer(&last[1])?
            )),
            _ => None,
        };
        Ok(Page {
            records: rows
                .iter()
                .take(limit)
                .map(|row| column::parse(&row[2]))
                .collect::<Result<_, _>>()?,
            next,
        })
    }

    /// Counts the records for each tool, the most called first. The filter's limit does not apply, and ours is 10,000 tools.
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn tally(&self, filter: &Filter) -> Result<Vec<Tally>, Error> {
        // Apart, each count reads an index that fits it, and not every record's body.
        let count = async |filter: &Filter| {
            let (conditions, parameters) = filter.conditions()?;
            let sql = format!(
                "SELECT tool, COUNT(*) FROM toolwright_records WHERE {conditions}
                 GROUP BY tool ORDER BY 2 DESC, 1 LIMIT {MOST_TALLIES}"
            );
            let rows = self.select(sql, parameters).await?;
            rows.iter()
                .map(|row| {
                    Ok((
                        column::text(&row[0])?.to_owned(),
                        column::integer(&row[1])?.unsigned_abs(),
                    ))
                })
                .collect()
        };
        let errors: Vec<_> = match filter.status {
            None | Some(Some(Status::Error)) => {
                count(&filter.clone().status(Status::Error)).await?
            }
            Some(_) => Vec::new(),
        };
        let errors: HashMap<String, u64> = errors.into_iter().collect();
        let calls: Result<Vec<_>, Error> = count(filter).await;
        let tally = |(tool, calls)| Tally {
            errors: errors.get(&tool).copied().unwrap_or(0),
            tool,
            calls,
        };
        Ok(calls?.into_iter().map(tally).collect())
    }

    /// The record with this id, as from [`Outcome::record_id`](toolwright::Outcome::record_id).
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn record(&self, id: &str) -> Result<Option<Record>, Error> {
        let rows = self
            .select(
                "SELECT body FROM toolwright_records WHERE id = $1",
                [column::key(id)],
            )
            .await?;
        rows.first().map(|row| column::parse(&row[0])).transpose()
    }
}
