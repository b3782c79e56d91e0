//! The commands, through the program `desk`.

mod agent;
#[allow(
    dead_code,
    unused_imports,
    reason = "the agent's own tests use the rest"
)]
#[path = "../agent/mock/mod.rs"]
mod mock;
mod terminal;
mod transcripts;
