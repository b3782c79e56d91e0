//! JSON Schemas: deriving portable ones from types, and compiling any into the rules of the walk.

mod advertise;
pub(crate) mod compile;
pub(crate) mod describe;
pub(crate) mod format;
pub(crate) mod inspect;
pub(crate) mod merge;
pub(crate) mod normal;
pub(crate) mod places;
mod portable;
pub(crate) mod prepare;
pub(crate) mod probe;
mod references;
pub(crate) mod rules;
mod settle;
mod signature;

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::json::{Json, parse};

pub(crate) use advertise::advertise;
use portable::Rewriter;
pub(crate) use signature::{Claim, Derived, derive};

/// A JSON Schema that keeps its members in order, whichever features serde_json is built with.
///
/// It serialises and displays as that JSON. Make one from a [`Value`], or parse one from text to
/// keep the order that it was written in.
#[derive(Clone, PartialEq)]
pub struct Schema(pub(crate) Json);

impl Schema {
    /// The portable schema of what `T` serialises as, for a tool's output schema.
    pub fn of_output<T: JsonSchema + ?Sized>() -> Self {
        let mut generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        // A tool that returns `()` is read as an object, not as null.
        let schema = if std::any::type_name::<T>() == std::any::type_name::<()>() {
            serde_json::json!({"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]})
        } else {
            T::json_schema(&mut generator).to_value()
        };
        let mut rewriter = Rewriter::new(generator).keeping_null();
        let mut schema = rewriter.rewrite(portable::sorted(schema), false);
        rewriter.add_definitions(&mut schema);
        advertise::polished(schema)
    }

    /// The schema as a [`Value`], which sorts members unless serde_json has `preserve_order` on.
    pub fn to_value(&self) -> Value {
        self.0.to_value()
    }
}

/// Whether the schema says that null, where it does not fit, is a fault and not a member left out.
pub(crate) fn refuses_null(root: &Json) -> bool {
    root.get("x-refuses-null") == Some(&Json::Bool(true))
}

impl From<Value> for Schema {
    fn from(value: Value) -> Self {
        Self(value.into())
    }
}

impl FromStr for Schema {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // serde_json is the judge of the text; our parser only adds the order.
        let value: Value = serde_json::from_str(text)?;
        Ok(parse::document(text, crate::Limits::DEEPEST)
            .map_or_else(|_| value.into(), |parsed| Self(parsed.value)))
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// Compact JSON, or indented with `{:#}`.
impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = if f.alternate() {
            serde_json::to_string_pretty(self)
        } else {
            serde_json::to_string(self)
        };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Calls `visit` on each schema directly inside `schema`.
fn each_subschema(schema: &mut crate::json::Object, visit: &mut impl FnMut(&mut Json)) {
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs", Json::Object(members)) => {
                members.iter_mut().for_each(|(_, member)| visit(member));
            }
            ("anyOf" | "prefixItems", Json::Array(items)) => items.iter_mut().for_each(&mut *visit),
            ("additionalProperties", Json::Bool(false)) => {}
            ("additionalProperties" | "items" | "contains" | "propertyNames", value) => {
                visit(value)
            }
            _ => {}
        }
    }
}

/// Like [`each_subschema`], for a schema that is not yet in portable form. `visit` gets the keyword too.
pub(crate) fn each_applied(
    schema: &mut crate::json::Object,
    visit: &mut impl FnMut(&str, &mut Json),
) {
    each_located(schema, &mut |keyword, _, part| visit(keyword, part));
}

/// The same, with the name or index that the schema has under its keyword.
fn each_located(
    schema: &mut crate::json::Object,
    visit: &mut dyn FnMut(&str, Option<&str>, &mut Json),
) {
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            (
                "properties" | "patternProperties" | "dependentSchemas" | "dependencies" | "$defs"
                | "definitions",
                Json::Object(members),
            ) => {
                members
                    .iter_mut()
                    .filter(|(_, member)| !matches!(member, Json::Array(_)))
                    .for_each(|(name, member)| visit(keyword, Some(name), member));
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Json::Array(parts)) => {
                for (index, part) in parts.iter_mut().enumerate() {
                    visit(keyword, Some(&index.to_string()), part);
                }
            }
            ("items" | "additionalItems" | "unevaluatedItems" | "contains", part)
            | ("additionalProperties" | "unevaluatedProperties" | "propertyNames", part)
            | ("not" | "if" | "then" | "else", part) => visit(keyword, None, part),
            _ => {}
        }
    }
}

/// The range of the integer type for which schemars writes this `format`.
fn integer_range(format: &str) -> Option<(i128, u128)> {
    let (signed, bits) = match format.strip_prefix("uint") {
        Some(bits) => (false, bits),
        None => (true, format.strip_prefix("int")?),
    };
    // `usize` counts as 64 bits everywhere, so that a schema does not depend on the machine.
    let bits: u32 = if bits.is_empty() {
        64
    } else {
        bits.parse().ok().filter(|bits| (8..=128).contains(bits))?
    };
    let most = u128::MAX >> (128 - bits + u32::from(signed));
    Some((if signed { i128::MIN >> (128 - bits) } else { 0 }, most))
}
