//! The expressions that find a type's own validation.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Path, Type};

use super::{Target, local};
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

const POINTERS: [&str; 2] = ["Box", "Arc"];
const LISTS: [&str; 7] = [
    "Vec",
    "VecDeque",
    "LinkedList",
    "BinaryHeap",
    "BTreeSet",
    "HashSet",
    "IndexSet",
];
const MAPS: [&str; 3] = ["BTreeMap", "HashMap", "IndexMap"];

/// How a container holds the values of one type.
enum Held {
    Optional,
    Pointed,
    Listed,
    Mapped,
    Field(usize),
}

/// It is empty for a type that is no standard container.
fn contents(owned: &Type) -> Vec<(Held, &Type)> {
    let name = types::name(owned);
    let name = name.as_str();
    match (types::bare(owned), &types::arguments(owned)[..]) {
        (Type::Array(array), _) => vec![(Held::Listed, &array.elem)],
        (Type::Tuple(tuple), _) => (0..).map(Held::Field).zip(&tuple.elems).collect(),
        (_, [Type::Slice(slice)]) if POINTERS.contains(&name) => vec![(Held::Listed, &slice.elem)],
        (_, [content]) if POINTERS.contains(&name) => vec![(Held::Pointed, content)],
        (_, [content]) if name == "Option" => vec![(Held::Optional, content)],
        (_, [item, ..]) if LISTS.contains(&name) => vec![(Held::Listed, item)],
        (_, [_, value, ..]) if MAPS.contains(&name) => vec![(Held::Mapped, value)],
        _ => Vec::new(),
    }
}

pub(super) fn may_have_one(owned: &Type) -> bool {
    match &contents(owned)[..] {
        [] => !types::is_scalar(owned) && !["Path", "OsStr"].contains(&types::name(owned).as_str()),
        contents => contents.iter().any(|(_, content)| may_have_one(content)),
    }
}

pub(super) fn of_type(owned: &Type, private: &TokenStream) -> TokenStream {
    let contents = contents(owned)
        .into_iter()
        .filter(|(_, content)| may_have_one(content));
    contents
        .map(|(held, content)| of_content(owned, &held, content, private))
        .reduce(|first, second| quote!(#private::both_validations(#first, #second)))
        .unwrap_or_else(|| quote!((&&&&#private::of::<#owned>()).validation()))
}

fn of_content(owned: &Type, held: &Held, content: &Type, private: &TokenStream) -> TokenStream {
    let [container, visit, place, value] = ["container", "visit", "place", "value"].map(local);
    let visits = match held {
        Held::Optional => {
            quote!(#container.iter().for_each(|#value| #visit(#private::Place::Whole, #value)))
        }
        Held::Pointed => quote!(#visit(#private::Place::Whole, #container)),
        Held::Listed => {
            quote!(#container.iter().enumerate().for_each(|(#place, #value)| #visit(#private::Place::Index(#place), #value)))
        }
        Held::Mapped => {
            quote!(#container.iter().for_each(|(#place, #value)| #visit(#private::Place::Key(#place), #value)))
        }
        Held::Field(index) => {
            let field = syn::Index::from(*index);
            quote!(#visit(#private::Place::Index(#index), &#container.#field))
        }
    };
    let inner = of_type(content, private);
    quote!(#private::validation_of_contents::<#owned, #content>(#inner, |#container, #visit| #visits))
}
