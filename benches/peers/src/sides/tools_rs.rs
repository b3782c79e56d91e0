//! The discovered collection of tools-rs.

use harness::Case;
use tools_rs::{FunctionCall, collect_tools, tool};

use crate::work::{self, Filter, Plan, Query, Record};
use crate::workloads::Workload;

/// Add two numbers.
#[tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Plan a query.
#[tool]
async fn query(
    table: String,
    columns: Vec<String>,
    filters: Vec<Filter>,
    order_by: Option<String>,
    descending: bool,
    limit: Option<u32>,
    offset: Option<u32>,
) -> Plan {
    work::plan(Query {
        table,
        columns,
        filters,
        order_by,
        descending,
        limit,
        offset,
    })
}

/// Sum the amounts.
#[tool]
async fn total(records: Vec<Record>) -> f64 {
    work::sum(&records)
}

pub fn case(workload: &Workload) -> Case<'_> {
    let tools = collect_tools();
    workload.case(async move || {
        let (tool, arguments) = workload.input();
        // `FunctionCall::new` would also make a UUID.
        let call = FunctionCall {
            id: None,
            name: tool.to_owned(),
            arguments: serde_json::from_str(arguments).expect("JSON"),
        };
        serde_json::to_string(&tools.call(call).await.expect("a result").result)
            .expect("a value is JSON")
    })
}
