//! The caller's side. It uses the service directly, to follow a workflow's history and to say how long it bears with the server.

use std::pin::pin;

use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_common::protos::temporal::api::common::v1::{
    Payload, Payloads, WorkflowExecution, WorkflowType,
};
use temporalio_common::protos::temporal::api::enums::v1::{
    PendingActivityState, WorkflowExecutionStatus, WorkflowIdReusePolicy,
};
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeWorkflowExecutionRequest, GetWorkflowExecutionHistoryRequest,
    RequestCancelWorkflowExecutionRequest, StartWorkflowExecutionRequest,
    TerminateWorkflowExecutionRequest,
};
use tokio::time::timeout_at;
use toolwright::{Executor, Task, TaskFuture, TaskResult, TaskState, ToolError};

use crate::Temporal;
use crate::ending::{NEVER_TAKEN, Reader, decode};
use crate::server::Wait;
use crate::workflow::{Job, Plan, WORKFLOW};

/// Temporal takes 2 MiB in a payload and 4 MiB in a message, and a page of history may hold a task twice and its result.
const MOST_BYTES: usize = 1 << 20;

impl Executor for Temporal {
    fn submit<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, Option<Task>> {
        Box::pin(async move {
            let name = task.tool();
            let queue = self.queue_of(task);
            let not_run =
                |status| self.failure(&format!("`{name}` was not run. Try again later."), &status);
            if !self.has_worker(queue).await.map_err(not_run)? {
                let message = format!(
                    "`{name}` was not run: no worker serves the queue `{queue}`. The application must start one."
                );
                return self
                    .find(task.id())
                    .await?
                    .map(Some)
                    .ok_or_else(|| ToolError::failed(message));
            }
            if self
                .start(task, WorkflowIdReusePolicy::RejectDuplicate)
                .await?
            {
                return Ok(None);
            }
            let gone = || {
                ToolError::failed(format!(
                    "`{name}` was not run: an earlier task of its key has just expired. Try again."
                ))
            };
            let earlier = self.find(task.id()).await?.ok_or_else(gone)?;
            // A key is not used up by a task that never ran. Its workflow has failed, and one that ran has not.
            let has_not_run = self
                .ending(&earlier, false)
                .await
                .map_err(not_run)?
                .is_some_and(|result| result.attempts() == 0);
            if !has_not_run {
                return Ok(Some(earlier));
            }
            let is_new = self
                .start(task, WorkflowIdReusePolicy::AllowDuplicateFailedOnly)
                .await?;
            if is_new {
                Ok(None)
            } else {
                self.find(task.id()).await?.map(Some).ok_or_else(gone)
            }
        })
    }

    fn find<'a>(&'a self, id: &'a str) -> TaskFuture<'a, Option<Task>> {
        Box::pin(async move {
            if id.len() != 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Ok(None);
            }
            let request = GetWorkflowExecutionHistoryRequest {
                maximum_page_size: 1,
                ..self.history_request(id)
            };
            let page = match self
                .ask(Wait::Brief, |server| {
                    server.get_workflow_execution_history(request.clone().into_request())
                })
                .await
            {
                Err(status) if is_absent(&status) => return Ok(None),
                page => page.map_err(|status| {
                    self.failure("Nothing is known of the task. Try again later.", &status)
                })?,
            };
            let job = match page
                .history
                .and_then(|history| history.events.into_iter().next()?.attributes)
            {
                Some(Attributes::WorkflowExecutionStartedEventAttributes(started)) => {
                    decode::<Job>(started.input)
                }
                _ => None,
            };
            let unreadable = || {
                ToolError::failed(
                    "The task cannot be read. The application must upgrade this program.",
                )
                .permanent()
            };
            job.and_then(|job| serde_json::from_value(job.task).ok())
                .map(Some)
                .ok_or_else(unreadable)
        })
    }

    fn state<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, TaskState> {
        Box::pin(async move {
            let unknown =
                |status| self.failure("Nothing is known of the task. Try again later.", &status);
            let request = DescribeWorkflowExecutionRequest {
                namespace: self.namespace(),
                execution: execution(task.id()),
            };
            let described = self
                .ask(Wait::Brief, |server| {
                    server.describe_workflow_execution(request.clone().into_request())
                })
                .await;
            let mut described = described.map_err(unknown)?;
            // The server still lists the activity of a workflow that is cancelled or closed. There the history decides.
            let is_going_on = !described.pending_activities.is_empty()
                && described
                    .workflow_execution_info
                    .is_some_and(|it| it.status() == WorkflowExecutionStatus::Running)
                && described
                    .workflow_extended_info
                    .is_some_and(|it| !it.cancel_requested);
            if !is_going_on && self.ending(task, false).await.map_err(unknown)?.is_some() {
                return Ok(TaskState::Ended);
            }
            Ok(match described.pending_activities.pop() {
                Some(activity) if activity.state() == PendingActivityState::Started => {
                    TaskState::Running(decode(activity.heartbeat_details))
                }
                _ => TaskState::Queued,
            })
        })
    }

    fn wait<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, TaskResult> {
        Box::pin(async move {
            let consequence = format!(
                "`{}` may still be running, so do not repeat it yet.",
                task.tool()
            );
            let failure = |status| {
                self.failure(&consequence, &status)
                    .with_metadata("task_id", task.id())
                    .permanent()
            };
            self.ending(task, true)
                .await
                .map_err(failure)?
                .ok_or_else(|| failure(Status::data_loss("its history has no end")))
        })
    }

    fn cancel<'a>(&'a self, task: &'a Task) -> TaskFuture<'a, ()> {
        Box::pin(async move {
            let request = RequestCancelWorkflowExecutionRequest {
                namespace: self.namespace(),
                workflow_execution: execution(task.id()),
                request_id: request_id(),
                ..Default::default()
            };
            let send = || {
                self.ask(Wait::Brief, |server| {
                    server.request_cancel_workflow_execution(request.clone().into_request())
                })
            };
            let mut answer = send().await;
            // The request that starts it may have been dropped just now, and still be on its way.
            if answer.as_ref().is_err_and(is_absent) {
                tokio::time::sleep(std::time::Duration::from_millis(500)).await;
                answer = send().await;
            }
            match answer {
                Err(status) if !is_absent(&status) => {
                    Err(self.failure("The task was not stopped. Try again later.", &status))
                }
                _ => Ok(()),
            }
        })
    }

    fn payload_limit(&self) -> usize {
        MOST_BYTES
    }
}

