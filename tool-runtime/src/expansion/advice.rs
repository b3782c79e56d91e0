//! Better compiler errors for types that come from a web handler.
//!
//! The macro sees only a type's name, and a type of the user's own may have any. So it picks the message, and the
//! compiler still judges the type.

use toolwright_core::__private::{Argument, Parameter, parameter};

use crate::{Outcome, ToolOutput};

macro_rules! arguments {
    ($(#[$advice:meta] $name:ident)*) => {$(
        #[$advice]
        pub trait $name: Sized {
            fn parameter(name: &'static str) -> Parameter<Self>;
        }

        #[diagnostic::do_not_recommend]
        impl<T: Argument> $name for T {
            fn parameter(name: &'static str) -> Parameter<T> {
                parameter::<T>(name)
            }
        }


    )*};
}

arguments! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a tool argument, which the model would send",
        label = "if this is the application's state, name the parameter in `#[tool(requires(..))]`",
        note = "then give the value to the registry with `.shared(\"NAME\", value)`"
    )]
    NotState

    #[diagnostic::on_unimplemented(
        message = "a tool takes no extractor, such as `{Self}`",
        label = "take the state itself, as `state: &T`, and write `#[tool(requires(state))]`",
        note = "then give the value to the registry with `.shared(\"state\", value)`"
    )]
    NotStateExtractor

    #[diagnostic::on_unimplemented(
        message = "a tool takes no extractor, such as `{Self}`",
        label = "take the type inside it",
        note = "with `#[arg(flatten)]`, the fields of that type are arguments themselves"
    )]
    NotExtractor

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a tool argument, which the model would send",
        label = "to get the running call, write `#[call] call: &Call`"
    )]
    NotCall
}

// These stand outside the macro, which rustc would otherwise quote in each error.
pub fn state_parameter<T: NotState>(name: &'static str) -> Parameter<T> {
    T::parameter(name)
}

pub fn state_extractor_parameter<T: NotStateExtractor>(name: &'static str) -> Parameter<T> {
    T::parameter(name)
}

pub fn extractor_parameter<T: NotExtractor>(name: &'static str) -> Parameter<T> {
    T::parameter(name)
}

pub fn call_parameter<T: NotCall>(name: &'static str) -> Parameter<T> {
    T::parameter(name)
}

macro_rules! results {
    ($(#[$advice:meta] $name:ident)*) => {$(
        #[$advice]
        pub trait $name {
            fn outcome(&self) -> Outcome;
        }

        #[diagnostic::do_not_recommend]
        impl<T: ToolOutput> $name for T {
            fn outcome(&self) -> Outcome {
                Outcome::new(self)
            }
        }


    )*};
}

results! {
    #[diagnostic::on_unimplemented(
        message = "a tool gives one result, and cannot return a stream or an iterator",
        label = "collect it into a `Vec`",
        note = "to show how far it has come, take `#[call] call: &Call` and use `call.report(..)`"
    )]
    NotStream

    #[diagnostic::on_unimplemented(
        message = "a tool gives a value, and not an HTTP response such as `{Self}`",
        label = "return the value itself, which must be `Serialize`"
    )]
    NotResponse
}

pub fn stream_outcome<T: NotStream>(value: &T) -> Outcome {
    value.outcome()
}

pub fn response_outcome<T: NotResponse>(value: &T) -> Outcome {
    value.outcome()
}

#[diagnostic::on_unimplemented(
    message = "`#[arg]` is for a tool's parameters, and `{Self}` is a type of data",
    label = "on a field, use the attributes of serde and schemars",
    note = "for example `#[serde(default)]`, `#[serde(rename = \"..\")]`, `#[schemars(range(min = 1))]` or `#[schemars(length(max = 80))]`"
)]
pub trait DerivesTool {}

pub const fn derives_tool<T: DerivesTool>() {}
