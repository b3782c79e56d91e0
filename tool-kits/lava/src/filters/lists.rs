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
        Ok(match list.entries().and_then(Entries::first) {
            Some((key, value)) => Value::list([Value::text(key.clone()), value.clone()]),
            None => list.member("first").into_owned(),
        })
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
        let list = flat(list);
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
        Ok(Value::list(flat(list).items().iter().map(picker(path)?)))
    }),
    Filter::new("Select", 1, 1, |_, list, [path, ..]| {
        Ok(Value::list(list.items().iter().map(picker(path)?)))
    }),
    Filter::new("SortNatural", 0, 1, |_, list, [path, ..]| {
        let pick = picker(path)?;
        let mut items = list.items().to_vec();
        items.sort_by_cached_key(|item| {
            let key = pick(item);
            (key.is_null(), key.as_text().to_lowercase())
        });
        Ok(Value::list(items))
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
    Filter::new("Compact", 0, 1, |_, list, [path, ..]| {
        let pick = picker(path)?;
        Ok(kept(&list, |item| !pick(item).is_null()))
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
        flat(list)
            .items()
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
    Filter::new("PropertyToKeyValue", 0, 0, |_, pair, _| {
        match pair.items() {
            [] => Ok(Value::Null),
            [key, value] => Ok(Value::map([("Key", key.clone()), ("Value", value.clone())])),
            _ => Err("`PropertyToKeyValue` takes an item of a loop over a dictionary".into()),
        }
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
pub(super) fn picker(path: &Value) -> Result<impl Fn(&Value) -> Value + use<>> {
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

/// With the items of inner lists in their place.
fn flat(list: Value) -> Value {
    fn gather(list: &Value, all: &mut Vec<Value>) {
        for item in list.items() {
            match item {
                Value::List(_) => gather(item, all),
                _ => all.push(item.clone()),
            }
        }
    }
    if !list
        .items()
        .iter()
        .any(|item| matches!(item, Value::List(_)))
    {
        return list;
    }
    let mut all = Vec::new();
    gather(&list, &mut all);
    Value::list(all)
}

pub(super) fn kept(list: &Value, mut keeps: impl FnMut(&Value) -> bool) -> Value {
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
