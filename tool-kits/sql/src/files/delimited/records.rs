//! The rows of a CSV or TSV file, with their lines.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

use csv::{ReaderBuilder, StringRecord};

use crate::Error;
use crate::files::{MOST_ROW_BYTES, TableFile};

/// Read after the file's end. If it does not come as a row of its own, a quote was never closed.
const END: &str = "\u{1}end";
const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) separator: u8,
    /// In plain TSV, a quote is a character like any other.
    pub(super) has_quoting: bool,
}

/// Goes on while `each` says so.
pub(super) fn each_record(
    file: &TableFile,
    syntax: Syntax,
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
        .delimiter(syntax.separator)
        .quoting(syntax.has_quoting)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(BUFFER_BYTES);
    let mut reader = builder.from_reader(source);
    let mut record = StringRecord::new();
    loop {
        let next_line = reader.position().line();
        reader
            .read_record(&mut record)
            .map_err(|cause| match cause.into_kind() {
                csv::ErrorKind::Io(cause) => file.io_error(Some(next_line), cause),
                _ => file.encoding_error(next_line),
            })?;
        room.set(MOST_ROW_BYTES);
        let text = record.as_slice();
        if text == END {
            return Ok(());
        }
        if text.ends_with(END) || record.is_empty() {
            return Err(file.error(Some(next_line), "a quote is opened here and never closed"));
        }
        // The reader passes over empty lines, so the line is counted back from the row's end.
        let mut line = reader.position().line() - 1;
        if line > next_line {
            line -= text.matches('\n').count() as u64;
        }
        if !each(line, &record)? {
            return Ok(());
        }
    }
}

/// How a file uses quotes. The CSV reader is lenient, and would join rows or drop quotes without a word.
#[derive(Default)]
pub(super) struct Quotes {
    /// The line of the first cell that starts with a quote and does not end with its closing one.
    pub(super) broken: Option<u64>,
    pub(super) span_lines: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Unquoted,
    Quoted,
    AfterQuote,
}

/// Looks at the lines from `first_line` on.
pub(super) fn quotes(file: &TableFile, separator: u8, first_line: u64) -> Result<Quotes, Error> {
    let room = Cell::new(usize::MAX);
    let mut reader = BufReader::with_capacity(
        BUFFER_BYTES,
        Lines {
            source: file.open_text()?,
            room: &room,
            follows_return: false,
        },
    );
    let mut quotes = Quotes::default();
    let mut place = Place::CellStart;
    let mut line = 1;
    let mut opened = 1;
    loop {
        let bytes = reader
            .fill_buf()
            .map_err(|cause| file.io_error(Some(line), cause))?;
        if bytes.is_empty() {
            return Ok(Quotes {
                broken: (place == Place::Quoted).then_some(opened),
                ..quotes
            });
        }
        for &byte in bytes {
            let ends_cell = byte == separator || byte == b'\n';
            place = match place {
                Place::Quoted if byte == b'"' => Place::AfterQuote,
                Place::Quoted => {
                    quotes.span_lines |= byte == b'\n';
                    Place::Quoted
                }
                _ if ends_cell => Place::CellStart,
                Place::CellStart if byte == b'"' && line >= first_line => {
                    opened = line;
                    Place::Quoted
                }
                Place::AfterQuote if byte == b'"' => Place::Quoted,
                Place::AfterQuote if byte == b' ' => Place::AfterQuote,
                Place::AfterQuote => {
                    return Ok(Quotes {
                        broken: Some(opened),
                        ..quotes
                    });
                }
                _ => Place::Unquoted,
            };
            line += u64::from(byte == b'\n');
        }
        let count = bytes.len();
        reader.consume(count);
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
