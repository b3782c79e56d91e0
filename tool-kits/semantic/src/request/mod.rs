//! A query whose every name has been found in the catalogue.

mod condition;
mod names;

use std::sync::Arc;

use crate::catalogue::Catalogue;
use crate::define::{SavedQuery, name_of};
use crate::error::{choices, unknown};
use crate::expression::Key;
use crate::query::Filter;
use crate::{Error, Query};
pub(crate) use condition::{Condition, Subject, Test, text_of};
use names::Names;

const DEFAULT_ROWS: u32 = 1_000;
const MOST_ROWS: u32 = 10_000;
const MOST_METRICS: usize = 100;
const MOST_DIMENSIONS: usize = 20;
const MOST_FILTERS: usize = 50;

/// Conditions of which one must hold.
pub(crate) type Alternatives = Vec<Condition>;

#[derive(Default)]
pub(crate) struct Request {
    /// With none, the keys' values are listed.
    pub(crate) metrics: Vec<String>,
    /// Every time has its grain.
    pub(crate) keys: Vec<Key>,
    /// They choose the rows to aggregate.
    pub(crate) conditions: Vec<Alternatives>,
    /// They choose the rows of the result.
    pub(crate) result_conditions: Vec<Alternatives>,
    /// Its filters hold too.
    pub(crate) saved: Option<Arc<SavedQuery>>,
    /// The keys as the query names them, and then the metrics.
    pub(crate) columns: Vec<String>,
    /// Each a column, and whether its greatest comes first.
    pub(crate) order: Vec<(usize, bool)>,
    pub(crate) limit: usize,
}

impl Request {
    pub(crate) fn new(query: &Query, catalogue: &Catalogue) -> Result<Self, Error> {
        let saved = saved_query(query, catalogue)
            .map_err(|message| Error::of_field("saved_query", message))?;
        let (metrics, dimensions) = match saved {
            Some(saved) => (&saved.metrics[..], &saved.dimensions[..]),
            None => (
                query.metrics.as_deref().unwrap_or(&[]),
                query.dimensions.as_deref().unwrap_or(&[]),
            ),
        };
        let filters = query.filters.as_deref().unwrap_or(&[]);
        let saved_limit = saved
            .and_then(|saved| saved.limit)
            .map(|limit| limit.min(MOST_ROWS));
        let limit = query.limit.or(saved_limit).unwrap_or(DEFAULT_ROWS) as usize;
        let sizes = [
            ("metrics", "metrics", metrics.len(), MOST_METRICS),
            (
                "dimensions",
                "dimensions",
                dimensions.len(),
                MOST_DIMENSIONS,
            ),
            ("filters", "filters", filters.len(), MOST_FILTERS),
            ("limit", "rows", limit, MOST_ROWS as usize),
        ];
        if let Some((field, what, _, most)) =
            sizes.into_iter().find(|(.., count, most)| count > most)
        {
            return Err(Error::of_field(
                field,
                format!("a query has {most} {what} at most; split it"),
            ));
        }
        if catalogue.metrics.is_empty()
            && catalogue.refused.is_empty()
            && catalogue.dimensions.is_empty()
        {
            return Err(Error::failed(
                "no metrics are defined; check the files that were loaded",
            ));
        }
        if metrics.is_empty() && dimensions.is_empty() {
            let known = choices("", catalogue.metrics.keys().map(String::as_str));
            return Err(Error::of_field(
                "metrics",
                format!("`metrics` is empty{known}"),
            ));
        }

        let names = Names::new(metrics, catalogue)?;
        let mut request = Self {
            saved: saved.cloned(),
            limit,
            ..Self::default()
        };
        let grain = query.time_grain.map(|grain| grain.grain());
        for (place, dimension) in dimensions.iter().enumerate() {
            let key = names
                .grouping(dimension, grain)
                .map_err(|message| Error::of_field(format!("dimensions[{place}]"), message))?;
            if !request.keys.contains(&key) {
                request.keys.push(key);
                request.columns.push(dimension.trim().to_owned());
            }
        }
        names
            .check_time(&request.keys, grain)
            .map_err(|message| Error::of_field("dimensions", message))?;
        request.metrics = names
            .listings
            .iter()
            .map(|(name, _)| (*name).clone())
            .collect();
        request.columns.extend_from_slice(&request.metrics);
        request.order = request
            .order_of(query, &names)
            .map_err(|message| Error::of_field("order_by", message))?;
        request.add_conditions(filters, &names)?;
        Ok(request)
    }

