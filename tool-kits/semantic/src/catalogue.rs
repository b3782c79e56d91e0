//! What can be asked for, whichever back end answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::define::SavedQuery;
use crate::{Error, Grain};

#[derive(Debug, Default)]
pub(crate) struct Catalogue {
    pub(crate) metrics: BTreeMap<String, Listing>,
    /// Metrics that are defined, and cannot be computed.
    pub(crate) refused: BTreeMap<String, Error>,
    /// What can be asked for with no metric.
    pub(crate) dimensions: Arc<Offers>,
    /// Each with the grain of its time spine.
    pub(crate) custom_grains: BTreeMap<String, Grain>,
    pub(crate) saved_queries: BTreeMap<String, Arc<SavedQuery>>,
    pub(crate) refused_queries: BTreeMap<String, Error>,
}

#[derive(Debug)]
pub(crate) struct Listing {
    pub(crate) kind: String,
    pub(crate) label: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) needs_time: bool,
    pub(crate) default_grain: Option<Grain>,
    pub(crate) offers: Arc<Offers>,
}

/// By full name.
pub(crate) type Offers = BTreeMap<String, Offer>;

/// A dimension or an entity.
#[derive(Clone, Debug)]
pub(crate) struct Offer {
    /// Only a time has one.
    pub(crate) finest: Option<Grain>,
    pub(crate) description: Option<String>,
    pub(crate) is_entity: bool,
    /// Whether it is `metric_time`, by that name or another.
    pub(crate) is_metric_time: bool,
    /// Whether it is a second name for another, and so is not listed.
    pub(crate) is_alias: bool,
}

impl Offer {
    /// As two metrics have it together.
    pub(crate) fn with(self, other: &Self) -> Option<Self> {
        (self.finest.is_some() == other.finest.is_some()).then(|| Self {
            finest: self.finest.max(other.finest),
            is_metric_time: self.is_metric_time && other.is_metric_time,
            is_alias: self.is_alias && other.is_alias,
            ..self
        })
    }
}

/// Those that all of them have.
pub(crate) fn common<'a>(all: impl IntoIterator<Item = &'a Arc<Offers>>) -> Arc<Offers> {
    let both = |mine: Arc<Offers>, theirs: Arc<Offers>| {
        let shared = |(name, offer): (&String, &Offer)| {
            Some((name.clone(), theirs.get(name)?.clone().with(offer)?))
        };
        if Arc::ptr_eq(&mine, &theirs) {
            mine
        } else {
            Arc::new(mine.iter().filter_map(shared).collect())
        }
    };
    all.into_iter().cloned().reduce(both).unwrap_or_default()
}

/// The full names that end in this one. As in dbt, one that names an entity means those that are fewest joins away.
pub(crate) fn completions<'a>(
    short: &str,
    names: impl Iterator<Item = (&'a str, bool)>,
) -> Vec<&'a str> {
    let mut found: Vec<_> = names
        .filter(|(name, _)| name.strip_suffix(short).is_some_and(|s| s.ends_with("__")))
        .collect();
    let rank = |&(name, is_alias): &(&str, bool)| {
        (
            is_alias,
            short.contains("__").then(|| name.matches("__").count()),
        )
    };
    let best = found.iter().map(rank).min();
    found.retain(|candidate| Some(rank(candidate)) == best);
    found.into_iter().map(|(name, _)| name).collect()
}
