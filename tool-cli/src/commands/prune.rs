use std::process::ExitCode;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::json;
use toolwright::Registry;
use toolwright_project::Config;

use super::history::open_store;
use crate::arguments::Prune;
use crate::failure::{Failure, Result};
use crate::{CONFIG_FILE, screen};

pub(super) async fn run(registry: &Registry, options: Prune, as_json: bool) -> Result {
    let config = Config::in_folder(".")?;
    let Some(age) = options.older_than.or(config.keep_history()) else {
        return Err(Failure::usage(format!(
            "say what to remove: give `--older-than 90d`, or set `keep_history` in {CONFIG_FILE}"
        )));
    };
    let before = SystemTime::now().checked_sub(age).unwrap_or(UNIX_EPOCH);
    let store = open_store(&config, registry).await?;
    let records = store
        .prune_history(before)
        .await
        .map_err(Failure::trouble)?;
    let mut artifacts = 0;
    if options.artifacts {
        artifacts = store
            .prune_artifacts(before)
            .await
            .map_err(Failure::trouble)?;
    }
    if as_json {
        screen::print_json(&json!({"records": records, "artifacts": artifacts}))?;
    } else {
        screen::print(format!(
            "Records removed: {records}. Artifacts removed: {artifacts}."
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
