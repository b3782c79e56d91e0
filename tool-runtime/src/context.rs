//! The typed values that tools hand to each other.

use std::any::Any;
use std::sync::Arc;

use foldhash::HashMap;

use crate::ContextKey;

/// A session's values at one moment. A change makes a new map, so a call never sees half of one.
pub(crate) type Values = Arc<HashMap<String, ContextValue>>;

#[derive(Clone)]
pub(crate) struct ContextValue {
    pub(crate) key: ContextKey,
    value: Arc<dyn Any + Send + Sync>,
    /// New each time that a value is stored. Cache entries and approvals are tied to it.
    pub(crate) identity: u128,
}

impl ContextValue {
    pub(crate) fn new<T: Send + Sync + 'static>(key: &str, value: Arc<T>) -> Self {
        Self {
            key: ContextKey::new::<T>(key),
            value,
            identity: crate::id::unique(),
        }
    }

    /// A shared value never changes, so an approval that covers it holds in another process too.
    pub(crate) fn shared<T: Send + Sync + 'static>(key: &str, value: Arc<T>) -> Self {
        Self {
            identity: 0,
            ..Self::new(key, value)
        }
    }

    /// The memory that it takes, for the types whose size can be told.
    pub(crate) fn known_bytes(&self) -> Option<usize> {
        fn of_list<T: 'static>(value: &dyn Any) -> Option<usize> {
            value
                .downcast_ref::<Vec<T>>()
                .map(|items| size_of_val(&items[..]))
        }
        let value: &dyn Any = &*self.value;
        if let Some(text) = value.downcast_ref::<String>() {
            return Some(text.len());
        }
        if let Some(texts) = value.downcast_ref::<Vec<String>>() {
            return Some(
                texts
                    .iter()
                    .map(|text| size_of::<String>() + text.len())
                    .sum(),
            );
        }
        if let Some(json) = value.downcast_ref::<serde_json::Value>() {
            return Some(json.to_string().len());
        }
        let lists = [
            of_list::<u8>,
            of_list::<u32>,
            of_list::<u64>,
            of_list::<i32>,
            of_list::<i64>,
            of_list::<f32>,
            of_list::<f64>,
        ];
        lists.into_iter().find_map(|bytes| bytes(value))
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.value, &other.value)
    }

    pub(crate) fn get<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.value
            .clone()
            .downcast()
            .ok()
            .or_else(|| self.value.downcast_ref::<Arc<T>>().cloned())
    }
}
