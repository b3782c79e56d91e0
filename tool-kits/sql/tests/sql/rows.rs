//! No row is lost, and whatever is passed over is told.

use serde_json::json;
use toolwright_sql::TableFile;

use crate::cells::described;
use crate::files::{csv, read};

async fn row_count(file: TableFile) -> Result<usize, String> {
    read(file)
        .await
        .map(|table| table["rows"].as_array().unwrap().len())
        .map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_first_row_of_data_is_not_taken_for_a_header() {
    assert_eq!(
        read(csv("2024-02-10,Bakery,8.20\n2024-02-11,Garage,67.40"))
            .await
            .unwrap(),
        json!({"columns": ["column_1", "column_2", "column_3"], "rows": [["2024-02-10", "Bakery", 8.2], ["2024-02-11", "Garage", 67.4]]})
    );
    for text in [
        "Ada,950\nBo,4200",
        "Ada,1950\nBo,4200",
        "Ada,£3\nBo,£4",
        "Ada,FR\nBo,FR",
        "Ada,a@example.com\nBo,b@example.com",
        "A-1001,x\nA-1002,y",
        "7\n8",
    ] {
        let refused = row_count(csv(text)).await.unwrap_err();
        assert!(
            refused.starts_with("teas.csv:1: this row looks like data")
                && refused.contains("header = false"),
            "{refused}"
        );
        assert_eq!(row_count(csv(text).with_header(false)).await, Ok(2));
        assert_eq!(row_count(csv(text).with_header(true)).await, Ok(1));
    }
    for header in [
        "country,2019,2020",
        ",2020,2019",
        "country,1/22/20,1/23/20",
        ",0,1",
        "country,total,2020",
    ] {
        assert_eq!(
            row_count(csv(format!("{header}\nFR,1950,7\nDE,5,8"))).await,
            Ok(2),
            "{header}"
        );
    }
}

#[tokio::test]
async fn tabs_need_no_quoting() {
    let titles = ["\"Weird\" Songs", "\"Open", "Plain", "Closed\"", "\"Both\""];
    let lines: String = titles
        .iter()
        .zip(1990..)
        .map(|(title, year)| format!("{title}\t{year}\n"))
        .collect();
    let table = read(TableFile::from_bytes(
        "albums.tsv",
        format!("title\tyear\n{lines}"),
    ))
    .await
    .unwrap();
    assert_eq!(
        table["rows"],
        json!(titles.iter().zip(1990..).collect::<Vec<_>>())
    );
    assert_eq!(
        row_count(csv("title\tyear\n\"Open\t1990\nClosed\"\t1991\n")).await,
        Ok(2)
    );
    assert_eq!(
        read(csv("title\tyear\n\"Two\nlines, \"\"quoted\"\"\"\t1990\n"))
            .await
            .unwrap()["rows"],
        json!([["Two\nlines, \"quoted\"", 1990]])
    );
    assert!(
        row_count(csv("title,year\nPlain,1989\n\"Weird\" Songs,1990\n"))
            .await
            .unwrap_err()
            .starts_with("teas.csv:3: a quote is opened here")
    );
}

#[tokio::test]
async fn uneven_rows_are_never_one_column() {
    for text in [
        "a,b\n1,2,3,4,5\n1,2,3,4,5,6\n1,2,3,4,5,6,7\n",
        "Title\na,b,c\n1,2\n1,2,3,4,5,6,7\n",
        "a;b;c\nx;y\nx\nx;y;z;w\n",
        "a,b\nx,y\nx,y\nx,y\np,q,r,s,t\nx,y\n",
    ] {
        let refused = row_count(csv(text)).await.unwrap_err();
        assert!(
            refused.contains("cells") || refused.contains("wider"),
            "{text}: {refused}"
        );
    }
    assert_eq!(
        read(csv("name\nDoe, Jane\nRoe, Rex")).await.unwrap()["rows"],
        json!([["Doe, Jane"], ["Roe, Rex"]])
    );
    assert_eq!(
        read(csv("a^b\n1^x,y").with_delimiter('^')).await.unwrap()["rows"],
        json!([[1, "x,y"]])
    );
}

#[tokio::test]
async fn what_is_passed_over_is_told() {
    let text = "Harvest 2024\n\nfield,yield,rain\n,[t/ha],mm\nNorth,4.5,300\nfield,yield,rain\nSouth,5.5,410\nTotal,10,\nSource: the farm,,\n";
    assert_eq!(
        read(csv(text)).await.unwrap()["rows"],
        json!([["North", 4.5, 300], ["South", 5.5, 410]])
    );
    let table = described(csv(text)).await;
    assert_eq!(
        table["notes"],
        json!([
            "Line 1 is above the header, and was passed over: Harvest 2024",
            "Rows that repeat the header were passed over: 1.",
            "Line 4 is a row of units, and was passed over: [t/ha], mm",
            "Line 8 is a row of totals, and was passed over: Total, 10",
            "Line 9 is a note, and was passed over: Source: the farm",
        ])
    );
    assert_eq!(table["columns"][1]["description"], "In t/ha.");
    assert_eq!(row_count(csv("name,size\nAda,m\nBo,4")).await, Ok(2));
    assert_eq!(
        read(csv("x,y\n1,2\na,b\n3,4").with_header_line(3))
            .await
            .unwrap(),
        json!({"columns": ["a", "b"], "rows": [[3, 4]]})
    );
}
