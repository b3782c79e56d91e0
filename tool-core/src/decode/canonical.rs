use std::sync::Arc;

use serde_json::Value;

use super::pin_path::PinPath;
use super::{Decoder, pinning};
use crate::json::{Json, Object};
use crate::outcome::secrets::{MASK, Secrets};

/// The arguments of a call as the tool gets them: repaired, and with the pinned ones.
pub struct Canonical {
    members: Vec<Member>,
    nested_pins: Arc<[PinPath]>,
}

struct Member {
    name: String,
    value: Json,
    secret: bool,
    pinned: bool,
}

impl Canonical {
    pub(super) fn new(decoder: &Decoder, arguments: Json) -> Self {
        let arguments = match arguments {
            Json::Object(arguments) => arguments,
            _ => Object::default(),
        };
        let member = |(name, value)| Member {
            secret: decoder.secrets.contains(&name),
            pinned: decoder.pinned.contains(&name),
            name,
            value,
        };
        Self {
            members: arguments.into_iter().map(member).collect(),
            nested_pins: decoder.nested_pins.clone(),
        }
    }

    /// JSON text with each secret masked.
    pub fn masked_text(&self) -> String {
        self.masked().to_string()
    }

    /// JSON text with nothing masked.
    pub fn text(&self) -> String {
        self.object(|_| false).to_string()
    }

    /// With each secret masked, as a value.
    pub fn masked_value(&self) -> Value {
        self.masked().to_value()
    }

    /// JSON text that makes this same call again, or `None` if it would hold a secret.
    pub fn resendable_text(&self) -> Option<String> {
        let sent = || self.members.iter().filter(|member| !member.pinned);
        if sent().any(|member| member.secret) {
            return None;
        }
        let mut arguments = Json::Object(
            sent()
                .map(|member| (member.name.clone(), member.value.clone()))
                .collect(),
        );
        for path in self.nested_pins.iter() {
            pinning::take_out(&mut arguments, &path.parents, &path.name);
        }
        Some(arguments.to_string())
    }

    /// Like [`Self::fingerprint`], but every secret counts by its name alone.
    pub fn masked_fingerprint(&self) -> String {
        self.masked().fingerprint()
    }

    /// Text that is the same for calls that mean the same. A pinned secret counts by its name
    /// alone, so that a stored digest of this text gives no way to guess it.
    pub fn fingerprint(&self) -> String {
        self.object(|member| member.secret && member.pinned)
            .fingerprint()
    }

    /// Adds the secrets that the application pinned, or else those that the model sent.
    pub fn collect_secrets(&self, pinned: bool, secrets: &mut Secrets) {
        for member in self
            .members
            .iter()
            .filter(|member| member.secret && member.pinned == pinned)
        {
            member.value.any(&mut |part| {
                match part {
                    Json::String(text) => secrets.add(text),
                    Json::Number(number) => secrets.add(number.as_str()),
                    _ => {}
                }
                false
            });
        }
    }

    fn masked(&self) -> Json {
        self.object(|member| member.secret)
    }

    fn object(&self, is_masked: impl Fn(&Member) -> bool) -> Json {
        let shown = |member: &Member| {
            if is_masked(member) {
                MASK.into()
            } else {
                member.value.clone()
            }
        };
        Json::Object(
            self.members
                .iter()
                .map(|member| (member.name.clone(), shown(member)))
                .collect(),
        )
    }
}
