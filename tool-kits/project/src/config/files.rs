//! `[files."PATTERN"]`, and copying a file into `database`.

use std::io;
use std::path::Path;

use toolwright_common::file::private_options;
use toolwright_common::location::Location;
use toolwright_sql::{Database, TableFile};

use super::Config;
use super::keys::FileSettings;
use super::values::Header;
use crate::error::{Error, ErrorKind, Result};
use crate::parts::tables::failure;
use crate::patterns::Pattern;

impl Config {
    /// Copies a table file into `database`, where it can be written to, and gives the names of the new tables.
    ///
    /// The path is relative to the folder, and its settings under `[files]` apply. An SQLite file is made if there is none.
    ///
    /// # Errors
    ///
    /// `database` is not set or cannot be written to, the file cannot be loaded, or a table's name is taken.
    pub async fn import(&self, file: impl AsRef<Path>, table: Option<&str>) -> Result<Vec<String>> {
        let Some(setting) = &self.keys.database else {
            let message = format!(
                "there is no database to import into; set `database` in {}, as in `database = \"sqlite:app.db\"`",
                self.file.display()
            );
            return Err(Error::new(ErrorKind::Config, message));
        };
        let location = self.location(setting)?;
        if let Ok(Location::Sqlite(path)) = Location::parse(&location) {
            match private_options().write(true).create_new(true).open(path) {
                Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
                    return Err(self.error(
                        setting.span(),
                        format!("{} cannot be made: {cause}", path.display()),
                    ));
                }
                _ => {}
            }
        }
        let database = Database::open(&location)
            .await
            .map_err(|cause| self.error_of(setting.span(), ErrorKind::Unavailable, cause))?;
        database
            .import(self.table_file(&self.relative(file.as_ref())), table)
            .await
            .map_err(failure)
    }

    /// Whether `tables` names this file.
    pub fn has_table_file(&self, file: impl AsRef<Path>) -> bool {
        let file = self.relative(file.as_ref());
        let mut patterns = self
            .keys
            .tables
            .iter()
            .flat_map(|patterns| patterns.get_ref());
        patterns.any(|text| Pattern::new(self.folder(), text.get_ref()).takes(&file))
    }

    fn relative(&self, file: &Path) -> std::path::PathBuf {
        let folder = std::path::absolute(Path::new(".").join(self.folder())).unwrap_or_default();
        file.strip_prefix(folder)
            .or(file.strip_prefix("."))
            .unwrap_or(file)
            .to_owned()
    }

    /// Every pattern that takes the file applies. Where two disagree, the one with more plain characters wins.
    pub(crate) fn table_file(&self, path: &Path) -> TableFile {
        let mut matching: Vec<_> = self
            .keys
            .files
            .iter()
            .filter(|(text, _)| Pattern::new(self.folder(), text.get_ref()).takes(path))
            .collect();
        matching.sort_by_key(|(text, _)| text.get_ref().replace(['*', '?'], "").len());
        let general = FileSettings {
            day_first: self.keys.day_first,
            decimal_comma: self.keys.decimal_comma,
            ..FileSettings::default()
        };
        let mut file = general.applied_to(TableFile::new(path).in_folder(self.folder()));
        for (_, settings) in matching {
            file = settings.applied_to(file);
        }
        file
    }

    /// A misspelt path would leave a file to be read without its settings.
    pub(crate) fn unused_file_settings(&self) -> Vec<Error> {
        let finds_nothing = |text: &str| {
            !Pattern::new(self.folder(), text)
                .find(|_| true)
                .is_ok_and(|found| !found.is_empty())
        };
        let unused = self
            .keys
            .files
            .keys()
            .filter(|text| finds_nothing(text.get_ref()));
        unused
            .map(|text| {
                self.error(
                    text.span(),
                    format!("`{text}` names no file; check the path, which starts at the folder"),
                )
            })
            .collect()
    }
}

impl FileSettings {
    fn applied_to(&self, mut file: TableFile) -> TableFile {
        if let Some(encoding) = &self.encoding {
            file = file.with_encoding(encoding);
        }
        if let Some(delimiter) = self.delimiter {
            file = file.with_delimiter(delimiter.0);
        }
        match self.header {
            Some(Header::IsPresent(has_header)) => file = file.with_header(has_header),
            Some(Header::Line(line)) => file = file.with_header_line(line),
            None => {}
        }
        if let Some(marks) = &self.missing {
            file = file.with_missing(marks.iter().map(|mark| &mark.0));
        }
        for (column, &column_type) in &self.types {
            file = file.with_type(column, column_type);
        }
        if let Some(day_first) = self.day_first {
            file = file.with_day_first(day_first);
        }
        if let Some(decimal_comma) = self.decimal_comma {
            file = file.with_decimal_comma(decimal_comma);
        }
        file
    }
}
