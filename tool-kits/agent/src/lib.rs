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
//! | test an agent | [`Script`] |
//! | keep your own client and loop | [`Protocol::answer`] |
//! | plug in another provider or HTTP client | [`Model`], [`Transport`] |
//!
//! The default feature `client` has an HTTP client built in. `transport` alone has [`Provider`] over a
//! client of yours. With neither, nothing here depends on HTTP. `client-no-provider` is `client`
//! without aws-lc.

mod agent;
mod answer;
mod attachment;
mod conversation;
mod error;
mod event;
mod message;
mod model;
mod protocol;
#[cfg(feature = "transport")]
mod provider;
mod result;
mod run;
mod script;
mod transcript;
mod turn;

use toolwright::BoxFuture;

#[cfg(feature = "client-no-provider")]
pub use agent::run_agent;
pub use agent::{Agent, Tools};
pub use answer::{Answer, Stop};
pub use attachment::Attachment;
pub use conversation::Conversation;
pub use error::{Error, ErrorKind};
pub use event::Event;
pub use message::{Message, Prompt};
pub use model::{Model, Query, ToolChoice};
pub use protocol::{Exchange, Protocol};
#[cfg(feature = "transport")]
pub use provider::{Body, Provider, Transport};
pub use result::CallResult;
pub use run::Run;
pub use script::Script;
pub use transcript::Transcript;
pub use turn::{Finish, ToolCall, Turn, Usage};

/// The head of someone else's text, for quoting it.
fn clip(text: &str, most_bytes: usize) -> String {
    let head = &text[..text.floor_char_boundary(most_bytes)];
    format!("{head}{}", if head.len() < text.len() { "…" } else { "" })
}
