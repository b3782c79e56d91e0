//! Whether the time to repair or refuse a call grows in step with its size.

mod shapes;
mod tools;

use std::iter::successors;

use harness::table::{count, duration, ratio};
use harness::{Case, Table, timing};
use shapes::{Input, SHAPES, Shape};
use toolwright::Registry;

const SMALLEST: usize = 4 << 10;
const ROUNDS: usize = 5;

struct Figure {
    nanoseconds: f64,
    per_byte: f64,
}

fn measure(registry: &Registry, shape: &Shape, sizes: &[usize]) -> Vec<Figure> {
    let inputs: Vec<Input> = sizes.iter().map(|&size| shape.input(size)).collect();
    let cases: Vec<_> = inputs
        .iter()
        .map(|input| {
            let call = async || registry.call(shape.tool, &input.text).await;
            Case::checked(call, |outcome| shape.check(input, &outcome))
        })
        .collect();
    let times = timing::median_nanoseconds(&cases, ROUNDS)
        .into_iter()
        .zip(&inputs);
    times
        .map(|(nanoseconds, input)| Figure {
            nanoseconds,
            per_byte: nanoseconds / input.text.len() as f64,
        })
        .collect()
}

fn main() {
    let registry = Registry::discover().expect("a valid registry");
    let limit = registry.limits().argument_bytes();
    let sizes: Vec<_> = successors(Some(SMALLEST), |size| Some(size * 2))
        .take_while(|&size| size <= limit)
        .collect();
    let columns: Vec<_> = SHAPES
        .iter()
        .map(|shape| measure(&registry, shape, &sizes))
        .collect();

    let mut table = Table::new(
        ["Time (ns per byte)"]
            .into_iter()
            .chain(SHAPES.iter().map(|shape| shape.label)),
    );
    for (row, size) in sizes.iter().enumerate() {
        let cell =
            |figure: &Figure| format!("{} ({:.1})", duration(figure.nanoseconds), figure.per_byte);
        table.row(
            format!("{} KiB", count((size >> 10) as f64)),
            columns.iter().map(|column| cell(&column[row])),
        );
    }
    let growth = columns
        .iter()
        .map(|column| ratio(column[column.len() - 1].per_byte, column[0].per_byte));
    table.row("Per byte, largest ÷ smallest", growth);
    println!("{table}");
}
