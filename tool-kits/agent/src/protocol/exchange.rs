//! One turn, for a program that has its own client and loop.

use std::collections::HashSet;
use std::fmt::Display;

use serde_json::Value;
use toolwright::{Channel, Origin, Outcome, Request, Session};

use super::fields::Raw;
use super::history::History;
use super::{MOST_JSON_BYTES, Protocol, parse};
use crate::malformed::Flaw;
use crate::result::withheld;
use crate::{CallResult, Error, Turn};

/// A provider's reply with its calls made, from [`Protocol::answer`].
#[derive(Clone, Debug)]
pub struct Exchange {
    turn: Turn,
    outcomes: Vec<Outcome>,
    messages: Vec<Value>,
    first_result: usize,
}

impl Protocol {
    /// Makes the calls in a provider's reply, all at once, and gives the messages to append.
    ///
    /// `reply` is the whole body of a reply that was not streamed, as text or as a [`Value`]. The
    /// calls of a turn that was cut off or refused are answered without being run. This fails, with
    /// nothing run, if the reply is an error or must be asked for again.
    pub fn answer(
        self,
        session: &Session,
        reply: impl Display,
    ) -> impl Future<Output = Result<Exchange, Error>> + Send {
        self.exchange(session, reply.to_string())
    }

    async fn exchange(self, session: &Session, reply: String) -> Result<Exchange, Error> {
        if reply.len() > MOST_JSON_BYTES {
            return Err(Error::bad_reply(format!(
                "the reply is over {MOST_JSON_BYTES} bytes; set a limit on output tokens"
            )));
        }
        let mut turn = self.read(&parse(&reply)?, self.as_str())?;
        let is_tool = |name: &str| session.registry().get(name).is_some();
        if let Some(flaw) = Flaw::of(&turn, &is_tool) {
            return Err(Error::bad_reply(format!(
                "drop this turn, and ask again: {}",
                flaw.error()
            )));
        }
        turn.make_ids_unique(HashSet::new());
        let mut history = History::new(self.writer(), self.as_str(), true);
        history.add_turn(&turn);
        let mut messages = values(history.take())?;

        let requests = turn.calls().iter().map(|call| {
            let request =
                Request::new(call.tool(), call.arguments()).with_provider_call_id(call.id());
            request.with_origin(Origin::new(Channel::Chat))
        });
        let outcomes = match withheld(turn.finish) {
            Some(outcome) => vec![outcome; turn.calls().len()],
            None => session.send_all(requests.collect::<Vec<_>>()).await,
        };
        let results: Vec<_> = turn
            .calls()
            .iter()
            .zip(&outcomes)
            .map(|(call, outcome)| CallResult::new(call, outcome, session))
            .collect();
        history.add_results(&results);
        let first_result = messages.len();
        messages.extend(values(history.take())?);
        Ok(Exchange {
            turn,
            outcomes,
            messages,
            first_result,
        })
    }
}

fn values(messages: Vec<Raw>) -> Result<Vec<Value>, Error> {
    let values: Result<_, _> = messages
        .iter()
        .map(|message| serde_json::from_str(message.get()))
        .collect();
    values.map_err(|cause| {
        Error::bad_reply(format!("the reply cannot be read: {cause}")).with_source(cause)
    })
}

impl Exchange {
    /// All that there is to append: the model's turn, and then its results.
    ///
    /// The turn is as it came, but for what the provider would refuse to take back, such as an empty
    /// call id or arguments that are not JSON.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The results alone, for when the provider keeps the conversation. Empty once the model has answered.
    pub fn results(&self) -> &[Value] {
        &self.messages[self.first_result..]
    }

    /// What the model said, how it ended and what it cost.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// One outcome for each of the turn's calls, in order.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }
}
