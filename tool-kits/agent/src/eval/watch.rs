//! The step through which an evaluation sees calls, and holds back those that write.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::Value;
use toolwright::{Call, ErrorKind, Next, Outcome, Step, ToolError};

const HELD_BACK: &str =
    "The call was not run, because this is an evaluation. Go on as if it had worked.";

#[derive(Clone)]
pub(super) struct Watch {
    runs_writes: bool,
    /// The arguments of each call that was decoded, by the provider's id of it.
    accepted: Arc<Mutex<HashMap<String, Value>>>,
}

impl Watch {
    pub(super) fn new(runs_writes: bool) -> Self {
        Self {
            runs_writes,
            accepted: Arc::default(),
        }
    }

    pub(super) fn take(&self) -> HashMap<String, Value> {
        std::mem::take(&mut self.accepted.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Step for Watch {
    async fn around(&self, call: &Call, next: Next<'_>) -> Outcome {
        if let Some(id) = call.provider_call_id() {
            self.accepted
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(id.to_owned(), next.arguments());
        }
        if self.runs_writes || call.spec().is_read_only() {
            next.run().await
        } else {
            ToolError::new(ErrorKind::Denied, HELD_BACK).into()
        }
    }
}
