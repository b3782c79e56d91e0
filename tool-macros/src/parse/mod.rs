//! From tokens to the model.

pub(crate) mod case;
mod docs;
pub(crate) mod entries;
mod lending;
pub(crate) mod options;
mod text;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, GenericParam, Ident, Meta, Pat, Safety, Signature, Type, parse_quote,
};

use crate::errors::{Errors, list, nearest};
use crate::model::{Lending, Parameter, Role, Tool, ToolOptions};
use crate::types;

const BOUNDS_ADVICE: &str = "use `#[arg(..)]` with `min`, `max`, `min_len`, `max_len` or `pattern`, or move it to a struct with `#[arg(flatten)]`";
/// Attributes of fields that people try on parameters, with what to do instead.
const FIELD_ATTRIBUTES: [(&str, &str); 4] = [
    (
        "serde",
        "use `#[arg(..)]` with `rename`, `default` or `flatten`, or move it to a struct with `#[arg(flatten)]`",
    ),
    ("schemars", BOUNDS_ADVICE),
    ("validate", BOUNDS_ADVICE),
    ("garde", BOUNDS_ADVICE),
];

/// A parameter or a field, before its role is known.
pub(crate) struct Input<'a> {
    pub(crate) ident: Option<Ident>,
    pub(crate) span: Span,
    pub(crate) attributes: &'a [Attribute],
    pub(crate) written: &'a Type,
}

pub(crate) fn function(
    options: ToolOptions,
    attributes: &[Attribute],
    signature: &Signature,
    errors: &mut Errors,
) -> Tool {
    let is_generic = |parameter: &&GenericParam| !matches!(parameter, GenericParam::Lifetime(_));
    if let Some(generic) = signature.generics.params.iter().find(is_generic) {
        errors.fatal(generic, "a tool cannot be generic, because it has one schema; call the generic function from a tool with concrete types");
    }
    if let Safety::Unsafe(keyword) = &signature.safety {
        errors.fatal(
            keyword,
            "a tool cannot be `unsafe`, because a model cannot keep its promises; check them in a safe function",
        );
    }
    if let (Some(inline), Some(_)) = (&options.inline, &signature.asyncness) {
        errors.add(inline, "an `async fn` runs in place already; drop `inline`");
    }
    for attribute in signature.inputs.iter().flat_map(attributes_of) {
        if let Some((name, advice)) = FIELD_ATTRIBUTES
            .iter()
            .find(|(name, _)| attribute.path().is_ident(name))
        {
            errors.add(
                attribute,
                format!("`#[{name}]` does not apply to a parameter; {advice}"),
            );
        }
    }
    let inputs = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Receiver(_) => None,
        FnArg::Typed(typed) => {
            let ident = if let Pat::Ident(pattern) = &*typed.pat {
                Some(pattern.ident.clone())
            } else {
                None
            };
            Some(Input {
                span: ident.as_ref().map_or_else(|| typed.pat.span(), Ident::span),
                ident,
                attributes: &typed.attrs,
                written: &typed.ty,
            })
        }
    });
    let mut tool = tool(
        &signature.ident,
        signature.ident.unraw().to_string(),
        options,
        attributes,
        inputs.collect(),
        errors,
    );
    if let syn::ReturnType::Type(_, result) = &signature.output {
        tool.result_span = result.span();
        tool.result = Some(Type::clone(result));
    }
    tool
}

