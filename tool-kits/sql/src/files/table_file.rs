//! A file to load, with its settings.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use serde::Deserialize;

use super::Format;
use crate::{Error, ErrorKind};

/// A file may unpack to this many bytes, and to [`MOST_EXPANSION`] more for each of its own.
const LEAST_UNPACKED_BYTES: u64 = 1 << 30;
const MOST_EXPANSION: u64 = 100;

/// A file to [load](crate::Database::load): CSV, TSV, JSON, JSON Lines, a spreadsheet or Parquet, by its extension.
///
/// ```
/// use toolwright_sql::{ColumnType, TableFile};
///
/// let file = TableFile::new("data/cafes.csv")
///     .with_encoding("windows-1252")
///     .with_missing(["-999", "unknown"])
///     .with_type("zip", ColumnType::Text);
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct TableFile {
    pub(crate) path: PathBuf,
    folder: PathBuf,
    bytes: Option<Arc<[u8]>>,
    pub(crate) settings: Settings,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Settings {
    pub(super) encoding: Option<String>,
    pub(super) delimiter: Option<char>,
    pub(super) header: Option<Header>,
    pub(super) missing: Vec<String>,
    /// By the column's name in lower case.
    pub(super) types: BTreeMap<String, ColumnType>,
    pub(super) day_first: Option<bool>,
    pub(super) decimal_comma: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Header {
    Absent,
    Present,
    AtLine(u64),
}

/// The type that [`TableFile::with_type`] gives a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnType {
    /// Text, which is ordered and compared as text even if it looks like numbers.
    Text,
    /// Whole numbers, with or without zeros in front.
    Integer,
    /// Numbers with or without a fraction. SQLite keeps about 16 digits of each.
    Number,
    /// `true` and `false`, `yes` and `no`, their first letters, or `1` and `0`.
    Boolean,
    /// Dates, including `20240131` and Excel's count of days.
    Date,
    /// Dates with a time of day.
    Timestamp,
}

pub(super) trait Source: Read + Seek + Send {}

impl<T: Read + Seek + Send> Source for T {}

impl TableFile {
    /// The file at this path. Its stem becomes the table's name, with `_` for what is no letter or digit.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            folder: PathBuf::new(),
            bytes: None,
            settings: Settings::default(),
        }
    }

    /// A file that is in memory, such as an upload.
    pub fn from_bytes(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self {
            bytes: Some(bytes.into().into()),
            ..Self::new(name)
        }
    }

    /// Takes its path as relative to this folder, which messages leave out.
    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            ..self
        }
    }

    /// Names the encoding of text that is not Unicode, as a web page would: `windows-1252`, `shift_jis`, `gbk`.
    pub fn with_encoding(mut self, label: impl Into<String>) -> Self {
        self.settings.encoding = Some(label.into());
        self
    }

    /// Says which ASCII character stands between cells.
    pub fn with_delimiter(mut self, delimiter: char) -> Self {
        self.settings.delimiter = Some(delimiter);
        self
    }

    /// Says whether there is a row of column names. Without one, the columns are `column_1`, `column_2` and so on.
    pub fn with_header(mut self, has_header: bool) -> Self {
        self.settings.header = Some(if has_header {
            Header::Present
        } else {
            Header::Absent
        });
        self
    }

    /// Says on which line, counted from 1, the column names are. What is above it is passed over.
    pub fn with_header_line(mut self, line: u64) -> Self {
        self.settings.header = Some(Header::AtLine(line));
        self
    }

    /// Reads these texts as null in every column. The usual marks, such as `NA` among numbers, need no setting.
    pub fn with_missing(mut self, marks: impl IntoIterator<Item: Into<String>>) -> Self {
        self.settings.missing = marks.into_iter().map(Into::into).collect();
        self
    }

    /// Gives a column its type. A cell that does not fit is an error.
    pub fn with_type(mut self, column: &str, column_type: ColumnType) -> Self {
        self.settings
            .types
            .insert(column.to_lowercase(), column_type);
        self
    }

    /// Says whether `01/02/2024` is the first of February, for a file in which no date shows it.
    pub fn with_day_first(mut self, day_first: bool) -> Self {
        self.settings.day_first = Some(day_first);
        self
    }

    /// Says whether `1,234` is a little over one, for a file in which no number shows it.
    pub fn with_decimal_comma(mut self, decimal_comma: bool) -> Self {
        self.settings.decimal_comma = Some(decimal_comma);
        self
    }

    /// Whether a file of this name is of a kind that can be loaded.
    pub fn is_supported(name: impl AsRef<Path>) -> bool {
        let name = name.as_ref();
        Format::of(name).is_some() && super::split_name(name).1 != "txt"
    }

    /// Where it is on disk, unless it is in memory.
    pub(crate) fn location(&self) -> Option<PathBuf> {
        self.bytes.is_none().then(|| self.folder.join(&self.path))
    }

    #[cfg(feature = "parquet")]
    pub(super) fn bytes(&self) -> Option<Arc<[u8]>> {
        self.bytes.clone()
    }

    pub(super) fn open_on_disk(&self) -> Result<File, Error> {
        File::open(self.folder.join(&self.path)).map_err(|cause| self.io_error(None, cause))
    }

    pub(super) fn open(&self) -> Result<Box<dyn Source>, Error> {
        match &self.bytes {
            Some(bytes) => Ok(Box::new(Cursor::new(bytes.clone()))),
            None => Ok(Box::new(BufReader::new(self.open_on_disk()?))),
        }
    }

    /// As UTF-8. A byte-order mark outranks the setting.
    pub(super) fn open_text(&self) -> Result<impl Read + use<>, Error> {
        let known = |label: &String| {
            let unknown = || {
                self.error(None, format!("there is no encoding `{label}`; name one as a web page would, such as \"windows-1252\""))
            };
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown)
        };
        let encoding = self.settings.encoding.as_ref().map(known).transpose()?;
        let source: Box<dyn Read> = match super::is_gzip(&self.path) {
            true => Box::new(Limited {
                source: MultiGzDecoder::new(self.open()?),
                room: self.most_unpacked_bytes(),
            }),
            false => Box::new(self.open()?),
        };
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder
            .encoding(encoding.filter(|&encoding| encoding != UTF_8))
            .bom_override(true);
        Ok(decoder.utf8_passthru(true).strip_bom(true).build(source))
    }

    pub(super) fn most_unpacked_bytes(&self) -> u64 {
        let own_bytes = match &self.bytes {
            Some(bytes) => bytes.len() as u64,
            None => self
                .folder
                .join(&self.path)
                .metadata()
                .map_or(0, |file| file.len()),
        };
        LEAST_UNPACKED_BYTES + MOST_EXPANSION * own_bytes
    }

    /// `data/teas.csv:3`
    pub(crate) fn place(&self, line: Option<u64>) -> String {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line}", self.path.display())
    }

    pub(crate) fn error(&self, line: Option<u64>, message: impl Display) -> Error {
        Error::new(ErrorKind::File, format!("{}: {message}", self.place(line)))
    }

    pub(super) fn io_error(&self, line: Option<u64>, cause: io::Error) -> Error {
        self.error(line, &cause).with_source(cause)
    }

    /// Says where a line such as `header = false` goes.
    pub(super) fn setting(&self, line: impl Display) -> String {
        match self.bytes {
            Some(_) => format!("load it with the setting `{line}`"),
            None => format!(
                "add `{line}` under `[files.{}]`",
                toml_string(&self.path.to_string_lossy())
            ),
        }
    }

    pub(super) fn encoding_error(&self, line: u64) -> Error {
        let message = match &self.settings.encoding {
            Some(label) => format!(
                "this is not {label} text; correct the setting `encoding`, or save the file as UTF-8"
            ),
            None => format!(
                "this is not UTF-8 text; save the file as UTF-8, or name its encoding: {}",
                self.setting("encoding = \"windows-1252\"")
            ),
        };
        self.error(Some(line), message)
    }
}

/// JSON's escapes are TOML's too.
pub(super) fn toml_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub(super) const TOO_LARGE_UNPACKED: &str =
    "it unpacks to over 1 GiB, and over 100 times its size; save it as plain CSV";

struct Limited<R> {
    source: R,
    room: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.room = self
            .room
            .checked_sub(count as u64)
            .ok_or_else(|| io::Error::other(TOO_LARGE_UNPACKED))?;
        Ok(count)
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
