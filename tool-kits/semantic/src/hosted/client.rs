//! GraphQL over HTTP.

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use serde_json::{Value, json};
use toolwright_common::reply::{self, described};

use crate::Error;

const DEFAULT_HOST: &str = "semantic-layer.cloud.getdbt.com";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REPLY_BYTES: usize = 64 << 20;
const RETRY_WAITS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];
const QUOTED_CHARACTERS: usize = 2_000;

/// An environment of the dbt Semantic Layer, for [`Metrics::hosted`](crate::Metrics::hosted).
#[must_use]
pub struct DbtService {
    url: String,
    environment: u64,
    token: String,
    client: OnceLock<Result<reqwest::Client, String>>,
}

impl DbtService {
    /// With a service token that may query the environment.
    pub fn new(environment_id: u64, token: impl AsRef<str>) -> Self {
        let token = token.as_ref().trim().to_owned();
        Self {
            url: String::new(),
            environment: environment_id,
            token,
            client: OnceLock::new(),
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
        let body = json!({"query": operation, "variables": variables}).to_string();
        // To start a query twice would run it twice.
        let mut waits = RETRY_WAITS
            .into_iter()
            .filter(|_| operation.starts_with("query"));
        let (status, bytes) = loop {
            let reply = self.post(body.clone()).await;
            let is_passing = reply
                .as_ref()
                .map_or(true, |(status, _)| *status == 429 || *status >= 500);
            match waits.next().filter(|_| is_passing) {
                Some(wait) => tokio::time::sleep(wait).await,
                None => {
                    break reply.map_err(|cause| {
                        Error::failed(format!("dbt cannot be reached: {}", self.quoted(&cause)))
                    })?;
                }
            }
        };
        let mut reply: Value = serde_json::from_slice(&bytes).unwrap_or_default();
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
                "dbt answered with HTTP {status}: {:.300}",
                self.quoted(&String::from_utf8_lossy(&bytes))
            ))),
        }
    }

    async fn post(&self, body: String) -> Result<(u16, Vec<u8>), String> {
        let build = || {
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .timeout(REQUEST_TIMEOUT)
                .build()
                .map_err(described)
        };
        let request = self
            .client
            .get_or_init(build)
            .as_ref()?
            .post(&self.url)
            .bearer_auth(&self.token);
        let reply = request
            .header("content-type", "application/json")
            .body(body)
            .send()
            .await
            .map_err(described)?;
        Ok((
            reply.status().as_u16(),
            reply::body(reply, MOST_REPLY_BYTES).await?,
        ))
    }

    /// What the service said, fit for a model to read.
    pub(super) fn quoted(&self, text: &str) -> String {
        let text = if self.token.is_empty() {
            text.to_owned()
        } else {
            text.replace(&self.token, "****")
        };
        format!("{text:.QUOTED_CHARACTERS$}")
    }
}

impl fmt::Debug for DbtService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DbtService")
            .field("environment", &self.environment)
            .finish_non_exhaustive()
    }
}
