#[cfg(feature = "minilm")]
mod minilm;
#[cfg(feature = "service-no-provider")]
mod service;

use std::fmt;
use std::sync::Arc;

use crate::Error;

#[cfg(feature = "minilm")]
pub use minilm::MiniLm;
#[cfg(feature = "service-no-provider")]
pub use service::EmbeddingService;

const BATCH: usize = 64;
/// OpenAI takes 8,192 tokens in a text and 300,000 in a request, and a token has at least one byte.
const MOST_TEXT_BYTES: usize = 8_000;
const MOST_BATCH_BYTES: usize = 250_000;

/// What [`Embedder::embed`] returns.
pub type EmbedFuture<'a> = toolwright::BoxFuture<'a, Result<Vec<Vec<f32>>, Error>>;

/// Turns texts into vectors that are near each other when the texts mean the same.
pub trait Embedder: Send + Sync + 'static {
    /// The model's name. An index keeps it, because two models' vectors cannot be compared.
    fn name(&self) -> &str;

    /// One vector for each of up to 64 texts, all of one length. A text has up to 8,000 bytes, and all together up to 250,000.
    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a>;
}

/// How an index ranks. The default is BM25 alone, which needs no model.
#[derive(Clone, Default)]
pub struct Ranking(Option<Arc<dyn Embedder>>);

impl Ranking {
    /// A blend of BM25 and the nearness of this embedder's vectors.
    pub fn blended(embedder: impl Embedder) -> Self {
        Self(Some(Arc::new(embedder)))
    }

    /// Its embedder's name, if it has one.
    pub fn embedder_name(&self) -> Option<&str> {
        self.0.as_ref().map(|embedder| embedder.name())
    }

    /// Vectors of length one, or none at all without an embedder.
    pub(crate) async fn vectors(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Error> {
        let mut all = Vec::new();
        self.add_vectors(texts, &mut all).await.map(|()| all)
    }

    /// After an error, `all` has the vectors of the first texts. A long text is embedded by its start.
    pub(crate) async fn add_vectors(
        &self,
        texts: &[String],
        all: &mut Vec<Vec<f32>>,
    ) -> Result<(), Error> {
        let Some(embedder) = &self.0 else {
            return Ok(());
        };
        let mut rest = texts;
        while !rest.is_empty() {
            let batch = first_batch(rest);
            rest = &rest[batch.len()..];
            let vectors = embedder.embed(&batch).await?;
            let is_sound = |vector: &Vec<f32>| {
                !vector.is_empty() && vector.iter().all(|part| part.is_finite())
            };
            if vectors.len() != batch.len() || !vectors.iter().all(is_sound) {
                return Err(Error::new(format!(
                    "`{}` did not give one vector of numbers for each text",
                    embedder.name()
                )));
            }
            all.extend(vectors.into_iter().map(|vector| {
                let length = vector
                    .iter()
                    .map(|part| part * part)
                    .sum::<f32>()
                    .sqrt()
                    .max(f32::MIN_POSITIVE);
                vector.into_iter().map(|part| part / length).collect()
            }));
        }
        Ok(())
    }
}

fn first_batch(texts: &[String]) -> Vec<String> {
    let mut bytes = 0;
    let starts = texts
        .iter()
        .take(BATCH)
        .map(|text| &text[..text.floor_char_boundary(MOST_TEXT_BYTES)]);
    let fitting = starts.take_while(|text| {
        bytes += text.len();
        bytes <= MOST_BATCH_BYTES
    });
    fitting.map(str::to_owned).collect()
}

impl fmt::Debug for Ranking {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ranking")
            .field(&self.embedder_name())
            .finish()
    }
}
