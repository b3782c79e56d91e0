//! Tables from files. A file is read twice, so that its size costs no memory: first to find each column's
//! type, and then to load it.

mod dates;
mod delimited;
mod header;
mod infer;
mod json_lines;
mod numbers;
mod totals;
mod workbook;

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{Engine, Error, ErrorKind, quote_name};
use infer::{Evidence, Kind};

const MOST_COLUMNS: usize = 1_000;
const MOST_ROW_BYTES: usize = 16 << 20;
/// PostgreSQL cuts a longer name.
const MOST_NAME_BYTES: usize = 63;

/// A file to [load](crate::Database::load): CSV, TSV, JSON Lines or an Excel workbook, by its extension.
#[derive(Clone)]
#[must_use]
pub struct TableFile {
    pub(crate) path: PathBuf,
    bytes: Option<Arc<[u8]>>,
    day_first: Option<bool>,
    decimal_comma: Option<bool>,
}

impl TableFile {
    /// The file at this path. Its stem becomes the table's name, with `_` for what is no letter or digit.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            bytes: None,
            day_first: None,
            decimal_comma: None,
        }
    }

    /// A file that is in memory, such as an upload.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: Some(bytes.into().into()),
            ..Self::new(name)
        }
    }

    /// Says whether `01/02/2024` is the first of February, for a file in which no date shows it.
    pub fn with_day_first(self, day_first: bool) -> Self {
        Self {
            day_first: Some(day_first),
            ..self
        }
    }

    /// Says whether `1,234` is a little over one, for a file in which no number shows it.
    pub fn with_decimal_comma(self, decimal_comma: bool) -> Self {
        Self {
            decimal_comma: Some(decimal_comma),
            ..self
        }
    }

    /// Whether a file of this name is of a kind that can be loaded.
    pub fn is_supported(name: impl AsRef<Path>) -> bool {
        matches!(
            &*extension(name.as_ref()),
            "csv" | "tsv" | "jsonl" | "ndjson" | "xlsx" | "xlsm"
        )
    }

    fn open(&self) -> Result<Box<dyn Source>, Error> {
        match &self.bytes {
            Some(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            None => Ok(Box::new(io::BufReader::new(
                File::open(&self.path)
                    .map_err(|cause| self.error(None, &cause).with_source(cause))?,
            ))),
        }
    }

    /// As UTF-8, from UTF-16 if a byte-order mark says so.
    fn open_text(&self) -> Result<impl Read + use<>, Error> {
        Ok(DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(self.open()?))
    }

    pub(crate) fn error(&self, line: Option<u64>, message: impl Display) -> Error {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        Error::new(
            ErrorKind::File,
            format!("{}{line}: {message}", self.path.display()),
        )
    }
}

impl<P: AsRef<Path>> From<P> for TableFile {
    fn from(path: P) -> Self {
        Self::new(path.as_ref())
    }
}

impl fmt::Debug for TableFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TableFile").field(&self.path).finish()
    }
}

trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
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

type Cells<'a, 'b> = &'a mut dyn Iterator<Item = (&'b str, Form)>;
type EachRow<'a> = &'a mut dyn FnMut(u64, Cells<'_, '_>) -> Result<(), Error>;

/// One table's rows.
trait Sheet: Send {
    /// Hands over each row below the header with its line, and gives the header. A row may be shorter than that.
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error>;

    /// Whether `1.234` is a little over one, unless other numbers say otherwise.
    fn suggests_decimal_point(&self) -> bool {
        true
    }
}

