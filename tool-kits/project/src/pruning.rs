//! Keeps the audit trail to the age of `keep_history`.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use toolwright_common::lock;

use crate::error::{Error, ErrorKind};
use crate::{Event, Project};

const LONGEST_PAUSE: Duration = Duration::from_secs(60 * 60);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

/// Prunes now, and again from time to time until the project is closed or dropped.
pub(crate) fn start(project: &Project) {
    let (Some(store), Some(age)) = (project.store().cloned(), project.config().keep_history())
    else {
        return;
    };
    let shared = Arc::downgrade(&project.0);
    lock(&project.0.background).spawn(async move {
        loop {
            let before = SystemTime::now().checked_sub(age).unwrap_or(UNIX_EPOCH);
            if let Err(cause) = store.prune_history(before).await
                && let Some(shared) = shared.upgrade()
            {
                let error = Error::of(ErrorKind::Unavailable, cause)
                    .reworded(|cause| format!("old records could not be removed: {cause}"));
                shared.context.events.send(Event::Problem(error));
            }
            tokio::time::sleep(age.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
        }
    });
}
