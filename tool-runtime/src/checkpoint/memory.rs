use std::collections::HashMap;
use std::future::ready;
use std::sync::Mutex;
use std::time::SystemTime;

use crate::{KeyStore, StoreError, StoreFuture, lock};

const MOST_BYTES: usize = 256 << 20;

struct Held {
    holder: String,
    value: String,
    expires_at: SystemTime,
}

/// Where paused calls are kept while approvals are in memory too.
#[derive(Default)]
pub(crate) struct MemoryCheckpoints(Mutex<HashMap<String, Held>>);

impl MemoryCheckpoints {
    fn with<T: Send + 'static>(
        &self,
        act: impl FnOnce(&mut HashMap<String, Held>) -> Result<T, StoreError>,
    ) -> StoreFuture<'static, T> {
        let mut all = lock(&self.0);
        let now = SystemTime::now();
        all.retain(|_, held| held.expires_at > now);
        Box::pin(ready(act(&mut all)))
    }
}

impl KeyStore for MemoryCheckpoints {
    fn get<'a>(&'a self, key: &'a str) -> StoreFuture<'a, Option<String>> {
        self.with(|all| Ok(all.get(key).map(|held| held.value.clone())))
    }

    fn set<'a>(
        &'a self,
        key: &'a str,
        holder: &'a str,
        value: String,
        expires_at: SystemTime,
    ) -> StoreFuture<'a, bool> {
        self.with(|all| {
            if all.get(key).is_some_and(|held| held.holder != holder) {
                return Ok(false);
            }
            if value.len() + all.values().map(|held| held.value.len()).sum::<usize>() > MOST_BYTES {
                return Err(
                    "the paused calls in memory are at their limit; decide some, or attach a store"
                        .into(),
                );
            }
            all.insert(
                key.to_owned(),
                Held {
                    holder: holder.to_owned(),
                    value,
                    expires_at,
                },
            );
            Ok(true)
        })
    }

    fn remove<'a>(&'a self, key: &'a str, holder: &'a str) -> StoreFuture<'a, ()> {
        self.with(|all| {
            all.retain(|own, held| own != key || held.holder != holder);
            Ok(())
        })
    }
}
