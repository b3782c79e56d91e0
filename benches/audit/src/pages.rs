//! The time to list 50 records, in a small store and in a large one.

use std::path::Path;
use std::time::{Instant, SystemTime};

use harness::Table;
use harness::table::{count, duration, ratio};
use toolwright::ErrorKind;
use toolwright_store::{Filter, Store};

use crate::{make_calls, open};

const SIZES: [usize; 2] = [10_000, 1_000_000];
const CALLERS: usize = 100;
const ROUNDS: usize = 201;

/// The store, and the pages to ask it for.
async fn fill(folder: &Path, size: usize) -> (Store, [(&'static str, Filter); 5]) {
    let (store, registry) = open(&folder.join(format!("history-{size}.db"))).await;
    make_calls(&registry, CALLERS, size / 2).await;
    let halfway = SystemTime::now();
    make_calls(&registry, CALLERS, size / 2).await;
    let middle = store
        .history(&Filter::new().before(halfway))
        .await
        .expect("a page");
    let filters = [
        ("Newest", Filter::new()),
        (
            "From a cursor, halfway back",
            Filter::new().cursor(middle.next_cursor().expect("older records")),
        ),
        ("One caller", Filter::new().caller("caller-7")),
        (
            "One caller and tool",
            Filter::new().caller("caller-7").tool("add"),
        ),
        (
            "One kind of error",
            Filter::new().error_kind(ErrorKind::InvalidArguments),
        ),
    ];
    (store, filters)
}

async fn median_nanoseconds(store: &Store, filter: &Filter) -> f64 {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let start = Instant::now();
        let page = store.history(filter).await.expect("a page");
        times.push(start.elapsed());
        assert_eq!(page.records().len(), 50);
    }
    times.sort();
    times[ROUNDS / 2].as_nanos() as f64
}

pub async fn measure(folder: &Path) -> Table {
    let small = fill(folder, SIZES[0]).await;
    let large = fill(folder, SIZES[1]).await;
    let sizes = SIZES.map(|size| format!("{} records", count(size as f64)));
    let mut table = Table::new(["Page of 50", &sizes[0], &sizes[1], "Ratio"]);
    for ((label, of_small), (_, of_large)) in small.1.iter().zip(&large.1) {
        let times = [
            median_nanoseconds(&small.0, of_small).await,
            median_nanoseconds(&large.0, of_large).await,
        ];
        table.row(
            label,
            [
                duration(times[0]),
                duration(times[1]),
                ratio(times[1], times[0]),
            ],
        );
    }
    table
}
