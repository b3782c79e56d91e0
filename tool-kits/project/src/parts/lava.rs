//! `[lava]`, and the files that end in `.lava`.

use std::path::Path;

use toolwright::Registry;
use toolwright_common::tool_files::Loaded;
use toolwright_lava::Lava;

use super::tables::database_of;
use crate::error::{Error, ErrorKind, Result};
use crate::{Config, own_folder};

pub(super) async fn read(config: &Config, shared: &Registry, path: &Path) -> Result<Loaded<Error>> {
    let cause = match configured(config, shared)?.read(path).await {
        Ok(tool) => return Ok(Loaded::tool(Some(tool))),
        Err(cause) => cause,
    };
    let kind = if cause.kind() == toolwright_lava::ErrorKind::Database {
        ErrorKind::Unavailable
    } else {
        ErrorKind::File
    };
    let error = Error::of(kind, cause);
    if error.is_transient() {
        Err(error)
    } else {
        Ok(Loaded::problem(error))
    }
}

pub(crate) fn configured(config: &Config, shared: &Registry) -> Result<Lava> {
    let settings = &config.keys.lava;
    let mut lava = match &settings.salt {
        Some(salt) => Lava::new().with_salt(&config.value(salt)?),
        None => {
            // It keeps the salt out of git. If it cannot be made, the tool that needs a key says so.
            let _ = config.private_folder();
            Lava::new().with_salt_file(config.path(own_folder::NAME).join("lava-salt"))
        }
    };
    if let Some(database) = database_of(shared) {
        lava = lava.with_database(database);
    }
    if let Some(tables) = &settings.tables {
        lava = lava.with_tables(tables);
    }
    if let Some(site) = &settings.site {
        lava = lava.with_site(site);
    }
    if let Some(zone) = &settings.time_zone {
        lava = lava
            .with_time_zone(zone.get_ref())
            .map_err(|cause| config.error_of(zone.span(), ErrorKind::Config, cause))?;
    }
    if settings.read_only {
        lava = lava.read_only();
    }
    Ok(lava)
}
