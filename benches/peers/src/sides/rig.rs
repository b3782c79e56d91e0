//! rig's `ToolSet`, without the agent loop and without its optional check against the schema.

use harness::Case;
use rig_agent::tool::{ToolContext, ToolSet};

use crate::workloads::Workload;

mod tools {
    use rig_core::rig_tool;
    use rig_core::tool::ToolExecutionError;

    use crate::work::{self, Filter, Plan, Record};

    /// Add two numbers.
    #[rig_tool]
    pub fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
        Ok(a + b)
    }

    /// Plan a query.
    #[rig_tool]
    pub fn query(
        table: String,
        columns: Vec<String>,
        filters: Vec<Filter>,
        order_by: Option<String>,
        descending: bool,
        limit: Option<u32>,
        offset: Option<u32>,
    ) -> Result<Plan, ToolExecutionError> {
        Ok(work::plan(work::Query {
            table,
            columns,
            filters,
            order_by,
            descending,
            limit,
            offset,
        }))
    }

    /// Sum the amounts.
    #[rig_tool]
    pub fn total(records: Vec<Record>) -> Result<f64, ToolExecutionError> {
        Ok(work::sum(&records))
    }
}

pub fn case(workload: &Workload) -> Case<'_> {
    let mut set = ToolSet::default();
    set.add_tool(tools::Add);
    set.add_tool(tools::Query);
    set.add_tool(tools::Total);
    workload.case(async move || {
        let (tool, arguments) = workload.input();
        set.execute(tool, arguments, &mut ToolContext::default())
            .await
            .output()
            .render()
    })
}
