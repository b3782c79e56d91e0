//! What reading a file found out, beyond its rows.

use serde::{Deserialize, Serialize};

use super::TableFile;
use super::evidence::{Evidence, Sample};
use super::kind::{Conventions, Kind};
use super::table_file::toml_string;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableFacts {
    pub(crate) name: String,
    /// What was passed over.
    pub(crate) notes: Vec<String>,
    pub(crate) columns: Vec<ColumnFacts>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ColumnFacts {
    pub(crate) name: String,
    pub(crate) description: Option<String>,
    pub(crate) mixed: Option<Mixed>,
}

/// Why a column that is mostly numbers or dates had to stay text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Mixed {
    /// The file, the line and the cell.
    pub(crate) cause: String,
    /// The setting that resolves it.
    pub(crate) advice: String,
    /// The length of its values, if they all have one shape as postal codes do. Their order as text is then right.
    pub(crate) order_width: Option<usize>,
}

impl ColumnFacts {
    /// `unit` is what a row of units says of it.
    pub(super) fn new(
        file: &TableFile,
        name: String,
        kind: Kind,
        column: &Evidence,
        conventions: &Conventions<'_>,
        unit: Option<&str>,
    ) -> Self {
        let is_text = matches!(kind, Kind::Text);
        let mixed = if is_text {
            Mixed::find(file, &name, column)
        } else {
            None
        };
        let own_unit = column
            .figures
            .unit
            .as_deref()
            .filter(|_| matches!(kind, Kind::Integer(_) | Kind::Decimal(_)));
        let mut sentences = Vec::from_iter(own_unit.or(unit).map(|unit| format!("In {unit}.")));
        sentences.extend(
            mixed
                .as_ref()
                .map(|mixed| format!("It is text: {}.", mixed.cause)),
        );
        for (mark, count) in &column.marks {
            let cells = if *count == 1 {
                "1 cell".to_owned()
            } else {
                format!("{count} cells")
            };
            if !is_text {
                sentences.push(format!("`{mark}` is read as null ({cells})."));
            } else if conventions.means_missing(mark) {
                sentences.push(format!(
                    "`{mark}` is text here ({cells}), though it may mean that there is no value."
                ));
            }
        }
        Self {
            name,
            description: (!sentences.is_empty()).then(|| sentences.join(" ")),
            mixed,
        }
    }
}

impl Mixed {
    fn find(file: &TableFile, name: &str, column: &Evidence) -> Option<Self> {
        let is_dates = column.dates.alike > column.numbers.alike;
        let readings = if is_dates {
            &column.dates
        } else {
            &column.numbers
        };
        if column.declared.is_some() || 2 * readings.alike < column.values {
            return None;
        }
        let Sample { text, line } = readings
            .odd
            .as_ref()
            .or(column.figures.long_whole.as_ref())
            .or(column.first.as_ref())?;
        let what = if is_dates { "date" } else { "number" };
        let types = |kind: &str| format!("types = {{ {} = \"{kind}\" }}", toml_string(name));
        let advice = if readings.alike == column.values && !is_dates {
            format!(
                "To read the column as numbers, {}; to compare it as text, make that \"text\"",
                file.setting(types("number"))
            )
        } else {
            let missing = file.setting(format!("missing = [{}]", toml_string(text)));
            format!(
                "If the cell means that there is no value, {missing}; to compare the column as text, set `{}`",
                types("text")
            )
        };
        Some(Self {
            cause: format!(
                "{} has `{text}`, which is not read as a {what} like the others",
                file.place(Some(*line))
            ),
            advice,
            order_width: (!is_dates && !column.shapes_differ && !text.contains(['-', '(', '−']))
                .then_some(text.len()),
        })
    }
}
