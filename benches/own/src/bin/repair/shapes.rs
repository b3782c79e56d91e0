//! Faulty arguments of any size, and what must come of them.

use toolwright::{Outcome, ToolError};

/// Close under the default limit on nesting.
const DEPTH: usize = 100;

pub struct Shape {
    pub label: &'static str,
    pub tool: &'static str,
    /// The text before the items and the text after them.
    frame: fn() -> (String, String),
    item: fn(usize) -> String,
    separator: &'static str,
    is_repairable: bool,
}

pub struct Input {
    pub text: String,
    items: usize,
}

pub const SHAPES: [Shape; 7] = [
    Shape {
        label: "Records",
        tool: "records",
        frame: || (r#"{"records":["#.into(), "]}".into()),
        item: |id| format!(r#"{{"id":"{id}","amount":"1"}}"#),
        separator: ",",
        is_repairable: true,
    },
    Shape {
        label: "Wide map",
        tool: "map",
        frame: || (r#"{"entries":{"#.into(), "}}".into()),
        item: |number| format!(r#""key_{number:06}":"1""#),
        separator: ",",
        is_repairable: true,
    },
    Shape {
        label: "Python string",
        tool: "text",
        frame: || ("{'text': '".into(), "'}".into()),
        item: |number| format!(r#"Line {number} isn\'t "quoted" as JSON would have it."#),
        separator: r"\n",
        is_repairable: true,
    },
    Shape {
        label: "Tagged enums",
        tool: "figures",
        frame: || (r#"{"figures":["#.into(), "]}".into()),
        item: |number| {
            [
                r#"{"kind":"circle","radius":"1"}"#,
                r#"{"kind":"square","side":"1"}"#,
            ][number % 2]
                .into()
        },
        separator: ",",
        is_repairable: true,
    },
    Shape {
        label: "Deep enum",
        tool: "tree",
        frame: || nested(r#"{"branch":"#, r#"{"leaf":["#),
        item: |_| r#""1""#.into(),
        separator: ",",
        is_repairable: true,
    },
    Shape {
        label: "Deep tagged enum",
        tool: "tagged_tree",
        frame: || {
            nested(
                r#"{"kind":"branch","child":"#,
                r#"{"kind":"leaf","values":["#,
            )
        },
        item: |_| r#""1""#.into(),
        separator: ",",
        is_repairable: true,
    },
    Shape {
        label: "Refused",
        tool: "records",
        frame: || (r#"{"records":["#.into(), "]}".into()),
        item: |id| format!(r#"{{"id":{id},"amount":"many"}}"#),
        separator: ",",
        is_repairable: false,
    },
];

fn nested(branch: &str, leaf: &str) -> (String, String) {
    (
        format!(r#"{{"tree":{}{leaf}"#, branch.repeat(DEPTH)),
        format!("]}}{}}}", "}".repeat(DEPTH)),
    )
}

impl Shape {
    /// Arguments with as many items as fit in `bytes`.
    pub fn input(&self, bytes: usize) -> Input {
        let (mut text, end) = (self.frame)();
        let mut items = 0;
        loop {
            let separator = if items == 0 { "" } else { self.separator };
            let item = (self.item)(items);
            if text.len() + separator.len() + item.len() + end.len() > bytes {
                return Input {
                    text: text + &end,
                    items,
                };
            }
            text.extend([separator, &item]);
            items += 1;
        }
    }

    /// Panics unless the call took the path that this shape is there to time.
    pub fn check(&self, input: &Input, outcome: &Outcome) {
        let case = format!("{}, {} bytes", self.label, input.text.len());
        if self.is_repairable {
            assert_eq!(outcome.text(), input.items.to_string(), "{case}");
            assert!(
                !outcome.repairs().is_empty(),
                "{case}: nothing was repaired"
            );
        } else {
            // A call that is refused for its size alone has at most one fault, and would be quick.
            let faults = outcome.error().map(ToolError::faults).unwrap_or_default();
            assert!(
                faults.len() > 1,
                "{case}: the items were not refused: {}",
                outcome.text()
            );
        }
    }
}
