//! The locals that describe a tool's inputs and outputs.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Type};

use super::{Target, local, near, numbered, relocated};
use crate::model::{Parameter, Role, Tool, literal, ungrouped, whole_literal};

pub(super) fn declare(tool: &Tool, target: &Target, private: &TokenStream) -> TokenStream {
    let list = local("parameters");
    let mut tokens = quote!(let #list = (););
    if let Target::Run { whole: true } = target {
        let whole = &tool.ident;
        tokens.extend(quote!(let #list = (#private::parameter::<#whole>("").flatten(), #list);));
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
    let mut made = quote!(#private::parameter::<#owned>(#name));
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
