//! Lets the compiler classify what a tool returns, so that aliases and renamed types work.
//!
//! Each question is a method on [`Probe`]. An inherent method answers for the types that it fits,
//! and a trait method of the same name answers for the rest.

use std::marker::PhantomData;
use std::task::{Context, Poll, Waker};

use toolwright_core::__private::Attachments;

use super::Running;
use crate::{Outcome, Rich, ToolError};

pub struct Probe<T>(PhantomData<T>);

pub fn probe<T>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

pub struct IsResult;
pub struct IsValue;

/// It asks nothing of `T` and `E`. A `Result` that failed a bound here would pass as a value.
impl<T, E> Probe<Result<T, E>> {
    pub fn fallibility(self) -> IsResult {
        IsResult
    }
}

impl IsResult {
    pub fn split<T, E>(self, result: Result<T, E>) -> Result<T, E> {
        result
    }
}

impl IsValue {
    pub fn split<T>(self, value: T) -> Result<T, ToolError> {
        Ok(value)
    }
}

pub struct IsRich;
pub struct IsBare;

impl<T> Probe<Rich<T>> {
    pub fn richness(self) -> IsRich {
        IsRich
    }
}

impl IsRich {
    pub fn split<T>(self, rich: Rich<T>) -> (T, Attachments) {
        Attachments::split(rich)
    }
}

impl IsBare {
    pub fn split<T>(self, value: T) -> (T, Attachments) {
        (value, Attachments::default())
    }
}

/// The outcome of a result that the model does not read, which need not be `Serialize`.
pub fn unread<T>(_: &T) -> Outcome {
    Outcome::new(&())
}

/// `#[derive(Tool)]` cannot see whether `run` is `async`.
#[derive(Clone, Copy, Default)]
pub struct IsAsync;
#[derive(Clone, Copy, Default)]
pub struct IsPlain;

impl<F: Future> Probe<F> {
    pub fn timing(self) -> IsAsync {
        IsAsync
    }
}

/// The answer that `ask` would give, without running it.
pub fn answer_of<S, T: Default>(_ask: impl FnOnce(S) -> T) -> T {
    T::default()
}

impl IsAsync {
    pub fn resolve<F: Future>(self, future: F) -> F {
        future
    }

    pub fn start<F>(self, running: Running, body: impl FnOnce(Running) -> F) -> F {
        body(running)
    }
}

impl IsPlain {
    pub fn resolve<T>(self, value: T) -> std::future::Ready<T> {
        std::future::ready(value)
    }

    pub async fn start<F>(
        self,
        running: Running,
        body: impl FnOnce(Running) -> F + Send + 'static,
    ) -> F::Output
    where
        F: Future<Output = Result<Outcome, ToolError>>,
    {
        let run = |running| match std::pin::pin!(body(running))
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(result) => result,
            Poll::Pending => unreachable!("the body of a plain `run` awaits only what is ready"),
        };
        running.blocking(run).await
    }
}

pub trait Otherwise: Sized {
    fn fallibility(self) -> IsValue {
        IsValue
    }

    fn richness(self) -> IsBare {
        IsBare
    }

    fn timing(self) -> IsPlain {
        IsPlain
    }
}

impl<T> Otherwise for Probe<T> {}
