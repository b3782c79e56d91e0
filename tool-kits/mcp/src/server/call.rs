//! One `tools/call`, with its progress and cancellation.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ProgressNotificationParam, ProgressToken,
    ProtocolVersion,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::mpsc;
use toolwright::{
    Cancellation, Channel, ErrorKind, Event, Origin, Outcome, Progress, Request, Session,
    TraceContext,
};

use super::approval;
use crate::present;

/// Reports that a slow client has no room for are left out.
const MOST_WAITING_REPORTS: usize = 64;

pub(super) type Context = Arc<RequestContext<RoleServer>>;

pub(super) fn is_stateless(context: &RequestContext<RoleServer>) -> bool {
    context
        .protocol_version()
        .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

pub(super) async fn answer(
    session: Session,
    call: CallToolRequestParams,
    context: Context,
) -> Result<CallToolResponse, ErrorData> {
    let registry = session.registry();
    let name = call.name;
    let mut request =
        Request::new(&*name, Value::from(call.arguments)).with_origin(Origin::new(Channel::Mcp));
    if let Some(traceparent) = context.meta.get_traceparent() {
        request = request.with_trace_context(TraceContext::new(
            traceparent,
            context.meta.get_tracestate(),
        ));
    }
    if !registry.has_approver() {
        if let (Some(id), Some(responses)) = (&call.request_state, &call.input_responses) {
            Box::pin(approval::take_answer(&session, id, responses)).await;
        }
        let context = context.clone();
        request = request.with_approver(move |approval| approval::ask(context.clone(), approval));
    }
    let cancellation = Cancellation::new();
    let request = request.with_cancellation(cancellation.clone());
    let running = async {
        match context.meta.get_progress_token() {
            Some(token) => Box::pin(send_reporting(&session, request, token, &context)).await,
            None => session.send(request).await,
        }
    };
    let mut running = std::pin::pin!(running);
    let Some(outcome) = context.ct.run_until_cancelled(&mut running).await else {
        // A call that is only dropped would leave its task running.
        cancellation.cancel();
        drop(running.await);
        // rmcp sends no reply to a cancelled request.
        return Err(ErrorData::internal_error("the call was cancelled", None));
    };

    if let Some(error) = outcome
        .error()
        .filter(|error| error.kind() == ErrorKind::UnknownTool)
        && !session.tools().any(|tool| tool.spec().name() == name)
    {
        return Err(ErrorData::invalid_params(error.message().to_owned(), None));
    }
    if let Some(id) = outcome.approval_id().filter(|_| !registry.has_approver())
        && let Some(question) = Box::pin(approval::question(&session, id)).await
    {
        return Ok(question.into());
    }
    Ok(present::result(registry.get(&name), outcome, is_stateless(&context)).into())
}

/// Every report is sent before the result is.
async fn send_reporting(
    session: &Session,
    request: Request,
    token: ProgressToken,
    context: &Context,
) -> Outcome {
    let (reports, mut waiting) = mpsc::channel::<Option<Progress>>(MOST_WAITING_REPORTS);
    let sink = reports.clone();
    let request = request.with_events(move |event| {
        // A nested call counts in units of its own.
        if let Event::Progress {
            depth: 0, progress, ..
        } = event
        {
            drop(sink.try_send(Some(progress)));
        }
    });
    let running = async {
        let outcome = session.send(request).await;
        drop(reports.send(None).await);
        outcome
    };
    let reporting = async {
        let mut highest = f64::NEG_INFINITY;
        while let Some(Some(progress)) = waiting.recv().await {
            // The protocol demands that it rises, which it does not after a retry.
            if progress.done() > highest && progress.done().is_finite() {
                highest = progress.done();
                let mut report = ProgressNotificationParam::new(token.clone(), highest);
                report.total = progress.total().filter(|total| total.is_finite());
                report.message = progress.message().map(str::to_owned);
                drop(context.peer.notify_progress(report).await);
            }
        }
    };
    tokio::join!(running, reporting).0
}
