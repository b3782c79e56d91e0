//! Prompts and resources: tools that a person or a client uses, and no model.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::{BoxFuture, Session, Tool};

/// What a [`Tool`](struct@Tool) is offered as. Every kind goes through the same stages, and they share one set of names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ToolKind {
    /// A model calls it.
    #[default]
    Tool,
    /// A person picks it in their MCP client, and its result becomes their message.
    Prompt,
    /// An MCP client reads it by its URI.
    Resource,
}

type Completer = Arc<dyn Fn(String, Session) -> BoxFuture<'static, Vec<String>> + Send + Sync>;

/// How a tool is offered.
#[derive(Clone, Default)]
pub(crate) struct Offer {
    pub(crate) kind: ToolKind,
    is_also_prompt: bool,
    uri: Option<String>,
    media_type: Option<String>,
    completers: Vec<(String, Completer)>,
}

impl Tool {
    /// Makes it a read-only [prompt](macro@crate::prompt), which no model sees.
    pub fn into_prompt(self) -> Self {
        self.read_only()
            .edit(|tool| tool.offer.kind = ToolKind::Prompt)
    }

    /// Offers it as a prompt, and still as a tool. [`Call::kind`](crate::Call::kind) tells the two uses apart.
    pub fn also_as_prompt(self) -> Self {
        self.edit(|tool| tool.offer.is_also_prompt = true)
    }

    /// Makes it a read-only [resource](macro@crate::resource) at this URI or template, which no model sees.
    pub fn into_resource(self, uri: impl Into<String>) -> Self {
        self.read_only().edit(|tool| {
            tool.offer.kind = ToolKind::Resource;
            tool.offer.uri = Some(uri.into());
        })
    }

    /// Says what a resource's content is, such as `text/markdown`.
    pub fn with_media_type(self, media_type: impl Into<String>) -> Self {
        self.edit(|tool| tool.offer.media_type = Some(media_type.into()))
    }

    /// Suggests values for an argument of a prompt or a resource, from what the user has typed so far.
    pub fn with_completion<F>(
        self,
        argument: impl Into<String>,
        suggest: impl Fn(String, Session) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Vec<String>> + Send + 'static,
    {
        let completer: Completer =
            Arc::new(move |typed, session| Box::pin(suggest(typed, session)));
        self.edit(|tool| tool.offer.completers.push((argument.into(), completer)))
    }

    /// A resource's URI or template.
    pub fn uri(&self) -> Option<&str> {
        self.0.offer.uri.as_deref()
    }

    /// The media type that a resource declares.
    pub fn media_type(&self) -> Option<&str> {
        self.0.offer.media_type.as_deref()
    }

    /// The [suggestions](Self::with_completion) for an argument, if it has a function for them.
    pub fn complete(
        &self,
        argument: &str,
        typed: &str,
        session: &Session,
    ) -> Option<BoxFuture<'static, Vec<String>>> {
        let mut completers = self.0.offer.completers.iter();
        let (_, completer) = completers.rfind(|(name, _)| name == argument)?;
        Some(completer(typed.to_owned(), session.clone()))
    }

    pub(crate) fn is_offered_as(&self, kind: ToolKind) -> bool {
        self.0.offer.kind == kind || (kind == ToolKind::Prompt && self.0.offer.is_also_prompt)
    }

    /// What is wrong with its URI or its completions. Its schema must be without the pinned arguments.
    pub(crate) fn offer_flaw(&self) -> Option<String> {
        let offer = &self.0.offer;
        if offer.uri.is_none() && offer.completers.is_empty() {
            return None;
        }
        let schema = self.spec().input_schema().to_value();
        let variables = match offer.uri.as_deref().map(variables).transpose() {
            Ok(variables) => variables,
            Err(flaw) => return Some(flaw),
        };
        let completed = offer.completers.iter().map(|(name, _)| name.as_str());
        let mut named = completed.chain(variables.iter().flatten().copied());
        if let Some(unknown) = named.find(|name| schema["properties"].get(name).is_none()) {
            return Some(format!(
                "its URI or its completion names `{unknown}`, which is not one of its arguments"
            ));
        }
        let variables = variables?;
        let mut required = schema["required"]
            .as_array()?
            .iter()
            .filter_map(|name| name.as_str());
        let missing = required.find(|name| !variables.contains(name))?;
        Some(format!(
            "it needs `{missing}`, which its URI does not give; add `{{{missing}}}` to the URI"
        ))
    }
}

fn variables(template: &str) -> Result<BTreeSet<&str>, String> {
    let unusable = || {
        format!(
            "`{template}` is not a URI template such as `docs://{{team}}/{{+path}}{{?page,size}}`"
        )
    };
    let mut pieces = template.split('{');
    let has_neighbours = template.replace("}{?", "").contains("}{");
    if has_neighbours || !pieces.next().is_some_and(|start| start.contains(':')) {
        return Err(unusable());
    }
    let mut variables = BTreeSet::new();
    for piece in pieces {
        let (expression, after) = piece.split_once('}').ok_or_else(unusable)?;
        match expression.strip_prefix('?') {
            Some(names) if after.is_empty() && template.ends_with(piece) => {
                variables.extend(names.split(','))
            }
            Some(_) => return Err(unusable()),
            None => variables.extend([expression.trim_start_matches('+')]),
        }
    }
    Ok(variables)
}