pub(crate) fn tool(
    ident: &Ident,
    default_name: String,
    mut options: ToolOptions,
    attributes: &[Attribute],
    inputs: Vec<Input<'_>>,
    errors: &mut Errors,
) -> Tool {
    let names: Vec<_> = inputs
        .iter()
        .filter_map(|input| Some(input.ident.as_ref()?.unraw().to_string()))
        .collect();
    for key in &mut options.requires {
        let name = key.unraw().to_string();
        match nearest(&name, names.iter().map(String::as_str)) {
            Some(same) if same == name => {}
            Some(near) => {
                errors
                    .add(&key, format!("`requires` names `{name}`, which is not a parameter; did you mean `{near}`?"));
                *key = Ident::new(near, key.span());
            }
            None => errors.fatal(
                &key,
                format!("`requires` names `{name}`, which is not a parameter; add `{name}: &T` to receive it"),
            ),
        }
    }
    let mut parameters: Vec<_> = inputs
        .into_iter()
        .map(|input| parameter(input, &options, errors))
        .collect();

    let comment = docs::Comment::read(attributes);

    let docs::Sections { purpose, described } = comment.sections();
    for entry in described {
        let is_meant = |parameter: &&mut Parameter| {
            parameter.rust_name().as_ref() == Some(&entry.name)
                || parameter.wire_name() == entry.name
        };
        match (parameters.iter_mut().find(is_meant), &entry.text) {
            (Some(parameter), text) => drop(
                parameter
                    .description
                    .get_or_insert_with(|| parse_quote!(#text)),
            ),
            (None, _) if entry.name == "self" => {}
            (None, _) => {
                let advice = match nearest(&entry.name, names.iter().map(String::as_str)) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None if names.is_empty() => "remove this line".to_owned(),
                    None => format!(
                        "the parameters are {}",
                        list(names.iter().map(String::as_str))
                    ),
                };
                errors.at(
                    entry.span,
                    format!(
                        "the doc comment describes `{}`, which is not a parameter; {advice}",
                        entry.name
                    ),
                );
            }
        }
    }
    let name = options
        .name
        .as_ref()
        .map_or(default_name, syn::LitStr::value);
    Tool {
        ident: ident.clone(),
        name,
        options,
        purpose,
        computed_purpose: comment.computed,
        parameters,
        result_span: ident.span(),
        result: None,
    }
}

fn parameter(input: Input<'_>, tool: &ToolOptions, errors: &mut Errors) -> Parameter {
    let named = |name: &'static str| {
        input
            .attributes
            .iter()
            .filter(move |attribute| attribute.path().is_ident(name))
    };
    for call in named("call").filter(|call| !matches!(call.meta, Meta::Path(_))) {
        errors.add(call, "`#[call]` takes no options");
    }
    let role = if named("call").next().is_some() {
        Role::Call
    } else if input
        .ident
        .as_ref()
        .is_some_and(|ident| tool.requires.iter().any(|key| key.unraw() == ident.unraw()))
    {
        Role::Context
    } else {
        Role::Argument
    };
    let (owned, lending) = match role {
        Role::Call => (input.written.clone(), Lending::Moved),
        _ => lending::owned(input.written, role, errors),
    };
    let mut options = options::argument(named("arg"), errors);
    if let (Some(case), Some(ident), None) = (&tool.rename_all, &input.ident, &options.rename) {
        options.rename = Some(syn::LitStr::new(
            &case.value.apply(&ident.unraw().to_string()),
            ident.span(),
        ));
    }
    Parameter {
        options,
        description: description(input.attributes),
        cfgs: named("cfg").cloned().collect(),
        written: input.written.clone(),
        ident: input.ident,
        span: input.span,
        role,
        owned,
        lending,
    }
}

fn description(attributes: &[Attribute]) -> Option<Expr> {
    let comment = docs::Comment::read(attributes);
    if comment.computed.is_some() {
        return comment.computed;
    }
    Some(comment.prose())
        .filter(|text| !text.is_empty())
        .map(|text| parse_quote!(#text))
}

fn attributes_of(input: &FnArg) -> &[Attribute] {
    let (FnArg::Typed(syn::PatType { attrs, .. }) | FnArg::Receiver(syn::Receiver { attrs, .. })) =
        input;
    attrs
}

/// An `async fn`, or a function that is written to return a future, as the methods of traits often are.
pub(crate) fn is_async(signature: &Signature) -> bool {
    let syn::ReturnType::Type(_, result) = &signature.output else {
        return signature.asyncness.is_some();
    };
    let is_opaque =
        matches!(types::bare(result), Type::ImplTrait(_)) || types::name(result) == "Pin";
    signature.asyncness.is_some()
        || types::name(result) == "BoxFuture"
        || (is_opaque && types::mentions(result, "Future"))
}

/// Takes off what rustc would refuse on a parameter.
pub(crate) fn strip_helpers(signature: &mut Signature) {
    for input in &mut signature.inputs {
        let (FnArg::Typed(syn::PatType { attrs, .. })
        | FnArg::Receiver(syn::Receiver { attrs, .. })) = input;
        let helpers = || {
            ["arg", "call", "doc"]
                .into_iter()
                .chain(FIELD_ATTRIBUTES.map(|(name, _)| name))
        };
        attrs.retain(|attribute| !helpers().any(|helper| attribute.path().is_ident(helper)));
    }
}

/// The same for code that does not parse, so that an IDE can go on completing it.
pub(crate) fn strip_helpers_from_tokens(tokens: TokenStream, in_parentheses: bool) -> TokenStream {
    let is_helper = |token: &TokenTree| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
            let name = group
                .stream()
                .into_iter()
                .next()
                .map(|first| first.to_string())
                .unwrap_or_default();
            name == "tool" || (in_parentheses && ["arg", "call", "doc"].contains(&&*name))
        }
        _ => false,
    };
    let mut kept = TokenStream::new();
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        match token {
            TokenTree::Punct(mark)
                if mark.as_char() == '#' && tokens.next_if(is_helper).is_some() => {}
            TokenTree::Group(group) => {
                let inside = strip_helpers_from_tokens(
                    group.stream(),
                    group.delimiter() == Delimiter::Parenthesis,
                );
                let mut stripped = Group::new(group.delimiter(), inside);
                stripped.set_span(group.span());
                stripped.to_tokens(&mut kept);
            }
            other => other.to_tokens(&mut kept),
        }
    }
    kept
}
