//! `worker` and `task`.

use std::process::ExitCode;

use serde_json::json;
use toolwright::{Request, TaskState};

use crate::CONFIG_FILE;
use crate::arguments::{self, Task, Worker};
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::screen;

const TIME_TO_STOP: std::time::Duration = std::time::Duration::from_secs(5);

pub(super) async fn work(opened: &Opened, options: Worker) -> Result {
    let config = opened.project.config();
    let registry = opened.session.registry();
    let usual_queue = config.worker(registry.clone(), None)?.queue().to_owned();
    let mut worker = config.worker(registry.clone(), options.queue.as_deref())?;
    if let Some(tasks) = options.concurrency {
        worker = worker.with_concurrency(tasks.into());
    }

    let names = registry.tools().map(|tool| tool.spec().name());
    let tasks: Vec<_> = names
        .filter_map(|name| Some((name, registry.policy_of(name).filter(|own| own.is_task())?)))
        .collect();
    let queue = worker.queue();
    let served = tasks
        .iter()
        .filter(|(_, policy)| policy.queue().unwrap_or(&usual_queue) == queue);
    let served: Vec<_> = served.map(|(name, _)| *name).collect();
    if tasks.is_empty() {
        return Err(Failure::usage(format!(
            "no tool is a task; write #[tool(task)], or `task = true` under [policies.NAME] in {CONFIG_FILE}"
        )));
    }
    match &served[..] {
        [] => screen::remark(format!(
            "Serving the queue `{queue}`, which no task here names. A caller may have it as its default."
        )),
        _ => screen::remark(format!(
            "Serving the queue `{queue}`: {:.300}",
            served.join(", ")
        )),
    }
    let cancellation = crate::signals::cancellation();
    let stop = async {
        cancellation.cancelled().await;
        screen::remark("Stopping once the running tasks have ended. Ctrl-C again stops at once.");
    };
    let follower = worker.clone();
    opened
        .project
        .on_change(move |registry| follower.replace_registry(registry));
    worker.serve_until(stop).await.map_err(Failure::trouble)?;
    // The runtime would wait for a tool's thread.
    opened.exit(0).await
}

/// `call --detach`.
pub(super) async fn start(opened: &Opened, request: Request, as_json: bool) -> Result {
    let name = request.tool().to_owned();
    if opened
        .session
        .registry()
        .policy_of(&name)
        .is_some_and(|policy| !policy.is_remote())
    {
        return Err(Failure::usage(format!(
            "`{name}` would end with this command; make it a task, and put [temporal] in {CONFIG_FILE}"
        )));
    }
    let started = opened.session.start(request).await;
    // A key's task may have ended already. Waiting then closes this call's record, which nobody else would.
    if let Ok(task) = &started
        && matches!(task.state().await, Ok(TaskState::Ended))
    {
        drop(task.wait().await);
    }
    match started {
        Ok(task) if as_json => screen::print_json(&json!({"task_id": task.id()}))?,
        Ok(task) => {
            screen::print(task.id())?;
            screen::remark(format!(
                "`{} task ID` tells its state, and takes --wait or --cancel.",
                arguments::program()
            ));
        }
        Err(outcome) => return super::call::conclude(opened, &outcome, None, as_json).await,
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn follow(opened: &Opened, options: Task, as_json: bool) -> Result {
    let task = opened.session.task(options.id);
    let failure = |error: toolwright::ToolError| match error.cause() {
        Some(cause) => Failure::trouble(format!("{error} ({cause})")),
        None => Failure::trouble(error),
    };
    if options.cancel {
        task.cancel().await.map_err(failure)?;
    }
    if options.wait {
        return super::call::conclude(opened, &task.wait().await, options.save.as_deref(), as_json)
            .await;
    }
    if options.cancel {
        // Waiting completes the task's audit record. The server may hold a cancel back until a worker has answered.
        drop(tokio::time::timeout(TIME_TO_STOP, task.wait()).await);
    }
    let (state, progress) = match task.state().await.map_err(failure)? {
        TaskState::Running(progress) => ("running", progress),
        TaskState::Ended => ("ended", None),
        _ => ("queued", None),
    };
    if as_json {
        return screen::print_json(&json!({"state": state, "progress": progress}))
            .map(|()| ExitCode::SUCCESS);
    }
    let told = progress.map(|progress| {
        let total = progress
            .total()
            .map(|total| format!(" of {total}"))
            .unwrap_or_default();
        format!(
            ": {}{total} {}",
            progress.done(),
            toolwright_common::harmless(progress.message().unwrap_or_default())
        )
    });
    screen::print(format!("{state}{}", told.unwrap_or_default().trim_end()))
        .map(|()| ExitCode::SUCCESS)
}
