//! `metrics` and `[semantic]`.

use toolwright::Registry;
use toolwright_lookup::Ranking;
use toolwright_semantic::{DbtService, Layer, Metrics};
use toolwright_sql::Database;

use super::{Load, kit_tools};
use crate::Mode;
use crate::config::place;
use crate::error::{Error, ErrorKind, Result, blocking};
use crate::scan::Files;

#[derive(Clone, Default)]
pub(super) struct MetricTools {
    /// The last good one.
    layer: Option<Layer>,
    /// The files that it was read from.
    files: Files,
    dbt_projects: Files,
    pub(super) tools: Option<Registry>,
}

impl MetricTools {
    /// `keeps_data` says that the tables and the ranking are as they were.
    pub(super) async fn update(
        &mut self,
        load: &mut Load<'_>,
        database: Option<Database>,
        ranking: &Ranking,
        keeps_data: bool,
    ) -> Result<()> {
        let config = load.config;
        let settings = &config.keys.semantic;
        let hosted = place(&settings.environment_id)
            .or(place(&settings.token))
            .or(place(&settings.host));
        if !keeps_data || !load.keeps(|keys| &keys.semantic) {
            self.tools = None;
        }
        let metrics = match (&config.keys.metrics, hosted) {
            (None, None) => {
                *self = Self::default();
                None
            }
            (Some(_), Some(place)) => {
                return Err(config.error(
                    place,
                    "metrics come from `metrics` or from dbt's service; remove one",
                ));
            }
            (Some(patterns), None) => {
                let no_data = || {
                    config.error(
                        patterns.span(),
                        "metrics need data; set `database` or `tables`",
                    )
                };
                let database = database.ok_or_else(no_data)?;
                self.update_layer(load).await?;
                if load.context.mode != Mode::Check {
                    let faults = self.layer.iter().flat_map(Layer::errors);
                    load.problems
                        .extend(faults.map(|fault| Error::of(ErrorKind::File, fault.clone())));
                }
                self.layer
                    .clone()
                    .map(|layer| Metrics::new(layer, database))
            }
            (None, Some(place)) => Some(Metrics::hosted(service(load, place)?)),
        };
        let Some(mut metrics) = metrics else {
            return Ok(());
        };
        if load.context.mode == Mode::Check {
            let faults = metrics.check().await;
            load.problems.extend(
                faults
                    .into_iter()
                    .map(|fault| Error::of(ErrorKind::File, fault)),
            );
        }
        if self.tools.is_none() {
            metrics = metrics.with_ranking(ranking.clone());
            if settings.show_sql {
                metrics = metrics.with_sql_shown();
            }
            self.tools = Some(kit_tools(|builder| metrics.attach(builder))?);
        }
        Ok(())
    }

    async fn update_layer(&mut self, load: &mut Load<'_>) -> Result<()> {
        if self.layer.is_some()
            && self.files == load.scan.metrics
            && self.dbt_projects == load.scan.dbt_projects
        {
            return Ok(());
        }
        let paths: Vec<_> = load
            .scan
            .metrics
            .keys()
            .map(|path| load.config.path(path))
            .collect();
        match blocking(move || {
            Layer::load(paths).map_err(|cause| Error::of(ErrorKind::File, cause))
        })
        .await
        {
            Ok(layer) => {
                *self = Self {
                    layer: Some(layer),
                    files: load.scan.metrics.clone(),
                    dbt_projects: load.scan.dbt_projects.clone(),
                    tools: None,
                };
                Ok(())
            }
            Err(error) => load.keep_last_good(error),
        }
    }
}

fn service(load: &Load<'_>, place: std::ops::Range<usize>) -> Result<DbtService> {
    let config = load.config;
    let settings = &config.keys.semantic;
    let (Some(id), Some(token)) = (&settings.environment_id, &settings.token) else {
        return Err(config.error(
            place,
            "dbt's service needs both `environment_id` and `token`",
        ));
    };
    let token = if load.context.mode == Mode::Describe {
        String::new()
    } else {
        config.value(token)?
    };
    let service = DbtService::new(*id.get_ref(), token);
    match &settings.host {
        Some(host) => Ok(service.with_host(&config.value(host)?)),
        None => Ok(service),
    }
}
