//! The context values that a paused call's inner calls used. What it saved is true only of those.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Call;

/// The identity of each value, by its name. One that was absent has none.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct UsedContext(BTreeMap<String, Option<String>>);

fn identity(call: &Call, name: &str) -> Option<String> {
    let session = &call.state.session;
    let values = session.values();
    let value = session.find(&values, name)?;
    Some(value.identity.to_string())
}

impl UsedContext {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These values and those that this run has used, as they are now.
    pub(super) fn after(&self, call: &Call) -> Self {
        let used = call.state.context_of_inner_calls();
        let names = self.0.keys().cloned().chain(used);
        Self(
            names
                .map(|name| (name.clone(), identity(call, &name)))
                .collect(),
        )
    }

    /// The name of a value that is not the same in this call's session.
    pub(super) fn changed(&self, call: &Call) -> Option<&str> {
        let (name, _) = self
            .0
            .iter()
            .find(|(name, earlier)| identity(call, name) != **earlier)?;
        Some(name)
    }
}
