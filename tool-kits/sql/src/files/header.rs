//! Finds the row of column names below any title, or finds that there is none.

use super::evidence::is_missing_mark;
use super::survey::check_characters;
use super::table_file::Header;
use super::{EMPTY, MOST_COLUMNS, TableFile, dates, numbers, row_excerpt};
use crate::Error;

/// The header must be among this many first rows.
pub(super) const SAMPLED_ROWS: usize = 100;
/// With more full rows than this straight above it, a header may itself be a row of data.
const MOST_ADJOINING_TITLES: usize = 2;

/// A row that is not empty.
pub(super) struct Sampled {
    pub(super) line: u64,
    pub(super) cells: Vec<String>,
    pub(super) follows_gap: bool,
}

impl Sampled {
    fn texts(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.trim())
    }

    fn filled(&self) -> usize {
        self.texts().filter(|cell| !cell.is_empty()).count()
    }

    pub(super) fn has_no_words(&self) -> bool {
        self.texts().all(|cell| Content::of(cell) != Content::Words)
    }
}

/// Where a sheet's data starts.
pub(super) struct Layout {
    /// They are empty if there is no header.
    pub(super) names: Vec<String>,
    pub(super) has_header: bool,
    /// The line of the header, or else of the first row.
    pub(super) line: u64,
    pub(super) notes: Vec<String>,
}

impl Layout {
    pub(super) fn is_data(&self, line: u64) -> bool {
        line > self.line || !self.has_header
    }
}

pub(super) fn layout(file: &TableFile, rows: &[Sampled]) -> Result<Layout, Error> {
    let index = match file.settings.header {
        Some(Header::Absent) => 0,
        Some(Header::AtLine(line)) => {
            let unknown = || {
                file.error(Some(line), format!("the setting `header` names this line, which is empty or past the first {SAMPLED_ROWS} rows"))
            };
            rows.iter()
                .position(|row| row.line == line)
                .ok_or_else(unknown)?
        }
        _ => position(rows),
    };
    let (titles, [row, below @ ..]) = rows.split_at(index) else {
        return Err(file.error(None, EMPTY));
    };
    if row.cells.len() > MOST_COLUMNS {
        return Err(super::too_wide(file, row.line));
    }
    row.texts()
        .try_for_each(|text| check_characters(file, text, row.line))?;
    let mut notes: Vec<_> = titles
        .iter()
        .map(|title| {
            format!(
                "Line {} is above the header, and was passed over: {}",
                title.line,
                row_excerpt(title.texts())
            )
        })
        .collect();
    let has_header = match file.settings.header {
        Some(header) => header != Header::Absent,
        None => has_header(file, titles, row, below)?,
    };
    if !has_header {
        notes.push("The file has no header, so its columns are numbered.".to_owned());
    }
    let names = if has_header {
        row.cells.clone()
    } else {
        vec![String::new(); row.cells.len()]
    };
    Ok(Layout {
        names,
        has_header,
        line: row.line,
        notes,
    })
}

