//! Reading and changing one file. No change starts from a stale version, whichever process makes it.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::file::{PendingWrite, folder_of};
use crate::text::{decode, read_bytes};

/// The largest file that is a tool.
pub const MOST_BYTES: usize = 1 << 20;

/// What a file holds.
pub struct Stored {
    /// Its text.
    pub code: String,
    /// The SHA-256 of its bytes.
    pub version: String,
}

/// Why a file was not changed.
#[derive(Debug)]
pub enum WriteError {
    /// It is not at the version that the change started from.
    Changed,
    /// It cannot be read or written.
    Io(io::Error),
}

impl From<io::Error> for WriteError {
    fn from(cause: io::Error) -> Self {
        Self::Io(cause)
    }
}

/// `None` if there is no such file. One that is too large is `FileTooLarge`, and one that is not text `InvalidData`.
pub fn read(path: &Path) -> io::Result<Option<Stored>> {
    let bytes = match File::open(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => read_bytes(file?, MOST_BYTES)?,
    };
    Ok(Some(Stored {
        code: decode(&bytes)?,
        version: version(&bytes),
    }))
}

/// Replaces the file if it is at this version, or makes it if that is `None`. It gives the new version.
pub fn write(path: &Path, code: &str, from: Option<&str>) -> Result<String, WriteError> {
    let pending = PendingWrite::new(path, code.as_bytes())?;
    // Other editors take no lock, so the version is checked after the slow part.
    let _lock = lock_folder(path)?;
    require_version(path, from)?;
    pending.commit()?;
    Ok(version(code.as_bytes()))
}

/// Deletes the file if it is at this version, or whatever it holds if that is `None`.
pub fn delete(path: &Path, from: Option<&str>) -> Result<(), WriteError> {
    let _lock = lock_folder(path)?;
    if from.is_some() {
        require_version(path, from)?;
    }
    Ok(fs::remove_file(path)?)
}

/// Windows cannot lock a folder.
fn lock_folder(path: &Path) -> io::Result<Option<File>> {
    if !cfg!(unix) {
        return Ok(None);
    }
    let folder = File::open(folder_of(path))?;
    folder.lock()?;
    Ok(Some(folder))
}

fn require_version(path: &Path, version: Option<&str>) -> Result<(), WriteError> {
    let current = read(path)?.map(|stored| stored.version);
    if current.as_deref() == version {
        Ok(())
    } else {
        Err(WriteError::Changed)
    }
}

fn version(bytes: &[u8]) -> String {
    crate::hex(&hmac_sha256::Hash::hash(bytes))
}
