//! Starts or dials a server.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::process::Command;
use std::sync::Arc;

use http::{HeaderName, HeaderValue, Uri};
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rmcp::{ClientHandler, RoleClient};
use toolwright::Secrets;
use toolwright_common::{credentials, http_client};

use super::Remote;

/// What a program needs to run at all, on Unix and on Windows.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER APPDATA HOMEDRIVE HOMEPATH \
    LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP USERNAME USERPROFILE";
const QUOTED_BYTES: usize = 2000;

type Failure = Box<dyn StdError + Send + Sync>;

#[derive(Clone)]
pub(super) enum Address {
    Command(Arc<Command>),
    Url(String),
}

impl Address {
    /// The program or the host. Arguments, paths and queries may hold a secret.
    pub(super) fn label(&self) -> String {
        match self {
            Self::Command(command) => command.get_program().to_string_lossy().into_owned(),
            Self::Url(url) => {
                let authority = url
                    .parse::<Uri>()
                    .ok()
                    .and_then(|uri| uri.into_parts().authority);
                authority
                    .and_then(|authority| Some(authority.as_str().rsplit('@').next()?.to_owned()))
                    .unwrap_or_default()
            }
        }
    }
}

impl Remote {
    pub(super) async fn connect<H: ClientHandler + Clone>(
        &self,
        handler: H,
    ) -> Result<RunningService<RoleClient, H>, Failure> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let newest = ClientLifecycleMode::Auto {
            preferred_versions,
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let connected = match self.open(handler.clone(), newest).await {
            // Some older servers die, or answer 400, when the first request is not `initialize`.
            Err(_) => self.open(handler, ClientLifecycleMode::Initialize).await,
            connected => connected,
        };
        connected.map_err(|failure| {
            match failure
                .downcast::<ClientInitializeError>()
                .map(|error| *error)
            {
                Ok(error) if error.is_authorization_required() => {
                    "it refuses the request; check the token".into()
                }
                Ok(ClientInitializeError::ConnectionClosed(_)) => {
                    "it ended before it answered; run it by hand to see why".into()
                }
                // The layer around this one only names rmcp's types.
                Ok(ClientInitializeError::TransportError { error, .. }) => error.error,
                Ok(error) => error.into(),
                Err(other) => other,
            }
        })
    }

    async fn open<H: ClientHandler>(
        &self,
        handler: H,
        mode: ClientLifecycleMode,
    ) -> Result<RunningService<RoleClient, H>, Failure> {
        Ok(match &self.address {
            Address::Command(command) => {
                handler
                    .serve_with_lifecycle(TokioChildProcess::new(confined(command))?, mode)
                    .await?
            }
            Address::Url(url) => {
                let is_url = url
                    .parse::<Uri>()
                    .is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
                is_url.then_some(()).ok_or(
                    "its URL is not one; write it in full, such as `http://127.0.0.1:8000/mcp`",
                )?;
                http_client::require_crypto_provider()?;
                let config = StreamableHttpClientTransportConfig::with_uri(&**url)
                    .custom_headers(self.header_map()?);
                handler
                    .serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), mode)
                    .await?
            }
        })
    }

    fn header_map(&self) -> Result<HashMap<HeaderName, HeaderValue>, String> {
        let header = |(name, value): &(String, String)| match (
            name.try_into(),
            HeaderValue::try_from(value),
        ) {
            (Ok(name), Ok(mut value)) => {
                value.set_sensitive(true);
                Ok((name, value))
            }
            _ => Err(format!(
                "the header {name:?} cannot be sent; look for a line break or a stray space in it"
            )),
        };
        self.headers.iter().map(header).collect()
    }

    /// An error with its causes, and without the URL, a header's value or a variable's.
    pub(super) fn describe(&self, error: &(dyn StdError + 'static)) -> String {
        let text = self.secrets().mask(toolwright_common::with_causes(error));
        text[..text.floor_char_boundary(QUOTED_BYTES)].to_owned()
    }

    /// Servers quote a wrong key back.
    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets: Secrets = match &self.address {
            Address::Command(command) => command
                .get_envs()
                .filter_map(|(_, value)| value?.to_str())
                .collect(),
            Address::Url(url) => {
                // Some services put the key in the path.
                let path = url.splitn(4, '/').nth(3);
                credentials::in_url(url).chain(path).collect()
            }
        };
        for (_, value) in &self.headers {
            secrets.add(credentials::in_header(value));
        }
        secrets
    }
}

fn confined(given: &Command) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(given.get_program());
    let inherited = INHERITED
        .split(' ')
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command
        .args(given.get_args())
        .env_clear()
        .envs(inherited)
        .kill_on_drop(true);
    for (name, value) in given.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if let Some(folder) = given.get_current_dir() {
        command.current_dir(folder);
    }
    command
}
