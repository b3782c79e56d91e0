use std::path::Path;
use std::sync::Arc;

use toolwright::{Registry, Tool};
use toolwright_common::tool_files::MOST_BYTES;

use crate::header::{Header, entries};
use crate::{Error, sha256};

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
}

impl Lambda {
    /// Code that need not be in any file.
    pub fn new(name: &str, code: &str) -> Result<Self, Error> {
        Self::from_file(format!("{name}.py"), name, code)
    }

    /// The code in `NAME.py`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::from_file(path.display().to_string(), &name, &read_code(path)?).map(|lambda| Self {
            is_saved: true,
            ..lambda
        })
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
