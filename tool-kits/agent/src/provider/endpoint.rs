//! Where a request goes, and with which headers.

use http::header::{CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use toolwright::Secrets;
use toolwright_common::credentials;

use super::Provider;
use crate::{Error, Protocol};

pub(super) const VERSION_HEADER: &str = "anthropic-version";
const ANTHROPIC_VERSION: &str = "2026-10-21";

pub(super) struct Endpoint {
    uri: Uri,
    headers: HeaderMap,
}

impl Endpoint {
    pub(super) fn request(&self, body: Vec<u8>) -> http::Request<Vec<u8>> {
        let mut request = http::Request::new(body);
        *request.method_mut() = http::Method::POST;
        (*request.uri_mut(), *request.headers_mut()) = (self.uri.clone(), self.headers.clone());
        request
    }

    /// The host and port, which hold no secret.
    pub(super) fn host(&self) -> String {
        let port = self
            .uri
            .port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        format!("{}{port}", self.host_name())
    }

    pub(super) fn host_name(&self) -> &str {
        self.uri.host().unwrap_or_default()
    }
}

impl Provider {
    /// Finds what would fail every run, without sending a request.
    ///
    /// # Errors
    ///
    /// Fails if the API key is missing, or the URL or a header cannot be used.
    pub fn check(&self) -> Result<(), Error> {
        self.endpoint().map(drop)
    }

    pub(super) fn endpoint(&self) -> Result<Endpoint, Error> {
        if let (None, Some(variable)) = (&self.key, self.key_variable) {
            return Err(Error::setup(format!(
                "there is no API key for `{}`; set {variable}, or use `with_api_key`. For a server that needs none, use `Provider::new`",
                self.model
            )));
        }
        Ok(Endpoint {
            uri: self.uri()?,
            headers: self.header_map()?,
        })
    }

    fn uri(&self) -> Result<Uri, Error> {
        let (base, query) = self
            .base_url
            .trim()
            .split_once('?')
            .unwrap_or((self.base_url.trim(), ""));
        let base = base.trim_end_matches('/');
        let mut query = query.to_owned();
        // Anthropic's and Google's SDKs add the version to a base URL, and people often write it in.
        let unless_there = |version| {
            if base.rsplit('/').next().is_some_and(is_version) {
                ""
            } else {
                version
            }
        };
        let path = match self.protocol {
            Protocol::Responses => "/responses".to_owned(),
            Protocol::Chat => "/chat/completions".to_owned(),
            Protocol::Messages => format!("{}/messages", unless_there("/v1")),
            Protocol::Gemini => {
                let model = self.model.strip_prefix("models/").unwrap_or(&self.model);
                if model.is_empty()
                    || !model
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
                {
                    return Err(Error::setup(format!(
                        "{model:?} is not a model's name; use one such as `gemini-3.8-flash`"
                    )));
                }
                if self.streams {
                    query.push_str(if query.is_empty() {
                        "alt=sse"
                    } else {
                        "&alt=sse"
                    });
                }
                let method = if self.streams {
                    "streamGenerateContent"
                } else {
                    "generateContent"
                };
                format!("{}/models/{model}:{method}", unless_there("/v1beta"))
            }
        };
        let uri = format!(
            "{base}{path}{}{query}",
            if query.is_empty() { "" } else { "?" }
        )
        .parse::<Uri>()
        .ok();
        uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https"))).ok_or_else(|| {
            Error::setup("the base URL is not one; write it in full, such as `http://localhost:11434/v1`")
        })
    }

    fn header_map(&self) -> Result<HeaderMap, Error> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            USER_AGENT,
            HeaderValue::from_static(concat!("toolwright/", env!("CARGO_PKG_VERSION"))),
        );
        if self.protocol == Protocol::Messages {
            headers.insert(VERSION_HEADER, HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let key = self.key.as_ref().map(|key| match self.protocol {
            Protocol::Responses | Protocol::Chat => {
                ("authorization".to_owned(), format!("Bearer {key}"))
            }
            Protocol::Messages => ("x-api-key".to_owned(), key.clone()),
            Protocol::Gemini => ("x-goog-api-key".to_owned(), key.clone()),
        });
        for (name, value) in key.iter().chain(&self.headers) {
            let (Ok(name), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(Error::setup(format!(
                    "the header {name:?} cannot be sent; look for a line break or a stray space in it"
                )));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        Ok(headers)
    }

    pub(super) fn without_secrets(&self, mut error: Error) -> Error {
        let secrets = self.secrets();
        error.0.message = secrets.mask(error.0.message);
        error.0.source = error.0.source.map(|source| secrets.mask_error(source));
        error
    }

    /// Servers quote a wrong key back.
    pub(super) fn secrets(&self) -> Secrets {
        let headers = self
            .headers
            .iter()
            .filter(|(name, _)| !name.to_ascii_lowercase().starts_with("anthropic-"));
        let in_headers = headers.map(|(_, value)| credentials::in_header(value));
        let key = self.key.as_deref();
        credentials::in_url(&self.base_url)
            .chain(in_headers)
            .chain(key)
            .collect()
    }
}

fn is_version(segment: &str) -> bool {
    matches!(segment, "v1" | "v1beta" | "v1alpha")
}
