//! Prompts and resources.

use serde_json::{Value, json};
use toolwright::{Part, Rich, prompt, resource};

/// A fixed message.
#[prompt]
pub(crate) async fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A message with two blanks.
#[prompt]
async fn test_prompt_with_arguments(arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

/// A message with a file.
#[prompt(rename_all = "camelCase")]
async fn test_prompt_with_embedded_resource(resource_uri: &str) -> Rich<&'static str> {
    Rich::new("Read this.").with_part(Part::file(resource_uri, "text/plain", *b"A note."))
}

/// A message with a picture.
#[prompt]
async fn test_prompt_with_image() -> Rich<&'static str> {
    Rich::new("Look at this.").with_part(Part::image("image/png", *b"\x89PNG"))
}

/// Some text.
#[resource(uri = "test://static-text")]
async fn static_text() -> &'static str {
    "A note."
}

/// A picture.
#[resource(uri = "test://static-binary", media_type = "image/png")]
async fn static_binary() -> Vec<u8> {
    b"\x89PNG".to_vec()
}

/// A record.
#[resource(uri = "test://template/{id}/data")]
async fn record(id: &str) -> Value {
    json!({"id": id})
}
