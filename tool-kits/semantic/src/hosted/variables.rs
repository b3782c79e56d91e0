//! A request as the service takes it.
//!
//! The API binds no values: a filter is SQL inside a Jinja template. So each value becomes a literal that can end
//! neither its string nor the template's text, or is refused.

use serde_json::{Value, json};

use crate::expression::{Key, Label};
use crate::request::{Condition, Request, Subject, Test};
use crate::time::spelt;

/// The warehouses to which a backslash in a string is an escape, and those to which it is a character.
const WITH_ESCAPES: [&str; 4] = ["bigquery", "databricks", "redshift", "snowflake"];
const WITHOUT_ESCAPES: [&str; 3] = ["duckdb", "postgres", "trino"];

pub(super) fn need_escapes(request: &Request) -> bool {
    let has_any = |values: &[Value]| {
        values
            .iter()
            .filter_map(Value::as_str)
            .any(|text| text.contains(['\'', '\\']))
    };
    request
        .conditions
        .iter()
        .flatten()
        .any(|condition| match &condition.test {
            Test::Values(_, values) => has_any(values),
            Test::Contains(text) => has_any(&[json!(text)]),
            Test::Within(_) => false,
        })
}

pub(super) fn of(request: &Request, warehouse: &str) -> Result<Value, String> {
    if !request.result_conditions.is_empty() {
        return Err(
            "dbt's service cannot filter a result by a metric; use `order_by` and `limit`"
                .to_owned(),
        );
    }
    let group = |key: &Key| match (&key.label, key.grain) {
        (Some(Label::Part(part)), _) => {
            json!({"name": key.name, "datePart": part.name().to_uppercase()})
        }
        (Some(Label::CustomGrain(grain)), _) => json!({"name": key.name, "timeGranularity": grain}),
        (None, Some(grain)) => json!({"name": key.name, "timeGranularity": grain.name()}),
        (None, None) => json!({"name": key.name}),
    };
    let ordering = |(column, is_descending): (usize, bool)| match request.keys.get(column) {
        Some(key) => json!({"groupBy": group(key), "descending": is_descending}),
        None => json!({"metric": {"name": request.columns[column]}, "descending": is_descending}),
    };
    let others = (0..request.keys.len())
        .filter(|column| request.order.iter().all(|order| order.0 != *column));
    let filters = request.conditions.iter().map(|alternatives| {
        let each = alternatives
            .iter()
            .map(|condition| filter(condition, warehouse));
        Ok(
            json!({"sql": match &each.collect::<Result<Vec<_>, _>>()?[..] {
                [one] => one.clone(),
                several => format!("({})", several.join(" OR ")),
            }}),
        )
    });
    Ok(json!({
        "metrics": request.metrics.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "groupBy": request.keys.iter().map(group).collect::<Value>(),
        "where": filters.collect::<Result<Value, String>>()?,
        "orderBy": request.order.iter().copied().chain(others.map(|column| (column, false))).map(ordering).collect::<Value>(),
        "limit": request.limit + 1,
    }))
}

fn filter(
    Condition {
        key: Key { name, grain, label },
        test,
        subject,
        ..
    }: &Condition,
    warehouse: &str,
) -> Result<String, String> {
    // A name in a filter has one entity at most, and those before it are its path.
    let parts: Vec<_> = name.split("__").collect();
    let (path, name) = parts.split_at(parts.len().saturating_sub(2));
    let name = name.join("__");
    let path = if path.is_empty() {
        String::new()
    } else {
        format!(", entity_path=['{}']", path.join("', '"))
    };
    let field = match (subject, label, grain) {
        (Subject::Metric(metric), ..) => {
            format!("{{{{ Metric('{metric}', group_by=['{name}']) }}}}")
        }
        (_, Some(Label::Part(part)), _) => format!(
            "{{{{ TimeDimension('{name}', date_part_name='{}'{path}) }}}}",
            part.name()
        ),
        (_, Some(Label::CustomGrain(grain)), _) => {
            format!("{{{{ TimeDimension('{name}', '{grain}'{path}) }}}}")
        }
        (_, None, Some(grain)) => format!("{{{{ TimeDimension('{name}', '{grain}'{path}) }}}}"),
        (Subject::Entity, ..) => format!("{{{{ Entity('{name}'{path}) }}}}"),
        _ => format!("{{{{ Dimension('{name}'{path}) }}}}"),
    };
    Ok(match test {
        // Each warehouse has its own way to find a text, and its own escapes for `LIKE`.
        Test::Contains(text) => {
            format!(
                "REPLACE(LOWER({field}), LOWER({}), '') <> LOWER({field})",
                literal(&json!(text), warehouse)?
            )
        }
        Test::Within(ranges) => {
            let ranges = ranges.iter().map(|range| {
                let bounds = [(">=", range.start), ("<", range.end)].into_iter();
                let bounds = bounds.filter_map(|(operator, time)| {
                    Some(format!("{field} {operator} '{}'", spelt(time?)))
                });
                bounds.collect::<Vec<_>>().join(" AND ")
            });
            format!("({})", ranges.collect::<Vec<_>>().join(" OR "))
        }
        Test::Values(operator, values) => {
            match values
                .iter()
                .map(|value| literal(value, warehouse))
                .collect::<Result<Vec<_>, _>>()?
                .join(", ")
            {
                values if operator.ends_with("IN") => format!("{field} {operator} ({values})"),
                value => format!("{field} {operator} {value}").trim_end().to_owned(),
            }
        }
    })
}

fn literal(value: &Value, warehouse: &str) -> Result<String, String> {
    let Value::String(text) = value else {
        return Ok(value.to_string());
    };
    let refusal = |what| {
        Err(format!(
            "a filter's value cannot hold {what} for dbt's service; group by the field instead"
        ))
    };
    if text.contains(char::is_control)
        || ["{{", "{%", "{#", "}}"]
            .iter()
            .any(|mark| text.contains(mark))
    {
        refusal("a line break, `{{`, `}}`, `{%` or `{#`")
    } else if WITH_ESCAPES.contains(&warehouse) {
        Ok(format!(
            "'{}'",
            text.replace('\\', r"\\").replace('\'', r"\'")
        ))
    } else if text.contains('\\') || text.contains('\'') && !WITHOUT_ESCAPES.contains(&warehouse) {
        refusal("a backslash or, in this warehouse, a quote")
    } else {
        Ok(format!("'{}'", text.replace('\'', "''")))
    }
}
