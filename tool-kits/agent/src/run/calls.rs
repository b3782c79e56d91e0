//! Makes a turn's calls, and records their results.

use std::collections::HashMap;

use toolwright::{Outcome, Request};

use super::driver::Driver;
use super::is_call_of;
use crate::result::{forbidden, interrupted};
use crate::{CallResult, Conversation, Error, ErrorKind, Event, Stop, ToolCall, ToolChoice};

impl Driver<'_> {
    /// Makes the calls at these positions of the last turn, all at once.
    pub(super) async fn make_calls(
        &mut self,
        positions: Vec<usize>,
    ) -> Result<Option<Stop>, Error> {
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
                .is_some_and(|finisher| is_call_of(calls[*position].tool(), finisher.name()))
        };
        let (finals, mut ordinary): (Vec<_>, Vec<_>) =
            positions.iter().copied().partition(is_final);
        let mut keys = HashMap::new();
        for &position in &positions {
            keys.insert(position, self.open(position, &calls[position]));
        }
        if !positions.is_empty() {
            self.save_checkpoint().await?;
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
        let readings: Vec<_> = ordinary
            .extract_if(.., |position| {
                is_call_of(calls[*position].tool(), self.reader.name())
            })
            .collect();
        for position in readings {
            let outcome = self
                .reader
                .read(&calls[position], &self.conversation.transcript)
                .await;
            ended.push(self.end(position, &calls, outcome));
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
        let made: Vec<_> = ended
            .into_iter()
            .map(|(position, outcome)| (calls[position].clone(), outcome))
            .collect();
        let is_stuck = self.failures.is_stuck_after(&made);
        self.calls.extend(made);
        Ok(is_answered
            .then_some(Stop::Done)
            .or(self.interruption())
            .or(is_waiting.then_some(Stop::Approval))
            .or(is_stuck.then_some(Stop::RepeatedFailure)))
    }

    async fn save_checkpoint(&mut self) -> Result<(), Error> {
        let Some(save) = &mut self.options.checkpoint else {
            return Ok(());
        };
        save(self.conversation.transcript.clone()).await.map_err(|cause| {
        let message = format!("no call of this turn was made, because the conversation cannot be saved: {cause}");
        Error::new(ErrorKind::Checkpoint, message).with_source(cause)
    })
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
        if let Some(asker) = self.options.asker.clone() {
            request = request.with_asker(move |question| asker(question));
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

    pub(super) fn record(&mut self, position: usize, outcome: &Outcome) {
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
