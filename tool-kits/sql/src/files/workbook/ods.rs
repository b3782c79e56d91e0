//! What calamine does not tell of an `.ods` file: its merged cells, formulas with no value, and its size once repeated
//! cells are written out.

use std::collections::HashMap;
use std::io::BufReader;

use quick_xml::events::{BytesStart, Event};

use super::grid::MOST_CELLS;
use super::{Position, damaged, unsaved_formula};
use crate::Error;
use crate::files::TableFile;

const MOST_TEXT_BYTES: u64 = 512 << 20;

#[derive(Default)]
struct Outline {
    /// Of each sheet.
    merges: Vec<HashMap<Position, u32>>,
    row: u32,
    row_repeats: u32,
    column: u32,
    /// How many cells the current one stands for.
    copies: u64,
    width: u32,
    /// The cells that the current sheet spans, and those of the sheets before it.
    area: u64,
    earlier_area: u64,
    text_bytes: u64,
}

/// Gives each sheet's merged ranges.
pub(super) fn check(file: &TableFile) -> Result<Vec<HashMap<Position, u32>>, Error> {
    let mut archive = zip::ZipArchive::new(file.open()?).map_err(|cause| damaged(file, cause))?;
    let content = archive
        .by_name("content.xml")
        .map_err(|cause| damaged(file, cause))?;
    let mut reader = quick_xml::Reader::from_reader(BufReader::new(content));
    let mut outline = Outline::default();
    let mut buffer = Vec::new();
    loop {
        buffer.clear();
        match reader
            .read_event_into(&mut buffer)
            .map_err(|cause| damaged(file, cause))?
        {
            Event::Start(element) | Event::Empty(element) => outline.add(file, &element)?,
            Event::Text(text) => outline.add_text(text.trim().len() as u64),
            Event::Eof => return Ok(outline.merges),
            _ => {}
        }
        if outline.earlier_area.saturating_add(outline.area) > MOST_CELLS as u64
            || outline.text_bytes > MOST_TEXT_BYTES
        {
            return Err(file.error(
                None,
                "its sheets span over 10 million cells or 512 MiB of text; save it as .xlsx or CSV",
            ));
        }
    }
}

impl Outline {
    fn add(&mut self, file: &TableFile, element: &BytesStart<'_>) -> Result<(), Error> {
        match element.name().as_ref() {
            "table:table" => {
                let merges = std::mem::take(&mut self.merges);
                *self = Self {
                    merges,
                    earlier_area: self.earlier_area + self.area,
                    text_bytes: self.text_bytes,
                    ..Self::default()
                };
                self.merges.push(HashMap::new());
            }
            "table:table-row" => {
                self.row = self.row.saturating_add(self.row_repeats);
                self.row_repeats = count(element, "table:number-rows-repeated");
                self.column = 0;
            }
            "table:table-cell" | "table:covered-table-cell" => self.add_cell(file, element)?,
            "text:s" => self.add_text(count(element, "text:c").into()),
            _ => {}
        }
        Ok(())
    }

    fn add_cell(&mut self, file: &TableFile, cell: &BytesStart<'_>) -> Result<(), Error> {
        let position = (self.row, self.column);
        let repeats = count(cell, "table:number-columns-repeated");
        self.column = self.column.saturating_add(repeats);
        self.copies = u64::from(repeats) * u64::from(self.row_repeats);
        let has = |prefix: &str| {
            cell.attributes()
                .flatten()
                .any(|attribute| attribute.key.as_ref().starts_with(prefix))
        };
        let has_value = has("office:");
        if has("table:formula") && !has_value && !has("calcext:value-type") {
            return Err(unsaved_formula(file, position));
        }
        if has_value || has("table:formula") {
            self.width = self.width.max(self.column);
            self.area =
                u64::from(self.width) * u64::from(self.row.saturating_add(self.row_repeats));
            let own_text = ["office:string-value", "table:formula"]
                .map(|name| cell.try_get_attribute(name).ok().flatten());
            self.add_text(
                own_text
                    .iter()
                    .flatten()
                    .map(|attribute| attribute.value.len() as u64)
                    .sum(),
            );
        }
        if let (rows @ 2.., Some(merges)) = (
            count(cell, "table:number-rows-spanned"),
            self.merges.last_mut(),
        ) {
            merges.insert(position, self.row.saturating_add(rows - 1));
        }
        Ok(())
    }

    fn add_text(&mut self, bytes: u64) {
        self.text_bytes = self
            .text_bytes
            .saturating_add(bytes.saturating_mul(self.copies));
    }
}

fn count(element: &BytesStart<'_>, name: &str) -> u32 {
    match element.try_get_attribute(name) {
        Ok(Some(attribute)) => attribute.value.parse().unwrap_or(u32::MAX),
        _ => 1,
    }
}
