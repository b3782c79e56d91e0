//! Finds a reply's calls, each once.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::Fields;
use crate::ToolCall;

/// The calls among a reply's items. An item that only repeats a call is removed.
///
/// Some servers give every call one id, so a repeat is known by its id, tool and arguments together.
pub(super) fn distinct(
    items: &mut Vec<Fields>,
    call_in: impl Fn(&Fields) -> Option<ToolCall>,
) -> Vec<ToolCall> {
    let calls: Vec<_> = items.iter().map(call_in).collect();
    let mut is_repeat = vec![false; calls.len()];
    let mut latest: HashMap<(&str, &str), Vec<(usize, Arguments)>> = HashMap::new();
    for (position, call) in calls.iter().enumerate() {
        let Some(call) = call.as_ref().filter(|call| !call.id().trim().is_empty()) else {
            continue;
        };
        let arguments = Arguments::of(call.arguments());
        let earlier = latest.entry((call.id(), call.tool())).or_default();
        if earlier.iter().any(|(_, other)| other.includes(&arguments)) {
            is_repeat[position] = true;
            continue;
        }
        if let Some((start, _)) = earlier.pop_if(|(_, other)| arguments.includes(other)) {
            is_repeat[start] = true;
        }
        earlier.push((position, arguments));
    }
    let mut repeats = is_repeat.iter();
    items.retain(|_| repeats.next() == Some(&false));
    let kept = calls
        .into_iter()
        .zip(is_repeat)
        .filter(|(_, is_repeat)| !is_repeat);
    kept.filter_map(|(call, _)| call).collect()
}

struct Arguments {
    value: Option<Value>,
    without_spaces: String,
}

impl Arguments {
    fn of(text: &str) -> Self {
        Self {
            value: serde_json::from_str(text).ok(),
            without_spaces: text.split_whitespace().collect(),
        }
    }

    /// Whether the other is the same, or is a placeholder for these, or is just their start.
    fn includes(&self, other: &Self) -> bool {
        match &other.value {
            _ if other.without_spaces == "{}" => true,
            Some(_) => self.value == other.value,
            None => self.without_spaces.starts_with(&other.without_spaces),
        }
    }
}
