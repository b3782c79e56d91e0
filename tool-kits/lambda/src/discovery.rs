//! A lambda's purpose and schemas, which its code is loaded in a sandbox to give.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use tokio::time::timeout;
use toolwright_common::random_hex;

use crate::execution::{Failure, Printed, execute};
use crate::pool::Pool;
use crate::sandbox::MODULES;
use crate::{Error, Lambda, sha256};

const TIMEOUT: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 256 << 10;

#[derive(Deserialize, Serialize)]
pub(crate) struct Description {
    pub(crate) purpose: String,
    pub(crate) input_schema: String,
    pub(crate) output_schema: Option<String>,
}

/// What is found about a file's code is kept, so that a command does not import pandas just to list its tools.
pub(crate) async fn describe(pool: &Pool, lambda: &Lambda) -> Result<Description, Error> {
    let launcher = &pool.launcher;
    let helpers = lambda.helpers_hash().unwrap_or_default();
    let key = sha256(&Vec::from_iter(
        MODULES
            .iter()
            .map(|(_, source)| *source)
            .chain([lambda.code(), &helpers]),
    ));
    let path = launcher
        .environment
        .cache
        .as_ref()
        .map(|cache| cache.join("schemas").join(key));
    if let Some(known) = path
        .as_ref()
        .and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok())
    {
        return Ok(known);
    }
    let refusal = |line, message: &str| Error::of_code(&lambda.file, line, message);
    let process = pool.take(0, false).await?;
    let job = json!({"task": "describe", "name": lambda.name(), "code": lambda.code(), "helpers": lambda.helpers, "seed": random_hex(16)});
    let json = match timeout(
        TIMEOUT,
        execute(
            process,
            job,
            "",
            None,
            &launcher.settings,
            &mut Printed::default(),
        ),
    )
    .await
    {
        Ok(Ok(finished)) if finished.result.len() <= MOST_BYTES => finished.result,
        Ok(Ok(_)) => {
            return Err(refusal(
                None,
                "its description and schemas are over 256 KiB; shorten them",
            ));
        }
        Ok(Err(failure)) => {
            return Err(refusal(
                failure.line(),
                &failure.message(&launcher.settings),
            ));
        }
        Err(_) => {
            return Err(refusal(
                None,
                &format!("it takes over {TIMEOUT:?} to load; move its work into `process`"),
            ));
        }
    };
    let description = serde_json::from_slice(&json)
        .map_err(|_| refusal(None, &Failure::Garbled.message(&launcher.settings)))?;
    // Without the cache it is only slower.
    let _ = path
        .filter(|_| lambda.is_saved)
        .map(|path| toolwright_common::file::write(&path, &json));
    Ok(description)
}
