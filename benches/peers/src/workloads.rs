//! The calls that are measured.

use std::fmt::Display;
use std::hint::black_box;

use harness::Case;

use crate::sides::by_hand;

pub struct Workload {
    pub label: &'static str,
    pub tool: &'static str,
    pub arguments: String,
    /// The same call with every number in quotes, as models often send it.
    pub quoted_arguments: String,
    /// Fewer for the larger calls, since callgrind is slow.
    pub counted_calls: u32,
}

/// Writes one number into the arguments.
type Spelling = fn(&dyn Display) -> String;

pub fn all() -> [Workload; 3] {
    [
        Workload::new("add", "add", 2_000, add),
        Workload::new("query", "query", 500, query),
        Workload::new("1,000 records", "total", 20, records),
    ]
}

fn add(number: Spelling) -> String {
    format!(r#"{{"a":{},"b":{}}}"#, number(&2), number(&3))
}

fn query(number: Spelling) -> String {
    let selection = concat!(
        r#""table":"orders","columns":["id","customer","total","created_at"],"filters":["#,
        r#"{"field":"status","op":"eq","value":"shipped"},{"field":"total","op":"gt","value":"100"},"#,
        r#"{"field":"customer","op":"contains","value":"acme"}],"order_by":"created_at","descending":true"#,
    );
    format!(
        r#"{{{selection},"limit":{},"offset":{}}}"#,
        number(&50),
        number(&100)
    )
}

fn records(number: Spelling) -> String {
    let record = |whole: u32| format!(r#"{{"amount":{}}}"#, number(&(f64::from(whole) + 0.25)));
    format!(
        r#"{{"records":[{}]}}"#,
        (0..1_000).map(record).collect::<Vec<_>>().join(",")
    )
}

impl Workload {
    fn new(
        label: &'static str,
        tool: &'static str,
        counted_calls: u32,
        write: fn(Spelling) -> String,
    ) -> Self {
        let arguments = write(|number| number.to_string());
        let quoted_arguments = write(|number| format!(r#""{number}""#));
        Self {
            label,
            tool,
            arguments,
            quoted_arguments,
            counted_calls,
        }
    }

    /// The tool's name and its arguments, hidden from the optimiser.
    pub fn input(&self) -> (&'static str, &str) {
        (black_box(self.tool), black_box(&self.arguments))
    }

    /// A case of `call`, which must give the very text that the hand-written code gives.
    #[track_caller]
    pub fn case<'a>(&self, call: impl AsyncFn() -> String + 'a) -> Case<'a> {
        let expected = by_hand::call(self.tool, &self.arguments);
        let side = std::panic::Location::caller();
        Case::checked(call, |text| {
            assert_eq!(text, expected, "{} at {side}", self.label)
        })
    }
}
