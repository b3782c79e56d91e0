//! The locals that describe a tool's inputs and outputs.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use super::{Target, local, near, numbered, relocated, validation};
use crate::model::{Parameter, Role, Tool, literal, ungrouped, whole_literal};
use crate::types;

pub(super) fn declare(tool: &Tool, target: &Target, private: &TokenStream) -> TokenStream {
    let list = local("parameters");
    let mut tokens = quote!(let #list = (););
    if let Target::Run { whole: true } = target {
        let whole = &tool.ident;
        let validation = validation::of_type(&syn::parse_quote!(#whole), private);
        let parameter =
            quote!(#private::parameter::<#whole>("").flatten().with_validation(#validation));
        tokens.extend(quote!(let #list = (#parameter, #list);));
    }
    // The list is built from its end, one statement each, so that `cfg` can leave any out.
    for (index, parameter) in tool.parameters.iter().enumerate().rev() {
        let cfgs = &parameter.cfgs;
        let owned = &parameter.owned;
        match parameter.role {
            Role::Argument => {
                let argument = argument(parameter, private);
                tokens.extend(quote!(#(#cfgs)* let #list = (#argument, #list);));
            }
            Role::Context => {
                let required = numbered("required", index);
                let key = parameter.rust_name();
                tokens
                    .extend(quote!(#(#cfgs)* let #required = #private::required::<#owned>(#key);));
            }
            Role::Call => {}
        }
    }
    let provided = (0..tool.options.provides.keys.len()).map(|index| numbered("provided", index));
    let inferred = provided.chain(tool.options.output_schema.as_ref().map(|_| local("output")));
    quote!(#tokens #(let #inferred = #private::Inferred::unknown();)*)
}

fn argument(parameter: &Parameter, private: &TokenStream) -> TokenStream {
    let options = &parameter.options;
    let owned = &parameter.owned;
    let name = parameter.wire_name();
    let mut made = constructor(owned, &name, private);
    if validation::may_have_one(owned) {
        let validation = validation::of_type(owned, private);
        made.extend(quote!(.with_validation(#validation)));
    }
    if options.default.is_none() && !types::is_scalar(owned) && types::element(owned).is_none() {
        made.extend(quote!(.with_type_default(#private::of::<#owned>().type_default())));
    }
    made.extend(
        parameter
            .description
            .as_ref()
            .map(|text| quote!(.description(#text))),
    );
    made.extend(options.secret.then(|| quote!(.secret())));
    made.extend(options.flatten.then(|| quote!(.flatten())));
    if let Some(default) = &options.default {
        let default = adapted(default, owned, private);
        let value = local("value");
        made.extend(quote!(.default(|| #default, |#value| #private::Show(#value).show())));
    }
    // Each pair asks one thing of the type, at one span, so that rustc reports a misfit once.
    for (keyword, bound) in [("minimum", &options.min), ("maximum", &options.max)] {
        let Some(bound) = bound else { continue };
        let bound = fitted(
            if is_bare_whole(bound) {
                "whole_bound"
            } else {
                "other_bound"
            },
            bound,
            owned,
            private,
        );
        made.extend(quote!(.constraint(#keyword, #private::bound::<#owned>(#bound))));
    }
    if let Some(pattern) = &options.pattern {
        made.extend(quote!(.constraint("pattern", #private::pattern::<#owned>(#pattern))));
    }
    for (upper, length) in [(false, &options.min_len), (true, &options.max_len)] {
        let Some(length) = length else { continue };
        let length = quote!(#private::Show::<usize>(#length).show());
        made.extend(quote!(.constraint(#private::length_keyword::<#owned>(#upper), #length)));
    }
    made
}

/// They all make the same parameter, and differ in what the compiler says of a type that cannot be one.
fn constructor(owned: &Type, name: &str, private: &TokenStream) -> TokenStream {
    let function = match types::name(owned).as_str() {
        "Call" => quote!(advice::call_parameter),
        "State" | "Extension" | "Data" if is_generic(owned) => {
            quote!(advice::state_extractor_parameter)
        }
        "Json" | "Query" | "Path" | "Form" if is_generic(owned) => {
            quote!(advice::extractor_parameter)
        }
        own if own == "Arc" || own == "AppState" || own.ends_with("Pool") => {
            quote!(advice::state_parameter)
        }
        _ if types::may_be_time(owned) => {
            let method = Ident::new("parameter", near(owned.span()));
            return quote!(#private::of::<#owned>().#method(#name));
        }
        _ => quote!(parameter),
    };
    quote!(#private::#function::<#owned>(#name))
}

fn is_generic(owned: &Type) -> bool {
    types::mentions(owned, "<")
}

fn is_bare_whole(value: &Expr) -> bool {
    whole_literal(value).is_some_and(|whole| whole.suffix().is_empty())
}

fn fitted(method: &str, value: &Expr, owned: &Type, private: &TokenStream) -> TokenStream {
    let method = Ident::new(method, near(value.span()));
    quote!(#private::Fit::<#owned>(::core::marker::PhantomData).#method(#value))
}

/// Lets `2` stand for an `f64` or an `Option<u8>`, and `"a"` for a `String`. Any other expression
/// must have the parameter's own type, which is what lets `vec![]` and `Default::default()` infer it.
fn adapted(value: &Expr, owned: &Type, private: &TokenStream) -> TokenStream {
    if is_bare_whole(value) {
        fitted("whole", value, owned, private)
    } else if literal(value).is_some()
        || matches!(ungrouped(value), Expr::Path(_) | Expr::Reference(_))
    {
        let span = near(value.span());
        let private = relocated(private, span);
        quote_spanned!(span=> #private::FromDefault::from_default(#value))
    } else {
        quote!(#value)
    }
}
