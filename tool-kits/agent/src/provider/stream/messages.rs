use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::arguments::Arguments;
use super::{Assembler, overlay};
use crate::protocol::fields::{Fields, Raw, raw};
use crate::protocol::{MOST_ITEMS, too_many_items};
use crate::{Error, Query};

#[derive(Default)]
pub(super) struct Messages {
    message: Fields,
    usage: Fields,
    /// By index, and then by arrival, since some servers give every block one index.
    blocks: BTreeMap<(u64, usize), Block>,
}

#[derive(Default)]
struct Block {
    start: Fields,
    /// What deltas have added to each member.
    added: BTreeMap<&'static str, String>,
    arguments: Arguments,
    citations: Vec<Raw>,
}

impl Assembler for Messages {
    fn accept(&mut self, event: Fields, query: &Query<'_>) -> Result<bool, Error> {
        match event.text("type").as_str() {
            "message_start" => {
                self.message = event.object("message");
                self.usage = self.message.object("usage");
            }
            "content_block_start" if self.blocks.len() == MOST_ITEMS => {
                return Err(too_many_items());
            }
            "content_block_start" => {
                let start = event.object("content_block");
                query.report_text(&start.text("text"));
                self.blocks.insert(
                    (event.count("index"), self.blocks.len()),
                    Block {
                        start,
                        ..Block::default()
                    },
                );
            }
            "content_block_delta" => {
                let lost = || Error::bad_reply("the reply adds to a block that it never started");
                let index = event.count("index");
                let mut at_index = self.blocks.range_mut((index, 0)..=(index, usize::MAX));
                let (_, block) = at_index.next_back().ok_or_else(lost)?;
                block.add(&event.object("delta"), query);
            }
            "message_delta" => {
                overlay(&mut self.message, event.object("delta"));
                overlay(&mut self.usage, event.object("usage"));
            }
            "message_stop" => return Ok(true),
            _ => {}
        }
        Ok(false)
    }

    fn finish(self: Box<Self>, is_over: bool) -> Option<Fields> {
        if self.message.raw("stop_reason").is_none() && !is_over {
            return None;
        }
        let blocks: Vec<_> = self.blocks.into_values().map(Block::finish).collect();
        Some(
            self.message
                .with("content", &blocks)
                .with("usage", &self.usage),
        )
    }
}

impl Block {
    fn add(&mut self, delta: &Fields, query: &Query<'_>) {
        query.report_text(&delta.text("text"));
        query.report_thinking(&delta.text("thinking"));
        self.citations.extend(delta.0.get("citation").cloned());
        self.arguments.push(&delta.text("partial_json"));
        for key in ["text", "thinking", "signature", "content"] {
            if let Some(text) = delta.get::<String>(key) {
                self.added.entry(key).or_default().push_str(&text);
            }
        }
    }

    fn finish(mut self) -> Fields {
        // A call without arguments streams nothing. Text that is not JSON stays text, for the model to fix.
        let json = self.arguments.finish();
        if !json.trim().is_empty() {
            self.start.set(
                "input",
                &RawValue::from_string(json.to_owned()).unwrap_or_else(|_| raw(&json)),
            );
        }
        for (key, text) in self.added {
            self.start.set(key, &(self.start.text(key) + &text));
        }
        if self.citations.is_empty() {
            self.start
        } else {
            self.start.with("citations", &self.citations)
        }
    }
}
