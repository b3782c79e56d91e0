//! HTML, URLs and Base64.

use base64::Engine;
use base64::engine::GeneralPurpose;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Filter;
use crate::error::Result;
use crate::value::Value;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// What stands between these is not text for a reader.
const HIDDEN: [(&str, &str); 2] = [("<script", "</script"), ("<style", "</style")];

pub(super) const FILTERS: &[Filter] = &[
    Filter::new("NewlineToBr", 0, 0, |_, text, _| {
        Ok(Value::text(
            text.as_text()
                .replace("\r\n", "\n")
                .replace('\n', "<br />\n"),
        ))
    }),
    Filter::new("StripHtml", 0, 0, |_, text, _| {
        Ok(Value::text(without_html(&text.as_text())))
    }),
    Filter::new("Escape", 0, 0, |_, text, _| Ok(escaped(&text.as_text()))),
    Filter::new("EscapeOnce", 0, 0, |_, text, _| {
        Ok(escaped(&html_escape::decode_html_entities(&text.as_text())))
    }),
    Filter::new("UrlEncode", 0, 0, |_, text, _| Ok(percent_encoded(&text))),
    Filter::new("EscapeDataString", 0, 0, |_, text, _| {
        Ok(percent_encoded(&text))
    }),
    Filter::new("UrlDecode", 0, 0, |_, text, _| {
        percent_decoded(&text.as_text().replace('+', " "))
    }),
    Filter::new("UnescapeDataString", 0, 0, |_, text, _| {
        percent_decoded(&text.as_text())
    }),
    Filter::new("Base64Encode", 0, 0, |_, text, _| {
        Ok(encoded(&BASE64_STANDARD, &text))
    }),
    Filter::new("ToBase64", 0, 0, |_, text, _| {
        Ok(encoded(&BASE64_STANDARD, &text))
    }),
    Filter::new("Base64UrlSafeEncode", 0, 0, |_, text, _| {
        Ok(encoded(&BASE64_URL_SAFE, &text))
    }),
    Filter::new("Base64Decode", 0, 0, |_, text, _| {
        utf8(decoded(&BASE64_STANDARD, &text)?)
    }),
    Filter::new("Base64UrlSafeDecode", 0, 0, |_, text, _| {
        utf8(decoded(&BASE64_URL_SAFE, &text)?)
    }),
    Filter::new("FromBase64", 0, 1, |_, text, [as_text, ..]| {
        let bytes = decoded(&BASE64_STANDARD, &text)?;
        if as_text.as_flag() == Some(true) {
            return utf8(bytes);
        }
        crate::run::budget::check_bytes(bytes.len() * size_of::<Value>())?;
        Ok(Value::list(
            bytes.into_iter().map(|byte| Value::Integer(byte.into())),
        ))
    }),
    Filter::new("UniqueIdentifier", 0, 0, |_, _, _| {
        Ok(Value::text(uuid::Uuid::new_v4().to_string()))
    }),
];

fn without_html(html: &str) -> String {
    // In ASCII lower case, each character keeps its place.
    let lower = html.to_ascii_lowercase();
    let mut text = String::new();
    let mut place = 0;
    while let Some(start) = lower[place..].find('<').map(|found| place + found) {
        let tag = &lower[start..];
        let hidden = HIDDEN.iter().find(|(opener, _)| {
            let after = tag.strip_prefix(opener);
            after.is_some_and(|after| !after.starts_with(|c: char| c.is_alphanumeric() || c == '-'))
        });
        let length = match hidden {
            _ if tag.starts_with("<!--") => tag.find("-->").map_or(tag.len(), |end| end + 3),
            Some((_, closer)) => {
                let end = tag
                    .find(closer)
                    .and_then(|end| Some(end + tag[end..].find('>')? + 1));
                end.unwrap_or(tag.len())
            }
            // As in `1 < 2`.
            None if !tag[1..]
                .starts_with(|c: char| c.is_ascii_alphabetic() || "/!?".contains(c)) =>
            {
                text += &html[place..=start];
                place = start + 1;
                continue;
            }
            None => match tag.find('>') {
                Some(end) => end + 1,
                None => break,
            },
        };
        text += &html[place..start];
        place = start + length;
    }
    text + &html[place..]
}

fn escaped(text: &str) -> Value {
    Value::text(
        html_escape::encode_text(text)
            .replace('"', "&quot;")
            .replace('\'', "&#39;"),
    )
}

fn percent_encoded(text: &Value) -> Value {
    Value::text(utf8_percent_encode(&text.as_text(), RESERVED).to_string())
}

fn percent_decoded(text: &str) -> Result<Value> {
    utf8(percent_decode_str(text).collect())
}

fn encoded(alphabet: &GeneralPurpose, text: &Value) -> Value {
    Value::text(alphabet.encode(&*text.as_text()))
}

fn decoded(alphabet: &GeneralPurpose, text: &Value) -> Result<Vec<u8>> {
    let mut text: String = text.as_text().split_whitespace().collect();
    while !text.len().is_multiple_of(4) {
        text.push('=');
    }
    alphabet
        .decode(text)
        .map_err(|cause| format!("the text is not Base64: {cause}").into())
}

fn utf8(bytes: Vec<u8>) -> Result<Value> {
    String::from_utf8(bytes)
        .map(Value::text)
        .map_err(|_| "the decoded bytes are not UTF-8 text".into())
}
