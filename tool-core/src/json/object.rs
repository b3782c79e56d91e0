use std::ops::{Deref, DerefMut};

use super::Json;

/// Members in the order that they came. A key may stand twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Object(Vec<(String, Json)>);

impl Object {
    pub(crate) const EMPTY: Self = Self(Vec::new());

    pub(crate) fn get(&self, key: &str) -> Option<&Json> {
        self.iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, key: &str) -> Option<&mut Json> {
        self.iter_mut()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// The items of the array under `key`, and none if there is no such array.
    pub(crate) fn list(&self, key: &str) -> &[Json] {
        self.get(key).map_or(&[], Json::items)
    }

    /// The members of the object under `key`, and none if there is no such object.
    pub(crate) fn members(&self, key: &str) -> &[(String, Json)] {
        self.get(key)
            .and_then(Json::as_object)
            .map_or(&[], |object| object)
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Json>) {
        match self.get_mut(key) {
            Some(slot) => *slot = value.into(),
            None => self.push((key.to_owned(), value.into())),
        }
    }

    pub(crate) fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    pub(crate) fn take(&mut self, key: &str) -> Option<Json> {
        let index = self.iter().position(|(name, _)| name == key)?;
        Some(self.remove(index).1)
    }

    pub(crate) fn take_list(&mut self, key: &str) -> Option<Vec<Json>> {
        match self.take(key)? {
            Json::Array(items) => Some(items),
            _ => None,
        }
    }
}

impl Deref for Object {
    type Target = Vec<(String, Json)>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Object {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl FromIterator<(String, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (String, Json)>>(members: I) -> Self {
        Self(members.into_iter().collect())
    }
}

impl IntoIterator for Object {
    type Item = (String, Json);
    type IntoIter = std::vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
