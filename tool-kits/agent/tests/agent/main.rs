//! The agent, against a scripted model and against mocks of the four protocols.

mod conversations;
mod failures;
mod loops;
mod media;

mod limits;
mod oracles;
mod own_client;
mod requests;
mod streams;
mod support;
mod typed;
