//! Takes JSON through rmcp unchanged.
//!
//! rmcp reads each message into its own types, which sorts members, rounds numbers and refuses what it does not know.
//! So the JSON travels as a string in the result's `_meta`, and is put in or taken out where the bytes are.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rmcp::model::MetaObject;
use serde_json::value::{RawValue, to_raw_value};

pub(crate) const KEY: &str = "toolwright/verbatim";

/// An object whose values stay the text that they came as.
pub(crate) type Members = BTreeMap<String, Box<RawValue>>;

/// The `_meta` of a result that is to be sent with these members in place of its own.
pub(crate) fn carrying(members: &Members) -> Option<MetaObject> {
    let mut meta = MetaObject::default();
    meta.insert(KEY.to_owned(), serde_json::to_string(members).ok()?.into());
    Some(meta)
}

/// Whole messages, one on each line or as server-sent events, with what their results carry put in place.
pub(crate) fn unpack_lines(lines: &[u8]) -> Cow<'_, [u8]> {
    let Some(text) = str::from_utf8(lines).ok().filter(|text| text.contains(KEY)) else {
        return lines.into();
    };
    let mut unpacked = String::new();
    for line in text.split_inclusive('\n') {
        let (start, json) = line.split_at(line.find('{').unwrap_or(0));
        match unpack_message(json) {
            Some(message) => unpacked.extend([start, &message, &json[json.trim_end().len()..]]),
            None => unpacked.push_str(line),
        }
    }
    unpacked.into_bytes().into()
}

fn unpack_message(json: &str) -> Option<String> {
    let mut message: Members = serde_json::from_str(json).ok()?;
    let result = unpack_result(message.get("result")?.get())?;
    message.insert("result".to_owned(), result);
    // In JSON, a line break can only be white space.
    Some(
        serde_json::to_string(&message)
            .ok()?
            .replace(['\n', '\r'], " "),
    )
}

/// `None` if it carries nothing.
pub(crate) fn unpack_result(json: &str) -> Option<Box<RawValue>> {
    let mut result: Members = serde_json::from_str(json).ok()?;
    let mut own_meta: Members = serde_json::from_str(result.remove("_meta")?.get()).ok()?;
    let carried: String = serde_json::from_str(own_meta.remove(KEY)?.get()).ok()?;
    result.extend(serde_json::from_str::<Members>(&carried).ok()?);
    if !own_meta.is_empty() {
        let mut meta: Members = member(&result, "_meta").unwrap_or_default();
        meta.extend(own_meta);
        result.insert("_meta".to_owned(), to_raw_value(&meta).ok()?);
    }
    to_raw_value(&result).ok()
}

/// `None` if it is absent or of another type.
pub(crate) fn member<T: serde::de::DeserializeOwned>(members: &Members, name: &str) -> Option<T> {
    serde_json::from_str(members.get(name)?.get()).ok()
}

/// The JSON of a message to a server, with the arguments that its `_meta` carries put in place.
#[cfg(feature = "client-no-provider")]
pub(crate) fn outgoing(message: &rmcp::model::ClientJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
    let json = serde_json::to_vec(message)?;
    let unpacked = || {
        let mut message: Members = serde_json::from_slice(&json).ok()?;
        let mut params: Members = member(&message, "params")?;
        let mut meta: Members = member(&params, "_meta")?;
        let arguments = RawValue::from_string(member(&meta, KEY)?).ok()?;
        meta.remove(KEY);
        params.insert("arguments".to_owned(), arguments);
        params.insert("_meta".to_owned(), to_raw_value(&meta).ok()?);
        message.insert("params".to_owned(), to_raw_value(&params).ok()?);
        serde_json::to_vec(&message).ok()
    };
    Ok(unpacked().unwrap_or(json))
}
