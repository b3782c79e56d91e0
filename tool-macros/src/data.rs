//! `#[data]` on a struct or an enum.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{DeriveInput, Path, Token, parse_quote};

use crate::errors::Errors;
use crate::{expand, parse};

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
    let last = |path: &Path| path.segments.last().map(|last| last.ident.clone());
    let derives = wanted.iter().filter(|(path, is_wanted)| {
        *is_wanted && !derived.iter().any(|own| last(own) == last(path))
    });
    let derives = derives.map(|(path, _)| path);

    // These follow every derive, since a helper attribute may not come before its own.
    let path = krate.to_token_stream().to_string().replace(' ', "");
    let serde = format!("{path}::serde");
    let schemars = format!("{path}::schemars");
    input.attrs.extend([
        parse_quote!(#[serde(crate = #serde)]),
        parse_quote!(#[schemars(crate = #schemars)]),
    ]);
    quote!(#errors #[derive(#(#derives),*)] #input)
}
