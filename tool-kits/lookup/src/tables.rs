use std::sync::Arc;

use toolwright::{Call, ContextKey, Part, RegistryBuilder, Rich, Tool, ToolError, data};
use toolwright_sql::{Database, Engine, Rows, Statement, Table, TableFile};

use crate::uploads::{PerCaller, with_problems};
use crate::{Entry, Error, Index, Ranking, Search};

const FOUND: &str = "found_tables";
const RESULT: &str = "sql_result";
const LOOKUP_PURPOSE: &str = "Find the tables that hold some data, with their columns and types. An empty query lists them all.";

/// The tools over a database: `table_lookup`, and [on request](Self::with_sql) `run_sql`.
///
/// They provide `found_tables` (a `Vec<Table>`) and `sql_result` ([`Rows`]).
///
/// ```
/// use toolwright::Registry;
/// use toolwright_lookup::Tables;
/// use toolwright_sql::{Database, TableFile};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let database = Database::for_files()?;
/// database.load(TableFile::from_bytes("teas.csv", "name,price\nAssam,3.2")).await?;
/// let tools = Tables::new(database).with_sql().attach(Registry::builder()).build()?;
/// assert!(tools.call("run_sql", r#"{"sql": "SELECT name FROM teas"}"#).await.text().contains("Assam"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tables {
    database: Database,
    ranking: Ranking,
    runs_sql: bool,
    allows_superuser: bool,
}

#[data]
struct Lookup {
    /// What the data is about, or a table's or a column's name.
    query: String,
    /// How many tables to give. The default is 10.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u8>,
}

#[data]
struct Sql {
    /// One statement that only reads.
    sql: String,
    /// How many rows to give. The default is 100.
    #[schemars(range(min = 1, max = 10_000))]
    limit: Option<u16>,
}

impl Tables {
    /// Over this database, with the files that have been loaded into it and the caller's own uploads.
    pub fn new(database: Database) -> Self {
        Self {
            database,
            ranking: Ranking::default(),
            runs_sql: false,
            allows_superuser: false,
        }
    }

    /// Ranks so, and not by BM25 alone.
    pub fn with_ranking(self, ranking: Ranking) -> Self {
        Self { ranking, ..self }
    }

    /// Adds `run_sql`. A caller can then read all that the database's user can, so it refuses a PostgreSQL superuser, and a role that can read a store.
    pub fn with_sql(self) -> Self {
        Self {
            runs_sql: true,
            ..self
        }
    }

    /// Lets `run_sql` run as a PostgreSQL superuser, although a query can then write the server's files and end other sessions.
    pub fn allow_superuser(self) -> Self {
        Self {
            allows_superuser: true,
            ..self
        }
    }

    /// Checks the rights of the database's user, as each call of `run_sql` does.
    ///
    /// # Errors
    ///
    /// The database's user is a superuser and that is not allowed, or can read a store; or the database cannot be reached.
    pub async fn check_rights(&self) -> Result<(), toolwright_sql::Error> {
        if self.runs_sql {
            check_rights(&self.database, self.allows_superuser).await
        } else {
            Ok(())
        }
    }

    /// Adds the tools, and shares the database as `database`.
    pub fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        let Self {
            database,
            ranking,
            runs_sql,
            allows_superuser,
        } = self.clone();
        let sql_purpose = match database.engine() {
            Engine::Sqlite => {
                "Run a read-only SQLite query. Find the tables with `table_lookup` first."
            }
            Engine::DuckDb => {
                "Run a read-only DuckDB query. Find the tables with `table_lookup` first. A query of the schema \
                  `uploads` is SQLite, and can read no other table."
            }
            _ => {
                "Run a read-only PostgreSQL query. Find the tables with `table_lookup` first. A query of the schema \
                  `uploads` is SQLite, and can read no other table."
            }
        };
        let state = Arc::new(State {
            database: database.clone(),
            allows_superuser,
            index: Index::new(ranking),
            uploads: PerCaller::new(),
        });
        let looking = state.clone();
        let lookup = Tool::from_fn("table_lookup", LOOKUP_PURPOSE, move |lookup, call| {
            looking.clone().look_up(lookup, call)
        });
        let sql = Tool::from_fn("run_sql", sql_purpose, move |sql, call| {
            state.clone().run(sql, call)
        });
        let tools = [
            Some(lookup.provides(ContextKey::new::<Vec<Table>>(FOUND))),
            runs_sql.then(|| sql.provides(ContextKey::new::<Rows>(RESULT))),
        ];
        builder
            .shared(Database::KEY, database)
            .tools(tools.into_iter().flatten().map(Tool::read_only))
    }
}

async fn check_rights(
    database: &Database,
    allows_superuser: bool,
) -> Result<(), toolwright_sql::Error> {
    if !allows_superuser {
        database.refuse_superuser().await?;
    }
    database.refuse_readable_store().await
}

struct State {
    database: Database,
    allows_superuser: bool,
    index: Result<Index, Error>,
    uploads: PerCaller<Uploaded>,
}

#[derive(Clone)]
struct Uploaded {
    ids: Vec<String>,
    database: Database,
    index: Index,
    problems: Vec<String>,
}

