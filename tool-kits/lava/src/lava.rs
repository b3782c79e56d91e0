use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::{Map, Value as Json};
use toolwright::{
    Audience, Call, Channel, Outcome, Registry, Reply, Schema, Tool, ToolError, ToolKind,
};
use toolwright_common::text::{read_file, with_plain_lines};
use toolwright_sql::Database;

use crate::Error;
use crate::commands::{Access, Session};
use crate::error::Fault;
use crate::header::Header;
use crate::keys::Keys;
use crate::run::Run;
use crate::run::budget::Budget;
use crate::syntax::{Slot, Tree, parse};
use crate::value::Value;
use crate::value::dates::InZone;

const MOST_FILE_BYTES: usize = 4 << 20;

/// Makes tools of Lava files, with the application's settings for all of them. Clones are cheap.
///
/// ```no_run
/// use toolwright::Registry;
/// use toolwright_lava::Lava;
/// use toolwright_sql::Database;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let lava = Lava::new().with_database(Database::open("sqlite:choir.db").await?);
/// let tools = Registry::builder().tool(lava.read("tools/list_singers.lava").await?).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Lava {
    database: Option<Database>,
    tables: Option<Arc<[String]>>,
    may_write: bool,
    keys: Arc<Keys>,
    site: Arc<str>,
    zone: TimeZone,
}

impl Default for Lava {
    fn default() -> Self {
        Self {
            database: None,
            tables: None,
            may_write: true,
            keys: Arc::new(Keys::in_file(".toolwright/lava-salt".into())),
            site: "".into(),
            zone: TimeZone::UTC,
        }
    }
}

impl Lava {
    /// With no database. A salt for keys is made when one is first needed, and kept in `.toolwright/lava-salt`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives templates the commands, over the tables that the database has when each is loaded.
    pub fn with_database(self, database: Database) -> Self {
        Self {
            database: Some(database),
            ..self
        }
    }

    /// Lets templates use only these tables. `sql` is then refused, since a statement could name any.
    pub fn with_tables(self, tables: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            tables: Some(tables.into_iter().map(Into::into).collect()),
            ..self
        }
    }

    /// Refuses every template that could write.
    pub fn read_only(self) -> Self {
        Self {
            may_write: false,
            ..self
        }
    }

    /// Sets the secret that keys are made with. A key is valid only with the salt that made it.
    pub fn with_salt(self, salt: &str) -> Self {
        Self {
            keys: Arc::new(Keys::with_salt(salt)),
            ..self
        }
    }

    /// Keeps the salt that it makes in this file.
    pub fn with_salt_file(self, path: impl Into<PathBuf>) -> Self {
        Self {
            keys: Arc::new(Keys::in_file(path.into())),
            ..self
        }
    }

    /// Sets the URL that `AgentToolReferenceRoute` puts before a route.
    pub fn with_site(self, url: &str) -> Self {
        Self {
            site: url.into(),
            ..self
        }
    }

    /// Sets the time zone of `'Now'` and of every other date in a template. The default is UTC.
    ///
    /// # Errors
    ///
    /// Fails if the name is not in the IANA database, as `America/Phoenix` is.
    pub fn with_time_zone(self, name: &str) -> Result<Self, Error> {
        let zone = TimeZone::get(name).map_err(|_| {
            Error::of_setting(format!(
                "there is no time zone `{name:.80}`; give a name such as `America/Phoenix`"
            ))
        })?;
        Ok(Self { zone, ..self })
    }

    /// The tool of `NAME.lava`.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or [`tool`](Self::tool) refuses its text.
    pub async fn read(&self, path: impl AsRef<Path>) -> Result<Tool, Error> {
        let path = path.as_ref();
        let file = path.display().to_string();
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let text =
            read_file(path, MOST_FILE_BYTES).map_err(|cause| Error::of_file(&file, cause))?;
        self.load(&file, &name, &with_plain_lines(&text)).await
    }

    /// The tool of a file's text, with its header. It is read-only unless its template has a command that writes.
    ///
    /// # Errors
    ///
    /// The header or the template is invalid, or the template does something that the settings forbid. The error has its line.
    pub async fn tool(&self, name: &str, text: &str) -> Result<Tool, Error> {
        self.load(&format!("{name}.lava"), name, text).await
    }

    async fn load(&self, file: &str, name: &str, text: &str) -> Result<Tool, Error> {
        let failure = |fault: Fault| Error::new(file, text, &fault);
        let (header, template) = Header::parse(text).map_err(failure)?;
        let access = match self.database.as_ref().filter(|_| !header.is_prompt) {
            Some(database) => Access::new(
                database,
                database
                    .tables()
                    .await
                    .map_err(|cause| failure(cause.into()))?,
                self.tables.as_deref(),
                self.may_write,
            ),
            None => Access::none(),
        };
        let tree = parse(text, template, &access).map_err(failure)?;
        let given: Vec<_> = header
            .names()
            .chain(["AgentContext", "CurrentPerson"])
            .collect();
        tree.variables.check_slips(&given).map_err(failure)?;
        let title = header.title.clone();
        let purpose = header.description.clone();
        let writes = tree.writes;
        let is_prompt = header.is_prompt;
        let schema = header
            .schema()
            .parse::<Schema>()
            .map_err(|cause| failure(cause.to_string().into()))?;
        let loaded = Loaded {
            lava: self.clone(),
            file: format!("{name}.lava"),
            text: text.to_owned(),
            header,
            tree,
        };
        let tool = Tool::from_blocking_fn(name, purpose, move |arguments, call| {
            loaded.run(&arguments, &call)
        });
        let mut tool = tool
            .with_input_schema(schema)
            .with_source(file)
            .with_tag("lava");
        if let Some(title) = title {
            tool = tool.with_title(title);
        }
        if is_prompt {
            tool = tool.also_as_prompt();
        }
        if !writes {
            tool = tool.read_only();
        }
        Registry::builder()
            .tool(tool.clone())
            .build()
            .map(|_| tool)
            .map_err(|cause| failure(cause.to_string().into()))
    }
}

