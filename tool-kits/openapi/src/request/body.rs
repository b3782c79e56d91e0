//! A request's body: JSON, a form, multipart, text or a file.

use percent_encoding::percent_decode_str;
use toolwright::{Call, ToolError};
use toolwright_common::random_hex;

use super::{Arguments, Parameter, Style, encoded, refusal, style};
use crate::description::security::Place;
use crate::raw::{self, Raw, text_of};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BodyKind {
    Json,
    Form,
    Multipart,
    Text,
    File,
}

pub(crate) struct Body {
    pub(crate) kind: BodyKind,
    pub(crate) media_type: String,
    pub(crate) is_required: bool,
    /// The argument that is the whole of it. Without one, its members are arguments.
    pub(crate) argument: Option<String>,
    pub(crate) fields: Vec<Field>,
}

#[derive(Clone, Default)]
pub(crate) struct Field {
    pub(crate) argument: String,
    pub(crate) name: String,
    /// Once the body is sent at all.
    pub(crate) is_required: bool,
    /// Its value is an artifact's id, or a list of them.
    pub(crate) is_file: bool,
    /// With whether it is exploded, if the description says.
    pub(crate) style: Option<(Style, bool)>,
    pub(crate) media_type: Option<String>,
}

impl Body {
    pub(crate) fn is_merge_patch(&self) -> bool {
        self.media_type.to_lowercase().contains("merge-patch")
    }

    /// Its media type and its bytes. `None` if the call has nothing for a body that is optional.
    pub(super) async fn write(
        &self,
        mut arguments: Arguments<'_>,
        call: &Call,
    ) -> Result<Option<(String, Vec<u8>)>, ToolError> {
        let members = match self.argument.as_ref().map(|name| arguments.take(name)) {
            Some(None) => return Ok(None),
            Some(Some(json)) => match (self.kind, Raw::of(json)) {
                (BodyKind::Form | BodyKind::Multipart, Raw::Object(members)) => members,
                _ => return self.write_whole(json, call).await.map(Some),
            },
            None if arguments.0.is_empty() && !self.is_required => return Ok(None),
            None => arguments.0,
        };
        let members = self.with_fields(members)?;
        if self.kind != BodyKind::Json {
            self.check_names(&members)?;
        }
        Ok(Some(match self.kind {
            BodyKind::Form => (self.media_type.clone(), form(&members)?.into()),
            BodyKind::Multipart => multipart(&members, call).await?,
            _ => (
                self.media_type.clone(),
                raw::object(
                    members
                        .iter()
                        .map(|(field, json)| (field.name.as_str(), *json)),
                )
                .into(),
            ),
        }))
    }

    async fn write_whole(&self, json: &str, call: &Call) -> Result<(String, Vec<u8>), ToolError> {
        let stated = Some(self.media_type.as_str()).filter(|kind| !kind.contains('*'));
        Ok(match self.kind {
            BodyKind::File => {
                let (artifact, bytes) = call.artifacts().read(&text_of(json)).await?;
                (stated.unwrap_or(artifact.media_type()).to_owned(), bytes)
            }
            BodyKind::Text => (
                stated.unwrap_or("text/plain").to_owned(),
                text_of(json).into(),
            ),
            _ => (self.media_type.clone(), json.into()),
        })
    }

    /// The members of an object may be sent as fields, and must not pass for others.
    fn check_names(&self, members: &[(Field, &str)]) -> Result<(), ToolError> {
        for (field, json) in members.iter().filter(|(field, _)| !field.is_file) {
            let others = || self.fields.iter().filter(|other| other.name != field.name);
            let is_declared = self.fields.iter().any(|own| own.name == field.name);
            for (name, _) in pairs_of(field, json)? {
                if !(is_declared && style::is_read_as(&name, &field.name))
                    && others().any(|other| style::is_read_as(&name, &other.name))
                {
                    return Err(refusal(
                        &field.argument,
                        format!("`{name}` would be sent as another field; leave it out"),
                    ));
                }
            }
        }
        Ok(())
    }

