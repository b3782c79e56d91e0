use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Link, Server, failure};
use crate::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

impl Server {
    /// TLS always verifies the server. Unless the URL says otherwise, it is used for any but this machine.
    pub(crate) fn new(url: &str) -> Result<Box<Self>, Error> {
        let url = ["verify-full", "verify-ca"]
            .iter()
            .fold(url.to_owned(), |url, mode| url.replace(&format!("sslmode={mode}"), "sslmode=require"));
        let mut config: Config = url.parse().map_err(failure)?;
        if config.get_ssl_mode() == SslMode::Prefer {
            config.ssl_mode(if is_local(&config) { SslMode::Disable } else { SslMode::Require });
        }
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));

        let mut roots = rustls::RootCertStore::empty();
        if config.get_ssl_mode() != SslMode::Disable {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        let tls = rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
        let tls = tls.with_safe_default_protocol_versions().map_err(Error::connection)?;
        let tls = MakeRustlsConnect::new(tls.with_root_certificates(roots).with_no_client_auth());
        let unique = toolwright::Caller::anonymous().id().replace(|c: char| !c.is_ascii_hexdigit(), "");
        let schema = format!("toolwright_files_{}", &unique[unique.len().saturating_sub(24)..]);
        Ok(Box::new(Self { config, tls, schema, keeper: OnceCell::new() }))
    }

    pub(in crate::engine) async fn connect(&self) -> Result<Link, Error> {
        let client = self.client().await?;
        // Last in the path, so that it hides nothing. It need not exist.
        let path = "SELECT set_config('search_path', concat_ws(', ', nullif(current_setting('search_path'), '\"\"'), $1::text), false)";
        client.execute(path, &[&self.schema]).await.map_err(failure)?;
        Ok(Link { client, tls: self.tls.clone(), is_busy: false })
    }

    pub(super) async fn client(&self) -> Result<Client, Error> {
        let (client, connection) = self.config.connect(self.tls.clone()).await.map_err(failure)?;
        tokio::spawn(connection);
        Ok(client)
    }
}

fn is_local(config: &Config) -> bool {
    let is_here = |name: &str| name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    config.get_hostaddrs().iter().all(IpAddr::is_loopback)
        && !config.get_hosts().iter().any(|host| matches!(host, Host::Tcp(name) if !is_here(name)))
}
