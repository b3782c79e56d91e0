use crate::{BoxFuture, Call, Next, Outcome};

/// A step of your own around every call, added with [`RegistryBuilder::step`](crate::RegistryBuilder::step).
///
/// It runs once the arguments are decoded and the context is found, and before approval, the cache
/// and retries. So it is the place to authorise a call by its arguments. The step that was added
/// first is outermost. When a step turns a success into an error, nothing is stored in the session.
///
/// ```
/// use toolwright::{Call, ErrorKind, Next, Outcome, Step, ToolError};
///
/// struct SmallRefundsOnly;
///
/// impl Step for SmallRefundsOnly {
///     async fn around(&self, call: &Call, next: Next<'_>) -> Outcome {
///         if call.spec().name() == "refund" && next.arguments()["cents"].as_u64() > Some(10_000) {
///             return ToolError::new(ErrorKind::Denied, "Refunds above 100.00 need a manager.").into();
///         }
///         next.run().await
///     }
/// }
/// ```
pub trait Step: Send + Sync + 'static {
    /// Gives the call's outcome, by running `next` or by answering in its place.
    fn around(&self, call: &Call, next: Next<'_>) -> impl Future<Output = Outcome> + Send;
}

pub(crate) trait ErasedStep: Send + Sync {
    fn around<'a>(&'a self, call: &'a Call, next: Next<'a>) -> BoxFuture<'a, Outcome>;
}

impl<S: Step> ErasedStep for S {
    fn around<'a>(&'a self, call: &'a Call, next: Next<'a>) -> BoxFuture<'a, Outcome> {
        Box::pin(Step::around(self, call, next))
    }
}
