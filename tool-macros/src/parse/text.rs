//! Works out the text of a doc attribute, so that one made by a macro is read by the same rules as any other.

use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Lit, Token};

use crate::host;
use crate::model::ungrouped;

/// `None` for a macro other than `concat!`, `include_str!`, `stringify!` and `env!`.
pub(super) fn evaluate(expr: &Expr) -> Option<String> {
    match ungrouped(expr) {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Str(text) => Some(text.value()),
            Lit::Char(character) => Some(character.value().to_string()),
            Lit::Int(number) => Some(number.base10_digits().to_owned()),
            _ => None,
        },
        Expr::Macro(call) => evaluate_macro(&call.mac),
        _ => None,
    }
}

fn evaluate_macro(call: &syn::Macro) -> Option<String> {
    let joined_arguments = || {
        let arguments = call
            .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
            .ok()?;
        arguments.iter().map(evaluate).collect::<Option<String>>()
    };
    match call.path.segments.last()?.ident.to_string().as_str() {
        "concat" => joined_arguments(),
        "stringify" => Some(call.tokens.to_string()),
        "env" => std::env::var(joined_arguments()?).ok(),
        // The attribute stays on the item, so cargo still rebuilds when the file changes.
        "include_str" => std::fs::read_to_string(
            host::file_of(call.path.span())?
                .parent()?
                .join(joined_arguments()?),
        )
        .ok(),
        _ => None,
    }
}
