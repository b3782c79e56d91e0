//! Gives the audit sink exactly one closing record for each call, however the call ends.

use std::sync::Arc;

use toolwright_core::__private::extra;

use super::Passage;
use super::guard::{Guarded, catch};
use crate::{ErrorKind, Outcome, StoreError, StoreFuture, ToolError, task};

pub(super) struct Trail<'a> {
    passage: &'a Arc<Passage>,
    is_closed: bool,
}

impl<'a> Trail<'a> {
    pub(super) fn new(passage: &'a Arc<Passage>) -> Self {
        Self {
            passage,
            is_closed: false,
        }
    }

    pub(super) async fn close(mut self, mut outcome: Outcome) -> Outcome {
        self.is_closed = true;
        self.passage.over.cancel();
        if let Some(notes) = Some(self.passage.notes()).filter(|notes| !notes.is_empty()) {
            extra(&mut outcome).notes = notes;
        }
        if let Some(sink) = &self.passage.settings().audit {
            for record in self.passage.closing_records(&outcome) {
                extra(&mut outcome).record_id = Some(record.id.clone());
                extra(&mut outcome).audit_error =
                    wait(|| sink.end(record)).await.err().map(Into::into);
            }
        }
        outcome
    }
}

impl Drop for Trail<'_> {
    fn drop(&mut self) {
        if self.is_closed {
            return;
        }
        self.passage.over.cancel();
        // A task goes on without its caller, so its record stays open. That of a tool's own call ends with the tool.
        if self.passage.task.get().is_some() {
            let (passage, Some(runtime), 1..) = (
                self.passage.clone(),
                &self.passage.runtime,
                self.passage.depth,
            ) else {
                return;
            };
            runtime.spawn(async move { task::cancel(&passage).await });
        }
        if let Some(sink) = &self.passage.settings().audit {
            let outcome = ToolError::new(
                ErrorKind::Cancelled,
                "The call was dropped before it ended.",
            )
            .into();
            // Nobody is left to tell if the sink fails.
            let _ = catch(|| drop(sink.end(self.passage.record(Some(&outcome)))));
        }
    }
}

/// Lets the sink record the call before its tool runs.
pub(super) async fn begin(passage: &Passage) -> Result<(), ToolError> {
    let Some(sink) = &passage.settings().audit else {
        return Ok(());
    };
    wait(|| sink.begin(&passage.record(None)))
        .await
        .map_err(|cause| {
            let message = format!(
                "`{}` was not run, because the call could not be recorded. Try again later.",
                passage.tool
            );
            ToolError::new(ErrorKind::Denied, message).with_source(cause)
        })
}

async fn wait(hand_over: impl FnOnce() -> StoreFuture<'static, ()>) -> Result<(), StoreError> {
    Guarded::new(catch(hand_over)?).await?
}
