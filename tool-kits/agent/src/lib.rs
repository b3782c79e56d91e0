//! Lets a model use your tools: OpenAI, Anthropic, Gemini, or a server that speaks as one of them.
//!
//! ```no_run
//! /// Get the current weather for a city.
//! #[toolwright::tool(read_only)]
//! async fn get_weather(city: String) -> String {
//!     format!("It is sunny in {city}.")
//! }
//!
//! # #[cfg(not(feature = "client-no-provider"))] fn main() {}
//! # #[cfg(feature = "client-no-provider")]
//! # #[tokio::main] async fn main() -> Result<(), toolwright_agent::Error> {
//! let answer = toolwright_agent::run_agent("What is the weather in Oslo?", [get_weather_tool()]).await?;
//! println!("{answer}");
//! # Ok(()) }
//! ```
//!
//! | To | See |
//! |---|---|
//! | set instructions, a model and limits | [`Agent`], [`Provider`] |
//! | hear events, cancel, or ask for a typed answer | [`Run`], [`Answer`] |
//! | talk on, save and resume | [`Conversation`], [`Transcript`] |
//! | test an agent | [`Script`], [`Recording`], [`Replay`] |
//! | see whether a model picks the right tools | [`Eval`] |
//! | keep your own client and loop | [`Protocol::answer`] |
//! | plug in another provider or HTTP client | [`Model`], [`Transport`] |
//!
//! The default feature `client` has an HTTP client built in. `transport` alone has [`Provider`] over a
//! client of yours. With neither, nothing here depends on HTTP. `client-no-provider` is `client`
//! without aws-lc. `tracing` adds a span for each run and each request.

mod agent;
mod answer;
mod attachment;
mod conversation;
mod error;
mod eval;
mod event;
mod malformed;
mod message;
mod model;
mod omissions;
mod protocol;
#[cfg(feature = "transport")]
mod provider;
mod recording;
mod result;
mod run;
mod script;
#[cfg(feature = "tracing")]
mod span;
mod transcript;
mod turn;
mod usage;

use toolwright::BoxFuture;

#[cfg(feature = "client-no-provider")]
pub use agent::run_agent;
pub use agent::{Agent, Tools};
pub use answer::{Answer, Stop};
pub use attachment::Attachment;
pub use conversation::Conversation;
pub use error::{Error, ErrorKind};
pub use eval::{Case, Eval, Report, Score};
pub use event::Event;
pub use message::{Message, Prompt};
pub use model::{Model, Query, ToolChoice};
pub use protocol::{Exchange, Protocol};
#[cfg(feature = "transport")]
pub use provider::{Body, Provider, Transport};
pub use recording::{Recording, Replay};
pub use result::CallResult;
pub use run::Run;
pub use script::Script;
pub use transcript::Transcript;
pub use turn::{Finish, ToolCall, Turn};
pub use usage::Usage;

/// The head of someone else's text, for quoting it.
fn clip(text: &str, most_bytes: usize) -> String {
    let head = &text[..text.floor_char_boundary(most_bytes)];
    format!("{head}{}", if head.len() < text.len() { "…" } else { "" })
}
