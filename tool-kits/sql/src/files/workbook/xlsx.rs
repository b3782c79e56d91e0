//! Excel's workbooks, a cell at a time: a sheet with one far cell would fill memory as a grid.

use std::io::Read;
use std::sync::{Arc, Mutex};

use calamine::{DataRef, Reader, Xlsx};
use toolwright_common::lock;

use super::{Book, Cells, Contents, EachCell, damaged, last_rows, spelt, unsaved_formula};
use crate::Error;
use crate::files::TableFile;
use crate::files::table_file::Source;

const MOST_SETTINGS_BYTES: u64 = 16 << 20;

struct Streamed {
    file: TableFile,
    book: Arc<Mutex<Xlsx<Box<dyn Source>>>>,
    title: String,
    is_uncalculated: bool,
}

pub(super) fn read(file: &TableFile) -> Result<Book, Error> {
    let book = Xlsx::new(file.open()?).map_err(|cause| damaged(file, cause))?;
    let sheets = book.sheets_metadata().to_vec();
    let book = Arc::new(Mutex::new(book));
    let is_uncalculated = asks_for_calculation(file).unwrap_or(false);
    Book::new(file, &sheets, |title| {
        let merges = lock(&book)
            .merge_cells_by_sheet_name(title)
            .map_err(|cause| damaged(file, cause))?;
        let cells = Streamed {
            file: file.clone(),
            book: book.clone(),
            title: title.to_owned(),
            is_uncalculated,
        };
        Ok(Contents {
            title: title.to_owned(),
            cells: Box::new(cells),
            merges: last_rows(merges),
        })
    })
}

/// Libraries that cannot calculate write 0 for each formula, and ask Excel to calculate as it opens the file.
fn asks_for_calculation(file: &TableFile) -> Option<bool> {
    let mut archive = zip::ZipArchive::new(file.open().ok()?).ok()?;
    let mut settings = String::new();
    archive
        .by_name("xl/workbook.xml")
        .ok()?
        .take(MOST_SETTINGS_BYTES)
        .read_to_string(&mut settings)
        .ok()?;
    Some(settings.contains("fullCalcOnLoad=\"1\""))
}

impl Cells for Streamed {
    fn each(&self, each: EachCell<'_>) -> Result<(), Error> {
        let file = &self.file;
        let mut book = lock(&self.book);
        let mut cells = book
            .worksheet_cells_reader(&self.title)
            .map_err(|cause| damaged(file, cause))?;
        let mut first_formula = None;
        let mut has_results = !self.is_uncalculated;
        while let Some(cell) = cells
            .next_cell_with_formula_metadata()
            .map_err(|cause| damaged(file, cause))?
        {
            if cell.formula.is_some() {
                first_formula.get_or_insert(cell.pos);
                has_results |= match &cell.value {
                    DataRef::Empty => return Err(unsaved_formula(file, cell.pos)),
                    DataRef::DateTime(time) => time.as_f64() != 0.0,
                    value => *value != DataRef::Float(0.0),
                };
            }
            if !each(cell.pos, spelt(&cell.value))? {
                return Ok(());
            }
        }
        match first_formula {
            Some(position) if !has_results => Err(unsaved_formula(file, position)),
            _ => Ok(()),
        }
    }
}
