use std::fmt;
use std::time::Duration;

use tantivy::directory::error::LockError;
use tantivy::{IndexWriter, TantivyDocument, TantivyError, Term};
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use super::{Entry, Index, Manifest, label_term, manifest, words};
use crate::{Error, blocking};

const WRITER_BYTES: usize = 48 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(600);
const WAIT_STEP: Duration = Duration::from_millis(50);
/// Entries of several sources are embedded together, up to this many.
const MOST_WAITING: usize = 256;
/// tantivy passes over a longer term, and such a source could never be removed.
const MOST_SOURCE_BYTES: usize = 60_000;

/// Changes to an [`Index`], of which none shows until they are committed.
#[must_use = "nothing changes until `commit`"]
pub struct Editor {
    index: Index,
    writer: IndexWriter,
    manifest: Manifest,
    waiting: Vec<Waiting>,
    _turn: OwnedMutexGuard<()>,
}

/// A source whose old entries stay until its new ones have their vectors.
struct Waiting {
    source: String,
    stamp: String,
    entries: Vec<Entry>,
}

impl Index {
    /// Starts changing it, once any other editor is done, in this process or another.
    ///
    /// # Errors
    ///
    /// The index cannot be locked for writing.
    pub async fn edit(&self) -> Result<Editor, Error> {
        let turn = self.0.editing.clone().lock_owned().await;
        let start = Instant::now();
        let writer = loop {
            // One thread keeps entries in their order.
            match self.0.index.writer_with_num_threads(1, WRITER_BYTES) {
                Err(TantivyError::LockFailure(LockError::LockBusy, _))
                    if start.elapsed() < LONGEST_WAIT =>
                {
                    tokio::time::sleep(WAIT_STEP).await
                }
                writer => break writer.map_err(Error::of_index)?,
            }
        };
        let manifest = manifest(&self.0.index, &self.0.ranking)?;
        Ok(Editor {
            index: self.clone(),
            writer,
            manifest,
            waiting: Vec::new(),
            _turn: turn,
        })
    }
}

impl Editor {
    /// Adds a source's entries, in place of any that it had. The stamp is yours, to know later whether it has changed.
    ///
    /// # Errors
    ///
    /// The source's name is too long, the embedder fails, or the index cannot be written.
    pub async fn replace(
        &mut self,
        source: &str,
        stamp: &str,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<(), Error> {
        if source.len() > MOST_SOURCE_BYTES {
            return Err(Error::of_kind(
                crate::ErrorKind::Index,
                format!("a source's name may have {MOST_SOURCE_BYTES} bytes"),
            ));
        }
        self.waiting.retain(|waiting| waiting.source != source);
        self.waiting.push(Waiting {
            source: source.to_owned(),
            stamp: stamp.to_owned(),
            entries: entries.into_iter().collect(),
        });
        let count: usize = self
            .waiting
            .iter()
            .map(|waiting| waiting.entries.len().max(1))
            .sum();
        if count < MOST_WAITING {
            Ok(())
        } else {
            self.write().await
        }
    }

    /// Removes a source's entries.
    pub fn remove(&mut self, source: &str) {
        self.waiting.retain(|waiting| waiting.source != source);
        self.delete(source);
    }

    fn delete(&mut self, source: &str) {
        if self.manifest.stamps.remove(source).is_some() {
            self.writer
                .delete_term(Term::from_field_text(self.index.0.fields.source, source));
        }
    }

    /// Makes the changes, all at once.
    ///
    /// # Errors
    ///
    /// The index cannot be written.
    pub async fn commit(mut self) -> Result<(), Error> {
        self.write().await?;
        blocking(move || {
            let Self {
                index,
                mut writer,
                manifest,
                _turn,
                ..
            } = self;
            let mut commit = writer.prepare_commit().map_err(Error::of_index)?;
            commit.set_payload(&serde_json::to_string(&manifest).map_err(Error::of_index)?);
            commit
                .commit()
                .and_then(|_| writer.wait_merging_threads())
                .map_err(Error::of_index)?;
            index.refresh()
        })
        .await
    }

    /// Like [`commit`](Self::commit), but after an error it still keeps each source that was finished, so that none is embedded twice.
    pub(crate) async fn commit_finished(mut self, edited: Result<(), Error>) -> Result<(), Error> {
        let written = match edited {
            Ok(()) => self.write().await,
            failed => failed,
        };
        self.waiting.clear();
        written.and(self.commit().await)
    }

    /// After an error, the sources that have no vectors yet are still waiting.
    async fn write(&mut self) -> Result<(), Error> {
        let ranking = self.index.0.ranking.clone();
        let has_vectors = ranking.embedder_name().is_some();
        let meant = |entry: &Entry| {
            format!(
                "{}: {}",
                words::apart(&entry.title).replace('_', " "),
                entry.text
            )
        };
        let texts: Vec<_> = self
            .waiting
            .iter()
            .filter(|_| has_vectors)
            .flat_map(|waiting| &waiting.entries)
            .map(meant)
            .collect();
        let mut vectors = Vec::new();
        let embedded = ranking.add_vectors(&texts, &mut vectors).await;
        let mut vectors = vectors.into_iter();
        while self
            .waiting
            .first()
            .is_some_and(|first| !has_vectors || first.entries.len() <= vectors.len())
        {
            let finished = self.waiting.remove(0);
            self.add(finished, &mut vectors)?;
        }
        embedded
    }

    fn add(
        &mut self,
        Waiting {
            source,
            stamp,
            entries,
        }: Waiting,
        vectors: &mut impl Iterator<Item = Vec<f32>>,
    ) -> Result<(), Error> {
        let fields = self.index.0.fields;
        self.delete(&source);
        self.manifest.stamps.insert(source.clone(), stamp);
        for entry in entries {
            let mut document = TantivyDocument::new();
            document.add_text(fields.source, &source);
            document.add_text(fields.words, words::spaced(&entry.title));
            document.add_text(fields.words, words::spaced(&entry.text));
            document.add_text(
                fields.entry,
                serde_json::to_string(&entry).map_err(Error::of_index)?,
            );
            entry
                .labels
                .iter()
                .for_each(|(key, value)| document.add_text(fields.labels, label_term(key, value)));
            if let Some(vector) = vectors.next() {
                document.add_bytes(
                    fields.vector,
                    &vector
                        .into_iter()
                        .flat_map(f32::to_le_bytes)
                        .collect::<Vec<_>>(),
                );
            }
            self.writer
                .add_document(document)
                .map_err(Error::of_index)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Editor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor")
            .field("sources", &self.manifest.stamps.len())
            .finish_non_exhaustive()
    }
}
