//! Uses a store from a process that a test can kill or confine. That process is this test program again.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};
use test_support::workload::{self, Workload};
use toolwright::{ErrorKind, Registry, Tool};
use toolwright_store::Store;

/// The variable that tells a child what to do: `open`, `fill`, `hang`, `keyed` or `work`.
pub(crate) const MODE: &str = "STORE_CHILD_MODE";
pub(crate) const LOCATION: &str = "STORE_CHILD_LOCATION";

/// A test that starts children calls this first. In a child, it does the child's work and exits.
pub(crate) async fn run_if_child() {
    if let Ok(mode) = std::env::var(MODE) {
        run(&mode, &std::env::var(LOCATION).unwrap()).await.unwrap();
        std::process::exit(0);
    }
}

/// The program and arguments that run the current test alone. The test harness names a test's thread after it.
pub(crate) fn command_line() -> Vec<String> {
    let program = std::env::current_exe().unwrap().display().to_string();
    let test = std::thread::current().name().unwrap().to_owned();
    let options = ["--exact", "--include-ignored", "--nocapture", "--quiet"];
    [program, test]
        .into_iter()
        .chain(options.map(str::to_owned))
        .collect()
}

pub(crate) fn command(mode: &str, location: &str) -> Command {
    let words = command_line();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env(MODE, mode)
        .env(LOCATION, location);
    command
}

async fn run(mode: &str, location: &str) -> Result<(), toolwright_store::Error> {
    let store = Store::open(location).await?;
    match mode {
        "open" => {}
        "fill" => fill(&store).await,
        "hang" => crate::sharing::hang(&store).await,
        "keyed" => crate::keyed_load::make_calls(&store).await,
        _ => {
            let workload = Workload::new(&store.attach(workload::builder()).build().unwrap()).await;
            workload
                .run(0..100, |outcome| {
                    println!("{}", json!([outcome.record_id(), outcome.text()]))
                })
                .await;
        }
    }
    Ok(())
}

/// Calls until the store refuses, and prints how many calls ran and why the last did not.
async fn fill(store: &Store) {
    let runs = Arc::new(AtomicU32::new(0));
    let counter = runs.clone();
    let tool = Tool::from_blocking_fn("work", "Count.", move |_: Value, _| {
        Ok(counter.fetch_add(1, SeqCst))
    });
    let tools = store
        .attach(Registry::builder().tool(tool))
        .build()
        .unwrap();
    for _ in 0..1000 {
        let outcome = tools
            .call("work", json!({"padding": "x".repeat(20_000)}))
            .await;
        if let Some(error) = outcome
            .error()
            .filter(|error| error.kind() == ErrorKind::Denied)
        {
            return println!(
                "{}",
                json!([runs.load(SeqCst), error.source().map(ToString::to_string)])
            );
        }
    }
}
