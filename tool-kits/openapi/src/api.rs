//! A description, with the settings for making tools of it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use http::{Request, Response};
use tower_service::Service;

use crate::description::Description;
use crate::transport::Transport;
use crate::{Credential, Error, Operations, RequestBody};

/// A REST API, by its description in JSON or YAML. No setting fails: [`operations`](Self::operations) reports what is wrong.
///
/// ```
/// use toolwright_openapi::OpenApi;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let description = "openapi: 3.1.0\npaths: {/teas: {get: {operationId: list_teas}}}";
/// let operations = OpenApi::from_text(description)?.with_base_url("https://shop.example.com").operations("shop_")?;
/// assert_eq!(operations.tools()[0].spec().name(), "shop_list_teas");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct OpenApi {
    pub(crate) description: Arc<Description>,
    pub(crate) transport: Transport,
    pub(crate) base_url: Option<String>,
    pub(crate) token_url: Option<String>,
    /// Each with the scheme that it is for, if it is for one alone.
    pub(crate) credentials: Vec<(Option<String>, Credential)>,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) included: Option<Vec<String>>,
    pub(crate) excluded: Vec<String>,
    pub(crate) names: Vec<(String, String)>,
    pub(crate) purposes: Vec<(String, String)>,
    pub(crate) fields: Vec<(String, Vec<String>)>,
    pub(crate) reply_bytes: usize,
}

type BoxError = Box<dyn std::error::Error + Send + Sync>;

impl OpenApi {
    fn of(description: Description) -> Self {
        Self {
            description: Arc::new(description),
            transport: Transport::default(),
            base_url: None,
            token_url: None,
            credentials: Vec::new(),
            headers: Vec::new(),
            included: None,
            excluded: Vec::new(),
            names: Vec::new(),
            purposes: Vec::new(),
            fields: Vec::new(),
            reply_bytes: 32 << 20,
        }
    }

    /// Reads a file, and the JSON and YAML files in its folder and below that it refers to.
    ///
    /// # Errors
    ///
    /// The file cannot be read, is not an OpenAPI 3.0, 3.1 or Swagger 2.0 description, or exceeds a limit.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Description::of_file(path.as_ref()).map(Self::of)
    }

    /// Fetches it, and what it refers to at the same origin. No credential is sent.
    ///
    /// # Errors
    ///
    /// The URL cannot be fetched, or its text is not an OpenAPI 3.0, 3.1 or Swagger 2.0 description, or exceeds a limit.
    pub async fn from_url(url: &str) -> Result<Self, Error> {
        Description::of_url(url).await.map(Self::of)
    }

    /// Reads its JSON or YAML.
    ///
    /// # Errors
    ///
    /// The text is not an OpenAPI 3.0, 3.1 or Swagger 2.0 description, or exceeds a limit.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        Description::of_text(text, None).map(Self::of)
    }

    /// Takes anything that serialises as one, such as utoipa's `OpenApi`.
    ///
    /// # Errors
    ///
    /// The value is not an OpenAPI 3.0, 3.1 or Swagger 2.0 description, or exceeds a limit.
    pub fn from_value(value: &impl serde::Serialize) -> Result<Self, Error> {
        Self::from_text(&serde_json::to_string(value).map_err(|cause| {
            Error::description(format!(
                "the description cannot be written as JSON: {cause}"
            ))
        })?)
    }

    /// Sends every request here, and not to the description's first server.
    pub fn with_base_url(self, url: impl Into<String>) -> Self {
        Self {
            base_url: Some(url.into()),
            ..self
        }
    }

    /// Hands every request to this tower service, such as an axum `Router`, with no socket.
    ///
    /// Each request has the call's [`Caller`](toolwright::Caller) among its extensions, for the service's middleware.
    pub fn with_service<S, B>(self, service: S) -> Self
    where
        S: Service<
                Request<RequestBody>,
                Response = Response<B>,
                Error: Into<BoxError>,
                Future: Send,
            > + Clone
            + Send
            + Sync
            + 'static,
        B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        Self {
            transport: Transport::of_service(service),
            ..self
        }
    }

    /// Sends this wherever an operation asks for a scheme that it fits. If the description has no schemes, a token is a bearer token.
    pub fn with_credential(mut self, credential: Credential) -> Self {
        self.credentials.push((None, credential));
        self
    }

    /// Sends this for the security scheme of this name, as an API that wants two keys at once needs.
    pub fn with_credential_for(
        mut self,
        scheme: impl Into<String>,
        credential: Credential,
    ) -> Self {
        self.credentials.push((Some(scheme.into()), credential));
        self
    }

    /// Fetches the tokens of a [client](Credential::client) here, and not where the description says.
    pub fn with_token_url(self, url: impl Into<String>) -> Self {
        Self {
            token_url: Some(url.into()),
            ..self
        }
    }

    /// Sends this header with every request. A parameter of its name is then no argument.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Takes the operations that match any of these, whether or not they write. Without it, those that only read are taken.
    ///
    /// A pattern is an `operationId`, `tag:NAME`, `method:POST`, `path:/PATH` or `POST /PATH`. In it, `*` stands for any text.
    pub fn include(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.included
            .get_or_insert_default()
            .extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Leaves out the operations that match any of these [patterns](Self::include).
    pub fn exclude(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.excluded.extend(patterns.into_iter().map(Into::into));
        self
    }

    /// Gives the tool of this `operationId` a name of your own, without the prefix.
    pub fn with_name(mut self, operation: impl Into<String>, name: impl Into<String>) -> Self {
        self.names.push((operation.into(), name.into()));
        self
    }

    /// Gives the tool of this `operationId` a purpose in your own words.
    pub fn with_purpose(
        mut self,
        operation: impl Into<String>,
        purpose: impl Into<String>,
    ) -> Self {
        self.purposes.push((operation.into(), purpose.into()));
        self
    }

    /// Keeps only these fields, such as `id` and `owner.name`, of the replies of the operations that match this
    /// [pattern](Self::include). A model can choose others, so this hides nothing.
    pub fn with_fields(
        mut self,
        pattern: impl Into<String>,
        fields: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.fields
            .push((pattern.into(), fields.into_iter().map(Into::into).collect()));
        self
    }

    /// Sets the size of the largest reply that is read. The default is 32 MiB.
    pub fn with_reply_bytes(self, reply_bytes: usize) -> Self {
        Self {
            reply_bytes,
            ..self
        }
    }

    /// The chosen operations as tools, with `prefix` before each name.
    ///
    /// # Errors
    ///
    /// A pattern or an id matches no operation, a credential fits no security scheme, a header is invalid, or the base URL is
    /// needed and not set. An operation that cannot be used is only listed in [`Operations::problems`].
    pub fn operations(&self, prefix: &str) -> Result<Operations, Error> {
        Operations::of(self, prefix)
    }
}

impl fmt::Debug for OpenApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApi")
            .field("title", &self.description.root.get("info").text("title"))
            .finish_non_exhaustive()
    }
}
