//! YAML as a tree that knows its lines.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;
use toolwright::nearest;

use crate::Error;
use crate::error::{Place, unknown};
use crate::expression::Expression;

/// Where one of these has no meaning, passing over it would change a number.
const WEIGHTY_KEYS: [&str; 27] = [
    "agg",
    "agg_params",
    "agg_time_dimension",
    "cumulative_type_params",
    "denominator",
    "expr",
    "fill_nulls_with",
    "filter",
    "grain_to_date",
    "group_by",
    "input_metric",
    "input_metrics",
    "join_to_timespine",
    "measure",
    "metrics",
    "non_additive_dimension",
    "numerator",
    "offset_to_grain",
    "offset_window",
    "percentile",
    "period_agg",
    "sql",
    "where",
    "window",
    "window_agg",
    "window_choice",
    "window_groupings",
];

pub(super) enum Tree {
    Null,
    Scalar(String),
    List(Vec<Spanned<Tree>>),
    Map(Vec<(Spanned<Tree>, Spanned<Tree>)>),
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

macro_rules! scalars {
    ($($method:ident: $type:ty => $form:literal),*) => {$(
        fn $method<E>(self, value: $type) -> Result<Tree, E> {
            Ok(Tree::Scalar(format!($form, value)))
        }
    )*};
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    scalars!(visit_bool: bool => "{}", visit_i64: i64 => "{}", visit_u64: u64 => "{}", visit_f64: f64 => "{:?}", visit_str: &str => "{}");

    fn visit_unit<E>(self) -> Result<Tree, E> {
        Ok(Tree::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::Map)
    }
}

/// A part of a file, which may be absent. It remembers the keys that it is asked for.
pub(super) struct Node<'a> {
    tree: &'a Tree,
    key: &'a str,
    /// Of the nearest thing around it that has a name.
    owner: &'a str,
    pub(super) place: Place,
    asked: RefCell<Vec<&'static str>>,
}

impl<'a> Node<'a> {
    pub(super) fn root(file: Arc<str>, tree: &'a Tree) -> Self {
        Self {
            tree,
            key: "the file",
            owner: "",
            place: Place { file, line: 1 },
            asked: RefCell::default(),
        }
    }

    fn child(&self, key: &'a str, tree: &'a Tree, line: u64) -> Self {
        Self {
            tree,
            key,
            owner: self.owner,
            place: Place {
                line,
                ..self.place.clone()
            },
            asked: RefCell::default(),
        }
    }

