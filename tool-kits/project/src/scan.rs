//! The files that a configuration names, and whether they have changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use toml::Spanned;
use toolwright_common::tool_files::{has_ending, helpers, is_tool_file};

use crate::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::patterns::Pattern;

/// What differs once a file has been written or replaced.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stamp {
    modified: Option<SystemTime>,
    bytes: u64,
    /// A copy that keeps its time and size still changes these.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Stamp {
    /// `None` if there is no such file. It follows a link.
    pub(crate) fn of(path: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let facts = path.metadata().ok()?;
        Some(Self {
            modified: facts.modified().ok(),
            bytes: facts.len(),
            #[cfg(unix)]
            inode: (facts.ino(), facts.ctime(), facts.ctime_nsec()),
        })
    }
}

/// By their paths in the project's folder.
pub(crate) type Files = BTreeMap<PathBuf, Stamp>;

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Scan {
    pub(crate) tools: Files,
    /// The Python files beside those that are no tools, by their full paths.
    pub(crate) helpers: Files,
    pub(crate) tables: Files,
    pub(crate) documents: Files,
    pub(crate) metrics: Files,
    /// Each `dbt_project.yml` that may give those their variables, by its full path.
    pub(crate) dbt_projects: Files,
    pub(crate) apis: Files,
}

impl Scan {
    /// Gives the problems too, such as a pattern that finds no file.
    pub(crate) fn of(config: &Config) -> Result<(Self, Vec<Error>)> {
        let mut problems = Vec::new();
        let mut find = |patterns, is_wanted| find(config, patterns, is_wanted, &mut problems);
        let tools = find(&config.keys.tools, is_tool)?;
        let tables = find(listed(&config.keys.tables), is_table)?;
        let documents = find(listed(&config.keys.documents), is_document)?;
        let metrics = find(listed(&config.keys.metrics), defines_metrics)?;
        let scan = Self {
            helpers: helpers_beside(&tools, config),
            dbt_projects: dbt_projects_above(&metrics, config),
            tools,
            tables,
            documents,
            metrics,
            apis: api_files(config)
                .filter_map(|file| Some((file.into(), Stamp::of(&config.path(file))?)))
                .collect(),
        };
        Ok((scan, problems))
    }
}

pub(crate) fn all_patterns(config: &Config) -> impl Iterator<Item = Pattern<'_>> {
    let keys = &config.keys;
    let lists = [
        &keys.tools[..],
        listed(&keys.tables),
        listed(&keys.documents),
        listed(&keys.metrics),
    ];
    lists
        .into_iter()
        .flatten()
        .map(|text| text.get_ref().as_str())
        .chain(api_files(config))
        .map(|text| Pattern::new(config.folder(), text))
}

fn helpers_beside(tools: &Files, config: &Config) -> Files {
    let folders: BTreeSet<_> = tools
        .keys()
        .filter(|path| has_ending(path, "py"))
        .filter_map(|path| path.parent())
        .collect();
    let paths = folders
        .into_iter()
        .flat_map(|folder| helpers(&config.path(folder)).unwrap_or_default());
    paths
        .filter_map(|path| Stamp::of(&path).map(|stamp| (path, stamp)))
        .collect()
}

fn dbt_projects_above(metrics: &Files, config: &Config) -> Files {
    let mut candidates = BTreeSet::new();
    for file in metrics.keys() {
        let file = config.path(file);
        candidates.extend(
            file.ancestors()
                .skip(1)
                .map(|folder| folder.join("dbt_project.yml")),
        );
    }
    candidates
        .into_iter()
        .filter_map(|path| Stamp::of(&path).map(|stamp| (path, stamp)))
        .collect()
}

fn api_files(config: &Config) -> impl Iterator<Item = &str> {
    config.keys.openapi.values().filter_map(|api| api.file())
}

/// Whether a project could be made of a file of this name.
pub(crate) fn is_of_known_kind(path: &Path) -> bool {
    has_ending(path, "toml")
        || has_ending(path, "json")
        || has_ending(path, "py")
        || is_tool(path)
        || is_table(path)
        || is_document(path)
        || defines_metrics(path)
}

fn listed(patterns: &Option<Spanned<Vec<Spanned<String>>>>) -> &[Spanned<String>] {
    patterns.as_ref().map_or(&[], |patterns| patterns.get_ref())
}

fn find(
    config: &Config,
    patterns: &[Spanned<String>],
    is_wanted: fn(&Path) -> bool,
    problems: &mut Vec<Error>,
) -> Result<Files> {
    let mut files = Files::new();
    for text in patterns {
        let pattern = Pattern::new(config.folder(), text.get_ref());
        let found = pattern
            .find(is_wanted)
            .map_err(|cause| config.error(text.span(), cause))?;
        if found.is_empty() && !text.span().is_empty() {
            let message = format!("`{text}` names no file of a kind that is read; check the path");
            problems.push(config.error(text.span(), message));
        }
        for path in found {
            match path.map_err(|cause| config.error_of(text.span(), ErrorKind::File, cause)) {
                Ok(path) => files.extend(Stamp::of(&config.path(&path)).map(|stamp| (path, stamp))),
                // The files may be there, so they must not be taken for deleted.
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => problems.push(error),
            }
        }
    }
    Ok(files)
}

fn is_tool(path: &Path) -> bool {
    is_tool_file(path, &["py", "lava"])
}

fn defines_metrics(path: &Path) -> bool {
    has_ending(path, "yml") || has_ending(path, "yaml") || path.ends_with("semantic_manifest.json")
}

fn is_table(path: &Path) -> bool {
    #[cfg(feature = "lookup")]
    return toolwright_sql::TableFile::is_supported(path);
    #[cfg(not(feature = "lookup"))]
    false
}

fn is_document(path: &Path) -> bool {
    #[cfg(feature = "lookup")]
    return toolwright_lookup::Documents::is_supported(path);
    #[cfg(not(feature = "lookup"))]
    false
}
