//! What a server tells us unasked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    ClientConfig, Implementation, ProgressNotificationParam, ProgressToken, ProtocolVersion,
};
use rmcp::service::NotificationContext;
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::watch;
use toolwright::{Call, Progress};

use crate::lock;

#[derive(Clone)]
pub(super) struct Handler {
    /// The running calls, to pass their progress on.
    pub(super) calls: Arc<Mutex<HashMap<ProgressToken, Call>>>,
    /// Sent on whenever the list may have changed.
    pub(super) news: watch::Sender<()>,
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("toolwright", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::V_2025_11_25;
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.news.send_replace(());
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let Some(call) = lock(&self.calls).get(&report.progress_token).cloned() else {
            return;
        };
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
