//! Tools that get your data to a model. Each goes into a registry with its `attach`.
//!
//! ```no_run
//! use toolwright::Registry;
//! use toolwright_lookup::{Documents, Tables};
//! use toolwright_sql::Database;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let builder = Tables::new(Database::open("sqlite:shop.db").await?).attach(Registry::builder());
//! let tools = Documents::load(["handbook"]).await?.attach(builder).build()?;
//! println!("{}", tools.call("table_lookup", r#"{"query": "orders"}"#).await.text());
//! # Ok(()) }
//! ```
//!
//! | Type | Tools | In every session's context |
//! |---|---|---|
//! | [`Tables`] | `table_lookup`, and on request `run_sql` | `database`: a [`Database`](toolwright_sql::Database) |
//! | [`Documents`] | `document_lookup` | `documents`: itself |
//! | [`ToolSearch`] | `search_tools` | |
//!
//! All rank with an [`Index`]: by BM25, or by a blend of that and an [`Embedder`]. The features `minilm` and
//! `service` each have one.

mod documents;
mod embed;
mod error;
mod index;
mod tables;
mod tool_search;
mod uploads;

use toolwright_common::lock;

pub use documents::{Documents, Passage};
#[cfg(feature = "service-no-provider")]
pub use embed::EmbeddingService;
#[cfg(feature = "minilm")]
pub use embed::MiniLm;
pub use embed::{EmbedFuture, Embedder, Ranking};
pub use error::{Error, ErrorKind};
pub use index::{Editor, Entry, Hit, Index, Search};
pub use tables::Tables;
pub use tool_search::ToolSearch;

/// Runs work that would hold up the runtime.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| Error::document("its reader failed; the file may be damaged"))?
}
