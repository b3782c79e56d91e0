use console::{Alignment, Term, measure_text_width, pad_str, truncate_str};
use toolwright_common::harmless;

const WIDEST_COLUMN: usize = 48;
const NARROWEST_LAST_COLUMN: usize = 24;
const GAP: &str = "  ";

/// Aligned columns, a row on each line. On a terminal, the last column is cut to fit.
pub(crate) fn render(head: &[impl AsRef<str>], rows: impl Iterator<Item = Vec<String>>) -> String {
    let one_line = |row: Vec<String>| {
        row.iter()
            .map(|cell| harmless(cell).replace(['\n', '\t'], " "))
            .collect()
    };
    let head: Vec<_> = head.iter().map(|name| name.as_ref().to_owned()).collect();
    let last = head.len().saturating_sub(1);
    let rows: Vec<Vec<String>> = [head].into_iter().chain(rows).map(one_line).collect();
    let widest = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| measure_text_width(cell))
            .max()
    };
    let widths: Vec<_> = (0..last)
        .map(|column| widest(column).unwrap_or(0).min(WIDEST_COLUMN))
        .collect();
    let used: usize = widths.iter().map(|width| width + GAP.len()).sum();
    let room = |(_, columns): (u16, u16)| {
        usize::from(columns)
            .saturating_sub(used)
            .max(NARROWEST_LAST_COLUMN)
    };
    let room = Term::stdout().size_checked().map_or(usize::MAX, room);
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .enumerate()
            .map(|(column, cell)| match widths.get(column) {
                Some(&width) if measure_text_width(cell) <= width => {
                    pad_str(cell, width, Alignment::Left, None)
                }
                Some(&width) => truncate_str(cell, width, "…"),
                None => truncate_str(cell, room, "…"),
            });
        cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
