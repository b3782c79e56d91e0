//! A JSON object whose values stay the text that they came as, so that what we pass on is unchanged.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

pub(crate) type Raw = Box<RawValue>;

pub(crate) fn raw(value: &(impl Serialize + ?Sized)) -> Raw {
    // Only JSON's own values come here, and they always serialise.
    to_raw_value(value).unwrap_or_default()
}

/// A member that is absent, null or of another type reads as empty: servers differ in all three.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Fields(pub(crate) BTreeMap<String, Raw>);

impl Fields {
    pub(crate) fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    pub(crate) fn raw(&self, key: &str) -> Option<&str> {
        self.0
            .get(key)
            .map(|value| value.get())
            .filter(|value| *value != "null")
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub(crate) fn text(&self, key: &str) -> String {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn count(&self, key: &str) -> u64 {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    /// The objects of a list, read one at a time.
    pub(crate) fn objects(&self, key: &str) -> impl Iterator<Item = Self> {
        let items: Vec<&RawValue> = self
            .raw(key)
            .and_then(|list| serde_json::from_str(list).ok())
            .unwrap_or_default();
        items.into_iter().filter_map(|item| Self::parse(item.get()))
    }

    /// A call's arguments, which come as an object or as its text.
    pub(crate) fn arguments(&self, key: &str) -> String {
        self.get(key)
            .unwrap_or_else(|| self.raw(key).unwrap_or_default().to_owned())
    }

    pub(crate) fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        self.0.insert(key.to_owned(), raw(value));
    }

    pub(crate) fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
        self
    }

    pub(crate) fn to_json(&self) -> String {
        raw(self).get().to_owned()
    }
}