impl fmt::Debug for Lava {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lava")
            .field("tables", &self.tables)
            .field("may_write", &self.may_write)
            .finish_non_exhaustive()
    }
}

const CHANGES_STAY: &str = "The tool wrote to the database before it failed, and those changes stay. Check before you repeat the call.";

struct Loaded {
    lava: Lava,
    file: String,
    text: String,
    header: Header,
    tree: Tree,
}

impl Loaded {
    fn run(&self, arguments: &Map<String, Json>, call: &Call) -> Result<Outcome, ToolError> {
        let _zone = InZone::enter(&self.lava.zone);
        let variables = self
            .header
            .variables(arguments)
            .map_err(ToolError::invalid_arguments)?;
        let field = |name: &str| match name {
            "AgentContext" if !self.header.is_prompt => agent_context(call),
            "CurrentPerson" if !self.header.is_prompt => current_person(call),
            _ => variables
                .iter()
                .find(|(own, _)| *own == name)
                .map(|(_, value)| value.clone())
                .unwrap_or_default(),
        };
        let mut run = Run::new(&self.tree, field, Budget::new(Some(call)))
            .map_err(|fault| self.error_of(&fault))?;
        run.keys = Some(&*self.lava.keys);
        if let Some(database) = &self.lava.database {
            run.session = Some(Session::new(database, call, self.left_out(&variables)));
        }
        let finished = run.block(&self.tree.nodes);
        let has_written = run
            .session
            .as_ref()
            .is_some_and(Session::has_committed_changes);
        if let Err(fault) = finished {
            let error = self.error_of(&fault);
            return Err(if has_written {
                error.with_instruction(CHANGES_STAY).permanent()
            } else {
                error
            });
        }
        if has_written && run.draft.is_error() {
            run.draft.add_instruction(CHANGES_STAY);
        }
        if call.kind() == ToolKind::Prompt {
            return Ok(Outcome::new(run.output.trim()));
        }
        if self.header.is_prompt {
            return Ok(Outcome::new(
                &Reply::success("Follow these instructions now.")
                    .with_instruction(run.output.trim()),
            ));
        }
        let reply = run
            .draft
            .finish(&run.output, &self.lava.site, call.origin().audience());
        Ok(Outcome::new(&reply))
    }

    /// The slots of the parameters that have no value.
    fn left_out(&self, parameters: &[(&str, Value)]) -> Vec<Slot> {
        let is_left_out = |name| {
            parameters
                .iter()
                .any(|(own, value)| *own == name && value.is_null())
        };
        let names = self.tree.variables.names().enumerate();
        names
            .filter(|(_, name)| is_left_out(*name))
            .map(|(slot, _)| slot)
            .collect()
    }

    fn error_of(&self, fault: &Fault) -> ToolError {
        match &fault.cause {
            Some(cause) if cause.kind() == toolwright_sql::ErrorKind::Connection => {
                cause.clone().into_tool_error()
            }
            _ => {
                ToolError::failed(Error::new(&self.file, &self.text, fault).to_string()).permanent()
            }
        }
    }
}

fn agent_context(call: &Call) -> Value {
    let origin = call.origin();
    let kind = match origin.channel() {
        Channel::Chat => "Chat",
        Channel::Mcp => "MCP",
        _ => "Direct",
    };
    let audience = if origin.audience() == Audience::Internal {
        "Internal"
    } else {
        "Public"
    };
    Value::map([
        ("AgentType", Value::text(kind)),
        ("AudienceType", Value::text(audience)),
        ("AgentName", origin.agent().map_or(Value::Null, Value::text)),
    ])
}

/// Null for an anonymous caller, as for a visitor who has not signed in.
fn current_person(call: &Call) -> Value {
    let caller = call.caller();
    let own = [
        ("Id", Value::text(caller.id())),
        ("Roles", Value::list(caller.roles().map(Value::text))),
    ];
    let metadata = caller
        .all_metadata()
        .map(|(key, value)| (key, Value::from_json(value)));
    if caller.is_anonymous() {
        Value::Null
    } else {
        Value::row(metadata.chain(own).map(|(key, value)| (key.into(), value)))
    }
}
