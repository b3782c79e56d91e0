//! CSV and TSV.

use std::cell::Cell;
use std::io::{self, Read};

use csv::{ReaderBuilder, StringRecord};

use super::header::{self, SAMPLED_ROWS, Sampled};
use super::{EachRow, Form, MOST_ROW_BYTES, Sheet, TableFile};
use crate::Error;

/// In rising order of preference, where two fit alike.
const SEPARATORS: [u8; 4] = [b'|', b',', b';', b'\t'];
/// Read after the file's end. If it does not come as a row of its own, a quote was never closed.
const END: &str = "\u{1}end";
const MOST_SAMPLED_BYTES: usize = 1 << 20;

pub(super) struct Delimited {
    file: TableFile,
    separator: u8,
    header: Vec<String>,
    header_line: u64,
}

impl Delimited {
    /// The separator is the one that gives the most rows as wide as their header.
    pub(super) fn sniff(file: &TableFile) -> Result<Self, Error> {
        let fit = |rows: &[Sampled]| {
            let below = &rows[header::position(rows).min(rows.len())..];
            // A name above `1,5` is one column of decimals, and not a title above two columns.
            let header = below
                .first()
                .filter(|header| below.len() == rows.len() || !header.is_data());
            let width = header.map_or(0, |header| header.cells.len());
            (
                width > 1,
                below.iter().filter(|row| row.cells.len() == width).count(),
                width,
            )
        };
        let samples =
            SEPARATORS.map(|separator| sample(file, separator).map(|rows| (separator, rows)));
        let best = samples.iter().flatten().max_by_key(|(_, rows)| fit(rows));
        let (separator, rows) = best.ok_or_else(|| {
            samples[1]
                .as_ref()
                .err()
                .cloned()
                .unwrap_or_else(|| file.error(None, "it cannot be read"))
        })?;
        let header = header::find(file, rows)?;
        Ok(Self {
            file: file.clone(),
            separator: *separator,
            header: header.cells.clone(),
            header_line: header.line,
        })
    }
}

impl Sheet for Delimited {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let named = self
            .header
            .iter()
            .rposition(|name| !name.trim().is_empty())
            .map_or(0, |last| last + 1);
        each_record(&self.file, self.separator, &mut |line, record| {
            // Files that were joined end to end repeat their header.
            if line <= self.header_line
                || is_blank(record)
                || (named > 1 && record.iter().eq(&self.header))
            {
                return Ok(true);
            }
            if record.len() < named
                || record
                    .iter()
                    .skip(self.header.len())
                    .any(|cell| !cell.trim().is_empty())
            {
                let cells = record.len();
                let header_line = self.header_line;
                let message = format!(
                    "this row has {cells} cells, and the header on line {header_line} has {named}; fix or remove the row, and put quotes around a value that holds the separator"
                );
                return Err(self.file.error(Some(line), message));
            }
            each(
                line,
                &mut record
                    .iter()
                    .take(self.header.len())
                    .map(|cell| (cell, Form::Free)),
            )
            .map(|()| true)
        })?;
        Ok(self.header.clone())
    }

    fn suggests_decimal_point(&self) -> bool {
        self.separator != b';'
    }
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

fn sample(file: &TableFile, separator: u8) -> Result<Vec<Sampled>, Error> {
    let mut rows = Vec::<Sampled>::new();
    let mut bytes = 0;
    let read = each_record(file, separator, &mut |line, record| {
        // Excel reads a first line of `sep=;` as a hint.
        let is_hint = rows.is_empty() && record.as_slice().starts_with("sep=");
        if !is_blank(record) && !is_hint {
            let follows_gap = rows.last().is_some_and(|last| {
                line > last.line + 1 + last.cells.concat().matches('\n').count() as u64
            });
            rows.push(Sampled {
                line,
                cells: record
                    .iter()
                    .take(super::MOST_COLUMNS + 1)
                    .map(str::to_owned)
                    .collect(),
                follows_gap,
            });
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

/// Goes on while `each` says so.
fn each_record(
    file: &TableFile,
    separator: u8,
    each: &mut dyn FnMut(u64, &StringRecord) -> Result<bool, Error>,
) -> Result<(), Error> {
    let room = Cell::new(MOST_ROW_BYTES);
    let end = format!("\n{END}");
    let source = Lines {
        source: file.open_text()?.chain(end.as_bytes()),
        room: &room,
        follows_return: false,
    };
    let mut builder = ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(64 << 10);
    let mut reader = builder.from_reader(source);
    let mut record = StringRecord::new();
    loop {
        let next_line = reader.position().line();
        reader
            .read_record(&mut record)
            .map_err(|cause| match cause.kind() {
                csv::ErrorKind::Utf8 { .. } => file.error(
                    Some(next_line),
                    "this is not UTF-8 text; save the file as CSV UTF-8",
                ),
                _ => file.error(Some(next_line), cause),
            })?;
        room.set(MOST_ROW_BYTES);
        match record.as_slice() {
            END => return Ok(()),
            text if text.ends_with(END) || record.is_empty() => {
                return Err(file.error(Some(next_line), "a quote is opened here and never closed"));
            }
            // The reader passes over empty lines, so the line is counted back from the row's end.
            text => {
                let line = reader.position().line()
                    - 1
                    - text.bytes().filter(|byte| *byte == b'\n').count() as u64;
                if !each(line, &record)? {
                    return Ok(());
                }
            }
        }
    }
}

/// Ends every line with `\n`, so that lines are counted and quoted text is alike on every system, and limits a row.
struct Lines<'a, R> {
    source: R,
    room: &'a Cell<usize>,
    follows_return: bool,
}

impl<R: Read> Read for Lines<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let too_long = || {
            io::Error::other(format!(
                "this row is over {} MiB; look for a quote that is never closed",
                MOST_ROW_BYTES >> 20
            ))
        };
        self.room
            .set(self.room.get().checked_sub(count).ok_or_else(too_long)?);
        if !self.follows_return && !buffer[..count].contains(&b'\r') {
            return Ok(count);
        }
        let mut kept = 0;
        for index in 0..count {
            let byte = buffer[index];
            if !(std::mem::replace(&mut self.follows_return, byte == b'\r') && byte == b'\n') {
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += 1;
            }
        }
        if kept == 0 && count > 0 {
            self.read(buffer)
        } else {
            Ok(kept)
        }
    }
}
