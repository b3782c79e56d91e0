//! `database`, `tables`, `documents` and `[lookup]`.

use std::path::PathBuf;

use toolwright::{Progress, Registry, RegistryBuilder, Session};
use toolwright_lookup::{Documents, EmbeddingService, Index, Ranking, Tables, ToolSearch};
use toolwright_sql::{Database, TableFile};

use super::{OWN_FOLDER, Purpose, make_own_folder, patterns};
use crate::config::Config;
use crate::failure::{Failure, Result};
use crate::screen;

pub(super) async fn attach(
    config: &Config,
    registry: &Registry,
    mut builder: RegistryBuilder,
    purpose: Purpose,
    problems: &mut Vec<String>,
) -> Result<RegistryBuilder> {
    // To describe the tools, their data is not needed, but a Lava tool's commands are checked against the tables.
    let is_needed = purpose != Purpose::Describe;
    let ranking = if is_needed {
        ranking(config).await?
    } else {
        Ranking::default()
    };
    let has_tables = config.database.is_some() || config.tables.is_some() || config.lookup.run_sql;
    let database = if has_tables {
        Some(
            database(
                config,
                registry,
                is_needed || super::ToolFiles::has_lava(config)?,
                problems,
            )
            .await?,
        )
    } else {
        None
    };
    if let Some(database) = &database {
        let tables = Tables::new(database.clone()).with_ranking(ranking.clone());
        builder = if config.lookup.run_sql {
            tables.with_sql()
        } else {
            tables
        }
        .attach(builder);
    }
    #[cfg(feature = "semantic")]
    {
        let database =
            database.or_else(|| registry.session().get(Database::KEY).as_deref().cloned());
        if let Some(metrics) = super::metrics::open(config, database, purpose, problems).await? {
            builder = metrics.with_ranking(ranking.clone()).attach(builder);
        }
    }
    if let Some(patterns) = &config.documents {
        let files = patterns::expand(
            config,
            patterns.get_ref(),
            |path| Documents::is_supported(path),
            problems,
        )?;
        let documents = if is_needed {
            documents(files, ranking.clone()).await
        } else {
            Documents::load(&files[..0]).await.map_err(Failure::usage)
        }?;
        problems.extend_from_slice(documents.problems());
        builder = documents.attach(builder);
    }
    if config.lookup.search_tools {
        let of_files = super::ToolFiles::names(config)?;
        let kept = config
            .lookup
            .always_declared
            .iter()
            .filter(|name| !of_files.contains(name));
        builder = ToolSearch::new()
            .with_ranking(ranking)
            .with_always_declared(kept)
            .attach(builder);
    }
    screen::stop_spinner();
    Ok(builder)
}

async fn database(
    config: &Config,
    registry: &Registry,
    loads_files: bool,
    problems: &mut Vec<String>,
) -> Result<Database> {
    let database = match (
        &config.database,
        registry.session().get::<Database>(Database::KEY),
    ) {
        (Some(location), _) => Database::open(&config.value(location)?)
            .await
            .map_err(|cause| config.error(location.span(), cause))?,
        (None, Some(own)) => Database::clone(&own),
        (None, None) => Database::temporary().map_err(Failure::trouble)?,
    };
    config
        .descriptions
        .iter()
        .for_each(|(table, description)| database.describe(table, description));
    let patterns = config
        .tables
        .as_ref()
        .map_or(&[][..], |patterns| patterns.get_ref());
    for path in patterns::expand(
        config,
        patterns,
        |path| TableFile::is_supported(path),
        problems,
    )?
    .into_iter()
    .filter(|_| loads_files)
    {
        screen::spin(&format!("loading {}", path.display()));
        let file = config
            .day_first
            .into_iter()
            .fold(TableFile::new(path), TableFile::with_day_first);
        database
            .load(
                config
                    .decimal_comma
                    .into_iter()
                    .fold(file, TableFile::with_decimal_comma),
            )
            .await
            .map_err(Failure::usage)?;
    }
    Ok(database)
}

async fn documents(files: Vec<PathBuf>, ranking: Ranking) -> Result<Documents> {
    make_own_folder().map_err(|cause| {
        Failure::usage(format!(
            "the index cannot be kept in {OWN_FOLDER} ({cause}); choose a folder with -C"
        ))
    })?;
    let name = ranking
        .embedder_name()
        .unwrap_or("words")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let index = Index::open(format!("{OWN_FOLDER}/documents/{name}"), ranking);
    let index = index.map_err(|cause| {
        Failure::usage(format!("{cause}; delete that folder, and it is made again"))
    })?;
    let show = |progress: Progress| screen::show_progress("indexing", &progress);
    Documents::load_into(index, files, show)
        .await
        .map_err(Failure::trouble)
}

async fn ranking(config: &Config) -> Result<Ranking> {
    let settings = &config.lookup;
    let Some(name) = &settings.embedder else {
        return Ok(Ranking::default());
    };
    if let Some(url) = &settings.embedder_url {
        let service = EmbeddingService::new(&config.value(url)?, name.get_ref());
        return settings
            .embedder_api_key
            .iter()
            .try_fold(service, |service, key| {
                Ok(service.with_api_key(config.value(key)?))
            })
            .map(Ranking::blended);
    }
    #[cfg(feature = "minilm")]
    {
        use toolwright_lookup::MiniLm;
        screen::spin("loading the embedding model");
        let model = if name.get_ref() == "minilm" {
            MiniLm::from_hub().await
        } else {
            MiniLm::from_folder(name.get_ref()).await
        };
        model
            .map(Ranking::blended)
            .map_err(|cause| config.error(name.span(), cause))
    }
    #[cfg(not(feature = "minilm"))]
    Err(config.error(
        name.span(),
        "this needs an `embedder_url`, or a program built with toolwright-cli's feature `minilm`",
    ))
}

/// Of the tools that take the database and are not read-only, since a table from a file forgets what they write.
pub(crate) async fn passing_writes(session: &Session) -> Result<Vec<String>> {
    let Some(database) = session.get::<Database>(Database::KEY) else {
        return Ok(Vec::new());
    };
    let tables = database.tables().await.map_err(Failure::trouble)?;
    let names: Vec<_> = tables
        .iter()
        .filter(|table| table.is_from_file())
        .map(|table| format!("`{}`", table.name()))
        .collect();
    let writers = session
        .registry()
        .tools()
        .map(|tool| tool.spec())
        .filter(|spec| !spec.is_read_only() && !names.is_empty());
    let writers = writers.filter(|spec| {
        spec.requires()
            .iter()
            .any(|key| key.name() == Database::KEY)
    });
    let warning = |name| {
        format!(
            "`{name}`: it may write to {}, and a write to a table from a file lasts only for that process; use a table of `database`, or mark the tool `read_only`",
            names.join(", ")
        )
    };
    Ok(writers.map(|spec| warning(spec.name())).collect())
}
