//! The catalogue.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::{
    ContextKey, Declarations, Dialect, Finding, PolicySummary, Registry, Schema, Session, Severity,
    Tool, ToolKind, check,
};

use super::{App, Refusal, Result};

const MOST_FINDINGS: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct Catalogue {
    tools: Vec<ToolFacts>,
}

#[derive(Serialize, JsonSchema)]
struct ToolFacts {
    name: String,
    /// `tool`, `prompt` or `resource`.
    kind: &'static str,
    /// A resource's URI or template.
    uri: Option<String>,
    title: Option<String>,
    purpose: String,
    tags: Vec<String>,
    read_only: bool,
    idempotent: bool,
    destructive: bool,
    /// Whether an agent has to find it by search.
    deferred: bool,
    /// Where it is defined.
    source: String,
    requires: Vec<Key>,
    provides: Vec<Key>,
    policy: Option<PolicySummary>,
}

/// A context value.
#[derive(Serialize, JsonSchema)]
pub(super) struct Key {
    name: String,
    /// Its Rust type.
    type_name: &'static str,
    optional: bool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ToolDetail {
    #[serde(flatten)]
    facts: ToolFacts,
    #[schemars(with = "Value")]
    input_schema: Schema,
    #[schemars(with = "Value")]
    output_schema: Option<Schema>,
    /// Its file in the tools folder, if it can be edited here.
    file: Option<String>,
    dialects: Vec<Declared>,
    findings: Vec<FindingFacts>,
}

#[derive(Serialize, JsonSchema)]
struct Declared {
    dialect: &'static str,
    /// What a request with this tool alone would hold.
    #[schemars(with = "Vec<Value>")]
    declarations: Declarations,
    estimated_tokens: usize,
}

#[derive(Serialize, JsonSchema)]
struct FindingFacts {
    /// `note`, `warning` or `error`.
    #[schemars(with = "String")]
    severity: Severity,
    tool: Option<String>,
    dialect: Option<&'static str>,
    message: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Findings {
    /// The gravest 200.
    findings: Vec<FindingFacts>,
    total: usize,
}

impl From<&ContextKey> for Key {
    fn from(key: &ContextKey) -> Self {
        Self {
            name: key.name().to_owned(),
            type_name: key.type_name(),
            optional: key.is_optional(),
        }
    }
}

impl From<&Finding> for FindingFacts {
    fn from(finding: &Finding) -> Self {
        Self {
            severity: finding.severity(),
            tool: finding.tool().map(str::to_owned),
            dialect: finding.dialect().map(Dialect::as_str),
            message: finding.message().to_owned(),
        }
    }
}

impl ToolFacts {
    fn new(registry: &Registry, tool: &Tool) -> Self {
        let spec = tool.spec();
        Self {
            name: spec.name().to_owned(),
            kind: match kind_of(registry, spec.name()) {
                ToolKind::Prompt => "prompt",
                ToolKind::Resource => "resource",
                _ => "tool",
            },
            uri: tool.uri().map(str::to_owned),
            title: spec.title().map(str::to_owned),
            purpose: spec.purpose().to_owned(),
            tags: spec.tags().to_vec(),
            read_only: spec.is_read_only(),
            idempotent: spec.is_idempotent(),
            destructive: spec.is_destructive(),
            deferred: spec.is_deferred(),
            source: spec.source(),
            requires: spec.requires().iter().map(Key::from).collect(),
            provides: spec.provides().iter().map(Key::from).collect(),
            policy: registry.policy_of(spec.name()),
        }
    }
}

impl ToolDetail {
    pub(super) fn new(registry: &Registry, tool: &Tool, file: Option<String>) -> Self {
        let declare = |dialect: &Dialect| {
            let declarations = dialect.declare([tool]);
            Declared {
                dialect: dialect.as_str(),
                estimated_tokens: declarations.estimated_tokens(),
                declarations,
            }
        };
        Self {
            facts: ToolFacts::new(registry, tool),
            input_schema: tool.spec().input_schema().clone(),
            output_schema: tool.spec().output_schema().cloned(),
            file,
            dialects: Dialect::ALL.iter().map(declare).collect(),
            findings: check([tool], Dialect::ALL)
                .findings()
                .iter()
                .map(FindingFacts::from)
                .collect(),
        }
    }
}

pub(super) fn kind_of(registry: &Registry, name: &str) -> ToolKind {
    let mut others = registry.prompts_and_resources();
    match others
        .find(|other| other.spec().name() == name)
        .filter(|_| registry.tools().all(|tool| tool.spec().name() != name))
    {
        Some(other) if other.uri().is_some() => ToolKind::Resource,
        Some(_) => ToolKind::Prompt,
        None => ToolKind::Tool,
    }
}

/// A tool that is a prompt too is there once.
fn everything(session: &Session) -> impl Iterator<Item = &Tool> {
    let is_prompt =
        |tool: &&Tool| kind_of(session.registry(), tool.spec().name()) == ToolKind::Prompt;
    session
        .tools()
        .chain(session.prompts().filter(is_prompt))
        .chain(session.resources())
}

pub(super) async fn list(State(app): State<App>) -> Json<Catalogue> {
    let session = app.any_session();
    Json(Catalogue {
        tools: everything(&session)
            .map(|tool| ToolFacts::new(session.registry(), tool))
            .collect(),
    })
}

pub(super) async fn show(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<ToolDetail>> {
    let session = app.any_session();
    let tool = everything(&session).find(|tool| tool.spec().name() == name);
    let tool = tool.ok_or_else(|| Refusal::not_found(format!("There is no tool `{name:.80}`.")))?;
    let file = app.console.editing.as_ref().and_then(|editing| {
        editing
            .file(
                std::path::Path::new(&tool.spec().source())
                    .file_name()?
                    .to_str()?,
            )
            .ok()
    });
    let file = file
        .filter(|file| file.is_live_in(session.registry()))
        .map(|file| file.name);
    Ok(Json(ToolDetail::new(session.registry(), tool, file)))
}

pub(super) async fn findings(State(app): State<App>) -> Result<Json<Findings>> {
    let review = move || {
        let report = check(app.any_session().tools(), Dialect::ALL);
        let grave = || {
            report
                .findings()
                .iter()
                .filter(|finding| finding.severity() > Severity::Note)
        };
        Json(Findings {
            findings: grave()
                .take(MOST_FINDINGS)
                .map(FindingFacts::from)
                .collect(),
            total: grave().count(),
        })
    };
    tokio::task::spawn_blocking(review)
        .await
        .map_err(Refusal::trouble)
}
