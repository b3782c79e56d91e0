//! How PostgreSQL is reached.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::crypto::CryptoProvider;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
pub(super) use tokio_postgres_rustls::MakeRustlsConnect as Tls;

use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a server may stay silent before its connection is given up.
const SILENCE: Duration = Duration::from_secs(30);

/// Unless the URL says otherwise, TLS is used for every server but one on this machine.
pub(super) fn configure(url: &str) -> Result<Config, Error> {
    // The driver does not know these modes, and our TLS always verifies the server.
    let url = url
        .replace("sslmode=verify-full", "sslmode=require")
        .replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse().map_err(unreadable)?;
    if config.get_ssl_mode() == SslMode::Prefer {
        config.ssl_mode(if is_local(&config) {
            SslMode::Disable
        } else {
            SslMode::Require
        });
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
    let known = ["port", "hostaddr", "sslmode", "connect_timeout"]
        .into_iter()
        .find(|key| said.contains(&format!("`{key}`")));
    Error::connection(match known {
Some(key) => format!("the `{key}` of its location is wrong"),
None => "its location cannot be read; check its keys, and put a value with spaces in single quotes. \
    To trust a certificate, set SSL_CERT_FILE and not `sslrootcert`".to_owned(),
})
}

/// It trusts the system's certificates, which are read only if the connection needs them.
pub(super) fn tls(config: &Config) -> Result<Tls, Error> {
    let mut roots = rustls::RootCertStore::empty();
    if config.get_ssl_mode() != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let builder = rustls::ClientConfig::builder_with_provider(crypto_provider()?)
        .with_safe_default_protocol_versions()
        .map_err(Error::of_connection)?;
    Ok(Tls::new(
        builder.with_root_certificates(roots).with_no_client_auth(),
    ))
}

/// The application's own comes first. A program with two providers has no default one, so aws-lc is named.
fn crypto_provider() -> Result<Arc<CryptoProvider>, Error> {
    let installed = CryptoProvider::get_default().cloned();
    #[cfg(feature = "postgres")]
    let installed =
        installed.or_else(|| Some(Arc::new(rustls::crypto::aws_lc_rs::default_provider())));
    installed.ok_or_else(|| Error::connection(toolwright_common::NO_CRYPTO_PROVIDER))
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
            (
                "postgres://localhost/db?sslmode=verify-full",
                SslMode::Require,
            ),
            ("postgres://db.example/db?sslmode=disable", SslMode::Disable),
        ] {
            assert_eq!(configure(url).unwrap().get_ssl_mode(), mode, "{url}");
        }
    }
}
