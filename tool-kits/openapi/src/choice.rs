//! Which operations become tools.

use wildmatch::WildMatch;

use crate::description::operation::Operation;
use crate::{Error, OpenApi};

const MOST_TOOLS: usize = 20_000;

pub(crate) struct Pattern {
    text: String,
    test: Test,
}

enum Test {
    Id(WildMatch),
    Tag(WildMatch),
    Route {
        method: Option<String>,
        path: WildMatch,
    },
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let route = |method: Option<&str>, path| Test::Route {
            method: method.map(str::to_uppercase),
            path: WildMatch::new(path),
        };
        let test = match (text.split_once(':'), text.split_once(" /")) {
            (Some(("tag", tag)), _) => Test::Tag(WildMatch::new_case_insensitive(tag)),
            (Some(("method", method)), _) => route(Some(method), "*"),
            (Some(("path", path)), _) => route(None, path),
            (_, Some((method, _))) if !method.contains(' ') => {
                route(Some(method), &text[method.len() + 1..])
            }
            _ if text.starts_with('/') => route(None, text),
            _ => Test::Id(WildMatch::new(text)),
        };
        Self {
            text: text.to_owned(),
            test,
        }
    }

    pub(crate) fn matches(&self, operation: &Operation<'_>) -> bool {
        operation.id == self.text
            || match &self.test {
                // An id that is repeated has been made longer.
                Test::Id(id) => {
                    id.matches(&operation.id)
                        || operation
                            .own
                            .text("operationId")
                            .is_some_and(|stated| id.matches(stated.trim()))
                }
                Test::Tag(tag) => operation.tags().any(|own| tag.matches(own)),
                Test::Route { method, path } => {
                    method
                        .as_ref()
                        .is_none_or(|method| operation.method == **method)
                        && path.matches(operation.path)
                }
            }
    }

    /// A misspelt pattern would leave in what was to be kept out, or the reverse.
    pub(crate) fn checked(text: &str, operations: &[Operation<'_>]) -> Result<Self, Error> {
        let pattern = Self::new(text);
        if text == "*"
            || operations
                .iter()
                .any(|operation| pattern.matches(operation))
        {
            return Ok(pattern);
        }
        Err(no_such_operation(text, operations))
    }
}

fn no_such_operation(text: &str, operations: &[Operation<'_>]) -> Error {
    let near = toolwright::nearest(
        text,
        operations.iter().map(|operation| operation.id.as_str()),
        1,
    );
    let advice = near.first().map_or(
        "write an `operationId`, `tag:NAME`, `method:GET` or `path:/PATH`".to_owned(),
        |id| format!("did you mean `{id}`?"),
    );
    Error::settings(format!("`{text}` matches no operation; {advice}"))
}

/// The operations that `include` and `exclude` leave, each with its name.
pub(crate) fn choose<'a, 'b>(
    api: &OpenApi,
    all: &'b [Operation<'a>],
    names: Vec<String>,
) -> Result<Vec<(&'b Operation<'a>, String)>, Error> {
    let checked = |texts: &Vec<String>| {
        texts
            .iter()
            .map(|text| Pattern::checked(text, all))
            .collect::<Result<Vec<_>, _>>()
    };
    let included = api.included.as_ref().map(checked).transpose()?;
    let excluded = checked(&api.excluded)?;
    if let Some((id, _)) = api
        .names
        .iter()
        .chain(&api.purposes)
        .find(|(id, _)| !all.iter().any(|operation| operation.id == *id))
    {
        return Err(no_such_operation(id, all));
    }
    let is_chosen = |operation: &Operation<'_>| {
        let is_among =
            |patterns: &Vec<Pattern>| patterns.iter().any(|pattern| pattern.matches(operation));
        included.as_ref().map_or(operation.only_reads(), is_among) && !is_among(&excluded)
    };
    let chosen: Vec<_> = all
        .iter()
        .zip(names)
        .filter(|(operation, _)| is_chosen(operation))
        .collect();
    if chosen.len() > MOST_TOOLS {
        return Err(Error::description(format!(
            "more than {MOST_TOOLS} operations are chosen; include fewer"
        )));
    }
    Ok(chosen)
}
