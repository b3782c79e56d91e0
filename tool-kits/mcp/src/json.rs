//! JSON that keeps its digits and its order, as a `Value` does not.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// An object whose values stay the text that they came as.
pub(crate) type Members = BTreeMap<String, Box<RawValue>>;

/// `None` if it is absent or of another type.
pub(crate) fn member<T: DeserializeOwned>(members: &Members, name: &str) -> Option<T> {
    serde_json::from_str(members.get(name)?.get()).ok()
}

/// The text of an object, on one line, that is written member by member. Serde sees it as a string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub(crate) struct Object(String);

impl Object {
    pub(crate) fn new() -> Self {
        let mut text = String::with_capacity(128);
        text.push_str("{}");
        Self(text)
    }

    pub(crate) fn of(members: &Members) -> Self {
        let mut object = Self::new();
        for (name, value) in members {
            object = object.with_json(name, value.get());
        }
        object
    }

    /// From the compact text of an object.
    pub(crate) fn from_json(json: &str) -> Self {
        Self(json.to_owned())
    }

    pub(crate) fn with(self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.with_json(
            name,
            &serde_json::to_string(value).unwrap_or_else(|_| "null".to_owned()),
        )
    }

    pub(crate) fn with_some(self, name: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(name, &value),
            None => self,
        }
    }

    pub(crate) fn with_object(self, name: &str, object: &Self) -> Self {
        self.with_json(name, &object.0)
    }

    pub(crate) fn with_list(self, name: &str, items: impl IntoIterator<Item = Self>) -> Self {
        let items: Vec<_> = items.into_iter().map(Self::into_json).collect();
        self.with_json(name, &["[", &items.join(","), "]"].concat())
    }

    pub(crate) fn with_json(mut self, name: &str, json: &str) -> Self {
        self.0.pop();
        if self.0.len() > 1 {
            self.0.push(',');
        }
        if name.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            self.0.extend(["\"", name, "\":"]);
        } else {
            self.0
                .extend([&serde_json::Value::from(name).to_string(), ":"]);
        }
        // In JSON, a line break can only be white space.
        if json.contains('\n') || json.contains('\r') {
            self.0.push_str(&json.replace(['\n', '\r'], " "));
        } else {
            self.0.push_str(json);
        }
        self.0.push('}');
        self
    }

    pub(crate) fn as_json(&self) -> &str {
        &self.0
    }

    pub(crate) fn into_json(self) -> String {
        self.0
    }
}
