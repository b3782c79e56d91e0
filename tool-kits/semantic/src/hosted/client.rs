//! GraphQL over HTTP.

use std::fmt;

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::Secrets;
use toolwright_common::http_client::{Client, Post};
use toolwright_common::{credentials, with_causes};

use crate::Error;

const DEFAULT_HOST: &str = "semantic-layer.cloud.getdbt.com";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REPLY_BYTES: usize = 64 << 20;
const QUOTED_CHARACTERS: usize = 2_000;

/// An environment of the dbt Semantic Layer, for [`Metrics::hosted`](crate::Metrics::hosted).
#[must_use]
pub struct DbtService {
    url: String,
    environment: u64,
    token: String,
    client: Client,
}

impl DbtService {
    /// With a service token that may query the environment.
    pub fn new(environment_id: u64, token: impl AsRef<str>) -> Self {
        let token = token.as_ref().trim().to_owned();
        Self {
            url: String::new(),
            environment: environment_id,
            token,
            client: Client::default(),
        }
        .with_host(DEFAULT_HOST)
    }

    /// The host or the URL that dbt shows for your account. The default is `semantic-layer.cloud.getdbt.com`.
    pub fn with_host(self, host: &str) -> Self {
        let scheme = if host.contains("://") { "" } else { "https://" };
        let host = host.trim().trim_end_matches('/');
        Self {
            url: format!(
                "{scheme}{}/api/graphql",
                host.trim_end_matches("/api/graphql")
            ),
            ..self
        }
    }

    /// The `data` of the reply. An error of GraphQL's own has the kind that `refusal` gives it.
    pub(super) async fn ask(
        &self,
        operation: &str,
        mut variables: Value,
        refusal: fn(String) -> Error,
    ) -> Result<Value, Error> {
        variables["environmentId"] = self.environment.into();
        let post = Post {
            url: &self.url,
            token: Some(&self.token),
            body: json!({"query": operation, "variables": variables}).to_string(),
            timeout: REQUEST_TIMEOUT,
            most_bytes: MOST_REPLY_BYTES,
            // To start a query twice would run it twice.
            is_repeatable: operation.starts_with("query"),
        };
        let response = self.client.post(post).await.map_err(|cause| {
            let said = self.quoted(&with_causes(&*cause));
            Error::failed(format!("dbt cannot be reached: {said}"))
                .with_source(self.secrets().mask_error(cause))
        })?;
        let status = response.status;
        let mut reply: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let messages = reply["errors"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|error| error["message"].as_str().unwrap_or("an error"));
        match self.quoted(&messages.collect::<Vec<_>>().join("; ")) {
            said if [401, 403].contains(&status) || said.contains("not authorized") => Err(
                Error::failed("dbt does not accept the token for this environment; check both"),
            ),
            said if !said.is_empty() && status < 429 => {
                Err(refusal(format!("dbt refused it: {said}")))
            }
            _ if status < 300 && reply["data"].is_object() => Ok(reply["data"].take()),
            _ => Err(Error::failed(format!(
                "dbt answered with HTTP {status}: {:.300}{}",
                self.quoted(&String::from_utf8_lossy(&response.body)),
                response.advice()
            ))),
        }
    }

    fn secrets(&self) -> Secrets {
        credentials::in_url(&self.url)
            .chain([&*self.token])
            .collect()
    }

    /// What the service said, fit for a model to read.
    pub(super) fn quoted(&self, text: &str) -> String {
        format!("{:.QUOTED_CHARACTERS$}", self.secrets().mask(text))
    }
}

impl fmt::Debug for DbtService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DbtService")
            .field("environment", &self.environment)
            .finish_non_exhaustive()
    }
}
