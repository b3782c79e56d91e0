//! Files that are each a tool: `NAME.py` is the tool `NAME`. A project, the console's editor and the lambda kit's
//! `Folder` all find, change and load them here.

mod loading;
mod storage;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use toolwright::{Registry, Tool};

pub use loading::{Loaded, ToolFiles};
pub use storage::{MOST_BYTES, Stored, WriteError, delete, read, write};

/// The name of the file's tool.
pub fn tool_name(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// In any letter case.
pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(ending))
}

/// A hidden file, or one such as `__init__.py`, is no tool.
pub fn is_tool_file(path: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| has_ending(path, ending))
        && !tool_name(path).starts_with(['_', '.'])
}

/// The tool files of a folder, by name. A folder that does not exist has none.
pub fn list(folder: &Path, endings: &[&str]) -> io::Result<Vec<PathBuf>> {
    files_in(folder, |path| is_tool_file(path, endings))
}

/// The Python files of a folder that are no tools, and that its tools may import.
pub fn helpers(folder: &Path) -> io::Result<Vec<PathBuf>> {
    files_in(folder, |path| {
        has_ending(path, "py") && tool_name(path).starts_with('_')
    })
}

fn files_in(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(Path::new(".").join(folder)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let path = folder.join(entry?.file_name());
        if is_wanted(&path) && !path.is_dir() {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Whether the registry's tool of the file's name comes from that file.
pub fn is_live(registry: &Registry, path: &Path) -> bool {
    let absolute = |path: &Path| std::path::absolute(path).ok();
    registry
        .get(&tool_name(path))
        .is_some_and(|tool| absolute(tool.spec().source().as_ref()) == absolute(path))
}

/// The registry with the file's tool replaced or removed. A tool from elsewhere is never touched.
pub fn replace_tool(
    registry: &Registry,
    path: &Path,
    tool: Option<Tool>,
) -> Result<Registry, String> {
    let name = tool_name(path);
    let rest = if is_live(registry, path) {
        registry.without_tool(&name)
    } else {
        registry.clone()
    };
    let Some(tool) = tool else { return Ok(rest) };
    if let Some(other) = rest.get(&name) {
        return Err(format!(
            "there is a tool `{name}` already, from {}; choose another name",
            other.spec().source()
        ));
    }
    rest.with_tool(tool).map_err(|flaw| flaw.to_string())
}
