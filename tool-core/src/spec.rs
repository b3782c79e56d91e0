use std::any::{TypeId, type_name};
use std::panic::Location;
use std::sync::Arc;

use crate::Schema;

/// What a model, a client or a person is told about a tool.
#[derive(Clone, Debug)]
pub struct ToolSpec(SpecFields);

#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct SpecFields {
    pub name: String,
    pub title: Option<String>,
    pub purpose: String,
    pub input_schema: Arc<Schema>,
    pub output_schema: Option<Arc<Schema>>,
    pub requires: Vec<ContextKey>,
    pub provides: Vec<ContextKey>,
    pub read_only: bool,
    pub idempotent: bool,
    pub tags: Vec<String>,
    pub deferred: bool,
    pub location: &'static Location<'static>,
    pub source: Option<String>,
}

impl SpecFields {
    pub fn into_spec(self) -> ToolSpec {
        ToolSpec(self)
    }

    pub fn of(spec: &mut ToolSpec) -> &mut Self {
        &mut spec.0
    }
}

impl AsRef<ToolSpec> for ToolSpec {
    fn as_ref(&self) -> &ToolSpec {
        self
    }
}

impl ToolSpec {
    /// The name that a model calls it by.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether an agent leaves it out of its declarations, for the model to find by search.
    pub fn is_deferred(&self) -> bool {
        self.0.deferred
    }

    /// A name for people.
    pub fn title(&self) -> Option<&str> {
        self.0.title.as_deref()
    }

    /// What it does, which providers call its description.
    pub fn purpose(&self) -> &str {
        &self.0.purpose
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Schema {
        &self.0.input_schema
    }

    /// The JSON Schema of its result, if it declares one.
    pub fn output_schema(&self) -> Option<&Schema> {
        self.0.output_schema.as_deref()
    }

    /// The context values that it reads.
    pub fn requires(&self) -> &[ContextKey] {
        &self.0.requires
    }

    /// The context values that it stores when it succeeds.
    pub fn provides(&self) -> &[ContextKey] {
        &self.0.provides
    }

    /// Whether it changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.0.read_only
    }

    /// Whether running it twice does no more than running it once. A read-only tool is.
    pub fn is_idempotent(&self) -> bool {
        self.0.idempotent || self.0.read_only
    }

    /// Whether it must be assumed to do damage, because it is neither read-only nor idempotent.
    pub fn is_destructive(&self) -> bool {
        !self.is_idempotent()
    }

    /// Labels for choosing among tools. The model does not see them.
    pub fn tags(&self) -> &[String] {
        &self.0.tags
    }

    /// Where it is defined, for people: a place such as `src/shop.rs:12:1`, a file, or another server.
    pub fn source(&self) -> String {
        self.0
            .source
            .clone()
            .unwrap_or_else(|| self.0.location.to_string())
    }

    pub(crate) fn is_in_rust(&self) -> bool {
        self.0.source.is_none()
    }
}

/// The name and type of a context value that a tool requires or provides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContextKey {
    name: String,
    type_id: TypeId,
    type_name: &'static str,
    optional: bool,
}

impl ContextKey {
    /// The value called `name`, which is a `T`.
    pub fn new<T: Send + Sync + 'static>(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            type_id: TypeId::of::<T>(),
            type_name: type_name::<T>(),
            optional: false,
        }
    }

    /// Lets a tool that requires the value run without it.
    #[must_use]
    pub fn optional(self) -> Self {
        Self {
            optional: true,
            ..self
        }
    }

    /// The key.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name of the value's Rust type, for messages.
    pub fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// Whether both keys are for values of the same type.
    pub fn has_type_of(&self, other: &Self) -> bool {
        self.type_id == other.type_id
    }

    /// Whether the tool runs without it.
    pub fn is_optional(&self) -> bool {
        self.optional
    }
}
