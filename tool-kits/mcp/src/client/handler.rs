//! What a server tells us unasked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rmcp::model::{
    ClientConfig, ElicitRequestParams, ElicitResult, ElicitationCapability, Implementation,
    ProgressNotificationParam, ProgressToken, ProtocolVersion, RequestId,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde::Deserialize;
use tokio::sync::watch;
use toolwright::{Call, Progress};

use super::questions;
use crate::lock;

/// A server may still ask about a call for this long after it was given up.
const LATE_QUESTIONS: Duration = Duration::from_secs(30);
/// In the `_meta` of a question that came on a request's own stream, the id of that request.
pub(super) const ASKED_FOR: &str = "toolwright/askedFor";

/// The running calls, to pass their progress and their questions on.
#[derive(Default)]
pub(super) struct Calls {
    pub(super) sent: HashMap<RequestId, (ProgressToken, Call)>,
    /// How many are on their way, and have no id yet.
    pub(super) sending: usize,
    pub(super) given_up_at: Option<Instant>,
}

impl Calls {
    /// Over stdio a question does not name its call, and must not reach another caller.
    fn asked_about(&self, id: Option<&RequestId>) -> Option<&Call> {
        let is_alone = self.sent.len() == 1
            && self
                .given_up_at
                .is_none_or(|time| time.elapsed() > LATE_QUESTIONS);
        let sent = match id {
            Some(id) => self.sent.get(id),
            None => self
                .sent
                .values()
                .next()
                .filter(|_| is_alone && self.sending == 0),
        };
        sent.map(|(_, call)| call)
    }
}

#[derive(Clone)]
pub(super) struct Handler {
    pub(super) server: String,
    pub(super) calls: Arc<Mutex<Calls>>,
    /// Sent on whenever the list may have changed.
    pub(super) news: watch::Sender<()>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolwright", env!("CARGO_PKG_VERSION"));
        info.capabilities.elicitation = Some(ElicitationCapability::default());
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        info
    }

    async fn create_elicitation(
        &self,
        question: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let id = context
            .meta
            .get(ASKED_FOR)
            .and_then(|id| RequestId::deserialize(id).ok());
        // The question can overtake the news that its call has been sent.
        for _ in 0..100 {
            if lock(&self.calls).sending == 0 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let call = lock(&self.calls).asked_about(id.as_ref()).cloned();
        let call = call.ok_or_else(|| ErrorData::internal_error("the client cannot tell which call this question belongs to; make one call at a time", None))?;
        let given_up = || ErrorData::internal_error("the call has ended", None);
        tokio::select! {
            answer = questions::pass_on(&self.server, question, &call) => answer.map_err(|error| ErrorData::internal_error(error.message().to_owned(), None)),
            () = call.cancelled() => Err(given_up()),
            () = context.ct.cancelled() => Err(given_up()),
        }
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.news.send_replace(());
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let calls = lock(&self.calls);
        let Some((_, call)) = calls
            .sent
            .values()
            .find(|(token, _)| *token == report.progress_token)
            .cloned()
        else {
            return;
        };
        drop(calls);
        let mut progress = Progress::new(report.progress);
        if let Some(total) = report.total {
            progress = progress.with_total(total);
        }
        if let Some(message) = report.message {
            progress = progress.with_message(message);
        }
        call.report(progress);
    }
}
