//! A tool as its source states it. The original tokens are kept, for errors to point at.

use std::time::Duration;

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Ident, LitInt, LitStr, Path, Type};

use crate::parse::case::Case;

pub(crate) struct Tool {
    /// The function or struct.
    pub(crate) ident: Ident,
    pub(crate) name: String,
    pub(crate) options: ToolOptions,
    /// From the doc comment, and empty if there is none.
    pub(crate) purpose: String,
    /// The doc comment as an expression, if it has a piece that only the compiler can work out.
    pub(crate) computed_purpose: Option<Expr>,
    pub(crate) parameters: Vec<Parameter>,
    /// Where to point when the result is unusable.
    pub(crate) result_span: Span,
    /// The return type, if it is written.
    pub(crate) result: Option<Type>,
}

/// An option's value with its key.
pub(crate) struct Keyed<T> {
    pub(crate) key: Ident,
    pub(crate) value: T,
}

/// The attribute that is on the function.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Kind {
    #[default]
    Tool,
    Prompt,
    Resource,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        }
    }
}

#[derive(Default)]
pub(crate) struct ToolOptions {
    pub(crate) kind: Kind,
    pub(crate) uri: Option<LitStr>,
    pub(crate) media_type: Option<LitStr>,
    /// Each argument, with the function that suggests its values.
    pub(crate) completions: Vec<Keyed<Expr>>,
    pub(crate) krate: Option<Path>,
    pub(crate) name: Option<LitStr>,
    pub(crate) title: Option<Expr>,
    pub(crate) purpose: Option<Expr>,
    pub(crate) tags: Vec<String>,
    pub(crate) requires: Vec<Ident>,
    pub(crate) provides: Provides,
    pub(crate) timeout: Option<Keyed<Duration>>,
    pub(crate) cache: Option<Keyed<Duration>>,
    pub(crate) retries: Option<Keyed<u32>>,
    pub(crate) hide_result: Option<Ident>,
    pub(crate) render_output: Option<Ident>,
    pub(crate) output_schema: Option<Ident>,
    pub(crate) inline: Option<Ident>,
    pub(crate) manual: Option<Ident>,
    pub(crate) needs_approval: bool,
    pub(crate) question: Option<syn::LitStr>,
    pub(crate) task: bool,
    pub(crate) queue: Option<syn::LitStr>,
    pub(crate) read_only: bool,
    pub(crate) idempotent: bool,
    pub(crate) destructive: Option<Keyed<bool>>,
    pub(crate) open_world: Option<bool>,
    pub(crate) examples: Vec<Expr>,
    pub(crate) rename_all: Option<Keyed<Case>>,
}

#[derive(Default)]
pub(crate) struct Provides {
    pub(crate) keys: Vec<Ident>,
    /// The keys name fields of the result, not the whole of it.
    pub(crate) fields: bool,
}

pub(crate) struct Parameter {
    /// Absent for a pattern such as `_` or `Point { x, y }`.
    pub(crate) ident: Option<Ident>,
    pub(crate) span: Span,
    pub(crate) role: Role,
    pub(crate) written: Type,
    /// The type that is decoded or looked up, and how it is lent to the function.
    pub(crate) owned: Type,
    pub(crate) lending: Lending,
    pub(crate) description: Option<Expr>,
    pub(crate) options: ArgOptions,
    pub(crate) cfgs: Vec<Attribute>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// The model sets it.
    Argument,
    /// It is named in `requires`.
    Context,
    /// It is marked `#[call]`.
    Call,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lending {
    Moved,
    /// An `Arc<dyn Trait>`, which is stored inside another `Arc`.
    Cloned,
    /// `&T`, or with `optional` an `Option<&T>`. With `deref`, `T` is what the owned type derefs to.
    Lent {
        optional: bool,
        deref: bool,
    },
}

#[derive(Default)]
pub(crate) struct ArgOptions {
    /// Every option that was given.
    pub(crate) keys: Vec<Ident>,
    pub(crate) rename: Option<LitStr>,
    pub(crate) default: Option<Expr>,
    pub(crate) min: Option<Expr>,
    pub(crate) max: Option<Expr>,
    pub(crate) min_len: Option<Expr>,
    pub(crate) max_len: Option<Expr>,
    pub(crate) pattern: Option<LitStr>,
    pub(crate) secret: bool,
    pub(crate) flatten: bool,
}

impl Parameter {
    pub(crate) fn rust_name(&self) -> Option<String> {
        self.ident.as_ref().map(|ident| ident.unraw().to_string())
    }

    /// The name that the model uses.
    pub(crate) fn wire_name(&self) -> String {
        self.options
            .rename
            .as_ref()
            .map(LitStr::value)
            .or_else(|| self.rust_name())
            .unwrap_or_default()
    }
}

/// The expression inside the invisible groups that `macro_rules!` adds.
pub(crate) fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => expr,
    }
}

/// The literal of an expression such as `"a"`, `5` or `-5`, and whether a minus stands before it.
pub(crate) fn literal(expr: &Expr) -> Option<(&syn::Lit, bool)> {
    match ungrouped(expr) {
        Expr::Lit(literal) => Some((&literal.lit, false)),
        Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => Some((literal(expr)?.0, true)),
        _ => None,
    }
}

pub(crate) fn text_literal(expr: &Expr) -> Option<&LitStr> {
    match literal(expr)? {
        (syn::Lit::Str(text), false) => Some(text),
        _ => None,
    }
}

pub(crate) fn whole_literal(expr: &Expr) -> Option<&LitInt> {
    match literal(expr)?.0 {
        syn::Lit::Int(whole) => Some(whole),
        _ => None,
    }
}
