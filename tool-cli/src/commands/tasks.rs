//! `worker` and `task`.

use std::process::ExitCode;

use serde_json::json;
use toolwright::{Request, TaskState};

use crate::arguments::{self, Task, Worker};
use crate::config::{FILE, Time};
use crate::failure::{Failure, Result};
use crate::project::{Project, temporal};
use crate::{prompt, screen};

const TIME_TO_STOP: std::time::Duration = std::time::Duration::from_secs(5);

pub(super) async fn work(project: &Project, options: Worker) -> Result {
    let config = &project.config;
    let registry = project.session.registry();
    let settings = config.temporal.as_ref().map(|table| table.get_ref());
    let mut temporal = temporal::configured(config)?;
    let usual_queue = temporal.worker(registry.clone()).queue().to_owned();
    temporal = options
        .queue
        .iter()
        .fold(temporal, |temporal, queue| temporal.with_queue(queue));
    let mut worker = temporal.worker(registry.clone());
    worker = options
        .concurrency
        .map(usize::from)
        .or(settings.and_then(|own| own.concurrency))
        .into_iter()
        .fold(worker, |worker, tasks| worker.with_concurrency(tasks));
    worker = settings
        .and_then(|own| own.grace)
        .into_iter()
        .fold(worker, |worker, Time(grace)| worker.with_grace(grace));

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
            "no tool is a task; write #[tool(task)], or `task = true` under [policies.NAME] in {FILE}"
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
    let cancellation = prompt::cancellation();
    let stop = async {
        cancellation.cancelled().await;
        screen::remark("Stopping once the running tasks have ended. Ctrl-C again stops at once.");
    };
    tokio::select! {
        served = worker.clone().serve_until(stop) => served.map_err(Failure::trouble)?,
        () = project.follow(|registry| worker.replace_registry(registry)) => {}
    }
    // The runtime would wait for a tool's thread.
    project.exit(0).await
}

/// `call --detach`.
pub(super) async fn start(project: &Project, request: Request, as_json: bool) -> Result {
    let name = request.tool().to_owned();
    if project
        .session
        .registry()
        .policy_of(&name)
        .is_some_and(|policy| !policy.is_remote())
    {
        return Err(Failure::usage(format!(
            "`{name}` would end with this command; make it a task, and put [temporal] in {FILE}"
        )));
    }
    match project.session.start(request).await {
        Ok(task) if as_json => screen::print_json(&json!({"task_id": task.id()}))?,
        Ok(task) => {
            screen::print(task.id())?;
            screen::remark(format!(
                "`{} task ID` tells its state, and takes --wait or --cancel.",
                arguments::program()
            ));
        }
        Err(outcome) => return super::call::conclude(project, &outcome, None, as_json).await,
    }
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn follow(project: &Project, options: Task, as_json: bool) -> Result {
    let task = project.session.task(options.id);
    let failure = |error: toolwright::ToolError| match error.source() {
        Some(cause) => Failure::trouble(format!("{error} ({cause})")),
        None => Failure::trouble(error),
    };
    if options.cancel {
        task.cancel().await.map_err(failure)?;
    }
    if options.wait {
        return super::call::conclude(
            project,
            &task.wait().await,
            options.save.as_deref(),
            as_json,
        )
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
            screen::harmless(progress.message().unwrap_or_default())
        )
    });
    screen::print(format!("{state}{}", told.unwrap_or_default().trim_end()))
        .map(|()| ExitCode::SUCCESS)
}
