//! Keeps a result whole, as an artifact, before `ending` cuts it for the model.

use std::sync::Arc;

use toolwright_core::__private as edit;

use super::ending::ASK_FOR_LESS;
use super::panics::Guarded;
use super::pipeline::{Configured, Finished, Rest, Stage};
use crate::registry::Entry;
use crate::{BoxFuture, Call, Outcome};

pub(super) fn stage(entry: &Entry) -> Configured {
    entry
        .policy
        .keep_oversized
        .then(|| Arc::new(KeepOversized) as _)
}

struct KeepOversized;

impl Stage for KeepOversized {
    fn run<'a>(&'a self, call: &'a Call, rest: Rest<'a>) -> BoxFuture<'a, Finished> {
        Box::pin(async move {
            let mut finished = rest.run(call).await;
            if finished.outcome.text().len() > call.state.result_limit()
                && !finished.outcome.is_error()
            {
                finished.advice = Some(keep(call, &mut finished.outcome).await);
            }
            finished
        })
    }
}

/// Gives the advice that says where it is.
async fn keep(call: &Call, outcome: &mut Outcome) -> String {
    let (extension, media_type) = if edit::is_json(outcome) {
        ("json", "application/json")
    } else {
        ("txt", "text/plain")
    };
    let name = format!("{}.{extension}", call.spec().name());
    let text = call.state.secrets().mask(outcome.text());
    let artifacts = call.state.session.artifacts();
    let saved = Guarded::new(Box::pin(artifacts.save(&name, media_type, text))).await;
    let Ok(Ok(artifact)) = saved else {
        return format!("the whole could not be kept, so {ASK_FOR_LESS}");
    };
    let advice = format!("the whole is the artifact {}", artifact.id());
    edit::extra(outcome).artifacts.push(artifact);
    advice
}
