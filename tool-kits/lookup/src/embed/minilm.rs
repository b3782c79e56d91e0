use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, fs};

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, DTYPE};
use tokenizers::{Tokenizer, TruncationParams};
use toolwright_common::{http_client, with_causes};

use super::{EmbedFuture, Embedder};
use crate::{Error, blocking};

const NAME: &str = "all-MiniLM-L6-v2";
const FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
/// The length that it was trained on.
const MOST_TOKENS: usize = 256;
const MOST_FILE_BYTES: usize = 256 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(300);

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// sentence-transformers' all-MiniLM-L6-v2 (Apache-2.0), on the processor. It is for English, and is slow
/// in a debug build.
#[derive(Clone)]
pub struct MiniLm(Arc<(BertModel, Tokenizer)>);

impl MiniLm {
    /// Fetches the model, 91 MB, from Hugging Face or `HF_ENDPOINT`, unless it is in `toolwright/` of the
    /// user's cache folder already.
    ///
    /// # Errors
    ///
    /// The model cannot be downloaded, saved or read.
    pub async fn from_hub() -> Result<Self, Error> {
        let cache = env::var_os("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".cache")));
        let folder = cache
            .ok_or_else(|| Error::new("there is no cache folder; set XDG_CACHE_HOME"))?
            .join("toolwright")
            .join(NAME);
        for file in FILES.into_iter().filter(|file| !folder.join(file).exists()) {
            let failed = |cause: Failure| {
                let message = format!(
                    "{file} of {NAME} cannot be fetched ({}); give a folder that has the model",
                    with_causes(&*cause)
                );
                Error::new(message).with_source(cause)
            };
            download(file, &folder).await.map_err(failed)?;
        }
        Self::from_folder(folder).await
    }

    /// Reads `config.json`, `tokenizer.json` and `model.safetensors` from a folder.
    ///
    /// # Errors
    ///
    /// One of the files is missing or invalid.
    pub async fn from_folder(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        let folder = folder.into();
        let unreadable = |folder: &Path, cause: Failure| {
            Error::new(format!(
                "{} does not hold {}: {cause}",
                folder.display(),
                FILES.join(", ")
            ))
            .with_source(cause)
        };
        blocking(move || Self::load(&folder).map_err(|cause| unreadable(&folder, cause))).await
    }

    fn load(folder: &Path) -> Result<Self, Failure> {
        let [config, tokenizer, weights] = FILES.map(|file| fs::read(folder.join(file)));
        let mut tokenizer = Tokenizer::from_bytes(tokenizer?)?;
        tokenizer
            .with_padding(None)
            .with_truncation(Some(TruncationParams {
                max_length: MOST_TOKENS,
                ..Default::default()
            }))?;
        let weights = VarBuilder::from_buffered_safetensors(weights?, DTYPE, &Device::Cpu)?;
        Ok(Self(Arc::new((
            BertModel::load(weights, &serde_json::from_slice(&config?)?)?,
            tokenizer,
        ))))
    }

    /// One text at a time: on a processor, padding a batch costs more than batching saves.
    fn vector(&self, text: &str) -> Result<Vec<f32>, Failure> {
        let (model, tokenizer) = &*self.0;
        let tokens =
            Tensor::new(tokenizer.encode(text, true)?.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        Ok(model
            .forward(&tokens, &tokens.zeros_like()?, None)?
            .mean(1)?
            .squeeze(0)?
            .to_vec1()?)
    }
}

async fn download(file: &str, folder: &Path) -> Result<(), Failure> {
    let hub = env::var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".to_owned());
    let url = format!(
        "{}/sentence-transformers/{NAME}/resolve/main/{file}",
        hub.trim_end_matches('/')
    );
    let bytes = http_client::download(&url, MOST_FILE_BYTES, LONGEST_SILENCE).await?;
    Ok(toolwright_common::file::write(&folder.join(file), bytes)?)
}

impl Embedder for MiniLm {
    fn name(&self) -> &str {
        NAME
    }

    fn embed<'a>(&'a self, texts: &'a [String]) -> EmbedFuture<'a> {
        let model = self.clone();
        let texts = texts.to_vec();
        Box::pin(blocking(move || {
            texts
                .iter()
                .map(|text| model.vector(text).map_err(Error::new))
                .collect()
        }))
    }
}

impl fmt::Debug for MiniLm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAME)
    }
}
