//! Another server's tools, as tools of a registry.

mod call;
mod connection;
mod events;
mod handler;
mod http;
mod incoming;
mod listing;
mod mount;

mod oauth;
mod outcome;
mod process;
mod questions;
mod transport;
mod verbatim;

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use crate::{Error, ErrorKind, lock};
use connection::Client;
use oauth::Tokens;
use transport::Address;

pub use mount::Mount;
pub use oauth::OAuth;

/// An MCP server whose tools can be [mounted](Self::mount).
///
/// ```no_run
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let wiki = toolwright_mcp::Remote::http("http://127.0.0.1:8000/mcp").mount("wiki_").await?;
/// let tools = toolwright::Registry::builder().discover().tools(wiki).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Remote {
    address: Address,
    headers: Vec<(String, String)>,
    timeout: Duration,
    name: Option<String>,
    trusts_hints: bool,
    oauth: Option<OAuth>,
    /// Made from `oauth` for each mount.
    tokens: Option<Arc<Tokens>>,
}

impl Remote {
    /// A server that this command starts, and that speaks on its standard input and output.
    ///
    /// It gets the variables that are set on the command. Of this process's own it gets only `PATH`,
    /// `HOME` and the like, so no secret reaches it unasked.
    pub fn stdio(command: Command) -> Self {
        Self::at(Address::Command(Arc::new(command)))
    }

    /// A server of streamable HTTP, such as `https://tools.example.com/mcp`.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Address::Url(url.into()))
    }

    fn at(address: Address) -> Self {
        Self {
            address,
            headers: Vec::new(),
            timeout: Duration::from_secs(60),
            name: None,
            trusts_hints: true,
            oauth: None,
            tokens: None,
        }
    }

    /// Sends this bearer token with each HTTP request.
    pub fn with_token(self, token: impl AsRef<str>) -> Self {
        self.with_header("authorization", format!("Bearer {}", token.as_ref().trim()))
    }

    /// Sends this header with each HTTP request. Errors do not show its value.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Gets its bearer tokens by OAuth.
    pub fn with_oauth(self, oauth: OAuth) -> Self {
        Self {
            oauth: Some(oauth),
            ..self
        }
    }

    /// Sets the name by which its instructions are marked. The default is its program or host.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// Takes none of its tools to be read-only, idempotent or harmless, whatever it says. None is then retried or cached.
    pub fn with_untrusted_hints(self) -> Self {
        Self {
            trusts_hints: false,
            ..self
        }
    }

    /// Sets how long the server has to start, and again to list its tools. The default is 60 seconds.
    /// A call's timeout is its tool's [policy](toolwright::Policy::timeout).
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Connects, and gives the server's tools with `prefix` before each name.
    ///
    /// A name that providers would refuse is respelt: `files.read` becomes `files_read`. The tools share one
    /// connection, which is made again after the server has died or hung, and closed when the last is dropped.
    ///
    /// # Errors
    ///
    /// The server cannot be started or reached, needs a sign-in, or does not list its tools in time.
    pub async fn mount(self, prefix: &str) -> Result<Mount, Error> {
        let client = Arc::new(self.into_client());
        let listing = client.start().await?;
        Ok(Mount::new(client, prefix, listing, None))
    }

    /// Signs a person in, and saves their tokens where [`OAuth::person`] says. Mounts that are running pick them up.
    ///
    /// `open` is given the page that the person must visit, which then sends their browser to a port on loopback.
    /// It waits five minutes for that. The scopes that the server has asked for since the last time are included.
    ///
    /// # Errors
    ///
    /// The server does not use OAuth, the authorization server refuses, the person does not sign in in time, or the tokens
    /// cannot be saved.
    pub async fn login(&self, open: impl FnOnce(&str) + Send) -> Result<(), Error> {
        let client = Self {
            oauth: None,
            ..self.clone()
        }
        .into_client();
        let failed =
            |cause: &str| client.error(ErrorKind::Authorization, "cannot be signed in to", cause);
        let tokens = self.clone().into_client().remote.tokens.ok_or_else(|| {
            failed("only a server that has a URL, and no token of its own, uses OAuth")
        })?;
        // The server's challenge says where to sign in. One that lists its tools to anyone gives none.
        match client.start().await {
            Err(error) if error.kind() != ErrorKind::Authorization => return Err(error),
            _ => client.close().await,
        }
        let challenge = lock(&client.challenge).take();
        tokens.sign_in(challenge, open).await.map_err(|cause| {
            let mut secrets = self.secrets();
            tokens.add_to(&mut secrets);
            failed(&secrets.mask(cause))
        })
    }

    fn into_client(mut self) -> Client {
        self.tokens = match (&self.oauth, &self.address) {
            (Some(oauth), Address::Url(url)) => Some(Arc::new(Tokens::new(oauth.clone(), url))),
            _ => None,
        };
        Client::new(self)
    }

    fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.address.label())
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Remote")
            .field(&self.address.label())
            .finish()
    }
}
