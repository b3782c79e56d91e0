use std::any::{TypeId, type_name};
use std::panic::Location;
use std::sync::Arc;

use crate::Schema;
use crate::json::{Json, Object};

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
    pub destructive: bool,
    pub open_world: Option<bool>,
    pub examples: Vec<String>,
    /// From its policy, for `diff` to compare.
    pub needs_approval: bool,
    pub roles: Vec<Vec<String>>,
    pub tags: Vec<String>,
    pub deferred: bool,
    pub instructions: Option<Arc<str>>,
    pub mcp_declaration: Option<Arc<Schema>>,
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

    /// What a model should know of it and of the tools that came with it, such as a mounted server's instructions.
    pub fn instructions(&self) -> Option<&str> {
        self.0.instructions.as_deref()
    }

    pub(crate) fn mcp_declaration(&self) -> Option<&Object> {
        self.0.mcp_declaration.as_ref()?.0.as_object()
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

    /// Whether it may delete or overwrite something. A tool that is not read-only may, unless its author says otherwise.
    pub fn is_destructive(&self) -> bool {
        self.0.destructive && !self.0.read_only
    }

    /// Whether it reaches things outside the application, such as the web or other people, if its author has said.
    pub fn open_world(&self) -> Option<bool> {
        self.0.open_world
    }

    /// The arguments of example calls, as JSON.
    pub fn examples(&self) -> &[String] {
        &self.0.examples
    }

    /// Those that are JSON. A registry refuses a tool that has others.
    pub(crate) fn parsed_examples(&self) -> Vec<Json> {
        self.examples()
            .iter()
            .filter_map(|text| text.parse().ok())
            .map(|Schema(example)| example)
            .collect()
    }

    pub(crate) fn needs_approval(&self) -> bool {
        self.0.needs_approval
    }

    /// A caller needs one role from each list.
    pub(crate) fn roles(&self) -> &[Vec<String>] {
        &self.0.roles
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
    arc_type_id: TypeId,
    type_name: &'static str,
    optional: bool,
}

impl ContextKey {
    /// The value called `name`, which is a `T`.
    pub fn new<T: Send + Sync + 'static>(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            type_id: TypeId::of::<T>(),
            arc_type_id: TypeId::of::<Arc<T>>(),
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

    /// Whether a value stored under `stored` can be read as this one: it is a `T` too, or an `Arc<T>`.
    pub fn accepts(&self, stored: &Self) -> bool {
        self.has_type_of(stored) || self.arc_type_id == stored.type_id
    }

    /// Whether the tool runs without it.
    pub fn is_optional(&self) -> bool {
        self.optional
    }
}
