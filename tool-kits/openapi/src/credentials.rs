//! Credentials, and how each goes into a request.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Request};
use serde_json::Value;
use tokio::time::Instant;
use toolwright::{Caller, ErrorKind, Secrets, ToolError};
use url::Url;

use crate::description::security::{Place, Scheme};
use crate::request::{Draft, encoded};
use crate::transport::Transport;

const MOST_TOKEN_REPLY_BYTES: usize = 1 << 20;
/// A token is replaced this long before it expires.
const EXPIRY_MARGIN: Duration = Duration::from_secs(30);

/// What proves to an API who calls. The description says where it goes. No model, error or record sees it.
#[derive(Clone)]
pub struct Credential(Kind);

type FindToken = dyn Fn(&Caller) -> Option<String> + Send + Sync;

#[derive(Clone)]
enum Kind {
    Token(String),
    OfCaller(Arc<FindToken>),
    Basic { user: String, password: String },
    Client(Arc<Client>),
}

struct Client {
    id: String,
    secret: String,
    /// By the URL and the scopes that each was asked for with, and with when to replace it.
    tokens: tokio::sync::Mutex<HashMap<(Url, String), (String, Instant)>>,
}

impl Credential {
    /// An API key or a bearer token. For basic authentication it is the user name, or `USER:PASSWORD`.
    pub fn token(token: impl Into<String>) -> Self {
        Self(Kind::Token(token.into().trim().to_owned()))
    }

    /// The same, for each caller their own. A caller for whom the function finds none is denied.
    /// Keep the token in [`Caller::with_secret`], since every tool can read a caller's metadata.
    pub fn of_caller(find: impl Fn(&Caller) -> Option<String> + Send + Sync + 'static) -> Self {
        Self(Kind::OfCaller(Arc::new(find)))
    }

    /// For basic authentication.
    pub fn basic(user: impl Into<String>, password: impl Into<String>) -> Self {
        Self(Kind::Basic {
            user: user.into(),
            password: password.into(),
        })
    }

    /// For OAuth's client credentials flow. Tokens are fetched with the scopes that an operation names, and kept until they expire.
    pub fn client(id: impl Into<String>, secret: impl Into<String>) -> Self {
        Self(Kind::Client(Arc::new(Client {
            id: id.into(),
            secret: secret.into(),
            tokens: Default::default(),
        })))
    }

    /// The lower, the better it suits the scheme. `None` if it cannot be used for it.
    pub(crate) fn fit(&self, scheme: &Scheme, has_token_url: bool) -> Option<u8> {
        match (&self.0, scheme) {
            (Kind::Token(_) | Kind::OfCaller(_), Scheme::Basic) => Some(1),
            (Kind::Token(_) | Kind::OfCaller(_), _) | (Kind::Basic { .. }, Scheme::Basic) => {
                Some(0)
            }
            (Kind::Client(_), Scheme::Token { token_url, .. })
                if has_token_url || token_url.is_some() =>
            {
                Some(0)
            }
            _ => None,
        }
    }

    pub(crate) fn is_of_caller(&self) -> bool {
        matches!(self.0, Kind::OfCaller(_))
    }

    /// For a description that names no scheme.
    pub(crate) fn usual_scheme(&self) -> Scheme {
        if matches!(self.0, Kind::Basic { .. }) {
            Scheme::Basic
        } else {
            Scheme::bearer()
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential").finish_non_exhaustive()
    }
}

/// A credential as one operation shows it.
pub(crate) struct Proof {
    pub(crate) credential: Credential,
    pub(crate) scheme: Scheme,
    pub(crate) token_url: Option<Url>,
    pub(crate) scopes: String,
}

fn denied(cause: impl fmt::Display) -> ToolError {
    ToolError::new(ErrorKind::Denied, format!("Nothing was sent: {cause}."))
}

impl Proof {
    pub(crate) async fn add_to(
        &self,
        draft: &mut Draft,
        caller: &Caller,
        transport: &Transport,
        secrets: &mut Secrets,
    ) -> Result<(), ToolError> {
        let secret = match &self.credential.0 {
            Kind::Token(token) => token.clone(),
            Kind::OfCaller(find) => find(caller)
                .filter(|token| !token.trim().is_empty())
                .ok_or_else(|| denied("this caller has no credential for the API"))?,
            Kind::Basic { user, password } => {
                secrets.add(password);
                format!("{user}:{password}")
            }
            Kind::Client(client) => client.token(self, transport, secrets).await?,
        };
        secrets.add(&secret);
        let (name, value) = match &self.scheme {
            Scheme::Key {
                place: Place::Query,
                name,
            } => {
                let pair = format!("{}={}", encoded(name), encoded(&secret));
                // A redirect may have it already.
                let earlier = draft
                    .url
                    .query()
                    .unwrap_or_default()
                    .split('&')
                    .filter(|other| !other.is_empty() && *other != pair);
                let query = earlier.chain([pair.as_str()]).collect::<Vec<_>>().join("&");
                draft.url.set_query(Some(&query));
                return Ok(());
            }
            Scheme::Key {
                place: Place::Cookie,
                name,
            } => {
                draft.cookies.push(format!("{name}={secret}"));
                return Ok(());
            }
            Scheme::Key { name, .. } => (HeaderName::try_from(name)?, secret),
            Scheme::Basic if secret.contains(':') => (AUTHORIZATION, basic(&secret, secrets)),
            Scheme::Basic => (AUTHORIZATION, basic(&format!("{secret}:"), secrets)),
            Scheme::Token { word, .. } => (AUTHORIZATION, format!("{word} {secret}")),
        };
        draft.headers.insert(name, sensitive(&value)?);
        Ok(())
    }

