//! Finds the row of column names, below any title.

use super::{Form, TableFile, dates, numbers};
use crate::Error;

/// The header must be among this many first rows.
pub(super) const SAMPLED_ROWS: usize = 100;

/// A row that is not empty.
pub(super) struct Sampled {
    pub(super) line: u64,
    pub(super) cells: Vec<String>,
    pub(super) follows_gap: bool,
}

impl Sampled {
    fn filled(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| !cell.trim().is_empty())
            .count()
    }

    pub(super) fn is_data(&self) -> bool {
        let is_number = |cell: &str| {
            [false, true]
                .into_iter()
                .any(|comma| numbers::read(cell, Form::Free, comma, &mut String::new()).is_some())
        };
        self.cells.iter().map(|cell| cell.trim()).all(|cell| {
            cell.is_empty() || is_number(cell) || dates::read(cell).iter().any(Option::is_some)
        })
    }
}

/// A title fills at most half the table's width, or else stands apart from a fuller row of names.
pub(super) fn position(rows: &[Sampled]) -> usize {
    let width = rows.iter().map(Sampled::filled).max().unwrap_or(0);
    // pandas leaves the name of its index out.
    let lacks_only_first = |row: &Sampled| {
        row.filled() + 1 == width && row.cells.len() == width && row.cells[0].trim().is_empty()
    };
    let is_comment = |row: &Sampled| row.cells[0].starts_with("# ") && row.filled() < width;
    let first = rows
        .iter()
        .position(|row| (row.filled() * 2 > width && !is_comment(row)) || lacks_only_first(row))
        .unwrap_or(0);
    let is_words = |row: &Sampled| {
        !row.cells
            .iter()
            .any(|cell| cell.trim().starts_with(|c: char| c.is_ascii_digit()))
    };
    let full = rows.iter().position(|row| row.filled() == width);
    full.filter(|&full| full > first && rows[full].follows_gap && is_words(&rows[full]))
        .unwrap_or(first)
}

pub(super) fn find<'a>(file: &TableFile, rows: &'a [Sampled]) -> Result<&'a Sampled, Error> {
    match rows.get(position(rows)) {
        None => Err(file.error(
            None,
            "it is empty; a table needs at least a row of column names",
        )),
        Some(row) if row.is_data() => Err(file.error(
            Some(row.line),
            "this row has only numbers and dates; put a row of column names above it",
        )),
        Some(row) if row.cells.len() > super::MOST_COLUMNS => Err(super::too_wide(file, row.line)),
        Some(row) => Ok(row),
    }
}
