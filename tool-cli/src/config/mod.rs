//! `toolwright.toml`.

mod policy;
mod values;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use toolwright::{Caller, nearest};

use crate::failure::{Failure, Result};
use crate::files::read_text;
use policy::Rules;
pub(crate) use values::{Secret, Setting, StoreChoice, Time};

pub(crate) const FILE: &str = "toolwright.toml";
const MOST_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) tools: Vec<Spanned<String>>,
    pub(crate) lambda: Lambda,
    pub(crate) lava: Lava,
    pub(crate) database: Option<Spanned<Setting>>,
    pub(crate) tables: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) day_first: Option<bool>,
    pub(crate) decimal_comma: Option<bool>,
    pub(crate) descriptions: BTreeMap<String, String>,
    pub(crate) documents: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) lookup: Lookup,
    pub(crate) metrics: Option<Spanned<Vec<Spanned<String>>>>,
    pub(crate) semantic: Semantic,
    pub(crate) store: Option<Spanned<StoreChoice>>,
    pub(crate) model: Option<Spanned<String>>,
    pub(crate) agent: Agent,
    pub(crate) serve: Serve,
    pub(crate) temporal: Option<Spanned<TemporalSettings>>,
    pub(crate) mcp: BTreeMap<Spanned<String>, Mounted>,
    pub(crate) callers: BTreeMap<String, CallerEntry>,
    defaults: Rules,
    policies: BTreeMap<Spanned<String>, Rules>,
    #[serde(skip)]
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lambda {
    pub(crate) sandbox: Option<Spanned<String>>,
    pub(crate) gvisor_platform: Option<String>,
    pub(crate) python: Option<PathBuf>,
    pub(crate) memory: Option<Spanned<ByteSize>>,
    pub(crate) disk: Option<Spanned<ByteSize>>,
    pub(crate) output: Option<Spanned<ByteSize>>,
    pub(crate) processes: Option<u32>,
    pub(crate) spares: Option<usize>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) grants: BTreeMap<Spanned<String>, Vec<Spanned<String>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lava {
    pub(crate) tables: Option<Vec<String>>,
    pub(crate) read_only: bool,
    pub(crate) salt: Option<Spanned<Secret>>,
    pub(crate) site: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lookup {
    pub(crate) run_sql: bool,
    pub(crate) search_tools: bool,
    pub(crate) always_declared: Vec<String>,
    pub(crate) embedder: Option<Spanned<String>>,
    pub(crate) embedder_url: Option<Spanned<Setting>>,
    pub(crate) embedder_api_key: Option<Spanned<Secret>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Semantic {
    pub(crate) show_sql: bool,
    pub(crate) environment_id: Option<Spanned<u64>>,
    pub(crate) token: Option<Spanned<Secret>>,
    pub(crate) host: Option<Spanned<Setting>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Agent {
    pub(crate) instructions: Option<String>,
    pub(crate) base_url: Option<Spanned<Setting>>,
    pub(crate) api_key: Option<Spanned<Secret>>,
    pub(crate) turn_limit: Option<u32>,
    pub(crate) token_limit: Option<u64>,
    pub(crate) time_limit: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Serve {
    pub(crate) instructions: Option<String>,
    pub(crate) allowed_hosts: Vec<String>,
    pub(crate) allowed_origins: Vec<String>,
}

#[derive(Default, Deserialize)]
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

#[derive(Default, Deserialize)]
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
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CallerEntry {
    pub(crate) token: Option<Spanned<Secret>>,
    roles: Vec<String>,
    metadata: BTreeMap<String, Value>,
}

impl Config {
    /// A folder without the file has the defaults.
    pub(crate) fn load() -> Result<Self> {
        let path = Path::new(FILE);
        let text = if path.exists() {
            read_text(Some(path), MOST_BYTES)?
        } else {
            String::new()
        };
        match toml::from_str(&text) {
            Ok(config) => Ok(Self { text, ..config }),
            Err(error) => Err(Self {
                text,
                ..Self::default()
            }
            .error(error.span().unwrap_or_default(), advised(error.message()))),
        }
    }

    /// The console needs a folder to write tools in. The pattern has no place in the file.
    pub(crate) fn assuming_tools(mut self) -> Self {
        if self.tools.is_empty() {
            self.tools.push(Spanned::new(0..0, "tools/*".to_owned()));
        }
        self
    }

    pub(crate) fn assumes_tools(&self) -> bool {
        self.tools.iter().any(|pattern| pattern.span().is_empty())
    }

    /// It names the line and does not quote it, since someone may have put a secret there.
    pub(crate) fn error(&self, place: Range<usize>, message: impl Display) -> Failure {
        Failure::usage(format!("{}: {message}", self.line_of(place)))
    }

    pub(crate) fn line_of(&self, place: Range<usize>) -> String {
        format!(
            "{FILE}:{}",
            self.text
                .bytes()
                .take(place.start)
                .filter(|byte| *byte == b'\n')
                .count()
                + 1
        )
    }

    /// A variable is read only when its value is needed.
    pub(crate) fn value(&self, setting: &Spanned<impl AsRef<Setting>>) -> Result<String> {
        setting
            .get_ref()
            .as_ref()
            .value()
            .map_err(|message| self.error(setting.span(), message))
    }

    pub(crate) fn caller(&self, id: &str) -> Result<Caller> {
        match self.callers.get(id) {
            Some(entry) => {
                let caller = entry.roles.iter().fold(Caller::new(id), Caller::with_role);
                Ok(entry.metadata.iter().fold(caller, |caller, (key, value)| {
                    caller.with_metadata(key, value.clone())
                }))
            }
            None if id == Caller::local().id() => Ok(Caller::local()),
            None => {
                let advice = suggestion(id, self.callers.keys().map(String::as_str));
                Err(Failure::usage(format!(
                    "{FILE} has no [callers.{id}]{advice}"
                )))
            }
        }
    }
}

pub(crate) fn suggestion<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    nearest(given, known, 1)
        .first()
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default()
}

/// serde's message lists the keys that there are, between backticks.
fn advised(message: &str) -> String {
    // The first half quotes the value.
    if let (true, Some((_, wanted))) = (
        message.starts_with("invalid "),
        message.rsplit_once(", expected "),
    ) {
        return format!(
            "expected {}",
            wanted
                .trim()
                .replace("a map", "a table, as in { name = .. }")
                .replace("a sequence", "a list, as in [..]")
        );
    }
    let mut quoted = message.split('`').skip(1).step_by(2);
    let (true, Some(key)) = (message.starts_with("unknown field"), quoted.next()) else {
        return message.trim().to_owned();
    };
    let known: Vec<_> = quoted.collect();
    let advice = Some(suggestion(key, known.iter().copied())).filter(|advice| !advice.is_empty());
    format!(
        "there is no key `{key}`{} The keys here are {}.",
        advice.as_deref().unwrap_or("."),
        known.join(", ")
    )
}
