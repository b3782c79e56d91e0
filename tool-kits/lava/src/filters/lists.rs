//! Lists, dictionaries and JSON.

use std::cmp::Ordering;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Filter, numbers, size};
use crate::error::Result;
use crate::run::budget::{check_bytes, check_text};
use crate::value::{Entries, Joiner, Value};

const MOST_PATH_BYTES: usize = 200;

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("Size", 0, 0, |_, value, _| {
        Ok(Value::count(value.size().unwrap_or(0)))
    }),
    Filter::new("First", 0, 0, |_, list, _| {
        Ok(list.member("first").into_owned())
    }),
    Filter::new("Last", 0, 0, |_, list, _| {
        Ok(list.member("last").into_owned())
    }),
    Filter::new("Index", 1, 1, |_, list, [index, ..]| {
        Ok(list.index(index).into_owned())
    }),
    Filter::new("Property", 1, 1, |_, value, [path, ..]| {
        Ok(picker(path)?(&value))
    }),
    Filter::new("Contains", 1, 1, |_, list, [item, ..]| {
        Ok(Value::Bool(list.contains(item)))
    }),
    Filter::new("Join", 0, 1, |_, list, [separator, ..]| {
        let separator = if separator.is_null() {
            &Value::own(" ")
        } else {
            separator
        };
        let mut joiner = Joiner::default();
        check_bytes(list.items().len().saturating_mul(separator.weight()))?;
        list.items()
            .iter()
            .flat_map(|item| [separator, item])
            .skip(1)
            .for_each(|value| joiner.push(value));
        Ok(joiner.finish())
    }),
    Filter::new("Map", 1, 1, |_, list, [path, ..]| {
        Ok(Value::list(list.items().iter().map(picker(path)?)))
    }),
    Filter::new("Select", 1, 1, |_, list, [path, ..]| {
        Ok(Value::list(list.items().iter().map(picker(path)?)))
    }),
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
        check_bytes(list.items().len().saturating_mul(wanted.weight()) / 16)
            .and(run.budget.check())?;
        let pick = picker(path)?;
        Ok(kept(&list, |item| {
            is_equal
                == if wanted.is_null() {
                    pick(item).is_true()
                } else {
                    pick(item).equals(wanted)
                }
        }))
    }),
    Filter::new("Sort", 0, 2, |_, list, [path, order, _]| {
        sorted(&list, &format!("{path} {order}"))
    }),
    Filter::new("OrderBy", 1, 1, |_, list, [order, ..]| {
        sorted(&list, &order.as_text())
    }),
    Filter::new("Reverse", 0, 0, |_, list, _| {
        Ok(Value::list(list.items().iter().rev().cloned()))
    }),
    Filter::new("Uniq", 0, 1, |_, list, [path, ..]| distinct(&list, path)),
    Filter::new("Distinct", 0, 1, |_, list, [path, ..]| {
        distinct(&list, path)
    }),
    Filter::new("Compact", 0, 0, |_, list, _| {
        Ok(kept(&list, |item| !item.is_null()))
    }),
    Filter::new("Concat", 1, 1, |_, list, [more, ..]| {
        Ok(Value::list(
            list.items().iter().chain(more.items()).cloned(),
        ))
    }),
    Filter::new("Skip", 1, 1, |_, list, [count, ..]| {
        Ok(Value::list(
            list.items().iter().skip(size(count, 0)).cloned(),
        ))
    }),
    Filter::new("Take", 1, 1, |_, list, [count, ..]| {
        Ok(Value::list(
            list.items().iter().take(size(count, 0)).cloned(),
        ))
    }),
    Filter::new("Sum", 0, 1, |_, list, [path, ..]| {
        list.items()
            .iter()
            .map(picker(path)?)
            .try_fold(Value::Integer(0), |sum, item| numbers::plus(&sum, &item))
    }),
    Filter::new("GroupBy", 1, 1, |_, list, [path, ..]| {
        let mut groups = IndexMap::<String, Vec<Value>>::new();
        let pick = picker(path)?;
        list.items().iter().for_each(|item| {
            groups
                .entry(pick(item).to_string())
                .or_default()
                .push(item.clone())
        });
        Ok(Value::map(
            groups
                .into_iter()
                .map(|(key, items)| (key, Value::list(items))),
        ))
    }),
    Filter::new("AddToArray", 1, 1, |_, list, [item, ..]| {
        Ok(Value::list(list.items().iter().chain([item]).cloned()))
    }),
    Filter::new("RemoveFromArray", 1, 1, |_, list, [item, ..]| {
        check_bytes(list.items().len().saturating_mul(item.weight()) / 16)
            .map(|()| kept(&list, |own| !own.equals(item)))
    }),
    Filter::new("AsDictionary", 0, 0, |_, value, _| {
        entries(&value).map(Value::map)
    }),
    Filter::new("AddToDictionary", 2, 2, |_, map, [key, value, _]| {
        Ok(Value::map(
            entries(&map)?
                .into_iter()
                .chain([(key.as_text().into(), value.clone())]),
        ))
    }),
    Filter::new("RemoveFromDictionary", 1, 1, |_, map, [key, ..]| {
        let mut entries = entries(&map)?;
        entries.shift_remove(&*key.as_text());
        Ok(Value::map(entries))
    }),
    Filter::new("AllKeysFromDictionary", 0, 0, |_, map, _| {
        Ok(Value::list(entries(&map)?.into_keys().map(Value::text)))
    }),
    Filter::new("ToJSON", 0, 0, |_, value, _| {
        serde_json::to_string(&value)
            .map(Value::text)
            .map_err(|cause| cause.to_string().into())
    }),
    Filter::new("FromJSON", 0, 0, |_, text, _| match text.as_text().trim() {
        "" => Ok(Value::Null),
        // Two bytes can become a whole value.
        json => check_text(json.len() * 2).and_then(|()| {
            serde_json::from_str(json)
                .map_err(|cause| format!("the text is not JSON: {cause}").into())
        }),
    })
    .deriving(),
];

