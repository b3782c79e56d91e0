//! The commands, through the program `desk`.

mod agent;
#[cfg(target_os = "linux")]
mod lambdas;
mod limits;
mod login;
mod mounts;
mod postgres;
mod terminal;
mod traces;
mod transcripts;
