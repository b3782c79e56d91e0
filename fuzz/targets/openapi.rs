//! An OpenAPI description, as JSON or YAML, up to its tools. No request is sent.

#![no_main]

use toolwright_openapi::OpenApi;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(api) = OpenApi::from_text(text) {
        drop(
            api.with_base_url("http://127.0.0.1")
                .include(["*"])
                .operations(""),
        );
    }
});
