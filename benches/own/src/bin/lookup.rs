//! Whether a call costs more in a large registry.

use std::cell::Cell;
use std::hint::black_box;

use harness::table::{NO_VALGRIND, count, duration};
use harness::{Case, Table, instructions, runtime, timing};
use toolwright::{Registry, tool};

const ARGUMENTS: &str = r#"{"a":2,"b":3}"#;
const ROUNDS: usize = 301;
/// Enough to drown the variation in building 10,000 tools.
const COUNTED_CALLS: u32 = 20_000;

#[derive(Clone, Copy)]
enum Calling {
    OneTool,
    /// Too many tools for the processor's caches, which calling one tool would never show.
    EachInTurn,
}

const SETUPS: [(u32, Calling); 4] = [
    (10, Calling::OneTool),
    (10_000, Calling::OneTool),
    (10, Calling::EachInTurn),
    (10_000, Calling::EachInTurn),
];

/// Add two numbers.
#[tool(manual)]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

fn case((size, calling): (u32, Calling)) -> Case<'static> {
    // Names of one length, so that hashing them costs the same in both registries.
    let mut names: Vec<_> = (0..size).map(|number| format!("add_{number:05}")).collect();
    let tools = names.iter().map(|name| add_tool().with_name(name));
    let registry = Registry::builder()
        .tools(tools)
        .build()
        .expect("a valid registry");
    if let Calling::OneTool = calling {
        names = vec![names.swap_remove(names.len() / 2)];
    }
    for name in &names {
        assert_eq!(
            runtime().block_on(registry.call(name, ARGUMENTS)).text(),
            "5",
            "{name}"
        );
    }
    let next = Cell::new(0);
    let call = async move || {
        let name = &names[next.replace((next.get() + 1) % names.len())];
        registry.call(name, black_box(ARGUMENTS)).await.into_text()
    };
    Case::checked(call, |text| assert_eq!(text, "5"))
}

fn main() {
    instructions::serve(|index| case(SETUPS[index]));
    let times = timing::median_nanoseconds(&SETUPS.map(case), ROUNDS);
    let mut table = Table::new(["Registry", "Time", "Instructions"]);
    for (index, ((size, calling), time)) in SETUPS.into_iter().zip(times).enumerate() {
        let calling = match calling {
            Calling::OneTool => "calling one",
            Calling::EachInTurn => "calling each in turn",
        };
        let instructions =
            instructions::per_call(index, COUNTED_CALLS).map_or(NO_VALGRIND.into(), count);
        table.row(
            format!("{} tools, {calling}", count(size.into())),
            [duration(time), instructions],
        );
    }
    println!("{table}");
}
