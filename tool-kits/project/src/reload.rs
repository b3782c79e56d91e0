//! Loading a project's files, at first and whenever they change.

use std::path::Path;

use toolwright::Registry;

use crate::config::keys::Keys;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result, blocking};
use crate::parts::{Load, Parts};
use crate::scan::{Scan, Stamp};
use crate::{Config, Mode, assemble};

/// What one good load gave.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) config: Config,
    pub(crate) parts: Parts,
    pub(crate) registry: Registry,
    pub(crate) problems: Vec<Error>,
    /// Why each file of data that is still at an earlier version cannot be loaded.
    pub(crate) stale: Vec<Error>,
    pub(crate) scan: Scan,
}

impl Version {
    pub(crate) async fn load(
        context: &Context,
        config: Config,
        previous: Option<&Self>,
    ) -> Result<Self> {
        match Self::load_with(context, config.clone(), previous, true).await {
            // A list that cannot be served, as for a name that is taken, must not hold up other changes.
            Err(error)
                if !error.is_transient()
                    && previous.is_some_and(|previous| previous.parts.has_new_lists()) =>
            {
                let mut version = Self::load_with(context, config, previous, false).await?;
                version.stale.push(error);
                Ok(version)
            }
            loaded => loaded,
        }
    }

    async fn load_with(
        context: &Context,
        config: Config,
        previous: Option<&Self>,
        takes_new_lists: bool,
    ) -> Result<Self> {
        config.refuse_absent_kits()?;
        let scanned = config.clone();
        let (scan, of_patterns) = blocking(move || Scan::of(&scanned)).await?;
        let mut load = Load {
            context,
            config: &config,
            scan: &scan,
            previous: previous.map(|previous| &previous.config),
            takes_new_lists,
            problems: Vec::new(),
            stale: Vec::new(),
        };
        let mut parts = previous
            .map(|previous| previous.parts.clone())
            .unwrap_or_default();
        parts.update(&mut load).await?;
        let registry = assemble::registry(
            &parts,
            &mut load,
            previous.map(|previous| &previous.registry),
        )?;
        let Load {
            mut problems,
            stale,
            ..
        } = load;
        problems.extend(of_patterns);
        // A sandbox that cannot start is the problem of every Python file.
        problems.dedup_by(|later, earlier| later.says_same_as(earlier));
        Ok(Self {
            config,
            parts,
            registry,
            problems,
            stale,
            scan,
        })
    }

    /// Loads the files as they are now. If the new configuration fails, the other files are still followed under
    /// the last good one. The two are never mixed, since a tool must not be served without its policy.
    pub(crate) async fn reload(&self, context: &Context) -> Reload {
        let folder = self.config.folder().to_owned();
        let mode = context.mode;
        let read = blocking(move || read_config(&folder, mode))
            .await
            .and_then(|config| self.refuse_blank(config));
        let mut attempted = None;
        let error = match read {
            Ok(config) => match Self::load(context, config.clone(), Some(self)).await {
                Ok(version) => {
                    return Reload {
                        failure: version.stale.first().cloned(),
                        version: Some(version),
                        attempted: None,
                    };
                }
                Err(error) if config.keys == self.config.keys => {
                    return Reload {
                        version: None,
                        failure: Some(error),
                        attempted: None,
                    };
                }
                Err(error) => {
                    attempted = Some(config);
                    error
                }
            },
            Err(error) => error,
        };
        let version = Self::load(context, self.config.clone(), Some(self)).await;
        match version {
            Err(other) if other.is_transient() && !error.is_transient() => {
                // Its kind has the watcher try again.
                let failure = other.reworded(|other| format!("{error}; and {other}"));
                Reload {
                    version: None,
                    failure: Some(failure),
                    attempted,
                }
            }
            version => Reload {
                version: version.ok(),
                failure: Some(error),
                attempted,
            },
        }
    }

    /// A file that is being replaced is absent or empty for a moment, which must not lift every policy.
    fn refuse_blank(&self, config: Config) -> Result<Config> {
        if config.is_blank() && !self.config.is_blank() {
            let message = format!(
                "{} is gone or empty; to remove every setting, leave a comment in it",
                config.file.display()
            );
            return Err(Error::new(ErrorKind::Config, message));
        }
        Ok(config)
    }

    /// Whether the two were loaded from the same files.
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.scan == other.scan && self.config.has_text_of(&other.config)
    }
}

pub(crate) struct Reload {
    /// What to serve from now on, if anything could be loaded.
    pub(crate) version: Option<Version>,
    pub(crate) failure: Option<Error>,
    /// A configuration that was read and could not be loaded. A change to one of its files may fix that.
    pub(crate) attempted: Option<Config>,
}

pub(crate) fn read_config(folder: &Path, mode: Mode) -> Result<Config> {
    let config = Config::in_folder(folder)?;
    Ok(if mode == Mode::Edit {
        config.assuming_tools()
    } else {
        config
    })
}

/// Every file that a reload would read, as it is at one moment.
#[derive(PartialEq)]
pub(crate) struct Snapshot {
    config: Option<Stamp>,
    scans: Vec<Scan>,
}

impl Snapshot {
    /// The configurations are of one file.
    pub(crate) async fn take(configs: Vec<Config>) -> Result<Self> {
        blocking(move || {
            let config = configs.first().and_then(|config| Stamp::of(&config.file));
            let mut scans = Vec::new();
            for config in &configs {
                match Scan::of(config) {
                    Ok((scan, _)) => scans.push(scan),
                    Err(error) if error.is_transient() => return Err(error),
                    // A wrong pattern finds nothing, and the reload reports it.
                    Err(_) => {}
                }
            }
            Ok(Self { config, scans })
        })
        .await
    }
}

/// A problem for each key that differs from when the project was opened, and that only then is read.
pub(crate) fn needing_restart(opened: &Config, current: &Config) -> Vec<Error> {
    let old: &Keys = &opened.keys;
    let new: &Keys = &current.keys;
    let keys = [
        ("`store`", old.store != new.store),
        ("`keep_history`", old.keep_history != new.keep_history),
        ("`model`", old.model != new.model),
        ("[agent]", old.agent != new.agent),
        ("[serve]", old.serve != new.serve),
        ("[callers]", old.callers != new.callers),
        ("[temporal]", old.temporal != new.temporal),
    ];
    let problem = |(key, _)| {
        let message = format!(
            "{}: {key} has changed, which takes effect only after a restart",
            current.file.display()
        );
        Error::new(ErrorKind::NeedsRestart, message)
    };
    keys.into_iter()
        .filter(|(_, has_changed)| *has_changed)
        .map(problem)
        .collect()
}
