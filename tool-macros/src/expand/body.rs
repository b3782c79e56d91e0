//! The closure that takes decoded values, calls the user's function and makes the outcome.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Path, Type};

use super::{Target, local, near, numbered, relocated, validation};
use crate::model::{Lending, Parameter, Role, Tool};
use crate::types;

pub(super) fn closure(tool: &Tool, target: &Target, krate: &Path) -> TokenStream {
    let private = quote!(#krate::__private);
    let [values, running, returned, this, timing] =
        ["values", "running", "returned", "this", "timing"].map(local);
    let mut unpack = TokenStream::new();
    let mut inputs = Vec::new();
    for (index, parameter) in tool.parameters.iter().enumerate() {
        let cfgs = &parameter.cfgs;
        let held = numbered("input", index);
        let required = numbered("required", index);
        unpack.extend(match parameter.role {
            Role::Argument => quote!(#(#cfgs)* let (#held, #values) = #values;),
            Role::Context => quote!(#(#cfgs)* let #held = #required.fetch(&#running)?;),
            Role::Call => quote!(#(#cfgs)* let #held = #running.call()?;),
        });
        inputs.push((cfgs, &parameter.ident, input(parameter, &held, &private)));
    }
    let arguments = inputs
        .iter()
        .map(|(cfgs, _, input)| quote!(#(#cfgs)* #input));
    let ident = &tool.ident;
    let conclusion = conclusion(tool, krate);
    let body = |call: TokenStream| quote!({ #unpack let #returned = #call; #conclusion });

    let (call, is_async, share) = match target {
        Target::Function { is_async } => (quote!(#ident(#(#arguments),*)), *is_async, None),
        Target::Method {
            is_async,
            owner,
            receiver: None,
        } => (quote!(#owner::#ident(#(#arguments),*)), *is_async, None),
        Target::Method {
            is_async,
            owner,
            receiver: Some(receiver),
        } => {
            let share = quote!(let #this = ::core::clone::Clone::clone(&#this););
            (
                quote!(#owner::#ident(#receiver, #(#arguments),*)),
                *is_async,
                Some(share),
            )
        }
        Target::Run { whole } => {
            let fields = inputs
                .iter()
                .map(|(_, field, input)| quote!(#field: #input));
            let made = if *whole {
                quote!(#values.0)
            } else {
                quote!(Self { #(#fields),* })
            };
            // Both calls have one span, so that rustc reports a missing `run` once.
            let run = Ident::new("run", ident.span());
            // A whole struct is validated as it is decoded.
            let validation = validation::of_type(&syn::parse_quote!(Self), &private);
            let validate = (!whole).then(|| quote!(#private::refuse_faults(&#this, #validation)?;));
            let body =
                body(quote!({ let #this = #made; #validate #timing.resolve(#this.#run()).await }));
            return quote!(move |#values, #running| {
                let #timing = #private::answer_of(|#this: Self| #private::probe(&#this.#run()).timing());
                #timing.start(#running, move |#running| async move #body)
            });
        }
    };
    let body = body(if is_async { quote!(#call.await) } else { call });
    if is_async || tool.options.inline.is_some() {
        quote!(move |#values, #running| { #share async move #body })
    } else {
        quote!(move |#values, #running| { #share #running.blocking(move |#running| #body) })
    }
}

fn input(parameter: &Parameter, held: &Ident, private: &TokenStream) -> TokenStream {
    let value = local("value");
    match (parameter.role, parameter.lending) {
        (Role::Call, _) => {
            let span = near(parameter.written.span());
            let private = relocated(private, span);
            quote_spanned!(span=> #private::FromCall::from_call(#held))
        }
        (_, Lending::Moved) => quote!(#held),
        (_, Lending::Cloned) => quote!(::std::sync::Arc::unwrap_or_clone(#held)),
        (
            Role::Context,
            Lending::Lent {
                optional: false, ..
            },
        ) => quote!(&*#held),
        (Role::Context, Lending::Lent { deref: true, .. }) => {
            quote!(#held.as_deref().map(|#value| &**#value))
        }
        (
            _,
            Lending::Lent {
                optional: false, ..
            },
        ) => quote!(&#held),
        (Role::Argument, Lending::Lent { deref: false, .. }) => quote!(#held.as_ref()),
        (_, Lending::Lent { .. }) => quote!(#held.as_deref()),
    }
}

/// From what the function returned to `Result<Outcome, ToolError>`.
fn conclusion(tool: &Tool, krate: &Path) -> TokenStream {
    let options = &tool.options;
    let private = quote!(#krate::__private);
    let span = near(tool.result_span);
    let [returned, running, outcome, attachments, output] =
        ["returned", "running", "outcome", "attachments", "output"].map(local);
    let [value, error] = ["__value", "__error"].map(|name| Ident::new(name, span));
    let lent = quote_spanned!(span=> &#value);
    let convert = quote_spanned!(span=> convert(#error));
    let succeed = quote! {
        let #value = match #private::probe(&#returned).fallibility().split(#returned) {
            ::core::result::Result::Ok(#value) => #value,
            ::core::result::Result::Err(#error) => return ::core::result::Result::Err((&&&&#private::probe(&#error)).conversion().#convert),
        };
    };
    let done =
        |outcome: TokenStream| quote!(::core::result::Result::<_, #krate::ToolError>::Ok(#outcome));
    let is_read = options.hide_result.is_none() || options.render_output.is_some();
    if is_read && options.provides.keys.is_empty() && options.output_schema.is_none() {
        let done = done(outcome_of(tool, &lent, krate));
        return quote!(#succeed #done);
    }

    let render = if is_read {
        outcome_of(tool, &lent, krate)
    } else {
        quote!(#private::unread(#lent))
    };
    let observe = options
        .output_schema
        .as_ref()
        .map(|_| quote!(#output.observe(&#value);));
    let provide = options
        .provides
        .keys
        .iter()
        .enumerate()
        .map(|(index, key)| {
            let provided = numbered("provided", index);
            let name = key.unraw().to_string();
            let stored = if options.provides.fields {
                quote!(#value.#key)
            } else {
                quote!(#value)
            };
            quote!(#provided.provide(&#running, #name, #stored)?;)
        });
    let done = done(quote!(#attachments.attach(#outcome)));
    quote! {
        #succeed
        let (#value, #attachments) = #private::probe(&#value).richness().split(#value);
        let #outcome = #render;
        #observe
        #(#provide)*
        #done
    }
}

/// As with parameters, the spelling of the type chooses what the compiler says if it cannot be a result.
fn outcome_of(tool: &Tool, lent: &TokenStream, krate: &Path) -> TokenStream {
    let private = quote!(#krate::__private);
    let Some(written) = &tool.result else {
        return quote!(#krate::Outcome::new(#lent));
    };
    let value = types::content(written, "Result").unwrap_or(written);
    let is_opaque = matches!(types::bare(value), Type::ImplTrait(_))
        || ["Pin", "Box"].contains(&types::name(value).as_str());
    let names = if is_opaque {
        types::words(value)
    } else {
        vec![types::name(value)]
    };
    let is_named = |endings: &[&str]| {
        names
            .iter()
            .any(|name| endings.iter().any(|ending| name.ends_with(ending)))
    };
    if is_named(&["Stream", "Iterator", "Receiver", "Sse"]) {
        quote!(#private::advice::stream_outcome(#lent))
    } else if is_named(&["Json", "IntoResponse", "StatusCode"]) || types::name(value) == "Response"
    {
        quote!(#private::advice::response_outcome(#lent))
    } else if types::may_be_time(value) {
        quote!(#private::of_value(#lent).outcome(#lent))
    } else {
        quote!(#krate::Outcome::new(#lent))
    }
}
