use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use toolwright_core::__private::{Declaration, Decoder, SpecFields, parameter};

use crate::handler::{Function, Handler, Running};
use crate::kind::Offer;
use crate::{
    Arguments, Call, ContextKey, Outcome, Policy, Schema, ToolError, ToolOutput, ToolSpec,
};

/// A tool, ready for a [`Registry`](crate::Registry). Cloning it is cheap.
///
/// `#[tool] fn search` gives one from `search_tool()`, and [`from_fn`](Self::from_fn) makes one at
/// run time. No method here fails: building the registry reports what is wrong.
///
/// ```
/// use toolwright::{Registry, Tool};
///
/// #[toolwright::data]
/// struct Word {
///     text: String,
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let shout = Tool::from_fn("shout", "Write a word in capitals.", |word: Word, _call| async move { Ok(word.text.to_uppercase()) });
/// let tools = Registry::builder().tool(shout.read_only()).build()?;
/// assert_eq!(tools.call("shout", r#"{"text": "tea"}"#).await.text(), "TEA");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tool(pub(crate) Arc<Definition>);

#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) spec: ToolSpec,
    pub(crate) handler: Arc<dyn Handler>,
    /// Or what is wrong with the tool's parameters.
    pub(crate) decoder: Result<Decoder, String>,
    pub(crate) secrets: Vec<String>,
    pub(crate) policy: Policy,
    /// It takes its arguments as one value, so a supplied schema can describe them.
    is_closure: bool,
    pub(crate) uses_call: bool,
    pub(crate) is_inline: bool,
    pub(crate) hides_result: bool,
    pub(crate) renders_output: bool,
    pub(crate) offer: Offer,
}

/// Stands for arguments that are taken from the call as text.
#[derive(JsonSchema)]
struct Unread {}

impl<'de> serde::Deserialize<'de> for Unread {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Ok(Self {})
    }
}

/// Tools that share a value. [`macro@crate::toolset`] implements it for an `impl` block.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a toolset",
    note = "put `#[toolwright::toolset]` on one `impl` block of the type, and `#[toolwright::toolset(extend)]` on any others"
)]
pub trait Toolset: Send + Sync + 'static {
    /// The tools, each holding on to `self`.
    fn tools(self: Arc<Self>) -> Vec<Tool>;
}

impl<T: Toolset> Toolset for Arc<T> {
    fn tools(self: Arc<Self>) -> Vec<Tool> {
        T::tools(Arc::unwrap_or_clone(self))
    }
}