    fn with_fields<'a>(
        &self,
        members: Vec<(String, &'a str)>,
    ) -> Result<Vec<(Field, &'a str)>, ToolError> {
        if let Some(missing) = self.fields.iter().find(|field| {
            field.is_required && !members.iter().any(|(name, _)| *name == field.argument)
        }) {
            return Err(refusal(
                &missing.argument,
                "missing; the request's body needs it",
            ));
        }
        let with_field = |(name, json): (String, &'a str)| match self
            .fields
            .iter()
            .find(|field| field.argument == name)
        {
            Some(field) => Ok((field.clone(), json)),
            None => match self.fields.iter().find(|field| field.name == name) {
                // That one may be pinned.
                Some(field) => Err(refusal(&name, format!("send it as `{}`", field.argument))),
                None => Ok((
                    Field {
                        argument: name.clone(),
                        name,
                        ..Field::default()
                    },
                    json,
                )),
            },
        };
        members.into_iter().map(with_field).collect()
    }
}

/// Without a stated style, a list is repeated and an object is JSON.
fn pairs_of(field: &Field, json: &str) -> Result<Vec<(String, String)>, ToolError> {
    let (style, explodes) = field.style.unwrap_or((Style::Form, true));
    let is_json = field.style.is_none()
        && (json.starts_with('{')
            || field
                .media_type
                .as_ref()
                .is_some_and(|kind| kind.contains("json")));
    let parameter = Parameter {
        argument: String::new(),
        name: field.name.clone(),
        place: Place::Query,
        style,
        explodes,
        is_json,
        is_integer: false,
        takes_object: true,
    };
    style::pairs(&parameter, json).map_err(|cause| refusal(&field.argument, cause))
}

fn form(members: &[(Field, &str)]) -> Result<String, ToolError> {
    let mut written = Vec::new();
    for (field, json) in members {
        for (name, value) in pairs_of(field, json)? {
            written.push(format!("{}={value}", encoded(&name)));
        }
    }
    Ok(written.join("&"))
}

async fn multipart(members: &[(Field, &str)], call: &Call) -> Result<(String, Vec<u8>), ToolError> {
    // Nobody can know it in advance, so no value holds it.
    let boundary = random_hex(16);
    let quoted = |text: &str| {
        text.replace('"', "%22")
            .replace('\\', "%5C")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let mut body = Vec::new();
    let mut add = |name: &str, file: Option<&str>, media_type: Option<&str>, bytes: &[u8]| {
        let file = file
            .map(|file| format!("; filename=\"{}\"", quoted(file)))
            .unwrap_or_default();
        let media_type = media_type
            .map(|kind| format!("Content-Type: {}\r\n", kind.replace(char::is_control, "")))
            .unwrap_or_default();
        body.extend(format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"{file}\r\n{media_type}\r\n", quoted(name)).bytes());
        body.extend(bytes);
        body.extend(b"\r\n");
        body.len()
    };
    for (field, json) in members {
        let items = match Raw::of(json) {
            Raw::List(items) => items,
            _ => vec![*json],
        };
        if field.is_file {
            for id in items {
                let (artifact, bytes) = call.artifacts().read(&text_of(id)).await?;
                let media_type = field.media_type.as_deref().unwrap_or(artifact.media_type());
                if add(&field.name, Some(artifact.name()), Some(media_type), &bytes)
                    > 4 * call.limits().artifact_bytes()
                {
                    return Err(refusal(
                        &field.argument,
                        "the files are too large for one request; send fewer",
                    ));
                }
            }
            continue;
        }
        let is_json = field.style.is_none() && items.iter().any(|item| item.starts_with('{'));
        for (name, value) in pairs_of(field, json)? {
            let media_type = field
                .media_type
                .as_deref()
                .or(is_json.then_some("application/json"));
            add(
                &name,
                None,
                media_type,
                &Vec::from_iter(percent_decode_str(&value)),
            );
        }
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((format!("multipart/form-data; boundary={boundary}"), body))
}
