//! A Lava file, with its header and its commands. Without a header, the input is a template alone.

#![no_main]

use std::sync::LazyLock;
use std::time::Duration;

use toolwright::{Policy, Registry};
use toolwright_fuzz::{block_on, database};
use toolwright_lava::Lava;

const HEADER: &str = r#"+++
description = "Run."
parameters = [{ name = "text", default = "it's" }, { name = "list", type = "number", collection = true, default = [2, 1.5] }]
+++
"#;

/// Without writes, so that one input cannot change what the next one meets.
static LAVA: LazyLock<Lava> = LazyLock::new(|| {
    Lava::new()
        .with_database(database())
        .read_only()
        .with_salt("salt")
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lava = &*LAVA;
    let file = if text.starts_with("+++") {
        text.to_owned()
    } else {
        format!("{HEADER}{text}")
    };
    if let Ok(tool) = block_on(lava.tool("run", &file)) {
        let brief = Policy::new().timeout(Duration::from_millis(50));
        let _ = block_on(
            Registry::builder()
                .tool(tool)
                .policy(brief)
                .build()
                .unwrap()
                .call("run", "{}"),
        );
    }
});
