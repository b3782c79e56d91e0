//! From a call's arguments to its HTTP request.

mod body;
mod style;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use toolwright::{Call, ToolError};
use url::Url;

use crate::description::security::Place;
use crate::raw::{Raw, text_of};
pub(crate) use body::{Body, BodyKind, Field};
pub(crate) use style::{Style, encoded};

/// Where an operation's arguments go.
pub(crate) struct Plan {
    pub(crate) method: Method,
    /// It starts with a slash, and may have a query of its own.
    pub(crate) path: String,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) body: Option<Body>,
    /// The argument by which the model chooses fields of the reply.
    pub(crate) fields_argument: Option<String>,
    /// Those that no argument sets. A body replaces `Content-Type`.
    pub(crate) headers: HeaderMap,
}

pub(crate) struct Parameter {
    pub(crate) argument: String,
    pub(crate) name: String,
    pub(crate) place: Place,
    pub(crate) style: Style,
    pub(crate) explodes: bool,
    /// Its value is sent as JSON, and in no style.
    pub(crate) is_json: bool,
    pub(crate) is_integer: bool,
    /// Otherwise an object is sent as JSON, so that its members do not become parameters.
    pub(crate) takes_object: bool,
}

/// A request without its credentials.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    /// Each as `name=value`.
    pub(crate) cookies: Vec<String>,
    pub(crate) body: Bytes,
}

/// The arguments that have no place yet, each with its JSON.
struct Arguments<'a>(Vec<(String, &'a str)>);

impl<'a> Arguments<'a> {
    fn take(&mut self, name: &str) -> Option<&'a str> {
        let position = self.0.iter().position(|(own, _)| own == name)?;
        Some(self.0.remove(position).1)
    }
}

fn refusal(argument: &str, cause: impl Into<String>) -> ToolError {
    ToolError::invalid_arguments("Nothing was sent.").with_fault(argument, cause)
}

impl Plan {
    /// A parameter's name may be that of another, or of a member of the body. A pin of the one must then hold for both.
    fn check_pins(&self, arguments: &Arguments<'_>, call: &Call) -> Result<(), ToolError> {
        let sent = |argument: &str| {
            arguments
                .0
                .iter()
                .find(|(name, _)| name == argument)
                .map(|(_, json)| *json)
        };
        let mut values: Vec<_> = self
            .parameters
            .iter()
            .filter_map(|parameter| {
                Some((
                    parameter.name.clone(),
                    &*parameter.argument,
                    sent(&parameter.argument)?,
                ))
            })
            .collect();
        if let Some(argument) = self.body.as_ref().and_then(|body| body.argument.as_deref())
            && let Some(Raw::Object(members)) = sent(argument).map(Raw::of)
        {
            let clashing = members.into_iter().filter(|(name, _)| {
                self.parameters
                    .iter()
                    .any(|parameter| parameter.name == *name)
            });
            values.extend(clashing.map(|(name, json)| (name, argument, json)));
        }
        for (name, pinned, json) in &values {
            let differing = values.iter().find(|(other, _, other_json)| {
                other == name && text_of(other_json) != text_of(json)
            });
            // A pinned argument is not in the schema that the caller sees.
            if let Some((_, argument, _)) = differing
                && call.spec().input_schema().to_value()["properties"]
                    .get(pinned)
                    .is_none()
            {
                return Err(refusal(
                    argument,
                    format!("the application sets `{name}`; leave it out, or send the same value"),
                ));
            }
        }
        Ok(())
    }

    /// Gives the fields that the model has chosen too. `reserved` has the names of the credentials that go into a query or a cookie.
    pub(crate) async fn draft(
        &self,
        base: &Url,
        json: &str,
        reserved: &[String],
        call: &Call,
    ) -> Result<(Draft, Vec<String>), ToolError> {
        let Raw::Object(members) = Raw::of(json) else {
            return Err(ToolError::invalid_arguments(
                "The arguments must be an object.",
            ));
        };
        let mut arguments = Arguments(members);
        self.check_pins(&arguments, call)?;
        let fields = self
            .fields_argument
            .as_ref()
            .and_then(|name| serde_json::from_str(arguments.take(name)?).ok());
        let mut draft = Draft {
            method: self.method.clone(),
            url: base.clone(),
            headers: self.headers.clone(),
            cookies: Vec::new(),
            body: Bytes::new(),
        };

        let mut path = self.path.clone();
        let mut query = Vec::new();
        for parameter in &self.parameters {
            let Some(json) = arguments
                .take(&parameter.argument)
                .filter(|json| *json != "null")
            else {
                continue;
            };
            let refuse = |cause| refusal(&parameter.argument, cause);
            match parameter.place {
                // What is put in has no braces, so no later parameter is found in it.
                Place::Path => {
                    path = path.replace(
                        &format!("{{{}}}", parameter.name),
                        &style::in_path(parameter, json).map_err(refuse)?,
                    )
                }
                Place::Header => {
                    let value = style::in_header(parameter, json).map_err(refuse)?;
                    draft.headers.insert(
                        HeaderName::try_from(&parameter.name)?,
                        HeaderValue::try_from(value)?,
                    );
                }
                Place::Query | Place::Cookie => {
                    for (name, value) in style::pairs(parameter, json).map_err(refuse)? {
                        let own_query = self
                            .path
                            .split(['?', '&'])
                            .skip(1)
                            .filter_map(|pair| pair.split('=').next());
                        let declared = self
                            .parameters
                            .iter()
                            .filter(|other| other.place == parameter.place)
                            .map(|other| &other.name);
                        let mut others = declared
                            .chain(reserved)
                            .map(String::as_str)
                            .chain(own_query)
                            .filter(|other| *other != parameter.name);
                        if !style::is_read_as(&name, &parameter.name)
                            && others.any(|other| style::is_read_as(&name, other))
                        {
                            return Err(refuse(format!(
                                "its member `{name}` would be sent as another parameter; leave it out"
                            )));
                        }
                        let pairs = if parameter.place == Place::Query {
                            &mut query
                        } else {
                            &mut draft.cookies
                        };
                        pairs.push(format!("{}={value}", encoded(&name)));
                    }
                }
            }
        }
        draft.url = joined(base, &path, &query)?;
        if let Some(body) = &self.body
            && let Some((media_type, bytes)) = body.write(arguments, call).await?
        {
            draft.headers.insert(
                http::header::CONTENT_TYPE,
                HeaderValue::try_from(media_type)?,
            );
            draft.body = bytes.into();
        }
        Ok((draft, fields.unwrap_or_default()))
    }
}

/// Only the path and the query are set, so the host stays the base's.
fn joined(base: &Url, path: &str, query: &[String]) -> Result<Url, ToolError> {
    let (path, own_query) = path.split_once('?').unwrap_or((path, ""));
    if path.contains('{') || path.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err(ToolError::invalid_arguments(
            "Nothing was sent: a path parameter is missing, or would lead to another path.",
        ));
    }
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    let parts = [base.query().unwrap_or_default(), own_query]
        .into_iter()
        .chain(query.iter().map(String::as_str));
    let query = parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Ok(url)
}
