//! A search index, on tantivy.

mod editor;
mod search;
mod words;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use tantivy::directory::{Directory, MmapDirectory, RamDirectory};
use tantivy::index::SegmentId;
use tantivy::schema::{
    Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{IndexReader, ReloadPolicy};
use toolwright_common::BoxError;

use crate::{Error, ErrorKind, Ranking};

pub use editor::Editor;
pub use search::{Hit, Search};
pub(crate) use words::stems;

const VERSION: u32 = 1;

/// A text to find, with labels to filter by and to get back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Entry {
    title: String,
    text: String,
    labels: BTreeMap<String, String>,
}

impl Entry {
    /// An entry of this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            title: String::new(),
            text: text.into(),
            labels: BTreeMap::new(),
        }
    }

    /// Gives it a name or heading, which is searched too.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self
        }
    }

    /// Adds a label, which is not searched.
    pub fn with_label(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.insert(key.into(), value.into());
        self
    }

    /// Its title, or nothing.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// One of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.get(key).map(String::as_str)
    }
}

/// Entries that can be searched. They are added, replaced and removed by their source, such as a file.
/// Clones are the same index.
///
/// ```
/// use toolwright_lookup::{Entry, Index, Ranking};
///
/// # #[tokio::main] async fn main() -> Result<(), toolwright_lookup::Error> {
/// let index = Index::new(Ranking::default())?;
/// let mut editor = index.edit().await?;
/// editor.replace("teas", "1", [Entry::new("Sencha is steamed."), Entry::new("Assam is malty.")]).await?;
/// editor.commit().await?;
/// assert_eq!(index.search("steaming").await?[0].entry().text(), "Sencha is steamed.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Index(Arc<Inner>);

struct Inner {
    index: tantivy::Index,
    reader: IndexReader,
    fields: Fields,
    ranking: Ranking,
    /// Each segment's vectors end to end, read when it is first searched.
    vectors: Mutex<HashMap<SegmentId, Arc<Vec<f32>>>>,
    editing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Clone, Copy)]
struct Fields {
    source: Field,
    words: Field,
    labels: Field,
    entry: Field,
    vector: Field,
}

/// It is written with each commit, so it and the entries never disagree.
#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    embedder: Option<String>,
    stamps: BTreeMap<String, String>,
}

fn schema() -> (Schema, Fields) {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default()
        .set_tokenizer(words::ANALYSER)
        .set_index_option(IndexRecordOption::WithFreqs);
    let fields = Fields {
        source: schema.add_text_field("source", STRING | STORED),
        words: schema.add_text_field(
            "words",
            TextOptions::default().set_indexing_options(indexing),
        ),
        labels: schema.add_text_field("labels", STRING),
        entry: schema.add_text_field("entry", STORED),
        vector: schema.add_bytes_field("vector", STORED),
    };
    (schema.build(), fields)
}

fn label_term(key: &str, value: &str) -> String {
    format!("{}:{key}{value}", key.len())
}

impl Index {
    /// An empty index in memory.
    ///
    /// # Errors
    ///
    /// The search library cannot set the index up.
    pub fn new(ranking: Ranking) -> Result<Self, Error> {
        Self::over(tantivy::Index::create_in_ram(schema().0), ranking)
    }

