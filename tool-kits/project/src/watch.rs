//! Reloads a project when its files change.
//!
//! The system's notices only say when to look. What has changed is found by comparing stamps, so a notice that is
//! lost, or that a network drive or a link never sends, costs only time.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use notify::event::ModifyKind;
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use toolwright_common::lock;

use crate::error::{Result, blocking};
use crate::project::Shared;
use crate::reload::Snapshot;
use crate::scan::{all_patterns, is_of_known_kind};
use crate::{Config, Project, own_folder};

/// Files are read once they have stayed the same for this long, so that a half-written one is not.
const QUIET_TIME: Duration = Duration::from_millis(150);
/// A file that is written to all the time is read after this many waits.
const MOST_WAITS: usize = 20;
const LOOK_EVERY: Duration = Duration::from_secs(5);

pub(crate) fn start(project: &Project) {
    let mut background = lock(&project.0.background);
    background.spawn(follow(Arc::downgrade(&project.0)));
    if let Some(news) = project.0.context.news.clone() {
        background.spawn(follow_mounts(Arc::downgrade(&project.0), news));
    }
}

async fn follow_mounts(project: Weak<Shared>, news: Arc<Notify>) {
    loop {
        news.notified().await;
        let Some(project) = project.upgrade().map(Project) else {
            return;
        };
        // The project tells of an error itself.
        if project
            .reload()
            .await
            .is_err_and(|error| error.is_transient())
        {
            drop(project);
            sleep(LOOK_EVERY).await;
            news.notify_one();
        }
    }
}

async fn follow(project: Weak<Shared>) {
    let notice = Arc::new(Notify::new());
    let mut notifier = Notifier::default();
    // What the last reload saw. There is none at first, since files may have changed while the project was opened.
    let mut seen = None;
    while let Some(project) = project.upgrade().map(Project) {
        let configs = configs(&project).await;
        notifier = notifier.update(configs.clone(), notice.clone()).await;
        match reload_if_changed(&project, configs, &mut seen).await {
            // Its patterns may be new, so look again at once.
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => {
                project.set_failure(Some(error));
                seen = None;
            }
        }
        drop(project);
        let _ = timeout(LOOK_EVERY, notice.notified()).await;
        sleep(QUIET_TIME).await;
    }
}

/// The last good configuration, and one that could not be loaded.
async fn configs(project: &Project) -> Vec<Config> {
    let attempted = project.0.reloading.lock().await.clone();
    [project.version().config.clone()]
        .into_iter()
        .chain(attempted)
        .collect()
}

/// Says whether it reloaded. An error is one that may pass by itself.
async fn reload_if_changed(
    project: &Project,
    configs: Vec<Config>,
    seen: &mut Option<Snapshot>,
) -> Result<bool> {
    let mut snapshot = Snapshot::take(configs.clone()).await?;
    if seen.as_ref() == Some(&snapshot) {
        return Ok(false);
    }
    for _ in 0..MOST_WAITS {
        sleep(QUIET_TIME).await;
        let later = Snapshot::take(configs.clone()).await?;
        if later == snapshot {
            break;
        }
        snapshot = later;
    }
    *seen = Some(snapshot);
    match project.reload().await {
        Err(error) if error.is_transient() => Err(error),
        // The project has told of any other error, which only a change to a file can fix.
        _ => Ok(true),
    }
}

/// The system's notices about some folders.
#[derive(Default)]
struct Notifier {
    folders: Folders,
    _watcher: Option<RecommendedWatcher>,
}

/// Whether each is watched with all below it, and when it was made, since a folder that is replaced needs a new watch.
type Folders = BTreeMap<PathBuf, (bool, Option<SystemTime>)>;

impl Notifier {
    /// If the system has no watch to spare, it is asked again at the next look.
    async fn update(self, configs: Vec<Config>, notice: Arc<Notify>) -> Self {
        let update = move || {
            let folders = folders(&configs);
            if folders == self.folders {
                return Ok(self);
            }
            drop(self);
            Ok(match watch(&folders, notice) {
                Ok(watcher) => Self {
                    folders,
                    _watcher: Some(watcher),
                },
                Err(_) => Self::default(),
            })
        };
        blocking(update).await.unwrap_or_default()
    }
}

fn folders(configs: &[Config]) -> Folders {
    let mut folders = Folders::new();
    for config in configs {
        let project_folder = Path::new(".").join(config.folder());
        let roots = all_patterns(config)
            .map(|pattern| (project_folder.join(pattern.root()), pattern.depth() > 1));
        for (root, is_deep) in roots.chain([(project_folder.clone(), false)]) {
            // For a single file, or a folder that is not there yet, the nearest folder above tells of a change.
            if let Some(folder) = root.ancestors().find(|folder| folder.is_dir()) {
                let made = folder.metadata().and_then(|facts| facts.created()).ok();
                let (is_recursive, _) = folders.entry(folder.to_owned()).or_insert((false, made));
                *is_recursive |= is_deep && folder == root;
            }
        }
    }
    folders
}

fn watch(folders: &Folders, notice: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    let handler = move |event: notify::Result<notify::Event>| {
        if event.as_ref().map_or(true, may_matter) {
            notice.notify_one();
        }
    };
    let settings = notify::Config::default()
        .with_event_kinds(EventKindMask::CORE)
        .with_follow_symlinks(false);
    let mut watcher = RecommendedWatcher::new(handler, settings)?;
    for (folder, (is_recursive, _)) in folders {
        let mode = if *is_recursive {
            RecursiveMode::Recursive
        } else {
            RecursiveMode::NonRecursive
        };
        watcher.watch(folder, mode)?;
    }
    Ok(watcher)
}

/// A store or a log in the folder is written to all the time.
fn may_matter(event: &notify::Event) -> bool {
    let is_write = matches!(
        event.kind,
        EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Metadata(_) | ModifyKind::Any)
    );
    let matters = |path: &PathBuf| {
        !path.iter().any(|part| part == own_folder::NAME) && (!is_write || is_of_known_kind(path))
    };
    event.need_rescan() || event.paths.iter().any(matters)
}
