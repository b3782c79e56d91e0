//! The cost of one call, from argument text to result text, in Toolwright, in its peers and by hand.

mod allocations;
mod sides;
mod work;
mod workloads;

use harness::table::{NO_VALGRIND, count, duration, ratio};
use harness::{Table, instructions, timing};
use sides::SIDES;
use workloads::Workload;

const ROUNDS: usize = 301;

/// `first_index` is where this workload's cases begin among those that `main` serves to callgrind.
fn measure(workload: &Workload, first_index: usize) -> Table {
    let cases = SIDES.map(|(_, case)| case(workload));
    let times = timing::median_nanoseconds(&cases, ROUNDS);
    let instructions: Vec<_> = (0..SIDES.len())
        .map(|side| instructions::per_call(first_index + side, workload.counted_calls))
        .collect();

    let title = format!(
        "{} ({} bytes)",
        workload.label,
        count(workload.arguments.len() as f64)
    );
    let mut table = Table::new([
        &title,
        "Time",
        "÷ floor",
        "Instructions",
        "÷ floor",
        "Allocations",
    ]);
    for (side, (label, _)) in SIDES.iter().enumerate() {
        let counted = instructions[side].zip(instructions[0]);
        let figures = [
            duration(times[side]),
            ratio(times[side], times[0]),
            counted.map_or(NO_VALGRIND.into(), |(own, _)| count(own)),
            counted.map_or(String::new(), |(own, floor)| ratio(own, floor)),
            count(allocations::per_call(&cases[side], workload.counted_calls)),
        ];
        table.row(label, figures);
    }
    table
}

fn main() {
    let workloads = workloads::all();
    instructions::serve(|index| SIDES[index % SIDES.len()].1(&workloads[index / SIDES.len()]));
    for (index, workload) in workloads.iter().enumerate() {
        println!("{}", measure(workload, index * SIDES.len()));
    }
}
