//! The agent, against a scripted model and against mocks of the four protocols.

mod conversations;
mod deferred;
mod evals;
mod failures;
mod going_on;
mod limits;
mod loops;
mod malformed;
mod media;
mod oracles;
mod own_client;
mod quirks;
mod repeats;
mod replays;
mod requests;
mod streams;
mod support;
mod typed;
