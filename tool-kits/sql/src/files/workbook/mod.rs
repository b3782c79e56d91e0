//! Spreadsheets: what `.xlsx`, `.xls` and `.ods` have in common.

mod grid;
mod ods;
mod xlsx;

use std::collections::HashMap;
use std::io::{self, Read};

use calamine::{DataRef, SheetType, SheetVisible};

use super::header::{self, Layout, SAMPLED_ROWS, Sampled};
use super::{
    EachRow, Form, Format, MOST_COLUMNS, OwnedCell, Row, Sheet, TableFile, Titled, borrowed,
    in_sheet,
};
use crate::Error;

const MOST_UNPACKED_BYTES: u64 = 1 << 30;
const MOST_SHEETS: usize = 100;
/// A float from here on is past any integer.
const LEAST_HUGE_NUMBER: f64 = 9e18;

/// A row and a column, from 0.
type Position = (u32, u32);
type EachCell<'a> = &'a mut dyn FnMut(Position, OwnedCell) -> Result<bool, Error>;

type EachLine<'a> = &'a mut dyn FnMut(u64, &[OwnedCell]) -> Result<bool, Error>;

/// The cells of one sheet.
trait Cells: Send {
    /// Hands them over row by row, while `each` says so.
    fn each(&self, each: EachCell<'_>) -> Result<(), Error>;
}

/// A sheet as its format's reader gives it.
struct Contents {
    title: String,
    cells: Box<dyn Cells>,
    /// The last row of each merged range, by its first cell.
    merges: HashMap<Position, u32>,
}

struct Book {
    visible: Vec<Contents>,
    hidden: Vec<String>,
}

impl Book {
    fn new(
        file: &TableFile,
        sheets: &[calamine::Sheet],
        mut read: impl FnMut(&str) -> Result<Contents, Error>,
    ) -> Result<Self, Error> {
        let worksheets = sheets
            .iter()
            .filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let (visible, hidden): (Vec<_>, Vec<_>) =
            worksheets.partition(|sheet| sheet.visible == SheetVisible::Visible);
        if visible.len() > MOST_SHEETS {
            return Err(file.error(
                None,
                format!("it has more than {MOST_SHEETS} sheets; split it"),
            ));
        }
        Ok(Self {
            visible: visible
                .iter()
                .map(|sheet| read(&sheet.name))
                .collect::<Result<_, _>>()?,
            hidden: hidden
                .iter()
                .take(MOST_SHEETS)
                .map(|sheet| sheet.name.clone())
                .collect(),
        })
    }
}

struct Worksheet {
    file: TableFile,
    contents: Contents,
    layout: Layout,
}

/// The visible sheets that are not empty.
pub(super) fn sheets(file: &TableFile, format: Format) -> Result<Vec<Titled>, Error> {
    let book = match format {
        Format::Xls => grid::read_xls(file)?,
        Format::Ods => check_size(file).and_then(|()| grid::read_ods(file))?,
        _ => check_size(file).and_then(|()| xlsx::read(file))?,
    };
    let mut sheets = Vec::<Titled>::new();
    for contents in book.visible {
        let title = contents.title.clone();
        let rows = contents
            .sample(file)
            .map_err(|error| in_sheet(error, &title))?;
        if rows.is_empty() {
            continue;
        }
        let mut layout = header::layout(file, &rows).map_err(|error| in_sheet(error, &title))?;
        layout.notes.extend(book.hidden.iter().map(|hidden| {
            format!("The workbook's sheet `{hidden}` is hidden, and was passed over.")
        }));
        sheets.push((
            title,
            Box::new(Worksheet {
                file: file.clone(),
                contents,
                layout,
            }),
        ));
    }
    if sheets.is_empty() {
        Err(file.error(None, "all its sheets are empty"))
    } else {
        Ok(sheets)
    }
}

impl Sheet for Worksheet {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let mut names = self.layout.names.clone();
        self.contents
            .each_row(&self.file, Some(&self.layout), &mut |line, row| {
                if self.layout.is_data(line) {
                    names.resize(names.len().max(row.len()), String::new());
                    each(Row {
                        line,
                        names: &names,
                        cells: &borrowed(row),
                    })?;
                }
                Ok(true)
            })?;
        Ok(names)
    }

    fn notes(&self) -> Vec<String> {
        self.layout.notes.clone()
    }
}

/// A merged cell, which stands for each row down to its last.
struct Merged {
    column: usize,
    last_line: u64,
    cell: OwnedCell,
}

