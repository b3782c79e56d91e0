//! `.xls` and `.ods`, whose readers hold each sheet in memory as a grid.

use calamine::{Data, DataRef, Ods, Range, Reader, Xls, XlsOptions};

use super::{Book, Cells, Contents, EachCell, damaged, last_rows, ods, spelt};
use crate::Error;
use crate::files::{Form, OwnedCell, TableFile};

/// Counted over the rectangle that a sheet's cells span.
pub(super) const MOST_CELLS: usize = 10_000_000;

pub(super) fn read_xls(file: &TableFile) -> Result<Book, Error> {
    let mut options = XlsOptions::default();
    options.max_cells = MOST_CELLS;
    let mut book =
        Xls::new_with_options(file.open()?, options).map_err(|cause| damaged(file, cause))?;
    let sheets = book.sheets_metadata().to_vec();
    Book::new(file, &sheets, |title| {
        let merges = book
            .merge_cells_by_sheet_name(title)
            .map_err(|cause| damaged(file, cause))?;
        let cells = book
            .worksheet_range(title)
            .map_err(|cause| damaged(file, cause))?;
        Ok(Contents {
            title: title.to_owned(),
            cells: Box::new(cells),
            merges: last_rows(merges),
        })
    })
}

pub(super) fn read_ods(file: &TableFile) -> Result<Book, Error> {
    let mut merges = ods::check(file)?;
    let mut book = Ods::new(file.open()?).map_err(|cause| damaged(file, cause))?;
    let sheets = book.sheets_metadata().to_vec();
    Book::new(file, &sheets, |title| {
        let cells = book
            .worksheet_range(title)
            .map_err(|cause| damaged(file, cause))?;
        let index = sheets.iter().position(|sheet| sheet.name == title);
        let merges = index
            .and_then(|index| merges.get_mut(index))
            .map(std::mem::take);
        Ok(Contents {
            title: title.to_owned(),
            cells: Box::new(cells),
            merges: merges.unwrap_or_default(),
        })
    })
}

impl Cells for Range<Data> {
    fn each(&self, each: EachCell<'_>) -> Result<(), Error> {
        let (top, left) = self.start().unwrap_or_default();
        for (row, column, value) in self.used_cells() {
            if !each((top + row as u32, left + column as u32), cell(value))? {
                break;
            }
        }
        Ok(())
    }
}

fn cell(value: &Data) -> OwnedCell {
    match value {
        Data::Int(number) => spelt(&DataRef::Int(*number)),
        Data::Float(number) => spelt(&DataRef::Float(*number)),
        Data::Bool(flag) => spelt(&DataRef::Bool(*flag)),
        Data::DateTime(time) => spelt(&DataRef::DateTime(*time)),
        Data::String(text) => (text.clone(), Form::Free),
        other => (other.to_string(), Form::String),
    }
}