impl Temporal {
    fn queue_of<'a>(&'a self, task: &'a Task) -> &'a str {
        task.queue().unwrap_or(&self.queue)
    }

    /// False if the id is taken.
    async fn start(&self, task: &Task, reuse: WorkflowIdReusePolicy) -> Result<bool, ToolError> {
        let job = Job {
            task: serde_json::to_value(task)?,
            plan: Plan::new(task, self),
        };
        let metadata = [("encoding".to_owned(), b"json/plain".to_vec())].into();
        let request = StartWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_id: workflow_id(task.id()),
            workflow_type: Some(WorkflowType {
                name: WORKFLOW.to_owned(),
            }),
            task_queue: Some(self.queue_of(task).to_owned().into()),
            input: Some(Payloads {
                payloads: vec![Payload {
                    metadata,
                    data: serde_json::to_vec(&job)?,
                    ..Default::default()
                }],
            }),
            workflow_execution_timeout: job.plan.whole_limit(task.deadline()).try_into().ok(),
            workflow_id_reuse_policy: reuse.into(),
            request_id: request_id(),
            ..Default::default()
        };
        match self
            .ask(Wait::Brief, |server| {
                server.start_workflow_execution(request.clone().into_request())
            })
            .await
        {
            Ok(_) => Ok(true),
            Err(status) if status.code() == Code::AlreadyExists => Ok(false),
            Err(status) => {
                let consequence = format!(
                    "`{}` was most likely not accepted, but check before you repeat it.",
                    task.tool()
                );
                Err(self
                    .failure(&consequence, &status)
                    .with_metadata("task_id", task.id()))
            }
        }
    }

    fn history_request(&self, id: &str) -> GetWorkflowExecutionHistoryRequest {
        GetWorkflowExecutionHistoryRequest {
            namespace: self.namespace(),
            execution: execution(id),
            ..Default::default()
        }
    }

    async fn ending(&self, task: &Task, waits: bool) -> Result<Option<TaskResult>, Status> {
        let mut request = GetWorkflowExecutionHistoryRequest {
            wait_new_event: waits,
            ..self.history_request(task.id())
        };
        let mut reader = Reader::new(task, self.queue_of(task));
        loop {
            let wait = if waits {
                Wait::Long(self.wait_limit)
            } else {
                Wait::Brief
            };
            let asked = request.clone();
            let mut next_page = pin!(self.ask(wait, move |server| {
                server.get_workflow_execution_history(asked.clone().into_request())
            }));
            let page = match reader.untaken() {
                Some(untaken) => match timeout_at(untaken.deadline, &mut next_page).await {
                    Ok(page) => page?,
                    Err(_) => {
                        self.give_up(task, untaken.run_id).await?;
                        next_page.await?
                    }
                },
                None => next_page.await?,
            };
            let result = page
                .history
                .into_iter()
                .flat_map(|history| history.events)
                .find_map(|event| reader.read(event.attributes?));
            if result.is_some() || page.next_page_token.is_empty() {
                return Ok(result);
            }
            request.next_page_token = page.next_page_token;
        }
    }

    /// Ends this run, and not a later one of the same key. Its history then says whether a worker had taken it after all.
    async fn give_up(&self, task: &Task, run_id: String) -> Result<(), Status> {
        let request = TerminateWorkflowExecutionRequest {
            namespace: self.namespace(),
            workflow_execution: Some(WorkflowExecution {
                workflow_id: workflow_id(task.id()),
                run_id,
            }),
            reason: NEVER_TAKEN.to_owned(),
            ..Default::default()
        };
        let answer = self.ask(Wait::Brief, |server| {
            server.terminate_workflow_execution(request.clone().into_request())
        });
        match answer.await {
            Err(status) if !is_absent(&status) => Err(status),
            _ => Ok(()),
        }
    }
}

fn workflow_id(task_id: &str) -> String {
    format!("toolwright-{task_id}")
}

fn execution(task_id: &str) -> Option<WorkflowExecution> {
    Some(WorkflowExecution {
        workflow_id: workflow_id(task_id),
        run_id: String::new(),
    })
}

/// By this the server knows a request that is sent again.
fn request_id() -> String {
    toolwright_common::random_hex(16)
}

/// A namespace that does not exist has the same code.
fn is_absent(status: &Status) -> bool {
    status.code() == Code::NotFound && !status.message().to_lowercase().starts_with("namespace")
}
