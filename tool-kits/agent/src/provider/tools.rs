//! Declares a query's tools, with the provider's own tool search where the model has it.

use serde_json::json;
use toolwright::{Dialect, Tool};

use super::quirks::{Quirk, Quirks};
use super::{Provider, catalogue};
use crate::protocol::fields::{Fields, Raw, raw};
use crate::{Error, Protocol, Query, ToolChoice};

pub(super) struct Declared<'a> {
    pub(super) list: Raw,
    deferred: Vec<&'a str>,
}

impl Provider {
    pub(super) fn declare<'a>(
        &self,
        query: &'a Query<'_>,
        quirks: &Quirks,
    ) -> Result<Declared<'a>, Error> {
        let dialect = self.dialect()?;
        let may_defer = self.defers_loading
            && !quirks.contains(&Quirk::RefusesDeferredLoading)
            && !matches!(query.tool_choice(), ToolChoice::Tool(_));
        let (true, Some(search), Some(tools)) =
            (may_defer, self.search_tool(), query.searchable_tools)
        else {
            return Ok(Declared {
                list: raw(&dialect.declare(query.tools())),
                deferred: Vec::new(),
            });
        };
        let declarations = Fields::default().with("tools", &dialect.declare(tools));
        let mut list = vec![search];
        for (tool, declaration) in tools.iter().zip(declarations.objects("tools")) {
            list.push(if tool.spec().is_deferred() {
                raw(&declaration.with("defer_loading", &true))
            } else {
                raw(&declaration)
            });
        }
        let deferred = tools
            .iter()
            .map(Tool::spec)
            .filter(|spec| spec.is_deferred());
        Ok(Declared {
            list: raw(&list),
            deferred: deferred.map(|spec| spec.name()).collect(),
        })
    }

    fn search_tool(&self) -> Option<Raw> {
        match self.protocol {
            Protocol::Responses if catalogue::gpt_searches_tools(&self.model) => {
                Some(raw(&json!({"type": "tool_search"})))
            }
            Protocol::Messages if catalogue::claude_searches_tools(&self.model) => Some(raw(
                &json!({"type": "tool_search_tool_bm25_20251119", "name": "tool_search_tool_bm25"}),
            )),
            _ => None,
        }
    }

    fn dialect(&self) -> Result<Dialect, Error> {
        match (self.protocol, self.is_strict) {
            (Protocol::Responses, true) => Ok(Dialect::OpenAiStrict),
            (Protocol::Messages, true) => Ok(Dialect::AnthropicStrict),
            (Protocol::Chat, true) => Err(Error::setup(
                "Chat Completions has no strict dialect; use Responses, or switch strict tools off",
            )),
            (protocol, _) => Ok(protocol.dialect()),
        }
    }
}

impl Declared<'_> {
    pub(super) fn defers(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// OpenAI puts each deferred tool in a namespace of its name, and refuses another model's call without one.
    pub(super) fn add_namespaces(&self, input: &mut [Raw]) {
        for item in input.iter_mut().filter(|_| self.defers()) {
            let fields = Fields::parse(item.get()).unwrap_or_default();
            let name = fields.text("name");
            if fields.text("type") == "function_call"
                && fields.raw("namespace").is_none()
                && self.deferred.contains(&name.as_str())
            {
                *item = raw(&fields.with("namespace", &name));
            }
        }
    }
}
