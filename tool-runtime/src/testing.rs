//! For testing tools, with no model.
//!
//! ```
//! use toolwright::testing::Fixture;
//! use toolwright::{Call, Caller, tool};
//!
//! /// Say whose basket it is, and how full.
//! #[tool(requires(basket))]
//! async fn describe_basket(basket: &[u32], #[call] call: &Call) -> String {
//!     format!("{} has {} items", call.caller().id(), basket.len())
//! }
//!
//! # #[tokio::main] async fn main() {
//! let fixture = Fixture::new(describe_basket_tool()).with_caller(Caller::new("user-7"));
//! let run = fixture.with_context("basket", vec![4_u32, 9]).call("{}").await;
//! assert_eq!(run.outcome().text(), "user-7 has 2 items");
//! # }
//! ```

use std::sync::{Arc, Mutex};

use crate::context::ContextValue;
use crate::{
    Arguments, AuditSink, Caller, Decision, Event, Origin, Outcome, Progress, Record, Registry,
    RegistryBuilder, Request, Session, StoreFuture, Tool, lock,
};

/// One call of one tool, through the real stages, with a given caller and context.
///
/// ```
/// use toolwright::testing::Fixture;
///
/// /// Halve a number.
/// #[toolwright::tool]
/// async fn halve(number: u32) -> u32 {
///     number / 2
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let run = Fixture::new(halve_tool()).call(r#"{"number": "10"}"#).await;
/// assert_eq!(run.outcome().text(), "5");
/// assert_eq!(run.records().len(), 1);
/// # Ok(()) }
/// ```
#[must_use]
pub struct Fixture {
    name: String,
    builder: RegistryBuilder,
    caller: Caller,
    origin: Origin,
    context: Vec<ContextValue>,
}

impl Fixture {
    /// Prepares a call of this tool, for the caller `local`.
    pub fn new(tool: Tool) -> Self {
        let name = tool.spec().name().to_owned();
        Self {
            name,
            builder: Registry::builder().tool(tool),
            caller: Caller::local(),
            origin: Origin::default(),
            context: Vec::new(),
        }
    }

    /// Makes the call for this caller.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// Makes the call come from here.
    pub fn with_origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Puts a value into the session.
    pub fn with_context<T: Send + Sync + 'static>(mut self, key: &str, value: T) -> Self {
        self.context.push(ContextValue::new(key, Arc::new(value)));
        self
    }

    /// Gives this answer to every call that needs approval.
    pub fn with_decision(self, decision: Decision) -> Self {
        self.with_builder(|builder| builder.approver(move |_| std::future::ready(decision.clone())))
    }

    /// Changes the registry, as to add the tools that this one calls, or stand-ins for them.
    pub fn with_builder(self, change: impl FnOnce(RegistryBuilder) -> RegistryBuilder) -> Self {
        Self {
            builder: change(self.builder),
            ..self
        }
    }

    /// Makes the call.
    ///
    /// # Panics
    ///
    /// If the registry cannot be built.
    pub async fn call<'a>(self, arguments: impl Into<Arguments<'a>>) -> Run {
        let log = AuditLog::default();
        let progress = Arc::<Mutex<Vec<_>>>::default();
        let registry = self
            .builder
            .audit(log.clone())
            .build()
            .unwrap_or_else(|error| panic!("{error}"));
        let session = registry.session_for(self.caller);
        session.store(self.context);
        let heard = progress.clone();
        let request = Request::new(self.name, arguments).with_origin(self.origin);
        let outcome = session
            .send(
                request.with_events(move |Event::Progress { progress, .. }| {
                    lock(&heard).push(progress)
                }),
            )
            .await;
        Run {
            outcome,
            session,
            progress: std::mem::take(&mut lock(&progress)),
            records: log.records(),
        }
    }
}

impl std::fmt::Debug for Fixture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fixture")
            .field("tool", &self.name)
            .field("caller", &self.caller)
            .finish_non_exhaustive()
    }
}

/// All that came of a [`Fixture`]'s call.
#[derive(Debug)]
pub struct Run {
    outcome: Outcome,
    session: Session,
    progress: Vec<Progress>,
    records: Vec<Record>,
}

impl Run {
    /// How the call ended.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The session, with the values and artifacts that the call left in it.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The progress that was reported, in order.
    pub fn progress(&self) -> &[Progress] {
        &self.progress
    }

    /// The records of the calls that the tool made, and last its own.
    pub fn records(&self) -> &[Record] {
        &self.records
    }
}

/// An audit sink that keeps every record in memory, without limit. Clones share the records.
#[derive(Clone, Debug, Default)]
pub struct AuditLog(Arc<Mutex<Vec<Record>>>);

impl AuditLog {
    /// The records of the calls that have ended, in that order.
    pub fn records(&self) -> Vec<Record> {
        lock(&self.0).clone()
    }
}

impl AuditSink for AuditLog {
    fn end(&self, record: Record) -> StoreFuture<'static, ()> {
        lock(&self.0).push(record);
        Box::pin(async { Ok(()) })
    }
}
