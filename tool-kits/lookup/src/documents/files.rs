//! Keeps an index in step with files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use toolwright::Progress;
use toolwright_common::file::is_system_failure;
use walkdir::{DirEntry, WalkDir};

use super::read;
use crate::{Error, Index, blocking};

/// Part of every stamp. Raise it when files are read or split otherwise, and they are all read again.
const READER_VERSION: u32 = 2;
const MOST_FILE_BYTES: u64 = 256 << 20;

/// Each file's path and stamp, by its name.
type Files = BTreeMap<String, (PathBuf, String)>;

/// Gives the problems.
pub(super) async fn bring_up_to_date(
    index: &Index,
    folder: PathBuf,
    paths: Vec<PathBuf>,
    on_progress: &(dyn Fn(Progress) + Sync),
) -> Result<Vec<String>, Error> {
    let (files, mut problems) = blocking(move || find(&folder, &paths)).await?;
    let held = index.stamps()?;
    let gone: Vec<_> = held
        .keys()
        .filter(|name| !files.contains_key(*name))
        .collect();
    let changed: Vec<_> = files
        .iter()
        .filter(|(name, (_, stamp))| held.get(*name) != Some(stamp))
        .collect();
    if gone.is_empty() && changed.is_empty() {
        return index.refresh().map(|()| problems);
    }
    let mut editor = index.edit().await?;
    gone.into_iter().for_each(|name| editor.remove(name));
    let reading = async {
        for (done, (name, (path, stamp))) in changed.iter().enumerate() {
            on_progress(
                Progress::new(done as f64)
                    .with_total(changed.len() as f64)
                    .with_message(*name),
            );
            let shown = name.to_string();
            let path = path.clone();
            match blocking(move || read::entries(&shown, &fs::read(path).map_err(Error::of_file)?))
                .await
            {
                Ok(entries) => editor.replace(name, stamp, entries).await?,
                // The file may be fine, so its passages stay.
                Err(cause) if is_system_failure(&cause) => return Err(unavailable(name, cause)),
                Err(cause) => {
                    editor.remove(name);
                    problems.push(format!("{name}: {cause}"));
                }
            }
        }
        Ok(())
    };
    let read = reading.await;
    editor.commit_finished(read).await.map(|()| problems)
}

/// Gives the problems too. In a folder, what is hidden or of another kind is passed over.
fn find(folder: &Path, paths: &[PathBuf]) -> Result<(Files, Vec<String>), Error> {
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~'])
    };
    let mut files = BTreeMap::new();
    let mut problems = Vec::new();
    for entry in paths.iter().flat_map(|path| {
        WalkDir::new(path)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_shown)
    }) {
        match entry {
            Ok(entry)
                if entry.path().is_dir()
                    || (entry.depth() > 0 && read::reader(entry.path()).is_none()) => {}
            Ok(entry) => {
                let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                let name = path
                    .strip_prefix(".")
                    .unwrap_or(path)
                    .to_string_lossy()
                    .replace(std::path::MAIN_SEPARATOR, "/");
                match stamp(entry.path()) {
                    Ok(stamp) => drop(files.insert(name, (entry.into_path(), stamp))),
                    Err(cause) if is_system_failure(&cause) => {
                        return Err(unavailable(&name, cause));
                    }
                    Err(cause) => problems.push(format!("{name}: {cause}")),
                }
            }
            Err(cause) if is_system_failure(&cause) => return Err(unavailable("a folder", cause)),
            Err(cause) => problems.push(cause.to_string()),
        }
    }
    Ok((files, problems))
}

fn unavailable(name: &str, cause: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::document(format!("{name} cannot be read just now: {cause}")).with_source(cause)
}

fn stamp(path: &Path) -> io::Result<String> {
    let facts = fs::metadata(path)?;
    if !facts.is_file() || facts.len() > MOST_FILE_BYTES {
        return Err(io::Error::other(format!(
            "it is not a plain file of {} MiB at most",
            MOST_FILE_BYTES >> 20
        )));
    }
    let changed = facts
        .modified()?
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default();
    Ok(format!(
        "{READER_VERSION} {} {}",
        facts.len(),
        changed.as_nanos()
    ))
}
