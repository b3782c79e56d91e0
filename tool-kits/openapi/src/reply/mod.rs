//! A response as what the model reads.

mod fields;
mod pages;

use encoding_rs::{Encoding, UTF_8};
use http::header::{AsHeaderName, CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use http::{Method, Response, StatusCode};
use mime::Mime;
use serde_json::Value;
use serde_json::value::RawValue;
use toolwright::{Call, ErrorKind, Outcome, Part, Reply, Rich, Secrets, ToolError};
use toolwright_common::retry::retry_after;
use url::Url;

use crate::description::schema::shortened;
use crate::raw::compact;
use crate::send::Endpoint;
use crate::transport::Failure;

const MOST_QUOTED_BYTES: usize = 2000;
/// Providers refuse a larger one.
const MOST_PICTURE_BYTES: usize = 3 << 20;
const PICTURES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

type Answer = Response<Vec<u8>>;

fn header(response: &Answer, name: impl AsHeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn media_type(response: &Answer) -> Option<Mime> {
    header(response, CONTENT_TYPE)?.parse().ok()
}

/// Its secrets are not yet masked.
fn text(response: &Answer) -> String {
    let encoding = media_type(response)
        .and_then(|kind| Encoding::for_label(kind.get_param(mime::CHARSET)?.as_str().as_bytes()));
    encoding
        .unwrap_or(UTF_8)
        .decode(response.body())
        .0
        .into_owned()
}

fn as_json(text: &str, secrets: &Secrets) -> Option<String> {
    serde_json::from_str::<&RawValue>(text)
        .ok()
        .map(|json| compact(json.get(), secrets))
}

/// What to tell the model of a request that may have reached the API.
pub(crate) fn doubt(endpoint: &Endpoint) -> &'static str {
    if endpoint.plan.method.is_safe() {
        ""
    } else {
        " It may have had its effect, so check before you repeat it."
    }
}

pub(crate) async fn success(
    endpoint: &Endpoint,
    url: &Url,
    response: Answer,
    fields: &[String],
    secrets: &Secrets,
    call: &Call,
) -> Result<Outcome, ToolError> {
    let kind = media_type(&response);
    let essence = kind.as_ref().map_or("", Mime::essence_str);
    let is_json = essence.ends_with("json") && !essence.ends_with("ndjson");
    let is_text = essence.starts_with("text/")
        || ["json", "xml", "yaml", "javascript"]
            .iter()
            .any(|word| essence.ends_with(word))
        || (kind.is_none() && str::from_utf8(response.body()).is_ok());
    let is_download = header(&response, CONTENT_DISPOSITION)
        .is_some_and(|value| value.starts_with("attachment"))
        && !is_json;
    let mut notes = notes(endpoint, url, &response, secrets);
    if response.body().is_empty() {
        notes.insert(0, ("http_status", response.status().as_u16().into()));
        return Ok(Outcome::new(&with_notes(Reply::success(()), notes)));
    }
    if let Some(coding) = header(&response, CONTENT_ENCODING)
        .filter(|coding| !coding.eq_ignore_ascii_case("identity"))
    {
        return Err(ToolError::failed(format!(
            "The API answered, but with the encoding `{coding:.20}`, which was not asked for and cannot be read.{}",
            doubt(endpoint)
        )));
    }
    if is_download || !is_text {
        return file(endpoint, url, response, secrets, call).await;
    }
    let text = text(&response);
    let json = (is_json || endpoint.gives_only_json)
        .then(|| as_json(&text, secrets))
        .flatten();
    let text = if json.is_none() {
        secrets.mask(text)
    } else {
        text
    };
    // A page to sign in at is often sent with 200.
    if json.is_none() && (is_json || (endpoint.gives_only_json && essence == "text/html")) {
        return Err(ToolError::failed(format!(
            "The API's reply is not the JSON that it should be.{} It begins: {}",
            doubt(endpoint),
            shortened(&text, 300)
        )));
    }
    let Some(mut json) = json else {
        return Ok(with_any_notes(&text, notes));
    };
    if !fields.is_empty() {
        let (chosen, absent) = fields::choose(&json, fields);
        if !absent.is_empty() {
            notes.extend([
                ("absent_fields", absent.into()),
                ("top_fields", fields::at_top(&json).into()),
            ]);
        }
        // The model has not chosen the author's fields, and must know that there are others.
        if std::ptr::eq(fields, &endpoint.fields[..]) {
            notes.push(("only_fields", fields.into()));
        }
        json = chosen;
    }
    Ok(with_any_notes(&RawValue::from_string(json)?, notes))
}

fn notes(
    endpoint: &Endpoint,
    url: &Url,
    response: &Answer,
    secrets: &Secrets,
) -> Vec<(&'static str, Value)> {
    let mut notes = Vec::new();
    if response.status() == StatusCode::ACCEPTED {
        notes.push(("state", "accepted, and may not be done yet".into()));
    }
    if response.status() == StatusCode::PARTIAL_CONTENT {
        notes.push(("state", "this is only a part".into()));
    }
    if response.status() == StatusCode::MULTI_STATUS {
        notes.push((
            "state",
            "each part has its own status, and some may have failed".into(),
        ));
    }
    notes.extend(
        header(response, LOCATION).map(|location| ("location", secrets.mask(location).into())),
    );
    notes.extend(
        pages::next(endpoint, url, response.headers(), secrets).map(|next| ("next_page", next)),
    );
    if matches!(endpoint.plan.method, Method::HEAD | Method::OPTIONS) {
        let shown = [
            "allow",
            "content-length",
            "content-type",
            "etag",
            "last-modified",
        ]
        .into_iter();
        notes.extend(
            shown.filter_map(|name| Some((name, secrets.mask(header(response, name)?).into()))),
        );
    }
    notes
}

fn with_notes(mut reply: Reply, notes: Vec<(&str, Value)>) -> Reply {
    for (key, value) in notes {
        if key == "next_page" && value.is_object() {
            reply = reply.with_instruction("There is more. For the next page, make the same call with the arguments in `next_page`.");
        }
        reply = reply.with_metadata(key, value);
    }
    reply
}

fn with_any_notes(content: &impl serde::Serialize, notes: Vec<(&str, Value)>) -> Outcome {
    if notes.is_empty() {
        Outcome::new(content)
    } else {
        Outcome::new(&with_notes(Reply::success(content), notes))
    }
}

async fn file(
    endpoint: &Endpoint,
    url: &Url,
    response: Answer,
    secrets: &Secrets,
    call: &Call,
) -> Result<Outcome, ToolError> {
    let kind = media_type(&response).unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let name = secrets.mask(file_name(url, &response, &kind));
    let bytes = String::from_utf8(response.into_body()).map_or_else(
        |error| error.into_bytes(),
        |text| secrets.mask(text).into_bytes(),
    );
    if PICTURES.contains(&kind.essence_str()) && bytes.len() <= MOST_PICTURE_BYTES {
        let said = format!("The reply is the picture {name}.");
        return Ok(Outcome::new(
            &Rich::new(said).with_part(Part::image(kind.essence_str(), bytes)),
        ));
    }
    let artifact = call
        .artifacts()
        .save(&name, kind.essence_str(), bytes)
        .await
        .map_err(|error| {
            ToolError::failed(format!(
                "The API gave a file that cannot be kept: {}{}",
                error.message(),
                doubt(endpoint)
            ))
        })?;
    Ok(Outcome::new(&format!(
        "The reply is the file {}, saved as the artifact {}.",
        artifact.name(),
        artifact.id()
    )))
}

fn file_name(url: &Url, response: &Answer, kind: &Mime) -> String {
    let stated = header(response, CONTENT_DISPOSITION)
        .and_then(|value| value.split_once("filename=")?.1.split(';').next());
    let last = stated
        .unwrap_or(url.path())
        .rsplit(['/', '\\'])
        .next()
        .unwrap_or_default();
    let kept: String = last
        .chars()
        .filter(|letter| letter.is_alphanumeric() || "-_. ".contains(*letter))
        .take(100)
        .collect();
    let name = Some(kept.trim_matches(['.', ' ']))
        .filter(|name| !name.is_empty())
        .unwrap_or("reply");
    match mime_guess::get_mime_extensions(kind).and_then(|endings| endings.first()) {
        Some(ending) if !name.contains('.') && *kind != mime::APPLICATION_OCTET_STREAM => {
            format!("{name}.{ending}")
        }
        _ => name.to_owned(),
    }
}

/// Whether what a write was sent on to can stand for its result. A page to sign in at cannot.
pub(crate) fn is_result(response: &Answer) -> bool {
    response.status().is_success()
        && media_type(response).is_none_or(|kind| kind.subtype() != mime::HTML)
}

/// `was_retried` says that an earlier try may have had its effect.
pub(crate) fn refusal(
    endpoint: &Endpoint,
    response: &Answer,
    was_retried: bool,
    secrets: &Secrets,
) -> ToolError {
    let status = response.status();
    let kind = match status.as_u16() {
        400 | 413 | 414 | 422 => ErrorKind::InvalidArguments,
        401 | 403 | 407 => ErrorKind::Denied,
        408 | 504 => ErrorKind::Timeout,
        _ => ErrorKind::Failed,
    };
    let text = text(response);
    let said = shortened(
        &as_json(&text, secrets).unwrap_or_else(|| {
            secrets
                .mask(&text)
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        }),
        MOST_QUOTED_BYTES,
    );
    let doubt = if status.is_client_error() && !was_retried {
        ""
    } else {
        doubt(endpoint)
    };
    let words = if said.is_empty() {
        String::new()
    } else {
        format!(" It says: {said}")
    };
    let mut error = ToolError::new(
        kind,
        format!("The API answered HTTP {status}.{doubt}{words}"),
    )
    .with_metadata("http_status", status.as_u16());
    if let Some(wait) = retry_after(response.headers()) {
        error = error.with_metadata("retry_after_seconds", wait.as_secs());
    }
    if let Some(location) = header(response, LOCATION).filter(|_| status.is_redirection()) {
        error = error.with_metadata("location", secrets.mask(location)).with_instruction("The redirect was not followed. If the API has moved, the application must change the base URL.");
    }
    if status == StatusCode::UNAUTHORIZED && secrets.is_empty() && endpoint.proofs.is_empty() {
        error = error.with_instruction(
            "No credential was sent. Tell the user that the application must set one for this API.",
        );
    }
    error
}

pub(crate) fn failure(
    endpoint: &Endpoint,
    failure: &Failure,
    was_retried: bool,
    secrets: &Secrets,
) -> ToolError {
    let cause = secrets.mask(failure.to_string());
    ToolError::failed(match failure {
        Failure::NotSent(_) if !was_retried => {
            format!("Nothing was sent, because the API cannot be reached ({cause}).")
        }
        Failure::TooLarge(_) => format!(
            "The API answered, but {cause}, and was dropped. Ask for less.{}",
            doubt(endpoint)
        ),
        _ => format!(
            "The request to the API failed ({cause}).{}",
            doubt(endpoint)
        ),
    })
}
