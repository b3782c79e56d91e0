//! `metrics` and `[semantic]`.

use std::path::Path;

use toolwright_semantic::{DbtService, Layer, Metrics};
use toolwright_sql::Database;

use super::{Purpose, patterns};
use crate::config::{Config, Semantic};
use crate::failure::{Failure, Result};

pub(super) async fn open(
    config: &Config,
    database: Option<Database>,
    purpose: Purpose,
    problems: &mut Vec<String>,
) -> Result<Option<Metrics>> {
    let Semantic {
        show_sql,
        environment_id,
        token,
        host,
    } = &config.semantic;
    let hosted = [
        environment_id.as_ref().map(|id| id.span()),
        token.as_ref().map(|token| token.span()),
    ];
    let metrics = match (
        &config.metrics,
        hosted
            .into_iter()
            .flatten()
            .chain(host.as_ref().map(|host| host.span()))
            .next(),
    ) {
        (None, None) => return Ok(None),
        (Some(_), Some(place)) => {
            return Err(config.error(
                place,
                "metrics come from `metrics` or from dbt's service; remove one",
            ));
        }
        (Some(patterns), None) => {
            let database = database.ok_or_else(|| {
                config.error(
                    patterns.span(),
                    "metrics need data; set `database` or `tables`",
                )
            })?;
            let layer = Layer::load(patterns::expand(
                config,
                patterns.get_ref(),
                is_yaml,
                problems,
            )?);
            Metrics::new(layer.map_err(Failure::usage)?, database)
        }
        (None, Some(place)) => {
            let (id, token) = environment_id.as_ref().zip(token.as_ref()).ok_or_else(|| {
                config.error(
                    place,
                    "dbt's service needs both `environment_id` and `token`",
                )
            })?;
            let token = if purpose == Purpose::Describe {
                String::new()
            } else {
                config.value(token)?
            };
            let service = DbtService::new(*id.get_ref(), token);
            Metrics::hosted(host.iter().try_fold(service, |service, host| {
                Ok(service.with_host(&config.value(host)?))
            })?)
        }
    };
    if purpose == Purpose::Check {
        problems.extend(metrics.check().await.iter().map(ToString::to_string));
    }
    Ok(Some(if *show_sql {
        metrics.with_sql_shown()
    } else {
        metrics
    }))
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| {
        ending.eq_ignore_ascii_case("yml") || ending.eq_ignore_ascii_case("yaml")
    })
}
