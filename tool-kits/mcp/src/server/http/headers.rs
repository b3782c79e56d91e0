//! In 2026-07-28, headers repeat parts of the message for gateways to route by. What runs must be what they saw.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use serde_json::Value;

use crate::server::catalog::{Catalog, HEADER_MARK};
use crate::server::message::{Failure, Request};

pub(super) const SESSION: &str = "mcp-session-id";
pub(super) const VERSION: &str = "mcp-protocol-version";

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn mismatch(name: &str) -> Failure {
    Failure::new(
        -32020,
        format!("the header `{name}` is missing, or does not say what the message says"),
    )
    .with_status(400)
}

fn decoded(headers: &HeaderMap, name: &str) -> Result<Option<String>, Failure> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    let value = value
        .to_str()
        .ok()
        .filter(|_| values.next().is_none())
        .ok_or_else(|| mismatch(name))?
        .trim();
    let Some(encoded) = value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="))
    else {
        return Ok(Some(value.to_owned()));
    };
    let bytes = BASE64_STANDARD
        .decode(encoded)
        .map_err(|_| mismatch(name))?;
    String::from_utf8(bytes)
        .map(Some)
        .map_err(|_| mismatch(name))
}

pub(super) fn check_version(headers: &HeaderMap, request: &Request) -> Result<(), Failure> {
    match request.meta.version.as_deref() {
        Some(version) if text(headers, VERSION) != Some(version) => Err(mismatch(VERSION)),
        _ => Ok(()),
    }
}

pub(super) fn check_names(
    headers: &HeaderMap,
    request: &Request,
    catalog: &Catalog,
) -> Result<(), Failure> {
    if text(headers, "mcp-method") != Some(&request.method) {
        return Err(mismatch("mcp-method"));
    }
    let params = &request.params;
    let name = match request.method.as_str() {
        "tools/call" | "prompts/get" => &params.name,
        "resources/read" => &params.uri,
        "tasks/get" | "tasks/update" | "tasks/cancel" => &params.task_id,
        _ => &None,
    };
    if name.is_some() && decoded(headers, "mcp-name")? != *name {
        return Err(mismatch("mcp-name"));
    }
    // A prefix that a model has made up is repaired later.
    let tool = name
        .as_deref()
        .filter(|_| request.method == "tools/call")
        .and_then(|name| name.trim().rsplit('.').next());
    let Some(schema) = tool.and_then(|tool| catalog.schemas_with_headers.get(tool)) else {
        return Ok(());
    };
    let arguments = params
        .arguments
        .as_ref()
        .map_or(Ok(Value::Null), |json| serde_json::from_str(json.get()));
    check_arguments(
        headers,
        schema,
        &arguments.map_err(|_| mismatch("mcp-param-*"))?,
    )
}

fn check_arguments(headers: &HeaderMap, schema: &Value, value: &Value) -> Result<(), Failure> {
    if let Some(suffix) = schema[HEADER_MARK].as_str() {
        let name = format!("mcp-param-{}", suffix.to_ascii_lowercase());
        let agrees = match (decoded(headers, &name)?, value) {
            (None, value) => value.is_null(),
            (Some(header), Value::String(text)) => header == *text,
            (Some(header), value) => serde_json::from_str::<Value>(&header)
                .is_ok_and(|read| !read.is_null() && read == *value),
        };
        return if agrees { Ok(()) } else { Err(mismatch(&name)) };
    }
    let members = schema["properties"].as_object().into_iter().flatten();
    for (name, member) in members.filter(|(_, member)| member.to_string().contains(HEADER_MARK)) {
        // Repair would find the argument inside a string, or under another spelling, where a gateway would not.
        let plain = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
        let is_hidden = match value {
            Value::Object(sent) => sent
                .keys()
                .any(|key| schema["properties"].get(key).is_none() && plain(key) == plain(name)),
            other => !other.is_null(),
        };
        if is_hidden {
            return Err(mismatch("mcp-param-*"));
        }
        check_arguments(headers, member, &value[name])?;
    }
    Ok(())
}
