//! The limits of one run.

use std::time::{Duration, Instant};

use toolwright::Call;

use crate::error::Result;
use crate::value::Value;

const MOST_STEPS: u64 = 10_000_000;
pub(crate) const MOST_BYTES: usize = 64 << 20;
pub(crate) const MOST_TEXT_BYTES: usize = 8 << 20;
const MOST_DEPTH: usize = 64;
/// Without a call, whose timeout would apply.
const TIME: Duration = Duration::from_secs(30);
/// A step counts as a kibibyte of work.
const WORK_BETWEEN_CHECKS: usize = 4 << 20;

pub(crate) struct Budget<'a> {
    call: Option<&'a Call>,
    /// The clock is first read when a run turns out to be long.
    start: Option<Instant>,
    steps: u64,
    work: usize,
    held: usize,
}

impl<'a> Budget<'a> {
    pub(crate) fn new(call: Option<&'a Call>) -> Self {
        Self {
            call,
            start: None,
            steps: 0,
            work: 0,
            held: 0,
        }
    }

    #[inline]
    pub(crate) fn step(&mut self) -> Result<()> {
        self.steps += 1;
        self.work(1 << 10)
    }

    /// For work on this many bytes.
    #[inline]
    pub(crate) fn work(&mut self, bytes: usize) -> Result<()> {
        self.work = self.work.saturating_add(bytes);
        if self.work < WORK_BETWEEN_CHECKS {
            Ok(())
        } else {
            self.check()
        }
    }

    #[cold]
    pub(crate) fn check(&mut self) -> Result<()> {
        self.work = 0;
        match self.call {
            _ if self.steps > MOST_STEPS => Err(
                "the template passed its limit of 10 million steps; make its loops shorter".into(),
            ),
            Some(call) if call.is_cancelled() => Err("the call has ended".into()),
            None if self.start.get_or_insert_with(Instant::now).elapsed() > TIME => {
                Err("the template passed its time limit of 30 seconds".into())
            }
            _ => Ok(()),
        }
    }

    /// Of a value that has just been made.
    pub(crate) fn admit(&mut self, value: &Value) -> Result<()> {
        if let Value::Text(text) = value {
            check_text(text.len())?;
        }
        if value.depth() > MOST_DEPTH {
            return Err(format!(
                "a value passed the limit of {MOST_DEPTH} lists or dictionaries inside each other"
            )
            .into());
        }
        check_bytes(value.weight()).and_then(|()| self.work(value.weight()))
    }

    pub(crate) fn hold(&mut self, bytes: usize) -> Result<()> {
        self.held = self.held.saturating_add(bytes);
        check_bytes(self.held)
    }

    pub(crate) fn release(&mut self, bytes: usize) {
        self.held = self.held.saturating_sub(bytes);
    }
}

pub(crate) fn check_bytes(bytes: usize) -> Result<()> {
    if bytes > MOST_BYTES {
        Err("the template passed its memory limit of 64 MiB; keep fewer rows or items".into())
    } else {
        Ok(())
    }
}

pub(crate) fn check_text(bytes: usize) -> Result<()> {
    if bytes > MOST_TEXT_BYTES {
        Err("a text or the output passed the limit of 8 MiB".into())
    } else {
        Ok(())
    }
}
