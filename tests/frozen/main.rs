//! What every later release must keep: see `docs/reference/stability.md`. The samples of `v1/` were written by the first
//! release, and are never changed. Those of the store, transcripts and Temporal are opened in those suites.

mod api;

mod formats;
mod layers;
mod links;
mod routes;

use std::process::Command;

use test_support::frozen::{hold, output, sample};

fn cargo(arguments: &str) -> String {
    output(
        Command::new(env!("CARGO"))
            .args(arguments.split(' '))
            .arg("--locked"),
    )
}

/// As `cargo metadata` describes them.
fn published_packages() -> Vec<serde_json::Value> {
    let all: serde_json::Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    all["packages"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|package| package["publish"].is_null())
        .cloned()
        .collect()
}
