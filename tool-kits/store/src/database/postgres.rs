use std::collections::HashMap;
use std::time::Duration;

use postgres::types::{ToSql, Type};
use postgres::{Client, Config, Row, Statement};
use toolwright_common::postgres::{Tls, configure, tls};

use super::{Connection, Dialect, Rows, Value};
use crate::Error;

/// How long a server may stay silent before its connection is given up and made anew.
const SILENCE: Duration = Duration::from_secs(30);

const DIALECT: Dialect = Dialect {
    // Unlike `to_regclass`, this sees a table that was made while we waited for the lock.
    find_format: "SELECT 1::BIGINT FROM pg_tables WHERE tablename = 'toolwright_format' AND schemaname = current_schema()",
    // A server that does not sync its commits would make the durable mode a false promise.
    settle: "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
             SET lock_timeout = '5s'",
    begin_alone: "BEGIN; SELECT pg_advisory_xact_lock(hashtext('toolwright_format'))",
    serial_key: "BIGINT GENERATED ALWAYS AS IDENTITY",
    bytes: "BYTEA",
};

pub(super) struct Postgres {
    client: Client,
    statements: HashMap<String, Statement>,
}

#[derive(Clone)]
pub(crate) struct Server {
    config: Config,
    tls: Tls,
}

impl Server {
    pub(super) fn new(url: &str) -> Result<Self, Error> {
        let mut config = configure(url).map_err(Error::of)?;
        config.keepalives_idle(config.get_keepalives_idle().min(SILENCE));
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
        Ok(Self {
            tls: tls(&config).map_err(Error::of)?,
            config: config.into(),
        })
    }

    pub(super) fn connect(&self) -> Result<Postgres, Error> {
        Ok(Postgres {
            client: self.config.connect(self.tls.clone()).map_err(Error::of)?,
            statements: HashMap::new(),
        })
    }
}

impl Connection for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn script(&mut self, sql: &str) -> Result<(), Error> {
        self.client.batch_execute(sql).map_err(Error::of)
    }

    fn query(&mut self, sql: &str, parameters: &[&Value]) -> Result<Rows, Error> {
        let statement = match self.statements.get(sql) {
            Some(statement) => statement.clone(),
            None => self.client.prepare(sql).map_err(Error::of)?,
        };
        // A read is planned anew for its values: one plan does not suit both a rare tool and a common one.
        if !sql.starts_with("SELECT") && !self.statements.contains_key(sql) {
            self.statements.insert(sql.to_owned(), statement.clone());
        }
        let parameters: Vec<_> = parameters.iter().map(|value| write(value)).collect();
        let rows = self
            .client
            .query(&statement, &parameters)
            .map_err(Error::of)?;
        rows.iter()
            .map(|row| {
                (0..row.len())
                    .map(|column| read(row, column).map_err(Error::of))
                    .collect()
            })
            .collect()
    }
}

fn write(value: &Value) -> &(dyn ToSql + Sync) {
    match value {
        Value::Text(text) => text,
        Value::Integer(integer) => integer,
        Value::Bytes(bytes) => bytes,
    }
}

fn read(row: &Row, column: usize) -> Result<Value, postgres::Error> {
    match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map(Value::Integer),
        Type::BYTEA => row.try_get(column).map(Value::Bytes),
        _ => row.try_get(column).map(Value::Text),
    }
}
