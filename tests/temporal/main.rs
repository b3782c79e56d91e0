//! Tasks on a real Temporal server, with workers in processes of their own: `scripts/test temporal`.

mod commands;
mod deaths;
mod long_work;
#[allow(
    dead_code,
    unused_imports,
    reason = "the agent's own tests use the rest"
)]
#[path = "../agent/mock/mod.rs"]
mod mock;
mod reaching;
mod refusals;
mod road;
mod site;
