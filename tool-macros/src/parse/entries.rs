//! The `key`, `key = value` and `key(list)` entries of an attribute.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Error, Expr, Ident, LitStr, Path, Token, parenthesized, token};

use crate::errors::{Errors, list, nearest};
use crate::model::{text_literal, ungrouped};

pub(crate) struct Entry {
    pub(crate) key: Ident,
    value: Value,
}

enum Value {
    None,
    Assigned(Box<Expr>),
    List(TokenStream),
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let key = Ident::parse_any(input).map_err(|error| {
            Error::new(
                error.span(),
                "expected the name of an option, as in `name = \"search\"`",
            )
        })?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            Value::Assigned(input.parse()?)
        } else if input.peek(token::Paren) {
            let inside;
            parenthesized!(inside in input);
            Value::List(inside.parse()?)
        } else {
            Value::None
        };
        Ok(Self { key, value })
    }
}

/// Hands each entry to `apply` under its name in `known`. A misspelt key is reported and then taken
/// for the one that it is near, so that the slip causes no further errors.
pub(crate) fn read(
    tokens: impl IntoIterator<Item = TokenStream>,
    attribute: &str,
    known: &[&'static str],
    errors: &mut Errors,
    mut apply: impl FnMut(&'static str, Entry) -> syn::Result<()>,
) {
    let mut seen = Vec::new();
    for tokens in tokens {
        let entries = errors.take(Punctuated::<Entry, Token![,]>::parse_terminated.parse2(tokens));
        errors.is_fatal |= entries.is_none();
        for entry in entries.into_iter().flatten() {
            let given = entry.key.to_string();
            match nearest(&given, known.iter().copied()) {
                Some(name) if name != given => {
                    errors.add(
                        &entry.key,
                        format!("`#[{attribute}]` has no option `{given}`; did you mean `{name}`?"),
                    );
                    let _ = apply(name, entry);
                }
                Some(name) if seen.contains(&name) => {
                    errors.add(&entry.key, format!("`{name}` is given twice; remove one"))
                }
                Some(name) => {
                    seen.push(name);
                    let applied = errors.take(apply(name, entry));
                    // Without these, every type in the signature would be misjudged.
                    errors.is_fatal |=
                        applied.is_none() && ["crate", "requires", "hide_result"].contains(&name);
                }
                None => errors.fatal(
                    &entry.key,
                    format!(
                        "`#[{attribute}]` has no option `{given}`; it takes {}",
                        list(known.iter().copied())
                    ),
                ),
            }
        }
    }
}

impl Entry {
    pub(crate) fn misuse(&self, form: &str) -> Error {
        let message = format!("write this option as `{}{form}`", self.key);
        match &self.value {
            Value::Assigned(value) => Error::new_spanned(value, message),
            Value::None | Value::List(_) => Error::new_spanned(&self.key, message),
        }
    }

    pub(crate) fn flag(&self) -> syn::Result<Ident> {
        match self.value {
            Value::None => Ok(self.key.clone()),
            _ => Err(Error::new_spanned(
                &self.key,
                format!(
                    "`{0}` takes no value; write `{0}` alone, or leave it out",
                    self.key
                ),
            )),
        }
    }

    pub(crate) fn expr(&self, example: &str) -> syn::Result<Expr> {
        match &self.value {
            Value::Assigned(value) => Ok(Expr::clone(value)),
            _ => Err(self.misuse(&format!(" = {example}"))),
        }
    }

    pub(crate) fn text(&self, example: &str) -> syn::Result<LitStr> {
        let example = format!("{example:?}");
        text_literal(&self.expr(&example)?)
            .cloned()
            .ok_or_else(|| self.misuse(&format!(" = {example}")))
    }

    pub(crate) fn path(&self) -> syn::Result<Path> {
        match ungrouped(&self.expr("path::to::toolwright")?) {
            Expr::Path(path) => Ok(path.path.clone()),
            other => text_literal(other)
                .ok_or_else(|| self.misuse(" = path::to::toolwright"))?
                .parse(),
        }
    }

    /// A list that is not empty.
    pub(crate) fn list<T: Parse>(&self, example: &str) -> syn::Result<Vec<T>> {
        let items = match &self.value {
            Value::List(tokens) => Punctuated::<T, Token![,]>::parse_terminated
                .parse2(tokens.clone())
                .ok(),
            _ => None,
        };
        items
            .filter(|items| !items.is_empty())
            .map(Vec::from_iter)
            .ok_or_else(|| self.misuse(&format!("({example})")))
    }
}
