//! The time and memory to load a CSV file, beside the `sqlite3` shell's import into a table with the same types.

use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use data::{apart, median, peak_memory};
use harness::Table;
use harness::table::{count, duration, ratio};
use toolwright_sql::{Database, TableFile};

const ROUNDS: usize = 5;
const CREATE: &str = "CREATE TABLE orders (id INTEGER, customer TEXT, placed DATE, amount REAL, count INTEGER, note TEXT)";

fn write(path: &str, rows: u32) {
    let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    writeln!(file, "id,customer,placed,amount,count,note").unwrap();
    for id in 1..=rows {
        let customer = random.u32(..50_000);
        let month = random.u8(1..=12);
        let day = random.u8(1..=28);
        let cents = random.u32(..100_000);
        let euros = cents / 100;
        let cents = cents % 100;
        let count = random.u8(1..20);
        writeln!(file, "{id},customer {customer},2024-{month:02}-{day:02},{euros}.{cents:02},{count},\"green, loose\"")
            .unwrap();
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_nanos() as f64, result)
}

#[tokio::main]
async fn main() {
    if let Some(path) = std::env::args().nth(1) {
        let file = TableFile::new(path);
        let cache = std::env::args().nth(2).unwrap();
        let database = Database::for_files()
            .unwrap()
            .with_cache(cache, std::slice::from_ref(&file))
            .await
            .unwrap();
        database.load(file).await.unwrap();
        let rows = database
            .query("SELECT max(rowid) FROM orders")
            .await
            .unwrap();
        return println!("{}\n{}", rows.rows()[0][0].to_json(), peak_memory());
    }
    let mut table = Table::new([
        "Rows",
        "Toolwright",
        "Peak memory",
        "`sqlite3`",
        "Ratio",
        "Second start",
    ]);
    for rows in [100_000, 1_000_000] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("orders.csv").display().to_string();
        write(&path, rows);
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        let mut again = Vec::new();
        let mut memory = String::new();
        for round in 0..ROUNDS {
            let cache = folder.path().join(round.to_string()).display().to_string();
            let (time, mut printed) = timed(|| apart(&[&path, &cache]));
            assert_eq!(printed[0], rows.to_string());
            memory = printed.remove(1);
            ours.push(time);
            again.push(timed(|| assert_eq!(apart(&[&path, &cache])[0], rows.to_string())).0);
            let mut shell = Command::new("sqlite3");
            shell.arg(folder.path().join(format!("{round}.db"))).args([
                "PRAGMA synchronous = OFF",
                CREATE,
                &format!(".import --csv --skip 1 '{path}' orders"),
            ]);
            theirs.push(timed(|| assert!(shell.status().expect("the sqlite3 shell").success())).0);
        }
        let ours = median(ours);
        let theirs = median(theirs);
        table.row(
            count(f64::from(rows)),
            [
                duration(ours),
                memory,
                duration(theirs),
                ratio(ours, theirs),
                duration(median(again)),
            ],
        );
    }
    println!("{table}");
}
