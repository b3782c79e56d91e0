//! The token that a mount sends, and how it gets the next.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use oauth2::TokenResponse;
use rmcp::transport::auth::{
    AuthError, ClientCredentialsConfig, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, OAuthTokenResponse,
};
use toolwright::Secrets;

use super::file::{Saved, TokenFile};
use super::{Challenge, OAuth, add_new, said};
use crate::lock;

/// How many of the latest tokens are masked in what a server says.
const MOST_REMEMBERED: usize = 8;

pub(in crate::client) struct Tokens {
    pub(super) oauth: OAuth,
    pub(super) url: String,
    pub(super) file: Option<TokenFile>,
    /// It is held while a token is renewed.
    state: tokio::sync::Mutex<State>,
    seen: Mutex<VecDeque<String>>,
}

#[derive(Default)]
struct State {
    token: Option<String>,
    /// A service's.
    scopes: Vec<String>,
}

impl Tokens {
    pub(in crate::client) fn new(oauth: OAuth, url: &str) -> Self {
        let file = oauth
            .folder
            .as_ref()
            .map(|folder| TokenFile::new(folder, url));
        Self {
            oauth,
            url: url.to_owned(),
            file,
            state: Default::default(),
            seen: Mutex::default(),
        }
    }

    pub(in crate::client) async fn current(&self) -> Option<String> {
        let mut state = self.state.lock().await;
        if let (None, Some(file)) = (&state.token, &self.file) {
            state.token = self.token_in(&file.read().await.ok()?);
        }
        state.token.clone()
    }

    /// Gets a token in place of the one that was refused. An error says what to do.
    pub(in crate::client) async fn renew(
        self: &Arc<Self>,
        refused: Option<String>,
        challenge: &Challenge,
    ) -> Result<(), String> {
        let tokens = self.clone();
        let challenge = challenge.clone();
        // On a task of its own, a refresh is never dropped between using a token up and saving the next.
        let renewal = tokio::spawn(async move {
            let mut state = tokens.state.lock().await;
            if state.token == refused {
                state.token = Some(match &tokens.file {
                    Some(file) => tokens.for_person(file, refused, &challenge).await?,
                    None => tokens.for_service(&mut state.scopes, &challenge).await.map_err(|cause| format!("{challenge}, and no token could be had: {cause}; check the client's id and secret"))?,
                });
            }
            Ok(())
        });
        renewal.await.map_err(|cause| cause.to_string())?
    }

    pub(in crate::client) fn advice(&self, challenge: &Challenge) -> String {
        match (&self.file, &self.oauth.login_command) {
            (None, _) => {
                format!("{challenge}, even with a new token; check what the client is allowed")
            }
            (_, Some(command)) => format!("{challenge}; sign in with `{command}`"),
            (_, None) => format!("{challenge}; sign in with `Remote::login`"),
        }
    }

    pub(in crate::client) fn add_to(&self, secrets: &mut Secrets) {
        lock(&self.seen)
            .iter()
            .chain(&self.oauth.client_secret)
            .for_each(|secret| secrets.add(secret));
    }

    async fn for_service(
        &self,
        scopes: &mut Vec<String>,
        challenge: &Challenge,
    ) -> Result<String, String> {
        let (mut manager, _) = self.oauth.discover(&self.url, Some(challenge)).await?;
        add_new(scopes, &self.oauth.scopes);
        if scopes.is_empty() || challenge.lacks_scope {
            add_new(scopes, &challenge.scopes);
        }
        let config = ClientCredentialsConfig::ClientSecret {
            client_id: self.oauth.client_id.clone().unwrap_or_default(),
            client_secret: self.oauth.client_secret.clone().unwrap_or_default(),
            scopes: scopes.clone(),
            // The query may hold a key, which is not the authorization server's to see.
            resource: self.url.split('?').next().map(str::to_owned),
        };
        manager
            .validate_client_credentials_metadata(&config)
            .map_err(said)?;
        manager
            .configure_client_credentials(&config)
            .map_err(said)?;
        Ok(self.remember(
            &manager
                .exchange_client_credentials(&config)
                .await
                .map_err(said)?,
        ))
    }

    async fn for_person(
        &self,
        file: &TokenFile,
        refused: Option<String>,
        challenge: &Challenge,
    ) -> Result<String, String> {
        if refused.is_none() && !challenge.lacks_scope {
            return self
                .token_in(&file.read().await?)
                .ok_or_else(|| self.advice(challenge));
        }
        let _lock = file.lock().await?;
        let mut saved = file.read().await?;
        // Another process has signed in, or has refreshed it.
        if let Some(token) = self
            .token_in(&saved)
            .filter(|token| Some(token) != refused.as_ref())
        {
            return Ok(token);
        }
        if challenge.lacks_scope {
            add_new(&mut saved.wanted_scopes, &challenge.scopes);
            file.write(saved).await?;
            return Err(self.advice(challenge));
        }
        let credentials = saved
            .credentials
            .clone()
            .ok_or_else(|| self.advice(challenge))?;
        let unrefreshed =
            |cause| format!("{challenge}, and the token cannot be refreshed just now: {cause}");
        let (mut manager, _) = self
            .oauth
            .discover(&self.url, Some(challenge))
            .await
            .map_err(unrefreshed)?;
        let mut client =
            OAuthClientConfig::new(&credentials.client_id, "http://127.0.0.1/callback");
        client.client_secret = saved
            .client_secret
            .clone()
            .or(self.oauth.client_secret.clone());
        manager.configure_client(client).map_err(said)?;
        let store = InMemoryCredentialStore::new();
        store.save(credentials).await.map_err(said)?;
        manager.set_credential_store(store.clone());
        let token = match manager.refresh_token().await {
            Ok(response) => self.remember(&response),
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => {
                return Err(self.advice(challenge));
            }
            Err(other) => return Err(unrefreshed(said(other))),
        };
        saved.credentials = store.load().await.map_err(said)?;
        file.write(saved).await.map(|()| token)
    }

    fn token_in(&self, saved: &Saved) -> Option<String> {
        Some(self.remember(saved.credentials.as_ref()?.token_response.as_ref()?))
    }

    /// Gives the access token.
    fn remember(&self, response: &OAuthTokenResponse) -> String {
        let token = response.access_token().secret();
        let mut seen = lock(&self.seen);
        for secret in [token]
            .into_iter()
            .chain(response.refresh_token().map(|token| token.secret()))
        {
            if !seen.contains(secret) {
                seen.push_front(secret.clone());
            }
        }
        seen.truncate(MOST_REMEMBERED);
        token.clone()
    }
}
