//! One module for each way to call a tool. Each has all three tools registered.

pub mod by_hand;
mod rig;
mod rmcp;
mod tools_rs;
mod toolwright;

use harness::Case;

use crate::workloads::Workload;

type Side = (&'static str, fn(&Workload) -> Case<'_>);

/// The floor is first: the others are given as multiples of it.
pub const SIDES: [Side; 10] = [
    ("Hand-written serde (floor)", by_hand::case),
    ("Toolwright, `async fn`", toolwright::asynchronous),
    ("Toolwright, `inline`", toolwright::inline),
    ("Toolwright, plain `fn`", toolwright::blocking),
    ("Toolwright, bounded", toolwright::bounded),
    ("Toolwright, repaired", toolwright::repaired),
    ("Toolwright, `Session::send`", toolwright::sent),
    ("rmcp", rmcp::case),
    ("rig", rig::case),
    ("tools-rs", tools_rs::case),
];
