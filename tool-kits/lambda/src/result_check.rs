//! Compares a lambda's result with its return annotation.

use serde_json::{Map, Value, json};
use toolwright::{Limits, Registry, Schema, Tool};

/// The runtime judges only arguments, so the result is made one.
pub(crate) struct ResultCheck(Registry);

impl ResultCheck {
    pub(crate) fn new(schema: &Schema) -> Option<Self> {
        let mut schema = schema.to_value();
        loosen(&mut schema);
        let definitions = schema
            .as_object_mut()?
            .remove("$defs")
            .unwrap_or_else(|| json!({}));
        let schema = json!({"type": "object", "properties": {"result": schema}, "required": ["result"], "$defs": definitions});
        let judge = Tool::from_fn("judge", "", async |_: Map<String, Value>, _| Ok(()))
            .with_input_schema(schema);
        let limits = Limits::default()
            .with_argument_bytes(usize::MAX)
            .with_faults(3);
        Registry::builder()
            .tool(judge)
            .limits(limits)
            .strict()
            .build()
            .ok()
            .map(Self)
    }

    /// Each place where it does not fit.
    pub(crate) async fn misfits(&self, json: &str) -> Vec<String> {
        let outcome = self
            .0
            .call("judge", format!(r#"{{"result":{json}}}"#))
            .await;
        let faults = outcome.error().into_iter().flat_map(|error| error.faults());
        faults
            .map(|fault| format!("`{}`: {}", fault.path(), fault.message()))
            .collect()
    }
}

/// A `datetime` need have no zone, a `TypedDict` may have further keys, and pydantic has checked a pattern by its own rules.
fn loosen(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(loosen),
        Value::Object(keywords) => {
            keywords.retain(|keyword, value| {
                !matches!(keyword.as_str(), "format" | "pattern") || !value.is_string()
            });
            keywords.values_mut().for_each(loosen);
            if keywords.get("type").is_some_and(|kind| kind == "object") {
                keywords
                    .entry("additionalProperties")
                    .or_insert(true.into());
            }
        }
        _ => {}
    }
}
