//! dbt's semantic YAML, in the legacy form and in the latest.

mod metrics;
mod models;
mod node;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde_saphyr::budget::BudgetBreach;

use crate::define::{Formula, name_of};
use crate::error::Place;
use crate::{Error, Measure, Metric, Model};
use node::{Node, Tree};

const MOST_BYTES: usize = 16 << 20;
const MOST_NODES: usize = 250_000;
/// In a debug build, the parser's own limit of 64 overflows a thread's stack.
const MOST_DEPTH: usize = 24;

/// What the files hold. A legacy metric names a measure, which may be in any of them.
#[derive(Default)]
pub(crate) struct Project {
    pub(crate) models: Vec<Model>,
    pub(crate) metrics: Vec<Metric>,
    pub(crate) measures: HashMap<String, Measure>,
    /// Of the measures with `create_metric`.
    implied: Vec<Metric>,
    /// The tables of the dbt models that have another name in the database.
    aliases: HashMap<String, String>,
}

pub(crate) fn read_file(path: &Path) -> Result<(String, String), Error> {
    let name = path.display().to_string();
    let text = toolwright_common::text::read_file(path, MOST_BYTES);
    Ok((
        name.clone(),
        text.map_err(|cause| Error::failed(format!("{name}: {cause}")).with_source(cause))?,
    ))
}

/// Each file is a name and a text.
pub(crate) fn read(files: &[(String, String)]) -> Result<Project, Error> {
    let trees = files
        .iter()
        .map(|(name, text)| parse(name, text))
        .collect::<Result<Vec<_>, _>>()?;
    let roots = files.iter().zip(&trees);
    let roots = roots.flat_map(|((name, _), trees)| {
        trees
            .iter()
            .map(|tree| Node::root(name.as_str().into(), tree))
    });
    let roots = roots.collect::<Vec<_>>();
    let mut project = Project::default();
    for root in &roots {
        for model in enabled(&root.get("semantic_models"))? {
            models::read_legacy(&model, &mut project)?;
        }
        for model in enabled(&root.get("models"))? {
            models::read_latest(&model, &mut project)?;
        }
    }
    for root in &roots {
        for metric in enabled(&root.get("metrics"))? {
            metrics::read(&metric, None, &mut project)?;
        }
    }
    let written = project
        .metrics
        .iter()
        .filter(|metric| matches!(metric.formula, Formula::Simple(_)));
    let written: HashSet<_> = written.map(|metric| metric.name.clone()).collect();
    project.metrics.extend(
        project
            .implied
            .drain(..)
            .filter(|metric| !written.contains(&metric.name)),
    );
    for model in &mut project.models {
        if let Some(alias) = project.aliases.get(&name_of(&model.table)) {
            model.table.clone_from(alias);
        }
    }
    Ok(project)
}

fn parse(name: &str, text: &str) -> Result<Vec<Tree>, Error> {
    let budget = serde_saphyr::budget! { max_depth: MOST_DEPTH, max_nodes: MOST_NODES };
    // `y` and `on` are names of columns too.
    let options =
        serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: budget };
    serde_saphyr::from_multiple_with_options(text, options).map_err(|cause| {
        let place = Place {
            file: name.into(),
            line: cause.location().map_or(1, |location| location.line()),
        };
        let message = match cause {
            serde_saphyr::Error::Budget {
                breach: BudgetBreach::Depth { .. },
                ..
            } => {
                format!("it is nested more than {MOST_DEPTH} deep; flatten it")
            }
            serde_saphyr::Error::Budget {
                breach: BudgetBreach::Nodes { .. },
                ..
            } => {
                format!(
                    "it has more than {MOST_NODES} keys and values; split it into several files"
                )
            }
            cause => format!("it cannot be read as YAML: {cause}"),
        };
        place.error("", message)
    })
}

/// In `dbt_project.yml`, the same keys hold maps of settings.
fn enabled<'a>(list: &Node<'a>) -> Result<Vec<Node<'a>>, Error> {
    let mut kept = Vec::new();
    for item in list
        .definitions()
        .into_iter()
        .filter(|item| !list.is_map() || item.get("name").is_present())
    {
        if item.get("config").get("enabled").flag()? != Some(false) {
            kept.push(item);
        }
    }
    Ok(kept)
}
