//! Where loaded tables are kept from one start to the next, and how a changed file is told from an unchanged one.
//!
//! A cache has a few numbered folders, and a process holds one of them alone. So a server and a command beside it never
//! change each other's tables.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use toolwright_common::{file, hex, random_hex};

use crate::TableFile;
use crate::engine::Folder;

/// Raise it when the same file would give another table.
const READER_VERSION: u32 = 1;
const MOST_PROCESSES: usize = 4;
/// Two writes this close together may leave a file with the same times.
const CLOCK_TICK: Duration = Duration::from_millis(20);
/// The same, where a file system keeps only whole seconds.
const COARSE_CLOCK_TICK: Duration = Duration::from_secs(2);

pub(crate) struct Cache {
    pub(crate) folder: Arc<Folder>,
    /// It tells this cache's tables in PostgreSQL from those of others.
    #[cfg_attr(not(feature = "postgres-no-provider"), expect(dead_code))]
    pub(crate) id: String,
}

impl Cache {
    /// `None` if other processes hold all its folders.
    pub(crate) fn open(root: &Path) -> io::Result<Option<Self>> {
        for number in 0..MOST_PROCESSES {
            if let Some(folder) = Folder::kept(&root.join(number.to_string()))? {
                let path = folder.path().join("id");
                file::create_private(&path, random_hex(16))?;
                return Ok(Some(Self {
                    id: fs::read_to_string(path)?,
                    folder: Arc::new(folder),
                }));
            }
        }
        Ok(None)
    }
}

/// 32 hexadecimal digits.
pub(crate) fn digest(text: &str) -> String {
    hex(&hmac_sha256::Hash::hash(text.as_bytes())[..16])
}

/// It is the same for as long as the file and its settings are. `None` if that cannot be told.
pub(crate) async fn version(file: &TableFile) -> Option<String> {
    let path = file.location()?;
    let modified = path.metadata().ok()?.modified().ok()?;
    let is_coarse = modified
        .duration_since(SystemTime::UNIX_EPOCH)
        .ok()?
        .subsec_nanos()
        == 0;
    match modified.elapsed() {
        Ok(age) if is_coarse && age < COARSE_CLOCK_TICK => return None,
        Ok(age) if age < CLOCK_TICK => tokio::time::sleep(CLOCK_TICK).await,
        _ => {}
    }
    let stamp = stamp(&path.metadata().ok()?)?;
    Some(digest(&format!(
        "{READER_VERSION} {} {stamp} {:?}",
        env!("CARGO_PKG_VERSION"),
        file.settings
    )))
}

fn stamp(file: &Metadata) -> Option<String> {
    let stamp = format!("{} {:?}", file.len(), file.modified().ok()?);
    // A copy may keep the time of modification, but not these.
    #[cfg(unix)]
    let stamp = {
        use std::os::unix::fs::MetadataExt;
        format!(
            "{stamp} {} {} {}",
            file.ino(),
            file.ctime(),
            file.ctime_nsec()
        )
    };
    Some(stamp)
}
