mod ask;
mod calls;
mod driver;
mod failures;
mod reader;
pub(crate) mod relay;
mod typed;

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use toolwright::schemars::JsonSchema;
use toolwright::{Approval, Cancellation, Decision, Outcome, Question, Session, ToolError};

use crate::event::Sink;
use crate::{Answer, BoxFuture, Conversation, Error, Event, Prompt, ToolCall, Transcript};
use driver::Driver;
use typed::Wanted;

type Approver = Arc<dyn Fn(Approval) -> BoxFuture<'static, Option<Decision>> + Send + Sync>;

type Asker =
    Arc<dyn Fn(Question) -> BoxFuture<'static, Result<Option<Value>, ToolError>> + Send + Sync>;

type Checkpoint = Box<dyn FnMut(Transcript) -> toolwright::StoreFuture<'static, ()> + Send + Sync>;

pub(crate) type CallsTest = Box<dyn Fn(&[(ToolCall, Outcome)]) -> bool + Send + Sync>;

/// The model's work on one prompt, which starts when it is awaited and gives an [`Answer`].
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<'a, T = ()> {
    conversation: ConversationRef<'a>,
    prompt: Option<Prompt>,
    options: Options,
    wanted: Option<Wanted<T>>,
}

enum ConversationRef<'a> {
    Owned(Result<Box<Conversation>, Error>),
    Borrowed(&'a mut Conversation),
}

#[derive(Default)]
struct Options {
    events: Sink,
    cancellation: Cancellation,
    approver: Option<Approver>,
    asker: Option<Asker>,
    checkpoint: Option<Checkpoint>,
    has_enough_calls: Option<CallsTest>,
}

/// A name for a tool of the loop's own, which no tool of the user's has.
fn unused_name(session: &Session, wanted: &str) -> String {
    let mut name = wanted.to_owned();
    while session.registry().get(&name).is_some() {
        name.push('_');
    }
    name
}

/// Models put prefixes such as `functions.` before a tool's name.
pub(crate) fn is_call_of(called: &str, name: &str) -> bool {
    called.trim().rsplit('.').next() == Some(name)
}

impl<'a> Run<'a> {
    pub(crate) fn owning(conversation: Result<Conversation, Error>, prompt: Prompt) -> Self {
        Self::new(
            ConversationRef::Owned(conversation.map(Box::new)),
            Some(prompt),
        )
    }

    pub(crate) fn borrowing(conversation: &'a mut Conversation, prompt: Option<Prompt>) -> Self {
        Self::new(ConversationRef::Borrowed(conversation), prompt)
    }

    fn new(conversation: ConversationRef<'a>, prompt: Option<Prompt>) -> Self {
        Self {
            conversation,
            prompt,
            options: Options::default(),
            wanted: None,
        }
    }

    /// Asks for the answer as a `T`.
    ///
    /// The model gives it through one more tool, `final_answer`, so it is repaired and checked as any
    /// arguments are, and a wrong one goes back to be fixed.
    pub fn answer_as<T: DeserializeOwned + JsonSchema + Send + 'static>(self) -> Run<'a, T> {
        let Self {
            conversation,
            prompt,
            options,
            ..
        } = self;
        Run {
            conversation,
            prompt,
            options,
            wanted: Some(Wanted::new()),
        }
    }
}

impl<T> Run<'_, T> {
    /// Takes no further turn once the calls so far pass this test.
    pub(crate) fn until(mut self, has_enough_calls: CallsTest) -> Self {
        self.options.has_enough_calls = Some(has_enough_calls);
        self
    }

    /// Hears the run's events as they happen. The sink must not block.
    pub fn with_events(mut self, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        self.options.events = Sink(Some(Arc::new(sink)));
        self
    }

    /// Ends the run when the switch is thrown. Calls that are running are cancelled, and answered so.
    pub fn with_cancellation(mut self, cancellation: Cancellation) -> Self {
        self.options.cancellation = cancellation;
        self
    }

    /// Gives this handler the transcript before each turn's calls are made, and waits for it. Where it saves
    /// them, a conversation whose process has died can be [resumed](Conversation::resume), with its tasks.
    /// If it fails, the run ends with that error, and those calls are not made.
    pub fn with_checkpoint<F>(
        mut self,
        mut save: impl FnMut(Transcript) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), toolwright::StoreError>> + Send + 'static,
    {
        self.options.checkpoint = Some(Box::new(move |transcript| Box::pin(save(transcript))));
        self
    }

    /// Puts the tools' questions to this handler, as [`Request::with_asker`](toolwright::Request::with_asker) does.
    pub fn with_asker<F>(mut self, asker: impl Fn(Question) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Option<Value>, ToolError>> + Send + 'static,
    {
        self.options.asker = Some(Arc::new(move |question| Box::pin(asker(question))));
        self
    }

    /// Asks this handler for approval, in place of the registry's. If it gives `None`, the run stops and waits.
    pub fn with_approver<F>(
        mut self,
        approver: impl Fn(Approval) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Option<Decision>>> + Send + 'static,
    {
        self.options.approver = Some(Arc::new(move |approval| {
            let answer = approver(approval);
            Box::pin(async move { answer.await.into() })
        }));
        self
    }
}

impl<'a, T: Send + 'static> IntoFuture for Run<'a, T> {
    type Output = Result<Answer<T>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let mut owned;
            let conversation = match self.conversation {
                ConversationRef::Borrowed(conversation) => conversation,
                ConversationRef::Owned(conversation) => {
                    owned = conversation?;
                    &mut *owned
                }
            };
            let finisher = self
                .wanted
                .as_ref()
                .map(|wanted| wanted.finisher(&conversation.session))
                .transpose()?;
            let Answer {
                text,
                stop,
                usage,
                calls,
                transcript,
                session,
                ..
            } = Driver::new(conversation, self.options, finisher)
                .run(self.prompt)
                .await?;
            Ok(Answer {
                text,
                stop,
                usage,
                calls,
                transcript,
                session,
                value: self.wanted.and_then(Wanted::take),
            })
        })
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").finish_non_exhaustive()
    }
}
