//! A last row of totals is no data: it would double every sum.

use super::{Cells, Form, Sheet, numbers};
use crate::Error;

const LABELS: [&str; 5] = ["total", "totals", "grand total", "sum", "summe"];
/// Each row may have been rounded to a cent.
const ROUNDING_OF_A_ROW: f64 = 0.005;

/// A row that is labelled as a total. It is one only if it is the last, and adds up.
pub(super) struct Candidate {
    pub(super) line: u64,
    cells: Vec<(String, Form)>,
}

pub(super) fn is_label(cell: &str) -> bool {
    LABELS.iter().any(|label| {
        cell.trim()
            .trim_end_matches(':')
            .eq_ignore_ascii_case(label)
    })
}

impl Candidate {
    pub(super) fn new(line: u64, cells: Cells<'_, '_>) -> Self {
        Self {
            line,
            cells: cells.map(|(text, form)| (text.to_owned(), form)).collect(),
        }
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (&str, Form)> {
        self.cells.iter().map(|(text, form)| (&**text, *form))
    }

    /// Whether one of its numbers is the sum of two or more above it, with either mark for decimals.
    pub(super) fn adds_up(&self, sheet: &dyn Sheet) -> Result<bool, Error> {
        let mut buffer = String::new();
        let mut readings = |text: &str, form| {
            [false, true].map(|comma| {
                numbers::read(text.trim(), form, comma, &mut buffer)?
                    .digits
                    .parse::<f64>()
                    .ok()
            })
        };
        let mut sums = vec![[(0.0, 0.0); 2]; self.cells.len()];
        sheet.scan(&mut |line, cells| {
            for (sums, (text, form)) in sums.iter_mut().zip(cells).filter(|_| line < self.line) {
                for ((sum, count), number) in sums.iter_mut().zip(readings(text, form)) {
                    (*sum, *count) =
                        number.map_or((*sum, *count), |number| (*sum + number, *count + 1.0));
                }
            }
            Ok(())
        })?;
        let is_sum = |((sum, count), total): ((f64, f64), Option<f64>)| {
            count >= 2.0
                && total.is_some_and(|total| {
                    total != 0.0 && (total - sum).abs() <= count * ROUNDING_OF_A_ROW
                })
        };
        Ok(sums
            .into_iter()
            .zip(&self.cells)
            .any(|(sums, (text, form))| sums.into_iter().zip(readings(text, *form)).any(is_sum)))
    }
}
