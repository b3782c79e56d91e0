//! PostgreSQL. A pooler may give each transaction another session of the server, so nothing is left in one.

mod config;
mod load;
mod location;
mod session;
mod tls;
mod values;

use std::sync::{Arc, Mutex};

use tokio_postgres::error::SqlState;
use toolwright_common::lock;

use crate::cache::Cache;
use crate::{Error, ErrorKind, Statement, Value};
use config::Connector;
use load::Schemas;
pub(crate) use session::Session;

const CATALOGUE: &str = r"
    SELECT CASE WHEN NOT pg_table_is_visible(c.oid) THEN n.nspname END, c.relname, obj_description(c.oid, 'pg_class'),
        n.nspname = ANY($1), a.attname, format_type(a.atttypid, a.atttypmod), a.attnum = ANY(k.conkey), col_description(c.oid, a.attnum)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition AND c.relname NOT LIKE 'toolwright\_%'
        AND (n.nspname = ANY($1) OR n.nspname !~ '^(pg_|information_schema$|toolwright_files_)')
        AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
    ORDER BY c.relname, n.nspname, a.attnum";

pub(super) const OWN_TABLE_NAMES: &str = "SELECT relname::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname = ANY(current_schemas(true)) AND nspname !~ '^toolwright_files_'";
/// What the trigger on a table from a file raises.
const FILE_TABLE_IS_READ_ONLY: &str = "TW001";

pub(crate) struct Server {
    connector: Connector,
    schemas: Arc<Mutex<Schemas>>,
    /// With one, the schemas outlast this process.
    cache: Option<Cache>,
}

impl Server {
    pub(crate) fn new(location: &str) -> Result<Box<Self>, Error> {
        Ok(Box::new(Self {
            connector: Connector::new(location)?,
            schemas: Arc::default(),
            cache: None,
        }))
    }

    pub(crate) async fn connect(&self) -> Result<Session, Error> {
        let (client, connection) = self.connector.connect_abortable().await?;
        Ok(Session::new(
            client,
            connection,
            self.connector.tls.clone(),
            self.schemas.clone(),
        ))
    }

    pub(super) fn catalogue(&self) -> Statement {
        let schemas = lock(&self.schemas)
            .names()
            .into_iter()
            .map(Value::Text)
            .collect();
        Statement::new(CATALOGUE)
            .bind(Value::List(schemas))
            .with_row_limit(usize::MAX)
    }
}

fn failure(cause: tokio_postgres::Error) -> Error {
    let Some(refusal) = cause.as_db_error() else {
        return Error::of_connection(cause);
    };
    let message = [refusal.message()]
        .into_iter()
        .chain(refusal.hint())
        .collect::<Vec<_>>()
        .join(". ");
    let mut error = match refusal.code() {
        &SqlState::READ_ONLY_SQL_TRANSACTION => Error::read_only(),
        &SqlState::QUERY_CANCELED => Error::new(ErrorKind::Timeout, message),
        code if code.code() == FILE_TABLE_IS_READ_ONLY => Error::file_table_is_read_only(),
        // The classes of connections, passwords, databases, resources and shutdowns.
        code if ["08", "28", "3D", "53", "57"]
            .iter()
            .any(|class| code.code().starts_with(class)) =>
        {
            Error::connection(message)
        }
        _ => Error::new(ErrorKind::Statement, message),
    };
    if *refusal.code() == SqlState::UNDEFINED_TABLE {
        let quoted = refusal.message().split(['"', '»', '«']).nth(1);
        error.missing_table = quoted
            .and_then(|name| name.trim().rsplit('.').next())
            .map(str::to_owned);
    }
    error.with_source(cause)
}

fn has_code(error: &Error, codes: &[SqlState]) -> bool {
    let cause = std::error::Error::source(error)
        .and_then(|cause| cause.downcast_ref::<tokio_postgres::Error>());
    cause
        .and_then(tokio_postgres::Error::code)
        .is_some_and(|code| codes.contains(code))
}
