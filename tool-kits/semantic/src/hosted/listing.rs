//! The service's metrics as a catalogue.

use serde_json::{Value, json};

use super::DbtService;
use crate::catalogue::{Catalogue, Listing, Offer, Offers};
use crate::expression::METRIC_TIME;
use crate::{Error, Grain};

const METRICS: &str = "query metrics($environmentId: BigInt!) { metrics(environmentId: $environmentId) { \
    name label description type requiresMetricTime queryableTimeGranularities entities { name description } \
    dimensions { name qualifiedName description type queryableTimeGranularities } } }";

pub(super) async fn fetch(service: &DbtService) -> Result<Catalogue, Error> {
    let data = service.ask(METRICS, json!({}), Error::failed).await?;
    let metrics = items(&data["metrics"])
        .filter_map(|metric| Some((text(&metric["name"])?.to_lowercase(), listing(metric))));
    let metrics: std::collections::BTreeMap<_, Listing> = metrics.collect();
    let offers = metrics
        .values()
        .flat_map(|listing| listing.offers.iter())
        .filter(|(name, _)| *name != METRIC_TIME);
    let grains = items(&data["metrics"])
        .flat_map(|metric| items(&metric["queryableTimeGranularities"]))
        .filter_map(Value::as_str);
    let is_name = |grain: &str| grain.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let custom_grains = grains.filter(|grain| Grain::parse(grain).is_err() && is_name(grain));
    Ok(Catalogue {
        dimensions: offers
            .map(|(name, offer)| (name.clone(), offer.clone()))
            .collect::<Offers>()
            .into(),
        custom_grains: custom_grains
            .map(|grain| (grain.to_lowercase(), Grain::Day))
            .collect(),
        metrics,
        ..Catalogue::default()
    })
}

fn listing(metric: &Value) -> Listing {
    let offer = |node: &Value, finest, is_entity| {
        let name = text(&node["qualifiedName"])
            .or(text(&node["name"]))?
            .to_lowercase();
        // The service knows which dimension is `metric_time` by another name, and refuses what it must.
        let description = text(&node["description"]);
        let is_metric_time = Option::is_some(&finest);
        Some((
            name,
            Offer {
                finest,
                description,
                is_entity,
                is_metric_time,
                is_alias: false,
            },
        ))
    };
    let dimensions = items(&metric["dimensions"])
        .filter_map(|node| offer(node, (node["type"] == "TIME").then(|| finest(node)), false));
    let entities = items(&metric["entities"]).filter_map(|node| offer(node, None, true));
    let time = offer(&json!({"name": METRIC_TIME}), Some(finest(metric)), false);
    Listing {
        kind: text(&metric["type"]).unwrap_or_default().to_lowercase(),
        label: text(&metric["label"]),
        description: text(&metric["description"]),
        needs_time: metric["requiresMetricTime"] == true,
        default_grain: None,
        offers: time
            .into_iter()
            .chain(entities)
            .chain(dimensions)
            .collect::<Offers>()
            .into(),
    }
}

fn finest(node: &Value) -> Grain {
    let grains = items(&node["queryableTimeGranularities"])
        .filter_map(|grain| Grain::parse(grain.as_str()?).ok());
    grains.min().unwrap_or(Grain::Day)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}
