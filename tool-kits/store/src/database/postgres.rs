use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use postgres::config::{Host, SslMode};
use postgres::types::{ToSql, Type};
use postgres::{Client, Config, NoTls, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Connection, Dialect, Rows, Value};
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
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

/// TLS always verifies the server here. Unless the URL says otherwise, it is used for every server
/// but one on this machine.
pub(super) fn configure(url: &str) -> Result<Config, Error> {
    let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse().map_err(Error::of)?;
    if config.get_ssl_mode() == SslMode::Prefer {
        let is_local = |host: &Host| match host {
            Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
            #[cfg(unix)]
            Host::Unix(_) => true,
        };
        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    config.keepalives_idle(config.get_keepalives_idle().min(SILENCE));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
    Ok(config)
}

pub(super) fn connect(config: &Config) -> Result<Postgres, Error> {
    let client = if config.get_ssl_mode() == SslMode::Disable { config.connect(NoTls) } else { config.connect(tls()?) };
    Ok(Postgres { client: client.map_err(Error::of)?, statements: HashMap::new() })
}

fn tls() -> Result<MakeRustlsConnect, Error> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::of)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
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
        let rows = self.client.query(&statement, &parameters).map_err(Error::of)?;
        rows.iter().map(|row| (0..row.len()).map(|column| read(row, column).map_err(Error::of)).collect()).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_this_machine_goes_without_tls_unasked() {
        for (url, mode) in [
            ("postgres://localhost/db", SslMode::Disable),
            ("postgres://[::1]/db", SslMode::Disable),
            ("postgres://db.example/db", SslMode::Require),
            ("postgres://localhost,db.example/db", SslMode::Require),
            ("postgres://localhost/db?sslmode=verify-full", SslMode::Require),
            ("postgres://db.example/db?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(configure(url).unwrap().get_ssl_mode(), mode, "{url}");
        }
    }
}
