//! Excel workbooks, a cell at a time: a sheet with one far cell would fill memory as a grid.

use std::io::{self, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};

use super::header::{self, SAMPLED_ROWS, Sampled};
use super::{EachRow, Form, MOST_COLUMNS, Sheet, Source, TableFile};
use crate::Error;

const MOST_UNPACKED_BYTES: u64 = 1 << 30;
const MOST_SHEETS: usize = 100;

type Row = Vec<(String, Form)>;

struct Worksheet {
    file: TableFile,
    title: String,
    header: Vec<String>,
    header_line: u64,
}

type Titled = (String, Box<dyn Sheet>);

/// The visible sheets that are not empty.
pub(super) fn sheets(file: &TableFile) -> Result<Vec<Titled>, Error> {
    check_size(file)?;
    let mut book = open(file)?;
    let mut sheets = Vec::new();
    let shown = book.sheets_metadata().iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    });
    let titles: Vec<_> = shown.map(|sheet| sheet.name.clone()).collect();
    if titles.len() > MOST_SHEETS {
        return Err(file.error(
            None,
            format!("it has more than {MOST_SHEETS} sheets; split it"),
        ));
    }
    for title in titles {
        let mut rows = Vec::<Sampled>::new();
        each_row(file, &mut book, &title, &mut |line, row| {
            let follows_gap = rows.last().is_some_and(|last| line > last.line + 1);
            rows.push(Sampled {
                line,
                cells: row.iter().map(|(text, _)| text.clone()).collect(),
                follows_gap,
            });
            Ok(rows.len() < SAMPLED_ROWS)
        })?;
        if !rows.is_empty() {
            let header = header::find(file, &rows)
                .map_err(|error| Error::new(error.kind(), format!("{error} (sheet `{title}`)")))?;
            let sheet = Worksheet {
                file: file.clone(),
                title: title.clone(),
                header: header.cells.clone(),
                header_line: header.line,
            };
            sheets.push((title, Box::new(sheet) as Box<dyn Sheet>));
        }
    }
    if sheets.is_empty() {
        Err(file.error(None, "all its sheets are empty"))
    } else {
        Ok(sheets)
    }
}

impl Sheet for Worksheet {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let mut header = self.header.clone();
        each_row(
            &self.file,
            &mut open(&self.file)?,
            &self.title,
            &mut |line, row| {
                if line > self.header_line {
                    header.resize(header.len().max(row.len()), String::new());
                    each(line, &mut row.iter().map(|(text, form)| (&**text, *form)))?;
                }
                Ok(true)
            },
        )?;
        Ok(header)
    }
}

fn damaged(file: &TableFile, cause: impl std::fmt::Display) -> Error {
    file.error(
        None,
        format!("it cannot be read as a workbook ({cause}); save it as .xlsx without a password"),
    )
}

fn open(file: &TableFile) -> Result<Xlsx<Box<dyn Source>>, Error> {
    Xlsx::new(file.open()?).map_err(|cause| damaged(file, cause))
}

/// The sizes that an archive declares can be lies.
fn check_size(file: &TableFile) -> Result<(), Error> {
    let mut archive = zip::ZipArchive::new(file.open()?).map_err(|cause| damaged(file, cause))?;
    let mut room = MOST_UNPACKED_BYTES;
    for index in 0..archive.len() {
        let part = archive
            .by_index(index)
            .map_err(|cause| damaged(file, cause))?;
        room -= io::copy(&mut part.take(room), &mut io::sink())
            .map_err(|cause| damaged(file, cause))?;
        if room == 0 {
            return Err(file.error(
                None,
                format!(
                    "it is over {} MiB unpacked; save it as CSV",
                    MOST_UNPACKED_BYTES >> 20
                ),
            ));
        }
    }
    Ok(())
}

/// Hands over the rows that are not empty, while `each` says so.
fn each_row(
    file: &TableFile,
    book: &mut Xlsx<Box<dyn Source>>,
    title: &str,
    each: &mut dyn FnMut(u64, &Row) -> Result<bool, Error>,
) -> Result<(), Error> {
    let mut cells = book
        .worksheet_cells_reader(title)
        .map_err(|cause| damaged(file, cause))?;
    let mut row = Row::new();
    let mut line = 0;
    while let Some(cell) = cells.next_cell().map_err(|cause| damaged(file, cause))? {
        let value = spelt(cell.get_value());
        let (row_index, column) = cell.get_position();
        if value.0.trim().is_empty() {
            continue;
        }
        if u64::from(row_index) + 1 != line
            && !row.is_empty()
            && !each(line, &std::mem::take(&mut row))?
        {
            return Ok(());
        }
        line = u64::from(row_index) + 1;
        if column as usize >= MOST_COLUMNS {
            return Err(super::too_wide(file, line));
        }
        row.resize(
            row.len().max(column as usize + 1),
            (String::new(), Form::Free),
        );
        row[column as usize] = value;
    }
    if row.is_empty() {
        Ok(())
    } else {
        each(line, &row).map(drop)
    }
}

fn spelt(value: &DataRef<'_>) -> (String, Form) {
    match value {
        DataRef::Int(number) => (number.to_string(), Form::Literal),
        DataRef::Float(number) => (number.to_string(), Form::Literal),
        DataRef::Bool(flag) => (flag.to_string(), Form::Literal),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            (text.clone(), Form::String)
        }
        DataRef::SharedString(text) => ((*text).to_owned(), Form::String),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64().abs() * 86_400.0).round() as u64;
            let sign = if time.as_f64() < 0.0 { "-" } else { "" };
            (
                format!(
                    "{sign}{:02}:{:02}:{:02}",
                    seconds / 3600,
                    seconds / 60 % 60,
                    seconds % 60
                ),
                Form::String,
            )
        }
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            let moment = format!(
                "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}.{milli:03}"
            );
            (
                moment
                    .trim_end_matches(".000")
                    .trim_end_matches(" 00:00:00")
                    .to_owned(),
                Form::String,
            )
        }
        DataRef::Error(error) => (error.to_string(), Form::String),
        DataRef::Empty => (String::new(), Form::Free),
    }
}
