use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolwright::{Registry, Tool};
use toolwright_common::tool_files::{self, MOST_BYTES};

use crate::header::{Header, entries};
use crate::{Error, sha256};

const MOST_HELPERS: usize = 32;

/// A name and Python code with a function `process`. Its header has been read, and none of it has run.
#[derive(Clone, Debug)]
pub struct Lambda {
    name: String,
    code: Arc<str>,
    hash: String,
    /// What errors call it.
    pub(crate) file: String,
    pub(crate) is_saved: bool,
    pub(crate) header: Header,
    /// The code of the files beside it that it may import, by their modules' names.
    pub(crate) helpers: BTreeMap<String, String>,
}

impl Lambda {
    /// A lambda from code that need not be in a file.
    ///
    /// # Errors
    ///
    /// The name or the header is invalid, or the code exceeds the size limit.
    pub fn new(name: &str, code: &str) -> Result<Self, Error> {
        Self::from_file(format!("{name}.py"), name, code)
    }

    /// The code in `NAME.py`, with that of the files beside it that it names and that start with `_`.
    ///
    /// # Errors
    ///
    /// The file or a helper cannot be read, or [`new`](Self::new) refuses the code.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let lambda = Self::from_file(path.display().to_string(), &name, &read_code(path)?)?;
        Self {
            is_saved: true,
            ..lambda
        }
        .with_helpers_in(path.parent().unwrap_or(path))
    }

    /// Lets it import the files of this folder whose names start with `_`.
    ///
    /// Only one that the code or another such file names is read, so that a broken one fails no other tool.
    ///
    /// # Errors
    ///
    /// A helper cannot be read, or there are too many.
    pub fn with_helpers_in(mut self, folder: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = folder.as_ref();
        let mut unread =
            tool_files::helpers(folder).map_err(|cause| Error::of_file(folder, cause))?;
        loop {
            let is_named = |path: &PathBuf| {
                let name = tool_files::tool_name(path);
                let codes = self
                    .helpers
                    .values()
                    .map(String::as_str)
                    .chain([&*self.code]);
                codes
                    .flat_map(|code| {
                        code.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    })
                    .any(|word| word == name)
            };
            let Some(path) = unread
                .iter()
                .position(is_named)
                .map(|position| unread.swap_remove(position))
            else {
                return Ok(self);
            };
            if self.helpers.len() == MOST_HELPERS {
                return Err(Error::of_code(
                    &self.file,
                    None,
                    format!("it imports over {MOST_HELPERS} files; install them as a package"),
                ));
            }
            self.helpers
                .insert(tool_files::tool_name(&path), read_code(&path)?);
        }
    }

    pub(crate) fn helpers_hash(&self) -> Option<String> {
        let parts: Vec<_> = self
            .helpers
            .iter()
            .flat_map(|(name, code)| [name.as_str(), code])
            .collect();
        (!parts.is_empty()).then(|| sha256(&parts))
    }

    fn from_file(file: String, name: &str, code: &str) -> Result<Self, Error> {
        check_name(&file, name)?;
        if code.len() > MOST_BYTES {
            return Err(Error::of_code(
                &file,
                None,
                "it is over 1 MiB; keep its data in an artifact",
            ));
        }
        let header = Header::parse(code)
            .map_err(|(line, message)| Error::of_code(&file, Some(line), message))?;
        Ok(Self {
            name: name.to_owned(),
            code: code.into(),
            hash: sha256(&[code]),
            file,
            is_saved: false,
            header,
            helpers: BTreeMap::new(),
        })
    }

    /// The name of its tool.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its code, with the header.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The SHA-256 of its code, as audit records have it.
    pub fn hash(&self) -> &str {
        &self.hash
    }

    /// False if its header says `# enabled: false`.
    pub fn is_enabled(&self) -> bool {
        !self.header.is_disabled
    }
}

/// A name that a tool can have is also safe as a file's.
pub(crate) fn check_name(file: &str, name: &str) -> Result<(), Error> {
    let tool = Tool::from_fn(name, "", async |_: serde_json::Map<_, _>, _| Ok(()));
    let advice =
        "a tool's name is a letter or `_`, then letters, digits, `_` or `-`, 64 at most; rename it";
    Registry::builder()
        .tool(tool)
        .build()
        .map(drop)
        .map_err(|_| Error::of_code(file, None, advice))
}

pub(crate) fn read_code(path: &Path) -> Result<String, Error> {
    toolwright_common::text::read_file(path, MOST_BYTES)
        .map_err(|cause| Error::of_file(path, cause))
}

/// The same code, with a header that says this.
pub(crate) fn with_enabled(code: &str, is_enabled: bool) -> String {
    let mut lines: Vec<_> = code.split_inclusive('\n').collect();
    for entry in entries(code)
        .into_iter()
        .rev()
        .filter(|entry| entry.key == "enabled")
    {
        lines.drain(entry.lines);
    }
    if !is_enabled {
        let place = usize::from(code.starts_with("#!") && code.contains('\n'));
        lines.insert(
            place,
            if code.contains("\r\n") {
                "# enabled: false\r\n"
            } else {
                "# enabled: false\n"
            },
        );
    }
    lines.concat()
}
