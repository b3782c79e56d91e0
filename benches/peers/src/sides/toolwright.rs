//! Toolwright with default settings, by each path that a call can take.

use std::hint::black_box;

use harness::Case;
use toolwright::{Cancellation, Registry, Request, tool};

use crate::work::{self, Filter, Plan, Query, Record};
use crate::workloads::Workload;

/// A registry of the three tools, declared with these attributes, so that the rows differ in nothing else.
macro_rules! registry {
    (#[$tool:meta] $($asynchronous:ident)? $(, #[$number:meta], #[$list:meta])?) => {{
        /// Add two numbers.
        #[$tool]
        $($asynchronous)? fn add($(#[$number])? a: i64, b: i64) -> i64 {
            a + b
        }

        /// Plan a query.
        #[$tool]
        $($asynchronous)? fn query(
            table: String,
            columns: Vec<String>,
            filters: Vec<Filter>,
            order_by: Option<String>,
            descending: bool,
            $(#[$number])? limit: Option<u32>,
            offset: Option<u32>,
        ) -> Plan {
            work::plan(Query { table, columns, filters, order_by, descending, limit, offset })
        }

        /// Sum the amounts.
        #[$tool]
        $($asynchronous)? fn total($(#[$list])? records: Vec<Record>) -> f64 {
            work::sum(&records)
        }

        Registry::builder().tools([add_tool(), query_tool(), total_tool()]).build().expect("a valid registry")
    }};
}

fn asynchronous_tools() -> Registry {
    registry!(#[tool(manual)] async)
}

fn called(registry: Registry, workload: &Workload) -> Case<'_> {
    workload.case(async move || {
        let (tool, arguments) = workload.input();
        registry.call(tool, arguments).await.into_text()
    })
}

pub fn asynchronous(workload: &Workload) -> Case<'_> {
    called(asynchronous_tools(), workload)
}

pub fn inline(workload: &Workload) -> Case<'_> {
    called(registry!(#[tool(manual, inline)]), workload)
}

pub fn blocking(workload: &Workload) -> Case<'_> {
    called(registry!(#[tool(manual)]), workload)
}

pub fn bounded(workload: &Workload) -> Case<'_> {
    called(
        registry!(#[tool(manual)] async, #[arg(max = 1000)], #[arg(max_len = 1000)]),
        workload,
    )
}

pub fn repaired(workload: &Workload) -> Case<'_> {
    let registry = asynchronous_tools();
    workload.case(async move || {
        registry
            .call(
                black_box(workload.tool),
                black_box(&workload.quoted_arguments),
            )
            .await
            .into_text()
    })
}

/// As a server calls: the session lasts, and each request has a cancellation of its own.
pub fn sent(workload: &Workload) -> Case<'_> {
    let session = asynchronous_tools().session();
    workload.case(async move || {
        let (tool, arguments) = workload.input();
        session
            .send(Request::new(tool, arguments).with_cancellation(Cancellation::new()))
            .await
            .into_text()
    })
}
