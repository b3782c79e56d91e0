//! A call that pauses because a call inside it waits for approval.

mod context;
mod memory;

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Call, ErrorKind, KeyStore, Outcome, StoreError, ToolError, id};
use context::UsedContext;
pub(crate) use memory::MemoryCheckpoints;

/// Whichever call resumes it may replace or remove what was saved.
const ANY_HOLDER: &str = "checkpoint";
/// Takes the place of what was saved once a call that resumed it was cut off, and so may have done more.
const CUT_OFF: &str = "toolwright: cut off while it was resumed";

/// Lets a tool that calls others pause while one of them waits for approval, and go on later, in this process or another.
///
/// A paused call is resumed by [`Session::resume`](crate::Session::resume), or by the same caller making the same call again. The
/// tool then starts from its beginning with what it [`saved`](Self::saved), and must not repeat what it has done.
///
/// ```
/// use toolwright::{Tool, serde_json::json};
///
/// let book = Tool::from_schema("book", "Reserve a room, and pay.", json!({"type": "object"}), async |_, call| {
///     let checkpoint = call.checkpoint().await?;
///     let room = match checkpoint.saved() {
///         Some(room) => room.to_owned(),
///         None => call.call("reserve", "{}").await.into_result()?.to_string(),
///     };
///     let paid = call.call("pay", json!({"room": room})).await;
///     if paid.approval_id().is_some() {
///         return Ok(checkpoint.pause(&paid, room).await);
///     }
///     checkpoint.finish().await;
///     Ok(paid)
/// });
/// ```
#[must_use]
pub struct Checkpoint {
    call: Call,
    /// `None` if the call cannot pause.
    place: Option<Place>,
    /// While there is one, this call holds the lock.
    saved: Option<String>,
    used_context: UsedContext,
}

#[derive(Clone)]
struct Place {
    store: Arc<dyn KeyStore>,
    key: String,
    /// The key of its [`UsedContext`], if it has any.
    context_key: String,
    /// The call that resumes holds this key. If its process dies, no other may start from the same state.
    lock: String,
    holder: String,
    lifetime_end: SystemTime,
}

/// The outermost call that pauses for an approval, and which resuming that approval makes again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OuterCall {
    pub(crate) tool: String,
    pub(crate) resend: String,
    pub(crate) idempotency_key: Option<String>,
}

impl OuterCall {
    pub(crate) fn identity(&self) -> [&[u8]; 3] {
        [
            &self.tool,
            &self.resend,
            self.idempotency_key.as_deref().unwrap_or_default(),
        ]
        .map(str::as_bytes)
    }
}

impl Call {
    /// Makes this call one that can pause, and gives it what it saved if it has paused before.
    ///
    /// # Errors
    ///
    /// The store cannot be read, another call is resuming the same pause, a context value that its inner calls used has changed, or
    /// the tool was not made with [`Tool::from_schema`](crate::Tool::from_schema), and so has not kept its arguments.
    pub async fn checkpoint(&self) -> Result<Checkpoint, ToolError> {
        let mut checkpoint = Checkpoint {
            call: self.clone(),
            place: self.place(),
            saved: None,
            used_context: UsedContext::default(),
        };
        let name = self.spec().name();
        let refusal =
            |cause: &str| ToolError::failed(format!("`{name}` was not run: {cause}")).permanent();
        let unavailable = |cause: StoreError| {
            refusal("the store of paused calls cannot be read. Try again later.").with_source(cause)
        };
        if self.state.arguments().is_none() {
            return Err(refusal(
                "only a tool with a supplied schema can have a checkpoint.",
            ));
        }
        let mut must_have_paused = self.state.options.is_resumed;
        if let Some(place) = &checkpoint.place
            && place.read().await.map_err(unavailable)?.is_some()
        {
            must_have_paused = true;
            checkpoint.used_context = place.read_context().await.map_err(unavailable)?;
            if let Some(value) = checkpoint.used_context.changed(self) {
                return Err(refusal(&format!(
                    "the same call has paused with another `{value}` in its context. Resume it in the session that has that one, or check its effects and do its work with other arguments."
                )));
            }
            if !place.take_lock().await.map_err(unavailable)? {
                return Err(refusal(
                    "the same call had paused, and has been resumed already. That run is still going, or its process has died, so check its effects before you do its work another way.",
                ));
            }
            // Another call may have resumed it before the lock was taken.
            let saved = place.read().await;
            if !matches!(saved, Ok(Some(_))) {
                place.release_lock().await;
            }
            checkpoint.saved = saved.map_err(unavailable)?;
        }
        if checkpoint.saved() == Some(CUT_OFF) {
            checkpoint.finish().await;
            return Err(refusal(
                "the same call had paused, and was cut off while it was resumed. Check its effects, since another such call starts from the beginning.",
            ));
        }
        if must_have_paused && checkpoint.saved.is_none() {
            return Err(refusal(
                "it is no longer paused, and starting it again could repeat its effects.",
            ));
        }
        Ok(checkpoint)
    }