    /// Forgets a token that the API has refused, and says whether another can be had.
    pub(crate) async fn renew(&self) -> bool {
        let (Kind::Client(client), Some(url)) = (&self.credential.0, &self.token_url) else {
            return false;
        };
        client
            .tokens
            .lock()
            .await
            .remove(&(url.clone(), self.scopes.clone()));
        true
    }
}

pub(crate) fn sensitive(value: &str) -> Result<HeaderValue, ToolError> {
    let mut value = HeaderValue::try_from(value).map_err(|_| {
        denied("a credential cannot be sent as a header; the application must look for a line break in it")
    })?;
    value.set_sensitive(true);
    Ok(value)
}

fn basic(pair: &str, secrets: &mut Secrets) -> String {
    let spelt = BASE64_STANDARD.encode(pair);
    secrets.add(&spelt);
    secrets.add(pair.split_once(':').unwrap_or_default().1);
    format!("Basic {spelt}")
}

impl Client {
    /// The lock is held while it is fetched, so that calls at once fetch one.
    async fn token(
        &self,
        proof: &Proof,
        transport: &Transport,
        secrets: &mut Secrets,
    ) -> Result<String, ToolError> {
        secrets.add(&self.secret);
        let url = proof.token_url.as_ref().ok_or_else(|| {
            denied("the description's token URL is not a full URL, or is on a host that it cannot vouch for; the application must set the token URL")
        })?;
        let key = (url.clone(), proof.scopes.clone());
        let mut tokens = self.tokens.lock().await;
        if let Some((token, _)) = tokens
            .get(&key)
            .filter(|(_, replace_at)| *replace_at > Instant::now())
        {
            return Ok(token.clone());
        }
        let mut reply = self
            .ask(url, &proof.scopes, true, transport, secrets)
            .await?;
        // Some servers take the secret only in the form.
        if !reply["access_token"].is_string() {
            reply = self
                .ask(url, &proof.scopes, false, transport, secrets)
                .await?;
        }
        let Some(token) = reply["access_token"].as_str() else {
            let said = reply["error_description"]
                .as_str()
                .or(reply["error"].as_str())
                .unwrap_or("it gives no reason");
            return Err(denied(format!(
                "the API's authorization server gives no token ({:.300})",
                secrets.mask(said)
            )));
        };
        let seconds = reply["expires_in"]
            .as_u64()
            .or_else(|| reply["expires_in"].as_str()?.parse().ok())
            .unwrap_or(3600);
        let lifetime =
            Duration::from_secs(seconds.min(30 * 24 * 60 * 60)).saturating_sub(EXPIRY_MARGIN);
        tokens.insert(key, (token.to_owned(), Instant::now() + lifetime));
        Ok(token.to_owned())
    }

    async fn ask(
        &self,
        url: &Url,
        scopes: &str,
        uses_header: bool,
        transport: &Transport,
        secrets: &mut Secrets,
    ) -> Result<Value, ToolError> {
        let id = encoded(&self.id);
        let secret = encoded(&self.secret);
        let mut form = "grant_type=client_credentials".to_owned();
        if !scopes.is_empty() {
            form += &format!("&scope={}", encoded(scopes));
        }
        let mut request = Request::post(url.as_str())
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json");
        if uses_header {
            request = request.header(
                AUTHORIZATION,
                sensitive(&basic(&format!("{id}:{secret}"), secrets))?,
            );
        } else {
            form += &format!("&client_id={id}&client_secret={secret}");
        }
        let response = transport
            .send(request.body(form.into())?, MOST_TOKEN_REPLY_BYTES)
            .await;
        let response = response.map_err(|cause| {
            ToolError::failed(format!(
                "Nothing was sent: the API's authorization server cannot be reached ({cause})."
            ))
        })?;
        Ok(serde_json::from_slice(response.body()).unwrap_or_else(
            |_| serde_json::json!({"error": format!("HTTP {}", response.status())}),
        ))
    }
}