    pub(super) fn key(&self) -> &'a str {
        self.key
    }

    /// Of a definition. It is empty if there is none.
    pub(super) fn name(&self) -> &'a str {
        self.get("name").text().ok().flatten().unwrap_or_default()
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Self> {
        let entries = if let Tree::Map(entries) = self.tree {
            &entries[..]
        } else {
            &[]
        };
        entries.iter().filter_map(|(key, value)| match &key.value {
            Tree::Scalar(name) => Some(self.child(name, &value.value, key.defined.line())),
            _ => None,
        })
    }

    pub(super) fn get(&self, key: &'static str) -> Self {
        self.asked.borrow_mut().push(key);
        let found = self
            .entries()
            .find(|entry| entry.key.eq_ignore_ascii_case(key));
        found.unwrap_or_else(|| self.child(key, &Tree::Null, self.place.line))
    }

    /// This one, unless it is absent.
    pub(super) fn or(self, other: Self) -> Self {
        if self.is_present() || !other.is_present() {
            self
        } else {
            other
        }
    }

    pub(super) fn is_present(&self) -> bool {
        !matches!(self.tree, Tree::Null)
    }

    pub(super) fn is_map(&self) -> bool {
        matches!(self.tree, Tree::Map(_))
    }

    /// One thing stands for a list of one.
    pub(super) fn items(&self) -> Vec<Self> {
        match self.tree {
            Tree::Null => Vec::new(),
            Tree::List(items) => {
                let present = items
                    .iter()
                    .filter(|item| !matches!(item.value, Tree::Null));
                present
                    .map(|item| self.child(self.key, &item.value, item.defined.line()))
                    .collect()
            }
            tree => vec![self.child(self.key, tree, self.place.line)],
        }
    }

    /// Items that an error inside them should name.
    pub(super) fn definitions(&self) -> Vec<Self> {
        let named = |item: Self| Self {
            owner: item.get("name").text().ok().flatten().unwrap_or(self.owner),
            ..item
        };
        self.items().into_iter().map(named).collect()
    }

    pub(super) fn error(&self, message: impl fmt::Display) -> Error {
        self.place.error(self.owner, message)
    }

    pub(super) fn text(&self) -> Result<Option<&'a str>, Error> {
        match self.tree {
            Tree::Null => Ok(None),
            Tree::Scalar(text) => Ok(Some(text.trim()).filter(|text| !text.is_empty())),
            _ => Err(self.error(format!(
                "`{}` must be text; if it starts with `{{{{`, put it in quotes",
                self.key
            ))),
        }
    }

    pub(super) fn required(&self) -> Result<&'a str, Error> {
        self.text()?.ok_or_else(|| self.missing())
    }

    pub(super) fn missing(&self) -> Error {
        self.error(format!("`{}` is missing", self.key))
    }

    /// Text for people. A `doc()` block is in a file that is not read.
    pub(super) fn prose(&self) -> Option<String> {
        let text = self
            .text()
            .ok()
            .flatten()
            .filter(|text| !text.contains("{{"))?;
        Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    pub(super) fn parsed<T>(
        &self,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        self.text()?
            .map(parse)
            .transpose()
            .map_err(|message| self.error(message))
    }

    pub(super) fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<Option<T>, Error> {
        self.parsed(|text| {
            let found = choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
                .map(|(_, value)| *value);
            found.ok_or_else(|| {
                unknown(
                    &format!("`{}`", self.key),
                    text,
                    choices.iter().map(|(name, _)| *name),
                )
            })
        })
    }

    pub(super) fn required_choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Error> {
        self.choice(choices)?.ok_or_else(|| self.missing())
    }

    pub(super) fn flag(&self) -> Result<Option<bool>, Error> {
        self.choice(&[
            ("true", true),
            ("false", false),
            ("yes", true),
            ("no", false),
            ("on", true),
            ("off", false),
        ])
    }

    pub(super) fn number(&self) -> Result<Option<f64>, Error> {
        self.parsed(|text| {
            text.parse()
                .map_err(|_| format!("`{}` must be a number", self.key))
        })
    }

    pub(super) fn expression(&self) -> Result<Option<Expression>, Error> {
        Ok(self
            .text()?
            .map(|text| Expression::parse(text, self.place.clone())))
    }

    /// Refuses a key that was not asked for, if it is misplaced or misspelt. Any other is passed over.
    pub(super) fn finish(&self) -> Result<(), Error> {
        let asked = self.asked.borrow();
        let is_empty =
            |entry: &Self| entry.items().is_empty() || matches!(entry.flag(), Ok(Some(false)));
        for entry in self.entries().filter(|entry| !is_empty(entry)) {
            let key = entry.key.to_lowercase();
            let weighty = asked
                .iter()
                .copied()
                .filter(|known| WEIGHTY_KEYS.contains(known));
            match nearest(&key, weighty, 1).first() {
                _ if asked.contains(&&*key) => {}
                _ if WEIGHTY_KEYS.contains(&&*key) => {
                    return Err(entry.error(format!(
                        "`{key}` has no meaning here; move it to its place, or remove it"
                    )));
                }
                Some(near) if is_slip(&key, near) => {
                    return Err(
                        entry.error(format!("there is no key `{key}`; did you mean `{near}`?"))
                    );
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn is_slip(key: &str, known: &str) -> bool {
    key.starts_with(known) && known.len() > 4
        || strsim::damerau_levenshtein(key, known) <= 1 + known.len() / 6
}
