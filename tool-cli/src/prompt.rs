//! What the person at the terminal does while calls run: approve them, or stop them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Write};

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, oneshot};
use toolwright::{Approval, Cancellation, Decision};

use crate::screen;

/// Standard input may have held the arguments.
const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

pub(crate) async fn approve(approval: Approval, approves_all: bool) -> Decision {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());
    if approves_all {
        return Decision::Approve.by(user()).because("`--yes` was given");
    }
    let Some(keyboard) = io::stderr()
        .is_terminal()
        .then(|| File::open(KEYBOARD).ok())
        .flatten()
    else {
        return Decision::Deny(
            "there is no terminal to ask at; run the command at one, or with `--yes`.".to_owned(),
        );
    };
    let _turn = ONE_AT_A_TIME.lock().await;
    match approval.question() {
        Some(question) => screen::remark(question),
        None => screen::remark(format!(
            "`{}` needs approval to run with {}",
            approval.tool(),
            approval.arguments()
        )),
    }
    drop(write!(io::stderr(), "Allow it? [y/N] "));
    // Not on the blocking pool, which the runtime would wait for after Ctrl-C.
    let (typed, answer) = oneshot::channel();
    std::thread::spawn(move || typed.send(BufReader::new(keyboard).lines().next()));
    let decision = match answer.await {
        Ok(Some(Ok(line))) if matches!(line.trim().to_lowercase().as_str(), "y" | "yes") => {
            Decision::Approve
        }
        _ => Decision::Deny("the user declined.".to_owned()),
    };
    decision.by(user())
}

/// Who is at the terminal, which need not be the caller that `--caller` names.
fn user() -> String {
    let variable = if cfg!(windows) { "USERNAME" } else { "USER" };
    std::env::var(variable).unwrap_or_else(|_| "local".to_owned())
}

/// Ctrl-C or SIGTERM cancels it, so that calls end and are recorded. A second Ctrl-C ends the process.
pub(crate) fn cancellation() -> Cancellation {
    let cancellation = Cancellation::new();
    let cancelled = cancellation.clone();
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
                _ = interrupt.recv() => cancelled.cancel(),
                _ = terminate.recv() => cancelled.cancel(),
            }
            interrupt.recv().await;
            std::process::exit(130);
        });
    }
    cancellation
}
