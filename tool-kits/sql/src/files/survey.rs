//! The first reading of a sheet. It finds what each column holds, and the rows that are no data.

use super::evidence::{Evidence, is_missing_mark};
use super::table_file::TOO_LARGE_UNPACKED;
use super::{
    Cell, OwnedCell, Row, Sheet, TableFile, borrowed, column_name, numbers, row_excerpt, totals,
    units,
};
use crate::Error;

/// A row of totals may have this many rows of notes below it.
const MOST_FOOTNOTES: usize = 10;

pub(super) struct Survey {
    pub(super) header: Vec<String>,
    pub(super) columns: Vec<Evidence>,
    /// The rows that are data, counted from the first below the header.
    pub(super) data: std::ops::Range<u64>,
    /// What a row of units says of each column.
    pub(super) units: Vec<Option<String>>,
    pub(super) notes: Vec<String>,
}

/// A row that may turn out to be no data.
struct HeldRow {
    line: u64,
    cells: Vec<OwnedCell>,
}

impl HeldRow {
    fn new(row: Row<'_>) -> Self {
        Self {
            line: row.line,
            cells: row
                .cells
                .iter()
                .map(|&(text, form)| (text.to_owned(), form))
                .collect(),
        }
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(text, _)| text.trim())
    }

    fn note(&self, what: &str) -> String {
        format!(
            "Line {} is {what}, and was passed over: {}",
            self.line,
            row_excerpt(self.texts())
        )
    }
}

struct Surveyor<'a> {
    file: &'a TableFile,
    columns: Vec<Evidence>,
    rows: u64,
    room: u64,
    first_row: Option<HeldRow>,
    /// A row that is labelled as a total, and the notes below it.
    last_rows: Vec<HeldRow>,
}

pub(super) fn survey(file: &TableFile, sheet: &dyn Sheet) -> Result<Survey, Error> {
    let mut surveyor = Surveyor {
        file,
        columns: Vec::new(),
        rows: 0,
        room: file.most_unpacked_bytes(),
        first_row: None,
        last_rows: Vec::new(),
    };
    let header = sheet.scan(&mut |row| surveyor.take(row))?;
    surveyor.widen(&header);
    let mut notes = sheet.notes();
    let mut data = 0..surveyor.rows;

    let last_rows = std::mem::take(&mut surveyor.last_rows);
    let rows_above = data.end - last_rows.len() as u64;
    let mut last_notes = Vec::new();
    match last_rows.split_first() {
        Some((total, footnotes)) if totals::adds_up(&total.cells, sheet, rows_above)? => {
            data.end = rows_above;
            last_notes.push(total.note("a row of totals"));
            last_notes.extend(footnotes.iter().map(|row| row.note("a note")));
        }
        _ => surveyor.weigh_held(&last_rows, &header)?,
    }

    let mut units = Vec::new();
    match surveyor.first_row.take() {
        Some(row) if surveyor.is_row_of_units(&row) => {
            data.start = 1;
            notes.push(row.note("a row of units"));
            let unit = |(text, column): (&str, &Evidence)| {
                (is_numeric(column) && is_filled(text))
                    .then(|| units::named_by(text).unwrap_or(text).to_owned())
            };
            units = row.texts().zip(&surveyor.columns).map(unit).collect();
        }
        row => surveyor.weigh_held(row.as_slice(), &header)?,
    }
    notes.extend(last_notes);
    Ok(Survey {
        header,
        columns: surveyor.columns,
        data,
        units,
        notes,
    })
}

impl Surveyor<'_> {
    fn take(&mut self, row: Row<'_>) -> Result<(), Error> {
        self.rows += 1;
        if !self.last_rows.is_empty() {
            if self.last_rows.len() <= MOST_FOOTNOTES
                && filled(row.cells).count() == 1
                && !filled(row.cells).any(numbers::is_number)
            {
                self.last_rows.push(HeldRow::new(row));
                return Ok(());
            }
            let held = std::mem::take(&mut self.last_rows);
            self.weigh_held(&held, row.names)?;
        }
        if filled(row.cells).next().is_some_and(totals::is_label) {
            self.last_rows.push(HeldRow::new(row));
        } else if self.rows == 1 && filled(row.cells).any(|text| units::named_by(text).is_some()) {
            self.first_row = Some(HeldRow::new(row));
        } else {
            self.weigh(row)?;
        }
        Ok(())
    }

    fn weigh_held(&mut self, rows: &[HeldRow], names: &[String]) -> Result<(), Error> {
        rows.iter().try_for_each(|row| {
            self.weigh(Row {
                line: row.line,
                names,
                cells: &borrowed(&row.cells),
            })
        })
    }

    fn weigh(&mut self, row: Row<'_>) -> Result<(), Error> {
        let file = self.file;
        self.widen(row.names);
        for (column, &(text, form)) in self.columns.iter_mut().zip(row.cells) {
            self.room = self
                .room
                .checked_sub(text.len() as u64 + 1)
                .ok_or_else(|| file.error(None, TOO_LARGE_UNPACKED))?;
            check_characters(file, text, row.line)?;
            let text = text.trim();
            if !text.is_empty() && !file.settings.missing.iter().any(|mark| mark == text) {
                column.add(text, form, row.line);
            }
        }
        Ok(())
    }

    fn widen(&mut self, names: &[String]) {
        for (index, name) in names.iter().enumerate().skip(self.columns.len()) {
            let declared = self
                .file
                .settings
                .types
                .get(&column_name(name, index).to_lowercase());
            self.columns.push(Evidence::new(declared.copied()));
        }
    }

    /// It has no number, and most of its cells above numbers are known units. Above text it may have a label.
    fn is_row_of_units(&self, row: &HeldRow) -> bool {
        let cells = || {
            row.texts()
                .zip(&self.columns)
                .filter(|(text, _)| is_filled(text))
        };
        let above_numbers = || cells().filter(|(_, column)| is_numeric(column));
        let known = above_numbers()
            .filter(|(text, _)| units::named_by(text).is_some())
            .count();
        let is_label = |text: &str| {
            let text = text.to_lowercase();
            units::named_by(&text).is_some()
                || ["unit", "units", "text", "date", "utc"].contains(&text.as_str())
                || text.contains("yy")
        };
        known > 0
            && 2 * known >= above_numbers().count()
            && cells().all(|(text, column)| {
                if is_numeric(column) {
                    !numbers::is_number(text)
                } else {
                    is_label(text)
                }
            })
    }
}

/// The decoder puts U+FFFD in place of what it cannot read.
pub(super) fn check_characters(file: &TableFile, text: &str, line: u64) -> Result<(), Error> {
    if text.as_bytes().contains(&0) {
        let setting = file.setting("encoding = \"utf-16le\"");
        return Err(file.error(
            Some(line),
            format!(
                "it has a NUL character; save the file as UTF-8 text or, if it is UTF-16, {setting}"
            ),
        ));
    }
    if file.settings.encoding.is_some() && text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(file.encoding_error(line));
    }
    Ok(())
}

fn filled<'a>(cells: &'a [Cell<'a>]) -> impl Iterator<Item = &'a str> {
    cells
        .iter()
        .map(|(text, _)| text.trim())
        .filter(|text| !text.is_empty())
}

fn is_filled(text: &str) -> bool {
    !text.is_empty() && !is_missing_mark(text)
}

fn is_numeric(column: &Evidence) -> bool {
    column.values > 0 && column.numbers.is_open()
}
