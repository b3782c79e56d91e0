use std::fmt;

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolwright::Secrets;
use toolwright_common::http_client::{Client, Post};
use toolwright_common::{BoxError, credentials, with_causes};

use super::{EmbedFuture, Embedder};
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_REPLY_BYTES: usize = 32 << 20;
const QUOTED_CHARACTERS: usize = 500;

/// A model behind OpenAI's embeddings API, which Ollama, llama.cpp and vLLM speak too.
#[must_use]
pub struct EmbeddingService {
    url: String,
    model: String,
    key: Option<String>,
    client: Client,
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
            client: Client::default(),
        }
    }

    /// Sends this bearer token.
    pub fn with_api_key(self, key: impl AsRef<str>) -> Self {
        Self {
            key: Some(key.as_ref().trim().to_owned()).filter(|key| !key.is_empty()),
            ..self
        }
    }

    async fn fetch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, BoxError> {
        let post = Post {
            url: &self.url,
            token: self.key.as_deref(),
            body: json!({"model": self.model, "input": texts}).to_string(),
            timeout: TIMEOUT,
            most_bytes: MOST_REPLY_BYTES,
            is_repeatable: true,
        };
        let reply = self.client.post(post).await?;
        if !(200..300).contains(&reply.status) {
            let secrets: Secrets = credentials::in_url(&self.url)
                .chain(self.key.as_deref())
                .collect();
            let said = secrets.mask(String::from_utf8_lossy(&reply.body));
            return Err(format!(
                "HTTP {}: {said:.QUOTED_CHARACTERS$}{}",
                reply.status,
                reply.advice()
            )
            .into());
        }
        let Reply { mut data } = serde_json::from_slice(&reply.body)
            .map_err(|_| "its reply holds no embeddings; check the base URL")?;
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}

impl Embedder for EmbeddingService {
    fn name(&self) -> &str {
        &self.model
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a> {
        Box::pin(async {
            self.fetch(texts).await.map_err(|cause| {
                let message = format!("the embeddings service failed: {}", with_causes(&*cause));
                Error::new(message).with_source(cause)
            })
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