    /// The index in this folder, which is made if need be. Several processes can share it.
    ///
    /// # Errors
    ///
    /// The folder cannot be used, or its index has a newer version or another embedder's vectors. Such an index is left
    /// unchanged.
    pub fn open(folder: impl AsRef<Path>, ranking: Ranking) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let open = || -> Result<_, BoxError> {
            std::fs::create_dir_all(folder)?;
            let directory = MmapDirectory::open(folder)?;
            // Two processes may start at once.
            let turn = std::fs::File::create(folder.join(".opening.lock"))?;
            turn.lock()?;
            let index = match tantivy::Index::exists(&directory)? {
                true => tantivy::Index::open(directory)?,
                false => tantivy::Index::open_or_create(directory, schema().0)?,
            };
            Ok(Self::over(index, ranking)?)
        };
        open().map_err(|cause| in_folder(folder, cause))
    }

    /// A copy in memory of the index in this folder, or an empty index if there is none. Nothing is ever written to
    /// the folder, so it may be read-only.
    ///
    /// # Errors
    ///
    /// The index cannot be read, or has a newer version or another embedder's vectors.
    pub fn copy_of(folder: impl AsRef<Path>, ranking: Ranking) -> Result<Self, Error> {
        let folder = folder.as_ref();
        if !folder.join("meta.json").exists() {
            return Self::new(ranking);
        }
        let copy = || -> Result<_, BoxError> {
            let directory = RamDirectory::create();
            for entry in folder.read_dir()? {
                let path = entry?.path();
                // In memory a lock's file is the lock itself.
                if let Some(name) = path.file_name()
                    && path.extension().is_none_or(|ending| ending != "lock")
                {
                    directory.atomic_write(name.as_ref(), &std::fs::read(&path)?)?;
                }
            }
            Ok(Self::over(tantivy::Index::open(directory)?, ranking)?)
        };
        copy().map_err(|cause| in_folder(folder, cause))
    }

    fn over(index: tantivy::Index, ranking: Ranking) -> Result<Self, Error> {
        manifest(&index, &ranking)?;
        index
            .tokenizers()
            .register(words::ANALYSER, words::analyser());
        let reader = index
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .try_into()
            .map_err(Error::of_index)?;
        Ok(Self(Arc::new(Inner {
            index,
            reader,
            fields: schema().1,
            ranking,
            vectors: Mutex::default(),
            editing: Arc::default(),
        })))
    }

    /// Each source, with the stamp that it was added under.
    ///
    /// # Errors
    ///
    /// The index cannot be read.
    pub fn stamps(&self) -> Result<BTreeMap<String, String>, Error> {
        Ok(manifest(&self.0.index, &self.0.ranking)?.stamps)
    }

    /// Picks up what other processes have committed.
    ///
    /// # Errors
    ///
    /// The index cannot be read.
    pub fn refresh(&self) -> Result<(), Error> {
        self.0.reader.reload().map_err(Error::of_index)
    }

    /// Makes it hold just these sources, each with one entry, and works only on those that have changed.
    ///
    /// # Errors
    ///
    /// The embedder fails, or the index cannot be written.
    pub async fn mirror(
        &self,
        entries: impl IntoIterator<Item = (String, Entry)>,
    ) -> Result<(), Error> {
        let stamped = entries
            .into_iter()
            .map(|(source, entry)| (source, (words::digest(&entry), entry)));
        let mut wanted: BTreeMap<_, _> = stamped.collect();
        let held = self.stamps()?;
        let gone: Vec<_> = held
            .keys()
            .filter(|source| !wanted.contains_key(*source))
            .collect();
        wanted.retain(|source, (stamp, _)| held.get(source) != Some(stamp));
        if wanted.is_empty() && gone.is_empty() {
            return Ok(());
        }
        let mut editor = self.edit().await?;
        gone.into_iter().for_each(|source| editor.remove(source));
        let replacing = async {
            for (source, (stamp, entry)) in wanted {
                editor.replace(&source, &stamp, [entry]).await?;
            }
            Ok(())
        };
        let replaced = replacing.await;
        editor.commit_finished(replaced).await
    }

    pub(crate) fn ranking(&self) -> &Ranking {
        &self.0.ranking
    }
}

fn in_folder(folder: &Path, cause: BoxError) -> Error {
    let kind = cause.downcast_ref().map_or(ErrorKind::Index, Error::kind);
    Error::of_kind(kind, format!("{}: {cause}", folder.display())).with_source(cause)
}

fn manifest(index: &tantivy::Index, ranking: &Ranking) -> Result<Manifest, Error> {
    let embedder = ranking.embedder_name().map(str::to_owned);
    let Some(text) = index.load_metas().map_err(Error::of_index)?.payload else {
        return Ok(Manifest {
            version: VERSION,
            embedder,
            stamps: BTreeMap::new(),
        });
    };
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_str(&text).map_err(Error::of_index)?;
    if version != VERSION {
        return Err(Error::of_kind(
            ErrorKind::Incompatible,
            format!(
                "the index is version {version}, and this program knows version {VERSION}; upgrade the program"
            ),
        ));
    }
    let manifest: Manifest = serde_json::from_str(&text).map_err(Error::of_index)?;
    if manifest.embedder != embedder {
        let made = manifest.embedder.map_or("no embedder".to_owned(), |name| {
            format!("the embedder `{name}`")
        });
        return Err(Error::of_kind(
            ErrorKind::Incompatible,
            format!("the index was made with {made}; use that, or another folder"),
        ));
    }
    Ok(manifest)
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("entries", &self.0.reader.searcher().num_docs())
            .finish_non_exhaustive()
    }
}
