//! A last row of totals is no data: it would double every sum.

use super::numbers::{self, Style};
use super::{Form, OwnedCell, Sheet};
use crate::Error;

const LABELS: [&str; 8] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totaal",
    "totale",
];
/// Each row may have been rounded to a cent.
const ROUNDING_OF_A_ROW: f64 = 0.005;

pub(super) fn is_label(cell: &str) -> bool {
    let cell = cell.strip_suffix(':').unwrap_or(cell);
    LABELS.iter().any(|label| cell.eq_ignore_ascii_case(label))
}

#[derive(Clone, Copy, Default)]
struct Sum {
    value: f64,
    count: u32,
}

impl Sum {
    fn is(self, total: f64) -> bool {
        self.count >= 2
            && total != 0.0
            && (total - self.value).abs() <= f64::from(self.count) * ROUNDING_OF_A_ROW
    }
}

/// Whether one of the row's numbers is the sum of two or more in the rows above it, with either mark for decimals.
pub(super) fn adds_up(
    row: &[OwnedCell],
    sheet: &dyn Sheet,
    mut rows_above: u64,
) -> Result<bool, Error> {
    let mut sums = vec![[Sum::default(); 2]; row.len()];
    sheet.scan(&mut |above| {
        if rows_above == 0 {
            return Ok(());
        }
        rows_above -= 1;
        for (sums, &(text, form)) in sums.iter_mut().zip(above.cells) {
            for (sum, number) in sums.iter_mut().zip(readings(text, form)) {
                sum.value += number.unwrap_or(0.0);
                sum.count = sum.count.saturating_add(number.is_some().into());
            }
        }
        Ok(())
    })?;
    let mut pairs = sums
        .into_iter()
        .zip(row)
        .flat_map(|(sums, (text, form))| sums.into_iter().zip(readings(text, *form)));
    Ok(pairs.any(|(sum, total)| total.is_some_and(|total| sum.is(total))))
}

fn readings(text: &str, form: Form) -> [Option<f64>; 2] {
    [false, true].map(|decimal_comma| {
        let style = Style {
            decimal_comma,
            is_declared: false,
        };
        numbers::read(text.trim(), form, style, &mut String::new())?
            .digits
            .parse()
            .ok()
    })
}
