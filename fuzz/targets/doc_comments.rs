//! `#[tool]` on a function whose comment is the input. A macro's crate exports nothing else, so its source is included.

#![no_main]
#![allow(dead_code, reason = "the other macros are not included")]
#![allow(unexpected_cfgs, reason = "the features are the macro crate's")]

extern crate proc_macro;

#[path = "../../tool-macros/src/errors.rs"]
mod errors;
#[path = "../../tool-macros/src/expand/mod.rs"]
mod expand;
#[path = "../../tool-macros/src/function.rs"]
mod function;
#[path = "../../tool-macros/src/host.rs"]
mod host;
#[path = "../../tool-macros/src/model.rs"]
mod model;
#[path = "../../tool-macros/src/parse/mod.rs"]
mod parse;
#[path = "../../tool-macros/src/toolset.rs"]
mod toolset;
#[path = "../../tool-macros/src/types.rs"]
mod types;
#[path = "../../tool-macros/src/validate.rs"]
mod validate;
#[path = "../../tool-macros/src/warnings.rs"]
mod warnings;

use quote::quote;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lines = text.split('\n');
    for comment in [quote!(#(#[doc = #lines])*), quote!(#[doc = #text])] {
        let expanded = function::expand(
            model::Kind::Tool,
            quote!(),
            quote!(#comment fn find(#comment name: String, limit: u8) {}),
        );
        syn::parse2::<syn::File>(expanded).expect("the expansion is Rust");
    }
});
