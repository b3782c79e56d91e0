//! CSV and TSV.

mod records;

use std::cell::Cell;

use csv::StringRecord;

use super::header::{self, Layout, SAMPLED_ROWS, Sampled, Verdict};
use super::table_file::{Header, toml_string};
use super::{EachRow, Form, MOST_COLUMNS, Row, Sheet, TableFile, numbers};
use crate::Error;
use records::{Syntax, each_record};

/// In rising order of preference, where two fit alike.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];
const MOST_SAMPLED_BYTES: usize = 1 << 20;

pub(super) struct Delimited {
    file: TableFile,
    syntax: Syntax,
    layout: Layout,
    repeated_headers: Cell<u64>,
}

impl Delimited {
    pub(super) fn sniff(file: &TableFile) -> Result<Self, Error> {
        let separator =
            match file.settings.delimiter {
                Some(given) if given.is_ascii() && !"\"\r\n".contains(given) => given as u8,
                Some(_) => return Err(file.error(
                    None,
                    "the setting `delimiter` must be one ASCII character, such as \";\" or \"\\t\"",
                )),
                None => separator(file)?,
            };
        let syntax = syntax(file, separator)?;
        let layout = header::layout(file, &sample(file, syntax)?)?;
        Ok(Self {
            file: file.clone(),
            syntax,
            layout,
            repeated_headers: Cell::new(0),
        })
    }

    fn uneven_row(&self, line: u64, cells: usize, wanted: usize) -> Error {
        let first = if self.layout.has_header {
            "the header"
        } else {
            "the first row"
        };
        let message = format!(
            "this row has {cells} cells, and {first} on line {} has {wanted}; fix or remove the row, and put quotes around a value that holds the separator",
            self.layout.line
        );
        self.file.error(Some(line), message)
    }
}

impl Sheet for Delimited {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let names = &self.layout.names;
        let last_named = names.iter().rposition(|name| !name.trim().is_empty());
        let wanted = last_named.map_or(names.len(), |last| last + 1);
        self.repeated_headers.set(0);
        each_record(&self.file, self.syntax, &mut |line, record| {
            if !self.layout.is_data(line) || is_blank(record) {
                return Ok(true);
            }
            // Files that were joined end to end repeat their header.
            if wanted > 1 && record.iter().eq(names) {
                self.repeated_headers.update(|count| count + 1);
                return Ok(true);
            }
            if record.len() < wanted
                || record
                    .iter()
                    .skip(names.len())
                    .any(|cell| !cell.trim().is_empty())
            {
                return Err(self.uneven_row(line, record.len(), wanted));
            }
            let cells: Vec<_> = record
                .iter()
                .take(names.len())
                .map(|cell| (cell, Form::Free))
                .collect();
            each(Row {
                line,
                names,
                cells: &cells,
            })
            .map(|()| true)
        })?;
        Ok(names.clone())
    }

    fn notes(&self) -> Vec<String> {
        let repeats = self.repeated_headers.get();
        let repeated = (repeats > 0)
            .then(|| format!("Rows that repeat the header were passed over: {repeats}."));
        self.layout.notes.iter().cloned().chain(repeated).collect()
    }

    fn suggests_decimal_point(&self) -> bool {
        self.syntax.separator != b';'
    }
}

/// The one that gives the most rows as wide as their header.
fn separator(file: &TableFile) -> Result<u8, Error> {
    let mut samples = Vec::new();
    for separator in SEPARATORS {
        let rows = sample(
            file,
            Syntax {
                separator,
                has_quoting: true,
            },
        )
        .or_else(|_| {
            sample(
                file,
                Syntax {
                    separator,
                    has_quoting: false,
                },
            )
        });
        samples.push((separator, rows?));
    }
    let fits = samples
        .iter()
        .map(|(separator, rows)| (fit(file, rows), *separator));
    match fits.max_by_key(|(fit, _)| *fit) {
        Some(((true, ..), separator)) => Ok(separator),
        _ => separator_of_one_column(file, &samples),
    }
}

