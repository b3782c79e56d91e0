//! The connection to one server, made again whenever it is lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use rmcp::model::{ClientRequest, ListToolsRequest, ProtocolVersion, SubscriptionFilter};
use rmcp::service::{RunningService, Subscription};
use rmcp::{Peer, RoleClient, ServiceError};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use toolwright_common::BoxError;

use super::Remote;
use super::handler::Handler;
use super::http::Failure;
use super::listing::{self, ListFailure, Listing};
use super::oauth::Challenge;
use crate::{Error, ErrorKind, lock};

/// A server that has left a call unanswered has this long to show that it lives.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
/// A server that says all the time that its list has changed is asked no more often than this.
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

pub(super) struct Client {
    pub(super) remote: Remote,
    /// Sent on whenever the list may have changed.
    pub(super) news: watch::Sender<()>,
    /// What the server said when it last wanted another token for a connection or a list.
    pub(super) challenge: std::sync::Mutex<Option<Challenge>>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
}

pub(super) struct Connection {
    pub(super) peer: Peer<RoleClient>,
    pub(super) handler: Handler,
    pub(super) needs_probe: AtomicBool,
    service: tokio::sync::Mutex<RunningService<RoleClient, Handler>>,
}

impl Client {
    pub(super) fn new(remote: Remote) -> Self {
        Self {
            remote,
            news: watch::Sender::new(()),
            challenge: Default::default(),
            connection: Default::default(),
        }
    }

    /// Connects for the first time.
    pub(super) async fn start(&self) -> Result<Listing, Error> {
        let (connection, listing) = self.connect().await?;
        *self.connection.lock().await = Some(connection);
        Ok(listing)
    }

    /// The list is read on every new connection, since rmcp learns from it which arguments go into headers.
    async fn connect(&self) -> Result<(Arc<Connection>, Listing), Error> {
        let handler = Handler {
            server: self.remote.label(),
            calls: Arc::default(),
            news: self.news.clone(),
        };
        let service = timeout(self.remote.timeout, self.remote.connect(handler.clone())).await;
        let service = service
            .map_err(|_| self.late("answer"))?
            .map_err(|failure| match failure.challenge {
                Some(challenge) => self.refused(challenge, &failure.cause.to_string()),
                None => self.failed("cannot be reached", failure.cause),
            })?;
        let connection = Connection {
            peer: service.peer().clone(),
            handler,
            needs_probe: AtomicBool::new(false),
            service: service.into(),
        };
        let listing = self.list(&connection).await?;
        Ok((Arc::new(connection), listing))
    }

    pub(super) async fn list(&self, connection: &Connection) -> Result<Listing, Error> {
        let listing = timeout(self.remote.timeout, listing::read(&connection.peer)).await;
        let what = "did not list its tools";
        match listing.map_err(|_| self.late("list its tools"))? {
            Ok(mut listing) => {
                let secrets = self.remote.secrets();
                listing.problems = listing
                    .problems
                    .iter()
                    .map(|problem| secrets.mask(problem))
                    .collect();
                Ok(listing)
            }
            Err(ListFailure::TooLong(limits)) => {
                Err(self.error(ErrorKind::Protocol, "has too long a list", &limits))
            }
            Err(ListFailure::Request(ServiceError::TransportSend(cause))) => {
                Err(match Failure::within(&*cause.error) {
                    Some(Failure::Unauthorized(challenge, advice)) => {
                        self.refused(challenge.clone(), advice)
                    }
                    Some(failure) => self.failed(what, failure.to_string().into()),
                    None => self.failed(what, cause.error),
                })
            }
            Err(ListFailure::Request(cause)) => Err(self.failed(what, cause.into())),
        }
    }

    /// Waits until the list is another than this one. It makes no connection, since the next call does.
    pub(super) async fn other_listing(&self, known: &Listing) -> Listing {
        let mut news = self.news.subscribe();
        loop {
            let mut subscription = None;
            let mut is_hearing = true;
            let current = self.connection.lock().await.clone();
            if let Some(connection) =
                current.filter(|connection| !connection.peer.is_transport_closed())
            {
                // It comes first, or a change just after the list would be missed.
                if connection.tells_only_subscribers() {
                    let listening = connection
                        .peer
                        .listen(SubscriptionFilter::builder().tools_list_changed().build());
                    subscription = timeout(PROBE_TIMEOUT, listening)
                        .await
                        .ok()
                        .and_then(Result::ok);
                    is_hearing = subscription.is_some();
                }
                match self.list(&connection).await {
                    Ok(listing) if listing != *known => return listing,
                    Ok(_) => {}
                    Err(_) => is_hearing = false,
                }
            }
            tokio::select! {
                _ = news.changed() => {}
                () = next_news(subscription) => {}
                () = sleep(PAUSE_AFTER_FAILURE), if !is_hearing => {}
            }
            sleep(SHORTEST_PAUSE).await;
            news.mark_unchanged();
        }
    }

