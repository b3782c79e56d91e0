//! The crates' public items and features.

use std::collections::BTreeSet;
use std::path::Path;

use regex_lite::Regex;

use crate::{hold, published_packages};

/// A tower service cannot take or give a body without `http_body` and `bytes`.
const ALLOWED: &str = "std core alloc anyhow serde serde_core serde_json schemars tokio http http_body bytes tower_service";
/// The macros are listed where they are re-exported, and the others are outside our promise.
const UNLISTED: [&str; 4] = [
    "toolwright_macros",
    "toolwright_common",
    "toolwright_rig",
    "toolwright_genai",
];
/// Whether a type has these depends on its private fields, and is not promised.
const UNPROMISED: [&str; 5] = [
    "Freeze",
    "UnwindSafe",
    "Unpin",
    "StructuralPartialEq",
    "impl !",
];

#[test]
#[ignore = "needs rustdoc's JSON: scripts/test api"]
fn items_stay_and_name_no_stray_foreign_type() {
    let folder = std::env::var("RUSTDOC_JSON").unwrap();
    let first_segment = Regex::new(r"(?:^|[^:\w])([a-z_0-9]+)::").unwrap();
    // Rust moves its own items between modules from one version to the next.
    let in_std = Regex::new(r"\b(?:std|core|alloc)::(?:[a-z_0-9]+::)*").unwrap();
    let crates = published_packages()
        .into_iter()
        .map(|package| package["name"].as_str().unwrap().replace('-', "_"));
    for name in crates.filter(|name| !UNLISTED.contains(&name.as_str())) {
        let api = public_api::Builder::from_rustdoc_json(
            Path::new(&folder).join(&name).with_extension("json"),
        );
        let api = api.omit_blanket_impls(true).build().unwrap();
        let items = api.items().map(ToString::to_string);
        let items: Vec<_> = items
            .filter(|item| !UNPROMISED.iter().any(|word| item.contains(word)))
            .collect();

        let named = items
            .iter()
            .flat_map(|item| first_segment.captures_iter(item))
            .map(|found| found[1].to_owned());
        let is_ours = |named: &str| named.starts_with("toolwright") && !UNLISTED.contains(&named);
        let stray: BTreeSet<_> = named
            .filter(|named| !is_ours(named) && !ALLOWED.split(' ').any(|allowed| allowed == named))
            .collect();
        assert!(stray.is_empty(), "the API of {name} names {stray:?}");

        hold(
            &name,
            items.iter().map(|item| {
                in_std
                    .replace_all(item, "")
                    .replace(&format!("{name}::"), "")
            }),
        );
    }
}

#[test]
fn features_stay() {
    let mut lines = Vec::new();
    for package in published_packages()
        .iter()
        .filter(|package| package["name"] != "toolwright-common")
    {
        let name = package["name"].as_str().unwrap();
        let features = &package["features"];
        lines.extend(
            features
                .as_object()
                .unwrap()
                .keys()
                .map(|feature| format!("{name}/{feature}")),
        );
        let defaults = features["default"].as_array().into_iter().flatten();
        lines.extend(
            defaults.map(|feature| format!("{name}/default has {}", feature.as_str().unwrap())),
        );
    }
    hold("features", lines);
}
