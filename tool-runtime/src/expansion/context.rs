//! `requires`, `provides`, `#[call]` and `output_schema`.

use std::marker::PhantomData;
use std::sync::Arc;

use schemars::JsonSchema;

use super::Running;
use crate::{Call, ContextKey, Schema, ToolError};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot receive a context value",
    label = "take it as `&T`, `Option<&T>` or `Arc<T>`, where `T` is `Send + Sync`",
    note = "a context value is shared, and never copied"
)]
pub trait FromContext: Sized {
    fn key(name: &str) -> ContextKey;
    fn fetch(call: &Call, name: &str) -> Result<Self, ToolError>;
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> FromContext for Arc<T> {
    fn key(name: &str) -> ContextKey {
        ContextKey::new::<T>(name)
    }

    fn fetch(call: &Call, name: &str) -> Result<Self, ToolError> {
        call.get(name)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> FromContext for Option<Arc<T>> {
    fn key(name: &str) -> ContextKey {
        ContextKey::new::<T>(name).optional()
    }

    fn fetch(call: &Call, name: &str) -> Result<Self, ToolError> {
        Ok(call.get(name).ok())
    }
}

/// Only [`required`] asks anything of `T`, so an unusable type gives one compiler error.
pub struct Required<T> {
    name: &'static str,
    key: fn(&str) -> ContextKey,
    fetch: fn(&Call, &str) -> Result<T, ToolError>,
}

pub fn required<T: FromContext>(name: &'static str) -> Required<T> {
    Required {
        name,
        key: T::key,
        fetch: T::fetch,
    }
}

impl<T> Required<T> {
    pub fn key(self) -> ContextKey {
        (self.key)(self.name)
    }

    pub fn fetch(self, running: &Running) -> Result<T, ToolError> {
        (self.fetch)(running.call()?, self.name)
    }
}

impl<T> Clone for Required<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Required<T> {}

#[diagnostic::on_unimplemented(
    message = "`#[call]` gives a `&Call`, not a `{Self}`",
    label = "write `&Call` here"
)]
pub trait FromCall<'a> {
    fn from_call(call: &'a Call) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'a> FromCall<'a> for &'a Call {
    fn from_call(call: &'a Call) -> Self {
        call
    }
}

#[diagnostic::do_not_recommend]
impl FromCall<'_> for Call {
    fn from_call(call: &Call) -> Self {
        call.clone()
    }
}

/// Learns a type from its use inside the tool's body, so that the spec can state it outside. The
/// macro cannot name the type of a field, or the `T` behind an alias of `Result`.
pub struct Inferred<T>(PhantomData<fn(T) -> T>);

impl<T> Inferred<T> {
    pub fn unknown() -> Self {
        Self(PhantomData)
    }

    pub fn observe(self, _: &T) {}

    pub fn provide(self, running: &Running, name: &str, value: T) -> Result<(), ToolError>
    where
        T: Send + Sync + 'static,
    {
        running.call()?.provide(name, value)
    }

    pub fn key(self, name: &str) -> ContextKey
    where
        T: Send + Sync + 'static,
    {
        ContextKey::new::<T>(name)
    }

    pub fn schema(self) -> Schema
    where
        T: HasOutputSchema,
    {
        T::schema()
    }
}

impl<T> Clone for Inferred<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Inferred<T> {}

#[diagnostic::on_unimplemented(
    message = "`output_schema` needs a schema of `{Self}`",
    label = "the result must be `JsonSchema`",
    note = "put `#[toolwright::data]` on the type, or drop `output_schema`"
)]
pub trait HasOutputSchema {
    fn schema() -> Schema;
}

#[diagnostic::do_not_recommend]
impl<T: JsonSchema> HasOutputSchema for T {
    fn schema() -> Schema {
        Schema::of_output::<T>()
    }
}
