//! One call of a tool, a prompt or a resource, from its request to its result or its job.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep_until};
use toolwright::{
    Arguments, Channel, ErrorKind, Event, Origin, Outcome, Request, Session, Tool, ToolError,
    ToolKind, TraceContext,
};

use super::context::Context;

use super::jobs::{self, End};
use super::lifecycle::Phase;
use super::message::{Failure, Reply};
use super::quota::MOST_PER_CALLER;
use super::run::Run;
use super::service::Exchange;
use super::{approval, prompts, resources, tasks};
use crate::present;

/// A `task` tool that ends sooner than this is answered at once.
const TASK_TOOL_WAIT: Duration = Duration::from_millis(100);
const MOST_CALLS_PER_CALLER: usize = 5_000;

/// What a request asks to be run.
pub(super) struct Target {
    pub(super) kind: ToolKind,
    pub(super) name: String,
    /// Absent if there is none of that name.
    pub(super) tool: Option<Tool>,
    pub(super) arguments: String,
    /// The URI that a resource was asked for by.
    pub(super) uri: String,
}

impl Target {
    /// With any slip repaired.
    fn exact_name(&self) -> &str {
        self.tool
            .as_ref()
            .map_or(&self.name, |tool| tool.spec().name())
    }
}

pub(super) async fn call_tool(exchange: &Exchange) -> Reply {
    let params = &exchange.request.params;
    params
        .name
        .as_ref()
        .ok_or_else(|| Failure::missing("name"))?;
    let catalog = exchange.service.catalog();
    let (name, arguments) = match catalog.called(params) {
        Ok(called) => called,
        Err(error) => {
            return Ok(present::result(
                None,
                &error.into(),
                catalog.registry.limits(),
                false,
                None,
            ));
        }
    };
    let service = &exchange.service;
    let tool = service.tool_named(&catalog, &name, &exchange.caller);
    let is_task_only = tool.as_ref().is_some_and(|tool| {
        service
            .server
            .settings
            .task_only
            .contains(tool.spec().name())
    });
    if is_task_only
        && !exchange.client.has_tasks
        && service.session_for(&exchange.caller).tool(&name).is_some()
    {
        return Err(Failure::needs_tasks());
    }
    answer(
        exchange,
        Target {
            kind: ToolKind::Tool,
            name,
            tool,
            arguments,
            uri: String::new(),
        },
    )
    .await
}

pub(super) async fn answer(exchange: &Exchange, mut target: Target) -> Reply {
    let service = &exchange.service;
    let catalog = service.catalog();
    let plan = TaskPlan::of(exchange, &target);
    if exchange.client.is_stateless
        && let Some(job) = jobs::meant_by(exchange)?
    {
        return Box::pin(jobs::resume(exchange, &job, plan.task_at())).await;
    }
    let running = service.lifecycle.admit()?;
    let too_many = || {
        Failure::internal(
            "the call was not run, because too many of this caller's are running; wait for some",
        )
        .with_status(429)
    };
    let _share = service
        .calls
        .take(&exchange.caller, MOST_CALLS_PER_CALLER)
        .ok_or_else(too_many)?;
    let context = match Context::open(
        exchange,
        catalog,
        target.tool.as_ref(),
        &mut target.arguments,
    )
    .await
    {
        Ok(context) => context,
        Err(error) => {
            return present(
                &target,
                &service.session_for(&exchange.caller),
                exchange.client.is_stateless,
                &error.into(),
                None,
            );
        }
    };
    if exchange.request.params.request_state.is_some()
        && let Some(refusal) = Box::pin(approval::take(exchange, &context.session)).await?
    {
        return present(
            &target,
            &context.session,
            exchange.client.is_stateless,
            &refusal.into(),
            None,
        );
    }
    let run = Run::new(
        exchange,
        target
            .tool
            .as_ref()
            .is_some_and(|tool| tool.spec().is_read_only()),
    );
    let request = request_of(exchange, &target, &run, &context.session);
    let mut work = Box::pin(work(run.clone(), context, target, request, plan));
    let stopped = async {
        tokio::select! {
            () = exchange.cancellation.cancelled() => {}
            () = service.lifecycle.reaches(Phase::Cancelling) => {}
        }
    };
    tokio::select! {
        biased;
        end = &mut work => return approval::ask_if_deferred(exchange, &run, end.reply).await,
        () = stopped => {}
        () = outlives_request(&run, plan.task_at()), if exchange.client.is_stateless => {
            match service.jobs.quota.take(&exchange.caller, MOST_PER_CALLER) {
                Some(share) => return Box::pin(jobs::start(exchange, run.clone(), work, (running, share), plan.task_at())).await,
                None => tracing::warn!(target: "toolwright", "a call is cancelled, because too many of its caller's are tasks or wait for answers"),
            }
        }
    }
    // A call that is only dropped would leave its task running.
    run.cancellation.cancel();
    work.await.reply
}

/// When a call is handed to the client as a task.
#[derive(Clone, Copy)]
enum TaskPlan {
    Never,
    At(Instant),
    OnWorker,
}