/// With no path, it gives the item itself.
fn picker(path: &Value) -> Result<impl Fn(&Value) -> Value + use<>> {
    let path = path.as_text().trim().to_owned();
    if path.len() > MOST_PATH_BYTES {
        return Err("a property's name passes the limit of 200 characters".into());
    }
    Ok(move |item: &Value| {
        if path.is_empty() {
            item.clone()
        } else {
            item.property(&path)
        }
    })
}

fn kept(list: &Value, mut keeps: impl FnMut(&Value) -> bool) -> Value {
    Value::list(list.items().iter().filter(|item| keeps(item)).cloned())
}

fn distinct(list: &Value, path: &Value) -> Result<Value> {
    let mut seen = HashSet::new();
    let pick = picker(path)?;
    Ok(kept(list, |item| {
        seen.insert(serde_json::to_string(&pick(item)).unwrap_or_default())
    }))
}

/// By such as `Team, Age desc`.
fn sorted(list: &Value, order: &str) -> Result<Value> {
    check_bytes(
        order
            .split(',')
            .count()
            .saturating_mul(list.items().len() + 1)
            .saturating_mul(size_of::<Value>()),
    )?;
    let rule = |rule: &str| {
        let (directions, path): (Vec<_>, Vec<_>) = rule
            .split_whitespace()
            .partition(|word| ["asc", "desc"].contains(&&*word.to_lowercase()));
        let keys: Vec<_> = list
            .items()
            .iter()
            .map(picker(&Value::text(path.join(" ")))?)
            .collect();
        Ok((
            keys,
            directions
                .iter()
                .any(|word| word.eq_ignore_ascii_case("desc")),
        ))
    };
    let rules = order.split(',').map(rule).collect::<Result<Vec<_>>>()?;
    let mut places = (0..list.items().len()).collect::<Vec<_>>();
    places.sort_by(|a, b| {
        let mut orders = rules.iter().map(|(keys, is_descending)| {
            if *is_descending {
                keys[*b].sorting(&keys[*a])
            } else {
                keys[*a].sorting(&keys[*b])
            }
        });
        orders
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    });
    Ok(Value::list(
        places.into_iter().map(|place| list.items()[place].clone()),
    ))
}

/// Null and no text stand for an empty dictionary.
fn entries(value: &Value) -> Result<Entries> {
    value
        .entries()
        .cloned()
        .or_else(|| value.is_empty().then(Entries::default))
        .ok_or_else(|| "this needs a dictionary, or '' to start one".into())
}
