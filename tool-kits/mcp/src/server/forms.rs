//! Questions and approvals as MCP's elicitation, and the answers to them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolwright::{Approval, Decision, Question};

use crate::json::{Members, Object};

pub(super) const METHOD: &str = "elicitation/create";
pub(super) const APPROVAL: &str = "approval";
/// Clients refuse a form that has any other.
const FORMATS: [&str; 4] = ["email", "uri", "date", "date-time"];

pub(super) enum Answer {
    Accepted(Value),
    Declined,
}

impl Answer {
    pub(super) fn read(json: &str) -> Option<Self> {
        let mut result: Value = serde_json::from_str(json).ok()?;
        match result.get("action")?.as_str()? {
            "accept" => Some(Self::Accepted(
                result.get_mut("content").map_or(json!({}), Value::take),
            )),
            "decline" | "cancel" => Some(Self::Declined),
            _ => None,
        }
    }

    /// Some clients accept a form with nobody asked, so only the ticked box counts. The client's user is the caller.
    pub(super) fn decision(&self, approval: &Approval) -> Decision {
        let decision = match self {
            Self::Accepted(content) if content["approve"] == true => Decision::Approve,
            Self::Accepted(_) => Decision::Deny(
                "the user did not say yes: the form came back without `approve` ticked.".to_owned(),
            ),
            Self::Declined => Decision::Deny("the user declined.".to_owned()),
        };
        decision.by(approval.caller_id())
    }
}

fn form(message: &str, schema: &Object) -> Object {
    Object::new()
        .with("mode", "form")
        .with("message", message)
        .with_object("requestedSchema", schema)
}

pub(super) fn of_question(question: &Question) -> Object {
    let mut text = question.schema().to_string();
    let schema = question.schema().to_value();
    let fields = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values());
    for format in fields
        .filter_map(|field| field["format"].as_str())
        .filter(|format| !FORMATS.contains(format))
    {
        text = text.replace(
            &format!(r#""format":"{format}""#),
            &format!(r#""x-format":"{format}""#),
        );
    }
    let members: Members = serde_json::from_str(&text).unwrap_or_default();
    let requested = Object::new()
        .with("type", "object")
        .with_json(
            "properties",
            members.get("properties").map_or("{}", |json| json.get()),
        )
        .with_some("required", members.get("required"));
    form(question.message(), &requested)
}

pub(super) fn of_approval(approval: &Approval) -> Object {
    let message = match approval.question() {
        Some(question) => question.to_owned(),
        None => format!(
            "Allow `{}` to run with these arguments?\n\n{}",
            approval.tool(),
            approval.arguments()
        ),
    };
    let schema = r#"{"type":"object","properties":{"approve":{"type":"boolean","title":"Yes, run it","default":false}},"required":["approve"]}"#;
    form(&message, &Object::from_json(schema))
}

pub(super) fn input_requests(forms: &BTreeMap<String, Object>) -> Object {
    let mut requests = Object::new();
    for (key, form) in forms {
        requests = requests.with_object(
            key,
            &Object::new()
                .with("method", METHOD)
                .with_object("params", form),
        );
    }
    requests
}

pub(super) fn input_required(forms: &BTreeMap<String, Object>, state: &str) -> Object {
    Object::new()
        .with("resultType", "input_required")
        .with_object("inputRequests", &input_requests(forms))
        .with("requestState", state)
}
