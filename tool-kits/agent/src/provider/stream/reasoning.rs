//! Gateways stream a block of reasoning as many entries of a list, and take it back only as one.

use super::overlay;
use crate::protocol::fields::{Fields, Raw, raw};

/// OpenRouter's and LiteLLM's.
pub(super) const LISTS: [&str; 2] = ["reasoning_details", "thinking_blocks"];
const TEXTS: [&str; 3] = ["text", "summary", "thinking"];

#[derive(Default)]
struct Block {
    members: Fields,
    texts: [Option<String>; TEXTS.len()],
}

/// Joins neighbouring entries of one type and index. A signature ends its block, and encrypted data is never joined.
pub(super) fn merged(entries: &[Raw]) -> Vec<Raw> {
    let mut blocks: Vec<Block> = Vec::new();
    for entry in entries {
        let Some(entry) = Fields::parse(entry.get()) else {
            return entries.to_vec();
        };
        if !blocks
            .last()
            .is_some_and(|block| block.is_continued_by(&entry))
        {
            blocks.push(Block::default());
        }
        if let Some(block) = blocks.last_mut() {
            block.add(entry);
        }
    }
    blocks.into_iter().map(Block::finish).collect()
}

impl Block {
    fn is_continued_by(&self, entry: &Fields) -> bool {
        let is_same = |key| self.members.raw(key) == entry.raw(key);
        let is_open =
            self.members.text("signature").is_empty() && self.members.raw("data").is_none();
        is_open && is_same("type") && is_same("index")
    }

    fn add(&mut self, entry: Fields) {
        for (key, so_far) in TEXTS.iter().zip(&mut self.texts) {
            let Some(text) = entry.get::<String>(key) else {
                continue;
            };
            let so_far = so_far.get_or_insert_default();
            // LiteLLM may send the whole text again beside the signature.
            if text != *so_far || entry.text("signature").is_empty() {
                so_far.push_str(&text);
            }
        }
        overlay(&mut self.members, entry);
    }

    fn finish(mut self) -> Raw {
        for (key, text) in TEXTS.iter().zip(self.texts) {
            if let Some(text) = text {
                self.members.set(key, &text);
            }
        }
        raw(&self.members)
    }
}
