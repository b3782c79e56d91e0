//! `#[data]` on a struct or an enum.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Field, Ident, Path, Token, Type, parse_quote};

use crate::errors::Errors;
use crate::parse::options::ARG_OPTIONS;
use crate::{expand, parse, types};

pub(crate) fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut krate = None;
    let mut only = None;
    parse::entries::read(
        [options],
        "data",
        &["argument", "result", "crate"],
        &mut errors,
        |name, entry| {
            match name {
                "crate" => krate = Some(entry.path()?),
                _ if only.is_some() => {
                    return Err(syn::Error::new_spanned(
                        entry.key,
                        "`#[data]` alone serves for both; drop these options",
                    ));
                }
                _ => only = entry.flag().map(|_| Some(name))?,
            }
            Ok(())
        },
    );
    let Ok(mut input) = syn::parse2::<DeriveInput>(item.clone()) else {
        errors.at(
            proc_macro2::Span::call_site(),
            "`#[data]` goes on a struct or an enum",
        );
        return quote!(#errors #item);
    };
    let krate = expand::crate_path(krate.as_ref());
    let lists = input
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let derived: Vec<Path> = lists
        .filter_map(|list| {
            list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
                .ok()
        })
        .flatten()
        .collect();
    let wanted: [(Path, bool); 3] = [
        (
            parse_quote!(#krate::serde::Serialize),
            only != Some("argument"),
        ),
        (
            parse_quote!(#krate::serde::Deserialize),
            only != Some("result"),
        ),
        (parse_quote!(#krate::schemars::JsonSchema), true),
    ];
    let misplaced = misplaced_arguments(&input, &derived, &krate);
    let last = |path: &Path| path.segments.last().map(|last| last.ident.clone());
    let derives = wanted.iter().filter(|(path, is_wanted)| {
        *is_wanted && !derived.iter().any(|own| last(own) == last(path))
    });
    let derives = derives.map(|(path, _)| path);
    let accepts_arguments = misplaced
        .as_ref()
        .map(|_| quote!(#[derive(#krate::__private::ArgAttributes)]));

    // These follow every derive, since a helper attribute may not come before its own.
    let path = krate.to_token_stream().to_string().replace(' ', "");
    let serde = format!("{path}::serde");
    let schemars = format!("{path}::schemars");
    input.attrs.extend([
        parse_quote!(#[serde(crate = #serde)]),
        parse_quote!(#[schemars(crate = #schemars)]),
    ]);
    for field in fields(&mut input.data).filter(|field| field.ident.is_some()) {
        annotate(field, &krate, &path);
    }
    quote!(#errors #[derive(#(#derives),*)] #accepts_arguments #input #misplaced)
}

fn fields(data: &mut Data) -> Box<dyn Iterator<Item = &mut Field> + '_> {
    match data {
        Data::Struct(data) => Box::new(data.fields.iter_mut()),
        Data::Enum(data) => Box::new(
            data.variants
                .iter_mut()
                .flat_map(|variant| &mut variant.fields),
        ),
        Data::Union(_) => Box::new(std::iter::empty()),
    }
}

/// Adds what the field's type shows, unless the field has its own way to be read.
fn annotate(field: &mut Field, krate: &Path, crate_text: &str) {
    let says = |word: &str| {
        let mut own = field.attrs.iter().filter(|attribute| {
            attribute.path().is_ident("serde") || attribute.path().is_ident("schemars")
        });
        own.any(|attribute| types::mentions(attribute, word))
    };
    let is_rfc3339 = field.attrs.iter().any(|attribute| {
        attribute.path().is_ident("serde")
            && types::words(attribute)
                .iter()
                .any(|word| word.contains("serde::rfc3339"))
    });
    let has_own_schema = field.attrs.iter().any(|attribute| {
        attribute.path().is_ident("schemars")
            && (types::mentions(attribute, "with") || types::mentions(attribute, "schema_with"))
    });
    if is_rfc3339 && !has_own_schema && is_of_time(&field.ty) {
        // schemars would take serde's module for a type.
        let with = format!("{crate_text}::Iso8601::<{}>", field.ty.to_token_stream());
        field.attrs.push(parse_quote!(#[schemars(with = #with)]));
        return;
    }
    let has_foreign_reader = field
        .attrs
        .iter()
        .any(|attribute| attribute.path().is_ident("serde_as"));
    if has_foreign_reader
        || [
            "with",
            "serialize_with",
            "deserialize_with",
            "schema_with",
            "flatten",
            "skip",
        ]
        .into_iter()
        .any(says)
    {
        return;
    }
    let has_default = says("default");
    let written = &field.ty;
    let content = types::content(written, "Option");
    if is_of_time(written) {
        let with = format!("{crate_text}::Iso8601::<{}>", written.to_token_stream());
        let default = (content.is_some() && !has_default).then(|| quote!(default));
        field
            .attrs
            .push(parse_quote!(#[serde(with = #with, #default)]));
    }
    if content.is_some_and(|content| types::name(content) != "Option") {
        field
            .attrs
            .push(parse_quote!(#[schemars(transform = #krate::__private::mark_plain_option)]));
    }
}

/// Other crates have a `Date` and a `Time` too, so those need their path.
fn is_of_time(written: &Type) -> bool {
    let innermost = types::innermost(written);
    let has_own_name =
        ["OffsetDateTime", "PrimitiveDateTime"].contains(&types::name(innermost).as_str());
    types::may_be_time(written)
        && (has_own_name
            || types::words(innermost)
                .iter()
                .find(|word| *word != ":")
                .is_some_and(|first| first == "time"))
}

/// A check that fails if a field has our `#[arg]` and the type is no tool. A `#[derive(Tool)]` above `#[data]` cannot be seen here.
fn misplaced_arguments(input: &DeriveInput, derived: &[Path], krate: &Path) -> Option<TokenStream> {
    let is_ours = |attribute: &&Attribute| {
        let first_option = attribute
            .meta
            .require_list()
            .ok()
            .and_then(|list| types::words(&list.tokens).into_iter().next());
        attribute.path().is_ident("arg")
            && first_option.is_some_and(|option| ARG_OPTIONS.contains(&option.as_str()))
    };
    let mut data = input.data.clone();
    let attribute =
        fields(&mut data).find_map(|field| field.attrs.iter().find(is_ours).cloned())?;
    if !input.generics.params.is_empty()
        || derived.iter().any(|derive| types::mentions(derive, "Tool"))
    {
        return None;
    }
    let span = attribute.path().span();
    let name = Ident::new(
        &input.ident.unraw().to_string(),
        span.resolved_at(input.ident.span()),
    );
    Some(quote!(const _: () = #krate::__private::advice::derives_tool::<#name>();))
}
