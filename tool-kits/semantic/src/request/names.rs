//! Finding a query's names among what its metrics offer.

use std::sync::Arc;

use super::Subject;
use crate::catalogue::{Catalogue, Listing, Offer, Offers, common, completions};
use crate::define::name_of;
use crate::error::{choices, unknown};
use crate::expression::{Key, METRIC_TIME};
use crate::time::DatePart;
use crate::{Error, Grain};

pub(super) struct Names<'a> {
    catalogue: &'a Catalogue,
    pub(super) listings: Vec<(&'a String, &'a Listing)>,
    offers: Arc<Offers>,
}

impl<'a> Names<'a> {
    pub(super) fn new(metrics: &[String], catalogue: &'a Catalogue) -> Result<Self, Error> {
        let known = || catalogue.metrics.keys().map(String::as_str);
        let mut listings = Vec::<(&String, &Listing)>::new();
        for (place, given) in metrics.iter().enumerate() {
            let name = name_of(given);
            let found = catalogue.metrics.get_key_value(&name).ok_or_else(|| {
                let message = match catalogue.refused.get(&name) {
                    Some(refusal) => format!(
                        "`{name}` cannot be computed ({refusal}){}",
                        choices(&name, known())
                    ),
                    None if catalogue.saved_queries.contains_key(&name) => {
                        format!("`{name}` is a saved query; give it as `saved_query`")
                    }
                    None => unknown("metric", given, known()),
                };
                Error::of_field(format!("metrics[{place}]"), message)
            })?;
            if listings.iter().all(|(name, _)| *name != found.0) {
                listings.push(found);
            }
        }
        let offers = if listings.is_empty() {
            catalogue.dimensions.clone()
        } else {
            common(listings.iter().map(|(_, listing)| &listing.offers))
        };
        Ok(Self {
            catalogue,
            listings,
            offers,
        })
    }

    /// What a filter's field names. A time has the grain at which it is compared.
    pub(super) fn subject(&self, given: &str) -> Result<(Key, Subject), String> {
        let name = name_of(given);
        let missing = match self.field(given) {
            Ok((key, offer)) => {
                let subject = if offer.is_entity {
                    Subject::Entity
                } else {
                    Subject::Dimension
                };
                return Ok((
                    Key {
                        grain: key.grain.or(offer.finest),
                        ..key
                    },
                    subject,
                ));
            }
            Err(missing) => missing,
        };
        if self.listings.iter().any(|(asked, _)| **asked == name) {
            return Ok((Key::new(name, None), Subject::Result));
        }
        if self.catalogue.metrics.contains_key(&name) {
            return Err(format!(
                "`{name}` is a metric; to filter the result by it, add it to `metrics`, or name an entity as in `customer__{name}`"
            ));
        }
        let Some((entity, metric)) = name.rsplit_once("__") else {
            return Err(missing);
        };
        let Some(listing) = self.catalogue.metrics.get(metric) else {
            return Err(missing);
        };
        let is_entity_of = |offers: &Offers| matches!(full_names(entity, offers)[..], [name] if offers[name].is_entity);
        if listing.needs_time {
            Err(format!(
                "`{metric}` has a value only by time, so it cannot filter"
            ))
        } else if !is_entity_of(&self.offers) || !is_entity_of(&listing.offers) {
            Err(format!(
                "`{entity}` is not an entity of both `{metric}` and what is asked for"
            ))
        } else {
            Ok((Key::new(entity, None), Subject::Metric(metric.to_owned())))
        }
    }

    fn parse(&self, given: &str) -> Key {
        let key = Key::parse(given);
        let custom = key.name.rsplit_once("__").filter(|_| key.grain.is_none());
        match custom.and_then(|(stem, grain)| {
            Some((stem, self.catalogue.custom_grains.get_key_value(grain)?))
        }) {
            Some((stem, (grain, base))) => Key::new(stem, None).with_custom_grain(grain, *base),
            None => key,
        }
    }

    fn endings(&self) -> Vec<String> {
        let grains = Grain::ALL.map(|grain| grain.to_string());
        let parts = DatePart::ALL.map(|part| format!("extract_{}", part.name()));
        grains
            .into_iter()
            .chain(self.catalogue.custom_grains.keys().cloned())
            .chain(parts)
            .collect()
    }

    /// Its grain is the one that its name ends in, if any.
    pub(super) fn field(&self, given: &str) -> Result<(Key, &Offer), String> {
        let whole = Key::new(name_of(given), None);
        let parsed = self.parse(given);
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
                    ..key.clone()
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
                unknown("grain", grain, self.endings().iter().map(String::as_str))
            }
            _ if self.listings.is_empty() && parsed.name == METRIC_TIME => {
                format!(
                    "`{METRIC_TIME}` is the time of a metric; add one to `metrics`, or name a time dimension"
                )
            }
            _ if self.catalogue.custom_grains.contains_key(&whole.name) => format!(
                "`{given}` is a grain; ask for `{METRIC_TIME}__{}`",
                whole.name
            ),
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

    pub(super) fn grouping(&self, given: &str, asked: Option<Grain>) -> Result<Key, String> {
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

    pub(super) fn check_time(&self, keys: &[Key], asked: Option<Grain>) -> Result<(), String> {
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
        if asked.is_some()
            && keys
                .iter()
                .all(|key| key.grain.is_none() || key.label.is_some())
        {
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
    let usable = Grain::ALL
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
