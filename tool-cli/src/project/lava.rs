//! `[lava]`, and the files that end in `.lava`.

use std::path::Path;

use toolwright::Registry;
use toolwright_lava::Lava;
use toolwright_sql::Database;

use super::tool_files::Reading;
use super::{OWN_FOLDER, make_own_folder};
use crate::config::Config;
use crate::failure::Result;

pub(super) async fn read(config: &Config, registry: &Registry, path: &Path) -> Result<Reading> {
    Ok(match configured(config, registry)?.read(path).await {
        Ok(tool) => (Some(tool), Vec::new()),
        Err(error) => (None, vec![error.to_string()]),
    })
}

pub(super) fn configured(config: &Config, registry: &Registry) -> Result<Lava> {
    let settings = &config.lava;
    let database = registry.session().get::<Database>(Database::KEY);
    let mut lava = match &settings.salt {
        Some(salt) => Lava::new().with_salt(&config.value(salt)?),
        None => {
            // It keeps the salt out of git. If it cannot be made, the tool that needs a key says so.
            let _ = make_own_folder();
            Lava::new().with_salt_file(format!("{OWN_FOLDER}/lava-salt"))
        }
    };
    lava = database
        .as_deref()
        .cloned()
        .into_iter()
        .fold(lava, Lava::with_database);
    lava = settings.tables.iter().fold(lava, Lava::with_tables);
    lava = settings
        .site
        .as_deref()
        .into_iter()
        .fold(lava, Lava::with_site);
    Ok(if settings.read_only {
        lava.read_only()
    } else {
        lava
    })
}
