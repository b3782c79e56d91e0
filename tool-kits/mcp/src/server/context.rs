//! Where a call finds the values that earlier calls have provided. They are Rust values, and stay in their process.

use std::sync::Arc;
use std::time::Duration;

use toolwright::{ErrorKind, Outcome, Session, Tool, ToolError};
use toolwright_common::random_hex;

use super::catalog::{Catalog, has_own_handle};
use super::service::{Exchange, Service};
use super::sessions::Conversation;
use crate::json::{Members, Object, member};

/// In the stateless revision, the argument that names a conversation's context.
pub(super) const HANDLE: &str = "context_handle";
/// How long the board knows which process holds a value. It must outlast a session.
const HOLDER_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(super) struct Context {
    pub(super) session: Session,
    catalog: Arc<Catalog>,
    /// Absent for a stateless call without a handle.
    conversation: Option<Arc<Conversation>>,
    is_stateless: bool,
    /// With a shared session, the keys that were current here before the call.
    held_before: Vec<String>,
}

fn missing(message: String) -> ToolError {
    ToolError::new(ErrorKind::MissingContext, message)
}

/// Its value is the id of the session that has the newest value of this key.
fn holder_name(conversation: &Conversation, key: &str) -> String {
    format!("context/{}/{key}", conversation.id)
}

impl Context {
    /// Takes any handle out of the arguments.
    pub(super) async fn open(
        exchange: &Exchange,
        catalog: Arc<Catalog>,
        tool: Option<&Tool>,
        arguments: &mut String,
    ) -> Result<Self, ToolError> {
        let mut conversation = exchange.conversation.clone();
        let is_stateless = exchange.client.is_stateless;
        if is_stateless
            && !catalog.handed_on.is_empty()
            && arguments.contains(HANDLE)
            && !tool.is_some_and(has_own_handle)
            && let Some(handle) = take_handle(arguments)
        {
            conversation = Some(exchange.service.handles.get(&exchange.caller, &handle).ok_or_else(|| missing(format!(
                "Nothing was run: this process of the server does not hold that `{HANDLE}`. It has expired, or another replica holds it, and context cannot travel. Start again without it."
            )))?);
        }
        let session = match &conversation {
            Some(conversation) => conversation.session(&exchange.caller, &catalog.registry),
            None => catalog.registry.session_for(exchange.caller.clone()),
        };
        let mut context = Self {
            session,
            catalog,
            conversation,
            is_stateless,
            held_before: Vec::new(),
        };
        if let Some(conversation) = context.shared_conversation(&exchange.service) {
            Box::pin(context.drop_what_is_newer_elsewhere(&exchange.service, conversation, tool))
                .await?;
            context.held_before = context.held_keys();
        }
        Ok(context)
    }

    /// The session, if its other requests may go to other processes and context matters.
    fn shared_conversation(&self, service: &Service) -> Option<&Conversation> {
        let is_shared =
            !self.is_stateless && !self.catalog.handed_on.is_empty() && service.board.is_shared();
        self.conversation.as_deref().filter(|_| is_shared)
    }

    fn held_keys(&self) -> Vec<String> {
        let keys = self
            .session
            .keys()
            .into_iter()
            .map(|key| key.name().to_owned());
        keys.filter(|name| self.catalog.handed_on.contains(name))
            .collect()
    }

    async fn drop_what_is_newer_elsewhere(
        &self,
        service: &Service,
        conversation: &Conversation,
        tool: Option<&Tool>,
    ) -> Result<(), ToolError> {
        let required = tool
            .iter()
            .flat_map(|tool| tool.spec().requires())
            .map(|key| key.name().to_owned());
        let required: Vec<_> = required
            .filter(|name| self.catalog.handed_on.contains(name))
            .collect();
        let mut keys = self.held_keys();
        keys.retain(|key| !required.contains(key));
        for key in keys.iter().chain(&required) {
            let holder = service
                .board
                .read::<String>(self.session.caller(), &holder_name(conversation, key))
                .await;
            let holder = holder.map_err(|_| ToolError::new(ErrorKind::Denied, "Nothing was run, because the server's store cannot be reached. Try again later."))?;
            if holder.is_some_and(|holder| holder != self.session.id()) {
                self.session.remove(key);
                if required.contains(key) {
                    return Err(missing(format!(
                        "Nothing was run: `{key}` has been dropped, or another replica of the server holds it, and context cannot travel. Call the tool that provides it again. If this recurs, the application must send each session to one replica."
                    )));
                }
            }
        }
        Ok(())
    }

    /// Keeps what the call has provided, and gives what to add to its result.
    pub(super) async fn close(
        &self,
        service: &Service,
        tool: Option<&Tool>,
        outcome: &Outcome,
    ) -> Option<String> {
        if self.catalog.handed_on.is_empty() {
            return None;
        }
        let caller = self.session.caller();
        let held = self.held_keys();
        if let Some(conversation) = self.shared_conversation(service) {
            for key in &held {
                let name = holder_name(conversation, key);
                let is_provided = !outcome.is_error()
                    && tool.is_some_and(|tool| {
                        tool.spec().provides().iter().any(|own| own.name() == key)
                    });
                // A nested call may have provided it.
                let is_new = is_provided || !self.held_before.contains(key);
                if is_new
                    && service
                        .board
                        .write(caller, &name, &self.session.id(), HOLDER_LIFETIME)
                        .await
                        .is_err()
                {
                    return Some(format!(
                        "`{key}` could not be kept, because the server's store is down. Provide it again before you use it."
                    ));
                }
            }
        }
        if !self.is_stateless || self.conversation.is_some() {
            return None;
        }
        if held.is_empty() {
            let lacks_context = outcome.error_kind() == Some(ErrorKind::MissingContext);
            return lacks_context.then(|| {
                format!("If an earlier call gave a `{HANDLE}`, send it among the arguments.")
            });
        }
        let handle = format!("context_{}", random_hex(8));
        service.handles.insert(
            caller,
            Conversation::new(handle.clone(), self.session.clone()),
        );
        Some(format!(
            "Send `\"{HANDLE}\": \"{handle}\"` among the arguments of later calls that need `{}`.",
            held.join("` or `")
        ))
    }
}

/// Models send null or an empty string for none.
fn take_handle(arguments: &mut String) -> Option<String> {
    let mut members: Members = serde_json::from_str(arguments).ok()?;
    let handle =
        member(&members, HANDLE).or_else(|| Some(members.get(HANDLE)?.get().to_owned()))?;
    members.remove(HANDLE);
    *arguments = Object::of(&members).into_json();
    Some(handle).filter(|handle| !matches!(handle.as_str(), "" | "null"))
}
