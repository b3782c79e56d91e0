//! How the store's values are written to columns, and read back.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use serde::de::DeserializeOwned;
use toolwright_sql::Value;

use crate::{Error, ErrorKind};

/// PostgreSQL cannot index a much longer text.
const LONGEST_KEY: usize = 256;
const DIGEST_MARK: &str = "sha256:";

/// Text to look a row up by. A model or a token chooses some of it, so what a database would
/// refuse, and with it the whole commit, is replaced by its digest.
pub(crate) fn key(text: &str) -> Value {
    if text.len() <= LONGEST_KEY && !text.contains('\0') && !text.starts_with(DIGEST_MARK) {
        return text.into();
    }
    digest(text)
}

pub(crate) fn digest(text: &str) -> Value {
    let digest = toolwright_common::hex(&hmac_sha256::Hash::hash(text.as_bytes()));
    format!("{DIGEST_MARK}{digest}").into()
}

/// Microseconds since 1970.
pub(crate) fn time(time: SystemTime) -> Value {
    let since = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    Value::Integer(since.as_micros().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn now() -> Value {
    time(SystemTime::now())
}

pub(crate) fn json(value: &impl Serialize) -> Result<Value, Error> {
    let text = serde_json::to_string(value);
    text.map(Value::Text)
        .map_err(|cause| Error::new(ErrorKind::Format, &cause).with_source(cause))
}

pub(crate) fn parse<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    let json = if *value == Value::Null {
        "null"
    } else {
        text(value)?
    };
    serde_json::from_str(json).map_err(|cause| Error::damaged(&cause).with_source(cause))
}

pub(crate) fn text(value: &Value) -> Result<&str, Error> {
    match value {
        Value::Text(text) => Ok(text),
        _ => Err(Error::damaged("it is not text")),
    }
}

pub(crate) fn integer(value: &Value) -> Result<i64, Error> {
    match value {
        Value::Integer(integer) => Ok(*integer),
        _ => Err(Error::damaged("it is not an integer")),
    }
}

pub(crate) fn size(value: &Value) -> usize {
    match value {
        Value::Text(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        _ => size_of::<i64>(),
    }
}