impl Tool {
    /// Whether the two run the same code, and present its result alike.
    pub(crate) fn has_same_body(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.handler, &other.0.handler)
            && self.0.secrets == other.0.secrets
            && self.0.hides_result == other.0.hides_result
            && self.0.renders_output == other.0.renders_output
    }

    /// A tool from an async closure. Its schema is that of `A`, which is a struct, or a
    /// [`Value`](serde_json::Value) under [`with_input_schema`](Self::with_input_schema).
    ///
    /// ```
    /// # use toolwright::Tool;
    /// #[toolwright::data]
    /// struct Greet {
    ///     /// Whom to greet.
    ///     name: String,
    /// }
    ///
    /// let greeting = String::from("Hello");
    /// let tool = Tool::from_fn("greet", "Greet someone.", move |Greet { name }, _call| {
    ///     let text = format!("{greeting}, {name}!");
    ///     async move { Ok(text) }
    /// });
    /// ```
    #[track_caller]
    pub fn from_fn<A, R, F>(
        name: impl Into<String>,
        purpose: impl Into<String>,
        run: impl Fn(A, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: ToolOutput,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let run = Arc::new(run);
        Self::closure(
            name.into(),
            purpose.into(),
            move |(arguments, ()), running: Running| {
                let run = run.clone();
                async move {
                    let call = running.call()?.clone();
                    Ok(Outcome::new(&run(arguments, call).await?))
                }
            },
        )
    }

    /// Like [`from_fn`](Self::from_fn), for a closure that blocks. It runs on the blocking pool.
    #[track_caller]
    pub fn from_blocking_fn<A, R>(
        name: impl Into<String>,
        purpose: impl Into<String>,
        run: impl Fn(A, Call) -> Result<R, ToolError> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        R: ToolOutput,
    {
        let run = Arc::new(run);
        Self::closure(
            name.into(),
            purpose.into(),
            move |(arguments, ()), running: Running| {
                let run = run.clone();
                running.blocking(move |running| {
                    Ok(Outcome::new(&run(arguments, running.call()?.clone())?))
                })
            },
        )
    }

    /// Like [`from_fn`](Self::from_fn), for a closure that passes its arguments on. It gets them as JSON that keeps every digit
    /// and the order of members, as a `Value` does not. They fit the schema, and include the pinned ones.
    #[track_caller]
    pub fn from_schema<R, F>(
        name: impl Into<String>,
        purpose: impl Into<String>,
        schema: impl Into<Schema>,
        run: impl Fn(String, Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        R: ToolOutput,
        F: Future<Output = Result<R, ToolError>> + Send + 'static,
    {
        let run = Arc::new(run);
        let body = move |(Unread {}, ()), running: Running| {
            let run = run.clone();
            async move {
                let call = running.call()?.clone();
                let arguments = call.state.arguments().ok_or_else(|| {
                    ToolError::failed("The tool was not run, because its arguments are lost.")
                })?;
                Ok(Outcome::new(&run(arguments.text(), call).await?))
            }
        };
        Self::closure(name.into(), purpose.into(), body).with_input_schema(schema)
    }

    #[track_caller]
    fn closure<A, R>(
        name: String,
        purpose: String,
        body: impl Fn((A, ()), Running) -> R + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Future<Output = Result<Outcome, ToolError>> + Send + 'static,
    {
        let parameters = (parameter::<A>("").flatten(), ());
        let declarations = crate::__private::declare(&parameters);
        Self::assemble(
            name,
            purpose,
            &declarations,
            Arc::new(Function(parameters, body)),
        )
        .edit(|tool| (tool.is_closure, tool.uses_call) = (true, true))
    }

    #[track_caller]
    pub(crate) fn assemble(
        name: String,
        purpose: String,
        parameters: &[Declaration],
        handler: Arc<dyn Handler>,
    ) -> Self {
        let (decoder, schema) = match Decoder::derive(parameters) {
            Ok((decoder, schema)) => (Ok(decoder), schema),
            Err(flaw) => (Err(flaw), serde_json::json!({"type": "object"}).into()),
        };
        let spec = SpecFields {
            name,
            title: None,
            purpose,
            input_schema: Arc::new(schema),
            output_schema: None,
            requires: Vec::new(),
            provides: Vec::new(),
            read_only: false,
            idempotent: false,
            destructive: true,
            open_world: None,
            examples: Vec::new(),
            needs_approval: false,
            roles: Vec::new(),
            tags: Vec::new(),
            deferred: false,
            instructions: None,
            mcp_declaration: None,
            location: Location::caller(),
            source: None,
        };
        Self(Arc::new(Definition {
            spec: spec.into_spec(),
            handler,
            decoder,
            secrets: Vec::new(),
            policy: Policy::new(),
            is_closure: false,
            uses_call: false,
            is_inline: false,
            hides_result: false,
            renders_output: false,
            offer: Offer::default(),
        }))
    }

    /// Its name, purpose, schemas and hints.
    pub fn spec(&self) -> &ToolSpec {
        &self.0.spec
    }

    /// Gives it another name: a letter or `_`, then letters, digits, `_` or `-`, 64 at most.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        self.edit_spec(|spec| spec.name = name.into())
    }

    /// Gives it a name for people.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        self.edit_spec(|spec| spec.title = Some(title.into()))
    }

    /// Gives it another purpose.
    pub fn with_purpose(self, purpose: impl Into<String>) -> Self {
        self.edit_spec(|spec| spec.purpose = purpose.into())
    }

    /// Says where it is defined, if that is not in Rust. A tool of a file gives the file's path.
    pub fn with_source(self, source: impl Into<String>) -> Self {
        self.edit_spec(|spec| spec.source = Some(source.into()))
    }

    /// Gives agents and MCP clients this text with their instructions, if their caller may use the tool. Tools may share one, and it is then given once.
    pub fn with_instructions(self, instructions: impl Into<Arc<str>>) -> Self {
        self.edit_spec(|spec| spec.instructions = Some(instructions.into()))
    }

    /// Keeps the JSON by which another MCP server declared it. Its icons, hints and `_meta` are then declared to MCP clients as they came.
    pub fn with_mcp_declaration(self, json: &str) -> Self {
        self.edit_spec(|spec| spec.mcp_declaration = json.parse().ok().map(Arc::new))
    }

    /// Adds a label for choosing among tools.
    pub fn with_tag(self, tag: impl Into<String>) -> Self {
        self.edit_spec(|spec| spec.tags.push(tag.into()))
    }

    /// Has agents leave it out of their declarations. A model can still call it, once a search has found it.
    pub fn deferred(self) -> Self {
        self.edit_spec(|spec| spec.deferred = true)
    }

    /// Says that it changes nothing.
    pub fn read_only(self) -> Self {
        self.edit_spec(|spec| spec.read_only = true)
    }

    /// Says that running it twice does no more than running it once.
    pub fn idempotent(self) -> Self {
        self.edit_spec(|spec| spec.idempotent = true)
    }

    /// Says whether it may delete or overwrite something. The default is that it may, unless it is read-only.
    pub fn with_destructive(self, is_destructive: bool) -> Self {
        self.edit_spec(|spec| spec.destructive = is_destructive)
    }

    /// Says whether it reaches things outside the application, such as the web. MCP clients assume that it does.
    pub fn with_open_world(self, is_open: bool) -> Self {
        self.edit_spec(|spec| spec.open_world = Some(is_open))
    }

    /// Shows the model the arguments of a whole call, as JSON. Building the registry fails unless they fit with no repair.
    pub fn with_example<'a>(self, arguments: impl Into<Arguments<'a>>) -> Self {
        self.edit_spec(|spec| spec.examples.push(arguments.into().text.into_owned()))
    }

    /// Gives a closure's arguments this schema, which is advertised as given and enforced.
    ///
    /// An object with `properties` is closed unless it says otherwise. Defaults are not filled in.
    pub fn with_input_schema(self, schema: impl Into<Schema>) -> Self {
        let schema = schema.into();
        let decoder = match self.0.is_closure {
            true => Decoder::supplied(&schema),
            false => Err(
                "its schema comes from its signature, and cannot be replaced; use `Tool::from_fn`"
                    .into(),
            ),
        };
        self.edit(|tool| tool.decoder = decoder)
            .edit_spec(|spec| spec.input_schema = Arc::new(schema))
    }

    /// Declares the schema of its result, such as [`Schema::of_output`] gives. It is not enforced.
    pub fn with_output_schema(self, schema: impl Into<Schema>) -> Self {
        self.edit_spec(|spec| spec.output_schema = Some(Arc::new(schema.into())))
    }

    /// Keeps an argument's value out of errors and records, as `#[arg(secret)]` does.
    pub fn with_secret(self, argument: impl Into<String>) -> Self {
        self.edit(|tool| tool.secrets.push(argument.into()))
    }

    /// Declares a context value that it reads with [`Call::get`].
    pub fn requires(self, key: ContextKey) -> Self {
        self.edit(|tool| tool.uses_call = true)
            .edit_spec(|spec| spec.requires.push(key))
    }

    /// Declares a context value that it stores with [`Call::provide`].
    pub fn provides(self, key: ContextKey) -> Self {
        self.edit(|tool| tool.uses_call = true)
            .edit_spec(|spec| spec.provides.push(key))
    }

    /// Tells the model only which context values were stored, and not the result.
    pub fn hide_result(self) -> Self {
        self.edit(|tool| tool.hides_result = true)
    }

    /// Shows the whole result to the person too, as a [`Part`](crate::Part).
    pub fn render_output(self) -> Self {
        self.edit(|tool| tool.renders_output = true)
    }

    /// Adds rules for running it. A setting replaces an earlier one of its kind.
    pub fn with_policy(self, policy: Policy) -> Self {
        let policy = self.0.policy.clone().then(policy);
        self.with_guards_of(&policy)
            .edit(|tool| tool.policy = policy)
    }

    /// Copies into the spec what `diff` must know of the policy.
    pub(crate) fn with_guards_of(self, policy: &Policy) -> Self {
        self.edit_spec(|spec| {
            spec.needs_approval = policy.needs_approval;
            spec.roles.clone_from(&policy.roles);
        })
    }

    pub(crate) fn edit(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    pub(crate) fn edit_spec(self, change: impl FnOnce(&mut SpecFields)) -> Self {
        self.edit(|tool| change(SpecFields::of(&mut tool.spec)))
    }
}

impl AsRef<ToolSpec> for Tool {
    fn as_ref(&self) -> &ToolSpec {
        self.spec()
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("spec", &self.0.spec)
            .field("policy", &self.0.policy)
            .finish_non_exhaustive()
    }
}
