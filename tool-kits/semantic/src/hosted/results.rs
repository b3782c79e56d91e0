//! A page of the service's result as rows.

use serde_json::Value as Json;
use toolwright_sql::Value;

use super::DbtService;
use crate::request::Request;
use crate::{Error, Grain};

pub(super) fn rows(
    service: &DbtService,
    page: &Json,
    request: &Request,
) -> Result<Vec<Vec<Value>>, Error> {
    if page["status"] != "SUCCESSFUL" {
        let cause = service.quoted(page["error"].as_str().unwrap_or("it gave no reason"));
        return Err(Error::failed(format!(
            "dbt could not run the query: {cause}"
        )));
    }
    let table: Json = page["jsonResult"]
        .as_str()
        .and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default();
    let records = table["data"]
        .as_array()
        .ok_or_else(|| Error::failed("dbt's result holds no table"))?;
    let keys = request.keys.iter().map(|key| (key.full_name(), key.grain));
    let columns: Vec<_> = keys
        .chain(request.metrics.iter().map(|name| (name.clone(), None)))
        .collect();
    let row = |record: &Json| {
        let cell = |(name, grain): &(String, Option<Grain>)| {
            // Snowflake gives the names in capitals.
            let found = record
                .as_object()
                .into_iter()
                .flatten()
                .find(|(own, _)| own.eq_ignore_ascii_case(name));
            found
                .map(|(_, json)| value(json, *grain))
                .ok_or_else(|| Error::failed(format!("dbt's result has no column `{name}`")))
        };
        columns.iter().map(cell).collect()
    };
    records.iter().map(row).collect()
}

fn value(json: &Json, grain: Option<Grain>) -> Value {
    match (json, grain) {
        (Json::Null, _) => Value::Null,
        (Json::Bool(flag), _) => Value::Bool(*flag),
        (Json::Number(number), _) => number
            .as_i64()
            .map_or_else(|| number.as_f64().into(), Value::Integer),
        // Such as `2024-05-17T09:00:00.000`.
        (Json::String(time), Some(grain)) => format!(
            "{:.1$}",
            time.replacen('T', " ", 1),
            if grain < Grain::Day { 19 } else { 10 }
        )
        .into(),
        (Json::String(text), None) => text.as_str().into(),
        (other, _) => Value::Json(other.to_string()),
    }
}
