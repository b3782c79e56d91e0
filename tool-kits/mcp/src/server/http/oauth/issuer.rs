//! An authorization server's public keys: found by discovery, cached, and fetched again as they rotate.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{Request, Uri};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{DecodingKey, Header};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};
use toolwright_common::{BoxError, http_client, with_causes};

use crate::lock;

const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// How long old keys are used while the issuer cannot be reached.
const USABLE_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// Anyone can send a token with an unknown key, so fetches are at least this far apart.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_BYTES: usize = 1 << 20;
const MOST_KEYS: usize = 100;

pub(super) fn is_protected(uri: &Uri) -> bool {
    let is_loopback = |host: &str| {
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|address: IpAddr| address.is_loopback())
    };
    match uri.scheme_str() {
        Some("https") => true,
        Some("http") => uri.host().is_some_and(is_loopback),
        _ => false,
    }
}

pub(super) struct Issuer {
    url: String,
    client: http_client::Client,
    keys: Mutex<Option<Arc<Keys>>>,
    /// Held during a fetch.
    last_fetch: tokio::sync::Mutex<Option<Fetch>>,
}

struct Fetch {
    ended_at: Instant,
    has_failed: bool,
}

pub(super) struct Keys {
    /// As the issuer spells itself.
    pub(super) issuer: String,
    /// Each with its JSON.
    all: Vec<(Value, DecodingKey)>,
    asked_at: Instant,
}

impl Keys {
    pub(super) fn fitting(&self, header: &Header) -> impl Iterator<Item = &DecodingKey> {
        let fits = |(json, key): &&(Value, DecodingKey)| {
            key.family() == header.alg.family()
                && json
                    .get("alg")
                    .is_none_or(|algorithm| *algorithm == json!(header.alg))
                && header.kid.as_ref().is_none_or(|id| json["kid"] == *id)
        };
        self.all.iter().filter(fits).map(|(_, key)| key)
    }
}

impl Issuer {
    pub(super) fn new(url: &str) -> Self {
        Self {
            url: url.trim_end_matches('/').to_owned(),
            client: http_client::Client::default(),
            keys: Mutex::default(),
            last_fetch: Default::default(),
        }
    }

    fn cached(&self) -> Option<Arc<Keys>> {
        lock(&self.keys)
            .clone()
            .filter(|keys| keys.asked_at.elapsed() < USABLE_FOR)
    }

    fn cached_with_key(&self, header: &Header) -> Option<Arc<Keys>> {
        self.cached()
            .filter(|keys| keys.fitting(header).next().is_some())
    }

    /// `None` if it cannot be known whether the token's key is the issuer's.
    pub(super) async fn keys_for(self: &Arc<Self>, header: &Header) -> Option<Arc<Keys>> {
        if let Some(keys) = self
            .cached_with_key(header)
            .filter(|keys| keys.asked_at.elapsed() < FRESH_FOR)
        {
            return Some(keys);
        }
        // In a task of its own, or clients that hang up could keep a withdrawn key in use.
        let issuer = self.clone();
        let header = header.clone();
        tokio::spawn(async move { issuer.refreshed_for(&header).await })
            .await
            .ok()?
    }

    async fn refreshed_for(&self, header: &Header) -> Option<Arc<Keys>> {
        let arrived_at = Instant::now();
        let with_key = || self.cached_with_key(header);
        let mut last_fetch = match with_key() {
            Some(keys) => match self.last_fetch.try_lock() {
                Ok(last_fetch) => last_fetch,
                Err(_) => return Some(keys),
            },
            None => self.last_fetch.lock().await,
        };
        if let Some(keys) = self.cached().filter(|keys| keys.asked_at >= arrived_at) {
            return Some(keys);
        }
        match &*last_fetch {
            Some(fetch) if fetch.has_failed && fetch.ended_at.elapsed() < PAUSE_AFTER_FAILURE => {
                return with_key();
            }
            Some(fetch) => tokio::time::sleep_until(fetch.ended_at + SHORTEST_PAUSE).await,
            None => {}
        }
        let fetched = timeout(FETCH_TIMEOUT, self.fetch())
            .await
            .unwrap_or_else(|late| Err(late.into()));
        *last_fetch = Some(Fetch {
            ended_at: Instant::now(),
            has_failed: fetched.is_err(),
        });
        match fetched {
            Ok(keys) => Some(lock(&self.keys).insert(Arc::new(keys)).clone()),
            Err(cause) => {
                tracing::error!(target: "toolwright", "the keys of the issuer {} cannot be fetched: {}", self.url, with_causes(&*cause));
                with_key()
            }
        }
    }

    async fn fetch(&self) -> Result<Keys, BoxError> {
        let asked_at = Instant::now();
        let metadata = self.discover().await?;
        let issuer = metadata["issuer"].as_str().unwrap_or_default();
        if issuer.trim_end_matches('/') != self.url {
            return Err(
                format!("it calls itself {issuer:.200}; set the issuer to exactly that").into(),
            );
        }
        let url = metadata["jwks_uri"]
            .as_str()
            .filter(|url| url.parse().is_ok_and(|uri| is_protected(&uri)));
        let set = self
            .get(url.ok_or("its metadata has no `jwks_uri` that uses https")?)
            .await?;
        // One key of an unknown kind must not cost the others.
        let usable = |json: &Value| {
            let jwk = Jwk::deserialize(json)
                .ok()
                .filter(|_| json.get("use").is_none_or(|purpose| purpose == "sig"))?;
            Some((json.clone(), DecodingKey::from_jwk(&jwk).ok()?))
        };
        let all = set["keys"]
            .as_array()
            .ok_or("its `jwks_uri` gives no list of keys")?
            .iter()
            .filter_map(usable)
            .take(MOST_KEYS)
            .collect();
        Ok(Keys {
            issuer: issuer.to_owned(),
            all,
            asked_at,
        })
    }

    /// By OpenID Connect's address, and then by those of RFC 8414.
    async fn discover(&self) -> Result<Value, BoxError> {
        let path = self
            .url
            .parse::<Uri>()?
            .path()
            .trim_end_matches('/')
            .to_owned();
        let origin = &self.url[..self.url.len() - path.len()];
        let mut failure = None;
        for url in [
            format!("{}/.well-known/openid-configuration", self.url),
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
        ] {
            match self.get(&url).await {
                Ok(metadata) if metadata["jwks_uri"].is_string() => return Ok(metadata),
                Ok(_) => {}
                Err(cause) => drop(failure.get_or_insert(cause)),
            }
        }
        Err(failure.unwrap_or_else(|| "its metadata has no `jwks_uri`".into()))
    }

    async fn get(&self, url: &str) -> Result<Value, BoxError> {
        let response = self
            .client
            .send(Request::get(url).body(Vec::new())?)
            .await?;
        if !response.status().is_success() {
            return Err(format!("HTTP {}", response.status()).into());
        }
        let mut body = response.into_body();
        let mut bytes = Vec::new();
        while let Some(chunk) = body.chunk().await? {
            bytes.extend(chunk);
            if bytes.len() > MOST_BYTES {
                return Err(format!("its reply is over {MOST_BYTES} bytes").into());
            }
        }
        Ok(serde_json::from_slice(&bytes)?)
    }
}
