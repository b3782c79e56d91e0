//! The loop: ask the model, make its calls, and give it their results, until something stops it.

use std::collections::HashMap;
use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use toolwright::{Outcome, Request, Tool};

use super::Options;
use super::relay::Relay;
use super::typed::Finisher;
use crate::result::{forbidden, interrupted, spent_approval, withheld};
use crate::{
    Answer, CallResult, Conversation, Error, ErrorKind, Event, Finish, Message, Prompt, Query,
    Stop, ToolCall, ToolChoice, Turn, Usage,
};

/// How often in a run the model is asked again after a garbled turn, or for a typed answer.
const MOST_REPEATS: u32 = 2;
const GO_ON: &str = "Your last reply was cut off. Go on from where it stopped.";

pub(super) struct Driver<'a> {
    conversation: &'a mut Conversation,
    options: Options,
    finisher: Option<Finisher>,
    relay: Option<Relay>,
    instructions: Option<String>,
    /// Also those that lack their context now: a list that changed would void caches and signatures.
    tools: Vec<Tool>,
    deadline: Option<Instant>,
    turns: u32,
    garbled_turns: u32,
    demands: u32,
    text: String,
    usage: Usage,
    calls: Vec<(ToolCall, Outcome)>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(
        conversation: &'a mut Conversation,
        options: Options,
        finisher: Option<Finisher>,
    ) -> Self {
        let agent = &conversation.agent;
        let instructions = agent
            .instructions
            .clone()
            .into_iter()
            .chain(finisher.as_ref().map(Finisher::demand));
        let relay = Relay::of(&conversation.session);
        let own = relay
            .iter()
            .map(|relay| &relay.0)
            .chain(finisher.as_ref().map(|finisher| &finisher.tool));
        Self {
            instructions: instructions.reduce(|own, demand| format!("{own}\n\n{demand}")),
            tools: conversation
                .session
                .tools()
                .filter(|tool| !tool.spec().is_deferred())
                .chain(own)
                .cloned()
                .collect(),
            relay,
            deadline: agent
                .time_limit
                .and_then(|limit| Instant::now().checked_add(limit)),
            turns: 0,
            garbled_turns: 0,
            demands: 0,
            text: String::new(),
            usage: Usage::default(),
            calls: Vec::new(),
            conversation,
            options,
            finisher,
        }
    }

    pub(super) async fn run(mut self, prompt: Option<Prompt>) -> Result<Answer, Error> {
        let ended = self.until_stopped(prompt).await;
        let transcript = self.conversation.transcript.clone();
        let session = self.conversation.session.clone();
        match ended {
            Ok(stop) => {
                let Self {
                    text, usage, calls, ..
                } = self;
                let value = None;
                Ok(Answer {
                    text,
                    stop,
                    usage,
                    calls,
                    transcript,
                    session,
                    value,
                })
            }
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

    fn interruption(&self) -> Option<Stop> {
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
        (self.turns >= self.conversation.agent.turn_limit)
            .then_some(Stop::TurnLimit)
            .or(is_spent.then_some(Stop::TokenLimit))
    }

    fn tokens_left(&self) -> Option<u64> {
        self.conversation
            .agent
            .token_limit
            .map(|limit| limit.saturating_sub(self.usage.total()))
    }

    /// The model's next turn, or `None` if that was interrupted or must be asked for again.
    async fn ask(&mut self) -> Result<Option<Turn>, Error> {
        let Conversation {
            agent, transcript, ..
        } = &*self.conversation;
        // A demand that held for every turn would never let the model answer.
        let mut since_prompt = transcript
            .messages()
            .iter()
            .rev()
            .take_while(|message| !matches!(message, Message::Prompt(_)));
        let has_called = since_prompt.any(|message| matches!(message, Message::Results(_)));
        let query = Query {
            instructions: self.instructions.as_deref(),
            messages: transcript.messages(),
            tools: &self.tools,
            tool_choice: if has_called && agent.tool_choice != ToolChoice::None {
                &ToolChoice::Auto
            } else {
                &agent.tool_choice
            },
            tokens_left: self.tokens_left(),
            events: &self.options.events,
            has_reported_text: AtomicBool::new(false),
        };
        let time_is_up = async {
            match self.deadline {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        let turn = tokio::select! {
            turn = agent.model.respond(&query) => turn?,
            () = self.options.cancellation.cancelled() => return Ok(None),
            () = time_is_up => return Ok(None),
        };
        let garbled = (turn.finish == Finish::Garbled).then(|| {
            Error::bad_reply(
                "the provider says that the model's turn is malformed; simplify the tools' schemas",
            )
        });
        match &garbled {
            Some(cause) if self.garbled_turns < MOST_REPEATS => {
                query.report_retry(cause, Duration::ZERO)
            }
            None if !query.has_reported_text.load(Relaxed) => query.report_text(&turn.text),
            _ => {}
        }
        self.turns += 1;
        self.usage += turn.usage;
        self.conversation.transcript.0.usage += turn.usage;
        let Some(cause) = garbled else {
            return Ok(Some(turn));
        };
        self.garbled_turns += 1;
        if self.garbled_turns > MOST_REPEATS {
            Err(cause)
        } else {
            Ok(None)
        }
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
        let finisher = match (finish, &self.finisher) {
            (Finish::CutOff, _) => return Ok(Some(Stop::TokenLimit)),
            (Finish::Refused, _) => return Ok(Some(Stop::Refusal)),
            (Finish::Paused | Finish::Garbled, _) => return Ok(None),
            (Finish::Complete, Some(finisher)) if !finisher.accepts_text(&self.text).await => {
                finisher
            }
            (Finish::Complete, _) => return Ok(Some(Stop::Done)),
        };
        self.demands += 1;
        if self.demands > MOST_REPEATS {
            let message = format!(
                "the model keeps answering in text, and does not call `{}`; use one that is better with tools",
                finisher.name()
            );
            return Err(Error::new(ErrorKind::NoAnswer, message));
        }
        self.conversation
            .transcript
            .push(Message::Notice(finisher.demand()));
        Ok(None)
    }

    /// Makes the calls at these positions of the last turn, all at once.
    async fn make_calls(&mut self, positions: Vec<usize>) -> Result<Option<Stop>, Error> {
        let Some((turn, _)) = self.conversation.transcript.open_turn() else {
            return Ok(None);
        };
        let mut calls = turn.calls.clone();
        let mut refusals = HashMap::new();
        for &position in &positions {
            match self
                .relay
                .as_ref()
                .map(|relay| relay.unwrap(&calls[position]))
            {
                Some(Ok(inner)) => calls[position] = inner,
                Some(Err(refusal)) => drop(refusals.insert(position, Outcome::from(refusal))),
                None => {}
            }
        }
        let is_final = |position: &usize| {
            self.finisher
                .as_ref()
                .is_some_and(|finisher| finisher.is_called(calls[*position].tool()))
        };
        let (finals, mut ordinary): (Vec<_>, Vec<_>) =
            positions.iter().copied().partition(is_final);
        let mut keys = HashMap::new();
        for &position in &positions {
            keys.insert(position, self.open(position, &calls[position]));
        }
        if let Some(save) = self
            .options
            .checkpoint
            .as_mut()
            .filter(|_| !positions.is_empty())
        {
            let saved = save(self.conversation.transcript.clone()).await;
            saved.map_err(|cause| { let message = format!("no call of this turn was made, because the conversation cannot be saved: {cause}");
Error::new(ErrorKind::Checkpoint, message).with_source(cause) })?;
        }
        for &position in &positions {
            self.options.events.emit(|| Event::CallStarted {
                call: calls[position].clone(),
            });
        }
        let mut ended = Vec::new();
        // Some servers have no tool choice.
        let is_banned = self.conversation.agent.tool_choice == ToolChoice::None;
        for position in
            ordinary.extract_if(.., |position| is_banned || refusals.contains_key(position))
        {
            ended.push(self.end(
                position,
                &calls,
                refusals.get(&position).cloned().unwrap_or_else(forbidden),
            ));
        }
        let request = |position: &usize| {
            let request = self.request(&calls[*position]);
            match &keys[position] {
                Some(key) => request.with_idempotency_key(key),
                None => request,
            }
        };
        let mut batch = self
            .conversation
            .session
            .send_each(ordinary.iter().map(request));
        while let Some((index, outcome)) = batch.next().await {
            ended.push(self.end(ordinary[index], &calls, outcome));
        }
        let mut is_answered = false;
        for position in finals {
            let (call, Some(finisher)) = (&calls[position], &self.finisher) else {
                continue;
            };
            let outcome = finisher
                .receive(call.tool(), call.arguments(), calls.len() == 1)
                .await;
            is_answered = !outcome.is_error();
            ended.push(self.end(position, &calls, outcome));
        }
        let is_waiting = ended
            .iter()
            .any(|(_, outcome)| outcome.approval_id().is_some());
        ended.sort_by_key(|(position, _)| *position);
        self.calls.extend(
            ended
                .into_iter()
                .map(|(position, outcome)| (calls[position].clone(), outcome)),
        );
        Ok(is_answered
            .then_some(Stop::Done)
            .or(self.interruption())
            .or(is_waiting.then_some(Stop::Approval)))
    }

    /// Marks a call as under way. One that will outlive this process gets a key, or keeps the one that it has.
    fn open(&mut self, position: usize, call: &ToolCall) -> Option<String> {
        let earlier = self.conversation.transcript.open_turn()?.1[position]
            .task_key
            .take();
        self.record(position, &interrupted());
        let policy = self
            .conversation
            .session
            .registry()
            .policy_of(call.tool().trim().rsplit('.').next()?)?;
        let key = policy
            .is_remote()
            .then(|| earlier.unwrap_or_else(|| toolwright_common::random_hex(16)))?;
        self.conversation.transcript.open_turn()?.1[position].task_key = Some(key.clone());
        Some(key)
    }

    fn request(&self, call: &ToolCall) -> Request {
        let mut request = Request::new(call.tool(), call.arguments())
            .with_provider_call_id(call.id())
            .with_origin(self.conversation.agent.origin.clone())
            .with_cancellation(self.options.cancellation.clone());
        if let Some(deadline) = self.deadline {
            request = request.with_deadline(deadline);
        }
        if let Some(sink) = self.options.events.0.clone() {
            request = request.with_events(move |event| sink(Event::Tool(event)));
        }
        if let Some(approver) = self.options.approver.clone() {
            request = request.with_approver(move |approval| approver(approval));
        }
        request
    }

    fn end(&mut self, position: usize, calls: &[ToolCall], outcome: Outcome) -> (usize, Outcome) {
        self.record(position, &outcome);
        self.options.events.emit(|| Event::CallEnded {
            call: calls[position].clone(),
            outcome: outcome.clone(),
        });
        (position, outcome)
    }

    fn record(&mut self, position: usize, outcome: &Outcome) {
        let Conversation {
            transcript,
            session,
            ..
        } = &mut *self.conversation;
        transcript.0.announced.extend(
            outcome
                .artifacts()
                .iter()
                .map(|artifact| artifact.id().to_owned()),
        );
        if let Some((turn, results)) = transcript.open_turn() {
            results[position] = CallResult::new(&turn.calls[position], outcome, session);
        }
    }
}
