//! Patterns of files, such as `data/*.csv`. They, and the paths that they give, are relative to a project's folder.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

const WILD: [char; 4] = ['*', '?', '[', '{'];

pub(crate) struct Pattern<'a> {
    folder: PathBuf,
    text: &'a str,
}

impl<'a> Pattern<'a> {
    pub(crate) fn new(folder: &Path, text: &'a str) -> Self {
        Self {
            folder: Path::new(".").join(folder),
            text: text.trim_start_matches("./"),
        }
    }

    /// A wildcard, or a folder, takes only files that are wanted and not hidden.
    pub(crate) fn find(
        &self,
        is_wanted: fn(&Path) -> bool,
    ) -> Result<Vec<walkdir::Result<PathBuf>>, globset::Error> {
        let path = self.folder.join(self.text);
        if path.is_file() {
            return Ok(vec![Ok(self.text.into())]);
        }
        let (root, glob) = if path.is_dir() {
            (self.text.into(), None)
        } else {
            (self.root(), Some(self.glob()?))
        };
        let start = self.folder.join(&root);
        if !start.exists() {
            return Ok(Vec::new());
        }
        // Office keeps a `~$` file beside each that is open.
        let is_shown = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~'])
        };
        let mut found = Vec::new();
        for entry in WalkDir::new(&start)
            .max_depth(self.depth())
            .into_iter()
            .filter_entry(is_shown)
        {
            match entry {
                Ok(entry) => {
                    let path = root.join(entry.path().strip_prefix(&start).unwrap_or(entry.path()));
                    let matches = glob.as_ref().is_none_or(|glob| glob.is_match(&path));
                    if matches && is_wanted(&path) && entry.path().is_file() {
                        found.push(Ok(path));
                    }
                }
                Err(cause) => found.push(Err(cause)),
            }
        }
        Ok(found)
    }

    /// The part before the first wildcard.
    pub(crate) fn root(&self) -> PathBuf {
        Path::new(self.text)
            .iter()
            .take_while(|part| !part.to_string_lossy().contains(WILD))
            .collect()
    }

    /// How far below its root it looks.
    pub(crate) fn depth(&self) -> usize {
        if self.text.contains("**") || self.folder.join(self.text).is_dir() {
            return usize::MAX;
        }
        Path::new(self.text).iter().count() - self.root().iter().count()
    }

    /// The folder that it looks in, unless it names one file.
    pub(crate) fn searched_folder(&self) -> Option<PathBuf> {
        let root = self.root();
        let names_one_file = root == Path::new(self.text)
            && root.extension().is_some()
            && !self.folder.join(&root).is_dir();
        (!names_one_file).then_some(root)
    }

    /// Whether it would find this file, which need not exist.
    pub(crate) fn takes(&self, file: &Path) -> bool {
        file.starts_with(self.text) || self.glob().is_ok_and(|glob| glob.is_match(file))
    }

    fn glob(&self) -> Result<GlobMatcher, globset::Error> {
        let glob = GlobBuilder::new(self.text)
            .literal_separator(true)
            .case_insensitive(true)
            .build()?;
        Ok(glob.compile_matcher())
    }
}
