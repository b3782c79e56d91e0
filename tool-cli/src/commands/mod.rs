#[cfg(feature = "agent")]
mod agent;
mod call;
#[cfg(feature = "console")]
mod console;
mod describe;
#[cfg(feature = "agent")]
mod eval;
#[cfg(feature = "store")]
mod history;
#[cfg(feature = "lookup")]
mod import;
#[cfg(all(feature = "lambda", target_os = "linux"))]
mod lambda;
#[cfg(feature = "mcp")]
mod login;
#[cfg(feature = "store")]
mod prune;
mod review;
#[cfg(feature = "mcp")]
mod serve;
#[cfg(feature = "temporal")]
mod tasks;

use std::process::ExitCode;
use std::time::Duration;

use tokio::sync::OnceCell;
use toolwright::{ErrorKind, Outcome, Registry};
use toolwright_project::Mode;

use crate::arguments::{Arguments, Command};
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::screen;

/// Time for the calls that Ctrl-C has dropped to be recorded.
const PARTING_TIME: Duration = Duration::from_millis(300);

pub(crate) async fn run(
    Arguments {
        folder,
        caller,
        json,
        command,
    }: Arguments,
    registry: Registry,
) -> Result {
    if let Some(folder) = folder {
        let missing = |cause| {
            Failure::usage(format!(
                "the folder {} cannot be used: {cause}",
                folder.display()
            ))
        };
        std::env::set_current_dir(&folder).map_err(missing)?;
    }
    let opened = OnceCell::new();
    // A conversation keeps the tools that it began with.
    #[cfg(feature = "agent")]
    let watches = !matches!(command, Command::Agent(_) | Command::Eval(_));
    #[cfg(not(feature = "agent"))]
    let watches = true;
    let only_tool = match &command {
        Command::Call(options) => Some(options.tool.clone()),
        _ => None,
    };
    let open_quietly = async |mode| {
        opened
            .get_or_try_init(|| {
                Opened::new(
                    registry.clone(),
                    &caller,
                    mode,
                    watches,
                    only_tool.as_deref(),
                )
            })
            .await
    };
    let open = async |mode| -> Result<&Opened> {
        let opened = open_quietly(mode).await?;
        for problem in opened
            .project
            .problems()
            .iter()
            .filter(|_| !crate::opened::is_logged())
        {
            screen::remark(format!("warning: {problem}"));
        }
        Ok(opened)
    };
    let status = match command {
        Command::List => describe::list(open(Mode::Describe).await?, json),
        Command::Schema(options) => describe::schema(open(Mode::Describe).await?, &options),
        Command::Check(options) => {
            review::check(open_quietly(Mode::Check).await?, &options, json).await
        }
        Command::Diff { saved } => review::diff(open(Mode::Describe).await?, &saved, json),
        Command::Call(options) => call::run(open(Mode::Call).await?, options, json).await,
        #[cfg(feature = "mcp")]
        Command::Serve { http } => serve::run(open(Mode::Serve).await?, http).await,
        #[cfg(feature = "mcp")]
        Command::Login { name, no_open } => login::run(&name, no_open).await,
        #[cfg(feature = "console")]
        Command::Console(options) => console::run(open(Mode::Edit).await?, options, json).await,
        #[cfg(feature = "agent")]
        Command::Agent(options) => agent::run(open(Mode::Serve).await?, options, json).await,
        #[cfg(feature = "agent")]
        Command::Eval(options) => eval::run(open(Mode::Serve).await?, options, json).await,
        #[cfg(feature = "lookup")]
        Command::Import(options) => import::run(options, json).await,
        #[cfg(feature = "store")]
        Command::History(options) => history::run(&registry, options, json).await,
        #[cfg(feature = "store")]
        Command::Prune(options) => prune::run(&registry, options, json).await,
        #[cfg(all(feature = "lambda", target_os = "linux"))]
        Command::Lambda(crate::arguments::Lambda::Setup) => lambda::set_up().await,
        #[cfg(all(feature = "lambda", target_os = "linux"))]
        Command::Lambda(crate::arguments::Lambda::Test { file, input, yes }) => {
            lambda::test(open_quietly(Mode::Call).await?, &file, input, yes, json).await
        }
        #[cfg(feature = "temporal")]
        Command::Worker(options) => tasks::work(open(Mode::Serve).await?, options).await,
        #[cfg(feature = "temporal")]
        Command::Task(options) => tasks::follow(open(Mode::Call).await?, options, json).await,
        Command::Completions { shell } => describe::completions(shell),
    };
    // A sandbox that outlived the process would be left for `init`, which a container may not have.
    if let Some(opened) = opened.get() {
        opened.project.close().await;
    }
    status
}

/// A port alone means loopback.
fn with_host(address: &str) -> String {
    address
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(address.to_owned(), |port| format!("127.0.0.1:{port}"))
}

/// Runs a server until it ends or Ctrl-C comes.
async fn serve_until_stopped(opened: &Opened, serving: impl Future<Output = Result<()>>) -> Result {
    let cancellation = crate::signals::cancellation();
    tokio::select! {
        served = serving => return served.map(|()| ExitCode::SUCCESS),
        () = cancellation.cancelled() => {}
    }
    tokio::time::sleep(PARTING_TIME).await;
    // The runtime would wait for a read of standard input, or for a tool's thread.
    opened.exit(0).await
}

/// A plain `fn` that was given up on may still hold its thread, and the runtime would wait for that.
async fn end(opened: &Opened, is_success: bool, outcomes: &[&Outcome]) -> Result {
    if outcomes.iter().any(|outcome| {
        matches!(
            outcome.error_kind(),
            Some(ErrorKind::Timeout | ErrorKind::Cancelled)
        )
    }) {
        opened.exit((!is_success).into()).await;
    }
    Ok(crate::failure::status(is_success))
}
