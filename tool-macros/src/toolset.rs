//! `#[toolset]` on an `impl` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, ImplItem, ImplItemFn, ItemImpl, Meta, Path, Receiver, ReceiverKind, Token, Type,
    parse_quote,
};

use crate::errors::Errors;
use crate::expand::{self, Target, local};
use crate::{parse, validate, warnings};

/// Replaces the options of a method's `#[tool]`. The attribute itself stays, so that its import is used.
pub(crate) const HANDLED: &str = "__handled_by_toolset";

pub(crate) fn toolset(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut krate = None;
    let mut extends = false;
    parse::entries::read(
        [options],
        "toolset",
        &["extend", "crate"],
        &mut errors,
        |name, entry| {
            match name {
                "crate" => krate = Some(entry.path()?),
                _ => extends = entry.flag().map(|_| true)?,
            }
            Ok(())
        },
    );
    let Some(mut block) = errors.take(syn::parse2::<ItemImpl>(item.clone())) else {
        let item = parse::strip_helpers_from_tokens(item, false);
        return quote!(#errors #item);
    };
    let krate = expand::crate_path(krate.as_ref());
    let owner = match &block.trait_ {
        Some((name, _)) => quote!(<Self as #name>),
        None => quote!(Self),
    };
    let mut names = Vec::new();
    let mut pushes = Vec::new();
    for item in &mut block.items {
        if let ImplItem::Fn(method) = item {
            pushes.extend(tool(method, &owner, &krate, &mut names));
        }
    }
    if pushes.is_empty() {
        errors.add(
            &block.self_ty,
            "this toolset has no tools; put `#[tool]` on a method",
        );
    }

    let [tools, this] = ["tools", "this"].map(local);
    let make_tools = quote! {
        |#this: ::std::sync::Arc<Self>| {
            let #tools = ::std::vec::Vec::new();
            #(#pushes)*
            #tools
        }
    };
    let implementation = match extends {
        true => extension(&block, &make_tools, &krate, &mut errors),
        false => main_block(&block, &make_tools, &krate),
    };
    let cfgs = block
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"));
    quote! {
        #errors
        #[allow(unused_imports)]
        use #krate::__private::attribute::*;
        #block
        #(#cfgs)*
        #implementation
    }
}

fn main_block(block: &ItemImpl, make_tools: &TokenStream, krate: &Path) -> TokenStream {
    let self_type = &block.self_ty;
    let mut generics = block.generics.clone();
    if !generics.params.is_empty() {
        generics
            .make_where_clause()
            .predicates
            .push(parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    }
    let (parameters, _, conditions) = generics.split_for_impl();
    quote! {
        #[automatically_derived]
        impl #parameters #krate::Toolset for #self_type #conditions {
            fn tools(self: ::std::sync::Arc<Self>) -> ::std::vec::Vec<#krate::Tool> {
                #krate::__private::with_extensions(self, #make_tools)
            }
        }
    }
}

/// A trait can be implemented only once, so further blocks are registered under their type.
fn extension(
    block: &ItemImpl,
    make_tools: &TokenStream,
    krate: &Path,
    errors: &mut Errors,
) -> TokenStream {
    if !block.generics.params.is_empty() {
        errors.add(&block.generics, "a block with `extend` cannot be generic; write it for a concrete type, or move its tools to the main block");
        return quote!(
            const _: () = ();
        );
    }
    let self_type = &block.self_ty;
    let private = quote!(#krate::__private);
    let toolset = local("toolset");
    quote! {
        const _: () = {
            trait __Extension {
                fn tools(#toolset: #private::AnyToolset) -> ::std::vec::Vec<#krate::Tool>;
            }
            impl __Extension for #self_type {
                fn tools(#toolset: #private::AnyToolset) -> ::std::vec::Vec<#krate::Tool> {
                    #toolset.downcast().map(#make_tools).unwrap_or_default()
                }
            }
            #private::inventory::submit! {
                #private::Extension::new::<#self_type>(::core::file!(), ::core::line!(), <#self_type as __Extension>::tools)
            }
        };
    }
}

