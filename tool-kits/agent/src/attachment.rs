use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A picture, a sound or a file that is meant for the model.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    name: String,
    media_type: String,
    #[serde(serialize_with = "encode", deserialize_with = "decode")]
    data: Arc<[u8]>,
}

impl Attachment {
    pub(crate) fn new(name: &str, media_type: &str, data: Arc<[u8]>) -> Self {
        let essence = media_type
            .split(';')
            .next()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase();
        let media_type = if essence == "image/jpg" {
            "image/jpeg".to_owned()
        } else {
            essence
        };
        Self {
            name: name.to_owned(),
            media_type,
            data,
        }
    }

    /// Its file name, or `image` or `audio` if it has none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its media type, in lower case and without parameters.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// Its bytes.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    /// A text file under its name, which every model can read.
    pub(crate) fn as_text(&self) -> Option<String> {
        let kind = self.media_type.as_str();
        let is_text = kind.starts_with("text/")
            || ["json", "xml", "yaml", "toml"]
                .iter()
                .any(|end| kind.ends_with(end));
        let text = std::str::from_utf8(&self.data).ok().filter(|_| is_text)?;
        Some(format!("The file {:?} ({kind}):\n{text}", self.name))
    }

    pub(crate) fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.data)
    }

    pub(crate) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64())
    }
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} ({}, {} bytes)",
            self.name,
            self.media_type,
            self.data.len()
        )
    }
}

fn encode<S: Serializer>(data: &Arc<[u8]>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&BASE64_STANDARD.encode(data))
}

fn decode<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<[u8]>, D::Error> {
    BASE64_STANDARD
        .decode(String::deserialize(deserializer)?)
        .map(Arc::from)
        .map_err(serde::de::Error::custom)
}
