use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolwright::{Audience, Caller, Channel, Origin, Registry, Session, Tool};

use crate::{Conversation, Error, ErrorKind, Model, Prompt, Run, ToolChoice, Transcript};

const DEFAULT_TURN_LIMIT: u32 = 25;

/// Has the model that [`Provider::from_env`](crate::Provider::from_env) chooses answer a prompt with these tools.
#[cfg(feature = "client-no-provider")]
pub fn run_agent(prompt: impl Into<Prompt>, tools: impl Into<Tools>) -> Run<'static> {
    let conversation =
        crate::Provider::from_env().and_then(|provider| Agent::new(provider).conversation(tools));
    Run::owning(conversation, prompt.into())
}

/// A model with its instructions and limits. It holds no conversation, so one serves any number.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_agent::{Agent, Provider};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::new(Provider::from_env()?).with_instructions("You work at the support desk.").with_turn_limit(10);
/// let answer = agent.run("Where is order 7?", Registry::discover()?).await?;
/// println!("{}", answer.text());
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) instructions: Option<String>,
    pub(crate) tool_choice: ToolChoice,
    pub(crate) origin: Origin,
    pub(crate) turn_limit: u32,
    pub(crate) token_limit: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
}

impl Agent {
    /// An agent on this model, such as a [`Provider`](crate::Provider) or a [`Script`](crate::Script).
    pub fn new(model: impl Model) -> Self {
        Self {
            model: Arc::new(model),
            instructions: None,
            tool_choice: ToolChoice::Auto,
            origin: Origin::new(Channel::Chat),
            turn_limit: DEFAULT_TURN_LIMIT,
            token_limit: None,
            time_limit: None,
        }
    }

    /// Sets the system prompt.
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self {
            instructions: Some(instructions.into()).filter(|text| !text.trim().is_empty()),
            ..self
        }
    }

    /// Names it in the [`Origin`] of its calls, for tools and the audit trail.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self {
            origin: self.origin.with_agent(name),
            ..self
        }
    }

    /// Tells tools who will read its answers.
    pub fn with_audience(self, audience: Audience) -> Self {
        Self {
            origin: self.origin.with_audience(audience),
            ..self
        }
    }

    /// Forbids or demands a call. A model that cannot be forced is told to make the call, and the run
    /// fails if it will not.
    pub fn with_tool_choice(self, tool_choice: ToolChoice) -> Self {
        Self {
            tool_choice,
            ..self
        }
    }

    /// Sets how many turns the model may take in one run. The default is 25.
    pub fn with_turn_limit(self, turn_limit: u32) -> Self {
        Self { turn_limit, ..self }
    }

    /// Starts no further turn once a run has read and written this many tokens.
    pub fn with_token_limit(self, tokens: u64) -> Self {
        Self {
            token_limit: Some(tokens),
            ..self
        }
    }

    /// Ends a run after this long, in the middle of a turn or a call if need be.
    pub fn with_time_limit(self, time: Duration) -> Self {
        Self {
            time_limit: Some(time),
            ..self
        }
    }

    /// Answers one prompt, in a conversation of its own.
    pub fn run(&self, prompt: impl Into<Prompt>, tools: impl Into<Tools>) -> Run<'static> {
        Run::owning(self.conversation(tools), prompt.into())
    }

    /// Starts a conversation.
    ///
    /// # Errors
    ///
    /// The tools were given as a list that makes no valid registry.
    pub fn conversation(&self, tools: impl Into<Tools>) -> Result<Conversation, Error> {
        let session = tools.into().session_for(Caller::anonymous())?;
        let transcript = Transcript::new(session.caller());
        Ok(Conversation {
            agent: self.clone(),
            session,
            transcript,
        })
    }

    /// Continues a saved conversation.
    ///
    /// # Errors
    ///
    /// The transcript belongs to another named caller than the session's, or the tools make no valid registry.
    pub fn load(
        &self,
        transcript: Transcript,
        tools: impl Into<Tools>,
    ) -> Result<Conversation, Error> {
        // A transcript's word is taken only for an id that nobody could have guessed.
        let tools = tools.into();
        let saved = Caller::new(transcript.caller_id());
        let is_theirs =
            matches!(&tools.0, Source::Session(session) if transcript.is_of(session.caller()));
        if !is_theirs && !saved.is_anonymous() {
            let message = format!(
                "the transcript is the caller `{}`'s; load it with `registry.session_for` that caller, in their tenant",
                saved.id()
            );
            return Err(Error::new(ErrorKind::Transcript, message));
        }
        let session = tools.session_for(saved)?;
        let transcript = transcript.for_caller(session.caller());
        Ok(Conversation {
            agent: self.clone(),
            session,
            transcript,
        })
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("origin", &self.origin)
            .field("turn_limit", &self.turn_limit)
            .finish_non_exhaustive()
    }
}

/// The tools of a conversation: a [`Session`], a [`Registry`], or an array or `Vec` of [`struct@Tool`]s.
///
/// With a session, calls are made for its caller and share its context. With the others, the
/// conversation has a session and an anonymous caller of its own.
#[derive(Clone, Debug)]
pub struct Tools(Source);

#[derive(Clone, Debug)]
enum Source {
    Session(Session),
    Registry(Registry),
    List(Vec<Tool>),
}

impl Tools {
    pub(crate) fn session_for(self, caller: Caller) -> Result<Session, Error> {
        let registry = match self.0 {
            Source::Session(session) => return Ok(session),
            Source::Registry(registry) => registry,
            Source::List(tools) => Registry::builder()
                .tools(tools)
                .build()
                .map_err(|error| Error::setup(error.to_string()).with_source(error))?,
        };
        Ok(registry.session_for(caller))
    }
}

impl From<Session> for Tools {
    fn from(session: Session) -> Self {
        Self(Source::Session(session))
    }
}

impl From<&Session> for Tools {
    fn from(session: &Session) -> Self {
        session.clone().into()
    }
}

impl From<Registry> for Tools {
    fn from(registry: Registry) -> Self {
        Self(Source::Registry(registry))
    }
}

impl From<&Registry> for Tools {
    fn from(registry: &Registry) -> Self {
        registry.clone().into()
    }
}

impl From<Vec<Tool>> for Tools {
    fn from(tools: Vec<Tool>) -> Self {
        Self(Source::List(tools))
    }
}

impl<const N: usize> From<[Tool; N]> for Tools {
    fn from(tools: [Tool; N]) -> Self {
        Vec::from(tools).into()
    }
}
