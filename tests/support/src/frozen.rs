//! The listings and samples of `tests/frozen`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

/// Where a file of that folder is.
pub fn sample(path: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "../frozen", path]
        .iter()
        .collect()
}

/// Holds the lines to `listings/NAME.txt`. `BLESS=1` adds new ones to it, and removes none.
pub fn hold(name: &str, lines: impl IntoIterator<Item = String>) {
    let path = sample(&format!("listings/{name}.txt"));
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

/// What a command prints, which must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
