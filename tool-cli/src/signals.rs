//! Ctrl-C and SIGTERM.

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use toolwright::Cancellation;

/// Either signal cancels it, so that calls end and are recorded.
pub(crate) fn cancellation() -> Cancellation {
    let cancellation = Cancellation::new();
    listen(cancellation.clone(), cancellation.clone());
    cancellation
}

/// The first signal cancels the one of its kind. A Ctrl-C after that ends the process.
pub(crate) fn listen(interrupted: Cancellation, terminated: Cancellation) {
    // Made before the task, so that the handlers are in place before any call starts.
    #[cfg(unix)]
    let signals = (
        signal(SignalKind::interrupt()),
        signal(SignalKind::terminate()),
    );
    #[cfg(windows)]
    let signals = (
        tokio::signal::windows::ctrl_c(),
        tokio::signal::windows::ctrl_close(),
    );
    if let (Ok(mut interrupt), Ok(mut terminate)) = signals {
        tokio::spawn(async move {
            tokio::select! {
                _ = interrupt.recv() => interrupted.cancel(),
                _ = terminate.recv() => terminated.cancel(),
            }
            interrupt.recv().await;
            std::process::exit(130);
        });
    }
}
