//! From other errors to a [`ToolError`], and back.

use std::any::Any;
use std::error::Error;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::source::{Source, chain, chain_text};
use super::{AsError, Details, ToolError};

impl ToolError {
    /// Does what `?` does for the errors that `?` cannot convert, such as an `anyhow::Error` or a boxed one:
    /// `load().map_err(ToolError::from_error)?`.
    pub fn from_error(error: impl Into<Box<dyn Error + Send + Sync>> + 'static) -> Self {
        let mut slot = Some(error);
        if let Some(error) = (&mut slot as &mut dyn Any)
            .downcast_mut::<Option<anyhow::Error>>()
            .and_then(Option::take)
        {
            return passed_on(error.to_string(), Source::Anyhow(Arc::new(error)));
        }
        from_boxed(slot.map_or_else(|| "".into(), Into::into))
    }
}

/// An error that a tool passed on rather than wrote for the model.
pub fn from_boxed(error: Box<dyn Error + Send + Sync>) -> ToolError {
    passed_on(error.to_string(), Source::Boxed(error.into()))
}

/// The same for one that cannot move between threads, of which only the text is kept.
pub fn from_local(error: &(dyn Error + 'static)) -> ToolError {
    let text: Box<dyn Error + Send + Sync> = chain_text(error, "").into();
    let inner = chain(error).find_map(|link| link.downcast_ref::<Details>());
    wrapped(
        error.to_string(),
        inner.cloned(),
        Source::Boxed(text.into()),
    )
}

fn passed_on(message: String, source: Source) -> ToolError {
    let inner = source.tool_errors().next().cloned();
    wrapped(message, inner, source)
}

/// `inner` is the outermost `ToolError` inside the source.
fn wrapped(mut message: String, inner: Option<Details>, source: Source) -> ToolError {
    let mut error = match inner {
        Some(inner) if inner.message == message => return ToolError(Box::new(AsError(inner))),
        Some(inner) => {
            if !inner.foreign && !message.contains(&inner.message) {
                message = format!("{message}: {}", inner.message);
            }
            ToolError(Box::new(AsError(Details { message, ..inner })))
        }
        None => ToolError::failed(message),
    };
    error.0.source = Some(source);
    error.0.foreign = true;
    error
}

impl<E: Error + Send + Sync + 'static> From<E> for ToolError {
    fn from(error: E) -> Self {
        from_boxed(Box::new(error))
    }
}

impl From<ToolError> for Box<dyn Error> {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

impl From<ToolError> for Box<dyn Error + Send + Sync> {
    fn from(error: ToolError) -> Self {
        error.0
    }
}

/// `downcast_ref::<ToolError>()` finds it again.
impl From<ToolError> for anyhow::Error {
    fn from(error: ToolError) -> Self {
        Self::new(error.0.0.clone()).context(error)
    }
}

/// This is how thiserror takes it as a source.
impl Deref for ToolError {
    type Target = dyn Error + Send + Sync;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

impl fmt::Display for AsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// This is what a failing `main` prints.
impl fmt::Debug for AsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.message, f)
    }
}

impl Error for AsError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.0)
    }
}

impl fmt::Display for Details {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.kind, f)
    }
}

impl Error for Details {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.source.as_ref()?.as_error())
    }
}
