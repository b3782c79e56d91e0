//! Turns that are neither an answer nor a call that can be run.

use serde_json::Value;

use crate::error::Refused;
use crate::{Error, Finish, Turn};

/// What the chat templates of open models put before a call.
const CALL_MARKS: [&str; 16] = [
    "<tool_call",
    "<toolcall",
    "<tool_use",
    "<tool_code",
    ":tool_call>",
    "<function",
    "<invoke",
    "<|tool_call",
    "<|python_tag|>",
    "<|action_start|>",
    "<｜tool▁call",
    "<｜DSML｜",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "to=functions.",
    "functools[",
];
/// How far after its mark a call names its tool.
const MOST_BYTES_TO_NAME: usize = 300;
/// How many places in one text are tried as the start of a call.
const MOST_STARTS: usize = 64;

pub(crate) enum Flaw {
    Empty,
    CallAsText,
    /// The provider says so, with its reason if it gave one.
    Garbled(Option<String>),
}

impl Flaw {
    pub(crate) fn of(turn: &Turn, is_tool: &dyn Fn(&str) -> bool) -> Option<Self> {
        match turn.finish {
            Finish::Garbled => Some(Self::Garbled(turn.rejection.clone())),
            Finish::Complete if turn.calls.is_empty() => {
                // Servers that do not parse calls often do not parse reasoning either.
                let text = turn
                    .text
                    .rsplit("</think>")
                    .next()
                    .unwrap_or_default()
                    .trim();
                if text.is_empty() {
                    Some(Self::Empty)
                } else {
                    is_call(text, is_tool).then_some(Self::CallAsText)
                }
            }
            _ => None,
        }
    }

    pub(crate) fn error(&self) -> Error {
        let mut error = Error::bad_reply(match self {
            Self::Empty => "the model's reply is empty; if the server dropped a call, check its tool parser, or use another model".to_owned(),
            Self::CallAsText => "the model wrote a call as text, which is never run; switch on the server's tool parser, or use a model that is better with tools".to_owned(),
            Self::Garbled(Some(reason)) => format!("the provider refused the model's call ({reason}); simplify the tools' schemas"),
            Self::Garbled(None) => "the provider ended the model's turn early, or says that it is malformed; check the server's log, or simplify the tools' schemas".to_owned(), });
        error.0.refused = Some(Refused::ModelsCall);
        error
    }

    /// What the model is told before its next try.
    pub(crate) fn notice(&self) -> Option<String> {
        match self {
            Self::Empty => Some("Your last reply was empty. Call a tool, or give your answer.".to_owned()),
            Self::CallAsText => Some("Your last reply had a tool call written as text, so nothing was run. Make a real call, or answer in words.".to_owned()),
            Self::Garbled(Some(reason)) => Some(format!("Your last call was refused, and nothing was run: {reason}")),
            Self::Garbled(None) => None,
        }
    }
}

/// A call that is quoted as code within an answer is an example, and does not count.
fn is_call(text: &str, is_tool: &dyn Fn(&str) -> bool) -> bool {
    let is_tool = |name: &str| name.rsplit('.').next().is_some_and(is_tool);
    let prose = match fenced_alone(text) {
        Some(code) => code.to_owned(),
        None if is_json_call(text, &is_tool) => return true,
        None => text.split('`').step_by(2).collect(),
    };
    let prose = prose.trim();
    has_marked_call(prose, &is_tool)
        || is_json_call(prose, &is_tool)
        || is_named_call(prose, &is_tool)
}

/// The code of a text that is one code block and nothing else.
fn fenced_alone(text: &str) -> Option<&str> {
    let (_language, code) = text
        .strip_prefix("```")?
        .strip_suffix("```")?
        .split_once('\n')?;
    (!code.contains("\n```")).then_some(code)
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn has_marked_call(text: &str, is_tool: &dyn Fn(&str) -> bool) -> bool {
    let marks = CALL_MARKS
        .iter()
        .flat_map(|mark| text.match_indices(mark).take(MOST_STARTS));
    marks.into_iter().any(|(start, mark)| {
        let rest = &text[start + mark.len()..];
        let near = &rest[..rest.floor_char_boundary(MOST_BYTES_TO_NAME)];
        let has_body = near
            .trim_start_matches(['>', 's', ' ', '\n'])
            .starts_with(['{', '[', '<', '=']);
        start == 0 || has_body || near.split(|c| !is_name_character(c)).take(6).any(is_tool)
    })
}

/// JSON that starts the text, or that ends it.
fn is_json_call(text: &str, is_tool: &dyn Fn(&str) -> bool) -> bool {
    text.match_indices(['{', '['])
        .take(MOST_STARTS)
        .any(|(start, _)| {
            let mut values =
                serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
            match values.next() {
                Some(Ok(value)) => {
                    (start == 0 || start + values.byte_offset() == text.len())
                        && names_tool(&value, is_tool)
                }
                _ => false,
            }
        })
}

fn names_tool(value: &Value, is_tool: &dyn Fn(&str) -> bool) -> bool {
    let has_name = ["name", "tool", "tool_name", "function", "action"]
        .iter()
        .any(|key| value[key].as_str().is_some_and(is_tool));
    let has_arguments = [
        "arguments",
        "parameters",
        "args",
        "params",
        "input",
        "tool_input",
        "action_input",
    ]
    .iter()
    .any(|key| value.get(key).is_some());
    let mut inner = ["tool_calls", "tool_call", "function_call", "function"]
        .iter()
        .filter_map(|key| value.get(key))
        .chain(value.get(0));
    (has_name && has_arguments) || inner.any(|inner| names_tool(inner, is_tool))
}

/// The whole text is `pay(to="ann")`, a list of such, or `<pay>..</pay>`.
fn is_named_call(text: &str, is_tool: &dyn Fn(&str) -> bool) -> bool {
    let inner = text
        .strip_prefix("print(")
        .unwrap_or(text)
        .trim_start_matches(['[', '<']);
    let (name, rest) = inner.split_at(inner.find(|c| !is_name_character(c)).unwrap_or(0));
    let is_python = rest.starts_with('(') && rest.trim_end_matches(']').ends_with(')');
    let is_element =
        text.starts_with('<') && (rest.ends_with(&format!("</{name}>")) || rest.ends_with("/>"));
    // `add(2, 3) is 5 (five)` is an answer.
    let has_keywords = rest.starts_with("()")
        || rest.starts_with("({")
        || rest.split_once('=').is_some_and(|(key, _)| {
            key.trim_start_matches('(')
                .trim()
                .chars()
                .all(is_name_character)
        });
    is_tool(name) && (is_element || (is_python && has_keywords))
}
