//! Arguments that the host sets, and arguments that it marks as secret.

use std::sync::Arc;

use serde_json::Value;

use super::Decoder;
use super::findings::Findings;
use super::path::Path;
use crate::Schema;
use crate::json::Json;
use crate::schema::rules::Rules;

/// A value from the host, which fits the argument that it is for.
#[derive(Clone)]
pub struct PinnedValue {
    name: String,
    value: Json,
}

impl Decoder {
    /// Whether the arguments have a member of this name.
    pub fn has_argument(&self, name: &str) -> bool {
        self.argument_rule(name).is_some()
    }

    /// Whether the model itself sends a secret.
    pub fn takes_secrets(&self) -> bool {
        self.sent_secrets().next().is_some()
    }

    /// The names of the secrets that the model sends.
    pub fn sent_secrets(&self) -> impl Iterator<Item = &String> {
        self.secrets
            .iter()
            .filter(|name| !self.pinned.contains(name))
    }

    /// Whether the member is a secret, sent or pinned.
    pub fn is_secret(&self, name: &str) -> bool {
        self.secrets.iter().any(|own| own == name)
    }

    /// Keeps the member's value out of every message.
    pub fn mark_secret(&mut self, name: &str) {
        self.secrets.push(name.to_owned());
    }

    /// Checks a value for a member. The error quotes no secret.
    pub fn pin(&self, name: &str, value: Value) -> Result<PinnedValue, String> {
        let rule = self
            .argument_rule(name)
            .ok_or("there is no such argument")?;
        let mut value = value.into();
        self.judge(name, rule, &mut value, false)?;
        Ok(PinnedValue {
            name: name.to_owned(),
            value,
        })
    }

    /// The decoder and the advertised schema once these members are the host's to set.
    pub fn without(
        &self,
        advertised: &Schema,
        pinned: Vec<String>,
    ) -> Result<(Self, Schema), String> {
        let mut schema = Json::clone(&self.schema);
        let mut advertised = advertised.clone();
        remove(&mut schema, &pinned);
        remove(&mut advertised.0, &pinned);
        let rules = if self.derived {
            Rules::derived(&schema)
        } else {
            Rules::supplied(&schema)
        }?;
        Ok((
            Self {
                rules: Arc::new(rules),
                schema: Arc::new(schema),
                pinned,
                plan: None,
                ..self.clone()
            },
            advertised,
        ))
    }
}

fn remove(schema: &mut Json, pinned: &[String]) {
    let Json::Object(schema) = schema else { return };
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(members)) => {
                members.retain(|(name, _)| !pinned.contains(name))
            }
            ("required", Json::Array(names)) => {
                names.retain(|name| !pinned.iter().any(|own| name.as_str() == Some(own)))
            }
            ("anyOf" | "oneOf" | "allOf", Json::Array(forms)) => {
                forms.iter_mut().for_each(|form| remove(form, pinned))
            }
            _ => {}
        }
    }
    schema.retain(|(keyword, value)| keyword != "required" || !value.items().is_empty());
}

pub(super) fn insert(pinned: &[PinnedValue], arguments: &mut Json, findings: &mut Findings) {
    let Json::Object(arguments) = arguments else {
        return;
    };
    for PinnedValue { name, value } in pinned {
        // An open schema lets any key through the walk.
        if arguments
            .get(name)
            .is_some_and(|sent| *sent != Json::Faulty)
        {
            findings.fault(&Path::root(&[]).member(name), || {
                "this key is not yours to set; leave it out".to_owned()
            });
        }
        arguments.set(name, value.clone());
    }
}
