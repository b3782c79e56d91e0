//! The mistakes that show in a tool's own tokens. Those that depend on types are left to the
//! traits that the expansion uses.

use std::cmp::Ordering;

use quote::ToTokens;
use regex_lite::Regex;
use syn::{Expr, Lit};

use crate::errors::Errors;
use crate::model::{Parameter, Role, Tool, literal, text_literal};

const LONGEST_NAME: usize = 64;

pub(crate) fn validate(tool: &Tool, errors: &mut Errors) {
    name(tool, errors);
    options(tool, errors);
    let mut taken: Vec<&Parameter> = Vec::new();
    for parameter in &tool.parameters {
        if parameter.role != Role::Argument {
            if let Some(key) = parameter.options.keys.first() {
                errors.add(
                    key,
                    "the model does not set this parameter, so it takes no `#[arg]`; remove it",
                );
            }
        } else if parameter.options.flatten {
            if let Some(key) = parameter
                .options
                .keys
                .iter()
                .find(|key| *key != "flatten" && *key != "secret")
            {
                errors.add(
                    key,
                    format!("`{key}` does not apply to a flattened parameter; set it on the field in its type"),
                );
            }
        } else {
            wire_name(parameter, &taken, errors);
            bounds(parameter, errors);
            taken.push(parameter);
        }
    }
}

fn name(tool: &Tool, errors: &mut Errors) {
    let name = &tool.name;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if name.len() > LONGEST_NAME
        || !name.chars().all(is_allowed)
        || !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    {
        let place = tool
            .options
            .name
            .as_ref()
            .map_or_else(|| tool.ident.to_token_stream(), ToTokens::to_token_stream);
        let rule = format!(
            "an ASCII letter or `_`, then letters, digits, `_` or `-`, {LONGEST_NAME} at most"
        );
        errors.add(
            place,
            format!("providers would refuse the tool name `{name}`; set `name` to {rule}"),
        );
    }
}

fn options(tool: &Tool, errors: &mut Errors) {
    let options = &tool.options;
    if let Some(retries) = options
        .retries
        .as_ref()
        .filter(|retries| retries.value > 0 && !options.idempotent && !options.read_only)
    {
        errors.add(
            &retries.key,
            "`retries` could do this tool's work twice; add `idempotent` or `read_only` if that is safe",
        );
    }
    if let Some(cache) = options.cache.as_ref().filter(|_| !options.read_only) {
        errors.add(
            &cache.key,
            "`cache` would skip this tool's work; add `read_only` if it changes nothing",
        );
    }
    if let Some(destructive) = options
        .destructive
        .as_ref()
        .filter(|destructive| destructive.value && options.read_only)
    {
        errors.add(
            &destructive.key,
            "a `read_only` tool cannot be `destructive`; drop one of the two",
        );
    }
    if let (Some(timeout), Some(_)) = (&options.timeout, &options.inline) {
        errors.add(
            &timeout.key,
            "a `timeout` cannot interrupt an `inline` tool; drop one of the two",
        );
    }
    if let (Some(schema), Some(_)) = (&options.output_schema, &options.hide_result) {
        errors.fatal(
            schema,
            "`hide_result` hides what `output_schema` describes; drop one of the two",
        );
    }
}

fn wire_name(parameter: &Parameter, taken: &[&Parameter], errors: &mut Errors) {
    let name = parameter.wire_name();
    let rename = parameter.options.rename.as_ref();
    let span = rename.map_or(parameter.span, syn::LitStr::span);
    // A name from `rename` may have to match someone else's API, so it may be in any alphabet.
    // The dialects that would refuse it declare a plain name in its place.
    let is_allowed = |c: char| {
        c.is_ascii_alphanumeric() || "_-.".contains(c) || (rename.is_some() && c.is_alphanumeric())
    };
    // Each of two parameters under `cfg` may be the only one in its build.
    let always_meets = |other: &&Parameter| other.cfgs.is_empty() || parameter.cfgs.is_empty();
    if rename.is_none() && parameter.ident.is_none() {
        errors.at(span, "the model needs a name for this parameter; give it one, or add `#[arg(rename = \"..\")]`");
    } else if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_allowed) {
        let rule = format!("1 to {LONGEST_NAME} ASCII letters, digits, `_`, `-` or `.`");
        errors.at(
            span,
            format!("providers would refuse the parameter name `{name}`; use `#[arg(rename = \"..\")]` with {rule}"),
        );
    } else if taken
        .iter()
        .any(|other| other.wire_name() == name && always_meets(other))
    {
        errors.at(
            span,
            format!("two parameters are both called `{name}`; rename one"),
        );
    }
}

fn bounds(parameter: &Parameter, errors: &mut Errors) {
    let options = &parameter.options;
    let default = options.default.as_ref();
    let text = default.and_then(text_literal).map(syn::LitStr::value);
    let length = text
        .as_ref()
        .map(|text| Amount::Whole(text.chars().count() as i128));
    for (names, low, high, amount) in [
        (
            ["min", "max"],
            &options.min,
            &options.max,
            default.and_then(Amount::of),
        ),
        (
            ["min_len", "max_len"],
            &options.min_len,
            &options.max_len,
            length,
        ),
    ] {
        let [low_name, high_name] = names;
        let least = low.as_ref().and_then(Amount::of);
        let most = high.as_ref().and_then(Amount::of);
        if is_above(least, most) {
            errors.add(
                low,
                format!(
                    "`{low_name}` is above `{high_name}`, so no value fits; swap or change them"
                ),
            );
        } else if is_above(least, amount) {
            errors.add(
                default,
                format!("the default is below `{low_name}`; change one of them"),
            );
        } else if is_above(amount, most) {
            errors.add(
                default,
                format!("the default is above `{high_name}`; change one of them"),
            );
        }
    }
    match options
        .pattern
        .as_ref()
        .map(|pattern| Regex::new(&pattern.value()))
    {
        Some(Err(error)) => errors.add(
            &options.pattern,
            format!("this `pattern` is not a regular expression that can be enforced: {error}"),
        ),
        Some(Ok(pattern)) if text.is_some_and(|text| !pattern.is_match(&text)) => {
            errors.add(
                default,
                "the default does not match `pattern`; change one of them",
            );
        }
        _ => {}
    }
}

#[derive(Clone, Copy)]
enum Amount {
    Whole(i128),
    Fraction(f64),
}

impl Amount {
    fn of(expr: &Expr) -> Option<Self> {
        let (literal, negative) = literal(expr)?;
        let sign: i8 = if negative { -1 } else { 1 };
        match literal {
            Lit::Int(whole) => Some(Self::Whole(
                whole
                    .base10_parse::<i128>()
                    .ok()?
                    .checked_mul(sign.into())?,
            )),
            Lit::Float(fraction) => Some(Self::Fraction(
                fraction.base10_parse::<f64>().ok()? * f64::from(sign),
            )),
            _ => None,
        }
    }

    fn approximate(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Fraction(fraction) => fraction,
        }
    }
}

fn is_above(a: Option<Amount>, b: Option<Amount>) -> bool {
    match a.zip(b) {
        Some((Amount::Whole(a), Amount::Whole(b))) => a > b,
        Some((a, b)) => a.approximate().partial_cmp(&b.approximate()) == Some(Ordering::Greater),
        None => false,
    }
}
