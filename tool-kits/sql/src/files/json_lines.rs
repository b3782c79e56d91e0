//! JSON Lines: an object on each line. Its keys are columns, and a nested value is kept as its JSON.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};

use indexmap::{IndexMap, IndexSet};
use serde_json::value::RawValue;

use super::{EachRow, Form, MOST_COLUMNS, MOST_ROW_BYTES, Sheet, TableFile};
use crate::Error;

pub(super) struct JsonLines(pub(super) TableFile);

impl Sheet for JsonLines {
    fn scan(&self, each: EachRow<'_>) -> Result<Vec<String>, Error> {
        let file = &self.0;
        let mut names = IndexSet::<String>::new();
        let mut text = String::new();
        let mut reader = BufReader::new(file.open_text()?);
        for line in 1.. {
            text.clear();
            match reader
                .by_ref()
                .take(MOST_ROW_BYTES as u64)
                .read_line(&mut text)
                .map_err(|cause| file.error(Some(line), cause))?
            {
                0 => break,
                MOST_ROW_BYTES => {
                    return Err(file.error(
                        Some(line),
                        format!("this line is over {} MiB", MOST_ROW_BYTES >> 20),
                    ));
                }
                _ if text.trim().is_empty() => continue,
                _ => {}
            }
            let broken = |cause: serde_json::Error| {
                file.error(
                    Some(line),
                    format!(
                        "this line is not one JSON object (see column {})",
                        cause.column()
                    ),
                )
            };
            let members: IndexMap<String, &RawValue> =
                serde_json::from_str(&text).map_err(broken)?;
            let mut cells = vec![(Cow::Borrowed(""), Form::Free); names.len()];
            for (name, value) in members {
                let (column, _) = names.insert_full(name);
                if column == MOST_COLUMNS {
                    return Err(super::too_wide(file, line));
                }
                cells.resize(names.len(), (Cow::Borrowed(""), Form::Free));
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
            each(line, &mut cells.iter().map(|(text, form)| (&**text, *form)))?;
        }
        Ok(names.into_iter().collect())
    }
}
