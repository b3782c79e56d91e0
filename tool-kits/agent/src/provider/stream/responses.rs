use std::collections::{BTreeMap, HashSet};

use super::Assembler;
use super::arguments::Arguments;
use crate::protocol::fields::Fields;
use crate::protocol::{MOST_ITEMS, too_many_items};
use crate::{Error, Query};

#[derive(Default)]
pub(super) struct Responses {
    /// Only the copy in `output_item.done` is sure to have the whole of its encrypted content.
    items: BTreeMap<(u64, usize), Fields>,
    seen: HashSet<String>,
    /// What was streamed for each unfinished item. Some servers do not repeat it when the item is done.
    arguments: BTreeMap<u64, Arguments>,
    response: Option<Fields>,
}

impl Assembler for Responses {
    fn accept(&mut self, event: Fields, query: &Query<'_>) -> Result<bool, Error> {
        match event
            .text("type")
            .strip_prefix("response.")
            .unwrap_or_default()
        {
            "output_text.delta" | "refusal.delta" => query.report_text(&event.text("delta")),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                query.report_thinking(&event.text("delta"))
            }
            "function_call_arguments.delta" if self.arguments.len() > MOST_ITEMS => {
                return Err(too_many_items());
            }
            "function_call_arguments.delta" => self
                .arguments
                .entry(event.count("output_index"))
                .or_default()
                .push(&event.text("delta")),
            "output_item.done" if self.items.len() == MOST_ITEMS => return Err(too_many_items()),
            "output_item.done" => {
                let mut item = event.object("item");
                let is_repeat = item.raw("id").is_some() && !self.seen.insert(item.to_json());
                if let Some(streamed) = self.arguments.remove(&event.count("output_index"))
                    && matches!(item.arguments("arguments").trim(), "" | "{}")
                    && !streamed.is_empty()
                {
                    item.set("arguments", streamed.finish());
                }
                if !is_repeat {
                    // Not every server numbers its items.
                    self.items
                        .insert((event.count("output_index"), self.items.len()), item);
                }
            }
            status @ ("completed" | "incomplete" | "failed") => {
                self.response = Some(event.object("response").with("status", status))
            }
            _ => {}
        }
        Ok(self.response.is_some())
    }

    fn finish(self: Box<Self>, is_over: bool) -> Option<Fields> {
        let response = self.response.or(is_over.then(Fields::default))?;
        let has_more = response.objects("output").nth(self.items.len()).is_some();
        Some(if has_more {
            response
        } else {
            response.with("output", &self.items.values().collect::<Vec<_>>())
        })
    }
}
