//! The types and the bodies of the three tools. Every side uses these, so only the framework differs.

use std::hint::black_box;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools_rs::ToolSchema;

#[derive(Deserialize, JsonSchema)]
pub struct Add {
    pub a: i64,
    pub b: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct Query {
    pub table: String,
    pub columns: Vec<String>,
    pub filters: Vec<Filter>,
    pub order_by: Option<String>,
    pub descending: bool,
    pub limit: Option<u32>,
    pub offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Total {
    pub records: Vec<Record>,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
pub struct Filter {
    field: String,
    op: Comparison,
    value: String,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Comparison {
    Eq,
    Gt,
    Contains,
}

/// tools-rs cannot derive the schema of an enum.
impl ToolSchema for Comparison {
    fn schema() -> serde_json::Value {
        serde_json::json!({"type": "string", "enum": ["eq", "gt", "contains"]})
    }
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
pub struct Record {
    amount: f64,
}

/// The fields are in alphabetical order, so a side that goes through a `Value` gives the same text.
#[derive(Serialize, JsonSchema, ToolSchema)]
pub struct Plan {
    columns: usize,
    descending: bool,
    filters: usize,
    limit: u32,
    table: String,
}

pub fn plan(query: Query) -> Plan {
    // No argument may be optimised away on the side that the compiler sees through best.
    black_box((
        &query.columns,
        &query.filters,
        &query.order_by,
        &query.offset,
    ));
    Plan {
        columns: query.columns.len(),
        descending: query.descending,
        filters: query.filters.len(),
        limit: query.limit.unwrap_or(10),
        table: query.table,
    }
}

pub fn sum(records: &[Record]) -> f64 {
    records.iter().map(|record| record.amount).sum()
}