    /// The work is a task of its own, or calls with a short timeout would each start it and drop it.
    pub(super) async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Error> {
        let current = self
            .connection
            .try_lock()
            .ok()
            .and_then(|current| current.clone());
        if let Some(connection) = current.filter(|connection| connection.is_sound()) {
            return Ok(connection);
        }
        let client = self.clone();
        tokio::spawn(async move { client.restore().await })
            .await
            .map_err(|cause| self.failed("cannot be reached", cause.into()))?
    }

    async fn restore(&self) -> Result<Arc<Connection>, Error> {
        let mut current = self.connection.lock().await;
        if let Some(connection) = &*current
            && connection.is_alive().await
        {
            return Ok(connection.clone());
        }
        // A server that is only busy keeps the old connection until its calls have ended.
        if current.take().is_some() {
            tracing::warn!(target: "toolwright", "the connection to the MCP server `{}` is lost", self.remote.label());
        }
        let (connection, _) = self
            .connect()
            .await
            .inspect_err(|error| tracing::warn!(target: "toolwright", "{error}"))?;
        tracing::info!(target: "toolwright", "the MCP server `{}` is connected again", self.remote.label());
        self.news.send_replace(());
        Ok(current.insert(connection).clone())
    }

    pub(super) async fn close(&self) {
        let current = self
            .connection
            .try_lock()
            .ok()
            .and_then(|mut current| current.take());
        if let Some(connection) = current {
            drop(connection.service.lock().await.close().await);
        }
    }

    fn refused(&self, challenge: Challenge, advice: &str) -> Error {
        *lock(&self.challenge) = Some(challenge);
        self.error(
            ErrorKind::Authorization,
            "refuses the request",
            &self.remote.secrets().mask(advice),
        )
    }

    fn failed(&self, what: &str, cause: BoxError) -> Error {
        let said = self.remote.describe(&*cause);
        self.error(ErrorKind::Connection, what, &said)
            .with_source(self.remote.secrets().mask_error(cause))
    }

    pub(super) fn error(&self, kind: ErrorKind, what: &str, cause: &str) -> Error {
        Error::new(
            kind,
            format!(
                "the MCP server `{}` {what}: {cause}",
                self.remote.address.label()
            ),
        )
    }

    fn late(&self, what: &str) -> Error {
        self.error(
            ErrorKind::Timeout,
            &format!("did not {what} within {:?}", self.remote.timeout),
            "check that it speaks MCP, or raise the timeout",
        )
    }
}

/// It never ends without a subscription.
async fn next_news(subscription: Option<Subscription>) {
    let Some(mut subscription) = subscription else {
        return std::future::pending().await;
    };
    if !matches!(subscription.next().await, Ok(Some(_))) {
        sleep(PAUSE_AFTER_FAILURE).await;
    }
}

impl Connection {
    fn is_sound(&self) -> bool {
        !self.peer.is_transport_closed() && !self.needs_probe.load(SeqCst)
    }

    fn tells_only_subscribers(&self) -> bool {
        self.peer.peer_info().is_some_and(|info| {
            let has_news = info
                .capabilities
                .tools
                .as_ref()
                .is_some_and(|tools| tools.list_changed == Some(true));
            has_news && info.protocol_version >= ProtocolVersion::V_2026_07_28
        })
    }

    async fn is_alive(&self) -> bool {
        if self.peer.is_transport_closed() {
            return false;
        }
        if self.needs_probe.load(SeqCst) {
            // 2026-07-28 has no `ping`.
            let probe = self
                .peer
                .send_request(ClientRequest::ListToolsRequest(ListToolsRequest::default()));
            let has_answered = match timeout(PROBE_TIMEOUT, probe).await {
                Ok(Err(ServiceError::TransportSend(cause))) => matches!(
                    Failure::within(&*cause.error),
                    Some(Failure::Unauthorized(..))
                ),
                answer => matches!(answer, Ok(Ok(_))),
            };
            self.needs_probe.store(!has_answered, SeqCst);
            return has_answered;
        }
        true
    }
}
