//! JSON-RPC messages. One is read by its method, and its arguments stay the text that they came as.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{Members, Object};

pub(super) const STATELESS: &str = "2026-07-28";
/// The newest first.
pub(super) const WITH_HANDSHAKE: [&str; 4] =
    ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub(super) const TASKS: &str = "io.modelcontextprotocol/tasks";
const MOST_ID_BYTES: usize = 1024;
/// For an answer, and for all parameters but the arguments. Parsed, JSON takes many times its size.
const MOST_OTHER_BYTES: usize = 64 << 10;

pub(super) type Reply = Result<Object, Failure>;

pub(super) enum Message {
    Request(Box<Request>),
    /// The JSON of the id of the request that is cancelled.
    Cancellation(String),
    /// To a question of ours. A client's error, or an answer that is too long, is an empty result.
    Answer {
        id: String,
        result: String,
    },
    Other,
}

pub(super) struct Request {
    /// Its JSON.
    pub(super) id: String,
    pub(super) method: String,
    pub(super) params: Params,
    pub(super) meta: Meta,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
}

/// The parameters of every method.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    pub(super) name: Option<String>,
    pub(super) arguments: Option<Box<RawValue>>,
    #[serde(rename = "_meta")]
    pub(super) meta: Option<Box<RawValue>>,
    pub(super) uri: Option<String>,
    pub(super) cursor: Option<String>,
    pub(super) task_id: Option<String>,
    pub(super) request_state: Option<String>,
    pub(super) input_responses: Option<Members>,
    pub(super) protocol_version: Option<String>,
    pub(super) capabilities: Option<Capabilities>,
    pub(super) notifications: Option<super::news::Filter>,
    #[serde(rename = "ref")]
    pub(super) reference: Option<Box<Value>>,
    pub(super) argument: Option<Box<Value>>,
    request_id: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
pub(super) struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    pub(super) version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    pub(super) capabilities: Option<Capabilities>,
    #[serde(rename = "progressToken")]
    pub(super) progress_token: Option<Box<RawValue>>,
    pub(super) traceparent: Option<String>,
    pub(super) tracestate: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Capabilities {
    elicitation: Option<Members>,
    extensions: Option<Members>,
}

impl Capabilities {
    /// An empty capability means forms.
    pub(super) fn can_ask(&self) -> bool {
        self.elicitation
            .as_ref()
            .is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
    }

    pub(super) fn has_tasks(&self) -> bool {
        self.extensions
            .as_ref()
            .is_some_and(|all| all.contains_key(TASKS))
    }
}

/// A message that cannot be read, with the JSON of its id.
pub(super) struct Unreadable {
    pub(super) id: String,
    pub(super) failure: Failure,
}

impl Message {
    /// No error quotes the message, which may hold a secret.
    pub(super) fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let refused = |failure| Unreadable {
            id: "null".to_owned(),
            failure,
        };
        let bytes = bytes
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(bytes)
            .trim_ascii();
        let envelope = match serde_json::from_slice::<Envelope<'_>>(bytes) {
            Ok(envelope) if bytes.starts_with(b"{") => envelope,
            _ => {
                return Err(refused(match serde_json::from_slice::<&RawValue>(bytes) {
                    Ok(_) => Failure::invalid_request(
                        "send one JSON-RPC message, as an object; batches are not taken",
                    ),
                    Err(cause) => Failure::new(-32700, format!("the message is not JSON: {cause}"))
                        .with_status(400),
                }));
            }
        };
        let id = envelope.id.map(RawValue::get);
        if id.is_some_and(|id| !is_id(id)) {
            return Err(refused(Failure::invalid_request(
                "an id is a number or a short string",
            )));
        }
        match (envelope.method, id) {
            (Some(method), Some(id)) => match read_params(envelope.params) {
                Some((params, meta)) => Ok(Self::Request(Box::new(Request {
                    id: id.to_owned(),
                    method,
                    params,
                    meta,
                }))),
                None => Err(Unreadable {
                    id: id.to_owned(),
                    failure: Failure::invalid_params(
                        "`params` is not an object, has a member of the wrong type, or is over 64 KiB apart from `arguments`",
                    )
                    .with_status(400),
                }),
            },
            (Some(method), None) if method == "notifications/cancelled" => {
                let id = read_params(envelope.params).and_then(|(params, _)| params.request_id);
                Ok(id.map_or(Self::Other, |id| Self::Cancellation(id.get().to_owned())))
            }
            (Some(_), None) => Ok(Self::Other),
            (None, _) if envelope.result.is_some() || envelope.error.is_some() => {
                let result = envelope.result.map(RawValue::get).filter(|json| json.len() <= MOST_OTHER_BYTES);
let result = result.unwrap_or("{}").to_owned();
                let id = id.and_then(|id| serde_json::from_str(id).ok());
                Ok(id.map_or(Self::Other, |id| Self::Answer { id, result }))
            }
            (None, id) => Err(Unreadable {
                id: id.unwrap_or("null").to_owned(),
                failure: Failure::invalid_request("the message has no `method`"),
            }),
        }
    }
}

