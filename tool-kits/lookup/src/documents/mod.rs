mod files;
mod read;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use toolwright::{Call, ContextKey, Progress, RegistryBuilder, Rich, Tool, ToolError, data};

use crate::uploads::{PerCaller, with_problems};
use crate::{Error, Hit, Index, Ranking, Search, blocking};

const FOUND: &str = "found_passages";
const PURPOSE: &str =
    "Find the passages of the documents, uploads included, that say most about something.";

/// A part of a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Passage {
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    heading: Option<String>,
    text: String,
}

impl Passage {
    fn of(hit: &Hit) -> Self {
        let label = |key| hit.entry().label(key).map(str::to_owned);
        let page = label("page").and_then(|page| page.parse().ok());
        Self {
            file: label("file").unwrap_or_default(),
            page,
            heading: label("heading"),
            text: hit.entry().text().to_owned(),
        }
    }

    /// The file's path as it was given, or an upload's name.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// Its page in a PDF, from 1.
    pub fn page(&self) -> Option<u32> {
        self.page
    }

    /// The headings that it is under, such as `Returns > Refunds`.
    pub fn heading(&self) -> Option<&str> {
        self.heading.as_deref()
    }

    /// Its text.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Markdown, text, HTML, PDF and DOCX files, and `document_lookup` over them and the caller's uploads.
///
/// The tool provides `found_passages`, a `Vec<Passage>`.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_lookup::Documents;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let documents = Documents::load(["handbook"]).await?;
/// let tools = documents.attach(Registry::builder()).build()?;
/// println!("{}", tools.call("document_lookup", r#"{"query": "refunds"}"#).await.text());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Documents {
    index: Index,
    problems: Arc<[String]>,
    uploads: Arc<PerCaller<Uploaded>>,
}

#[derive(Clone)]
struct Uploaded {
    index: Index,
    /// Each unreadable upload's id, and why.
    problems: Vec<(String, String)>,
}

#[data]
struct Lookup {
    /// What to find: a question, or its key words.
    query: String,
    /// How many passages to give. The default is 5.
    #[schemars(range(min = 1, max = 50))]
    limit: Option<u8>,
}

impl Documents {
    /// The key under which a registry shares it: `#[tool(requires(documents))] fn f(documents: &Documents)`.
    pub const KEY: &str = "documents";

    /// Reads these files, and those in these folders, into an index in memory.
    ///
    /// # Errors
    ///
    /// The index or its embedder fails. A file that cannot be read is only listed in [`problems`](Self::problems).
    pub async fn load(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Self, Error> {
        Self::load_into(Index::new(Ranking::default())?, paths, |_| {}).await
    }

    /// Like [`load`](Self::load), into an index that is for these files alone. Only a file whose size or time
    /// has changed is read again, and one that is no longer given is removed.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub async fn load_into(
        index: Index,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        on_progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<Self, Error> {
        Self::load_under(index, "", paths, on_progress).await
    }

    /// Like [`load_into`](Self::load_into), with paths that are relative to `folder`. Passages name them so too.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub async fn load_under(
        index: Index,
        folder: impl AsRef<Path>,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        on_progress: impl Fn(Progress) + Send + Sync,
    ) -> Result<Self, Error> {
        let folder = folder.as_ref().to_owned();
        let paths = paths.into_iter().map(|path| folder.join(path)).collect();
        let problems = files::bring_up_to_date(&index, folder, paths, &on_progress).await?;
        Ok(Self {
            index,
            problems: problems.into(),
            uploads: Arc::new(PerCaller::new()),
        })
    }

    /// Whether a file of this name is of a kind that is read.
    pub fn is_supported(name: impl AsRef<Path>) -> bool {
        read::reader(name.as_ref()).is_some()
    }

    /// Why a file of this name and content could not be searched, if it could not. Nothing is indexed.
    pub async fn problem_with(name: &str, bytes: Arc<[u8]>) -> Option<String> {
        let name = name.to_owned();
        blocking(move || read::entries(&name, &bytes))
            .await
            .err()
            .map(|cause| cause.to_string())
    }

    /// Each file that could not be read, by name and with the cause. The others are indexed without it.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// The best passages of the files, best first. Each entry has the label `file`, to filter by.
    ///
    /// # Errors
    ///
    /// The index cannot be read, or its embedder fails.
    pub async fn search(&self, search: impl Into<Search>) -> Result<Vec<Passage>, Error> {
        Ok(self
            .index
            .search(search)
            .await?
            .iter()
            .map(Passage::of)
            .collect())
    }

    /// Adds `document_lookup`, and shares this as `documents`.
    pub fn attach(&self, builder: RegistryBuilder) -> RegistryBuilder {
        let documents = self.clone();
        let tool = Tool::from_fn("document_lookup", PURPOSE, move |lookup, call| {
            documents.clone().look_up(lookup, call)
        });
        builder.shared(Self::KEY, self.clone()).tool(
            tool.read_only()
                .provides(ContextKey::new::<Vec<Passage>>(FOUND)),
        )
    }

    async fn look_up(
        self,
        Lookup { query, limit }: Lookup,
        call: Call,
    ) -> Result<Rich<Vec<Passage>>, ToolError> {
        let uploaded = self.uploaded(&call).await?;
        let search = Search::new(query).with_limit(limit.unwrap_or(5).into());
        let hits = self
            .index
            .search_beside(uploaded.as_ref().map(|own| &own.index), search)
            .await?;
        let found: Vec<_> = hits.iter().map(Passage::of).collect();
        call.provide(FOUND, found.clone())?;
        let problems: Vec<_> = uploaded
            .into_iter()
            .flat_map(|own| own.problems)
            .map(|(_, problem)| problem)
            .collect();
        Ok(with_problems(found, &problems))
    }

    async fn uploaded(&self, call: &Call) -> Result<Option<Uploaded>, ToolError> {
        let Some((mut artifacts, slot)) = self
            .uploads
            .of(call, |name| Self::is_supported(name))
            .await?
        else {
            return Ok(None);
        };
        let mut slot = slot.lock().await;
        let uploaded = match &mut *slot {
            Some(uploaded) => uploaded,
            empty => empty.insert(Uploaded {
                index: Index::new(self.index.ranking().clone())?,
                problems: Vec::new(),
            }),
        };
        let is_there = |id: &String| artifacts.iter().any(|artifact| artifact.id() == id);
        uploaded.problems.retain(|(id, _)| is_there(id));
        let held = uploaded.index.stamps()?;
        let gone: Vec<_> = held.keys().filter(|id| !is_there(id)).collect();
        artifacts.retain(|artifact| {
            !held.contains_key(artifact.id())
                && uploaded.problems.iter().all(|(id, _)| id != artifact.id())
        });
        if !gone.is_empty() || !artifacts.is_empty() {
            let mut editor = uploaded.index.edit().await?;
            gone.into_iter().for_each(|id| editor.remove(id));
            for artifact in artifacts {
                let name = artifact.name().to_owned();
                let (_, bytes) = call.artifacts().read(artifact.id()).await?;
                match blocking(move || read::entries(&name, &bytes)).await {
                    Ok(entries) => editor.replace(artifact.id(), "", entries).await?,
                    Err(cause) => uploaded.problems.push((
                        artifact.id().to_owned(),
                        format!("{}: {cause}", artifact.name()),
                    )),
                }
            }
            editor.commit().await?;
        }
        Ok(Some(uploaded.clone()))
    }
}

impl fmt::Debug for Documents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Documents")
            .field("index", &self.index)
            .field("problems", &self.problems)
            .finish_non_exhaustive()
    }
}