    fn order_of(&self, query: &Query, names: &Names<'_>) -> Result<Vec<(usize, bool)>, String> {
        match (
            query
                .order_by
                .as_deref()
                .filter(|name| !name.trim().is_empty()),
            &self.saved,
        ) {
            (Some(name), _) => Ok(vec![(
                self.column(name, names)?,
                query.descending.unwrap_or(true),
            )]),
            (None, _) if query.descending == Some(true) => Ok(vec![(0, true)]),
            (None, Some(saved)) => saved
                .order
                .iter()
                .map(|(name, descends)| Ok((self.column(name, names)?, *descends)))
                .collect(),
            (None, None) => Ok(Vec::new()),
        }
    }

    fn column(&self, name: &str, names: &Names<'_>) -> Result<usize, String> {
        let named = self
            .columns
            .iter()
            .position(|column| column.eq_ignore_ascii_case(name.trim()));
        let meant = || {
            let (key, _) = names.field(name).ok()?;
            self.keys
                .iter()
                .position(|own| *own == key || own.name == key.name && key.grain.is_none())
        };
        named.or_else(meant).ok_or_else(|| {
            let known = choices(name, self.columns.iter().map(String::as_str));
            format!("`order_by` is `{name:.100}`, which is not asked for{known}")
        })
    }

    fn add_conditions(&mut self, filters: &[Filter], names: &Names<'_>) -> Result<(), Error> {
        let mut groups = Vec::<(Option<u8>, Alternatives)>::new();
        for (place, filter) in filters.iter().enumerate() {
            let fault = |member: &str, message: String| {
                Error::of_field(format!("filters[{place}].{member}"), message)
            };
            let (key, subject) = names
                .subject(&filter.field)
                .map_err(|message| fault("field", message))?;
            let condition = Condition::new(key, subject, place, filter)
                .map_err(|message| fault("value", message))?;
            match groups
                .iter_mut()
                .find(|(group, _)| group.is_some() && *group == filter.or_group)
            {
                Some((_, others))
                    if (others[0].subject == Subject::Result)
                        != (condition.subject == Subject::Result) =>
                {
                    return Err(fault(
                        "or_group",
                        "a filter on one of `metrics` can be an alternative only to another such"
                            .to_owned(),
                    ));
                }
                Some((_, others)) => others.push(condition),
                None => groups.push((filter.or_group, vec![condition])),
            }
        }
        let all = groups.into_iter().map(|(_, alternatives)| alternatives);
        (self.result_conditions, self.conditions) =
            all.partition(|alternatives| alternatives[0].subject == Subject::Result);
        Ok(())
    }
}

/// It cannot be mixed with `metrics` or `dimensions`, so that it is no way around a policy that pins them.
fn saved_query<'a>(
    query: &Query,
    catalogue: &'a Catalogue,
) -> Result<Option<&'a Arc<SavedQuery>>, String> {
    let Some(given) = query
        .saved_query
        .as_deref()
        .filter(|name| !name.trim().is_empty())
    else {
        return Ok(None);
    };
    if query
        .metrics
        .iter()
        .chain(&query.dimensions)
        .any(|names| !names.is_empty())
    {
        return Err(
            "a saved query has its own `metrics` and `dimensions`; leave them out".to_owned(),
        );
    }
    let name = name_of(given);
    match (
        catalogue.saved_queries.get(&name),
        catalogue.refused_queries.get(&name),
    ) {
        (Some(saved), None) => Ok(Some(saved)),
        (_, Some(refusal)) => Err(format!("`{name}` cannot be run ({refusal})")),
        (None, None) => Err(unknown(
            "saved query",
            given,
            catalogue.saved_queries.keys().map(String::as_str),
        )),
    }
}
