//! Resources: those of the registry, and the caller's artifacts.

use serde_json::json;
use toolwright::{Content, Limits, Outcome, Session, Tool, ToolKind};

use super::call::{self, Target};
use super::message::{Failure, Reply};
use super::prompts::entry;
use super::service::{Exchange, uncached};
use super::template;
use crate::json::Object;
use crate::present::Room;

const ARTIFACTS: &str = "toolwright://artifacts/";

fn is_template(resource: &Tool) -> bool {
    resource.uri().is_some_and(|uri| uri.contains('{'))
}

fn listed(resource: &Tool) -> Object {
    let key = if is_template(resource) {
        "uriTemplate"
    } else {
        "uri"
    };
    entry(resource)
        .with_some(key, resource.uri())
        .with_some("mimeType", resource.media_type())
}

/// Templates too, and no artifacts.
pub(super) fn all_declared(session: &Session) -> Vec<Object> {
    session.resources().map(listed).collect()
}

pub(super) async fn list(session: &Session) -> Reply {
    let artifacts = session
        .artifacts()
        .list()
        .await
        .map_err(|cause| Failure::internal(cause.to_string()))?;
    let artifacts = artifacts.iter().map(|artifact| {
        Object::new()
            .with("uri", &format!("{ARTIFACTS}{}", artifact.id()))
            .with("name", artifact.name())
            .with("mimeType", artifact.media_type())
            .with("size", &artifact.size())
    });
    let fixed = session
        .resources()
        .filter(|resource| !is_template(resource))
        .map(listed);
    Ok(Object::new().with_list("resources", fixed.chain(artifacts)))
}

pub(super) fn list_templates(session: &Session) -> Object {
    Object::new().with_list(
        "resourceTemplates",
        session
            .resources()
            .filter(|resource| is_template(resource))
            .map(listed),
    )
}

/// The caller's resource at this URI, with its arguments. Of several, it is the one that spells out most of the URI.
pub(super) fn find<'a>(
    session: &'a Session,
    uri: &str,
) -> Option<(&'a Tool, Vec<(String, String)>)> {
    let matching = session
        .resources()
        .filter_map(|resource| Some((resource, template::arguments(resource.uri()?, uri)?)));
    matching.min_by_key(|(_, arguments)| {
        arguments
            .iter()
            .map(|(_, value)| value.len())
            .sum::<usize>()
    })
}

fn not_found(uri: &str, is_stateless: bool) -> Failure {
    Failure::new(
        if is_stateless { -32602 } else { -32002 },
        "there is no such resource",
    )
    .with_data(json!({"uri": uri}))
}

pub(super) async fn read(exchange: &Exchange, session: &Session) -> Reply {
    let uri = exchange
        .request
        .params
        .uri
        .as_deref()
        .ok_or_else(|| Failure::missing("uri"))?;
    let is_stateless = exchange.client.is_stateless;
    if let Some(id) = uri.strip_prefix(ARTIFACTS) {
        let (artifact, bytes) = session
            .artifacts()
            .read(id)
            .await
            .map_err(|error| match error.kind() {
                toolwright::ErrorKind::InvalidArguments => not_found(uri, is_stateless),
                _ => Failure::internal(error.message()),
            })?;
        let contents = Room::unlimited().contents(uri, artifact.media_type(), &bytes);
        return Ok(uncached(
            Object::new().with_list("contents", contents),
            is_stateless,
        ));
    }
    let (resource, values) = find(session, uri).ok_or_else(|| not_found(uri, is_stateless))?;
    let mut arguments = Object::new();
    for (name, value) in &values {
        arguments = arguments.with(name, value);
    }
    let target = Target {
        kind: ToolKind::Resource,
        name: resource.spec().name().to_owned(),
        tool: Some(resource.clone()),
        arguments: arguments.into_json(),
        uri: uri.to_owned(),
    };
    call::answer(exchange, target).await
}

pub(super) fn result(
    target: &Target,
    outcome: &Outcome,
    limits: &Limits,
    is_stateless: bool,
) -> Reply {
    let uri = &target.uri;
    let value = outcome.to_value();
    if value.is_null() {
        return Err(not_found(uri, is_stateless));
    }
    // A program may read it, and would take the head of a file for the whole.
    if outcome.is_cut() {
        return Err(Failure::internal(format!(
            "the resource is over {} bytes; the application must give it as a file part, or raise the limit on a result",
            limits.result_bytes()
        )));
    }
    let declared = target.tool.as_ref().and_then(Tool::media_type);
    let mut room = Room::new(limits);
    let mut contents = Vec::new();
    let too_large = || Failure::internal("the resource is too large to send");
    let bytes = declared
        .filter(|kind| !kind.ends_with("json"))
        .zip(serde_json::from_value::<Vec<u8>>(value.clone()).ok());
    if let Some((media_type, bytes)) = bytes {
        contents.push(
            room.contents(uri, media_type, &bytes)
                .ok_or_else(too_large)?,
        );
    } else if !outcome.text().is_empty() || outcome.parts().is_empty() {
        let usual = if value.is_string() {
            "text/plain"
        } else {
            "application/json"
        };
        contents.push(
            Object::new()
                .with("uri", uri)
                .with("mimeType", declared.unwrap_or(usual))
                .with("text", outcome.text()),
        );
    }
    for part in outcome.parts() {
        let (media_type, data) = match part.content() {
            Content::File {
                media_type, data, ..
            }
            | Content::Image {
                media_type, data, ..
            }
            | Content::Audio {
                media_type, data, ..
            } => (media_type.as_str(), &**data),
            Content::Markdown { text, .. } => ("text/markdown", text.as_bytes()),
            _ => {
                return Err(Failure::internal(
                    "a resource's parts must be text, pictures, sounds or files",
                ));
            }
        };
        contents.push(room.contents(uri, media_type, data).ok_or_else(too_large)?);
    }
    Ok(uncached(
        Object::new().with_list("contents", contents),
        is_stateless,
    ))
}