    fn place(&self) -> Option<Place> {
        let state = &self.state;
        let settings = state.settings();
        let store = settings
            .key_store
            .clone()
            .or_else(|| settings.checkpoints.clone())?;
        let idempotency_key = state
            .options
            .idempotency_key
            .clone()
            .filter(|_| !state.options.is_key_minted);
        let tool = self.spec().name().to_owned();
        let outer = state.outermost_pausing_call();
        let arguments = state.arguments_digest_without_secrets();
        let key = |purpose: &str| {
            let own_key = idempotency_key.as_deref().unwrap_or_default();
            let mut covered = vec![
                purpose.as_bytes(),
                tool.as_bytes(),
                &arguments,
                own_key.as_bytes(),
            ];
            covered.extend(outer.iter().flat_map(|outer| outer.identity()));
            id::hex(&id::digest_for(self.caller(), &covered))
        };
        let place = Place {
            lifetime_end: settings.approval_expiry(SystemTime::now()),
            store,
            key: key("checkpoint"),
            context_key: key("checkpoint context"),
            lock: key("checkpoint lock"),
            holder: self.id().to_owned(),
        };
        state.note_as_outer_call(OuterCall {
            resend: state.resendable_arguments()?,
            tool,
            idempotency_key,
        });
        Some(place)
    }
}

impl Checkpoint {
    /// What the call saved when it last paused. `None` if this is its first run.
    pub fn saved(&self) -> Option<&str> {
        self.saved.as_deref()
    }

    /// Saves `state`, and gives the outcome to return: `approval_required`, with the approval of the `waiting` call.
    ///
    /// The outcome is `denied` if the call cannot be kept, as when it has a secret argument.
    pub async fn pause(mut self, waiting: &Outcome, state: String) -> Outcome {
        let call = self.call.clone();
        let name = call.spec().name();
        let refusal = |cause: &str| {
            ToolError::new(
                ErrorKind::Denied,
                format!(
                    "`{name}` has stopped part way, at a call that needs approval. It cannot pause, because {cause}."
                ),
            )
        };
        let (Some(place), Some(id), true) = (
            self.place.clone(),
            waiting.approval_id(),
            call.state.secrets().mask(&state) == state,
        ) else {
            self.finish().await;
            return refusal("it holds a secret, or the application has an approval store and no key store. The application must answer at once, through an approver").into();
        };
        if self.saved.is_none() && !place.take_if_free().await {
            return refusal("the same call has paused already, or the store cannot be used").into();
        }
        let expires_at = call.state.settings().approval_expiry(SystemTime::now());
        let stored = place
            .save(state, &self.used_context.after(&call), expires_at)
            .await;
        self.saved = None;
        if let Err(cause) = stored {
            place.clear().await;
            return refusal("its state cannot be stored")
                .with_source(cause)
                .into();
        }
        place.release_lock().await;
        let message = format!(
            "`{name}` has paused: a call that it made waits for a person's approval. Tell the user, and make exactly the same call once they have decided. It then goes on, and repeats nothing."
        );
        call.state.note_pause(id);
        ToolError::new(ErrorKind::ApprovalRequired, message)
            .with_metadata("approval_id", id)
            .into()
    }

    /// Forgets what was saved, so that the same call is a new one.
    ///
    /// If a resumed call drops its checkpoint without this, as one that is cancelled does, the same call is refused once.
    pub async fn finish(mut self) {
        if let Some(place) = self.held_place() {
            place.clear().await;
        }
    }

    fn held_place(&mut self) -> Option<Place> {
        self.saved.take().and(self.place.take())
    }
}

impl Place {
    async fn read(&self) -> Result<Option<String>, StoreError> {
        self.store.get(&self.key).await
    }

    async fn read_context(&self) -> Result<UsedContext, StoreError> {
        match self.store.get(&self.context_key).await? {
            Some(json) => Ok(serde_json::from_str(&json)?),
            None => Ok(UsedContext::default()),
        }
    }

    async fn save(
        &self,
        state: String,
        context: &UsedContext,
        expires_at: SystemTime,
    ) -> Result<bool, StoreError> {
        if !context.is_empty() {
            let json = serde_json::to_string(context)?;
            self.store
                .set(&self.context_key, ANY_HOLDER, json, expires_at)
                .await?;
        }
        self.store
            .set(&self.key, ANY_HOLDER, state, expires_at)
            .await
    }

    async fn take_lock(&self) -> Result<bool, StoreError> {
        self.store
            .set(&self.lock, &self.holder, String::new(), self.lifetime_end)
            .await
    }

    async fn release_lock(&self) {
        let _ = self.store.remove(&self.lock, &self.holder).await;
    }

    /// Takes the lock unless an identical call has saved its own state here.
    async fn take_if_free(&self) -> bool {
        if !matches!(self.take_lock().await, Ok(true)) {
            return false;
        }
        let is_free = matches!(self.read().await, Ok(None));
        if !is_free {
            self.release_lock().await;
        }
        is_free
    }

    /// If the state cannot be removed, the lock stays, so that it is not used again.
    async fn clear(self) {
        if self.store.remove(&self.key, ANY_HOLDER).await.is_ok() {
            let _ = self.store.remove(&self.context_key, ANY_HOLDER).await;
            self.release_lock().await;
        }
    }

    async fn mark_as_cut_off(self) {
        if self
            .store
            .set(&self.key, ANY_HOLDER, CUT_OFF.to_owned(), self.lifetime_end)
            .await
            .is_ok()
        {
            self.release_lock().await;
        }
    }
}

impl Drop for Checkpoint {
    fn drop(&mut self) {
        if let (Some(place), Some(runtime)) = (self.held_place(), &self.call.state.runtime) {
            runtime.spawn(place.mark_as_cut_off());
        }
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint")
            .field("call", &self.call)
            .finish_non_exhaustive()
    }
}