fn has_header(
    file: &TableFile,
    titles: &[Sampled],
    row: &Sampled,
    below: &[Sampled],
) -> Result<bool, Error> {
    let line = row.line;
    let is_like_data = |title: &&Sampled| {
        title.filled() > 1
            && !title.cells[0].trim().ends_with(':')
            && !title.cells[0].starts_with('#')
    };
    if !row.follows_gap && titles.iter().filter(is_like_data).count() > MOST_ADJOINING_TITLES {
        let message = format!(
            "this row is wider than the rows above it, so the header is unclear; make the rows even or, if the column names are here, {}",
            file.setting(format!("header = {line}"))
        );
        return Err(file.error(Some(line), message));
    }
    match judge(row, below) {
        Verdict::Names | Verdict::Unknown => Ok(true),
        Verdict::Data if titles.is_empty() => Ok(false),
        Verdict::Data | Verdict::Doubtful => {
            let message = format!(
                "this row looks like data, and not like column names; put a row of names above it, or {}, or `true` if these are the names",
                file.setting("header = false")
            );
            Err(file.error(Some(line), message))
        }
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

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Nothing,
    Words,
    Number,
    Date,
}

impl Content {
    fn of(cell: &str) -> Self {
        if cell.is_empty() || is_missing_mark(cell) {
            Self::Nothing
        } else if dates::is_date(cell) {
            Self::Date
        } else if numbers::is_number(cell) || cell.bytes().all(|byte| byte.is_ascii_digit()) {
            Self::Number
        } else {
            Self::Words
        }
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(super) enum Verdict {
    Unknown,
    /// It is like the rows below it, in a way that names can be too.
    Doubtful,
    Names,
    Data,
}

/// Compares a row with those below it, column by column. The strongest sign decides.
pub(super) fn judge(row: &Sampled, below: &[Sampled]) -> Verdict {
    let below: Vec<_> = below
        .iter()
        .filter(|other| other.cells != row.cells)
        .collect();
    let numbers: Vec<_> = row
        .texts()
        .filter(|cell| Content::of(cell) == Content::Number)
        .collect();
    let is_series = is_series(&numbers) && (numbers.len() < row.cells.len() || is_year(numbers[0]));
    let column = |(index, cell): (usize, &str)| {
        let cells = below
            .iter()
            .filter_map(|row| row.cells.get(index))
            .map(|cell| cell.trim());
        let values: Vec<_> = cells
            .filter(|cell| Content::of(cell) != Content::Nothing)
            .collect();
        judge_cell(cell, &values, is_series)
    };
    row.texts()
        .enumerate()
        .map(column)
        .max()
        .unwrap_or(Verdict::Unknown)
}

fn judge_cell(cell: &str, below: &[&str], is_in_series: bool) -> Verdict {
    let mostly = |test: &dyn Fn(&str) -> bool| {
        2 * below.iter().filter(|value| test(value)).count() > below.len()
    };
    let is_over = |content| mostly(&|value| Content::of(value) == content);
    let is_address = |text: &str| {
        text.contains("://") || (text.contains('@') && text.contains('.') && !text.contains(' '))
    };
    let shape = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "0");
    let has_four_digits = |text: &&str| text.len() == 4 && text.parse::<u16>().is_ok();
    let is_doubtful = match Content::of(cell) {
        Content::Date if is_over(Content::Date) => return Verdict::Data,
        Content::Date if is_over(Content::Number) => return Verdict::Names,
        Content::Words if is_over(Content::Number) || is_over(Content::Date) => {
            return Verdict::Names;
        }
        Content::Date => below.is_empty(),
        Content::Number if is_in_series || is_over(Content::Words) => false,
        Content::Number => !is_year(cell) || below.iter().any(has_four_digits),
        Content::Words => {
            let is_code = cell.matches(|c: char| c.is_ascii_digit()).count() >= 3
                && mostly(&|value| shape(value) == shape(cell));
            is_code || is_address(cell) || (below.contains(&cell) && cell.len() > 1)
        }
        Content::Nothing => false,
    };
    if is_doubtful {
        Verdict::Doubtful
    } else {
        Verdict::Unknown
    }
}

pub(super) fn is_year(cell: &str) -> bool {
    cell.parse()
        .is_ok_and(|year: u16| (1800..=2200).contains(&year))
}

/// Numbers that name columns: years in order, or a count from 0 or 1.
fn is_series(numbers: &[&str]) -> bool {
    let are_years = numbers.iter().all(|cell| is_year(cell))
        && (numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b));
    let counts_from = |start: usize| {
        numbers
            .iter()
            .zip(start..)
            .all(|(cell, count)| cell.parse() == Ok(count))
    };
    numbers.len() >= 2 && (are_years || counts_from(0) || (counts_from(1) && numbers.len() >= 4))
}
