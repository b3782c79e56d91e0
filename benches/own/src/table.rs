//! Markdown tables, and the forms that figures take in them.

use std::fmt::{self, Display};

/// What stands in place of an instruction count that could not be taken.
pub const NO_VALGRIND: &str = "needs valgrind";

/// A table with labels in its first column and figures in the others.
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with these column headings.
    pub fn new(header: impl IntoIterator<Item: Display>) -> Self {
        Self {
            header: header
                .into_iter()
                .map(|heading| heading.to_string())
                .collect(),
            rows: Vec::new(),
        }
    }

    /// Adds a row.
    pub fn row(&mut self, label: impl Display, figures: impl IntoIterator<Item = String>) {
        self.rows
            .push([label.to_string()].into_iter().chain(figures).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| {} |", self.header.join(" | "))?;
        writeln!(f, "|---|{}", "--:|".repeat(self.header.len() - 1))?;
        self.rows
            .iter()
            .try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
    }
}

/// The nearest whole number, with commas: `12,577`.
pub fn count(value: f64) -> String {
    let mut text = format!("{:.0}", value.abs());
    for position in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(position, ',');
    }
    if value < 0.0 {
        format!("-{text}")
    } else {
        text
    }
}

/// A time in the unit that suits it, to three digits: `72.4 ns`, `1.27 µs`.
pub fn duration(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|&(scale, _)| nanoseconds >= scale)
        .unwrap_or((1.0, "ns"));
    let value = nanoseconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

/// How many times `baseline` the value is: `1.04×`.
pub fn ratio(value: f64, baseline: f64) -> String {
    format!("{:.2}×", value / baseline)
}
