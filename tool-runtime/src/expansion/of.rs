//! Asks the compiler about a parameter's type. An inherent method answers for the types that it fits, and
//! [`OfAnyType`] for the rest.

use std::marker::PhantomData;

use toolwright_core::__private::{Argument, Parameter, parameter};

use crate::{Outcome, ToolOutput};

pub struct Of<T>(PhantomData<T>);

pub fn of<T>() -> Of<T> {
    Of(PhantomData)
}

pub fn of_value<T>(_: &T) -> Of<T> {
    of()
}

impl<T: Default> Of<T> {
    pub fn type_default(self) -> Option<fn() -> T> {
        Some(T::default)
    }
}

pub trait OfAnyType<T>: Sized {
    fn type_default(self) -> Option<fn() -> T> {
        None
    }

    fn parameter(self, name: &'static str) -> Parameter<T>
    where
        T: Argument,
    {
        parameter::<T>(name)
    }

    fn outcome(self, value: &T) -> Outcome
    where
        T: ToolOutput,
    {
        Outcome::new(value)
    }
}

impl<T> OfAnyType<T> for Of<T> {}
