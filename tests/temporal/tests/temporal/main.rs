//! Tasks on a real Temporal server, with workers in processes of their own: `scripts/test temporal`.

mod commands;
mod deaths;
mod listing;
mod long_work;
mod reaching;
mod refusals;
mod site;
mod stages;
