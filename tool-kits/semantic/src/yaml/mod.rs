//! dbt's semantic YAML, in the legacy form and in the latest, and the JSON of its semantic manifest.

mod metrics;
mod models;
mod node;
mod saved_queries;
mod spines;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use serde_saphyr::budget::BudgetBreach;

use crate::define::{CustomGrain, Formula, SavedQuery, name_of};
use crate::error::{Faults, Place};
use crate::{Error, Measure, Metric, Model};
use node::{Node, Tree};

const MOST_BYTES: usize = 16 << 20;
const MOST_NODES: usize = 250_000;
/// A manifest is a whole project in one file, with every key that is null spelt out.
const MOST_MANIFEST_NODES: usize = 2_000_000;
/// In a debug build, the parser's own limit of 64 overflows a thread's stack.
const MOST_DEPTH: usize = 24;
const DBT_PROJECT: &str = "dbt_project.yml";

/// What the files hold. A legacy metric names a measure, which may be in any of them.
#[derive(Default)]
pub(crate) struct Project {
    pub(crate) models: Vec<Model>,
    pub(crate) metrics: Vec<Metric>,
    /// One that cannot be used has its error.
    pub(crate) measures: HashMap<String, Result<Measure, Error>>,
    pub(crate) custom_grains: BTreeMap<String, CustomGrain>,
    pub(crate) saved_queries: Vec<SavedQuery>,
    pub(crate) faults: Faults,
    /// Of the measures with `create_metric`.
    implied: Vec<Metric>,
    /// The tables of the dbt models that have another name in the database.
    aliases: HashMap<String, String>,
    /// Each model's `agg_time_dimension`.
    default_times: HashMap<String, String>,
}

pub(crate) fn read_file(path: &Path) -> Result<(String, String), Error> {
    let name = path.display().to_string();
    match toolwright_common::text::read_file(path, MOST_BYTES) {
        Ok(text) => Ok((name, text)),
        Err(cause) => Err(Error::failed(format!("{name}: {cause}")).with_source(cause)),
    }
}

/// The file of the dbt project that this file is in, which may set variables.
pub(crate) fn project_file_of(path: &Path) -> Option<(String, String)> {
    let path = std::path::absolute(path).ok()?;
    let mut candidates = path.ancestors().map(|folder| folder.join(DBT_PROJECT));
    read_file(&candidates.find(|file| file.is_file())?).ok()
}

/// Each file is a name and a text.
pub(crate) fn read(files: &[(String, String)], project_file: Option<&(String, String)>) -> Project {
    let mut project = Project::default();
    let mut trees = Vec::new();
    let mut unread = Vec::new();
    for (name, text) in files {
        match parse(name, text) {
            Ok(documents) => trees.extend(documents.into_iter().map(|tree| (name.as_str(), tree))),
            Err(error) => {
                project.faults.add(error.clone());
                unread.push((text.to_lowercase(), error));
            }
        }
    }
    let settings = files
        .iter()
        .find(|(name, _)| name.ends_with(DBT_PROJECT))
        .or(project_file);
    let mut variables = variables::Variables::of(settings.map(|(name, text)| parse(name, text)));
    for (_, tree) in &mut trees {
        variables.fill(tree);
    }
    let roots: Vec<_> = trees
        .iter()
        .map(|(name, tree)| Node::root((*name).into(), tree))
        .collect();
    for root in &roots {
        project.read_models(root);
    }
    for root in &roots {
        project.read_metrics(&root.get("metrics").or(root.get("metric")), None);
        for query in project.enabled(&root.get("saved_queries").or(root.get("saved_query"))) {
            match saved_queries::read(&query) {
                Ok(query) => project.saved_queries.push(query),
                Err(error) => project.faults.refuse_saved_query(query.name(), error),
            }
        }
    }
    project.add_implied_metrics(&unread);
    let spines = project
        .custom_grains
        .values_mut()
        .map(|grain| &mut grain.spine);
    for model in project.models.iter_mut().chain(spines) {
        if let Some(alias) = project.aliases.get(&name_of(&model.table)) {
            model.table.clone_from(alias);
        }
    }
    project
}

