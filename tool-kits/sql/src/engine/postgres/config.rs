//! How PostgreSQL is reached.

use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use tokio::task::AbortHandle;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};

use super::failure;
use super::location::{self, Keys};
use super::tls::{self, Certificates, Tls};
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a server may stay silent before its connection is given up.
const SILENCE: Duration = Duration::from_secs(30);
/// libpq's keys that change nothing here. Text is always UTF-8.
const PASSED_OVER: [&str; 5] = [
    "client_encoding",
    "fallback_application_name",
    "keepalives_count",
    "sslcompression",
    "sslsni",
];
/// What would weaken or fail the connection if it were passed over.
const UNSUPPORTED: [&str; 6] = [
    "service",
    "sslpassword",
    "sslcrl",
    "sslcrldir",
    "require_auth",
    "requirepeer",
];
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

#[derive(Clone)]
pub(super) struct Connector {
    config: Config,
    pub(super) tls: Tls,
}

impl Connector {
    pub(super) fn new(location: &str) -> Result<Self, Error> {
        Self::of_keys(location::keys(location, |name| std::env::var(name).ok())?)
    }

    /// Unless the location says otherwise, TLS is used for every server but one on this machine.
    fn of_keys(mut keys: Keys) -> Result<Self, Error> {
        let mode = keys.remove("sslmode");
        let root = keys.remove("sslrootcert");
        let names_certificate = root.is_some() || keys.contains_key("sslcert");
        let files = Certificates {
            root: root.filter(|root| root != "system"),
            own: keys.remove("sslcert"),
            key: keys.remove("sslkey"),
        };
        let mut config = driver_config(keys)?;
        config.ssl_mode(match mode.as_deref() {
            Some("disable") => SslMode::Disable,
            None | Some("allow" | "prefer") if is_local(&config) && !names_certificate => {
                SslMode::Disable
            }
            Some("allow" | "prefer") => SslMode::Prefer,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(wrong_value("sslmode")),
        });
        let tls = match config.get_ssl_mode() {
            SslMode::Disable => tls::unused()?,
            _ => tls::verifying(
                &files,
                matches!(mode.as_deref(), None | Some("verify-full")),
            )?,
        };
        Ok(Self { config, tls })
    }

    pub(super) async fn connect(&self) -> Result<Client, Error> {
        self.connect_abortable().await.map(|(client, _)| client)
    }

    /// Once its client is dropped, a connection stays open until its statement ends, unless it is aborted.
    pub(super) async fn connect_abortable(&self) -> Result<(Client, AbortHandle), Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await.map_err(|cause| {
            let said = toolwright_common::with_causes(&cause);
            if !said.contains("invalid peer certificate") {
                return failure(cause);
            }
            let advice = "name the server's authority with `sslrootcert=FILE`, and use `sslmode=verify-ca` if the certificate has another host's name";
            Error::connection(format!("{said}; {advice}")).with_source(cause)
        })?;
        Ok((client, tokio::spawn(connection).abort_handle()))
    }
}

fn driver_config(mut keys: Keys) -> Result<Config, Error> {
    keys.retain(|key, value| {
        !PASSED_OVER.contains(&key.as_str()) && (key != "gssencmode" || value == "require")
    });
    if let Some(key) = UNSUPPORTED.iter().find(|key| keys.contains_key(**key)) {
        return Err(Error::connection(format!(
            "its location has `{key}`, which is not supported; leave it out"
        )));
    }
    let pairs: Vec<_> = keys
        .iter()
        .map(|(key, value)| {
            format!(
                "{key}='{}'",
                value.replace('\\', r"\\").replace('\'', r"\'")
            )
        })
        .collect();
    let mut config: Config = pairs.join(" ").parse().map_err(unreadable)?;
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        let socket = format!(".s.PGSQL.{}", config.get_ports().first().unwrap_or(&5432));
        config.host(
            SOCKET_FOLDERS
                .into_iter()
                .find(|folder| Path::new(folder).join(&socket).exists())
                .unwrap_or("localhost"),
        );
    }
    config.connect_timeout(
        config
            .get_connect_timeout()
            .copied()
            .unwrap_or(CONNECT_TIMEOUT),
    );
    config.keepalives_idle(config.get_keepalives_idle().min(SILENCE));
    config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
    Ok(config)
}

/// The driver quotes what it takes for an unknown key, which may be the rest of a password with a space in it.
/// So its error is not kept, and only a key that it knows is named.
fn unreadable(cause: tokio_postgres::Error) -> Error {
    let said = toolwright_common::with_causes(&cause);
    let known = [
        "port",
        "hostaddr",
        "connect_timeout",
        "target_session_attrs",
        "channel_binding",
    ]
    .into_iter()
    .find(|key| said.contains(&format!("`{key}`")));
    known.map_or_else(location::unreadable, wrong_value)
}

fn wrong_value(key: &str) -> Error {
    Error::connection(format!("the `{key}` of its location is wrong"))
}

fn is_local(config: &Config) -> bool {
    let is_here = |name: &str| {
        name == "localhost"
            || name
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    };
    config.get_hostaddrs().iter().all(IpAddr::is_loopback)
        && !config
            .get_hosts()
            .iter()
            .any(|host| matches!(host, Host::Tcp(name) if !is_here(name)))
}

#[cfg(all(test, feature = "postgres"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_on_this_machine_goes_without_tls_unasked() {
        for (url, mode) in [
            ("postgres://localhost/db", SslMode::Disable),
            (
                "postgres://[::1]/db?client_encoding=UTF8&sslmode=allow",
                SslMode::Disable,
            ),
            ("postgres://db.example/db", SslMode::Require),
            ("postgres://localhost,db.example/db", SslMode::Require),
            (
                "postgres://localhost/db?sslmode=verify-full",
                SslMode::Require,
            ),
            ("postgres://db.example/db?sslmode=prefer", SslMode::Prefer),
            ("postgres://db.example/db?sslmode=disable", SslMode::Disable),
        ] {
            let connector = Connector::of_keys(location::keys(url, |_| None).unwrap()).unwrap();
            assert_eq!(connector.config.get_ssl_mode(), mode, "{url}");
        }
    }
}