impl Contents {
    fn sample(&self, file: &TableFile) -> Result<Vec<Sampled>, Error> {
        let mut rows = Vec::<Sampled>::new();
        self.each_row(file, None, &mut |line, row| {
            let follows_gap = rows.last().is_some_and(|last| line > last.line + 1);
            rows.push(Sampled {
                line,
                cells: row.iter().map(|(text, _)| text.clone()).collect(),
                follows_gap,
            });
            Ok(rows.len() < SAMPLED_ROWS)
        })?;
        Ok(rows)
    }

    /// Hands over the rows that are not empty, while `each` says so. Merged cells below the header are filled down.
    fn each_row(
        &self,
        file: &TableFile,
        layout: Option<&Layout>,
        each: EachLine<'_>,
    ) -> Result<(), Error> {
        let mut merged = Vec::<Merged>::new();
        let mut row = Vec::new();
        let mut line = 0;
        self.cells.each(&mut |position, cell| {
            if cell.0.trim().is_empty() {
                return Ok(true);
            }
            let own_line = u64::from(position.0) + 1;
            if own_line != line {
                if !row.is_empty() && !each(line, &std::mem::take(&mut row))? {
                    return Ok(false);
                }
                line = own_line;
                merged.retain(|range| range.last_line >= line);
                merged
                    .iter()
                    .for_each(|range| put(&mut row, range.column, range.cell.clone()));
            }
            let column = position.1 as usize;
            if column >= MOST_COLUMNS {
                return Err(super::too_wide(file, line));
            }
            let last_row = self
                .merges
                .get(&position)
                .filter(|&&last| last > position.0);
            if let (Some(&last_row), Some(layout)) =
                (last_row, layout.filter(|layout| layout.is_data(line)))
            {
                refuse_merged_amount(file, layout, line, column, &cell)?;
                merged.retain(|range| range.column != column);
                merged.push(Merged {
                    column,
                    last_line: u64::from(last_row) + 1,
                    cell: cell.clone(),
                });
            }
            put(&mut row, column, cell);
            Ok(true)
        })?;
        if row.is_empty() {
            Ok(())
        } else {
            each(line, &row).map(drop)
        }
    }
}

fn put(row: &mut Vec<OwnedCell>, column: usize, cell: OwnedCell) {
    row.resize(row.len().max(column + 1), (String::new(), Form::Free));
    row[column] = cell;
}

/// A label holds for each of its rows. An amount may be for each, or for all of them together.
fn refuse_merged_amount(
    file: &TableFile,
    layout: &Layout,
    line: u64,
    column: usize,
    (text, _): &OwnedCell,
) -> Result<(), Error> {
    let first_column = layout
        .names
        .iter()
        .position(|name| !name.trim().is_empty())
        .unwrap_or(0);
    let name = super::column_name(layout.names.get(column).map_or("", String::as_str), column);
    let is_label = column == first_column
        || header::is_year(text)
        || file.settings.types.contains_key(&name.to_lowercase());
    if is_label || !super::numbers::is_number(text.trim()) {
        return Ok(());
    }
    let setting = file.setting(format!(
        "types = {{ {} = \"number\" }}",
        super::table_file::toml_string(&name)
    ));
    let message = format!(
        "`{text}` is in a cell of `{name}` that is merged over several rows, so it could count once or for each; unmerge it or, to repeat it in each row, {setting}"
    );
    Err(file.error(Some(line), message))
}

fn last_rows(ranges: Vec<calamine::Dimensions>) -> HashMap<Position, u32> {
    ranges
        .into_iter()
        .map(|range| (range.start, range.end.0))
        .collect()
}

fn damaged(file: &TableFile, cause: impl std::fmt::Display) -> Error {
    file.error(
        None,
        format!("it cannot be read as a workbook ({cause}); save it as .xlsx without a password"),
    )
}

fn unsaved_formula(file: &TableFile, (row, _): Position) -> Error {
    let message = "a formula here has no saved value, as when a program wrote the file; open it in a spreadsheet program, recalculate it and save it";
    file.error(Some(u64::from(row) + 1), message)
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

fn spelt(value: &DataRef<'_>) -> OwnedCell {
    match value {
        DataRef::Int(number) => (number.to_string(), Form::Literal),
        DataRef::Float(number) if number.abs() >= LEAST_HUGE_NUMBER => {
            (format!("{number:e}"), Form::Literal)
        }
        DataRef::Float(number) => (number.to_string(), Form::Literal),
        DataRef::Bool(flag) => (flag.to_string(), Form::Literal),
        DataRef::String(text) => (text.clone(), Form::Free),
        DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => (text.clone(), Form::String),
        DataRef::SharedString(text) => ((*text).to_owned(), Form::Free),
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