fn is_id(json: &str) -> bool {
    json.len() <= MOST_ID_BYTES
        && json.starts_with(|first: char| first == '"' || first == '-' || first.is_ascii_digit())
}

fn read_params(json: Option<&RawValue>) -> Option<(Params, Meta)> {
    fn object<T: Default + serde::de::DeserializeOwned>(json: Option<&RawValue>) -> Option<T> {
        match json.map(RawValue::get) {
            Some(json) => json
                .starts_with('{')
                .then(|| serde_json::from_str(json).ok())?,
            None => Some(T::default()),
        }
    }
    #[derive(Deserialize)]
    struct OnlyArguments<'a> {
        #[serde(borrow)]
        arguments: &'a RawValue,
    }
    if let Some(json) = json
        .map(RawValue::get)
        .filter(|json| json.len() > MOST_OTHER_BYTES)
    {
        let OnlyArguments { arguments } = serde_json::from_str(json).ok()?;
        if json.len() - arguments.get().len() > MOST_OTHER_BYTES {
            return None;
        }
    }
    let params: Params = object(json)?;
    let meta = object(params.meta.as_deref())?;
    Some((params, meta))
}

/// A JSON-RPC error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Failure {
    code: i32,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
    /// For HTTP, if it is not 200.
    #[serde(skip)]
    pub(super) status: Option<u16>,
}

impl Failure {
    pub(super) fn new(code: i32, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            data: None,
            status: None,
        }
    }

    pub(super) fn invalid_request(message: impl Into<String>) -> Self {
        Self::new(-32600, message).with_status(400)
    }

    pub(super) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(-32602, message)
    }

    pub(super) fn internal(message: impl Into<String>) -> Self {
        Self::new(-32603, message)
    }

    pub(super) fn unavailable(message: impl Into<String>) -> Self {
        Self::internal(message).with_status(503)
    }

    pub(super) fn missing(name: &str) -> Self {
        Self::invalid_params(format!("the parameter `{name}` is missing"))
    }

    pub(super) fn needs_tasks() -> Self {
        Self::new(
            -32021,
            format!("this needs a client that has the extension `{TASKS}`"),
        )
        .with_data(json!({"requiredCapabilities": {"extensions": {TASKS: {}}}}))
        .with_status(400)
    }

    pub(super) fn unsupported_version(requested: &str) -> Self {
        Self::new(-32022, "this server does not speak that revision of MCP")
            .with_data(json!({"supported": versions(), "requested": requested}))
            .with_status(400)
    }

    pub(super) fn with_data(self, data: Value) -> Self {
        Self {
            data: Some(Box::new(data)),
            ..self
        }
    }

    pub(super) fn with_status(self, status: u16) -> Self {
        Self {
            status: Some(status),
            ..self
        }
    }
}

pub(super) fn versions() -> Vec<&'static str> {
    [&[STATELESS][..], &WITH_HANDSHAKE].concat()
}

fn envelope() -> Object {
    Object::from_json(r#"{"jsonrpc":"2.0"}"#)
}

pub(super) fn response(id: &str, reply: &Reply) -> String {
    let message = envelope().with_json("id", id);
    match reply {
        Ok(result) => message.with_object("result", result),
        Err(failure) => message.with("error", failure),
    }
    .into_json()
}

pub(super) fn notification(method: &str, params: &Object) -> Object {
    envelope()
        .with("method", method)
        .with_object("params", params)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn whatever_is_sent_the_reply_is_one_line_of_json() {
        let pieces = [
            "{",
            "}",
            "[",
            "]",
            ",",
            "\n",
            "\"id\":",
            "\"method\":\"ping\"",
            "\"params\":",
            "\"name\":",
            "7",
            "1e999",
            "\"\\ud83d\"",
            "null",
            "\"",
        ];
        let lines = prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..9);
        let held = test_support::runner(5000).run(&lines, |pieces| {
            let line = match Message::read(format!("{{{}}}", pieces.concat()).as_bytes()) {
                Ok(Message::Request(request)) => response(&request.id, &Ok(Object::new())),
                Err(Unreadable { id, failure }) => response(&id, &Err(failure)),
                Ok(_) => return Ok(()),
            };
            prop_assert!(
                !line.contains('\n') && serde_json::from_str::<Members>(&line).is_ok(),
                "{}",
                line
            );
            Ok(())
        });
        held.unwrap();
    }
}
