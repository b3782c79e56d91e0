//! Definitions that have been checked against each other.

mod fields;
mod metrics;
mod models;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::catalogue::Catalogue;
use crate::define::CustomGrain;
use crate::request::Request;
use crate::{Error, Metric, Model, Query, yaml};
pub(crate) use fields::{Field, Fields, Hop};
pub(crate) use models::check_plain;

/// Semantic models and their metrics, with every reference between them checked. Clones are cheap.
///
/// ```no_run
/// use toolwright_semantic::Layer;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let layer = Layer::load(["target/semantic_manifest.json"])?;
/// for error in layer.errors() {
///     eprintln!("{error}");
/// }
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Layer(pub(crate) Arc<Definitions>);

#[derive(Debug)]
pub(crate) struct Definitions {
    pub(crate) models: Vec<Model>,
    /// For each model.
    fields: Vec<Fields>,
    pub(crate) metrics: BTreeMap<String, Metric>,
    /// For each metric, the rows that it comes from in the end. A simple metric has one.
    pub(crate) leaves: BTreeMap<String, Vec<Leaf>>,
    pub(crate) custom_grains: BTreeMap<String, CustomGrain>,
    pub(crate) catalogue: Arc<Catalogue>,
    errors: Vec<Error>,
}

/// A model, and which of its elements is `metric_time`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Leaf {
    pub(crate) model: usize,
    pub(crate) time: Option<usize>,
}

/// Gathers definitions, which may refer to each other wherever they come from.
#[derive(Debug, Default)]
#[must_use]
pub struct LayerBuilder {
    paths: Vec<PathBuf>,
    texts: Vec<(String, String)>,
    models: Vec<Model>,
    metrics: Vec<Metric>,
}

impl Layer {
    /// Reads these files of dbt's YAML, or its `target/semantic_manifest.json`.
    ///
    /// # Errors
    ///
    /// Fails as [`LayerBuilder::build`] does.
    pub fn load(files: impl IntoIterator<Item: Into<PathBuf>>) -> Result<Self, Error> {
        files
            .into_iter()
            .fold(Self::builder(), LayerBuilder::file)
            .build()
    }

    /// The definitions that cannot be used, each with its file and line. The others work.
    pub fn errors(&self) -> &[Error] {
        &self.0.errors
    }

    /// Starts one from YAML, from Rust, or from both.
    pub fn builder() -> LayerBuilder {
        LayerBuilder::default()
    }
}

impl LayerBuilder {
    /// Adds a file of dbt's YAML, or its semantic manifest.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Adds dbt's YAML, under a name for errors to give.
    pub fn yaml(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.texts.push((name.into(), text.into()));
        self
    }

    /// Adds a model.
    pub fn model(mut self, model: Model) -> Self {
        self.models.push(model);
        self
    }

    /// Adds a metric.
    pub fn metric(mut self, metric: Metric) -> Self {
        self.metrics.push(metric);
        self
    }

    /// Reads the files, and checks all that can be checked without a database.
    ///
    /// A definition that cannot be used is left out with what is built on it: see [`Layer::errors`].
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be opened, if the files define nothing, or if faults leave no metric to use.
    pub fn build(mut self) -> Result<Layer, Error> {
        for path in &self.paths {
            self.texts.push(yaml::read_file(path)?);
        }
        let project_file = self
            .paths
            .first()
            .and_then(|path| yaml::project_file_of(path));
        let project = yaml::read(&self.texts, project_file.as_ref());
        let mut faults = project.faults;
        let mut models: Vec<_> = project.models.into_iter().chain(self.models).collect();
        models::keep_usable(&mut models, &mut faults);
        let mut metrics = BTreeMap::new();
        for metric in project.metrics.into_iter().chain(self.metrics) {
            let place = metric.place.clone();
            if let Some(Metric {
                name, place: other, ..
            }) = metrics.insert(metric.name.clone(), metric)
            {
                let message = format!("the metric at {other} has this name too; rename one");
                faults.refuse_metric(&name, place.error(&name, message));
            }
        }
        let mut definitions = Definitions {
            fields: fields::of_each(&models)?,
            models,
            metrics,
            leaves: BTreeMap::new(),
            custom_grains: project.custom_grains,
            catalogue: Arc::default(),
            errors: Vec::new(),
        };
        let (leaves, mut catalogue) = metrics::check(&definitions, &project.measures, &mut faults);
        for saved in project.saved_queries {
            let name = saved.name.clone();
            let place = saved.place.clone();
            let flaw = saved
                .filters
                .iter()
                .find_map(|filter| filter.flaw().map(Error::failed));
            let other = catalogue
                .saved_queries
                .insert(name.clone(), Arc::new(saved));
            let twice =
                other.map(|_| Error::failed("another saved query has this name too; rename one"));
            if let Some(error) = flaw
                .or(twice)
                .or_else(|| Request::new(&Query::saved(&name), &catalogue).err())
            {
                catalogue.saved_queries.remove(&name);
                faults.refuse_saved_query(&name, place.error(&name, error));
            }
        }
        catalogue.refused_queries = faults.saved_queries;
        if catalogue.metrics.is_empty() {
            if let Some(first) = faults.all.first() {
                return Err(first.clone());
            }
            if let Some((name, _)) = self.texts.first().filter(|_| definitions.models.is_empty()) {
                return Err(Error::failed(format!(
                    "{name}: no semantic model or metric is in this file or the others; name the files that have \
                     `semantic_models` or `semantic_model`, or target/semantic_manifest.json"
                )));
            }
        }
        definitions.leaves = leaves;
        definitions.catalogue = Arc::new(catalogue);
        definitions.errors = faults.all;
        Ok(Layer(Arc::new(definitions)))
    }
}