/// A cell on its way into the database.
pub(crate) enum Datum<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Decimal(&'a str),
    Text(&'a str),
}

/// A table that has been read once, and can be loaded.
pub(crate) struct Plan {
    pub(crate) name: String,
    sheet: Box<dyn Sheet>,
    /// One for each of the sheet's. A column with neither a name nor a value is left out.
    columns: Vec<Option<(String, Kind)>>,
    width: usize,
    line_of_totals: Option<u64>,
}

pub(crate) fn plan(file: &TableFile) -> Result<Vec<Plan>, Error> {
    let stem = file.path.file_stem().unwrap_or_default().to_string_lossy();
    let sheets: Vec<(String, Box<dyn Sheet>)> = match &*extension(&file.path) {
        "csv" | "tsv" | "txt" => {
            vec![(String::new(), Box::new(delimited::Delimited::sniff(file)?))]
        }
        "jsonl" | "ndjson" => vec![(String::new(), Box::new(json_lines::JsonLines(file.clone())))],
        "xlsx" | "xlsm" => workbook::sheets(file)?,
        _ => {
            return Err(file.error(
                None,
                "this kind of file is not read; save it as .csv, .tsv, .jsonl or .xlsx",
            ));
        }
    };
    let is_alone = sheets.len() == 1;
    let mut names = Vec::new();
    let plan = |(title, sheet): (String, _)| {
        let name = if is_alone {
            stem.to_string()
        } else {
            format!("{stem}_{title}")
        };
        let words: Vec<_> = name
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .collect();
        let name = distinct(
            if words.is_empty() {
                "file".to_owned()
            } else {
                words.join("_")
            },
            &mut names,
        );
        Plan::new(file, name, sheet)
    };
    sheets.into_iter().map(plan).collect()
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

impl Plan {
    fn new(file: &TableFile, name: String, sheet: Box<dyn Sheet>) -> Result<Self, Error> {
        let mut evidence = Vec::<Evidence>::new();
        let mut held = None::<totals::Candidate>;
        let mut weigh = |line, cells: Cells<'_, '_>| {
            for (column, (text, form)) in cells.enumerate() {
                if column == evidence.len() {
                    evidence.push(Evidence::default());
                }
                if text.contains('\0') {
                    return Err(file.error(
                        Some(line),
                        "it has a NUL character; save the file as UTF-8 text",
                    ));
                }
                evidence[column].add(text.trim(), form, line);
            }
            Ok(())
        };
        let header = sheet.scan(&mut |line, cells| {
            held.take()
                .map_or(Ok(()), |row| weigh(row.line, &mut row.cells()))?;
            let mut cells = cells.peekable();
            if cells
                .peek()
                .is_some_and(|(first, _)| totals::is_label(first))
            {
                held = Some(totals::Candidate::new(line, &mut cells));
                return Ok(());
            }
            weigh(line, &mut cells)
        })?;
        let line_of_totals = match held {
            Some(row) if row.adds_up(&*sheet)? => Some(row.line),
            Some(row) => weigh(row.line, &mut row.cells()).map(|()| None)?,
            None => None,
        };
        evidence.resize_with(header.len(), Evidence::default);
        let kinds = infer::kinds(file, &evidence, sheet.suggests_decimal_point())?;
        let mut taken = Vec::new();
        let column = |(index, (name, kind)): (usize, (&String, Kind))| {
            let name = name
                .split(|c: char| c.is_whitespace() || c.is_control())
                .filter(|word| !word.is_empty())
                .collect::<Vec<_>>()
                .join(" ");
            let name = if name.is_empty() {
                evidence[index]
                    .has_values()
                    .then(|| format!("column_{}", index + 1))?
            } else {
                name
            };
            Some((distinct(name, &mut taken), kind))
        };
        let columns: Vec<_> = header.iter().zip(kinds).enumerate().map(column).collect();
        match taken.len() {
            0 => Err(file.error(
                None,
                "it is empty; a table needs at least a row of column names",
            )),
            width => Ok(Self {
                name,
                sheet,
                columns,
                width,
                line_of_totals,
            }),
        }
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn definitions(&self, engine: Engine) -> String {
        let definition = |(name, kind): &(String, Kind)| {
            format!("{} {}", quote_name(name), kind.declared(engine))
        };
        self.columns
            .iter()
            .flatten()
            .map(definition)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Hands over every cell with its column, row after row.
    pub(crate) fn each_datum(
        &self,
        each: &mut dyn FnMut(usize, Datum<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut buffer = String::new();
        let changed = |line| {
            Error::new(
                ErrorKind::File,
                format!(
                    "the file of `{}` changed at line {line} while it was loaded",
                    self.name
                ),
            )
        };
        self.sheet.scan(&mut |line, cells| {
            if self.line_of_totals == Some(line) {
                return Ok(());
            }
            let cells = self
                .columns
                .iter()
                .zip(cells.chain(std::iter::repeat(("", Form::Free))));
            for (column, (kind, (text, form))) in cells
                .filter_map(|(column, cell)| Some((column.as_ref()?.1, cell)))
                .enumerate()
            {
                each(
                    column,
                    kind.read(text, form, &mut buffer)
                        .ok_or_else(|| changed(line))?,
                )?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

fn too_wide(file: &TableFile, line: u64) -> Error {
    file.error(
        Some(line),
        format!("it has more than {MOST_COLUMNS} columns; split the table"),
    )
}
