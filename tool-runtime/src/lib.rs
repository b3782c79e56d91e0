//! Put `#[tool]` on a function, and a language model can call it.
//!
//! ```
//! use toolwright::{Registry, tool};
//!
//! /// Add two numbers.
//! #[tool(read_only)]
//! async fn add(a: i64, b: i64) -> i64 {
//!     a + b
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), toolwright::BuildError> {
//! let tools = Registry::discover()?;
//! // The quoted number has one reading, so it is repaired.
//! assert_eq!(tools.call("add", r#"{"a": "2", "b": 3}"#).await.text(), "5");
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | define a tool | [`macro@tool`], [`macro@toolset`], [`derive@Tool`], [`macro@data`], [`Tool::from_fn`] |
//! | offer MCP clients more than tools | [`macro@prompt`], [`macro@resource`] |
//! | collect and call tools | [`Registry`], [`RegistryBuilder`], [`Outcome`] |
//! | act for someone, and share values between tools | [`Session`], [`Caller`], [`Call`] |
//! | ask the user | [`Call::ask`] |
//! | check arguments beyond their schema | [`Validate`], [`ToolError::with_fault`] |
//! | say more than a value | [`Reply`], [`Rich`], [`ToolError`], [`Artifacts`] |
//! | limit, approve and record calls | [`Policy`], [`Step`], [`Approvals`], [`AuditSink`] |
//! | run tools on workers, or without waiting | [`Policy::task`], [`Executor`], [`Session::start`] |
//! | declare tools to a provider | [`Dialect`] |
//! | test tools | [`testing`], [`check`], [`diff`] |
//!
//! Calls need a tokio runtime with its timer on, as `#[tokio::main]` gives.
//!
//! The features `uuid`, `chrono`, `jiff`, `time`, `url` and `decimal` make those crates' types arguments.
//! The feature `tracing` gives each call a span, and logs the causes of errors.

#[doc(hidden)]
#[path = "expansion/mod.rs"]
pub mod __private;
mod approval;
mod artifacts;
mod audit;
mod batch;
mod call;
mod caller;
mod cancellation;
mod checkpoint;
mod context;
mod dispatch;
mod handler;
mod id;
#[cfg(feature = "time")]
mod iso8601;
mod keys;
mod kind;
mod policy;
mod progress;
mod question;
mod rates;
mod registry;
mod request;
mod session;
mod step;
mod task;
pub mod testing;
mod tool;
mod trace;
mod validate;

use std::error::Error;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use approval::{Approval, ApprovalError, ApprovalStore, Approvals, Decision, Signature};
pub use artifacts::{ArtifactStore, Artifacts, read_artifact_tool};
pub use audit::{AuditSink, Record};
pub use batch::Batch;
pub use call::Call;
pub use caller::{Audience, Caller, Channel, Origin};
pub use cancellation::Cancellation;
pub use checkpoint::Checkpoint;
pub use dispatch::Next;
#[cfg(feature = "time")]
pub use iso8601::Iso8601;
pub use keys::KeyStore;
pub use kind::ToolKind;
pub use policy::{Pinned, Policy};
pub use progress::Progress;
pub use question::Question;
pub use rates::{RateStore, RateWindow};
pub use registry::{BuildError, PolicySummary, Registry, RegistryBuilder, run_tool};
pub use request::{Arguments, Event, Request};
pub use session::Session;
pub use step::Step;
pub use task::{Executor, Task, TaskAttempt, TaskFuture, TaskHandle, TaskResult, TaskState};
pub use tool::{Tool, Toolset};
pub use toolwright_core::{
    Artifact, Content, ContextKey, Declarations, Dialect, ErrorKind, Fault, Finding, Limits,
    Outcome, Part, Repair, RepairKind, Reply, Report, Rich, Schema, Secrets, Severity, Status,
    ToolError, ToolOutput, ToolSpec, UnknownDialect, check, diff, nearest,
};
#[doc = include_str!("macros/derive.md")]
pub use toolwright_macros::Tool;
#[doc = include_str!("macros/data.md")]
pub use toolwright_macros::data;
#[doc = include_str!("macros/prompt.md")]
pub use toolwright_macros::prompt;
#[doc = include_str!("macros/resource.md")]
pub use toolwright_macros::resource;
#[doc = include_str!("macros/tool.md")]
pub use toolwright_macros::tool;
#[doc = include_str!("macros/toolset.md")]
pub use toolwright_macros::toolset;
pub use trace::TraceContext;
pub use validate::Validate;
pub use {schemars, serde, serde_json};

/// Why a store or a sink could not do what it was asked.
pub type StoreError = Box<dyn Error + Send + Sync>;

/// What the methods of a store or a sink return. It must end, because a call waits for it.
pub type StoreFuture<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// What the methods of a trait return where it is used as `dyn`. Make one with `Box::pin(async move { .. })`.
pub type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// No lock here is held across a change that a panic could leave half made.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
