//! The keys of `toolwright.toml`. Two values are equal whatever lines they are on.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::values::{
    Delimiter, Header, Mark, Rate, Secret, Setting, Size, SmallSize, StoreChoice, Time,
};

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Keys {
    pub(crate) tools: Vec<Spanned<String>>,
    pub(crate) lambda: Lambda,
    pub(crate) lava: Lava,
    pub(crate) database: Option<Spanned<Setting>>,
    pub(crate) tables: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) day_first: Option<bool>,
    pub(crate) decimal_comma: Option<bool>,
    pub(crate) files: BTreeMap<Spanned<String>, FileSettings>,
    pub(crate) descriptions: BTreeMap<String, String>,
    pub(crate) documents: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) lookup: Lookup,
    pub(crate) metrics: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) semantic: Semantic,
    pub(crate) store: Option<Spanned<StoreChoice>>,
    pub(crate) keep_history: Option<Time>,
    pub(crate) model: Option<Spanned<String>>,
    pub(crate) agent: Agent,
    pub(crate) limits: Limits,
    pub(crate) serve: Serve,
    pub(crate) temporal: Option<Spanned<TemporalSettings>>,
    pub(crate) mcp: BTreeMap<Spanned<String>, Mounted>,
    pub(crate) openapi: BTreeMap<Spanned<String>, Api>,
    pub(crate) callers: BTreeMap<String, CallerEntry>,
    pub(crate) defaults: Rules,
    pub(crate) policies: BTreeMap<Spanned<String>, Rules>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FileSettings {
    pub(crate) encoding: Option<String>,
    pub(crate) delimiter: Option<Delimiter>,
    pub(crate) header: Option<Header>,
    pub(crate) missing: Option<Vec<Mark>>,
    #[cfg(feature = "lookup")]
    pub(crate) types: BTreeMap<String, toolwright_sql::ColumnType>,
    pub(crate) day_first: Option<bool>,
    pub(crate) decimal_comma: Option<bool>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lambda {
    pub(crate) sandbox: Option<Spanned<String>>,
    pub(crate) gvisor_platform: Option<String>,
    pub(crate) python: Option<PathBuf>,
    pub(crate) memory: Option<Size>,
    pub(crate) disk: Option<Size>,
    pub(crate) output: Option<Size>,
    pub(crate) processes: Option<u32>,
    pub(crate) spares: Option<usize>,
    pub(crate) run_python: bool,
    pub(crate) concurrency: Option<usize>,
    pub(crate) grants: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lava {
    pub(crate) tables: Option<Vec<String>>,
    pub(crate) read_only: bool,
    pub(crate) salt: Option<Spanned<Secret>>,
    pub(crate) site: Option<String>,
    pub(crate) time_zone: Option<Spanned<String>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lookup {
    pub(crate) run_sql: bool,
    pub(crate) allow_superuser: bool,
    pub(crate) search_tools: bool,
    pub(crate) always_declared: Vec<Spanned<String>>,
    pub(crate) embedder: Option<Spanned<String>>,
    pub(crate) embedder_url: Option<Spanned<Setting>>,
    pub(crate) embedder_api_key: Option<Spanned<Secret>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Semantic {
    pub(crate) show_sql: bool,
    pub(crate) environment_id: Option<Spanned<u64>>,
    pub(crate) token: Option<Spanned<Secret>>,
    pub(crate) host: Option<Spanned<Setting>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Agent {
    pub(crate) instructions: Option<String>,
    pub(crate) base_url: Option<Spanned<Setting>>,
    pub(crate) api_key: Option<Spanned<Secret>>,
    pub(crate) turn_limit: Option<u32>,
    pub(crate) token_limit: Option<u64>,
    pub(crate) time_limit: Option<Time>,
    pub(crate) timeout: Option<Time>,
    pub(crate) max_output_tokens: Option<NonZeroU64>,
    pub(crate) strict_tools: bool,
    pub(crate) prompt_caching: Option<bool>,
    pub(crate) deferred_loading: Option<bool>,
    pub(crate) media: Option<bool>,
    pub(crate) headers: BTreeMap<String, Spanned<Setting>>,
    pub(crate) fields: BTreeMap<String, Spanned<Value>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Limits {
    pub(crate) argument_bytes: Option<SmallSize>,
    pub(crate) result_bytes: Option<SmallSize>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Serve {
    pub(crate) instructions: Option<String>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
    pub(crate) visible_headers: Vec<Spanned<String>>,
    pub(crate) grace: Option<Time>,
    pub(crate) task_after: Option<Time>,
    pub(crate) task_only: Vec<Spanned<String>>,
    pub(crate) metrics_token: Option<Spanned<Secret>>,
    pub(crate) oauth: Option<ServedOAuth>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ServedOAuth {
    pub(crate) issuer: Spanned<Setting>,
    pub(crate) resource: Spanned<Setting>,
    pub(crate) audience: Option<String>,
    #[serde(default)]
    pub(crate) scopes: Vec<String>,
    #[serde(default)]
    pub(crate) write_scopes: Vec<String>,
    pub(crate) id_claim: Option<String>,
    pub(crate) tenant_claim: Option<String>,
    pub(crate) roles_claim: Option<String>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "temporal"), allow(dead_code))]
pub(crate) struct TemporalSettings {
    pub(crate) address: Option<Spanned<Setting>>,
    pub(crate) namespace: Option<Spanned<Setting>>,
    pub(crate) api_key: Option<Spanned<Secret>>,
    pub(crate) tls: Option<bool>,
    pub(crate) server_ca: Option<PathBuf>,
    pub(crate) server_name: Option<String>,
    pub(crate) client_cert: Option<PathBuf>,
    pub(crate) client_key: Option<PathBuf>,
    pub(crate) queue: Option<String>,
    pub(crate) wait_limit: Option<Time>,
    pub(crate) heartbeat_timeout: Option<Time>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) grace: Option<Time>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Mounted {
    pub(crate) command: Option<String>,
    pub(crate) args: Vec<Spanned<Setting>>,
    pub(crate) env: BTreeMap<String, Spanned<Setting>>,
    pub(crate) url: Option<Spanned<Setting>>,
    pub(crate) token: Option<Spanned<Secret>>,
    pub(crate) headers: BTreeMap<String, Spanned<Setting>>,
    pub(crate) prefix: Option<String>,
    pub(crate) start_timeout: Option<Time>,
    pub(crate) trust_hints: Option<bool>,
    pub(crate) oauth: Option<MountedOAuth>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MountedOAuth {
    pub(crate) client_credentials: bool,
    pub(crate) client_id: Option<Spanned<Setting>>,
    pub(crate) client_secret: Option<Spanned<Secret>>,
    pub(crate) client_metadata_url: Option<String>,
    pub(crate) scopes: Vec<String>,
    pub(crate) issuer: Option<String>,
    pub(crate) redirect_port: Option<u16>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CallerEntry {
    pub(crate) token: Option<Spanned<Secret>>,
    pub(crate) roles: Vec<String>,
    pub(crate) metadata: BTreeMap<String, Value>,
    pub(crate) secrets: BTreeMap<String, Spanned<Secret>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rules {
    pub(crate) timeout: Option<Time>,
    pub(crate) retries: Option<u32>,
    pub(crate) cache: Option<Time>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate: Option<Rate>,
    pub(crate) rate_per_caller: Option<Rate>,
    pub(crate) needs_approval: Option<Spanned<bool>>,
    pub(crate) question: Option<String>,
    pub(crate) keep_oversized: bool,
    pub(crate) task: bool,
    pub(crate) queue: Option<String>,
    pub(crate) roles: Option<Vec<String>>,
    pub(crate) disabled: Option<Spanned<bool>>,
    pub(crate) pin: BTreeMap<String, Spanned<Value>>,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Api {
    pub(crate) spec: Option<Spanned<String>>,
    pub(crate) base_url: Option<Spanned<Setting>>,
    pub(crate) prefix: Option<String>,
    pub(crate) include: Option<Vec<String>>,
    pub(crate) exclude: Vec<String>,
    pub(crate) token: Option<Spanned<Secret>>,
    pub(crate) caller_token: Option<String>,
    pub(crate) username: Option<Spanned<Setting>>,
    pub(crate) password: Option<Spanned<Secret>>,
    pub(crate) client_id: Option<Spanned<Setting>>,
    pub(crate) client_secret: Option<Spanned<Secret>>,
    pub(crate) token_url: Option<Spanned<Setting>>,
    pub(crate) tokens: BTreeMap<String, Spanned<Secret>>,
    pub(crate) headers: BTreeMap<String, Spanned<Setting>>,
    pub(crate) names: BTreeMap<String, String>,
    pub(crate) purposes: BTreeMap<String, String>,
    pub(crate) fields: BTreeMap<String, Vec<String>>,
    pub(crate) reply_bytes: Option<SmallSize>,
}

impl Api {
    /// Its description's path, unless that is a URL.
    pub(crate) fn file(&self) -> Option<&str> {
        let spec = self.spec.as_ref()?.get_ref().as_str();
        (!spec.starts_with("http://") && !spec.starts_with("https://")).then_some(spec)
    }
}
