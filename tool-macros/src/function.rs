//! `#[tool]`, `#[prompt]` or `#[resource]` on a function.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Signature, Visibility};

use crate::errors::Errors;
use crate::expand::{self, Target};
use crate::model::Kind;
use crate::{host, parse, toolset, types, validate, warnings};

/// The body stays as tokens, so that a half-typed one does not get in the way.
struct Function {
    attributes: Vec<Attribute>,
    visibility: Visibility,
    signature: Signature,
    body: TokenStream,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        if ["struct", "enum", "impl", "trait", "mod"]
            .iter()
            .any(|keyword| {
                input
                    .cursor()
                    .ident()
                    .is_some_and(|(word, _)| word == keyword)
            })
        {
            return Err(input.error("`#[tool]` goes on a function; use `#[toolset]` on an `impl`, or put `#[derive(Tool)]` first on a struct"));
        }
        Ok(Self {
            attributes,
            visibility,
            signature: input.parse()?,
            body: input.parse()?,
        })
    }
}

pub(crate) fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    if options.to_string() == toolset::HANDLED {
        return item;
    }
    let mut errors = Errors::default();
    let Some(Function {
        attributes,
        visibility,
        mut signature,
        body,
    }) = errors.take(syn::parse2(item.clone()))
    else {
        let item = parse::strip_helpers_from_tokens(item, false);
        return quote!(#errors #item);
    };
    let options = parse::options::of_kind(kind, vec![options], &mut errors);
    if kind == Kind::Resource && options.uri.is_none() && !errors.is_fatal {
        errors.fatal(
            &signature.ident,
            "a resource needs its URI; write `#[resource(uri = \"docs://guide\")]`",
        );
    }
    let tool = parse::function(options, &attributes, &signature, &mut errors);
    validate::validate(&tool, &mut errors);
    parse::strip_helpers(&mut signature);
    let function = quote!(#(#attributes)* #visibility #signature #body);
    if let Some(receiver) = signature.receiver().filter(|_| kind != Kind::Tool) {
        errors.fatal(receiver, format!("a {} cannot be a method; write a function, and give it shared values with `requires(..)`", kind.name()));
        return quote!(#errors #function);
    }
    if let Some(receiver) = signature.receiver() {
        errors.fatal(
            receiver,
            "a method can be a tool only in a toolset; put `#[toolwright::toolset]` on its `impl`",
        );
        return quote!(#errors #function);
    }

    if types::mentions(&signature, "Self") || host::is_in_impl_block() {
        errors.fatal(&signature.ident, "a function of an `impl` can be a tool only in a toolset; put `#[toolwright::toolset]` on the `impl`");
        return quote!(#errors #function);
    }
    let warnings = warnings::logged_secrets(&tool, &attributes, &body);
    let krate = expand::crate_path(tool.options.krate.as_ref());
    let make = if errors.is_fatal {
        expand::stub()
    } else {
        expand::make(
            &tool,
            &Target::Function {
                is_async: parse::is_async(&signature),
            },
        )
    };
    let make = if warnings.is_empty() {
        make
    } else {
        quote!({ #warnings #make })
    };
    let companion = format_ident!(
        "{}_{}",
        signature.ident.unraw(),
        kind.name(),
        span = signature.ident.span()
    );
    let registration = expand::registration(&tool, &quote!(#companion));
    let doc = format!(
        " The {} made from `{}`.",
        kind.name(),
        signature.ident.unraw()
    );
    let cfgs: Vec<_> = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .collect();
    let registration = registration.map(|registration| quote!(#(#cfgs)* #registration));
    quote! {
        #errors
        #function

        #(#cfgs)*
        #[doc = #doc]
        #[allow(non_snake_case)]
        #visibility fn #companion() -> #krate::Tool #make

        #registration
    }
}
