use crate::Fault;

/// Checks of an argument that its schema cannot state. A `#[tool]` runs them on each parameter whose type has them,
/// before anyone is asked for approval.
///
/// ```
/// use toolwright::{Fault, Validate};
///
/// #[toolwright::data]
/// struct Stay {
///     first_night: u32,
///     last_night: u32,
/// }
///
/// impl Validate for Stay {
///     fn faults(&self) -> Vec<Fault> {
///         match self.first_night <= self.last_night {
///             true => Vec::new(),
///             false => vec![Fault::new("last_night", "must not be before `first_night`")],
///         }
///     }
/// }
/// ```
///
/// A type that derives `Validate` from the `validator` or the `garde` crate needs no impl of this trait, as long as the
/// tool's own crate depends on that one. Where a type has both, this one is used, so it can give garde a context.
///
/// Only a parameter's own type is asked, so call `faults` on any field that has checks too. A closure of
/// [`Tool::from_fn`](crate::Tool::from_fn) checks for itself, and answers with [`ToolError::with_fault`](crate::ToolError::with_fault).
pub trait Validate {
    /// All that is wrong with the value, at paths inside it.
    fn faults(&self) -> Vec<Fault>;
}
