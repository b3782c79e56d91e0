//! The dimensions and entities that a model's rows can reach, by joins that never multiply them.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use super::{Definitions, Leaf};
use crate::catalogue::{Offer, Offers, completions};
use crate::define::{Element, EntityKind};
use crate::error::unknown;
use crate::expression::{Key, METRIC_TIME};
use crate::{Error, Grain, Model};

const MOST_JOINS: usize = 2;
const MOST_FIELDS: usize = 2_000_000;

/// By full name.
pub(crate) type Fields = BTreeMap<String, Field>;

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) path: Vec<Hop>,
    pub(crate) model: usize,
    pub(crate) element: usize,
    is_alias: bool,
    /// Another model that gives this name, as many joins away.
    rival: Option<usize>,
}

/// A join from an entity of one model to the same entity of another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Hop {
    pub(crate) from: usize,
    pub(crate) model: usize,
    pub(crate) to: usize,
}

impl Field {
    pub(crate) fn local(model: usize, element: usize) -> Self {
        Self {
            path: Vec::new(),
            model,
            element,
            is_alias: false,
            rival: None,
        }
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        (&self.path, self.element) == (&other.path, other.element)
    }
}

struct Walk<'a> {
    models: &'a [Model],
    /// For each entity, where a value of it picks one row.
    keys: HashMap<&'a str, Vec<(usize, usize)>>,
    visited: usize,
}

pub(super) fn of_each(models: &[Model]) -> Result<Vec<Fields>, Error> {
    let mut walk = Walk {
        models,
        keys: HashMap::new(),
        visited: 0,
    };
    for (index, model) in models.iter().enumerate() {
        for (place, entity) in model
            .elements
            .iter()
            .enumerate()
            .filter(|(_, element)| is_key(element))
        {
            walk.keys
                .entry(&entity.name)
                .or_default()
                .push((index, place));
        }
    }
    let of_model = |index| {
        let mut fields = local(index, &models[index]);
        walk.join(index, &[], "", &mut fields).map(|()| fields)
    };
    (0..models.len()).map(of_model).collect()
}

fn is_key(element: &Element) -> bool {
    element
        .link()
        .is_some_and(|link| link != EntityKind::Foreign)
}

fn local(index: usize, model: &Model) -> Fields {
    let mut keys: Vec<_> = model
        .elements
        .iter()
        .filter(|element| is_key(element))
        .collect();
    keys.sort_by_key(|key| key.link() != Some(EntityKind::Primary));
    let prefixes = model
        .primary_entity
        .iter()
        .chain(keys.iter().map(|key| &key.name));
    let mut fields = Fields::new();
    for (place, element) in model.elements.iter().enumerate() {
        let field = Field::local(index, place);
        let is_entity = element.link().is_some();
        for (rank, prefix) in prefixes
            .clone()
            .enumerate()
            .filter(|(_, prefix)| !is_entity || **prefix != element.name)
        {
            let field = Field {
                is_alias: is_entity || rank > 0,
                ..field.clone()
            };
            add(&mut fields, format!("{prefix}__{}", element.name), field);
        }
        if is_entity {
            fields.insert(element.name.clone(), field);
        }
    }
    fields
}

fn add(fields: &mut Fields, name: String, field: Field) {
    match fields.entry(name) {
        Entry::Vacant(vacancy) => drop(vacancy.insert(field)),
        Entry::Occupied(mut taken) => {
            let known = taken.get_mut();
            if known.path.len() == field.path.len() && known.model != field.model {
                known.rival = Some(field.model);
            } else if (field.path.len(), field.is_alias) < (known.path.len(), known.is_alias) {
                *known = field;
            }
        }
    }
}

impl Walk<'_> {
    fn join(
        &mut self,
        root: usize,
        path: &[Hop],
        prefix: &str,
        fields: &mut Fields,
    ) -> Result<(), Error> {
        let models = self.models;
        let here = path.last().map_or(root, |hop| hop.model);
        for (from, entity) in models[here].elements.iter().enumerate() {
            if entity.link().is_none() || path.last().is_some_and(|hop| hop.to == from) {
                continue;
            }
            for (model, to) in self
                .keys
                .get(entity.name.as_str())
                .cloned()
                .unwrap_or_default()
            {
                let are_both_natural = [entity, &models[model].elements[to]].map(Element::link)
                    == [Some(EntityKind::Natural); 2];
                if model == root || model == here || are_both_natural {
                    continue;
                }
                self.visited += models[model].elements.len();
                if self.visited > MOST_FIELDS {
                    let message = format!(
                        "the models reach over {MOST_FIELDS} dimensions in all; split the project"
                    );
                    return Err(models[root].place.error(&models[root].name, message));
                }
                let path = [path, &[Hop { from, model, to }]].concat();
                let prefix = format!("{prefix}{}__", entity.name);
                for (element, found) in models[model]
                    .elements
                    .iter()
                    .enumerate()
                    .filter(|(place, _)| *place != to)
                {
                    let field = Field {
                        path: path.clone(),
                        ..Field::local(model, element)
                    };
                    add(fields, format!("{prefix}{}", found.name), field);
                }
                if path.len() < MOST_JOINS {
                    self.join(root, &path, &prefix, fields)?;
                }
            }
        }
        Ok(())
    }
}

