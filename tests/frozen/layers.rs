//! Each "Must not know" of `docs/reference/architecture.md`. Cargo itself refuses a cycle.

use std::path::Path;

use crate::{cargo, published_packages};

const EXECUTORS: [&str; 5] = [
    "tokio",
    "async-std",
    "smol",
    "async-executor",
    "futures-executor",
];
const NETWORK: [&str; 9] = [
    "http", "hyper", "reqwest", "ureq", "axum", "tonic", "rmcp", "rustls", "mio",
];
const DATABASES: [&str; 6] = [
    "rusqlite",
    "libsqlite3-sys",
    "postgres",
    "tokio-postgres",
    "sqlx",
    "tantivy",
];
const FOUNDATION: [&str; 3] = ["toolwright", "toolwright-core", "toolwright-macros"];

/// Of the crates that a user's build of this package has, with all its features.
fn assert_lacks(package: &str, depth: u8, is_forbidden: impl Fn(&str) -> bool) {
    let tree = cargo(&format!(
        "tree --package {package} --all-features --edges normal --prefix none --depth {depth}"
    ));
    let crates: Vec<_> = tree
        .lines()
        .skip(1)
        .filter_map(|line| line.split(' ').next())
        .collect();
    let forbidden: Vec<_> = crates.iter().filter(|name| is_forbidden(name)).collect();
    assert!(
        !crates.is_empty() && forbidden.is_empty(),
        "{package} depends on {forbidden:?}"
    );
}

fn assert_never_says(folder: &Path, words: &[&str]) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            assert_never_says(&path, words);
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let source = std::fs::read_to_string(&path).unwrap();
            assert_eq!(
                words.iter().find(|word| source.contains(**word)),
                None,
                "in {}",
                path.display()
            );
        }
    }
}

fn reaches_out(name: &str) -> bool {
    NETWORK.contains(&name) || DATABASES.contains(&name)
}

#[test]
fn the_core_knows_no_executor_and_no_io() {
    assert_lacks("toolwright-core", u8::MAX, |name| {
        name.starts_with("toolwright") || EXECUTORS.contains(&name) || reaches_out(name)
    });
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tool-core/src");
    assert_never_says(
        &source,
        &[
            "std::fs",
            "std::net",
            "std::process",
            "std::env",
            "std::thread",
            "println!",
        ],
    );
}

#[test]
fn the_macros_know_nothing_of_run_time() {
    assert_lacks("toolwright-macros", u8::MAX, |name| {
        name.starts_with("toolwright")
            || name.starts_with("serde")
            || EXECUTORS.contains(&name)
            || reaches_out(name)
    });
}

#[test]
fn the_runtime_knows_no_kit_no_http_and_no_database() {
    assert_lacks("toolwright", u8::MAX, |name| {
        name.starts_with("toolwright") && !FOUNDATION.contains(&name) || reaches_out(name)
    });
}

#[test]
fn kits_and_commands_use_only_the_public_api() {
    for package in published_packages()
        .iter()
        .filter(|package| !FOUNDATION.iter().any(|name| package["name"] == *name))
    {
        let dependencies = package["dependencies"].as_array().unwrap();
        assert!(
            !dependencies
                .iter()
                .any(|used| FOUNDATION[1..].iter().any(|name| used["name"] == *name)),
            "{package}"
        );
        let source = Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src");
        assert_never_says(&source, &["__private", "doc(hidden)", "#[path = \"../"]);
    }
}

#[test]
fn the_commands_leave_protocols_and_databases_to_the_kits() {
    assert_lacks("toolwright-cli", 1, |name| {
        name.starts_with("temporalio") || reaches_out(name)
    });
}

#[test]
fn plain_cargo_test_builds_every_crate_but_temporal_and_the_adapters() {
    let tree = cargo("tree --edges normal,build,dev --prefix none");
    assert!(!tree.contains("temporalio"));
    for package in published_packages() {
        let name = package["name"].as_str().unwrap();
        let is_built = tree
            .lines()
            .any(|line| line.starts_with(&format!("{name} v")));
        let is_heavy =
            ["toolwright-temporal", "toolwright-rig", "toolwright-genai"].contains(&name);
        assert_eq!(is_built, !is_heavy, "{name}");
    }
}

#[test]
fn lavas_tests_build_neither_temporal_nor_tantivy() {
    let tree = cargo("tree --package toolwright-lava --edges normal,build,dev --prefix none");
    assert!(
        tree.contains("test-support") && !tree.contains("temporalio") && !tree.contains("tantivy")
    );
}

#[test]
fn each_kit_can_be_built_without_aws_lc() {
    for package in published_packages() {
        let name = package["name"].as_str().unwrap();
        let features = package["features"].as_object().unwrap().keys();
        for feature in features.filter(|feature| feature.ends_with("-no-provider")) {
            let tree = cargo(&format!(
                "tree --package {name} --no-default-features --features {feature} --edges normal"
            ));
            assert!(
                tree.contains("rustls v") && !tree.contains("aws-lc"),
                "{name}/{feature}"
            );
        }
    }
}

#[test]
fn a_project_knows_no_terminal_no_directory_and_no_exit() {
    assert_lacks("toolwright-project", 1, |name| {
        ["clap", "console", "indicatif"].contains(&name)
    });
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tool-kits/project/src");
    assert_never_says(
        &source,
        &[
            "print!",
            "println!",
            "stdout",
            "stderr",
            "process::exit",
            "set_current_dir",
        ],
    );
}
