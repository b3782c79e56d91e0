//! Tells the audit sink of a call before its tool runs. The closing record is written in `ending`.

use std::sync::Arc;

use super::panics::{Guarded, catch};
use super::pipeline::{Configured, Finished, Rest, Stage};
use super::state::CallState;
use crate::registry::Settings;
use crate::{BoxFuture, Call, ErrorKind, StoreFuture, ToolError};

pub(super) fn stage(settings: &Settings) -> Configured {
    settings
        .audit
        .as_ref()
        .map(|sink| Arc::new(Begin(sink.clone())) as _)
}

struct Begin(Arc<dyn crate::AuditSink>);

impl Stage for Begin {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            let Err(cause) = hand_over(|| self.0.begin(&call.state.record(None))).await else {
                return rest.run(call).await;
            };
            let message = format!(
                "`{}` was not run, because the call could not be recorded. Try again later.",
                call.spec().name()
            );
            ToolError::new(ErrorKind::Denied, message)
                .with_source(cause)
                .into()
        })
    }

    fn reads_arguments(&self) -> bool {
        true
    }
}

/// The call is about to wait for a person. If the sink fails, the record before the run decides whether it goes on.
pub(super) async fn waiting(state: &CallState) {
    if let Some(sink) = &state.settings().audit {
        let _ = hand_over(|| sink.waiting(&state.record(None))).await;
    }
}

/// A sink is the user's code. It has the record when this returns, whether or not the future is polled.
pub(super) fn hand_over(
    give: impl FnOnce() -> StoreFuture<'static, ()>,
) -> StoreFuture<'static, ()> {
    let taken = catch(give).map(Guarded::new);
    Box::pin(async { taken?.await? })
}