/// Whether there are several columns, how many rows are as wide as the header, and how wide that is.
fn fit(file: &TableFile, rows: &[Sampled]) -> (bool, usize, usize) {
    let index = match file.settings.header {
        Some(Header::AtLine(line)) => rows.iter().position(|row| row.line == line).unwrap_or(0),
        _ => header::position(rows),
    };
    let Some([header, below @ ..]) = rows.get(index..) else {
        return (false, 0, 0);
    };
    // A name above `1,5` or `Doe, Jane` heads one column, and is no title above two.
    let may_be_value =
        index > 0 && (header.has_no_words() || (is_prose(header) && !header.follows_gap));
    let is_header = !may_be_value
        || file
            .settings
            .header
            .is_some_and(|header| header != Header::Present)
        || header::judge(header, below) == Verdict::Names;
    let width = if is_header { header.cells.len() } else { 0 };
    (
        width > 1,
        below.iter().filter(|row| row.cells.len() == width).count(),
        width,
    )
}

fn is_prose(row: &Sampled) -> bool {
    row.cells[1..].iter().all(|cell| cell.starts_with(' '))
}

/// No separator gives a header of several names. That is right only if none stands between the cells of most rows.
fn separator_of_one_column(file: &TableFile, samples: &[(u8, Vec<Sampled>)]) -> Result<u8, Error> {
    for (separator, rows) in samples {
        let mark = char::from(*separator).to_string();
        let is_split = |row: &&Sampled| {
            row.cells.len() > 1 && !is_prose(row) && !numbers::is_number(&row.cells.join(&mark))
        };
        let split: Vec<_> = rows.iter().filter(is_split).collect();
        if let Some(first) = split
            .first()
            .filter(|first| 2 * split.len() >= rows.len() || first.line == rows[0].line)
        {
            let message = format!(
                "its rows have different numbers of cells between {}, or no names above them; give each row the header's number of cells or, if the file has one column, {}",
                toml_string(&mark),
                file.setting("delimiter = \"\\t\"")
            );
            return Err(file.error(Some(first.line), message));
        }
    }
    let splits = |rows: &[Sampled]| rows.iter().filter(|row| row.cells.len() > 1).count();
    Ok(samples
        .iter()
        .rev()
        .min_by_key(|(_, rows)| splits(rows))
        .map_or(b'\t', |(separator, _)| *separator))
}

/// Tabs and bars are often written with no quoting, so that a cell may start with a quote of its own.
fn syntax(file: &TableFile, separator: u8) -> Result<Syntax, Error> {
    let quoted = Syntax {
        separator,
        has_quoting: true,
    };
    let plain = Syntax {
        separator,
        has_quoting: false,
    };
    let rows = sample(file, plain)?;
    let Some(header) = rows.get(header::position(&rows)) else {
        return Ok(quoted);
    };
    let has_quoted_names = header.cells.iter().any(|name| name.starts_with('"'));
    let may_be_plain = b"\t|".contains(&separator) && header.cells.len() > 1 && !has_quoted_names;
    let quotes = records::quotes(file, separator, if may_be_plain { header.line } else { 1 })?;
    if may_be_plain && (quotes.broken.is_some() || quotes.span_lines) {
        let mut is_even = true;
        each_record(file, plain, &mut |line, record| {
            is_even = line < header.line || is_blank(record) || record.len() == header.cells.len();
            Ok(is_even)
        })?;
        if is_even {
            return Ok(plain);
        }
    }
    match quotes.broken {
        Some(line) => Err(file.error(Some(line), "a quote is opened here, and is not closed at the end of a cell; close it, and write a quote inside quotes twice")),
        None => Ok(quoted),
    }
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

fn sample(file: &TableFile, syntax: Syntax) -> Result<Vec<Sampled>, Error> {
    let mut rows = Vec::<Sampled>::new();
    let mut bytes = 0;
    let mut next_line = 1;
    let read = each_record(file, syntax, &mut |line, record| {
        // Excel reads a first line of `sep=;` as a hint.
        let is_hint = rows.is_empty() && record.as_slice().starts_with("sep=");
        if !is_blank(record) && !is_hint {
            let cells = record
                .iter()
                .take(MOST_COLUMNS + 1)
                .map(str::to_owned)
                .collect();
            rows.push(Sampled {
                line,
                cells,
                follows_gap: !rows.is_empty() && line > next_line,
            });
            next_line = line + 1 + record.as_slice().matches('\n').count() as u64;
            bytes += record.as_slice().len();
        }
        Ok(rows.len() < SAMPLED_ROWS && bytes < MOST_SAMPLED_BYTES)
    });
    // A broken row must not rule its separator out. The scan reports it.
    if rows.is_empty() {
        read.map(|()| rows)
    } else {
        Ok(rows)
    }
}
