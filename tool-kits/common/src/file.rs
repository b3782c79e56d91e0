//! Writing a file whole or not at all, and telling a file's own faults from the system's.

use std::error::Error;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Replaces or makes the file. A reader sees the old bytes or the new, even after a crash.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    PendingWrite::new(path, bytes.as_ref())?.commit()
}

/// The same, for a file that only its owner can read.
pub fn write_private(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    PendingWrite::with_options(path, bytes.as_ref(), private_options())?.commit()
}

/// Makes a file that only its owner can read, unless there is one. Of two processes, the first one's bytes stay.
pub fn create_private(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let pending = PendingWrite::with_options(path, bytes.as_ref(), private_options())?;
    match pending.file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}

/// New bytes for a file, which are on disk beside it and have not replaced it yet.
pub struct PendingWrite {
    file: NamedTempFile,
    path: PathBuf,
}

impl PendingWrite {
    /// The folder is made if need be, and an existing file keeps its permissions.
    pub fn new(path: &Path, bytes: &[u8]) -> io::Result<Self> {
        let Ok(old) = fs::metadata(path) else {
            return Self::with_options(path, bytes, OpenOptions::new());
        };
        let pending = Self::with_options(path, bytes, private_options())?;
        pending.file.as_file().set_permissions(old.permissions())?;
        Ok(pending)
    }

    fn with_options(path: &Path, bytes: &[u8], mut options: OpenOptions) -> io::Result<Self> {
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        options.write(true).create_new(true);
        let mut file = tempfile::Builder::new().make_in(folder, |path| options.open(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(Self {
            file,
            path: path.to_owned(),
        })
    }

    /// Puts them in the file's place.
    pub fn commit(self) -> io::Result<()> {
        self.file
            .persist(self.path)
            .map(drop)
            .map_err(|failure| failure.error)
    }
}

/// Options under which a new file can be read by its owner alone.
pub fn private_options() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// The folder that holds the file, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Whether the error, or one of its causes, is the system's and says nothing about the file: descriptors or memory
/// have run out, or the device failed. The same read may work later.
pub fn is_system_failure(error: &(dyn Error + 'static)) -> bool {
    // EIO, ENFILE and EMFILE have no stable `ErrorKind`. Their numbers are the same on every Unix.
    const CODES: [i32; 3] = [5, 23, 24];
    let causes = std::iter::successors(Some(error), |&cause| cause.source());
    causes
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| {
            use io::ErrorKind::{Interrupted, OutOfMemory, StaleNetworkFileHandle, TimedOut};
            matches!(
                cause.kind(),
                Interrupted | OutOfMemory | StaleNetworkFileHandle | TimedOut
            ) || cfg!(unix)
                && cause
                    .raw_os_error()
                    .is_some_and(|code| CODES.contains(&code))
        })
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn mode(path: &Path) -> u32 {
        fs::metadata(path).unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_write_keeps_permissions_and_leaves_nothing_beside_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file");
        write(&path, "first").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        write(&path, "second").unwrap();
        drop(PendingWrite::new(&path, b"never committed").unwrap());
        assert_eq!(fs::read_to_string(&path).unwrap(), "second");
        assert_eq!(mode(&path), 0o640);
        assert_eq!(folder_of(&path).read_dir().unwrap().count(), 1);
    }

    #[test]
    fn the_first_private_file_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("salt");
        create_private(&path, "first").unwrap();
        create_private(&path, "second").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(mode(&path), 0o600);
    }
}
