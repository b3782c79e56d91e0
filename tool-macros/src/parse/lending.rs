//! References are recognised by their syntax. A decoded value must be owned, because its text may
//! have escapes and it may move to another thread, so the function is lent it.

use syn::spanned::Spanned;
use syn::{Type, parse_quote_spanned};

use crate::errors::Errors;
use crate::model::{Lending, Role};
use crate::types::{bare, content, words};

/// The type to decode or look up for a parameter, and how it reaches the function.
pub(super) fn owned(written: &Type, role: Role, errors: &mut Errors) -> (Type, Lending) {
    let (reference, optional) = match (bare(written), content(written, "Option").map(bare)) {
        (Type::Reference(reference), _) => (reference, false),
        (_, Some(Type::Reference(reference))) => (reference, true),
        _ if role == Role::Context
            && matches!(
                content(written, "Arc").map(bare),
                Some(Type::TraitObject(_))
            ) =>
        {
            return (
                parse_quote_spanned!(written.span()=> ::std::sync::Arc<#written>),
                Lending::Cloned,
            );
        }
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
            "a context value needs a size; store an `Arc<dyn Trait>`, and take it as one",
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
    let tokens = words(inner);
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
