//! Finding the items of a list by a property.

use super::Filter;
use super::lists::{kept, picker};
use crate::error::Result;
use crate::run::Run;
use crate::run::budget::check_bytes;
use crate::value::Value;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("Where", 1, 3, |run, list, [path, wanted, how]| {
        let is_equal = match &*how.as_text().to_lowercase() {
            "" | "equal" => true,
            "notequal" => false,
            _ => return Err("`Where` compares with 'equal' or 'notequal'".into()),
        };
        if path.as_text().contains(['=', '<', '>']) {
            return Err(
                "`Where` takes a property and a value, as in `Where:'Team','Choir'`".into(),
            );
        }
        let matches = matcher(run, &list, path, wanted)?;
        Ok(kept(&list, |item| matches(item) == is_equal))
    }),
    Filter::new("Reject", 1, 2, |run, list, [path, wanted, _]| {
        let matches = matcher(run, &list, path, wanted)?;
        Ok(kept(&list, |item| !path.is_null() && !matches(item)))
    }),
    Filter::new("Has", 1, 2, |run, list, [path, wanted, _]| {
        let matches = matcher(run, &list, path, wanted)?;
        Ok(Value::Bool(list.items().iter().any(matches)))
    }),
    Filter::new("Find", 1, 2, |run, list, [path, wanted, _]| {
        let matches = matcher(run, &list, path, wanted)?;
        Ok(list
            .items()
            .iter()
            .find(|item| matches(item))
            .cloned()
            .unwrap_or_default())
    }),
    Filter::new("FindIndex", 1, 2, |run, list, [path, wanted, _]| {
        let matches = matcher(run, &list, path, wanted)?;
        Ok(list
            .items()
            .iter()
            .position(matches)
            .map_or(Value::Null, Value::count))
    }),
];

/// With no wanted value, the property must be true. As in Liquid, the properties of a text are its parts.
fn matcher<'a>(
    run: &mut Run<'_>,
    list: &Value,
    path: &'a Value,
    wanted: &'a Value,
) -> Result<impl Fn(&Value) -> bool + use<'a>> {
    check_bytes(list.items().len().saturating_mul(wanted.weight()) / 16)?;
    run.budget.check()?;
    let pick = picker(path)?;
    Ok(move |item: &Value| {
        let property = match (item, path) {
            (_, Value::Null) => Value::Null,
            (Value::Text(text), Value::Text(part))
                if !part.is_empty() && text.contains(&**part) =>
            {
                path.clone()
            }
            _ => pick(item),
        };
        if wanted.is_null() {
            property.is_true()
        } else {
            property.equals(wanted)
        }
    })
}
