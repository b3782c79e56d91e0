//! Keeps one caller from taking what all must share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolwright::Caller;

use crate::lock;

/// Of sessions, of streams and of jobs.
pub(super) const MOST_PER_CALLER: usize = 1_000;

/// A caller's id and tenant.
pub(super) type Owner = (String, Option<String>);

pub(super) fn owner(caller: &Caller) -> Owner {
    (caller.id().to_owned(), caller.tenant().map(str::to_owned))
}

#[derive(Clone, Default)]
pub(super) struct Quota(Arc<Mutex<HashMap<Owner, usize>>>);

/// Given back when it is dropped.
pub(super) struct Share {
    quota: Quota,
    owner: Owner,
}

impl Quota {
    pub(super) fn take(&self, caller: &Caller, most: usize) -> Option<Share> {
        let owner = owner(caller);
        let mut counts = lock(&self.0);
        let count = counts.entry(owner.clone()).or_default();
        if *count >= most {
            return None;
        }
        *count += 1;
        Some(Share {
            quota: self.clone(),
            owner,
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut counts = lock(&self.quota.0);
        match counts.get_mut(&self.owner) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(counts.remove(&self.owner)),
        }
    }
}
