//! Spreadsheets, JSON arrays, gzip and Parquet. The samples were written with xlwt and pyarrow.

use std::io::{Cursor, Write};

use proptest::prelude::*;
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};
use serde_json::json;
use toolwright_sql::{ErrorKind, TableFile};

use crate::files::read;

fn xlsx(fill: impl FnOnce(&mut Worksheet)) -> TableFile {
    let mut book = Workbook::new();
    fill(
        book.add_worksheet()
            .write_row(0, 0, ["region", "qty"])
            .unwrap(),
    );
    TableFile::from_bytes("sales.xlsx", book.save_to_buffer().unwrap())
}

fn ods(rows: &str) -> TableFile {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="Sales">{rows}</table:table></office:spreadsheet></office:body></office:document-content>"#
    );
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        ("content.xml", &content),
    ] {
        archive
            .start_file(name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    TableFile::from_bytes("sales.ods", archive.finish().unwrap().into_inner())
}

fn text_cell(text: &str, attributes: &str) -> String {
    format!(
        r#"<table:table-cell office:value-type="string" {attributes}><text:p>{text}</text:p></table:table-cell>"#
    )
}

fn ods_row(cells: [String; 2]) -> String {
    format!("<table:table-row>{}</table:table-row>", cells.concat())
}

#[tokio::test]
async fn excels_text_cells_are_read_as_a_csvs_are() {
    let file = xlsx(|sheet| {
        sheet
            .write_column(1, 0, ["00501", "10001", "20001"])
            .unwrap();
        sheet.write(1, 1, 9).unwrap().write(2, 1, " 10 ").unwrap();
        sheet
            .write_formula(3, 1, Formula::new("NA()").set_result("#N/A"))
            .unwrap();
    });
    assert_eq!(
        read(file).await.unwrap()["rows"],
        json!([["00501", 9], ["10001", 10], ["20001", null]])
    );
}

#[tokio::test]
async fn a_merged_label_is_filled_down_and_a_merged_amount_is_refused() {
    let labels = xlsx(|sheet| {
        sheet
            .merge_range(1, 0, 2, 0, "North", &Format::new())
            .unwrap();
        sheet.write_column(1, 1, [1, 2, 4]).unwrap();
    });
    assert_eq!(
        read(labels).await.unwrap()["rows"],
        json!([["North", 1], ["North", 2], [null, 4]])
    );
    let amounts = xlsx(|sheet| {
        sheet.write_column(1, 0, ["North", "South"]).unwrap();
        sheet.merge_range(1, 1, 2, 1, "30", &Format::new()).unwrap();
    });
    assert!(
        read(amounts)
            .await
            .unwrap_err()
            .to_string()
            .starts_with("sales.xlsx:2: `30` is in a cell of `qty` that is merged")
    );
}

#[tokio::test]
async fn a_formula_needs_its_saved_value() {
    let with = |formula: Formula| {
        xlsx(|sheet| {
            sheet
                .write(1, 0, "North")
                .unwrap()
                .write_formula(1, 1, formula)
                .unwrap();
        })
    };
    assert_eq!(
        read(with(Formula::new("1+2").set_result("3")))
            .await
            .unwrap()["rows"],
        json!([["North", 3]])
    );
    let header = ods_row([text_cell("region", ""), text_cell("qty", "")]);
    let unsaved = ods(&(header
        + &ods_row([
            text_cell("North", ""),
            r#"<table:table-cell table:formula="of:=1+2"/>"#.to_owned(),
        ])));
    for file in [with(Formula::new("1+2")), unsaved] {
        assert!(
            read(file)
                .await
                .unwrap_err()
                .to_string()
                .contains(":2: a formula here has no saved value")
        );
    }
}

#[tokio::test]
async fn ods_and_xls_are_read_like_xlsx() {
    let number = |value: u8| {
        format!(r#"<table:table-cell office:value-type="float" office:value="{value}"/>"#)
    };
    let rows = [
        ods_row([text_cell("region", ""), text_cell("qty", "")]),
        ods_row([text_cell("North", r#"table:number-rows-spanned="2""#), number(1)]),
        ods_row(["<table:covered-table-cell/>".to_owned(), number(2)]),
        r#"<table:table-row table:number-rows-repeated="1048000"><table:table-cell table:number-columns-repeated="16384"/></table:table-row>"#.to_owned(),
    ];
    assert_eq!(
        read(ods(&rows.concat())).await.unwrap()["rows"],
        json!([["North", 1], ["North", 2]])
    );
    let repeated = format!(
        r#"<table:table-row table:number-rows-repeated="1000000">{}</table:table-row>"#,
        text_cell("x", r#"table:number-columns-repeated="99""#)
    );
    assert!(
        read(ods(&repeated))
            .await
            .unwrap_err()
            .to_string()
            .contains("over 10 million cells")
    );
    assert_eq!(
        read("tests/samples/teas.xls".into()).await.unwrap()["rows"],
        json!([
            ["Japan", "Sencha", 12, "2024-05-17"],
            ["Japan", "Matcha", null, "2024-05-02"],
            ["India", "Assam", 3, "2024-06-30"]
        ])
    );
}

#[tokio::test]
async fn parquet_keeps_its_types() {
    assert_eq!(
        read("tests/samples/teas.parquet".into()).await.unwrap()["rows"],
        json!([
            [
                "00501",
                12,
                2.0,
                4.5,
                "2024-05-17",
                "2024-05-17 09:30:00",
                r#"["green","loose"]"#,
                true
            ],
            [null, null, null, -0.05, null, null, "[]", false]
        ])
    );
}

#[tokio::test]
async fn a_json_array_and_gzip_are_read() {
    let array = "[\n {\"n\": 1, \"m\": \"NA\"},\n {\"m\": 2.5,\n  \"n\": 2}\n]";
    let want = json!({"columns": ["n", "m"], "rows": [[1, null], [2, 2.5]]});
    assert_eq!(
        read(TableFile::from_bytes("a.json", array)).await.unwrap(),
        want
    );
    for (name, text) in [("a.JSON.GZ", array), ("a.csv.gz", "n,m\n1,NA\n2,2.5")] {
        let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packed.write_all(text.as_bytes()).unwrap();
        let packed = packed.finish().unwrap();
        assert_eq!(
            read(TableFile::from_bytes(name, packed.clone()))
                .await
                .unwrap(),
            want
        );
        assert!(
            read(TableFile::from_bytes(name, &packed[..packed.len() - 9]))
                .await
                .is_err()
        );
    }
    let refused = read(TableFile::from_bytes("a.json", "[\n{\"n\": 1},\n7]"))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        refused.starts_with("a.json:3: this is not one JSON object"),
        "{refused}"
    );
}

#[test]
fn a_damaged_file_loads_or_is_refused() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for name in ["teas.xls", "teas.parquet"] {
        let bytes = std::fs::read(format!("tests/samples/{name}")).unwrap();
        let held = test_support::runner(150).run(
            &prop::collection::vec((0..bytes.len(), any::<u8>()), 1..4),
            |changes| {
                let mut damaged = bytes.clone();
                changes
                    .into_iter()
                    .for_each(|(at, byte)| damaged[at] = byte);
                let read = runtime.block_on(read(TableFile::from_bytes(name, damaged)));
                prop_assert!(
                    read.as_ref()
                        .err()
                        .is_none_or(|error| error.kind() == ErrorKind::File),
                    "{:?}",
                    read
                );
                Ok(())
            },
        );
        held.unwrap();
    }
}
