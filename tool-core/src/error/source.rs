//! The error behind a [`ToolError`], and its chain of causes.

use std::error::Error;
use std::sync::Arc;

use super::credentials::mask_credentials;
use super::{Details, ToolError};

/// A chain can be a circle.
const MOST_CAUSES: usize = 64;

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Boxed(Arc<dyn Error + Send + Sync>),
    /// In a box, it would hide the type of the error inside it.
    Anyhow(Arc<anyhow::Error>),
}

impl Source {
    pub(crate) fn as_error(&self) -> &(dyn Error + Send + Sync + 'static) {
        match self {
            Self::Boxed(error) => &**error,
            Self::Anyhow(error) => &***error,
        }
    }

    /// The [`ToolError`]s inside it, outermost first.
    pub(crate) fn tool_errors(&self) -> impl Iterator<Item = &Details> {
        let as_context = match self {
            Self::Anyhow(error) => error.downcast_ref::<ToolError>().map(|error| &error.0.0),
            Self::Boxed(_) => None,
        };
        as_context
            .into_iter()
            .chain(chain(self.as_error()).filter_map(|link| link.downcast_ref()))
    }

    /// Each `E` inside it, outermost first.
    fn errors_of_type<E: Error + Send + Sync + 'static>(&self) -> impl Iterator<Item = &E> {
        let in_chain: Vec<&E> = chain(self.as_error())
            .filter_map(|link| link.downcast_ref())
            .collect();
        let as_context = match self {
            Self::Anyhow(error) => error.downcast_ref::<E>(),
            Self::Boxed(_) => None,
        };
        let as_context =
            as_context.filter(|&own| !in_chain.iter().any(|&link| std::ptr::eq(link, own)));
        as_context.into_iter().chain(in_chain)
    }
}

/// The error, and then its causes.
pub(crate) fn chain<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&link| link.source()).take(MOST_CAUSES)
}

/// What an error and its causes say that `known` does not, with credentials masked.
pub(crate) fn chain_text(error: &(dyn Error + 'static), known: &str) -> String {
    let mut texts: Vec<String> = Vec::new();
    for link in chain(error).filter(|link| !link.is::<Details>()) {
        let mut text = link.to_string();
        mask_credentials(&mut text);
        if !known.contains(&text) && !texts.last().is_some_and(|last| last.contains(&text)) {
            texts.push(text);
        }
    }
    texts.join(": ")
}

/// What `map` makes of the first `E` that it takes in the chain of an error that a tool passed on.
pub fn mapped<E: Error + Send + Sync + 'static>(
    error: &ToolError,
    map: impl FnMut(&E) -> Option<ToolError>,
) -> Option<ToolError> {
    let source = error.0.source.as_ref().filter(|_| error.0.foreign)?;
    let mut mapped = source.errors_of_type().find_map(map)?;
    mapped.0.source.get_or_insert_with(|| source.clone());
    Some(mapped)
}
