//! What a cell's text means.

use serde_json::{Value, json};
use toolwright_sql::{ColumnType, Database, TableFile};

use crate::files::{column, csv, read};

pub(crate) async fn described(file: TableFile) -> Value {
    let database = Database::temporary().unwrap();
    database.load(file).await.unwrap();
    serde_json::to_value(&database.tables().await.unwrap()[0]).unwrap()
}

#[tokio::test]
async fn a_mark_is_null_among_numbers_and_dates_and_text_among_text() {
    for mark in [
        "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "None", "-", ".", "<NA>", "NaT",
        r"\N", "#DIV/0!",
    ] {
        assert_eq!(
            column(&[mark, "950", "4200"]).await,
            json!([null, 950, 4200]),
            "{mark}"
        );
        assert_eq!(
            column(&["1/25/2024", mark]).await,
            json!(["2024-01-25", null]),
            "{mark}"
        );
        assert_eq!(column(&["TRUE", mark]).await, json!([true, null]), "{mark}");
        assert_eq!(column(&["ZA", mark]).await, json!(["ZA", mark]), "{mark}");
    }
    assert_eq!(column(&["NA", "NA"]).await, json!(["NA", "NA"]));
    assert_eq!(
        read(csv("a,b\n1,NA\nNA,NA")).await.unwrap()["rows"],
        json!([[1, null], [null, null]])
    );
}

#[tokio::test]
async fn signs_units_and_long_floats_are_numbers() {
    for (cells, want) in [
        (["77.90000000000001", "3"], json!([77.9, 3.0])),
        (
            ["0.30000000000000004", "1.234567890123456789e+02"],
            json!([0.1 + 0.2, 123.456_789_012_345_68]),
        ),
        (["+5.2", "10.5"], json!([5.2, 10.5])),
        (["+5", "+12"], json!([5, 12])),
        (["(4.25)", "4.25-"], json!([-4.25, -4.25])),
        (["£8.20", "-£1,067.40"], json!([8.2, -1067.4])),
        (["($4.25)", "$ 1,200"], json!([-4.25, 1200.0])),
        (["$1,200", "0"], json!([1200, 0])),
        (["8,20 €", "1.067,40 €"], json!([8.2, 1067.4])),
        (["47%", "-5 %"], json!([47, -5])),
        (["12 kg", "1.5kg"], json!([12.0, 1.5])),
        (["１２３．５", "－２"], json!([123.5, -2.0])),
        (["1e+05", "-.5"], json!([100_000.0, -0.5])),
    ] {
        let got = column(&cells).await;
        let is_near = |(got, want): (&Value, &Value)| {
            got.is_i64() == want.is_i64()
                && (got.as_f64().unwrap() / want.as_f64().unwrap() - 1.0).abs() < 1e-15
                || got == want
        };
        assert!(
            got[0].is_number()
                && got
                    .as_array()
                    .unwrap()
                    .iter()
                    .zip(want.as_array().unwrap())
                    .all(is_near),
            "{cells:?}: {got}"
        );
    }
    let table = described(csv("price,share,mass\n£8.20,47%,NA\n£3,5%,4")).await;
    let descriptions: Vec<_> = table["columns"]
        .as_array()
        .unwrap()
        .iter()
        .map(|column| column["description"].clone())
        .collect();
    assert_eq!(
        descriptions,
        ["In £.", "In %.", "`NA` is read as null (1 cell)."]
    );
}

#[tokio::test]
async fn codes_and_unclear_units_stay_text() {
    for cells in [
        ["00501", "10001"],
        ["+14155550100", "4155550101"],
        ["£5", "$6"],
        ["47%", "0.47"],
        ["1990s", "2000s"],
        ["9007199254740993", "0.5"],
        ["--5", "5"],
    ] {
        assert_eq!(column(&cells).await, json!(cells));
    }
    assert_eq!(
        read(csv("Phone number,people\n4155550100,4155550100"))
            .await
            .unwrap()["rows"],
        json!([["4155550100", 4_155_550_100_u64]])
    );
}

#[tokio::test]
async fn settings_say_what_is_missing_and_what_type_a_column_has() {
    let file = || csv("Zip,depth,day,ok,code\n00501,-999,20240131,yes,7\n10001,4,45323,N,unknown");
    let typed = file()
        .with_missing(["-999", "unknown"])
        .with_type("zip", ColumnType::Integer)
        .with_type("day", ColumnType::Date)
        .with_type("ok", ColumnType::Boolean)
        .with_type("code", ColumnType::Text);
    assert_eq!(
        read(typed).await.unwrap()["rows"],
        json!([
            [501, null, "2024-01-31", true, "7"],
            [10001, 4, "2024-02-01", false, null]
        ])
    );
    let refused = read(file().with_type("code", ColumnType::Number))
        .await
        .unwrap_err()
        .to_string();
    assert!(
        refused.starts_with("teas.csv:3: `unknown` does not fit")
            && refused.contains(r#"missing = ["unknown"]"#),
        "{refused}"
    );
    assert_eq!(
        described(file().with_type("zpi", ColumnType::Text)).await["notes"],
        json!(["The setting `types` names `zpi`, which is no column here."])
    );
}

#[tokio::test]
async fn text_that_is_not_unicode_needs_its_encoding() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("cafes.csv"), b"name\nCaf\xe9").unwrap();
    let file = || TableFile::new("cafes.csv").in_folder(folder.path());
    assert_eq!(
        read(file()).await.unwrap_err().to_string(),
        r#"cafes.csv:2: this is not UTF-8 text; save the file as UTF-8, or name its encoding: add `encoding = "windows-1252"` under `[files."cafes.csv"]`"#
    );
    assert_eq!(
        read(file().with_encoding("latin1")).await.unwrap()["rows"],
        json!([["Café"]])
    );
    assert!(
        read(file().with_encoding("shift_jis"))
            .await
            .unwrap_err()
            .to_string()
            .contains("this is not shift_jis text")
    );
    assert!(
        read(file().with_encoding("ansi"))
            .await
            .unwrap_err()
            .to_string()
            .contains("there is no encoding `ansi`")
    );
}
