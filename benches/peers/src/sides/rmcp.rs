//! rmcp's handler, called with no transport. The router is stored: by default it is rebuilt for each call.

use harness::{Case, runtime};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ContentBlock, RequestId};
use rmcp::service::{RequestContext, serve_directly};
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};

use crate::work::{self, Add, Query, Total};
use crate::workloads::Workload;

struct Server {
    router: ToolRouter<Self>,
}

// The tools return text, because rmcp's `Json` would make the result both as a value and as text.
#[tool_router]
impl Server {
    /// Add two numbers.
    #[tool]
    fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }

    /// Plan a query.
    #[tool]
    fn query(&self, Parameters(query): Parameters<Query>) -> String {
        serde_json::to_string(&work::plan(query)).expect("a plan is JSON")
    }

    /// Sum the amounts.
    #[tool]
    fn total(&self, Parameters(Total { records }): Parameters<Total>) -> String {
        serde_json::to_string(&work::sum(&records)).expect("a sum is JSON")
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Server {}

/// A context needs a peer, and only a running service has one. This service is idle, on a pipe in memory.
fn context() -> RequestContext<RoleServer> {
    runtime().block_on(async {
        let (pipe, _other_end) = tokio::io::duplex(1);
        let service = serve_directly(
            Server {
                router: Server::tool_router(),
            },
            pipe,
            None,
        );
        let context = RequestContext::new(RequestId::Number(1), service.peer().clone());
        service.cancel().await.expect("the service to stop");
        context
    })
}

pub fn case(workload: &Workload) -> Case<'_> {
    let server = Server {
        router: Server::tool_router(),
    };
    let context = context();
    workload.case(async move || {
        let (tool, arguments) = workload.input();
        let request = CallToolRequestParams::new(tool)
            .with_arguments(serde_json::from_str(arguments).expect("JSON"));
        match server.call_tool(request, context.clone()).await {
            Ok(CallToolResponse::Complete(mut result)) => match result.content.pop() {
                Some(ContentBlock::Text(content)) => content.text,
                other => panic!("rmcp gave no text: {other:?}"),
            },
            other => panic!("rmcp gave no result: {other:?}"),
        }
    })
}
