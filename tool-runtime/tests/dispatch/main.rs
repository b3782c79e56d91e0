//! The stages of a call: context, callers, policies, approval, composition, artifacts and audit.

mod approval;
mod artifacts;
mod audit;
mod cache;
mod callers;
mod checkpoints;
mod composition;
mod context;
mod keys;
mod limits;
mod pins;
mod policies;
mod questions;
mod replies;
mod spans;
mod support;
mod tenants;
