use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolwright_common::reply::{body, described};

use super::{EmbedFuture, Embedder};
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_REPLY_BYTES: usize = 32 << 20;
const RETRY_WAITS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];
const QUOTED_CHARACTERS: usize = 500;

/// A model behind OpenAI's embeddings API, which Ollama, llama.cpp and vLLM speak too.
#[must_use]
pub struct EmbeddingService {
    url: String,
    model: String,
    key: Option<String>,
    client: OnceLock<Result<reqwest::Client, String>>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl EmbeddingService {
    /// The base URL is such as `https://api.openai.com/v1`. It is sent the text of everything that is indexed.
    pub fn new(base_url: &str, model: impl Into<String>) -> Self {
        let (base, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
        let url = format!("{}/embeddings{query}", base.trim_end_matches('/'));
        Self {
            url,
            model: model.into(),
            key: None,
            client: OnceLock::new(),
        }
    }

    /// Sends this bearer token.
    pub fn with_api_key(self, key: impl AsRef<str>) -> Self {
        Self {
            key: Some(key.as_ref().trim().to_owned()).filter(|key| !key.is_empty()),
            ..self
        }
    }

    async fn fetch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let build = || {
            reqwest::Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                .timeout(TIMEOUT)
                .build()
                .map_err(described)
        };
        let client = self.client.get_or_init(build).as_ref()?;
        let mut waits = RETRY_WAITS.into_iter();
        loop {
            let request = client
                .post(&self.url)
                .header("content-type", "application/json");
            let request = self
                .key
                .iter()
                .fold(request, reqwest::RequestBuilder::bearer_auth);
            let reply = request
                .body(json!({"model": self.model, "input": texts}).to_string())
                .send()
                .await
                .map_err(described)?;
            let status = reply.status();
            let bytes = body(reply, MOST_REPLY_BYTES).await?;
            if status.is_success() {
                let Reply { mut data } = serde_json::from_slice(&bytes)
                    .map_err(|_| "its reply holds no embeddings; check the base URL")?;
                data.sort_by_key(|item| item.index);
                return Ok(data.into_iter().map(|item| item.embedding).collect());
            }
            let Some(wait) = waits
                .next()
                .filter(|_| status == 429 || status.is_server_error())
            else {
                let said = self
                    .key
                    .iter()
                    .fold(String::from_utf8_lossy(&bytes).into_owned(), |said, key| {
                        said.replace(key, "****")
                    });
                return Err(format!(
                    "HTTP {}: {said:.QUOTED_CHARACTERS$}",
                    status.as_u16()
                ));
            };
            tokio::time::sleep(wait).await;
        }
    }
}

impl Embedder for EmbeddingService {
    fn name(&self) -> &str {
        &self.model
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a> {
        Box::pin(async {
            self.fetch(texts)
                .await
                .map_err(|cause| Error::new(format!("the embeddings service failed: {cause}")))
        })
    }
}

impl fmt::Debug for EmbeddingService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddingService")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}
