//! Seeded tables, written as pandas, R and Excel write them, against the values that went in.

use fastrand::Rng;
use rust_xlsxwriter::{Formula, Workbook};
use test_support::on_both;
use toolwright_sql::{Database, TableFile};

#[derive(Clone, Copy, Debug)]
enum Style {
    Whole,
    Float,
    Money,
    Percent,
    Signed,
}

#[derive(Clone, Copy, Debug)]
enum Writer {
    Pandas,
    R,
    /// `write.csv2`, with semicolons and decimal commas.
    ContinentalR,
    ExcelCsv,
    ExcelWorkbook,
}

const STYLES: [Style; 5] = [
    Style::Whole,
    Style::Float,
    Style::Money,
    Style::Percent,
    Style::Signed,
];

fn value(random: &mut Rng, style: Style) -> f64 {
    match style {
        Style::Whole => random.i32(-99..900).into(),
        Style::Float => (random.f64() - 0.3) * 10_f64.powi(random.i32(-7..7)),
        Style::Money => f64::from(random.i32(-500_000..5_000_000)) / 100.0,
        Style::Percent | Style::Signed => f64::from(random.i32(-999..999)) / 10.0,
    }
}

fn spelt(value: f64, style: Style, writer: Writer) -> String {
    let text = match (style, writer) {
        (Style::Whole, Writer::Pandas) => format!("{value:.1}"),
        (Style::Float, _) if value.abs() < 1e-4 => format!("{value:e}"),
        (Style::Money, Writer::ExcelCsv | Writer::ExcelWorkbook) => {
            let mut figures = format!("{:.2}", value.abs());
            if figures.len() > 6 {
                figures.insert(figures.len() - 6, ',');
            }
            if value < 0.0 {
                format!("(£{figures})")
            } else {
                format!("£{figures}")
            }
        }
        (Style::Money, _) => format!("{value:.2} €"),
        (Style::Percent, _) => format!("{value:.1}%"),
        (Style::Signed, _) => format!("{value:+.1}"),
        _ => value.to_string(),
    };
    if let Writer::ContinentalR = writer {
        text.replace('.', ",")
    } else {
        text
    }
}

fn written(table: &[[Option<f64>; 5]], writer: Writer, random: &mut Rng) -> TableFile {
    let names = ["row", "c0", "c1", "c2", "c3", "c4"];
    let (separator, marks, end) = match writer {
        Writer::Pandas => (",", &["", "NaN", "<NA>"][..], "\n"),
        Writer::R => (",", &["NA", "NaN"][..], "\n"),
        Writer::ContinentalR => (";", &["NA"][..], "\n"),
        Writer::ExcelCsv | Writer::ExcelWorkbook => (",", &["", "#N/A", "#DIV/0!"][..], "\r\n"),
    };
    let mut book = Workbook::new();
    let sheet = book.add_worksheet().write_row(0, 0, names).unwrap();
    let mut text = names.map(|name| format!("\"{name}\"")).join(separator) + end;
    for (row, values) in (1..).zip(table) {
        text += &row.to_string();
        sheet.write(row, 0, row).unwrap();
        for ((column, value), style) in (1..).zip(values).zip(STYLES) {
            let cell = value.map_or_else(
                || marks[random.usize(..marks.len())].to_owned(),
                |value| spelt(value, style, writer),
            );
            match value {
                Some(value) if matches!(style, Style::Whole | Style::Float) && random.bool() => {
                    sheet.write(row, column, *value)
                }
                None if cell.starts_with('#') => {
                    sheet.write_formula(row, column, Formula::new("1/0").set_result(&cell))
                }
                _ => sheet.write(row, column, &cell),
            }
            .unwrap();
            text += separator;
            text += &if cell.contains(separator) {
                format!("\"{cell}\"")
            } else {
                cell
            };
        }
        text += end;
    }
    match writer {
        Writer::ExcelWorkbook => TableFile::from_bytes("made.xlsx", book.save_to_buffer().unwrap()),
        _ => TableFile::from_bytes("made.csv", text),
    }
}

async fn empty(database: Database) -> Database {
    database
}

on_both!(empty => count_sum_min_max_and_order_are_those_of_the_values);

async fn count_sum_min_max_and_order_are_those_of_the_values(database: Database) {
    let mut random = Rng::with_seed(20);
    for writer in [
        Writer::Pandas,
        Writer::R,
        Writer::ContinentalR,
        Writer::ExcelCsv,
        Writer::ExcelWorkbook,
    ]
    .repeat(4)
    {
        let table: Vec<_> = (0..random.usize(12..60))
            .map(|_| STYLES.map(|style| (random.u8(..5) > 0).then(|| value(&mut random, style))))
            .collect();
        database
            .load(written(&table, writer, &mut random))
            .await
            .unwrap();
        for (index, style) in STYLES.into_iter().enumerate() {
            let numbers = async |sql: String| {
                database
                    .query(sql)
                    .await
                    .unwrap()
                    .rows()
                    .concat()
                    .iter()
                    .map(|value| value.as_f64().unwrap())
                    .collect::<Vec<_>>()
            };
            let mut want: Vec<_> = table.iter().filter_map(|row| row[index]).collect();
            want.sort_by(f64::total_cmp);
            assert_eq!(
                numbers(format!(
                    "SELECT c{index} FROM made WHERE c{index} IS NOT NULL ORDER BY 1"
                ))
                .await,
                want,
                "{writer:?} {style:?}"
            );
            let got = numbers(format!("SELECT count(*), count(c{index}), min(c{index}), max(c{index}), sum(c{index}) FROM made")).await;
            assert_eq!(
                got[..4],
                [
                    table.len() as f64,
                    want.len() as f64,
                    want[0],
                    want[want.len() - 1]
                ],
                "{writer:?} {style:?}"
            );
            assert!(
                (got[4] - want.iter().sum::<f64>()).abs() < 1e-6,
                "{writer:?} {style:?}"
            );
        }
        database.unload("made.csv").await.unwrap();
        database.unload("made.xlsx").await.unwrap();
    }
}
