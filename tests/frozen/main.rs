//! What every later release must keep: see `docs/stability.md`. The samples of `v1/` were written by the first
//! release, and are never changed. Those of the store, transcripts and Temporal are opened in those suites.

mod api;
mod commands;
mod formats;
mod layers;
mod routes;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

fn own(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "frozen", path]
        .iter()
        .collect()
}

/// Holds the lines to `listings/NAME.txt`. `BLESS=1` adds new ones to it, and removes none.
fn hold(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = own(&format!("listings/{name}.txt"));
    let present = BTreeSet::from_iter(lines);
    let listed: BTreeSet<_> = std::fs::read_to_string(&path)
        .unwrap_or_default()
        .lines()
        .map(str::to_owned)
        .collect();
    let gone: Vec<_> = listed.difference(&present).collect();
    assert!(
        gone.is_empty(),
        "{name}: programs may rely on these, which are gone or changed: {gone:#?}"
    );
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(
            path,
            present
                .iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>(),
        )
        .unwrap();
    }
    let new: Vec<_> = present.difference(&listed).collect();
    assert!(
        new.is_empty(),
        "{name}: these are new; if they are to stay for good, list them with BLESS=1: {new:#?}"
    );
}

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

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
