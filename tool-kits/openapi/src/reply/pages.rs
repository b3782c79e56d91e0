//! The `Link` header's next page.

use http::HeaderMap;
use http::header::LINK;
use serde_json::{Map, Value};
use toolwright::Secrets;
use url::Url;

use crate::description::security::Place;
use crate::send::Endpoint;

/// The arguments that would get it, or else its URL.
pub(super) fn next(
    endpoint: &Endpoint,
    current: &Url,
    headers: &HeaderMap,
    secrets: &Secrets,
) -> Option<Value> {
    let links = headers
        .get_all(LINK)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let is_next = |parameters: &str| {
        let relations = parameters
            .split([';', ','])
            .filter_map(|parameter| parameter.trim().strip_prefix("rel="));
        relations
            .flat_map(|names| names.trim_matches('"').split(' '))
            .any(|name| name.eq_ignore_ascii_case("next"))
    };
    let (target, _) = links
        .flat_map(|links| links.split('<'))
        .filter_map(|link| link.split_once('>'))
        .find(|(_, parameters)| is_next(parameters))?;
    let next = current.join(target).ok()?;
    Some(
        changed_arguments(endpoint, current, &next, secrets)
            .map_or_else(|| secrets.mask(next).into(), Value::Object),
    )
}

fn changed_arguments(
    endpoint: &Endpoint,
    current: &Url,
    next: &Url,
    secrets: &Secrets,
) -> Option<Map<String, Value>> {
    let mut arguments = Map::new();
    for (name, value) in next.query_pairs().take(100) {
        let is_same = current
            .query_pairs()
            .any(|(own_name, own_value)| own_name == name && own_value == value);
        if is_same
            || endpoint
                .connection
                .reserved
                .iter()
                .any(|reserved| *reserved == name)
        {
            continue;
        }
        let parameter = endpoint
            .plan
            .parameters
            .iter()
            .find(|parameter| parameter.place == Place::Query && parameter.name == name)?;
        let all: Vec<_> = next
            .query_pairs()
            .filter(|(own, _)| *own == name)
            .map(|(_, value)| secrets.mask(value))
            .collect();
        let value = secrets.mask(value);
        let value = match value.parse::<i64>() {
            _ if all.len() > 1 => all.into(),
            Ok(number) if parameter.is_integer => number.into(),
            _ => value.into(),
        };
        arguments.insert(parameter.argument.clone(), value);
    }
    Some(arguments).filter(|arguments| !arguments.is_empty())
}
