//! Shows an agent's run as it happens.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use toolwright::Cancellation;
use toolwright_agent::{ErrorKind, Event};

use crate::screen;

const SHOWN_ERROR_CHARACTERS: usize = 300;

pub(crate) struct Narrator {
    is_quiet: bool,
    /// A script cannot be told that text is void, so it is given each turn only once that is whole.
    held_text: Option<Mutex<String>>,
    is_mid_line: AtomicBool,
    cancellation: Cancellation,
}

impl Narrator {
    pub(crate) fn new(is_quiet: bool, cancellation: Cancellation) -> Self {
        let held_text = (!std::io::stdout().is_terminal()).then(Mutex::default);
        Self {
            is_quiet,
            held_text,
            is_mid_line: AtomicBool::new(false),
            cancellation,
        }
    }

    /// A call's arguments are not shown, because they may hold a secret. `history` has them masked.
    pub(crate) fn tell(&self, event: Event) {
        match event {
            Event::Text(text) => match &self.held_text {
                Some(held) => held
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .push_str(&text),
                None => self.write(&text),
            },
            Event::Turn(_) => self.end_turn(true),
            // If the server stays down, the error says all this once.
            Event::Retry {
                cause,
                kind: ErrorKind::Connection,
                ..
            } if !self.is_mid_line.load(Relaxed) => {
                self.end_turn(false);
                screen::spin(&format!("asking again: {cause}"));
            }
            Event::Retry { cause, .. } => {
                self.end_turn(false);
                screen::remark(format!("[asking again: {cause}]"));
            }
            Event::CallStarted { call, .. } => screen::spin(call.tool()),
            Event::Tool(event) => screen::show_event(event),
            Event::CallEnded { call, outcome, .. } => {
                let said = match outcome.error() {
                    Some(error) => format!(
                        "{}: {:.SHOWN_ERROR_CHARACTERS$}",
                        error.kind(),
                        error.message()
                    ),
                    None => outcome.status().as_str().to_owned(),
                };
                screen::remark(format!("[{}: {said}]", call.tool()));
                screen::show_extras(&outcome);
            }
            _ => {}
        }
    }

    /// A run can end in the middle of the model's text too. Text that does not stand is dropped if it was held.
    pub(crate) fn end_turn(&self, text_stands: bool) {
        if let Some(held) = &self.held_text {
            let text = std::mem::take(&mut *held.lock().unwrap_or_else(PoisonError::into_inner));
            if text_stands && !text.is_empty() {
                self.write(&text);
            }
        }
        if self.is_mid_line.load(Relaxed) {
            self.write("\n");
        }
    }

    fn write(&self, text: &str) {
        if !self.is_quiet {
            self.is_mid_line.store(!text.ends_with('\n'), Relaxed);
            // Nobody reads on, so no more is spent.
            if screen::write(text).is_err() {
                self.cancellation.cancel();
            }
        }
    }
}
