//! Asks the model for a turn, and changes what is sent until its provider takes it.

use std::future::pending;
use std::time::Duration;

use tokio::time::sleep_until;

use super::driver::{Driver, MOST_REPEATS};
use crate::error::Refused;
use crate::malformed::Flaw;
use crate::omissions::Omissions;
use crate::{Error, ErrorKind, Event, Finish, Message, Query, ToolChoice, Turn};

/// How often one request is made smaller. Each time takes about a third.
const MOST_REDUCTIONS: usize = 32;

impl Driver<'_> {
    /// The model's next turn, or `None` if that was interrupted or must be asked for again.
    pub(super) async fn ask(&mut self) -> Result<Option<Turn>, Error> {
        let reply = self.respond_within_limits().await;
        if let Ok(None) = reply {
            self.keep_unfinished_text();
        }
        let shown = self.reported_text.take();
        let Some(turn) = reply? else { return Ok(None) };
        self.turns += 1;
        self.usage += turn.usage;
        self.conversation.transcript.0.usage += turn.usage;

        let Some(flaw) = Flaw::of(&turn, &|name| self.is_tool(name)) else {
            self.malformed_turns = 0;
            if shown.is_empty() && !turn.text.is_empty() {
                self.options.events.emit(|| Event::Text(turn.text.clone()));
            }
            return Ok(Some(turn));
        };
        self.malformed_turns += 1;
        if self.malformed_turns > MOST_REPEATS {
            return Err(flaw.error());
        }
        self.options
            .events
            .emit(|| Event::retry(&flaw.error(), Duration::ZERO));
        if let Some(notice) = flaw.notice() {
            self.conversation.transcript.push(Message::Notice(notice));
        }
        Ok(None)
    }

    /// The model must see what the person saw, or "go on" would make it start again.
    pub(super) fn keep_unfinished_text(&mut self) {
        let text = self.reported_text.take();
        if !text.trim().is_empty() {
            self.text.clone_from(&text);
            self.conversation
                .transcript
                .push(Message::Turn(Turn::new(text).with_finish(Finish::CutOff)));
        }
    }

    fn is_tool(&self, name: &str) -> bool {
        self.tools
            .iter()
            .chain(self.conversation.session.tools())
            .any(|tool| tool.spec().name() == name)
    }

    /// What is left out is kept so only once the provider has taken the request.
    async fn respond_within_limits(&mut self) -> Result<Option<Turn>, Error> {
        let mut omissions = self.conversation.transcript.0.omissions.clone();
        let mut reductions = 0;
        loop {
            let mut error = match self.respond(&omissions).await {
                Ok(None) => return Ok(None),
                Ok(turn) => {
                    self.conversation.transcript.0.omissions = omissions;
                    return Ok(turn);
                }
                Err(error) => error,
            };
            if error.0.refused == Some(Refused::ForcedCall) && self.tool_choice().demands_call() {
                self.can_force_calls = false;
                self.conversation
                    .transcript
                    .push(Message::Notice(self.demand_for_call()));
                continue;
            }
            let messages = self.conversation.transcript.messages();
            let change = if error.kind() == ErrorKind::TooLong {
                omissions.shorten(messages).map(str::to_owned)
            } else if error.0.refused == Some(Refused::PerhapsMedia) {
                omissions
                    .leave_out_media(messages)
                    .map(|names| format!("the model is not shown {names}"))
            } else {
                None
            };
            reductions += 1;
            let Some(change) = change.filter(|_| reductions <= MOST_REDUCTIONS) else {
                if error.kind() == ErrorKind::TooLong {
                    error.0.message.push_str("; send a shorter prompt, declare fewer tools, or give the model a larger context");
                }
                return Err(error);
            };
            error.0.message.push_str(&format!("; so {change}"));
            self.reported_text.take();
            self.options
                .events
                .emit(|| Event::retry(&error, Duration::ZERO));
        }
    }

    async fn respond(&self, omissions: &Omissions) -> Result<Option<Turn>, Error> {
        let messages = omissions.apply(self.conversation.transcript.messages(), self.reader.name());
        let reader = omissions.has_shortened().then_some(&self.reader.0);
        let with_reader = |tools: &[_]| tools.iter().chain(reader).cloned().collect::<Vec<_>>();
        let searchable_tools = self.searchable_tools.as_deref().map(with_reader);
        let query = Query {
            instructions: self.instructions.as_deref(),
            messages: &messages,
            tools: &with_reader(&self.tools),
            searchable_tools: searchable_tools.as_deref(),
            tool_choice: self.tool_choice(),
            tokens_left: self.tokens_left(),
            events: &self.options.events,
            reported_text: &self.reported_text,
        };
        let time_is_up = async {
            match self.deadline {
                Some(deadline) => sleep_until(deadline).await,
                None => pending().await,
            }
        };
        tokio::select! {
            turn = self.conversation.agent.model.respond(&query) => turn.map(Some),
            () = self.options.cancellation.cancelled() => Ok(None),
            () = time_is_up => Ok(None),
        }
    }

    fn tool_choice(&self) -> &ToolChoice {
        let choice = &self.conversation.agent.tool_choice;
        if choice.demands_call() && !(self.can_force_calls && self.owes_call()) {
            &ToolChoice::Auto
        } else {
            choice
        }
    }

    /// A demand that held for every turn would never let the model answer.
    pub(super) fn owes_call(&self) -> bool {
        let messages = self.conversation.transcript.messages().iter().rev();
        let since_prompt = messages.take_while(|message| !matches!(message, Message::Prompt(_)));
        let mut calls = since_prompt.flat_map(|message| match message {
            Message::Turn(turn) => turn.calls(),
            _ => &[],
        });
        match &self.conversation.agent.tool_choice {
            ToolChoice::Tool(name) if !self.can_force_calls => {
                !calls.any(|call| super::is_call_of(call.tool(), name))
            }
            choice => choice.demands_call() && calls.next().is_none(),
        }
    }

    pub(super) fn demand_for_call(&self) -> String {
        match &self.conversation.agent.tool_choice {
            ToolChoice::Tool(name) => format!("You must call `{name}` before you answer."),
            _ => "You must call a tool before you answer.".to_owned(),
        }
    }
}
