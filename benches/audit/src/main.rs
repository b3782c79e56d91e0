//! Durable audited calls a second on an SQLite file, and the time of a page of history as it grows.

mod bare;
mod pages;

use std::path::Path;
use std::time::Instant;

use harness::Table;
use harness::table::count;
use tokio::task::JoinSet;
use toolwright::{Caller, Registry, tool};
use toolwright_store::{Filter, Store};

/// How many callers, and how many calls they make together. Few callers share few commits, so they get fewer calls.
const LOADS: [(usize, usize); 4] = [(1, 1_000), (10, 10_000), (100, 100_000), (1_000, 100_000)];

/// Add two numbers.
#[tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

async fn open(path: &Path) -> (Store, Registry) {
    let store = Store::open(&path.display().to_string())
        .await
        .expect("a new store");
    let registry = store
        .attach(Registry::builder().discover())
        .build()
        .expect("a valid registry");
    (store, registry)
}

/// Each caller makes its calls one after another. One call in ten is refused, so that there are errors to find.
async fn make_calls(registry: &Registry, callers: usize, calls: usize) {
    let mut running = JoinSet::new();
    for caller in 0..callers {
        let session = registry.session_for(Caller::new(format!("caller-{caller}")));
        running.spawn(async move {
            for number in 0..calls / callers {
                let is_refused = number % 10 == 9;
                let arguments = if is_refused {
                    "{}".to_owned()
                } else {
                    format!(r#"{{"a":{number},"b":1}}"#)
                };
                let outcome = session.call("add", &arguments).await;
                assert_eq!(outcome.is_error(), is_refused, "{}", outcome.text());
            }
        });
    }
    running.join_all().await;
}

#[tokio::main]
async fn main() {
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_MANIFEST_DIR")).expect("a scratch folder");
    let mut table = Table::new([
        "Callers",
        "Calls",
        "Audited calls a second",
        "Bare rows a second",
    ]);
    for (callers, calls) in LOADS {
        let path = folder.path().join(format!("store-{callers}.db"));
        let (store, registry) = open(&path).await;
        let start = Instant::now();
        make_calls(&registry, callers, calls).await;
        store.flush().await.expect("the last commit");
        let audited = start.elapsed();
        assert_eq!(bare::ended_records(&path), calls);

        let page = store.history(&Filter::new()).await.expect("a page");
        let body = serde_json::to_string(&page.records()[0]).expect("a record is JSON");
        let bare = bare::insert(
            &folder.path().join(format!("bare-{callers}.db")),
            &body,
            calls,
            callers,
        );
        let rates = [audited, bare].map(|time| count(calls as f64 / time.as_secs_f64()));
        table.row(
            count(callers as f64),
            [count(calls as f64)].into_iter().chain(rates),
        );
    }
    println!("{table}");
    println!("{}", pages::measure(folder.path()).await);
}