impl State {
    async fn look_up(
        self: Arc<Self>,
        Lookup { query, limit }: Lookup,
        call: Call,
    ) -> Result<Rich<Vec<Table>>, ToolError> {
        let index = self.index.clone()?;
        let uploaded = self.uploaded(&call).await?;
        let limit = usize::from(limit.unwrap_or(10));
        let mut tables = self
            .database
            .tables()
            .await
            .map_err(toolwright_sql::Error::into_tool_error)?;
        index
            .mirror(tables.iter().map(entry).collect::<Vec<_>>())
            .await?;
        if let Some(Uploaded {
            database, index, ..
        }) = &uploaded
        {
            let mut own = database.tables().await?;
            own.retain(|table| table.schema() == Some("uploads"));
            index
                .mirror(own.iter().map(entry).collect::<Vec<_>>())
                .await?;
            tables.splice(..0, own);
        }
        let hits = index
            .search_beside(
                uploaded.as_ref().map(|own| &own.index),
                Search::new(&query).with_limit(limit),
            )
            .await?;
        let asked = words(&query);
        let rank = |table: &Table| {
            let name = words(table.name());
            let reference = table.reference();
            let position = hits.iter().position(|hit| hit.source() == reference);
            let closeness = [
                asked == name || asked == words(&reference),
                asked.contains(&name),
                position.is_some(),
                query.trim().is_empty(),
            ];
            Some((
                closeness.iter().position(|holds| *holds)?,
                position.unwrap_or(usize::MAX),
            ))
        };
        let mut ranked: Vec<_> = tables
            .into_iter()
            .filter_map(|table| Some((rank(&table)?, table)))
            .collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let found: Vec<_> = ranked
            .into_iter()
            .take(limit)
            .map(|(_, table)| table)
            .collect();
        call.provide(FOUND, found.clone())?;
        let mut result = with_problems(found, uploaded.as_ref().map_or(&[], |own| &own.problems));
        for error in self.database.load_errors() {
            result = result.with_part(Part::markdown(format!("A file was left out. {error}")));
        }
        Ok(result)
    }

    async fn run(
        self: Arc<Self>,
        Sql { sql, limit }: Sql,
        call: Call,
    ) -> Result<Rich<Rows>, ToolError> {
        let is_sqlite = self.database.engine() == Engine::Sqlite;
        let uploaded = if is_sqlite || sql.to_lowercase().contains("uploads") {
            self.uploaded(&call).await?
        } else {
            None
        };
        let uploaded = uploaded.filter(|own| is_sqlite || own.database.is_named_in(&sql));
        if uploaded.is_none() {
            check_rights(&self.database, self.allows_superuser)
                .await
                .map_err(toolwright_sql::Error::into_tool_error)?;
        }
        let mut statement = Statement::new(sql).with_row_limit(limit.unwrap_or(100).into());
        if let Some(deadline) = call.deadline() {
            statement = statement.with_timeout(deadline - tokio::time::Instant::now());
        }
        let database = uploaded
            .as_ref()
            .map_or(&self.database, |own| &own.database);
        let rows = database
            .query(statement)
            .await
            .map_err(toolwright_sql::Error::into_tool_error)?;
        let table = Part::table(
            rows.columns(),
            rows.rows()
                .iter()
                .map(|row| row.iter().map(toolwright_sql::Value::to_json)),
        );
        call.provide(RESULT, rows.clone())?;
        let table = table.with_more_rows(rows.is_cut());
        Ok(Rich::new(rows).with_part(table.for_person()))
    }

    async fn uploaded(&self, call: &Call) -> Result<Option<Uploaded>, ToolError> {
        let Some((artifacts, slot)) = self
            .uploads
            .of(call, |name| TableFile::is_supported(name))
            .await?
        else {
            return Ok(None);
        };
        let mut slot = slot.lock().await;
        // Out of its slot while it changes, so that a call which is dropped leaves nothing half made.
        let kept = slot.take().filter(|kept| {
            kept.ids
                .iter()
                .all(|id| artifacts.iter().any(|artifact| artifact.id() == id))
        });
        let mut uploaded = match kept {
            Some(kept) => kept,
            None => {
                let database = self.database.for_uploads()?;
                let index = Index::new(self.index.clone()?.ranking().clone())?;
                Uploaded {
                    ids: Vec::new(),
                    database,
                    index,
                    problems: Vec::new(),
                }
            }
        };
        for artifact in &artifacts {
            if !uploaded.ids.iter().any(|id| id == artifact.id()) {
                let file = TableFile::from_bytes(
                    artifact.name(),
                    call.artifacts().read(artifact.id()).await?.1,
                );
                uploaded.problems.extend(
                    uploaded
                        .database
                        .load(file)
                        .await
                        .err()
                        .map(|problem| problem.to_string()),
                );
                uploaded.ids.push(artifact.id().to_owned());
            }
        }
        Ok(Some(slot.insert(uploaded).clone()))
    }
}

fn entry(table: &Table) -> (String, Entry) {
    let columns = table
        .columns()
        .iter()
        .flat_map(|column| [Some(column.name()), column.description()])
        .flatten();
    let text: Vec<_> = table.description().into_iter().chain(columns).collect();
    (
        table.reference(),
        Entry::new(text.join(", ")).with_title(table.name()),
    )
}

/// In lower case, with one space around each word.
fn words(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.fold(" ".to_owned(), |all, word| all + &word.to_lowercase() + " ")
}
