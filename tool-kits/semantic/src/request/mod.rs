//! A query whose every name has been found in the catalogue.

mod condition;

use std::sync::Arc;

use crate::catalogue::{Catalogue, Listing, Offer, Offers, common, completions};
use crate::define::name_of;
use crate::error::{choices, unknown};
use crate::expression::{Key, METRIC_TIME};
use crate::{Error, Grain, Query};
pub(crate) use condition::{Condition, Test, text_of};

const DEFAULT_ROWS: u32 = 1_000;
const MOST_ROWS: u32 = 10_000;
const MOST_METRICS: usize = 100;
const MOST_DIMENSIONS: usize = 20;
const MOST_FILTERS: usize = 50;

pub(crate) struct Request {
    pub(crate) metrics: Vec<String>,
    /// Every time has its grain.
    pub(crate) keys: Vec<Key>,
    pub(crate) conditions: Vec<Condition>,
    /// The keys as the query names them, and then the metrics.
    pub(crate) columns: Vec<String>,
    /// A column, and whether its greatest comes first.
    pub(crate) order: Option<(usize, bool)>,
    pub(crate) limit: usize,
}

struct Names<'a> {
    catalogue: &'a Catalogue,
    listings: Vec<(&'a String, &'a Listing)>,
    offers: Arc<Offers>,
}

impl Request {
    pub(crate) fn new(query: &Query, catalogue: &Catalogue) -> Result<Self, Error> {
        let dimensions = query.dimensions.as_deref().unwrap_or(&[]);
        let filters = query.filters.as_deref().unwrap_or(&[]);
        let limit = query.limit.unwrap_or(DEFAULT_ROWS);
        let sizes = [
            ("metrics", query.metrics.len(), MOST_METRICS),
            ("dimensions", dimensions.len(), MOST_DIMENSIONS),
            ("filters", filters.len(), MOST_FILTERS),
            ("rows", limit as usize, MOST_ROWS as usize),
        ];
        if let Some((what, _, most)) = sizes.into_iter().find(|(_, count, most)| count > most) {
            return Err(Error::of_query(format!(
                "a query has {most} {what} at most; split it"
            )));
        }
        let names = Names::new(&query.metrics, catalogue)?;
        let mut keys = Vec::new();
        let mut columns = Vec::new();
        let grain = query.time_grain.map(|grain| grain.grain());
        for dimension in dimensions {
            let key = names.grouping(dimension, grain).map_err(Error::of_query)?;
            if !keys.contains(&key) {
                keys.push(key);
                columns.push(dimension.trim().to_owned());
            }
        }
        names.check_time(&keys, grain).map_err(Error::of_query)?;
        let metrics: Vec<_> = names
            .listings
            .iter()
            .map(|(name, _)| (*name).clone())
            .collect();
        columns.extend_from_slice(&metrics);
        let column = |name: &str| {
            let named = columns
                .iter()
                .position(|column| column.eq_ignore_ascii_case(name.trim()));
            let key = names.field(name).ok().map(|(key, _)| key);
            let is_meant = |own: &Key| {
                key.as_ref()
                    .is_some_and(|key| key == own || key.name == own.name && key.grain.is_none())
            };
            let advice = || {
                format!(
                    "`order_by` is `{name:.100}`, which is not asked for{}",
                    choices(name, columns.iter().map(|name| &**name))
                )
            };
            named
                .or_else(|| keys.iter().position(is_meant))
                .ok_or_else(|| Error::of_query(advice()))
        };
        let order = query
            .order_by
            .as_deref()
            .filter(|name| !name.trim().is_empty())
            .map(column)
            .transpose()?;
        let condition = |filter: &crate::query::Filter| {
            let (key, offer) = names.field(&filter.field)?;
            Condition::new(key, offer, filter)
        };
        let conditions = filters
            .iter()
            .map(condition)
            .collect::<Result<_, _>>()
            .map_err(Error::of_query)?;
        let order = order.or((query.descending == Some(true)).then_some(0));
        let order = order.map(|column| (column, query.descending.unwrap_or(true)));
        Ok(Self {
            metrics,
            keys,
            conditions,
            columns,
            order,
            limit: limit as usize,
        })
    }
}

impl<'a> Names<'a> {
    fn new(metrics: &[String], catalogue: &'a Catalogue) -> Result<Self, Error> {
        let known = || catalogue.metrics.keys().map(String::as_str);
        let mut listings = Vec::<(&String, &Listing)>::new();
        if catalogue.metrics.is_empty() && catalogue.refused.is_empty() {
            return Err(Error::failed(
                "no metrics are defined; check the files that were loaded",
            ));
        }
        for given in metrics {
            let name = name_of(given);
            if let Some(refusal) = catalogue.refused.get(&name) {
                return Err(Error::of_query(format!(
                    "`{name}` cannot be computed ({refusal}){}",
                    choices(&name, known())
                )));
            }
            let found = catalogue
                .metrics
                .get_key_value(&name)
                .ok_or_else(|| Error::of_query(unknown("metric", given, known())))?;
            if listings.iter().all(|(name, _)| *name != found.0) {
                listings.push(found);
            }
        }
        if listings.is_empty() {
            return Err(Error::of_query(format!(
                "`metrics` is empty{}",
                choices("", known())
            )));
        }
        Ok(Self {
            catalogue,
            offers: common(listings.iter().map(|(_, listing)| &listing.offers)),
            listings,
        })
    }

