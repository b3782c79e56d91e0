//! Finds the validation that a parameter's type has: our trait, or that of `validator` or `garde`.
//!
//! The two libraries are named only in generated code, so that the user's own versions are the ones that are used.

use std::any::Any;
use std::fmt::Display;

use serde::Serialize;
use serde_json::Value;

use super::{Of, Validation};
use crate::{Fault, ToolError, Validate};

// Each trait is implemented behind another number of references, which ranks them.

pub trait OwnValidation<T> {
    fn validation(&self) -> Validation<T>;
}

impl<T: Validate + 'static> OwnValidation<T> for &&&Of<T> {
    fn validation(&self) -> Validation<T> {
        validation(T::faults)
    }
}

pub trait NoValidation<T> {
    fn validation(&self) -> Validation<T> {
        None
    }
}

impl<T> NoValidation<T> for Of<T> {}

/// For a crate that depends on `validator`. Another crate of that name may have no such trait, and then the first import stands.
#[doc(hidden)]
#[macro_export]
macro_rules! __validation_by_validator {
    () => {
        trait ByValidator<T> {
            fn validation(&self) -> $crate::__private::Validation<T>;
        }
        const _: () = {
            #[allow(unused_imports)]
            use $crate::__private::Absent as Validate;
            {
                #[allow(unused_imports)]
                use ::validator::*;
                impl<T: Validate + 'static> ByValidator<T> for &&$crate::__private::Of<T> {
                    fn validation(&self) -> $crate::__private::Validation<T> {
                        $crate::__private::validation(|value| {
                            $crate::__private::validator_faults(Validate::validate(value))
                        })
                    }
                }
            }
        };
    };
}

/// For a crate that depends on `garde`.
#[doc(hidden)]
#[macro_export]
macro_rules! __validation_by_garde {
    () => {
        trait ByGarde<T> {
            fn validation(&self) -> $crate::__private::Validation<T>;
        }
        impl<T: ::garde::Validate<Context: ::core::default::Default> + 'static> ByGarde<T>
            for &$crate::__private::Of<T>
        {
            fn validation(&self) -> $crate::__private::Validation<T> {
                $crate::__private::validation(|value| {
                    $crate::__private::garde_faults(
                        ::garde::Validate::validate(value),
                        ::garde::Report::into_inner,
                    )
                })
            }
        }
    };
}

/// No type implements it.
pub trait Absent {
    fn validate(&self) -> Result<(), String>;
}

pub fn validation<T>(faults: impl Fn(&T) -> Vec<Fault> + Send + Sync + 'static) -> Validation<T> {
    Some(Box::new(faults))
}

/// Where a value is in the container that holds it.
pub enum Place<'a> {
    Whole,
    Index(usize),
    Key(&'a dyn Any),
}

impl Place<'_> {
    fn path_of(&self, fault: &Fault) -> String {
        let inner = fault.path();
        match self {
            Self::Whole => inner.to_owned(),
            Self::Index(index) => format!("[{index}].{inner}"),
            Self::Key(key) => format!(
                "{}.{inner}",
                key.downcast_ref::<String>().map_or("*", String::as_str)
            ),
        }
    }
}

/// Calls its second argument with each `T` in a container.
type Contents<C, T> = fn(&C, &mut dyn FnMut(Place<'_>, &T));

pub fn validation_of_contents<C: 'static, T: 'static>(
    inner: Validation<T>,
    contents: Contents<C, T>,
) -> Validation<C> {
    let inner = inner?;
    validation(move |container| {
        let mut faults = Vec::new();
        contents(container, &mut |place, value| {
            faults.extend(
                inner(value)
                    .iter()
                    .map(|fault| Fault::new(place.path_of(fault), fault.message())),
            );
        });
        faults
    })
}

pub fn both_validations<T: 'static>(first: Validation<T>, second: Validation<T>) -> Validation<T> {
    match (first, second) {
        (Some(first), Some(second)) => {
            validation(move |value| [first(value), second(value)].concat())
        }
        (first, second) => first.or(second),
    }
}

/// For a struct that is put together from its fields only when the tool starts.
pub fn refuse_faults<T>(value: &T, validation: Validation<T>) -> Result<(), ToolError> {
    let faults = validation
        .map(|validate| validate(value))
        .unwrap_or_default();
    if faults.is_empty() {
        return Ok(());
    }
    let mut error =
        ToolError::invalid_arguments("The tool was not run. Fix the following and call it again.");
    for fault in faults {
        error = error.with_fault(fault.path(), fault.message());
    }
    Err(error)
}

pub fn garde_faults<R, P: Display, E: Display>(
    result: Result<(), R>,
    entries: fn(R) -> Vec<(P, E)>,
) -> Vec<Fault> {
    let entries = result.err().map(entries).unwrap_or_default();
    entries
        .iter()
        .map(|(path, error)| Fault::new(path.to_string(), error.to_string()))
        .collect()
}

/// `ValidationErrors` serialises as objects by field and by index, with a list of errors at each end.
pub fn validator_faults(result: Result<(), impl Serialize>) -> Vec<Fault> {
    let Err(errors) = result else {
        return Vec::new();
    };
    let mut faults = Vec::new();
    collect_faults(
        &serde_json::to_value(errors).unwrap_or_default(),
        "",
        &mut faults,
    );
    if faults.is_empty() {
        faults.push(Fault::new("", "this value is not valid"));
    }
    faults.sort_by(|a, b| a.path().cmp(b.path()));
    faults
}

fn collect_faults(errors: &Value, path: &str, faults: &mut Vec<Fault>) {
    match errors {
        Value::Array(errors) => faults.extend(
            errors
                .iter()
                .map(|error| Fault::new(path, validator_message(error))),
        ),
        Value::Object(parts) => {
            for (key, errors) in parts {
                let inner = match key.as_str() {
                    "__all__" | "_tmp_validator" => path.to_owned(),
                    index if index.parse::<usize>().is_ok() => format!("{path}[{index}]"),
                    field if path.is_empty() => field.to_owned(),
                    field => format!("{path}.{field}"),
                };
                collect_faults(errors, &inner, faults);
            }
        }
        _ => {}
    }
}

/// Its parameters are left out, because they hold the values that were compared.
fn validator_message(error: &Value) -> String {
    match error["message"].as_str() {
        Some(message) => message.to_owned(),
        None => format!(
            "fails the check `{}`",
            error["code"].as_str().unwrap_or_default()
        ),
    }
}
