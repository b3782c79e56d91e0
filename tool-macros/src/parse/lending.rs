//! References are recognised by their syntax. A decoded value must be owned, because its text may
//! have escapes and it may move to another thread, so the function is lent it.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{GenericArgument, PathArguments, Type, parse_quote_spanned};

use crate::errors::Errors;
use crate::model::{Lending, Role};

/// The type to decode or look up for a parameter, and how it reaches the function.
pub(super) fn owned(written: &Type, role: Role, errors: &mut Errors) -> (Type, Lending) {
    let (reference, optional) = match (bare(written), option_content(written).map(bare)) {
        (Type::Reference(reference), _) => (reference, false),
        (_, Some(Type::Reference(reference))) => (reference, true),
        _ => {
            check(written, written, role, errors);
            return (written.clone(), Lending::Moved);
        }
    };
    let span = written.span();
    let target = bare(&reference.elem);
    if reference.mutability.is_some() {
        let advice = if role == Role::Context {
            "put a lock inside the value"
        } else {
            "take it by value"
        };
        errors.fatal(written, format!("a tool cannot take `&mut`; {advice}"));
    } else if reference
        .lifetime
        .as_ref()
        .is_some_and(|lifetime| lifetime.ident == "static")
    {
        errors.fatal(
            written,
            "this value does not live for `'static`; drop the lifetime",
        );
    } else if let (Type::TraitObject(_), Role::Context) = (target, role) {
        errors.fatal(
            written,
            "a context value needs a size; store an `Arc<dyn Trait>`, and take it as `&Arc<dyn Trait>`",
        );
    } else {
        check(target, written, role, errors);
    }
    let derefs_to: Option<Type> = match target {
        Type::Slice(syn::TypeSlice { elem, .. }) => {
            Some(parse_quote_spanned!(span=> ::std::vec::Vec<#elem>))
        }
        Type::Path(path)
            if path
                .path
                .segments
                .last()
                .is_some_and(|last| last.ident == "str" || last.ident == "Path") =>
        {
            Some(parse_quote_spanned!(span=> <#target as ::std::borrow::ToOwned>::Owned))
        }
        _ => None,
    };
    let lending = Lending::Lent {
        optional,
        deref: derefs_to.is_some(),
    };
    let mut owned = derefs_to.unwrap_or_else(|| target.clone());
    if role == Role::Context {
        owned = parse_quote_spanned!(span=> ::std::sync::Arc<#owned>);
    }
    if optional {
        owned = parse_quote_spanned!(span=> ::core::option::Option<#owned>);
    }
    (owned, lending)
}

fn check(inner: &Type, written: &Type, role: Role, errors: &mut Errors) {
    let tokens = flat(inner.to_token_stream());
    let is_lifetime = |pair: &[String]| pair[0] == "'" && pair[1] != "static";
    if tokens.iter().any(|token| token == "impl") {
        errors.fatal(
            written,
            "a tool cannot be generic, because it has one schema; name a concrete type in place of `impl`",
        );
    } else if role == Role::Argument
        && (tokens.iter().any(|token| token == "&") || tokens.windows(2).any(is_lifetime))
    {
        errors.fatal(written, "a tool argument can borrow only as a whole, as `&str` and `&[T]` do; use an owned type inside, such as `String`");
    }
}

fn flat(tokens: TokenStream) -> Vec<String> {
    let spell = |token| match token {
        TokenTree::Group(group) => flat(group.stream()),
        other => vec![other.to_string()],
    };
    tokens.into_iter().flat_map(spell).collect()
}

fn bare(written: &Type) -> &Type {
    match written {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            bare(elem)
        }
        _ => written,
    }
}

fn option_content(written: &Type) -> Option<&Type> {
    let Type::Path(path) = bare(written) else {
        return None;
    };
    let last = path
        .path
        .segments
        .last()
        .filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else {
        return None;
    };
    let GenericArgument::Type(content) = arguments.args.first()? else {
        return None;
    };
    Some(content)
}
