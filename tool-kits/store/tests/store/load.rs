//! The stress workload on a durable store.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use test_support::workload::{self, Workload};
use toolwright_store::Filter;

use crate::database::{Database, history};

/// The text of each record, by id. A call that was cut short has none.
async fn recorded(database: &Database) -> HashMap<String, Option<String>> {
    let records = history(&database.open().await, Filter::new().limit(1000)).await;
    let texts: HashMap<_, _> = records
        .iter()
        .map(|record| (record.id().to_owned(), record.text().map(str::to_owned)))
        .collect();
    assert_eq!(texts.len(), records.len());
    texts
}

pub(crate) async fn each_of_100000_calls_has_one_record(database: Database) {
    let workload = Workload::new(
        &database
            .open()
            .await
            .attach(workload::builder())
            .build()
            .unwrap(),
    )
    .await;
    let returned = Arc::new(Mutex::new(HashMap::new()));
    let heard = returned.clone();
    workload
        .run(0..100, move |outcome| {
            drop(heard.lock().unwrap().insert(
                outcome.record_id().unwrap().to_owned(),
                Some(outcome.text().to_owned()),
            ))
        })
        .await;
    let recorded = recorded(&database).await;
    assert!(
        recorded.len() == 100_000 && recorded == *returned.lock().unwrap(),
        "{} records",
        recorded.len()
    );
}

pub(crate) async fn every_call_that_returned_is_there_after_a_kill(database: Database) {
    let mut child = crate::child::command("work", &database.location)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut returned: Vec<(String, String)> = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        returned.extend(serde_json::from_str(&line.unwrap()).ok());
        if returned.len() == 20_000 {
            // SIGKILL, as `kill -9` sends. The lines that were printed before it are still read.
            child.kill().unwrap();
        }
    }
    assert!(child.wait().unwrap().code().is_none() && (20_000..100_000).contains(&returned.len()));
    let recorded = recorded(&database).await;
    for (id, text) in returned {
        assert_eq!(recorded.get(&id), Some(&Some(text)));
    }
}