impl Project {
    fn read_models(&mut self, root: &Node<'_>) {
        for model in self.enabled(&root.get("semantic_models").or(root.get("semantic_model"))) {
            if let Err(error) = models::read_legacy(&model, self) {
                for measure in model.get("measures").definitions() {
                    self.refuse_measure(&measure, error.clone());
                }
                self.faults.refuse_model(model.name(), error);
            }
        }
        for model in self.enabled(&root.get("models")) {
            if let Err(error) = models::read_latest(&model, self) {
                for metric in model.get("metrics").definitions() {
                    self.faults.refuse_metric(metric.name(), error.clone());
                }
                self.faults.refuse_model(model.name(), error);
            }
            if let Err(error) = spines::read_of_model(&model, self) {
                self.faults.add(error);
            }
        }
        for spine in root.get("project_configuration").get("time_spines").items() {
            if let Err(error) = spines::read_of_manifest(&spine, self) {
                self.faults.add(error);
            }
        }
    }

    /// `model` is the name and the default time of the model that they stand in, if they do.
    fn read_metrics(&mut self, list: &Node<'_>, model: Option<(&str, Option<&str>)>) {
        for metric in self.enabled(list) {
            if let Err(error) = metrics::read(&metric, model, self) {
                self.faults.refuse_metric(metric.name(), error);
            }
        }
    }

    fn refuse_measure(&mut self, measure: &Node<'_>, error: Error) {
        if !matches!(measure.get("create_metric").flag(), Ok(None | Some(false))) {
            self.faults.refuse_metric(measure.name(), error.clone());
        }
        self.measures
            .insert(name_of(measure.name()), Err(error.clone()));
        self.faults.add(error);
    }

    /// A metric that is written out takes the place of a measure's own, and a file that cannot be read may hold one.
    fn add_implied_metrics(&mut self, unread: &[(String, Error)]) {
        let written = self
            .metrics
            .iter()
            .filter(|metric| matches!(metric.formula, Formula::Simple(_)));
        let written: HashSet<_> = written.map(|metric| metric.name.clone()).collect();
        for metric in self
            .implied
            .drain(..)
            .filter(|metric| !written.contains(&metric.name))
        {
            let named = format!("name: {}", metric.name);
            match unread.iter().find(|(text, _)| text.contains(&named)) {
                Some((_, error)) => self.faults.refuse_metric(&metric.name, error.clone()),
                None => self.metrics.push(metric),
            }
        }
    }

    /// In `dbt_project.yml`, the same keys hold maps of settings.
    fn enabled<'a>(&mut self, list: &Node<'a>) -> Vec<Node<'a>> {
        let mut kept = list.definitions();
        kept.retain(|item| !list.is_map() || item.get("name").is_present());
        kept.retain(|item| match item.get("config").get("enabled").flag() {
            Ok(flag) => flag != Some(false),
            Err(error) => {
                self.faults.add(error);
                false
            }
        });
        kept
    }
}

fn parse(name: &str, text: &str) -> Result<Vec<Tree>, Error> {
    let most_nodes = if name.ends_with(".json") {
        MOST_MANIFEST_NODES
    } else {
        MOST_NODES
    };
    let budget = serde_saphyr::budget! { max_depth: MOST_DEPTH, max_nodes: most_nodes, max_events: 4 * most_nodes };
    // `y` and `on` are names of columns too.
    let options =
        serde_saphyr::options! { strict_booleans: true, with_snippet: false, budget: budget };
    let text = if name.ends_with(".json") {
        &without_escapes(name, text)?
    } else {
        text
    };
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
                    "it has more than {most_nodes} keys and values; split it into several files"
                )
            }
            cause => format!("it cannot be read as YAML: {cause}"),
        };
        place.error("", message)
    })
}

/// JSON is YAML, apart from the escapes that Python writes for an emoji.
fn without_escapes(name: &str, json: &str) -> Result<String, Error> {
    let value: serde_json::Value = serde_json::from_str(json).map_err(|cause| {
        Place {
            file: name.into(),
            line: cause.line() as u64,
        }
        .error("", format!("it cannot be read as JSON: {cause}"))
    })?;
    Ok(value.to_string())
}