    /// Its grain is the one that its name ends in, if any.
    fn field(&self, given: &str) -> Result<(Key, &Offer), String> {
        let whole = Key {
            name: name_of(given),
            grain: None,
        };
        let parsed = Key::parse(given);
        for key in [&whole, &parsed] {
            let (name, offer) = match full_names(&key.name, &self.offers)[..] {
                [] => continue,
                [name] => (name, &self.offers[name]),
                ref several => {
                    return Err(format!(
                        "`{given}` is ambiguous{}",
                        choices(given, several.iter().copied())
                    ));
                }
            };
            if key.grain.is_some() && offer.finest.is_none() {
                return Err(format!("`{name}` is not a time, so it has no grain"));
            }
            if let Some((grain, finest)) = key.grain.zip(offer.finest) {
                check_grain(name, grain, finest)?;
            }
            return Ok((
                Key {
                    name: name.to_owned(),
                    grain: key.grain,
                },
                offer,
            ));
        }
        let known = self
            .offers
            .iter()
            .filter(|(_, offer)| !offer.is_alias)
            .map(|(name, _)| name.as_str());
        let lacks = |listing: &Listing| full_names(&parsed.name, &listing.offers).is_empty();
        let lacking: Vec<_> = self
            .listings
            .iter()
            .filter(|(_, listing)| lacks(listing))
            .map(|(name, _)| name.as_str())
            .collect();
        let is_time = |name: &str| {
            full_names(name, &self.offers)
                .iter()
                .any(|name| self.offers[*name].finest.is_some())
        };
        Err(match whole.name.rsplit_once("__") {
            Some((stem, grain)) if is_time(stem) => {
                unknown("grain", grain, Grain::QUERIED.map(Grain::name))
            }
            _ if Grain::parse(given).is_ok() => {
                format!("`{given}` is a grain; ask for `{METRIC_TIME}`, and set `time_grain`")
            }
            _ if self.catalogue.metrics.contains_key(&whole.name) => {
                format!(
                    "`{given}` is a metric, and a dimension is needed here{}",
                    choices(given, known)
                )
            }
            _ if lacking.len() == self.listings.len() => unknown("dimension", given, known),
            _ if lacking.is_empty() => format!(
                "`{given}` is not the same for all these metrics, so ask for them apart{}",
                choices(given, known)
            ),
            _ => format!(
                "`{}` has no `{given}`, so ask for it apart{}",
                lacking.join("`, `"),
                choices(given, known)
            ),
        })
    }

    fn grouping(&self, given: &str, asked: Option<Grain>) -> Result<Key, String> {
        let (key, offer) = self.field(given)?;
        let Some(finest) = offer.finest else {
            return Ok(key);
        };
        let preferred = self
            .listings
            .iter()
            .map(|(_, listing)| listing.default_grain.unwrap_or(Grain::Day))
            .max();
        let default = preferred
            .filter(|_| key.name == METRIC_TIME)
            .unwrap_or(Grain::Hour)
            .max(finest)
            .max(Grain::Hour);
        let grain = key.grain.or(asked).unwrap_or(default);
        check_grain(&key.name, grain, finest).map(|()| Key {
            grain: Some(grain),
            ..key
        })
    }

    fn check_time(&self, keys: &[Key], asked: Option<Grain>) -> Result<(), String> {
        let has_time = |listing: &Listing| {
            keys.iter()
                .any(|key| listing.offers[&key.name].is_metric_time)
        };
        if let Some((name, _)) = self
            .listings
            .iter()
            .find(|(_, listing)| listing.needs_time && !has_time(listing))
        {
            return Err(format!(
                "`{name}` has a value only for a period; add `{METRIC_TIME}` to `dimensions`"
            ));
        }
        if asked.is_some() && keys.iter().all(|key| key.grain.is_none()) {
            return Err(format!(
                "no time is asked for; add `{METRIC_TIME}` to `dimensions`, or leave `time_grain` out"
            ));
        }
        Ok(())
    }
}

fn full_names<'a>(name: &str, offers: &'a Offers) -> Vec<&'a str> {
    let names = offers
        .iter()
        .map(|(name, offer)| (name.as_str(), offer.is_alias));
    offers
        .get_key_value(name)
        .map_or_else(|| completions(name, names), |(name, _)| vec![name])
}

fn check_grain(name: &str, grain: Grain, finest: Grain) -> Result<(), String> {
    let usable = Grain::QUERIED
        .into_iter()
        .filter(|grain| *grain >= finest)
        .map(Grain::name);
    if grain < finest {
        Err(format!(
            "`{name}` is not known by the {grain}{}",
            choices("", usable)
        ))
    } else {
        Ok(())
    }
}
