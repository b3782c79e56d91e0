use std::collections::BTreeMap;

use super::arguments::Arguments;
use super::{Assembler, overlay, reasoning};
use crate::protocol::fields::{Fields, Raw};
use crate::protocol::{MOST_ITEMS, finish, too_many_items};
use crate::{Error, Finish, Query};

const MOST_KEYS: usize = 64;
/// Some gateways list an entry for each token of reasoning.
const MOST_LISTED: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Chat {
    /// A delta's text and lists add to the message's, whatever their key. Its other members replace.
    texts: BTreeMap<String, String>,
    lists: BTreeMap<String, Vec<Raw>>,
    others: Fields,
    calls: Vec<Call>,
    finish_reason: Option<String>,
    /// The last call is of a tool that takes arguments, and none has come yet.
    awaits_arguments: bool,
    usage: Fields,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: Arguments,
    others: Fields,
}

impl Assembler for Chat {
    fn accept(&mut self, event: Fields, query: &Query<'_>) -> Result<bool, Error> {
        overlay(&mut self.usage, event.object("usage"));
        let Some(choice) = event
            .objects("choices")
            .find(|choice| choice.count("index") == 0)
        else {
            return Ok(false);
        };
        // Some gateways add a reason of their own after the model's, which must not hide that it was cut off.
        if let Some(reason) = choice
            .get::<String>("finish_reason")
            .filter(|reason| !reason.is_empty())
            && self
                .finish_reason
                .as_deref()
                .is_none_or(|earlier| finish::from_reason(earlier) == Finish::Complete)
        {
            self.finish_reason = Some(reason);
        }
        let delta = choice.object("delta");
        for fragment in delta.objects("tool_calls") {
            self.add_fragment(fragment)?;
        }
        if let Some(function) = delta
            .get::<Fields>("function_call")
            .filter(|_| delta.raw("tool_calls").is_none())
        {
            self.add_fragment(Fields::default().with("function", &function))?;
        }
        self.awaits_arguments = self.calls.last().is_some_and(|last| {
            let mut with_its_id = self.calls.iter().filter(|call| call.id == last.id);
            last.arguments.is_empty()
                && (last.id.is_empty() || with_its_id.all(|call| call.arguments.is_empty()))
                && takes_arguments(&last.name, query)
        });
        for (key, value) in delta.0.iter().filter(|(key, value)| {
            !matches!(key.as_str(), "role" | "tool_calls" | "function_call")
                && value.get() != "null"
        }) {
            if let Some(text) = delta.get::<String>(key) {
                match key.as_str() {
                    "content" | "refusal" => query.report_text(&text),
                    "reasoning" | "reasoning_content" => query.report_thinking(&text),
                    _ => {}
                }
                self.texts.entry(key.clone()).or_default().push_str(&text);
            } else if key == "content" {
                let text: String = delta.objects(key).map(|part| part.text("text")).collect();
                query.report_text(&text);
                self.texts.entry(key.clone()).or_default().push_str(&text);
            } else if let Some(items) = delta.get::<Vec<Raw>>(key) {
                self.lists.entry(key.clone()).or_default().extend(items);
            } else {
                self.others.set(key, value);
            }
        }
        let is_swollen = self.texts.len() + self.lists.len() + self.others.0.len() > MOST_KEYS
            || self.lists.values().map(Vec::len).sum::<usize>() > MOST_LISTED;
        if is_swollen {
            Err(too_many_items())
        } else {
            Ok(false)
        }
    }

    fn finish(self: Box<Self>, is_over: bool) -> Option<Fields> {
        let unstated = if self.awaits_arguments { "aborted" } else { "" };
        let reason = self
            .finish_reason
            .or(is_over.then(|| unstated.to_owned()))?;
        let mut message = self.others;
        self.texts
            .iter()
            .for_each(|(key, text)| message.set(key, text));
        for (key, items) in &self.lists {
            if reasoning::LISTS.contains(&key.as_str()) {
                message.set(key, &reasoning::merged(items));
            } else {
                message.set(key, items);
            }
        }
        let entry = |call: Call| {
            let function = Fields::default()
                .with("name", &call.name)
                .with("arguments", call.arguments.finish());
            call.others.with("id", &call.id).with("function", &function)
        };
        message.set(
            "tool_calls",
            &self.calls.into_iter().map(entry).collect::<Vec<_>>(),
        );
        let choice = Fields::default()
            .with("message", &message)
            .with("finish_reason", &reason);
        Some(
            Fields::default()
                .with("choices", &[choice])
                .with("usage", &self.usage),
        )
    }
}

fn takes_arguments(name: &str, query: &Query<'_>) -> bool {
    let mut specs = query.tools.iter().map(|tool| tool.spec());
    specs.find(|spec| spec.name() == name).is_some_and(|spec| {
        spec.input_schema().to_value()["properties"]
            .as_object()
            .is_some_and(|members| !members.is_empty())
    })
}

impl Chat {
    /// A fragment belongs to the latest call at its index. Some servers give every call one index, or
    /// none, so a new id starts a new call, and so does a second name once the first has its arguments.
    fn add_fragment(&mut self, mut fragment: Fields) -> Result<(), Error> {
        let index = fragment.get("index");
        let id = fragment.text("id");
        let function = fragment.object("function");
        let name = function.text("name");
        let arguments = function.arguments("arguments");
        let is_at_index = |call: &Call| index.is_none() || call.index == index;
        let is_same = |call: &Call| id.is_empty() || call.id.is_empty() || call.id == id;
        let follows_whole = |call: &Call| {
            let is_other = !call.name.is_empty() && call.name != name && !call.arguments.is_empty();
            !name.is_empty()
                && (is_other
                    || (arguments.trim_start().starts_with('{') && call.arguments.is_whole()))
        };
        // Some servers make up an id for each fragment.
        let is_continued = |call: &Call| {
            !arguments.is_empty()
                && !call.arguments.is_whole()
                && (name.is_empty() || (call.name == name && call.arguments.is_empty()))
        };
        let latest = self.calls.iter().rposition(is_at_index);
        let known = self
            .calls
            .iter()
            .rposition(|call| is_at_index(call) && is_same(call))
            .or(latest.filter(|&position| is_continued(&self.calls[position])));
        // A call that comes again without its id must still be known as a repeat.
        let id = match known.map(|position| &self.calls[position]) {
            Some(call) if id.is_empty() && call.name == name => call.id.clone(),
            _ => id,
        };
        let position = known
            .filter(|&position| !follows_whole(&self.calls[position]))
            .unwrap_or(self.calls.len());
        if position == MOST_ITEMS {
            return Err(too_many_items());
        } else if position == self.calls.len() {
            self.calls.push(Call {
                index,
                ..Call::default()
            });
        }
        let call = &mut self.calls[position];
        if call.id.is_empty() {
            call.id = id;
        }
        // A name comes in pieces from some servers, and whole in every fragment from others.
        if call.name != name {
            call.name.push_str(&name);
        }
        call.arguments.push(&arguments);
        fragment.0.remove("index");
        overlay(&mut call.others, fragment);
        Ok(())
    }
}
