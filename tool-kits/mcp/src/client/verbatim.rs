//! Takes JSON through rmcp unchanged.
//!
//! rmcp reads each message into its own types, which sorts members, rounds numbers and refuses what it does not know.
//! So the JSON travels as a string in `_meta`, and is put in or taken out where the bytes are.

use serde_json::value::{RawValue, to_raw_value};

use crate::json::{Members, member};

pub(super) const KEY: &str = "toolwright/verbatim";

/// The JSON of a message to a server, with the arguments that its `_meta` carries put in place.
pub(super) fn outgoing(message: &rmcp::model::ClientJsonRpcMessage) -> serde_json::Result<Vec<u8>> {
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
