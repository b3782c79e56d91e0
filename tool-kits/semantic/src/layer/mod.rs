//! Definitions that have been checked against each other.

mod fields;
mod metrics;
mod models;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::catalogue::Catalogue;
use crate::{Error, Metric, Model, yaml};
pub(crate) use fields::{Field, Fields, Hop};

/// Semantic models and their metrics, with every reference between them checked. Clones are cheap.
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
    pub(crate) catalogue: Arc<Catalogue>,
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
    /// Reads these files of dbt's YAML.
    pub fn load(files: impl IntoIterator<Item: Into<PathBuf>>) -> Result<Self, Error> {
        files
            .into_iter()
            .fold(Self::builder(), LayerBuilder::file)
            .build()
    }

    /// Starts one from YAML, from Rust, or from both.
    pub fn builder() -> LayerBuilder {
        LayerBuilder::default()
    }
}

impl LayerBuilder {
    /// Adds a file of dbt's YAML.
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
    pub fn build(mut self) -> Result<Layer, Error> {
        for path in &self.paths {
            self.texts.push(yaml::read_file(path)?);
        }
        let project = yaml::read(&self.texts)?;
        let models: Vec<_> = project.models.into_iter().chain(self.models).collect();
        models::check(&models)?;
        let mut metrics = BTreeMap::new();
        for metric in project.metrics.into_iter().chain(self.metrics) {
            let place = metric.place.clone();
            if let Some(Metric {
                name, place: other, ..
            }) = metrics.insert(metric.name.clone(), metric)
            {
                return Err(place.error(
                    &name,
                    format!("the metric at {other} has this name too; rename one"),
                ));
            }
        }
        let fields = fields::of_each(&models)?;
        let mut definitions = Definitions {
            models,
            fields,
            metrics,
            leaves: BTreeMap::new(),
            catalogue: Arc::default(),
        };
        let (leaves, catalogue) = metrics::check(&definitions, &project.measures)?;
        (definitions.leaves, definitions.catalogue) = (leaves, Arc::new(catalogue));
        Ok(Layer(Arc::new(definitions)))
    }
}
