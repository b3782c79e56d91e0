//! Tells a client that a list or a resource has changed.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{broadcast, watch};
use toolwright::{Caller, Registry};

use super::lifecycle::Phase;
use super::message::{Failure, Reply, notification};
use super::quota::{MOST_PER_CALLER, Share};
use super::service::{Exchange, Outbox, Outgoing, Service};
use super::sessions::Conversation;
use super::{prompts, resources};
use crate::json::Object;
use crate::lock;

/// For the URIs that one session subscribes to.
const MOST_SUBSCRIBED_BYTES: usize = 16 << 10;
/// On the board. It must outlast a session.
const SUBSCRIPTION_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What a client wants to hear.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Filter {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    tools_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    prompts_list_changed: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    resources_list_changed: bool,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    resource_subscriptions: BTreeSet<String>,
}

/// It hears of every change from when it is made.
pub(super) struct News {
    service: Arc<Service>,
    caller: Caller,
    outbox: Outbox,
    filter: Filter,
    /// What each notification has among its parameters.
    tag: Object,
    registries: watch::Receiver<Registry>,
    changed_resources: broadcast::Receiver<Arc<str>>,
    known_prompts: Object,
    known_resources: Vec<Object>,
    _share: Share,
}

impl News {
    pub(super) fn new(
        service: &Arc<Service>,
        caller: &Caller,
        outbox: Outbox,
    ) -> Result<Self, Failure> {
        let too_many = || {
            Failure::internal(format!(
                "this caller has {MOST_PER_CALLER} streams open; close one"
            ))
            .with_status(429)
        };
        let registries = service.server.registry.subscribe();
        let session = service.session_for(caller);
        Ok(Self {
            _share: service
                .streams
                .take(caller, MOST_PER_CALLER)
                .ok_or_else(too_many)?,
            service: service.clone(),
            caller: caller.clone(),
            outbox,
            filter: Filter {
                tools_list_changed: true,
                prompts_list_changed: true,
                resources_list_changed: true,
                ..Filter::default()
            },
            tag: Object::new(),
            registries,
            changed_resources: service.server.changed_resources.subscribe(),
            known_prompts: prompts::list(&session),
            known_resources: resources::all_declared(&session),
        })
    }

    /// It ends with the client, or when the server begins to stop. A session's subscriptions are its own.
    pub(super) async fn tell(mut self, conversation: Option<&Conversation>) {
        loop {
            tokio::select! {
                () = self.outbox.closed() => return,
                () = self.service.lifecycle.reaches(Phase::Leaving) => return,
                Ok(()) = self.registries.changed() => self.tell_of_lists().await,
                changed = self.changed_resources.recv() => self.tell_of_resource(changed.ok(), conversation).await,
            }
        }
    }

    async fn send(&self, method: &str, params: &Object) {
        drop(
            self.outbox
                .send(Outgoing::Interim(notification(method, params).into_json()))
                .await,
        );
    }

    async fn tell_of_lists(&mut self) {
        let session = self.service.session_for(&self.caller);
        let prompts = prompts::list(&session);
        let resources = resources::all_declared(&session);
        for (is_told, method) in [
            (
                self.filter.tools_list_changed,
                "notifications/tools/list_changed",
            ),
            (
                self.filter.prompts_list_changed && prompts != self.known_prompts,
                "notifications/prompts/list_changed",
            ),
            (
                self.filter.resources_list_changed && resources != self.known_resources,
                "notifications/resources/list_changed",
            ),
        ] {
            if is_told {
                self.send(method, &self.tag).await;
            }
        }
        self.known_prompts = prompts;
        self.known_resources = resources;
    }

    /// `None` means that changes were missed, so any resource may have changed.
    async fn tell_of_resource(
        &mut self,
        changed: Option<Arc<str>>,
        conversation: Option<&Conversation>,
    ) {
        if let Some(conversation) = conversation {
            let mut uris = lock(&conversation.subscriptions).clone();
            // Another process may have been told more lately.
            if let Some(uri) = changed.as_deref()
                && let Ok(Some(is_wanted)) = self
                    .service
                    .board
                    .read(&self.caller, &subscription_name(conversation, uri))
                    .await
            {
                if is_wanted {
                    uris.insert(uri.to_owned());
                } else {
                    uris.remove(uri);
                }
            }
            self.filter.resource_subscriptions = uris;
        }
        let session = self.service.session_for(&self.caller);
        for uri in &self.filter.resource_subscriptions {
            if changed.as_deref().is_none_or(|changed| changed == uri)
                && resources::find(&session, uri).is_some()
            {
                self.send(
                    "notifications/resources/updated",
                    &self.tag.clone().with("uri", uri),
                )
                .await;
            }
        }
    }
}

pub(super) async fn listen(exchange: &Exchange) -> Reply {
    let mut news = News::new(&exchange.service, &exchange.caller, exchange.outbox.clone())?;
    news.filter = exchange
        .request
        .params
        .notifications
        .clone()
        .unwrap_or_default();
    check_size(&news.filter.resource_subscriptions)?;
    let tag = Object::new().with_object(
        "_meta",
        &Object::new().with_json(
            "io.modelcontextprotocol/subscriptionId",
            &exchange.request.id,
        ),
    );
    news.tag = tag.clone();
    news.send(
        "notifications/subscriptions/acknowledged",
        &tag.clone().with("notifications", &news.filter),
    )
    .await;
    tokio::select! {
        () = news.tell(None) => {}
        () = exchange.cancellation.cancelled() => {}
    }
    Ok(tag)
}

fn subscription_name(conversation: &Conversation, uri: &str) -> String {
    format!("subscription/{}/{uri}", conversation.id)
}

fn check_size(uris: &BTreeSet<String>) -> Result<(), Failure> {
    if uris.iter().map(String::len).sum::<usize>() > MOST_SUBSCRIBED_BYTES {
        return Err(Failure::invalid_params(format!(
            "the subscribed URIs are over {MOST_SUBSCRIBED_BYTES} bytes together; subscribe to fewer"
        )));
    }
    Ok(())
}

pub(super) async fn set_subscription(exchange: &Exchange, is_wanted: bool) -> Reply {
    let uri = exchange
        .request
        .params
        .uri
        .as_ref()
        .ok_or_else(|| Failure::missing("uri"))?;
    let conversation = exchange
        .conversation
        .as_ref()
        .ok_or_else(|| Failure::invalid_request("begin with `initialize`"))?;
    {
        let subscriptions = &mut *lock(&conversation.subscriptions);
        subscriptions.insert(uri.clone());
        let fits = check_size(subscriptions);
        if !is_wanted || fits.is_err() {
            subscriptions.remove(uri);
        }
        if is_wanted {
            fits?;
        }
    }
    exchange
        .service
        .board
        .write(
            &exchange.caller,
            &subscription_name(conversation, uri),
            &is_wanted,
            SUBSCRIPTION_LIFETIME,
        )
        .await?;
    Ok(Object::new())
}
