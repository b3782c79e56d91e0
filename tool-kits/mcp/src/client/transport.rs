//! Starts or dials a server.

use std::collections::HashMap;
use std::error::Error as StdError;
use std::ffi::OsStr;
use std::process::Command;
use std::sync::Arc;

use http::{HeaderName, HeaderValue, Uri};
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use toolwright::Secrets;
use toolwright_common::{BoxError, credentials};

use super::Remote;
use super::handler::Handler;
use super::http::{Failure, Http};
use super::incoming::UNREADABLE;
use super::oauth::Challenge;
use super::process::Process;

const QUOTED_BYTES: usize = 2000;
/// A shorter token may be an ordinary word, which must not be masked in a result.
const SHORTEST_TOKEN: usize = 16;
/// The same for one that mixes letters with digits or marks.
const SHORTEST_MIXED_TOKEN: usize = 8;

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

/// Why there is no connection.
pub(super) struct NoConnection {
    pub(super) cause: BoxError,
    /// There if the server wants another token.
    pub(super) challenge: Option<Challenge>,
}

impl<E: Into<BoxError>> From<E> for NoConnection {
    fn from(cause: E) -> Self {
        Self {
            cause: cause.into(),
            challenge: None,
        }
    }
}

impl Remote {
    pub(super) async fn connect(
        &self,
        handler: Handler,
    ) -> Result<RunningService<RoleClient, Handler>, NoConnection> {
        let newest = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let connected = match self.open(handler.clone(), newest).await {
            // Some older servers die, or answer 500, when the first request is not `initialize`.
            Err(NoConnection {
                challenge: None, ..
            }) => {
                self.open(handler.clone(), ClientLifecycleMode::Initialize)
                    .await
            }
            connected => connected,
        };
        if let (
            Err(NoConnection {
                challenge: None, ..
            }),
            Address::Url(url),
        ) = (&connected, &self.address)
            && Http::new(self.tokens.clone(), handler.news.clone())?
                .has_only_old_transport(url, self.header_map()?)
                .await
        {
            return Err("it has only the old HTTP+SSE transport; use its URL for streamable HTTP, which often ends in /mcp, or a bridge such as mcp-remote".into());
        }
        connected
    }

    async fn open(
        &self,
        handler: Handler,
        mode: ClientLifecycleMode,
    ) -> Result<RunningService<RoleClient, Handler>, NoConnection> {
        let connected = match &self.address {
            Address::Command(command) => {
                handler
                    .serve_with_lifecycle(
                        Process::start(command, self.secrets(), self.label())?,
                        mode,
                    )
                    .await
            }
            Address::Url(url) => {
                if !url
                    .parse::<Uri>()
                    .is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
                {
                    return Err(
                        "its URL is not one; write it in full, such as `http://127.0.0.1:8000/mcp`"
                            .into(),
                    );
                }
                let config = StreamableHttpClientTransportConfig::with_uri(&**url)
                    .custom_headers(self.header_map()?);
                let transport = StreamableHttpClientTransport::with_client(
                    Http::new(self.tokens.clone(), handler.news.clone())?,
                    config,
                );
                handler.serve_with_lifecycle(transport, mode).await
            }
        };
        connected.map_err(explained)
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
        if let Some(tokens) = &self.tokens {
            tokens.add_to(&mut secrets);
        }
        secrets
    }

    /// What is masked even in a result that succeeds. Other settings, such as a folder's path, may belong in a result.
    pub(super) fn tokens_and_keys(&self) -> Secrets {
        let mut given: Vec<&str> = Vec::new();
        for (name, value) in &self.headers {
            if names_a_secret(name) {
                given.push(credentials::in_header(value));
            }
        }
        let mut urls: Vec<&str> = Vec::new();
        match &self.address {
            Address::Url(url) => urls.push(url),
            Address::Command(command) => {
                for (name, value) in command.get_envs() {
                    let value = value.and_then(OsStr::to_str).unwrap_or_default();
                    if names_a_secret(&name.to_string_lossy()) {
                        given.push(value);
                    }
                    if value.contains("://") {
                        urls.push(value);
                    }
                }
            }
        }
        given.retain(|secret| is_unlike_a_word(secret));
        // A query's short values are mostly settings, such as `verify-full`.
        let in_urls = urls.iter().flat_map(|url| credentials::in_url(url));
        given.extend(in_urls.filter(|part| part.len() >= SHORTEST_TOKEN));
        given.extend(urls.into_iter().filter_map(user_and_password));
        let mut secrets = Secrets::from_iter(given);
        if let Some(tokens) = &self.tokens {
            tokens.add_to(&mut secrets);
        }
        secrets
    }
}

fn explained(error: ClientInitializeError) -> NoConnection {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explained(*fallback),
        ClientInitializeError::ConnectionClosed(_) => {
            "it ended before it answered; run it by hand to see why".into()
        }
        ClientInitializeError::JsonRpcError(error) if error.code == UNREADABLE => {
            format!("its reply {}", error.message).into()
        }
        // The layers around these only name rmcp's types.
        ClientInitializeError::TransportError { error, .. } => match Failure::within(&*error.error)
        {
            Some(Failure::Unauthorized(challenge, advice)) => NoConnection {
                cause: advice.clone().into(),
                challenge: Some(challenge.clone()),
            },
            Some(failure) => failure.to_string().into(),
            None => error.error.into(),
        },
        other => other.into(),
    }
}

/// Such as the header `x-api-key`, or the variable `GITHUB_TOKEN`.
fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["authorization", "key", "password", "secret", "token"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// A URL's `user:password`. Together they are no ordinary word, however short the password is.
fn user_and_password(url: &str) -> Option<&str> {
    let (login, _) = url.split('/').nth(2)?.rsplit_once('@')?;
    login.contains(':').then_some(login)
}

/// Masking an ordinary word or number would garble results, and so give the secret away.
fn is_unlike_a_word(secret: &str) -> bool {
    let is_mixed = secret.contains(char::is_alphabetic) && !secret.chars().all(char::is_alphabetic);
    secret.len()
        >= if is_mixed {
            SHORTEST_MIXED_TOKEN
        } else {
            SHORTEST_TOKEN
        }
}