impl Definitions {
    pub(crate) fn element(&self, field: &Field) -> &Element {
        &self.models[field.model].elements[field.element]
    }

    pub(crate) fn locate(&self, leaf: Leaf, name: &str) -> Result<Field, String> {
        let fields = &self.fields[leaf.model];
        let model = &self.models[leaf.model].name;
        if name == METRIC_TIME {
            let missing =
                || format!("`{model}` has no time dimension to be `{METRIC_TIME}`; add one");
            return leaf
                .time
                .map(|time| Field::local(leaf.model, time))
                .ok_or_else(missing);
        }
        let field = match fields.get(name) {
            Some(field) => field,
            None => match completions(
                name,
                fields
                    .iter()
                    .map(|(name, field)| (name.as_str(), field.is_alias)),
            )[..]
            {
                [full] => &fields[full],
                [] => {
                    return Err(format!(
                        "for `{model}`, {}",
                        unknown("dimension", name, fields.keys().map(|name| &**name))
                    ));
                }
                ref several => {
                    return Err(format!(
                        "`{name}` could be `{}`; name it in full",
                        several.join("` or `")
                    ));
                }
            },
        };
        if let Some(rival) = field.rival {
            let names = [field.model, rival]
                .map(|model| &*self.models[model].name)
                .join("` and `");
            return Err(format!("`{name}` is in both `{names}`; rename it in one"));
        }
        if leaf.time.is_none()
            && field
                .path
                .iter()
                .any(|hop| self.models[hop.model].validity().is_some())
        {
            return Err(format!(
                "`{name}` changes over time, so `{model}` needs a time dimension"
            ));
        }
        Ok(field.clone())
    }

    /// Whether it is `metric_time` for all of these, by that name or by its own.
    pub(crate) fn is_time_of(&self, leaves: &[Leaf], key: &Key) -> bool {
        let is_time = |leaf: &Leaf| {
            self.locate(*leaf, &key.name)
                .is_ok_and(|field| field.path.is_empty() && Some(field.element) == leaf.time)
        };
        leaves.iter().all(is_time)
    }

    /// The finest grain of `metric_time` that they all have.
    pub(crate) fn grain_of(&self, leaves: &[Leaf]) -> Grain {
        let grains = leaves
            .iter()
            .filter_map(|leaf| self.models[leaf.model].elements[leaf.time?].grain());
        grains.max().unwrap_or(Grain::Day)
    }

    /// All whose values can be listed. A name that only a join gives is a second name.
    pub(super) fn all_offers(&self) -> Offers {
        let mut all = Offers::new();
        for is_own in [false, true] {
            for (model, fields) in self.fields.iter().enumerate() {
                let offers = self.offers(Leaf { model, time: None }).into_iter();
                let chosen = offers.filter(|(name, _)| fields[name].path.is_empty() == is_own);
                all.extend(chosen.map(|(name, offer)| {
                    (
                        name,
                        Offer {
                            is_alias: offer.is_alias || !is_own,
                            ..offer
                        },
                    )
                }));
            }
        }
        all
    }

    /// The model whose rows have all of these with the fewest joins, and of those one that they are the key of.
    pub(crate) fn root_for(&self, names: &[&str]) -> Option<Leaf> {
        let costs = self
            .fields
            .iter()
            .enumerate()
            .filter_map(|(model, fields)| {
                let leaf = Leaf { model, time: None };
                let found = names.iter().map(|name| {
                    self.locate(leaf, name)
                        .ok()
                        .filter(|_| fields.contains_key(*name))
                });
                let found = found.collect::<Option<Vec<_>>>()?;
                let joins: usize = found.iter().map(|field| field.path.len()).sum();
                let foreign = found
                    .iter()
                    .filter(|field| self.element(field).link() == Some(EntityKind::Foreign));
                Some((joins, foreign.count(), leaf))
            });
        costs.min().map(|(.., leaf)| leaf)
    }

    pub(super) fn offers(&self, leaf: Leaf) -> Offers {
        let offer = |field: &Field| Offer {
            finest: self.element(field).grain(),
            description: self.element(field).description.clone(),
            is_entity: self.element(field).link().is_some(),
            is_metric_time: field.path.is_empty() && Some(field.element) == leaf.time,
            is_alias: field.is_alias || field.rival.is_some(),
        };
        let time = leaf.time.map(|time| Offer {
            description: None,
            ..offer(&Field::local(leaf.model, time))
        });
        let named = self.fields[leaf.model]
            .iter()
            .map(|(name, field)| (name.clone(), offer(field)));
        named
            .chain(time.map(|time| (METRIC_TIME.to_owned(), time)))
            .collect()
    }
}