impl TaskPlan {
    fn of(exchange: &Exchange, target: &Target) -> Self {
        if !exchange.client.has_tasks || target.kind != ToolKind::Tool {
            return Self::Never;
        }
        let server = &exchange.service.server;
        let wait = match server.registry().policy_of(target.exact_name()) {
            Some(policy) if policy.is_remote() => return Self::OnWorker,
            Some(policy)
                if policy.is_task() || server.settings.task_only.contains(target.exact_name()) =>
            {
                TASK_TOOL_WAIT
            }
            _ => server.settings.task_after,
        };
        Instant::now()
            .checked_add(wait)
            .map_or(Self::Never, Self::At)
    }

    fn task_at(self) -> Option<Instant> {
        match self {
            Self::At(time) => Some(time),
            Self::Never | Self::OnWorker => None,
        }
    }
}

/// Ends when the call has a question, or is to become a task.
async fn outlives_request(run: &Run, task_at: Option<Instant>) {
    let is_late = async {
        let Some(time) = task_at else { return false };
        sleep_until(time).await;
        !run.is_deferred.load(SeqCst)
    };
    tokio::select! {
        () = run.changed.notified() => {}
        true = is_late => {}
    }
}

fn request_of(exchange: &Exchange, target: &Target, run: &Arc<Run>, session: &Session) -> Request {
    let meta = &exchange.request.meta;
    let asking = run.clone();
    let mut request = Request::new(&target.name, Arguments::from_client(&target.arguments))
        .with_kind(target.kind)
        .with_origin(Origin::new(Channel::Mcp))
        .with_cancellation(run.cancellation.clone())
        .with_asker(move |question| asking.clone().ask(question));
    if !session.registry().has_approver() {
        let run = run.clone();
        let name = target.exact_name().to_owned();
        request = request.with_approver(move |approval| {
            let is_for_requested_tool = approval.tool() == name;
            run.clone().approve(approval, is_for_requested_tool)
        });
    }
    if meta.progress_token.is_some() || exchange.client.has_tasks {
        let run = run.clone();
        let token = meta.progress_token.clone();
        request = request.with_events(move |event| {
            // A nested call counts in units of its own.
            if let Event::Progress {
                depth: 0, progress, ..
            } = event
            {
                run.report(progress, token.as_deref());
            }
        });
    }
    if let Some(traceparent) = &meta.traceparent {
        request =
            request.with_trace_context(TraceContext::new(traceparent, meta.tracestate.as_deref()));
    }
    if let Some(json) = &exchange.request.params.meta {
        request = request.with_meta(json.get());
    }
    for (name, value) in &exchange.headers {
        request = request.with_header(name, value);
    }
    request
}

async fn work(
    run: Arc<Run>,
    context: Context,
    target: Target,
    request: Request,
    plan: TaskPlan,
) -> End {
    let session = &context.session;
    #[cfg(feature = "http")]
    let timer = run
        .service
        .metrics
        .as_ref()
        .map(|metrics| (metrics, Instant::now()));
    let outcome = if matches!(plan, TaskPlan::OnWorker) {
        match Box::pin(session.start(request)).await {
            Ok(handle) => {
                return End {
                    reply: Ok(tasks::created_on_worker(&target.name, &handle)),
                    error_kind: None,
                };
            }
            Err(outcome) => outcome,
        }
    } else {
        session.send(request).await
    };
    run.service.watch_store(&outcome);
    #[cfg(feature = "http")]
    if let Some((metrics, started)) = timer {
        metrics.count_call(target.tool.as_ref(), &outcome, started.elapsed());
    }
    let error_kind = outcome.error_kind();
    if let Some(id) = outcome
        .approval_id()
        .filter(|_| run.is_deferred.load(SeqCst))
    {
        run.stored_approval.get_or_init(|| id.to_owned());
    }
    let remark = context
        .close(&run.service, target.tool.as_ref(), &outcome)
        .await;
    End {
        reply: present(
            &target,
            session,
            run.client.is_stateless,
            &outcome,
            remark.as_deref(),
        ),
        error_kind,
    }
}

fn present(
    target: &Target,
    session: &Session,
    is_stateless: bool,
    outcome: &Outcome,
    remark: Option<&str>,
) -> Reply {
    let limits = session.registry().limits();
    // A tool may pass on the error of a call that it made.
    let is_unknown = |error: &ToolError| {
        error.kind() == ErrorKind::UnknownTool && session.tool(&target.name).is_none()
    };
    match (target.kind, outcome.error()) {
        (ToolKind::Tool, Some(error)) if is_unknown(error) => {
            Err(Failure::invalid_params(error.message()))
        }
        (ToolKind::Tool, _) => Ok(present::result(
            target.tool.as_ref(),
            outcome,
            limits,
            is_stateless,
            remark,
        )),
        (_, Some(error)) => {
            let is_clients = matches!(
                error.kind(),
                ErrorKind::InvalidArguments | ErrorKind::UnknownTool
            );
            let failure = if is_clients {
                Failure::invalid_params(error.message())
            } else {
                Failure::internal(error.message())
            };
            Err(failure.with_data(json!({"kind": error.kind()})))
        }
        (ToolKind::Prompt, None) => prompts::result(outcome, limits),
        (_, None) => resources::result(target, outcome, limits, is_stateless),
    }
}
