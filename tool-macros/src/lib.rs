//! The macros of Toolwright. They are documented, and used, through the `toolwright` crate.
//!
//! Each one parses its item into a model (`parse`), judges it (`validate`) and expands it (`expand`).
//! Mistakes are collected rather than returned, and the user's item is always given back.

#![expect(
    missing_docs,
    reason = "the docs are on the re-exports, where their examples can run"
)]

mod data;
mod derive;
mod errors;
mod expand;
mod function;
mod host;
mod model;
mod parse;
mod toolset;
mod types;
mod validate;
mod warnings;

use proc_macro::TokenStream;

use model::Kind;

#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Tool, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Prompt, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(Kind::Resource, options.into(), item.into()).into()
}

#[proc_macro_attribute]
pub fn toolset(options: TokenStream, item: TokenStream) -> TokenStream {
    toolset::toolset(options.into(), item.into()).into()
}

#[proc_macro_derive(Tool, attributes(tool, arg, call))]
pub fn derive_tool(item: TokenStream) -> TokenStream {
    derive::tool(item.into()).into()
}

#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    data::data(options.into(), item.into()).into()
}

#[doc(hidden)]
#[proc_macro_derive(ArgAttributes, attributes(arg))]
pub fn arg_attributes(_: TokenStream) -> TokenStream {
    TokenStream::new()
}
