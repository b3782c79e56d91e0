//! Which operations become tools.

use wildmatch::WildMatch;

use crate::Error;
use crate::description::operation::Operation;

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

pub(crate) fn no_such_operation(text: &str, operations: &[Operation<'_>]) -> Error {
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
