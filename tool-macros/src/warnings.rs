//! What compiles, and is probably a mistake.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Ident, Meta};

use crate::model::Tool;
use crate::types::mentions;

pub(crate) fn missing_purpose(tool: &Tool) -> Option<TokenStream> {
    let has_purpose = tool.options.purpose.is_some()
        || tool.computed_purpose.is_some()
        || !tool.purpose.is_empty();
    let note = format!(
        "a model chooses a tool by its purpose; give `{}` a doc comment or `purpose = \"..\"`",
        tool.name
    );
    (!has_purpose).then(|| warning("TOOL_WITHOUT_PURPOSE", tool.ident.span(), &note))
}

/// `#[tracing::instrument]` records each argument that it is not told to skip.
pub(crate) fn logged_secrets(
    tool: &Tool,
    attributes: &[Attribute],
    body: &TokenStream,
) -> TokenStream {
    let is_instrument = |attribute: &&Attribute| {
        attribute
            .path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "instrument")
    };
    let is_logged = |name: &str| match attributes.iter().find(is_instrument) {
        Some(attribute) => !skips(&attribute.meta, name),
        // Written above `#[tool]`, it has been expanded already.
        None => {
            mentions(body, "__tracing_attr_span")
                && first_arguments_of("span", body.clone())
                    .is_some_and(|fields| mentions(&fields, name))
        }
    };
    let secrets = tool
        .parameters
        .iter()
        .filter(|parameter| parameter.options.secret)
        .filter_map(|parameter| parameter.ident.as_ref());
    let warn = |secret: &Ident| {
        let note = format!(
            "`#[tracing::instrument]` would log the secret `{secret}`; give it `skip({secret})`, and keep it out of `fields`"
        );
        warning("SECRET_IN_SPAN", secret.span(), &note)
    };
    secrets
        .filter(|secret| is_logged(&secret.to_string()))
        .map(warn)
        .collect()
}

fn skips(instrument: &Meta, name: &str) -> bool {
    let Meta::List(list) = instrument else {
        return false;
    };
    let is_in = |option| {
        first_arguments_of(option, list.tokens.clone())
            .is_some_and(|arguments| mentions(&arguments, name))
    };
    (mentions(&list.tokens, "skip_all") || is_in("skip")) && !is_in("fields")
}

/// What is in the parentheses of the first `name(..)` or `name!(..)`, at any depth.
fn first_arguments_of(name: &str, tokens: TokenStream) -> Option<TokenStream> {
    let mut follows_name = false;
    for token in tokens {
        match token {
            TokenTree::Group(group) if follows_name => return Some(group.stream()),
            TokenTree::Group(group)
                if let Some(found) = first_arguments_of(name, group.stream()) =>
            {
                return Some(found);
            }
            TokenTree::Punct(mark) if mark.as_char() == '!' => {}
            other => follows_name = matches!(other, TokenTree::Ident(word) if word == name),
        }
    }
    None
}

/// On stable Rust, a macro can warn only by using something deprecated.
fn warning(name: &str, span: Span, note: &str) -> TokenStream {
    let defined = Ident::new(name, Span::call_site());
    let used = Ident::new(name, span).into_token_stream();
    quote!({
        #[deprecated(note = #note)]
        const #defined: () = ();
        const _: () = #used;
    })
}
