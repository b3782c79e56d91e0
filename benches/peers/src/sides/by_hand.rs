//! The floor: a `match` on the name, and serde. It has no schema, no limits and no error handling.

use harness::Case;
use serde_json::{from_str, to_string};

use crate::work::{self, Add, Total};
use crate::workloads::Workload;

pub fn call(tool: &str, arguments: &str) -> String {
    let result = match tool {
        "add" => from_str(arguments).and_then(|Add { a, b }| to_string(&(a + b))),
        "query" => from_str(arguments).and_then(|query| to_string(&work::plan(query))),
        "total" => {
            from_str(arguments).and_then(|Total { records }| to_string(&work::sum(&records)))
        }
        _ => panic!("there is no tool `{tool}`"),
    };
    result.expect("valid arguments")
}

pub fn case(workload: &Workload) -> Case<'_> {
    workload.case(async || {
        let (tool, arguments) = workload.input();
        call(tool, arguments)
    })
}
