//! The options of `#[tool(..)]` and `#[arg(..)]`.

use std::time::Duration;

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Ident, Meta};

use super::case::{CASES, Case};
use super::entries::{self, Entry};
use crate::errors::{Errors, list};
use crate::model::{ArgOptions, Keyed, Kind, Provides, ToolOptions, literal, text_literal};

const TOOL_OPTIONS: [&str; 24] = [
    "name",
    "title",
    "purpose",
    "description",
    "tags",
    "read_only",
    "idempotent",
    "destructive",
    "open_world",
    "examples",
    "rename_all",
    "timeout",
    "retries",
    "cache",
    "needs_approval",
    "requires",
    "provides",
    "hide_result",
    "render_output",
    "output_schema",
    "inline",
    "task",
    "manual",
    "crate",
];
pub(crate) const ARG_OPTIONS: [&str; 9] = [
    "default", "rename", "min", "max", "min_len", "max_len", "pattern", "secret", "flatten",
];

/// What stands in each attribute's parentheses.
pub(crate) fn contents<'a>(
    attributes: impl Iterator<Item = &'a Attribute>,
    errors: &mut Errors,
) -> Vec<TokenStream> {
    let inside = |attribute: &Attribute| match &attribute.meta {
        Meta::Path(_) => None,
        meta => errors
            .take(meta.require_list())
            .map(|list| list.tokens.clone()),
    };
    attributes.filter_map(inside).collect()
}

pub(crate) fn tool(tokens: Vec<TokenStream>, errors: &mut Errors) -> ToolOptions {
    of_kind(Kind::Tool, tokens, errors)
}

pub(crate) fn of_kind(kind: Kind, tokens: Vec<TokenStream>, errors: &mut Errors) -> ToolOptions {
    let own: &[&str] = match kind {
        Kind::Tool => &[],
        Kind::Prompt => &["complete"],
        Kind::Resource => &["uri", "media_type", "complete"],
    };
    let known = [own, &TOOL_OPTIONS].concat();
    let mut options = ToolOptions {
        kind,
        read_only: kind != Kind::Tool,
        ..ToolOptions::default()
    };
    entries::read(tokens, kind.name(), &known, errors, |name, entry| {
        match name {
            "uri" => options.uri = Some(entry.text("docs://guide")?),
            "media_type" => options.media_type = Some(entry.text("text/markdown")?),
            "complete" => options.completions = completions(&entry)?,
            "crate" => options.krate = Some(entry.path()?),
            "name" => options.name = Some(entry.text("search_orders")?),
            "title" => options.title = Some(entry.expr("\"Search orders\"")?),
            "purpose" | "description" if options.purpose.is_some() => {
                return Err(Error::new_spanned(
                    entry.key,
                    "`purpose` and `description` are one option; remove one",
                ));
            }
            "purpose" | "description" => {
                options.purpose = Some(entry.expr("\"What the tool does.\"")?)
            }
            "tags" => options.tags = tags(&entry)?,
            "requires" => options.requires = distinct(entry.list("table, user")?)?,
            "provides" => options.provides = provides(&entry)?,
            "timeout" => {
                options.timeout = Some(Keyed {
                    value: duration(&entry)?,
                    key: entry.key,
                })
            }
            "cache" => {
                options.cache = Some(Keyed {
                    value: duration(&entry)?,
                    key: entry.key,
                })
            }
            "retries" => {
                options.retries = Some(Keyed {
                    value: count(&entry)?,
                    key: entry.key,
                })
            }
            "hide_result" => options.hide_result = Some(entry.flag()?),
            "render_output" => options.render_output = Some(entry.flag()?),
            "output_schema" => options.output_schema = Some(entry.flag()?),
            "inline" => options.inline = Some(entry.flag()?),
            "manual" => options.manual = Some(entry.flag()?),
            "needs_approval" if entry.flag().is_ok() => options.needs_approval = true,
            "needs_approval" => options.question = Some(entry.text("Refund order {order}?")?),
            "read_only" => set(&mut options.read_only, &entry)?,
            "idempotent" => set(&mut options.idempotent, &entry)?,
            "destructive" => {
                options.destructive = Some(Keyed {
                    value: boolean(&entry)?,
                    key: entry.key,
                })
            }
            "open_world" => options.open_world = Some(boolean(&entry)?),
            "examples" => options.examples = entry.list(r##"r#"{"query": "tea"}"#"##)?,
            "rename_all" => {
                options.rename_all = Some(Keyed {
                    value: case(&entry)?,
                    key: entry.key,
                })
            }
            _ if entry.flag().is_ok() => options.task = true,
            _ => options.queue = Some(queue(&entry)?),
        }
        Ok(())
    });
    options
}

pub(crate) fn argument<'a>(
    attributes: impl Iterator<Item = &'a Attribute>,
    errors: &mut Errors,
) -> ArgOptions {
    let mut options = ArgOptions::default();
    entries::read(
        contents(attributes, errors),
        "arg",
        &ARG_OPTIONS,
        errors,
        |name, entry| {
            match name {
                "default" => options.default = Some(entry.expr("10")?),
                "rename" => options.rename = Some(entry.text("userId")?),
                "min" => options.min = Some(entry.expr("1")?),
                "max" => options.max = Some(entry.expr("100")?),
                "min_len" => options.min_len = Some(entry.expr("1")?),
                "max_len" => options.max_len = Some(entry.expr("100")?),
                "pattern" => options.pattern = Some(entry.text("^[a-z]+$")?),
                "secret" => set(&mut options.secret, &entry)?,
                _ => set(&mut options.flatten, &entry)?,
            }
            options.keys.push(entry.key);
            Ok(())
        },
    );
    options
}

