//! The expressions that find a type's own validation.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Path, Type};

use super::Target;
use crate::model::{Role, Tool};
use crate::{host, types};

/// Brings in the validation of the libraries that the user's crate depends on.
pub(super) fn libraries(tool: &Tool, target: &Target, krate: &Path) -> TokenStream {
    let mut arguments = tool
        .parameters
        .iter()
        .filter(|parameter| parameter.role == Role::Argument);
    if !matches!(target, Target::Run { .. })
        && !arguments.any(|argument| may_have_one(&argument.owned))
    {
        return TokenStream::new();
    }
    let validator =
        host::has_dependency("validator").then(|| quote!(#krate::__validation_by_validator!();));
    let garde = host::has_dependency("garde").then(|| quote!(#krate::__validation_by_garde!();));
    quote!(#validator #garde)
}

pub(super) fn may_have_one(owned: &Type) -> bool {
    !types::is_scalar(types::innermost(owned))
}

pub(super) fn of_type(owned: &Type, private: &TokenStream) -> TokenStream {
    match types::element(owned) {
        Some(element) => {
            let inner = of_type(element, private);
            quote!(#private::of::<#owned>().validation_of_content(#inner))
        }
        None => quote!((&&&&#private::of::<#owned>()).validation()),
    }
}
