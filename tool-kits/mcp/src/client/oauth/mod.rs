//! OAuth as a client. rmcp speaks the protocol, and this decides when, and keeps the tokens.

mod file;
mod sign_in;
mod tokens;

use std::fmt;
use std::path::PathBuf;

use http::StatusCode;
use reqwest::Url;
use rmcp::transport::auth::{AuthError, AuthorizationManager, WWWAuthenticateParams};

pub(super) use tokens::Tokens;

/// How a [`Remote`](super::Remote) gets its tokens. One that the server refuses is renewed, and the request is sent again.
///
/// ```no_run
/// use toolwright_mcp::{OAuth, Remote};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let oauth = OAuth::service("reports", std::env::var("REPORTS_SECRET")?);
/// let wiki = Remote::http("https://wiki.example.com/mcp").with_oauth(oauth).mount("wiki_").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    /// Absent for a service.
    folder: Option<PathBuf>,
    client_id: Option<String>,
    client_secret: Option<String>,
    client_metadata_url: Option<String>,
    scopes: Vec<String>,
    issuer: Option<String>,
    redirect_port: u16,
    login_command: Option<String>,
}

impl OAuth {
    /// For a person, who signs in with [`Remote::login`](super::Remote::login). Their tokens are kept in this folder, in a
    /// file for each server that only their account can read.
    pub fn person(folder: impl Into<PathBuf>) -> Self {
        Self::keeping_in(Some(folder.into()))
    }

    /// For a service, by the client credentials grant. Its tokens are kept in memory.
    pub fn service(client_id: impl Into<String>, client_secret: impl Into<String>) -> Self {
        Self::keeping_in(None)
            .with_client_id(client_id)
            .with_client_secret(client_secret)
    }

    fn keeping_in(folder: Option<PathBuf>) -> Self {
        Self {
            folder,
            client_id: None,
            client_secret: None,
            client_metadata_url: None,
            scopes: Vec::new(),
            issuer: None,
            redirect_port: 0,
            login_command: None,
        }
    }

    /// Signs in as a client that is registered already. Otherwise one is registered at each sign-in.
    pub fn with_client_id(self, id: impl Into<String>) -> Self {
        Self {
            client_id: Some(id.into()),
            ..self
        }
    }

    /// Gives that client its secret.
    pub fn with_client_secret(self, secret: impl Into<String>) -> Self {
        Self {
            client_secret: Some(secret.into()),
            ..self
        }
    }

    /// Uses the URL of a client metadata document as the client's id, where the authorization server takes that.
    pub fn with_client_metadata_url(self, url: impl Into<String>) -> Self {
        Self {
            client_metadata_url: Some(url.into()),
            ..self
        }
    }

    /// Asks for these scopes at first, and not for those that the server names.
    pub fn with_scopes(self, scopes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            scopes: scopes.into_iter().map(Into::into).collect(),
            ..self
        }
    }

    /// Takes only this authorization server, which may then have a private address. Otherwise the MCP server names it.
    pub fn with_issuer(self, issuer: impl Into<String>) -> Self {
        Self {
            issuer: Some(issuer.into()),
            ..self
        }
    }

    /// Has the browser come back to `http://127.0.0.1:PORT/callback`, as a registered client may need. The default is any free port.
    pub fn with_redirect_port(self, redirect_port: u16) -> Self {
        Self {
            redirect_port,
            ..self
        }
    }

    /// Names the command by which the person signs in, for errors to tell them.
    pub fn with_login_command(self, command: impl Into<String>) -> Self {
        Self {
            login_command: Some(command.into()),
            ..self
        }
    }

    /// A manager that knows the authorization server which this MCP server names now.
    async fn discover(
        &self,
        url: &str,
        challenge: Option<&Challenge>,
    ) -> Result<(AuthorizationManager, bool), String> {
        let url = Url::parse(url).map_err(|cause| cause.to_string())?;
        let is_loopback = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if url.scheme() != "https" && !is_loopback {
            return Err(
                "its URL must start with https, or tokens could be read on the way".to_owned(),
            );
        }
        let mut manager = match self.issuer {
            Some(_) => AuthorizationManager::new_allowing_private_addresses(url).await,
            None => AuthorizationManager::new(url).await,
        }
        .map_err(said)?;
        if let Some(issuer) = &self.issuer {
            manager.set_expected_issuer(issuer).map_err(said)?;
        }
        let header = challenge.and_then(|challenge| challenge.header.as_deref());
        let metadata = manager
            .resolve_metadata_from_challenge(header)
            .await
            .map_err(said)?
            .metadata;
        let takes_metadata_url = metadata
            .additional_fields
            .get("client_id_metadata_document_supported")
            .is_some_and(|takes| takes == true);
        manager.set_metadata(metadata);
        Ok((manager, takes_metadata_url))
    }
}

/// Only the start, since it may quote a whole page.
fn said(error: AuthError) -> String {
    format!("{:.1000}", toolwright_common::with_causes(&error))
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth")
            .field("client_id", &self.client_id)
            .finish_non_exhaustive()
    }
}

/// A server's demand for another token.
#[derive(Clone, Debug, Default)]
pub(super) struct Challenge {
    header: Option<String>,
    scopes: Vec<String>,
    lacks_scope: bool,
}

impl Challenge {
    pub(super) fn of(status: StatusCode, header: Option<&str>, url: &Url) -> Option<Self> {
        let parameters = WWWAuthenticateParams::parse(header.unwrap_or_default(), url);
        let lacks_scope = parameters.is_insufficient_scope();
        let scopes = parameters
            .scope
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect();
        let is_demand =
            status == StatusCode::UNAUTHORIZED || (status == StatusCode::FORBIDDEN && lacks_scope);
        is_demand.then(|| Self {
            header: header.map(str::to_owned),
            scopes,
            lacks_scope,
        })
    }
}

impl fmt::Display for Challenge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.lacks_scope {
            write!(f, "it needs the scope `{:.200}`", self.scopes.join(" "))
        } else {
            f.write_str("HTTP 401")
        }
    }
}

fn add_new(scopes: &mut Vec<String>, more: &[String]) {
    /// A server must not make the saved list grow for ever.
    const MOST_SCOPES: usize = 256;
    for scope in more {
        if scopes.len() < MOST_SCOPES && !scopes.contains(scope) {
            scopes.push(scope.clone());
        }
    }
}
