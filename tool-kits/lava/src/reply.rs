//! The filters that build a tool's reply. They act on the run, so the last `AgentToolResult` stands, whatever holds it.

use serde_json::json;
use toolwright::{Audience, Part, Reply, Rich, ToolError};

use crate::error::Result;
use crate::filters::Filter;
use crate::run::Run;
use crate::value::Value;

#[derive(Clone, Default)]
pub(crate) struct Draft {
    /// How many results have been made.
    number: usize,
    is_error: bool,
    payload: Value,
    metadata: Vec<(String, Value)>,
    instructions: Vec<String>,
    /// Null, if nothing is to be remembered.
    history: Option<Value>,
    history_key: Value,
    /// Its text, its route, and whether only the application's own people may see it.
    link: Option<(String, String, bool)>,
}

pub(crate) const FILTERS: &[Filter] = &[
    Filter::new("AgentToolResult", 0, 2, |run, status, [payload, key, _]| {
        let is_error = match &*status.as_text().trim().to_lowercase() {
            "success" => false,
            "error" => true,
            _ => return Err("`AgentToolResult` takes 'Success' or 'Error' before it".into()),
        };
        run.draft = Draft {
            number: run.draft.number + 1,
            is_error,
            payload: payload.clone(),
            history_key: key.clone(),
            ..Draft::default()
        };
        Ok(Value::Result(run.draft.number))
    }),
    Filter::new("AgentToolInstructions", 1, 1, |run, result, [text, ..]| {
        change(run, result, text.weight(), |draft| {
            draft.instructions.push(text.to_string())
        })
    }),
    Filter::new("AgentToolMetadata", 1, 2, |run, result, [key, value, _]| {
        change(
            run,
            result,
            key.weight() + value.weight(),
            |draft| match key.entries() {
                Some(entries) => draft.metadata.extend(
                    entries
                        .iter()
                        .map(|(key, value)| (key.to_string(), value.clone())),
                ),
                None => draft.metadata.push((key.to_string(), value.clone())),
            },
        )
    }),
    Filter::new(
        "AgentToolHistoryContent",
        1,
        2,
        |run, result, [content, key, _]| {
            change(run, result, 0, |draft| {
                draft.history = Some(content.clone());
                draft.history_key = if key.is_null() {
                    &draft.history_key
                } else {
                    key
                }
                .clone();
            })
        },
    ),
    Filter::new("AgentToolNoHistory", 0, 0, |run, result, _| {
        change(run, result, 0, |draft| draft.history = Some(Value::Null))
    }),
    Filter::new(
        "AgentToolReferenceRoute",
        2,
        3,
        |run, result, [text, route, is_secured]| {
            change(run, result, 0, |draft| {
                draft.link = Some((
                    text.to_string(),
                    route.to_string(),
                    is_secured.as_flag() == Some(true),
                ))
            })
        },
    ),
];

/// A result that a later one has replaced can be changed to no effect.
fn change(
    run: &mut Run<'_>,
    result: Value,
    weight: usize,
    change: impl FnOnce(&mut Draft),
) -> Result<Value> {
    let Value::Result(number) = result else {
        return Err("this filter takes what `AgentToolResult` gave".into());
    };
    if number == run.draft.number {
        run.budget.hold(weight)?;
        change(&mut run.draft);
    }
    Ok(result)
}

impl Draft {
    pub(crate) fn is_error(&self) -> bool {
        self.is_error
    }

    pub(crate) fn add_instruction(&mut self, instruction: &str) {
        self.instructions.push(instruction.to_owned());
    }

    pub(crate) fn finish(self, output: &str, site: &str, audience: Audience) -> Rich<Reply> {
        let payload = if self.number == 0 {
            Value::text(output.trim())
        } else {
            self.payload
        };
        let mut reply = match (self.is_error, payload.is_empty()) {
            (true, true) => {
                Reply::error(ToolError::failed("The tool failed, and did not say why.").permanent())
            }
            (true, false) => Reply::error(
                ToolError::failed(
                    payload
                        .items()
                        .iter()
                        .map(Value::to_string)
                        .collect::<Vec<_>>()
                        .join("\n"),
                )
                .permanent(),
            ),
            (false, true) => Reply::no_data(),
            (false, false) => Reply::success(&payload),
        };
        for (key, value) in self.metadata {
            reply = reply.with_metadata(key, serde_json::to_value(value).unwrap_or_default());
        }
        for instruction in self.instructions {
            reply = reply.with_instruction(instruction);
        }
        let link = self
            .link
            .filter(|(.., is_secured)| !is_secured || audience == Audience::Internal);
        // A route can lead nowhere but into the site, whatever an argument has put in it.
        let link = link.map(|(text, route, _)| {
            (
                text,
                format!(
                    "{}/{}",
                    site.trim_end_matches('/'),
                    route.trim_start_matches(|c: char| "/\\~".contains(c) || c <= ' ')
                ),
            )
        });
        let mut rich = match link {
            Some((text, url)) => {
                Rich::new(reply.with_metadata("referenceUrl", json!({"text": text, "url": url})))
                    .with_part(Part::link(text, url).for_person())
            }
            None => Rich::new(reply),
        };
        rich = match self.history {
            None => rich,
            Some(Value::Null) => rich.without_history(),
            Some(list @ Value::List(_)) => {
                rich.with_history(serde_json::to_string(&list).unwrap_or_default())
            }
            Some(content) => rich.with_history(content.to_string()),
        };
        if self.history_key.is_empty() {
            rich
        } else {
            rich.with_history_key(self.history_key.to_string())
        }
    }
}
