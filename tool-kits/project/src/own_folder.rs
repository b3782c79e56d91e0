//! `.toolwright`, where a project keeps its store, its index and Lava's salt.

use std::path::{Path, PathBuf};
use std::{fs, io};

pub(crate) const NAME: &str = ".toolwright";

/// It holds what callers sent and received, so it is for this user alone, and not for git.
pub(crate) fn make(project_folder: &Path) -> io::Result<PathBuf> {
    let path = project_folder.join(NAME);
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    match folder.create(&path) {
        Ok(()) => fs::write(path.join(".gitignore"), "*\n")?,
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {}
        Err(cause) => return Err(cause),
    }
    Ok(path)
}
