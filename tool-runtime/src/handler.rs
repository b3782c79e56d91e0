//! The code of a tool, behind one interface.

use tokio::task::{JoinError, JoinHandle};
use toolwright_core::__private::{Decoded, Decoder, Filling, Parameters, Reading};

use crate::{BoxFuture, Call, ErrorKind, Outcome, ToolError};

/// A call with its arguments decoded. Nothing of the tool runs until it is polled.
pub(crate) type Job = BoxFuture<'static, Result<Outcome, ToolError>>;

pub(crate) trait Handler: Send + Sync {
    fn prepare(
        &self,
        decoder: &Decoder,
        reading: &Reading<'_>,
        running: Running,
    ) -> Result<(Job, Decoded), ToolError>;
}

pub(crate) struct Function<P, F>(pub(crate) P, pub(crate) F);

impl<P, F, R> Handler for Function<P, F>
where
    P: Parameters,
    F: Fn(P::Values, Running) -> R + Send + Sync,
    R: Future<Output = Result<Outcome, ToolError>> + Send + 'static,
{
    fn prepare(
        &self,
        decoder: &Decoder,
        reading: &Reading<'_>,
        running: Running,
    ) -> Result<(Job, Decoded), ToolError> {
        let mut filling = Filling::new(&self.0);
        let decoded = decoder.decode(reading, &mut filling)?;
        let values = filling.finish().ok_or_else(unfilled)?;
        Ok((Box::pin(self.1(values, running)), decoded))
    }
}

#[cold]
fn unfilled() -> ToolError {
    ToolError::invalid_arguments(
        "The tool was not run, because an argument that its schema allows cannot be read.",
    )
}

/// What a tool's body is given beside its arguments. A tool that needs no [`Call`] may get none.
pub struct Running(pub(crate) Option<Call>);

impl Running {
    /// The running call.
    pub fn call(&self) -> Result<&Call, ToolError> {
        self.0
            .as_ref()
            .ok_or_else(|| ToolError::failed("The tool uses its call, and did not declare so."))
    }

    /// Runs a plain function on the blocking pool.
    pub async fn blocking<F>(self, body: F) -> Result<Outcome, ToolError>
    where
        F: FnOnce(Self) -> Result<Outcome, ToolError> + Send + 'static,
    {
        self.on_pool(Box::new(body)).await
    }

    async fn on_pool(
        self,
        body: Box<dyn FnOnce(Self) -> Result<Outcome, ToolError> + Send>,
    ) -> Result<Outcome, ToolError> {
        // A timeout cannot stop the thread, so it keeps its place under a limit on concurrency.
        let permits = self.0.as_ref().and_then(|call| call.attempt.permits());
        #[cfg(feature = "tracing")]
        let span = tracing::Span::current();
        let call = self.0.clone();
        let task = tokio::task::spawn_blocking(move || {
            #[cfg(feature = "tracing")]
            let _entered = span.enter();
            let _permits = permits;
            body(self)
        });
        let mut thread = Thread {
            task: Some(task),
            call,
        };
        match thread.join().await.map_err(JoinError::try_into_panic) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_)) => Err(ToolError::new(
                ErrorKind::Cancelled,
                "The tool was not run, because the program is stopping.",
            )),
        }
    }
}

/// A plain function on the blocking pool.
struct Thread {
    /// `None` once it has ended.
    task: Option<JoinHandle<Result<Outcome, ToolError>>>,
    call: Option<Call>,
}

impl Thread {
    async fn join(&mut self) -> Result<Result<Outcome, ToolError>, JoinError> {
        let Some(task) = &mut self.task else {
            return std::future::pending().await;
        };
        let ended = task.await;
        self.task = None;
        ended
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        let Some(task) = self.task.take() else { return };
        // A job that still waits for a thread when its call ends must not run later.
        task.abort();
        if let Some(call) = &self.call {
            call.state.note_outliving(call.clone(), task);
        }
    }
}
