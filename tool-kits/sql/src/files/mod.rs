//! Tables from files. A file is read twice, so that its size costs no memory: first to find each column's
//! type, and then to load it.

mod dates;
mod delimited;
mod evidence;
mod facts;
mod header;
mod json;
mod kind;
mod numbers;
#[cfg(feature = "parquet")]
mod parquet;
mod plan;
mod survey;
mod table_file;
mod totals;
mod units;
mod workbook;

use std::path::Path;

use crate::Error;
pub(crate) use facts::{ColumnFacts, TableFacts};
pub(crate) use plan::{Datum, Plan};
pub use table_file::{ColumnType, TableFile};

const MOST_COLUMNS: usize = 1_000;
const MOST_ROW_BYTES: usize = 16 << 20;
/// PostgreSQL cuts a longer name.
const MOST_NAME_BYTES: usize = 63;
const EMPTY: &str = "it is empty; a table needs at least a row of column names";

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Delimited,
    Json,
    Xlsx,
    Xls,
    Ods,
    Parquet,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        Some(match split_name(path).1.as_str() {
            "csv" | "tsv" | "txt" => Self::Delimited,
            "json" | "jsonl" | "ndjson" => Self::Json,
            _ if is_gzip(path) => return None,
            "xlsx" | "xlsm" => Self::Xlsx,
            "xls" => Self::Xls,
            "ods" => Self::Ods,
            "parquet" => Self::Parquet,
            _ => return None,
        })
    }
}

fn is_gzip(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

/// The stem, and the extension in lower case, before any `.gz`.
fn split_name(path: &Path) -> (String, String) {
    let path = if is_gzip(path) {
        &path.with_extension("")
    } else {
        path
    };
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    (
        stem.into_owned(),
        path.extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase(),
    )
}

/// How much a cell's own form says about its type.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Text that may spell anything.
    Free,
    /// Text in a format that has types, so at most a date.
    String,
    /// A number or a boolean, in JSON's spelling.
    Literal,
}

type Cell<'a> = (&'a str, Form);
type OwnedCell = (String, Form);

/// A row below the header. It may be shorter than that.
#[derive(Clone, Copy)]
struct Row<'a> {
    line: u64,
    /// The header, as far as it is known yet.
    names: &'a [String],
    cells: &'a [Cell<'a>],
}

type EachRow<'a> = &'a mut dyn FnMut(Row<'_>) -> Result<(), Error>;

fn borrowed(cells: &[OwnedCell]) -> Vec<Cell<'_>> {
    cells
        .iter()
        .map(|(text, form)| (text.as_str(), *form))
        .collect()
}

/// One table's rows.
trait Sheet: Send {
    /// Hands over each row, and gives the header.
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error>;

    /// What a scan has passed over.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether `1.234` is a little over one, unless other numbers say otherwise.
    fn suggests_decimal_point(&self) -> bool {
        true
    }
}

/// A sheet with its title, which only a workbook's have.
type Titled = (String, Box<dyn Sheet>);

/// Reads the file once, on another thread. `name` takes the place of its stem.
pub(crate) async fn plan(file: &TableFile, name: Option<&str>) -> Result<Vec<Plan>, Error> {
    let own = file.clone();
    let stem = name.map_or_else(|| split_name(&file.path).0, str::to_owned);
    let planning = tokio::task::spawn_blocking(move || plan_now(&own, &stem));
    planning
        .await
        .map_err(|_| file.error(None, "it is damaged, and cannot be read"))?
}

fn plan_now(file: &TableFile, stem: &str) -> Result<Vec<Plan>, Error> {
    let sheets = sheets(file)?;
    let is_alone = sheets.len() == 1;
    let mut names = Vec::new();
    let mut plans = Vec::new();
    for (title, sheet) in sheets {
        let name = table_name(&if is_alone {
            stem.to_owned()
        } else {
            format!("{stem}_{title}")
        });
        plans.push(
            Plan::new(file, distinct(name, &mut names), sheet)
                .map_err(|error| in_sheet(error, &title))?,
        );
    }
    Ok(plans)
}

fn sheets(file: &TableFile) -> Result<Vec<Titled>, Error> {
    let unknown = || {
        file.error(None, "this kind of file is not read; save it as .csv, .tsv, .json, .jsonl, .xlsx, .xls, .ods or .parquet")
    };
    let sheet: Box<dyn Sheet> = match Format::of(&file.path).ok_or_else(unknown)? {
        Format::Delimited => Box::new(delimited::Delimited::sniff(file)?),
        Format::Json => Box::new(json::Json(file.clone())),
        #[cfg(feature = "parquet")]
        Format::Parquet => Box::new(parquet::Parquet(file.clone())),
        #[cfg(not(feature = "parquet"))]
        Format::Parquet => return Err(file.error(None, "Parquet needs the feature `parquet`")),
        format => return workbook::sheets(file, format),
    };
    Ok(vec![(String::new(), sheet)])
}

fn in_sheet(error: Error, title: &str) -> Error {
    if title.is_empty() {
        error
    } else {
        Error::new(error.kind(), format!("{error} (sheet `{title}`)"))
    }
}

fn table_name(text: &str) -> String {
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "file".to_owned()
    } else {
        words.join("_")
    }
}

/// Whether the file would give a table of this name, if it could be read.
pub(crate) fn may_give(path: &Path, table: &str) -> bool {
    let own = distinct(table_name(&split_name(path).0), &mut Vec::new()).to_lowercase();
    let table = table.to_lowercase();
    let is_workbook = matches!(
        Format::of(path),
        Some(Format::Xlsx | Format::Xls | Format::Ods)
    );
    table == own || (is_workbook && table.starts_with(&format!("{own}_")))
}

/// SQLite tells no names apart by their case.
fn distinct(name: String, taken: &mut Vec<String>) -> String {
    let head = |most: usize| &name[..name.floor_char_boundary(most)];
    let copies = (2..).map(|copy| format!("{}_{copy}", head(MOST_NAME_BYTES - 5)));
    let mut candidates = [head(MOST_NAME_BYTES).to_owned()].into_iter().chain(copies);
    let name = candidates
        .find(|name| !taken.iter().any(|other| other.eq_ignore_ascii_case(name)))
        .unwrap_or_default();
    taken.push(name.clone());
    name
}

/// With one space between its words. It is `column_N` if there are none.
fn column_name(header: &str, index: usize) -> String {
    let words: Vec<_> = header
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        format!("column_{}", index + 1)
    } else {
        words.join(" ")
    }
}

/// The start of a cell or a row, for a message.
fn excerpt(text: &str) -> String {
    const MOST_CHARACTERS: usize = 120;
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn row_excerpt<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let filled: Vec<_> = cells
        .map(str::trim)
        .filter(|cell| !cell.is_empty())
        .collect();
    excerpt(&filled.join(", "))
}

fn too_wide(file: &TableFile, line: u64) -> Error {
    file.error(
        Some(line),
        format!("it has more than {MOST_COLUMNS} columns; split the table"),
    )
}