/// The statement that adds the method's tool, if it has `#[tool]`.
fn tool(
    method: &mut ImplItemFn,
    owner: &TokenStream,
    krate: &Path,
    names: &mut Vec<String>,
) -> Option<TokenStream> {
    let (index, (meta, condition)) = method
        .attrs
        .iter()
        .enumerate()
        .find_map(|(index, attribute)| Some((index, marker(attribute)?)))?;
    let path = meta.path();
    let handled = Ident::new(HANDLED, Span::call_site());
    method.attrs[index] = parse_quote!(#[#path(#handled)]);

    let mut errors = Errors::default();
    let contents = parse::options::contents([parse_quote!(#[#meta])].iter(), &mut errors);
    let mut options = parse::options::tool(contents, &mut errors);
    options.krate.get_or_insert_with(|| krate.clone());
    if let Some(manual) = &options.manual {
        errors.add(manual, "a toolset is always added by hand; drop `manual`");
    }
    let tool = parse::function(options, &method.attrs, &method.sig, &mut errors);
    validate::validate(&tool, &mut errors);
    parse::strip_helpers(&mut method.sig);

    let mut cfgs: Vec<Attribute> = method
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("cfg"))
        .cloned()
        .collect();
    cfgs.extend(condition.map(|condition| parse_quote!(#[cfg(#condition)])));
    if cfgs.is_empty() {
        if names.contains(&tool.name) {
            let place = tool
                .options
                .name
                .as_ref()
                .map_or(tool.ident.span(), syn::LitStr::span);
            errors.at(
                place,
                format!(
                    "two tools of this toolset are named `{}`; rename one",
                    tool.name
                ),
            );
        }
        names.push(tool.name.clone());
    }
    let receiver = method
        .sig
        .receiver()
        .map(|receiver| pass(receiver, &mut errors));
    let [tools, this] = ["tools", "this"].map(local);
    let share = receiver
        .as_ref()
        .map(|_| quote!(let #this = ::core::clone::Clone::clone(&#this);));
    let target = Target::Method {
        is_async: parse::is_async(&method.sig),
        owner: owner.clone(),
        receiver,
    };
    let warnings = warnings::logged_secrets(&tool, &method.attrs, &method.block.to_token_stream());
    let push = (!errors.is_fatal)
        .then(|| expand::make(&tool, &target))
        .map(|make| quote!(#share #tools.push(#make);));
    Some(
        quote!(#(#cfgs)* let #tools = { #errors #warnings #[allow(unused_mut)] let mut #tools = #tools; #push #tools };),
    )
}

/// `#[tool(..)]`, or `#[cfg_attr(condition, tool(..))]` with its condition.
fn marker(attribute: &Attribute) -> Option<(Meta, Option<Meta>)> {
    let is_tool = |meta: &Meta| {
        meta.path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "tool")
    };
    if !attribute.path().is_ident("cfg_attr") {
        return is_tool(&attribute.meta).then(|| (attribute.meta.clone(), None));
    }
    match &Vec::from_iter(
        attribute
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .ok()?,
    )[..]
    {
        [condition, meta] if is_tool(meta) => Some((meta.clone(), Some(condition.clone()))),
        _ => None,
    }
}

/// How the shared `Arc<Self>` becomes the method's `self`.
fn pass(receiver: &Receiver, errors: &mut Errors) -> TokenStream {
    let this = local("this");
    match &receiver.kind {
        ReceiverKind::Reference(_, _, None) => quote!(&#this),
        ReceiverKind::Typed(_, written) if matches!(&**written, Type::Reference(reference) if reference.mutability.is_none()) =>
        {
            quote!(&#this)
        }
        ReceiverKind::Typed(_, written)
            if written.to_token_stream().to_string().contains("Arc") =>
        {
            quote!(#this)
        }
        _ => {
            errors.fatal(
                receiver,
                "calls share a toolset and may run at once; take `&self`, and put what changes behind a `Mutex`",
            );
            TokenStream::new()
        }
    }
}
