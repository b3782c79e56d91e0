//! The types of the official Python SDKs, which `scripts/test sdk` exports to the folder `SDK_SCHEMAS`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::Value;
use toolwright_agent::Protocol;

static JUDGES: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// Judges a `request`, a `reply` or an `event`. Without the folder, the other suites' checks stand alone.
pub fn check(protocol: Protocol, kind: &str, value: &Value) -> Result<(), String> {
    let Some(folder) = std::env::var_os("SDK_SCHEMAS") else {
        return Ok(());
    };
    let load = |name: &String| {
        let schema = std::fs::read_to_string(Path::new(&folder).join(name)).unwrap();
        Arc::new(jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap())
    };
    let judge = JUDGES
        .lock()
        .unwrap()
        .entry(format!("{protocol:?}-{kind}.json"))
        .or_insert_with_key(load)
        .clone();
    if judge.is_valid(value) {
        Ok(())
    } else {
        Err(format!("the SDK's type refuses {value}"))
    }
}
