//! The loop: ask the model, make its calls, and give it their results, until something stops it.

use tokio::time::Instant;
use toolwright::{Outcome, Tool};

use super::Options;
use super::failures::Failures;
use super::reader::Reader;
use super::relay::{Relay, is_tool_search};
use super::typed::Finisher;
use crate::model::ReportedText;
use crate::result::{interrupted, spent_approval, withheld};
use crate::{
    Answer, CallResult, Conversation, Error, ErrorKind, Event, Finish, Message, Prompt, Stop,
    ToolCall, ToolChoice, Turn, Usage,
};

/// How often the model is asked again after malformed turns in a row, or for what a run demands.
pub(super) const MOST_REPEATS: u32 = 2;
const GO_ON: &str = "Your last reply was cut off. Go on from where it stopped.";

pub(super) struct Driver<'a> {
    pub(super) conversation: &'a mut Conversation,
    pub(super) options: Options,
    pub(super) finisher: Option<Finisher>,
    pub(super) relay: Option<Relay>,
    pub(super) reader: Reader,
    pub(super) instructions: Option<String>,
    /// Also those that lack their context now: a list that changed would void caches and signatures.
    pub(super) tools: Vec<Tool>,
    pub(super) searchable_tools: Option<Vec<Tool>>,
    pub(super) can_force_calls: bool,
    pub(super) deadline: Option<Instant>,
    pub(super) turns: u32,
    pub(super) malformed_turns: u32,
    demands: u32,
    pub(super) failures: Failures,
    pub(super) reported_text: ReportedText,
    pub(super) text: String,
    pub(super) usage: Usage,
    pub(super) calls: Vec<(ToolCall, Outcome)>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        conversation: &'a mut Conversation,
        options: Options,
        finisher: Option<Finisher>,
    ) -> Self {
        let Conversation { agent, session, .. } = &*conversation;
        let instructions = session
            .instructions(agent.instructions.as_deref())
            .into_iter()
            .chain(finisher.as_ref().map(Finisher::demand));
        let relay = Relay::of(session);
        let final_tool = finisher.as_ref().map(|finisher| &finisher.tool);
        let declared = session.tools().filter(|tool| !tool.spec().is_deferred());
        let searchable = session.tools().filter(|tool| !is_tool_search(tool));
        Self {
            instructions: instructions.reduce(|own, demand| format!("{own}\n\n{demand}")),
            tools: declared
                .chain(relay.iter().map(|relay| &relay.0))
                .chain(final_tool)
                .cloned()
                .collect(),
            searchable_tools: relay
                .is_some()
                .then(|| searchable.chain(final_tool).cloned().collect()),
            relay,
            reader: Reader::of(session),
            can_force_calls: true,
            deadline: agent
                .time_limit
                .and_then(|limit| Instant::now().checked_add(limit)),
            turns: 0,
            malformed_turns: 0,
            demands: 0,
            failures: Failures::default(),
            reported_text: ReportedText::default(),
            text: String::new(),
            usage: Usage::default(),
            calls: Vec::new(),
            conversation,
            options,
            finisher,
        }
    }

    pub(super) async fn run(mut self, prompt: Option<Prompt>) -> Result<Answer, Error> {
        #[cfg(feature = "tracing")]
        let span = crate::span::of_run(self.conversation);
        let running = self.until_stopped(prompt);
        #[cfg(feature = "tracing")]
        let running = tracing::Instrument::instrument(running, span.clone());
        let ended = running.await;
        #[cfg(feature = "tracing")]
        {
            crate::span::record_usage(&span, self.usage);
            if let Err(error) = &ended {
                crate::span::record_error(&span, error);
            }
        }
        let transcript = self.conversation.transcript.clone();
        let session = self.conversation.session.clone();
        match ended {
            Ok(stop) => Ok(Answer {
                text: std::mem::take(&mut self.text),
                stop,
                usage: self.usage,
                calls: std::mem::take(&mut self.calls),
                transcript,
                session,
                value: None,
            }),
            Err(mut error) => {
                error.0.transcript = Some(transcript);
                Err(error)
            }
        }
    }

    async fn until_stopped(&mut self, prompt: Option<Prompt>) -> Result<Stop, Error> {
        self.check_tool_choice()?;
        let mut stop = match prompt {
            Some(prompt) => self.conversation.add_prompt(prompt).await.map(|()| None)?,
            None => self.pick_up().await?,
        };
        loop {
            if let Some(stop) = stop
                .or_else(|| self.interruption())
                .or_else(|| self.limit())
            {
                return Ok(stop);
            }
            stop = match self.ask().await? {
                Some(turn) => self.follow(turn).await?,
                None => None,
            };
        }
    }

    fn check_tool_choice(&self) -> Result<(), Error> {
        match &self.conversation.agent.tool_choice {
            ToolChoice::Tool(name) if !self.tools.iter().any(|tool| tool.spec().name() == name) => {
                Err(Error::setup(format!(
                    "the tool choice is `{name}`, and the caller has no tool of that name"
                )))
            }
            ToolChoice::Required if self.tools.is_empty() => Err(Error::setup(
                "a call is required, and the caller has no tools",
            )),
            _ => Ok(()),
        }
    }

    /// Finishes what the last run left open.
    async fn pick_up(&mut self) -> Result<Option<Stop>, Error> {
        if let Some(stop) = self.interruption() {
            return Ok(Some(stop));
        }
        let transcript = &mut self.conversation.transcript;
        if let Some((_, results)) = transcript.open_turn() {
            let waiting = results
                .iter()
                .enumerate()
                .filter_map(|(position, result)| Some((position, result.approval_id.clone()?)));
            let waiting = waiting.collect();
            let mut open: Vec<_> = (0..results.len())
                .filter(|&position| results[position].task_key.is_some())
                .collect();
            open.extend(self.still_open(waiting).await?);
            return self.make_calls(open).await;
        }
        match transcript.messages().last() {
            None => Err(Error::setup(
                "there is nothing to resume; `send` a prompt first",
            )),
            Some(Message::Turn(turn)) if turn.finish == Finish::CutOff => {
                transcript.push(Message::Notice(GO_ON.to_owned()));
                Ok(None)
            }
            Some(Message::Turn(turn)) => {
                let finish = turn.finish;
                self.text = turn.text.clone();
                self.conclude(finish).await
            }
            Some(_) => Ok(None),
        }
    }

    /// The calls whose approvals are still to be used. Another run of the same transcript may have used one.
    async fn still_open(&mut self, waiting: Vec<(usize, String)>) -> Result<Vec<usize>, Error> {
        let session = self.conversation.session.clone();
        let mut open = Vec::new();
        for (position, id) in waiting {
            let unreadable =
                |cause| Error::setup(format!("the approval {id} cannot be read: {cause}"));
            match session
                .registry()
                .approvals()
                .get(&id)
                .await
                .map_err(unreadable)?
            {
                Some(approval) if approval.is_for(session.caller()) => open.push(position),
                Some(_) => {
                    let message = "a call waits for an approval of the transcript's own caller; load it with the registry, and not with a new session";
                    return Err(Error::new(ErrorKind::Transcript, message));
                }
                None => self.record(position, &spent_approval()),
            }
        }
        Ok(open)
    }

    pub(super) fn interruption(&self) -> Option<Stop> {
        let is_late = self
            .deadline
            .is_some_and(|deadline| deadline <= Instant::now());
        self.options
            .cancellation
            .is_cancelled()
            .then_some(Stop::Cancelled)
            .or(is_late.then_some(Stop::TimeLimit))
    }

    fn limit(&self) -> Option<Stop> {
        let is_spent = self.tokens_left() == Some(0);
        let has_enough = self
            .options
            .has_enough_calls
            .as_ref()
            .is_some_and(|has_enough| has_enough(&self.calls));
        (has_enough || self.turns >= self.conversation.agent.turn_limit)
            .then_some(Stop::TurnLimit)
            .or(is_spent.then_some(Stop::TokenLimit))
    }

    pub(super) fn tokens_left(&self) -> Option<u64> {
        self.conversation
            .agent
            .token_limit
            .map(|limit| limit.saturating_sub(self.usage.total()))
    }

    /// Records a turn, and does what it asks.
    async fn follow(&mut self, mut turn: Turn) -> Result<Option<Stop>, Error> {
        let Conversation {
            transcript,
            session,
            ..
        } = &mut *self.conversation;
        turn.make_ids_unique(transcript.call_ids());
        let finish = turn.finish;
        let count = turn.calls.len();
        let withheld = withheld(turn.finish);
        let stand_in = withheld.clone().unwrap_or_else(interrupted);
        let results = turn
            .calls
            .iter()
            .map(|call| CallResult::new(call, &stand_in, session))
            .collect();
        self.text = turn.text.clone();
        self.options.events.emit(|| Event::Turn(turn.clone()));
        transcript.push(Message::Turn(turn));
        if count > 0 {
            transcript.push(Message::Results(results));
            if withheld.is_none() {
                return self.make_calls((0..count).collect()).await;
            }
        }
        self.conclude(finish).await
    }

    /// What follows a turn that has no calls to make.
    async fn conclude(&mut self, finish: Finish) -> Result<Option<Stop>, Error> {
        let demand = match (finish, &self.finisher) {
            (Finish::CutOff, _) => return Ok(Some(Stop::TokenLimit)),
            (Finish::Refused, _) => return Ok(Some(Stop::Refusal)),
            (Finish::Paused | Finish::Garbled, _) => return Ok(None),
            (Finish::Complete, _) if !self.can_force_calls && self.owes_call() => {
                self.demand_for_call()
            }
            (Finish::Complete, Some(finisher)) if !finisher.accepts_text(&self.text).await => {
                finisher.demand()
            }
            (Finish::Complete, _) => return Ok(Some(Stop::Done)),
        };
        self.demands += 1;
        if self.demands > MOST_REPEATS {
            let message = format!(
                "the model keeps answering in text, though it is told {demand:?}; use one that is better with tools"
            );
            return Err(Error::new(ErrorKind::NoAnswer, message));
        }
        self.conversation.transcript.push(Message::Notice(demand));
        Ok(None)
    }
}

/// A run that is dropped in the middle of a turn keeps its text too.
impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.keep_unfinished_text();
    }
}
