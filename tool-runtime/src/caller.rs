use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};
use serde_json::Value;

const ANONYMOUS: &str = "anonymous";

/// The user or service on whose behalf calls are made.
///
/// Artifacts, approvals, idempotency keys, tasks, rates and history belong to its id within its [tenant](Self::with_tenant).
/// Its roles and other metadata may change, as when a token is refreshed.
///
/// ```
/// use toolwright::{Caller, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let caller = Caller::new("user-7").with_tenant("north").with_role("admin");
/// let session = Registry::builder().build()?.session_for(caller);
/// assert_eq!(session.caller().id(), "user-7");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller(Arc<Identity>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Identity {
    id: String,
    /// It follows from the metadata.
    tenant: Option<String>,
    roles: BTreeSet<String>,
    metadata: BTreeMap<String, Value>,
    secrets: BTreeMap<String, Secret>,
}

#[derive(Clone, PartialEq, Eq, Serialize)]
struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("****")
    }
}

impl Caller {
    /// A caller with no roles or metadata yet.
    pub fn new(id: impl Into<String>) -> Self {
        Self(Arc::new(Identity {
            id: id.into(),
            tenant: None,
            roles: BTreeSet::new(),
            metadata: BTreeMap::new(),
            secrets: BTreeMap::new(),
        }))
    }

    /// The caller `local`, for whom [`Registry::call`](crate::Registry::call) acts.
    pub fn local() -> Self {
        Self::local_ref().clone()
    }

    #[inline]
    pub(crate) fn local_ref() -> &'static Self {
        static LOCAL: LazyLock<Caller> = LazyLock::new(|| Caller::new("local"));
        &LOCAL
    }

    /// A caller that shares nothing with any other.
    pub fn anonymous() -> Self {
        Self::new(crate::id::mint(ANONYMOUS))
    }

    /// Adds a role, which a [`Policy`](crate::Policy) can ask for.
    #[must_use]
    pub fn with_role(mut self, role: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).roles.insert(role.into());
        self
    }

    /// Puts it in a tenant, so that it shares nothing with a caller of the same id in another. This is its metadata `tenant`.
    #[must_use]
    pub fn with_tenant(self, tenant: impl Into<Value>) -> Self {
        self.with_metadata("tenant", tenant)
    }

    /// Adds a fact, which tools can read and arguments can be pinned to. The key `tenant`, or else `tenant_id`, in any letter
    /// case or style, is its [tenant](Self::with_tenant).
    #[must_use]
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let identity = Arc::make_mut(&mut self.0);
        identity.metadata.insert(key.into(), value.into());
        identity.tenant = tenant_of(&identity.metadata);
        self
    }

    /// Adds a credential of its own, such as its token for an API. Unlike metadata, a secret is not shown by `Debug`,
    /// given to a template or sent to a worker.
    #[must_use]
    pub fn with_secret(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        let secrets = &mut Arc::make_mut(&mut self.0).secrets;
        secrets.insert(key.into(), Secret(value.into()));
        self
    }

    /// The [secret](Self::with_secret) with this key.
    pub fn secret(&self, key: &str) -> Option<&str> {
        self.0.secrets.get(key).map(|secret| secret.0.as_str())
    }

    /// Its tenant, as text: `42` and `"42"` are the same one.
    pub fn tenant(&self) -> Option<&str> {
        self.0.tenant.as_deref()
    }

    /// Whether what was stored with this id and tenant is its own.
    pub fn owns(&self, caller_id: &str, tenant: Option<&str>) -> bool {
        self.id() == caller_id && self.tenant() == tenant
    }

    /// Who it is.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether its id is one that [`anonymous`](Self::anonymous) made, which nobody can guess.
    pub fn is_anonymous(&self) -> bool {
        crate::id::is_minted(self.id(), ANONYMOUS)
    }

    /// Its roles, by name.
    pub fn roles(&self) -> impl Iterator<Item = &str> {
        self.0.roles.iter().map(String::as_str)
    }

    /// Whether it has this role.
    pub fn has_role(&self, role: &str) -> bool {
        self.0.roles.contains(role)
    }

    /// The fact under this key.
    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.0.metadata.get(key)
    }

    /// Every fact, by key.
    pub fn all_metadata(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0
            .metadata
            .iter()
            .map(|(key, value)| (key.as_str(), value))
    }

    /// All that a tool could tell two callers apart by.
    pub(crate) fn fingerprint(&self) -> Vec<u8> {
        serde_json::to_vec(&*self.0).unwrap_or_else(|_| self.0.id.clone().into_bytes())
    }
}

fn tenant_of(metadata: &BTreeMap<String, Value>) -> Option<String> {
    let spelt = |wanted: &str| {
        let is_wanted = |key: &str| {
            key.replace(['_', '-', ' '], "")
                .eq_ignore_ascii_case(wanted)
        };
        metadata
            .iter()
            .rev()
            .find(|(key, value)| is_wanted(key) && !value.is_null())
    };
    let (_, value) = spelt("tenant").or_else(|| spelt("tenantid"))?;
    Some(
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned),
    )
}

/// Where a call comes from. Calls from one tool to another inherit it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    channel: Channel,
    agent: Option<String>,
    audience: Audience,
}

/// The way that a call came in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Channel {
    /// From the program's own code or the command line.
    #[default]
    Direct,
    /// From a model in a conversation.
    Chat,
    /// From an MCP client.
    Mcp,
}

/// Who will read the answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Audience {
    /// Anyone. It is the default, so that a tool tells more only when the application says that it may.
    #[default]
    Public,
    /// The organisation's own people.
    Internal,
}

impl Origin {
    /// A call by this channel, from no named agent, for the public.
    pub fn new(channel: Channel) -> Self {
        Self {
            channel,
            ..Self::default()
        }
    }

    /// Names the agent that makes the call.
    #[must_use]
    pub fn with_agent(self, name: impl Into<String>) -> Self {
        Self {
            agent: Some(name.into()),
            ..self
        }
    }

    /// Says who will read the answer.
    #[must_use]
    pub fn with_audience(self, audience: Audience) -> Self {
        Self { audience, ..self }
    }

    /// The way that the call came in.
    pub fn channel(&self) -> Channel {
        self.channel
    }

    /// The name of the agent that makes the call.
    pub fn agent(&self) -> Option<&str> {
        self.agent.as_deref()
    }

    /// Who will read the answer.
    pub fn audience(&self) -> Audience {
        self.audience
    }
}
