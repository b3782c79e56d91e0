//! `child MODE LOCATION`: uses a store from a process that a test can kill or confine.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use serde_json::{Value, json};
use toolwright::{ErrorKind, Registry, Tool};
use toolwright_store::Store;
use toolwright_tests::workload::{self, Workload};

#[tokio::main]
async fn main() -> Result<(), toolwright_store::Error> {
    let [_, mode, location]: [String; 3] = std::env::args().collect::<Vec<_>>().try_into().unwrap();
    let store = Store::open(&location).await?;
    match &*mode {
        "open" => {}
        "fill" => fill(&store).await,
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
