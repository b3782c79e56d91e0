use serde::{Deserialize, Serialize};

/// How far a tool has come, for [`Call::report`](crate::Call::report).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Progress {
    done: f64,
    total: Option<f64>,
    pub(crate) message: Option<String>,
}

impl Progress {
    /// This much is done, in any unit and as any kind of number.
    pub fn new<K>(done: impl Amount<K>) -> Self {
        Self {
            done: done.to_f64(),
            total: None,
            message: None,
        }
    }

    /// Says how much there is in all.
    pub fn with_total<K>(self, total: impl Amount<K>) -> Self {
        Self {
            total: Some(total.to_f64()),
            ..self
        }
    }

    /// Says what is being done.
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()),
            ..self
        }
    }

    /// How much is done.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// How much there is in all.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is being done.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

impl From<usize> for Progress {
    fn from(done: usize) -> Self {
        Self::new(done)
    }
}

/// A number of any type. `K` only keeps the two sets of impls from overlapping.
#[diagnostic::on_unimplemented(message = "progress is counted in numbers, and `{Self}` is none")]
pub trait Amount<K> {
    fn to_f64(self) -> f64;
}

pub enum Exact {}
pub enum Rounded {}

impl<T: Into<f64>> Amount<Exact> for T {
    fn to_f64(self) -> f64 {
        self.into()
    }
}

macro_rules! rounded {
    ($($type:ty)*) => {$(
        impl Amount<Rounded> for $type {
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
rounded!(usize isize u64 i64);
