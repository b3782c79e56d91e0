//! The files that a list of patterns, such as `data/*.csv`, names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use toml::Spanned;
use walkdir::{DirEntry, WalkDir};

use crate::config::Config;
use crate::failure::Result;

const WILD: [char; 4] = ['*', '?', '[', '{'];

/// A wildcard, or a folder, takes only files that are wanted and not hidden. A pattern that finds none is a problem.
pub(super) fn expand(
    config: &Config,
    patterns: &[Spanned<String>],
    is_wanted: fn(&Path) -> bool,
    problems: &mut Vec<String>,
) -> Result<Vec<PathBuf>> {
    let mut files = BTreeSet::new();
    for pattern in patterns {
        let place = pattern.span();
        let text = pattern.get_ref().trim_start_matches("./");
        let found = match Path::new(text) {
            path if path.is_file() => vec![path.to_owned()],
            path if path.is_dir() => walk(path, usize::MAX)
                .filter(|path| is_wanted(path))
                .collect(),
            path => {
                let glob = glob(text).map_err(|cause| config.error(place.clone(), cause))?;
                let root = root(path);
                let depth = if text.contains("**") {
                    usize::MAX
                } else {
                    path.iter().count() - root.iter().count()
                };
                walk(&root, depth)
                    .filter(|path| glob.is_match(path) && is_wanted(path))
                    .collect()
            }
        };
        if found.is_empty() && !place.is_empty() {
            problems.push(format!(
                "{}: `{text}` names no file of a kind that is read; check the path",
                config.line_of(place)
            ));
        }
        files.extend(found);
    }
    Ok(files.into_iter().collect())
}

/// The folder that a pattern looks in, unless it names one file.
pub(super) fn folder(pattern: &str) -> Option<PathBuf> {
    let path = Path::new(pattern.trim_start_matches("./"));
    Some(root(path)).filter(|root| root != path || path.is_dir() || path.extension().is_none())
}

/// Whether the pattern would find this file, which need not exist.
pub(super) fn takes(pattern: &str, file: &Path) -> bool {
    let pattern = pattern.trim_start_matches("./");
    file.starts_with(pattern) || glob(pattern).is_ok_and(|glob| glob.is_match(file))
}

fn glob(pattern: &str) -> std::result::Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern)
        .literal_separator(true)
        .case_insensitive(true)
        .build()?
        .compile_matcher())
}

fn root(pattern: &Path) -> PathBuf {
    pattern
        .iter()
        .take_while(|part| !part.to_string_lossy().contains(WILD))
        .collect()
}

fn walk(root: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    // Office keeps a `~$` file beside each that is open.
    let is_shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~'])
    };
    let entries = WalkDir::new(Path::new(".").join(root))
        .max_depth(depth)
        .into_iter()
        .filter_entry(is_shown)
        .flatten();
    entries
        .map(|entry| {
            entry
                .path()
                .strip_prefix(".")
                .unwrap_or(entry.path())
                .to_owned()
        })
        .filter(|path| path.is_file())
}
