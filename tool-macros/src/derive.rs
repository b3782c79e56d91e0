//! `#[derive(Tool)]` on a struct of arguments.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Field, Fields, Meta};

use crate::errors::Errors;
use crate::expand::{self, Target};
use crate::model::Role;
use crate::parse::{self, Input};
use crate::validate;

pub(crate) fn tool(item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let Some(DeriveInput {
        attrs,
        vis,
        ident,
        generics,
        data,
    }) = errors.take(syn::parse2(item))
    else {
        return quote!(#errors);
    };
    let fields: Vec<&Field> = match &data {
        Data::Struct(data) if !matches!(data.fields, Fields::Unnamed(_)) => {
            data.fields.iter().collect()
        }
        _ => {
            errors.add(
                &ident,
                "`#[derive(Tool)]` needs a struct with named fields, which become the arguments",
            );
            return quote!(#errors);
        }
    };
    if !generics.params.is_empty() {
        errors.add(
            &generics,
            "a tool cannot be generic, because it has one schema; use concrete, owned types",
        );
        return quote!(#errors);
    }
    let contents = parse::options::contents(
        attrs
            .iter()
            .filter(|attribute| attribute.path().is_ident("tool")),
        &mut errors,
    );
    let options = parse::options::tool(contents, &mut errors);
    if let Some(inline) = &options.inline {
        errors.add(
            inline,
            "`inline` is for `#[tool]` functions; make `run` an `async fn` to run it in place",
        );
    }
    for misplaced in fields
        .iter()
        .flat_map(|field| &field.attrs)
        .filter(|attribute| attribute.path().is_ident("tool"))
    {
        errors.add(
            misplaced,
            "`#[tool]` goes on the struct; a field takes `#[arg(..)]`",
        );
    }
    let input = |field: &&Field| field.ident.as_ref().map_or(ident.span(), syn::Ident::span);
    let inputs = fields.iter().map(|field| Input {
        ident: field.ident.clone(),
        span: input(field),
        attributes: &field.attrs,
        written: &field.ty,
    });
    let mut tool = parse::tool(
        &ident,
        snake_case(&ident.unraw().to_string()),
        options,
        &attrs,
        inputs.collect(),
        &mut errors,
    );
    validate::validate(&tool, &mut errors);

    // Only serde's and schemars' own derives can honour their attributes.
    let whole = attrs
        .iter()
        .chain(fields.iter().flat_map(|field| &field.attrs))
        .any(shapes_the_json);
    if whole {
        for parameter in tool
            .parameters
            .drain(..)
            .filter(|field| field.role != Role::Argument || !field.options.keys.is_empty())
        {
            errors.at(parameter.span, "serde reads this struct, because it has `#[serde]` or `#[schemars]` attributes; drop those, or this field's `#[arg]`, `#[call]` or `requires`");
        }
    }
    if let (true, Some(case)) = (whole, &tool.options.rename_all) {
        errors.add(&case.key, "serde reads this struct, because it has `#[serde]` or `#[schemars]` attributes; use `#[serde(rename_all = ..)]`");
    }
    let krate = expand::crate_path(tool.options.krate.as_ref());
    let make = if errors.is_fatal {
        expand::stub()
    } else {
        expand::make(&tool, &Target::Run { whole })
    };
    let registration = expand::registration(&tool, &quote!(#ident::tool));
    quote! {
        #errors
        impl #ident {
            /// The tool that takes these arguments and calls `run`.
            #vis fn tool() -> #krate::Tool #make
        }
        impl #krate::__private::advice::DerivesTool for #ident {}
        #registration
    }
}

/// The `crate = ".."` and the marks that `#[data]` adds change nothing in the JSON.
fn shapes_the_json(attribute: &Attribute) -> bool {
    let Meta::List(list) = &attribute.meta else {
        return false;
    };
    let tokens: Vec<_> = list.tokens.clone().into_iter().collect();
    !crate::types::mentions(&list.tokens, "mark_plain_option")
        && (list.path.is_ident("serde") || list.path.is_ident("schemars"))
        && !matches!(&tokens[..], [TokenTree::Ident(key), _, _] if key == "crate")
}

/// `HTTPGet` becomes `http_get`.
fn snake_case(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let mut snake = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let before = index
            .checked_sub(1)
            .map(|index| letters[index])
            .filter(|before| *before != '_');
        let starts_word = before.is_some_and(|before| {
            !before.is_uppercase()
                || letters
                    .get(index + 1)
                    .is_some_and(|next| next.is_lowercase())
        });
        if letter.is_uppercase() && starts_word {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}
