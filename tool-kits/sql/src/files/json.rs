//! A JSON array of objects, or an object on each line. Its keys are columns, and a nested value is kept as its JSON.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use indexmap::IndexMap;
use serde::de::{Deserializer, Error as _, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{EachRow, Form, MOST_COLUMNS, MOST_ROW_BYTES, Row, Sheet, TableFile};
use crate::Error;

const SHAPES: &str = "a table is an array of objects, or has an object on each line";

pub(super) struct Json(pub(super) TableFile);

impl Sheet for Json {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let file = &self.0;
        let mut reader = BufReader::new(file.open_text()?);
        let start = reader
            .fill_buf()
            .map_err(|cause| file.io_error(None, cause))?;
        let is_array = start.trim_ascii_start().starts_with(b"[");
        let mut objects = Objects {
            file,
            each,
            names: Vec::new(),
            columns: HashMap::new(),
        };
        if is_array {
            objects.read_array(reader)
        } else {
            objects.read_lines(reader)
        }?;
        Ok(objects.names)
    }
}

struct Objects<'a, 'b> {
    file: &'a TableFile,
    each: EachRow<'b>,
    names: Vec<String>,
    columns: HashMap<String, usize>,
}

impl Objects<'_, '_> {
    fn read_lines(&mut self, mut reader: impl BufRead) -> Result<(), Error> {
        let mut bytes = Vec::new();
        for line in 1.. {
            bytes.clear();
            let read = reader
                .by_ref()
                .take(MOST_ROW_BYTES as u64)
                .read_until(b'\n', &mut bytes);
            match read.map_err(|cause| self.file.io_error(Some(line), cause))? {
                0 => break,
                MOST_ROW_BYTES => return Err(self.file.error(Some(line), too_long())),
                _ if bytes.trim_ascii().is_empty() => {}
                _ => self.take(
                    line,
                    str::from_utf8(&bytes).map_err(|_| self.file.encoding_error(line))?,
                )?,
            }
        }
        Ok(())
    }

    fn read_array(&mut self, reader: impl Read) -> Result<(), Error> {
        let file = self.file;
        let position = Position {
            line: Cell::new(1),
            room: Cell::new(MOST_ROW_BYTES),
        };
        let mut failure = None;
        let mut json = serde_json::Deserializer::from_reader(Counted {
            source: reader,
            position: &position,
        });
        let read = json
            .deserialize_seq(Elements {
                objects: self,
                position: &position,
                failure: &mut failure,
            })
            .and_then(|()| json.end());
        let line = position.line.get();
        read.map_err(|cause| match failure {
            Some(error) => error,
            None if cause.is_io() => file.io_error(Some(line), cause.into()),
            None if cause.to_string().starts_with("invalid unicode code point") => {
                file.encoding_error(line)
            }
            None => file.error(
                Some(line),
                format!("this is not valid JSON ({cause}); {SHAPES}"),
            ),
        })
    }

    fn take(&mut self, line: u64, object: &str) -> Result<(), Error> {
        let file = self.file;
        let broken = |cause: serde_json::Error| {
            file.error(
                Some(line),
                format!(
                    "this is not one JSON object (see column {}); {SHAPES}",
                    cause.column()
                ),
            )
        };
        let members: IndexMap<String, &RawValue> = serde_json::from_str(object).map_err(broken)?;
        let mut cells = Vec::new();
        for (name, value) in members {
            let column = *self.columns.entry(name).or_insert_with_key(|name| {
                self.names.push(name.clone());
                self.names.len() - 1
            });
            if column == MOST_COLUMNS {
                return Err(super::too_wide(file, line));
            }
            cells.resize(self.names.len(), (Cow::Borrowed(""), Form::Free));
            cells[column] = match value.get() {
                "null" => continue,
                text if text.starts_with('"') => (
                    Cow::Owned(serde_json::from_str(text).map_err(broken)?),
                    Form::String,
                ),
                text if text.starts_with(['{', '[']) => (text.into(), Form::String),
                text => (text.into(), Form::Literal),
            };
        }
        let cells: Vec<_> = cells.iter().map(|(text, form)| (&**text, *form)).collect();
        (self.each)(Row {
            line,
            names: &self.names,
            cells: &cells,
        })
    }
}

fn too_long() -> String {
    format!("this row is over {} MiB", MOST_ROW_BYTES >> 20)
}

struct Position {
    line: Cell<u64>,
    /// How many more bytes the current element may have.
    room: Cell<usize>,
}

/// serde_json reads a byte at a time, so this knows where it is.
struct Counted<'a, R> {
    source: R,
    position: &'a Position,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let Position { line, room } = self.position;
        room.set(
            room.get()
                .checked_sub(count)
                .ok_or_else(|| io::Error::other(too_long()))?,
        );
        line.update(|line| {
            line + buffer[..count]
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count() as u64
        });
        Ok(count)
    }
}

struct Elements<'a, 'b, 'c> {
    objects: &'a mut Objects<'b, 'c>,
    position: &'a Position,
    failure: &'a mut Option<Error>,
}

impl<'de> Visitor<'de> for Elements<'_, '_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<(), A::Error> {
        while let Some(element) = elements.next_element::<Box<RawValue>>()? {
            self.position.room.set(MOST_ROW_BYTES);
            let line = self.position.line.get() - element.get().matches('\n').count() as u64;
            *self.failure = self.objects.take(line, element.get()).err();
            if self.failure.is_some() {
                return Err(A::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