/// A miswritten flag still counts as set, so that an option which needs it is not blamed as well.
fn set(flag: &mut bool, entry: &Entry) -> syn::Result<()> {
    *flag = true;
    entry.flag().map(drop)
}

/// Alone, the key means `true`.
fn boolean(entry: &Entry) -> syn::Result<bool> {
    if entry.flag().is_ok() {
        return Ok(true);
    }
    match literal(&entry.expr("false")?) {
        Some((syn::Lit::Bool(value), _)) => Ok(value.value),
        _ => Err(entry.misuse(" = false")),
    }
}

fn case(entry: &Entry) -> syn::Result<Case> {
    let name = entry.text("camelCase")?;
    let found = CASES.into_iter().find(|case| case.name == name.value());
    found.ok_or_else(|| {
        Error::new_spanned(
            &name,
            format!(
                "there is no such style; use one of {}",
                list(CASES.map(|case| case.name))
            ),
        )
    })
}

fn duration(entry: &Entry) -> syn::Result<Duration> {
    let text = entry.text("30s")?;
    match humantime::parse_duration(&text.value()) {
        Ok(duration) if !duration.is_zero() => Ok(duration),
        _ => Err(Error::new_spanned(
            &text,
            format!(
                r#"{:?} is not a duration above zero; write one such as "250ms", "30s", "5m" or "1h 30m""#,
                text.value()
            ),
        )),
    }
}

fn queue(entry: &Entry) -> syn::Result<syn::LitStr> {
    let name = entry.text("gpu")?;
    let advice = "a queue needs a name; write one, or `task` alone";
    if name.value().trim().is_empty() {
        Err(Error::new_spanned(&name, advice))
    } else {
        Ok(name)
    }
}

fn count(entry: &Entry) -> syn::Result<u32> {
    match literal(&entry.expr("2")?) {
        Some((syn::Lit::Int(count), false)) => count.base10_parse(),
        _ => Err(entry.misuse(" = 2")),
    }
}

fn tags(entry: &Entry) -> syn::Result<Vec<String>> {
    let tag = |tag: &Expr| match tag {
        Expr::Path(path) => path.path.get_ident().map(|ident| ident.unraw().to_string()),
        _ => text_literal(tag).map(syn::LitStr::value),
    };
    let tags: Option<_> = entry
        .list(r#"billing, "eu-only""#)?
        .iter()
        .map(tag)
        .collect();
    tags.ok_or_else(|| entry.misuse(r#"(billing, "eu-only")"#))
}

fn completions(entry: &Entry) -> syn::Result<Vec<Keyed<Expr>>> {
    let entries: Vec<Entry> = entry.list("project = project_names")?;
    let completion = |entry: Entry| {
        Ok(Keyed {
            value: entry.expr("project_names")?,
            key: entry.key,
        })
    };
    entries.into_iter().map(completion).collect()
}

fn provides(entry: &Entry) -> syn::Result<Provides> {
    let entries: Vec<Entry> = entry.list("table")?;
    let (keys, fields) = match &entries[..] {
        [only] if only.key == "fields" && only.flag().is_err() => (only.list("summary")?, true),
        _ => (entry.list("table, summary")?, entries.len() > 1),
    };
    Ok(Provides {
        keys: distinct(keys)?,
        fields,
    })
}

fn distinct(keys: Vec<Ident>) -> syn::Result<Vec<Ident>> {
    match keys
        .iter()
        .enumerate()
        .find(|(index, key)| keys[..*index].contains(key))
    {
        Some((_, key)) => Err(Error::new_spanned(
            key,
            format!("`{key}` is given twice; remove one"),
        )),
        None => Ok(keys),
    }
}
