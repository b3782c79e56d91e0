//! Folders for copies of data. Only their owner can open them, and one process holds each.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;

use toolwright_common::random_hex;

const PREFIX: &str = "toolwright-tables-";
const LOCK: &str = "lock";

pub(crate) struct Folder {
    path: PathBuf,
    is_temporary: bool,
    lock: File,
}

impl Folder {
    /// It is deleted when it is dropped. If the process is killed first, the next one deletes it.
    pub(crate) fn temporary() -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        let parent = std::path::absolute(std::env::temp_dir())?;
        SWEEP.call_once(|| remove_abandoned(&parent));
        let path = parent.join(format!("{PREFIX}{}", random_hex(12)));
        private().create(&path)?;
        let folder = Self {
            lock: File::create(path.join(LOCK))?,
            path,
            is_temporary: true,
        };
        // Where files cannot be locked, the lock stays empty, and no other process takes the folder for abandoned.
        if folder.lock.lock().is_ok() {
            (&folder.lock).write_all(b"held")?;
        }
        Ok(folder)
    }

    /// `None` if another process holds it.
    pub(crate) fn kept(path: &Path) -> io::Result<Option<Self>> {
        private().recursive(true).create(path)?;
        let lock = File::create(path.join(LOCK))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self {
                path: path.canonicalize()?,
                is_temporary: false,
                lock,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn is_temporary(&self) -> bool {
        self.is_temporary
    }

    pub(crate) fn remove_if_temporary(&self) {
        if self.is_temporary {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // A child that is being started shares the descriptor, and would hold the lock for that long.
        let _ = self.lock.unlock();
        self.remove_if_temporary();
    }
}

fn private() -> DirBuilder {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
}

fn remove_abandoned(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let lock = entry.path().join(LOCK);
        let was_held = lock
            .symlink_metadata()
            .is_ok_and(|file| file.is_file() && file.len() > 0);
        if was_held && File::open(lock).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
