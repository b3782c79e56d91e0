//! Files as people save them.

use proptest::prelude::*;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};
use test_support::runner;
use toolwright_sql::{Database, Error, TableFile};

const CLEAN: &str = "zip,region,price,sold,organic\n00501,NA,1234.5,2024-01-31,true\n10001,\"Asia, East\",3,2024-02-01,false\n20001,,,,\n";

fn clean() -> Value {
    json!({
        "columns": ["zip", "region", "price", "sold", "organic"],
        "rows": [["00501", "NA", 1234.5, "2024-01-31", true], ["10001", "Asia, East", 3.0, "2024-02-01", false], ["20001", null, null, null, null]],
    })
}

pub(crate) async fn read(file: TableFile) -> Result<Value, Error> {
    let database = Database::temporary()?;
    let name = toolwright_sql::quote_name(&database.load(file).await?[0]);
    Ok(serde_json::to_value(database.query(format!("SELECT * FROM {name}")).await?).unwrap())
}

pub(crate) fn csv(text: impl Into<Vec<u8>>) -> TableFile {
    TableFile::from_bytes("teas.csv", text)
}

pub(crate) async fn column(values: &[&str]) -> Value {
    let lines: String = values
        .iter()
        .map(|value| format!("x,\"{value}\"\n"))
        .collect();
    read(csv(format!("a,b\n{lines}"))).await.unwrap()["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[1].clone())
        .collect()
}

#[tokio::test]
async fn every_way_of_saving_gives_the_same_table() {
    let separated = |by: &str| {
        CLEAN
            .replace(',', by)
            .replace(&format!("Asia{by}"), "Asia,")
    };
    let german = separated(";")
        .replace("1234.5", "1.234,50")
        .replace("2024-01-31", "31.01.2024")
        .replace("2024-02-01", "1.2.2024");
    let utf16: Vec<u8> = format!("\u{feff}{}", separated("\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let texts = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}").replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n,,,,\n"),
        CLEAN.replace('\n', ",,\n"),
        CLEAN
            .replace("true", " TRUE ")
            .replace("region", " region "),
        CLEAN
            .replace("1234.5", "\"1,234.50\"")
            .replace("2024-01-31", "1/31/2024")
            .replace("2024-02-01", "2/1/24"),
        CLEAN
            .replace("2024-01-31", "\"Jan 31, 2024\"")
            .replace("2024-02-01", "01-Feb-2024 00:00"),
        format!("Teas\n{CLEAN}"),
        format!("Teas, by region\nExported:,2024-03-01,,,\n,,,,\n{CLEAN}"),
        format!("Teas,by,region,,\n\n{CLEAN}"),
        format!("{CLEAN}Total:,,1237.5,,\n\n"),
        format!("{german}Summe;;1.237,50;;\n"),
        format!("sep=|\n{}", separated("|")),
        format!("Tee, nach Region\n\n{german}"),
        german,
    ];
    for bytes in texts.into_iter().map(String::into_bytes).chain([utf16]) {
        assert_eq!(
            read(csv(bytes.clone()))
                .await
                .map_err(|error| error.to_string()),
            Ok(clean()),
            "{}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[tokio::test]
async fn a_row_named_total_is_data_unless_it_is_last_and_adds_up() {
    for rows in [
        "Shell,2\nBP,3\nTotal,4\n",
        "Shell,2\nBP,3\nTotal,5\nEni,1\n",
        "Shell,2\nTotal,2\n",
    ] {
        let table = read(csv(format!("company,wells\n{rows}"))).await.unwrap();
        assert_eq!(
            table["rows"].as_array().unwrap().len(),
            rows.lines().count(),
            "{rows}"
        );
    }
}

#[tokio::test]
async fn json_lines_and_workbooks_give_it_too() {
    let lines = r#"{"zip": "00501", "region": "NA", "price": 1234.5, "sold": "2024-01-31", "organic": true}

        {"organic": false, "zip": "10001", "region": "Asia, East", "price": 3, "sold": "2024-02-01"}
        {"zip": "20001", "price": null}"#;
    assert_eq!(
        read(TableFile::from_bytes("teas.JSONL", lines))
            .await
            .unwrap(),
        clean()
    );

    let mut book = Workbook::new();
    let day = Format::new().set_num_format("d/m/yyyy");
    let sheet = book.add_worksheet().set_name("In stock").unwrap();
    sheet
        .write(0, 1, "Teas")
        .unwrap()
        .write_row(2, 1, ["zip", "region", "price", "sold", "organic"])
        .unwrap()
        .write(9, 1, "20001")
        .unwrap();
    for (row, texts, price, sold, organic) in [
        (3, ["00501", "NA"], 1234.5, "2024-01-31", true),
        (5, ["10001", "Asia, East"], 3.0, "2024-02-01", false),
    ] {
        sheet
            .write_row(row, 1, texts)
            .unwrap()
            .write(row, 3, price)
            .unwrap()
            .write(row, 5, organic)
            .unwrap();
        sheet
            .write_with_format(row, 4, ExcelDateTime::parse_from_str(sold).unwrap(), &day)
            .unwrap();
    }
    book.add_worksheet();
    assert_eq!(
        read(TableFile::from_bytes(
            "teas.xlsx",
            book.save_to_buffer().unwrap()
        ))
        .await
        .unwrap(),
        clean()
    );

    book.add_worksheet()
        .set_name("Far")
        .unwrap()
        .write(0, 0, "note")
        .unwrap()
        .write(1_000_000, 900, "here")
        .unwrap();
    let database = Database::temporary().unwrap();
    let names = database
        .load(TableFile::from_bytes(
            "teas.xlsx",
            book.save_to_buffer().unwrap(),
        ))
        .await;
    assert_eq!(names.unwrap(), ["teas_In_stock", "teas_Far"]);
    assert!(
        database
            .query("SELECT * FROM teas")
            .await
            .unwrap_err()
            .to_string()
            .ends_with("each sheet: teas_In_stock, teas_Far")
    );
}

#[tokio::test]
async fn what_would_lose_something_stays_text() {
    for values in [
        ["+4917", "+4918"],
        ["12E4", "13E4"],
        ["12345678901234567890", "1"],
        ["0.12345678901234567890", "1"],
        ["1.2.10", "1.2.11"],
        ["2024-02-30", "2024-02-01"],
        ["13/01/2024", "01/13/2024"],
        ["2024-01-01 10:00Z", "2024-01-01 10:00"],
    ] {
        assert_eq!(column(&values).await, json!(values));
    }
    assert_eq!(
        column(&["9223372036854775807", "-0"]).await,
        json!([i64::MAX, 0])
    );
    assert_eq!(
        column(&["1 234,5", "−2", "1,5E-3"]).await,
        json!([1234.5, -2.0, 0.0015])
    );
    assert_eq!(
        column(&["2024-01-31T23:30:00-01:00", "2024-01-31T10:00:00.5Z"]).await,
        json!(["2024-02-01 00:30:00", "2024-01-31 10:00:00.5"])
    );
    assert_eq!(
        column(&["1/31/2024 12:05 AM", "1/2/2024 1:00 pm"]).await,
        json!(["2024-01-31 00:05:00", "2024-01-02 13:00:00"])
    );
    assert_eq!(
        read(csv("price\n1,5\n2,25")).await.unwrap(),
        json!({"columns": ["price"], "rows": [[1.5], [2.25]]})
    );
    assert_eq!(
        read(csv(",a,A\n0,x,y")).await.unwrap()["columns"],
        json!(["column_1", "a", "A_2"])
    );
}

#[tokio::test]
async fn what_has_two_readings_or_is_broken_is_named_with_its_line() {
    for (file, says) in [
        (
            csv("a,b\nx,01/01/2024\n\nx,01/02/2024"),
            "teas.csv:4: `01/02/2024` could have the day or the month first",
        ),
        (
            csv("a;b\r\nx;1,234"),
            "teas.csv:2: `1,234` could have decimals or thousands",
        ),
        (
            csv("Title\na,b,c\n\"x\ny\",2,3\n1,2\n4,5,6"),
            "teas.csv:5: this row has 2 cells, and the header on line 2 has 3",
        ),
        (
            csv("a,b\n1,2\n1,2,3\n4,5"),
            "teas.csv:3: this row has 3 cells",
        ),
        (
            csv("a,b\n1,2\n3,\"open\n4,5\n"),
            "teas.csv:3: a quote is opened here",
        ),
        (csv(*b"a,b\n1,caf\xe9\n"), "teas.csv:2: this is not UTF-8"),
        (csv("1,2,3\n4,5,6"), "teas.csv:1: this row looks like data"),
        (csv("\n\n"), "teas.csv: it is empty"),
        (
            csv(format!("a,b\n1,{}", "x".repeat(17 << 20))),
            "teas.csv:2: this row is over 16 MiB",
        ),
        (csv("name,".repeat(1001)), "more than 1000 columns"),
        (
            TableFile::from_bytes("teas.jsonl", "{}\n[1]"),
            "teas.jsonl:2: this is not one JSON object",
        ),
        (
            TableFile::from_bytes("teas.xlsx", "PK"),
            "teas.xlsx: it cannot be read as a workbook",
        ),
        (TableFile::from_bytes("teas.doc", ""), "save it as .csv"),
    ] {
        let said = read(file)
            .await
            .map_or_else(|error| error.to_string(), |table| table.to_string());
        assert!(said.contains(says), "no {says:?} in: {said:.300}");
    }
}

#[tokio::test]
async fn the_users_word_or_another_column_settles_a_reading() {
    let file = csv("a;b\n01/02/2024;1,234");
    assert_eq!(
        read(file.clone().with_day_first(true).with_decimal_comma(true))
            .await
            .unwrap()["rows"],
        json!([["2024-02-01", 1.234]])
    );
    assert_eq!(
        read(file.with_day_first(false).with_decimal_comma(false))
            .await
            .unwrap()["rows"],
        json!([["2024-01-02", 1234]])
    );
    assert_eq!(
        read(csv("a;b;c;d\n01/02/2024;1.234;13/02/2024;0,5"))
            .await
            .unwrap()["rows"],
        json!([["2024-02-01", 1234, "2024-02-13", 0.5]])
    );
}

#[test]
fn any_table_comes_back_and_no_text_panics() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let row = (r#"x[a-c,;|"\n\té ]{0,6}x"#, any::<i64>(), any::<f64>());
    let tables = (
        prop::collection::vec(row, 1..6),
        prop::sample::select(&[",", ";", "\t"][..]),
        any::<bool>(),
    );
    let held = runner(150).run(&tables, |(rows, by, is_from_windows)| {
        // With tabs on each of its lines, a quoted cell is also two rows of plain TSV.
        prop_assume!(
            by != "\t"
                || rows
                    .iter()
                    .all(|(text, ..)| !text.contains('\t') || !text.contains('\n'))
        );
        let spelt = |float: &f64| {
            format!("{float:e}").replace(
                'e',
                if format!("{float:e}").contains('.') {
                    "e"
                } else {
                    ".0e"
                },
            )
        };
        let line = |(text, whole, float): &(String, i64, f64)| {
            format!(
                "\"{}\"{by}{whole}{by}{}\n",
                text.replace('"', "\"\""),
                spelt(float)
            )
        };
        let text = format!("a{by}b{by}c\n{}", rows.iter().map(line).collect::<String>());
        let table = runtime
            .block_on(read(csv(if is_from_windows {
                text.replace('\n', "\r\n")
            } else {
                text
            })))
            .unwrap();
        prop_assert_eq!(&table["rows"], &json!(rows));
        Ok(())
    });
    held.unwrap();
    let noise = r#"(a|é|1|20|2024|[,;\t"\n\r/.:T +-]|Jan|PM|Z|e|−|’){0,40}"#;
    let held = runner(600).run(&noise, |text| {
        let read = runtime.block_on(read(csv(format!("a\n{text}"))));
        prop_assert!(
            read.as_ref()
                .err()
                .is_none_or(|error| error.kind() == toolwright_sql::ErrorKind::File
                    && !error.to_string().contains("damaged")),
            "{:?}",
            read
        );
        Ok(())
    });
    held.unwrap();
}
