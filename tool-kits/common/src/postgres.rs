//! How PostgreSQL is reached.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
pub use tokio_postgres_rustls::MakeRustlsConnect as Tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// Unless the URL says otherwise, TLS is used for every server but one on this machine.
pub fn configure(url: &str) -> Result<Config, tokio_postgres::Error> {
    // The driver does not know these modes, and our TLS always verifies the server.
    let url = url
        .replace("sslmode=verify-full", "sslmode=require")
        .replace("sslmode=verify-ca", "sslmode=require");
    let mut config: Config = url.parse()?;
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
    Ok(config)
}

/// It trusts the system's certificates, which are read only if the connection needs them.
pub fn tls(config: &Config) -> Result<Tls, rustls::Error> {
    let mut roots = rustls::RootCertStore::empty();
    if config.get_ssl_mode() != SslMode::Disable {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    // Named here, since a program with two providers has no default one.
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ));
    Ok(Tls::new(
        builder
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth(),
    ))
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
