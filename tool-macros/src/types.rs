//! What a type's spelling suggests. An alias hides it, and a type of the user's own may have any name.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, Type};

const SCALARS: [&str; 18] = [
    "bool", "char", "str", "String", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize",
    "u8", "u16", "u32", "u64", "u128", "usize",
];
const TIME_TYPES: [&str; 5] = [
    "Date",
    "Time",
    "OffsetDateTime",
    "PrimitiveDateTime",
    "UtcDateTime",
];

/// The type inside parentheses, and inside the invisible groups that `macro_rules!` adds.
pub(crate) fn bare(written: &Type) -> &Type {
    match written {
        Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
            bare(elem)
        }
        _ => written,
    }
}

/// `Vec` for `std::vec::Vec<u8>`, and empty for a type that is no path.
pub(crate) fn name(written: &Type) -> String {
    match bare(written) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .map(|last| last.ident.to_string())
            .unwrap_or_default(),
        _ => String::new(),
    }
}

/// The `K` and `V` of `Map<K, V>`.
pub(crate) fn arguments(written: &Type) -> Vec<&Type> {
    let Type::Path(path) = bare(written) else {
        return Vec::new();
    };
    let Some(PathArguments::AngleBracketed(arguments)) =
        path.path.segments.last().map(|last| &last.arguments)
    else {
        return Vec::new();
    };
    let types = arguments.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(argument) => Some(argument),
        _ => None,
    });
    types.collect()
}

/// The `T` of `Wrapper<T>`.
pub(crate) fn content<'a>(written: &'a Type, wrapper: &str) -> Option<&'a Type> {
    arguments(written)
        .first()
        .copied()
        .filter(|_| name(written) == wrapper)
}

/// The `T` of `Option<T>` or `Vec<T>`.
pub(crate) fn element(written: &Type) -> Option<&Type> {
    content(written, "Option").or_else(|| content(written, "Vec"))
}

/// What is left inside any `Option`s and `Vec`s.
pub(crate) fn innermost(written: &Type) -> &Type {
    element(written).map_or(written, innermost)
}

pub(crate) fn is_scalar(written: &Type) -> bool {
    SCALARS.contains(&name(written).as_str())
}

/// Whether it could be of the `time` crate, and that feature is on.
pub(crate) fn may_be_time(written: &Type) -> bool {
    cfg!(feature = "time") && TIME_TYPES.contains(&name(innermost(written)).as_str())
}

/// Each word and each mark, at any depth.
pub(crate) fn words(tokens: &impl ToTokens) -> Vec<String> {
    fn flat(tokens: TokenStream) -> Vec<String> {
        let spell = |token| match token {
            TokenTree::Group(group) => flat(group.stream()),
            other => vec![other.to_string()],
        };
        tokens.into_iter().flat_map(spell).collect()
    }
    flat(tokens.to_token_stream())
}

pub(crate) fn mentions(tokens: &impl ToTokens, word: &str) -> bool {
    words(tokens).iter().any(|own| own == word)
}
