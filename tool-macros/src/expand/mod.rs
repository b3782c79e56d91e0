//! From the model to an expression that makes the `Tool`. The logic is in the runtime: what is
//! generated is data, and a thin adapter around the user's function.

mod body;
mod parameters;
mod validation;

use std::time::Duration;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, Path, parse_quote};

use crate::model::{Keyed, Kind, Parameter, Role, Tool};
use crate::warnings;

pub(crate) enum Target {
    Function {
        is_async: bool,
    },
    /// A method of a toolset, with the tokens that pass `self` if it takes that.
    Method {
        is_async: bool,
        /// `Self`, or `<Self as Trait>`.
        owner: TokenStream,
        receiver: Option<TokenStream>,
    },
    /// The `run` method of a struct. With `whole`, serde decodes the struct, and not we its fields.
    Run {
        whole: bool,
    },
}

pub(crate) fn crate_path(given: Option<&Path>) -> Path {
    given.cloned().unwrap_or_else(|| parse_quote!(::toolwright))
}

/// A local that neither sees nor shadows the user's names.
pub(crate) fn local(name: &str) -> Ident {
    format_ident!("__{name}", span = Span::mixed_site())
}

/// A span that errors point at, but that lints know to be generated.
fn near(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// The same path, which errors will point at `span` for.
fn relocated(path: &TokenStream, span: Span) -> TokenStream {
    let relocate = |mut token: proc_macro2::TokenTree| {
        token.set_span(token.span().located_at(span));
        token
    };
    path.clone().into_iter().map(relocate).collect()
}

fn numbered(name: &str, index: usize) -> Ident {
    local(&format!("{name}{index}"))
}

pub(crate) fn make(tool: &Tool, target: &Target) -> TokenStream {
    let krate = crate_path(tool.options.krate.as_ref());
    let private = quote!(#krate::__private);
    let name = &tool.name;
    let made = local("tool");
    let list = local("parameters");
    let purpose = match (
        tool.options
            .purpose
            .as_ref()
            .or(tool.computed_purpose.as_ref()),
        &tool.purpose,
    ) {
        (Some(given), _) => quote!(#given),
        (None, comment) if comment.is_empty() => quote!(::core::concat!("Execute ", #name)),
        (None, comment) => quote!(#comment),
    };
    let warning = warnings::missing_purpose(tool);
    let validators = validation::libraries(tool, target, &krate);
    let declarations = parameters::declare(tool, target, &private);
    let closure = body::closure(tool, target, &krate);
    let settings = settings(tool, &krate);
    quote!({
        #[allow(unused_imports)]
        use #private::{
            BoxableError as _, DynamicError as _, KnownError as _, Misfit as _, NoValidation as _, NotShown as _,
            OfAnyType as _, OtherError as _, Otherwise as _, OwnValidation as _,
        };
        #warning
        #validators
        #declarations
        #[allow(deprecated, clippy::significant_drop_tightening)]
        let #made = #private::function(#name, #purpose, #list, #closure);
        #settings
        #made
    })
}

/// What stands in for a tool whose mistakes are reported, so that its users get no errors of their own.
pub(crate) fn stub() -> TokenStream {
    quote!({ ::core::unreachable!() })
}

pub(crate) fn registration(tool: &Tool, make: &TokenStream) -> Option<TokenStream> {
    let krate = crate_path(tool.options.krate.as_ref());
    tool.options.manual.is_none().then(|| {
        quote!(#krate::__private::inventory::submit! { #krate::__private::Registration::new(::core::module_path!(), #make) })
    })
}

fn settings(tool: &Tool, krate: &Path) -> TokenStream {
    let options = &tool.options;
    let made = local("tool");
    let duration = |duration: Duration| {
        let seconds = duration.as_secs();
        let nanos = duration.subsec_nanos();
        quote!(::core::time::Duration::new(#seconds, #nanos))
    };
    let rules: TokenStream = [
        options
            .timeout
            .as_ref()
            .map(|timeout| duration(timeout.value))
            .map(|timeout| quote!(.timeout(#timeout))),
        options
            .cache
            .as_ref()
            .map(|cache| duration(cache.value))
            .map(|lifetime| quote!(.cache(#lifetime))),
        options
            .retries
            .as_ref()
            .map(|retries| retries.value)
            .map(|retries| quote!(.retries(#retries))),
        options.needs_approval.then(|| quote!(.needs_approval())),
        options
            .question
            .as_ref()
            .map(|question| quote!(.question(#question))),
        options.task.then(|| quote!(.task())),
        options.queue.as_ref().map(|queue| quote!(.queue(#queue))),
    ]
    .into_iter()
    .flatten()
    .collect();

    let output = Ident::new("__output", near(tool.result_span));
    let mut changes: Vec<_> = [
        options
            .title
            .as_ref()
            .map(|title| quote!(#made.with_title(#title))),
        (options.kind == Kind::Prompt).then(|| quote!(#made.into_prompt())),
        options
            .uri
            .as_ref()
            .map(|uri| quote!(#made.into_resource(#uri))),
        options
            .media_type
            .as_ref()
            .map(|media_type| quote!(#made.with_media_type(#media_type))),
        options.read_only.then(|| quote!(#made.read_only())),
        options.idempotent.then(|| quote!(#made.idempotent())),
        options
            .destructive
            .as_ref()
            .map(|destructive| destructive.value)
            .map(|is_so| quote!(#made.with_destructive(#is_so))),
        options
            .open_world
            .map(|is_open| quote!(#made.with_open_world(#is_open))),
        options
            .hide_result
            .as_ref()
            .map(|_| quote!(#made.hide_result())),
        options
            .render_output
            .as_ref()
            .map(|_| quote!(#made.render_output())),
        options
            .inline
            .as_ref()
            .map(|_| quote!(#krate::__private::inline(#made))),
        options.output_schema.as_ref().map(
            |_| quote_spanned!(near(tool.result_span)=> #made.with_output_schema(#output.schema())),
        ),
        tool.parameters
            .iter()
            .any(|parameter| parameter.role == Role::Call)
            .then(|| quote!(#krate::__private::uses_call(#made))),
        (!rules.is_empty()).then(|| quote!(#made.with_policy(#krate::Policy::new()#rules))),
    ]
    .into_iter()
    .flatten()
    .collect();
    changes.extend(
        options
            .examples
            .iter()
            .map(|example| quote!(#made.with_example(#example))),
    );
    changes.extend(options.tags.iter().map(|tag| quote!(#made.with_tag(#tag))));
    for Keyed { key, value } in &options.completions {
        let parameter = tool
            .parameters
            .iter()
            .find(|parameter| parameter.ident.as_ref() == Some(key));
        let argument = parameter.map_or_else(|| key.unraw().to_string(), Parameter::wire_name);
        changes.push(quote!(#made.with_completion(#argument, #value)));
    }
    for (index, key) in options.provides.keys.iter().enumerate() {
        let provided = numbered("provided", index);
        let name = key.unraw().to_string();
        changes.push(quote!(#made.provides(#provided.key(#name))));
    }
    let required = tool
        .parameters
        .iter()
        .enumerate()
        .filter(|(_, parameter)| parameter.role == Role::Context);
    let required = required.map(|(index, parameter)| {
        let cfgs = &parameter.cfgs;
        let required = numbered("required", index);
        quote!(#(#cfgs)* let #made = #made.requires(#required.key());)
    });
    quote!(#(let #made = #changes;)* #(#required)*)
}
