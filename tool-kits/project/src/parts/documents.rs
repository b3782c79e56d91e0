//! `documents`.

use std::io;
use std::path::PathBuf;

use toolwright::Registry;
use toolwright_lookup::{Documents, Index, Ranking};

use super::{Load, kit_tools};
use crate::error::{Error, ErrorKind, Result, blocking};
use crate::scan::Files;
use crate::{Config, Mode, own_folder};

#[derive(Clone, Default)]
pub(super) struct DocumentTools {
    index: Option<Index>,
    /// What the tools were made for.
    files: Files,
    pub(super) tools: Option<Registry>,
}

impl DocumentTools {
    pub(super) async fn update(&mut self, load: &mut Load<'_>, ranking: &Ranking) -> Result<()> {
        if load.config.keys.documents.is_none() {
            *self = Self::default();
            return Ok(());
        }
        let loads_data = load.context.mode != Mode::Describe;
        let index = match &self.index {
            Some(index) => index.clone(),
            None if loads_data => {
                let config = load.config.clone();
                let ranking = ranking.clone();
                blocking(move || open_index(&config, ranking)).await?
            }
            None => Index::new(Ranking::default()).map_err(failure)?,
        };
        self.index = Some(index.clone());
        // The index knows which files it has, and reads only those that differ.
        let paths: Vec<PathBuf> = if loads_data {
            load.scan.documents.keys().cloned().collect()
        } else {
            Vec::new()
        };
        let events = &load.context.events;
        let report = |progress| events.working("indexing", Some(progress));
        let documents = Documents::load_under(index, load.config.folder(), paths, report)
            .await
            .map_err(failure)?;
        load.problems.extend(
            documents
                .problems()
                .iter()
                .map(|problem| Error::new(ErrorKind::File, problem)),
        );
        if self.tools.is_none() || self.files != load.scan.documents {
            self.tools = Some(kit_tools(|builder| documents.attach(builder))?);
            self.files = load.scan.documents.clone();
        }
        Ok(())
    }
}

/// In a folder that cannot be written to, the index is a copy in memory of whatever is kept there.
fn open_index(config: &Config, ranking: Ranking) -> Result<Index> {
    let name = ranking
        .embedder_name()
        .unwrap_or("words")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = config.path(own_folder::NAME).join("documents").join(name);
    let opened = match config.private_folder() {
        Ok(_) => {
            Index::open(&folder, ranking.clone()).map_err(|cause| Error::of(ErrorKind::File, cause))
        }
        Err(cause) => Err(Error::of(ErrorKind::File, cause)),
    };
    let index = match opened {
        Err(error) if is_read_only(&error) => {
            Index::copy_of(&folder, ranking).map_err(|cause| Error::of(ErrorKind::File, cause))
        }
        opened => opened,
    };
    index.map_err(|error| match error.kind() {
        ErrorKind::File => {
            error.reworded(|cause| format!("{cause}; delete that folder, and it is made again"))
        }
        _ => error,
    })
}

fn is_read_only(error: &(dyn std::error::Error + 'static)) -> bool {
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    let mut kinds = causes.filter_map(|cause| cause.downcast_ref().map(io::Error::kind));
    kinds.any(|kind| {
        matches!(
            kind,
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
        )
    })
}

fn failure(cause: toolwright_lookup::Error) -> Error {
    Error::of(ErrorKind::Index, cause)
}
