use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

/// The facts about one of a caller's files. Its bytes are in the registry's artifact store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Artifact(ArtifactFields);

#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ArtifactFields {
    pub id: String,
    pub name: String,
    pub media_type: String,
    pub size: u64,
    pub sha256: String,
    pub caller_id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    pub session_id: String,
    pub created_at: SystemTime,
}

impl ArtifactFields {
    pub fn into_artifact(self) -> Artifact {
        Artifact(self)
    }
}

impl Artifact {
    /// What a model or a tool names it by. It starts with `art_`.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Its file name, which holds no path. Two artifacts may have the same.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its media type, such as `text/csv`.
    pub fn media_type(&self) -> &str {
        &self.0.media_type
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.0.size
    }

    /// The SHA-256 of its bytes, in lower-case hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.0.sha256
    }

    /// The only caller that can read it.
    pub fn caller_id(&self) -> &str {
        &self.0.caller_id
    }

    /// That caller's tenant.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// The session that saved it.
    pub fn session_id(&self) -> &str {
        &self.0.session_id
    }

    /// When it was saved.
    pub fn created_at(&self) -> SystemTime {
        self.0.created_at
    }
}

/// How a model or a person is told of it.
impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.id();
        let name = self.name();
        let media_type = self.media_type();
        write!(
            f,
            "[artifact: id {id}, name {name:?}, type {media_type}, {} bytes]",
            self.size()
        )
    }
}
