//! Serves the tools that MCP's conformance suite asks for, and prints the URL.

use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Call, Part, Progress, Registry, Rich, Tool, ToolError, tool};
use toolwright_mcp::Server;

/// Give text.
#[tool]
async fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Give a picture.
#[tool]
async fn test_image_content() -> Rich<&'static str> {
    Rich::new("").with_part(Part::image("image/png", *b"\x89PNG"))
}

/// Give a sound.
#[tool]
async fn test_audio_content() -> Rich<&'static str> {
    Rich::new("").with_part(Part::audio("audio/wav", *b"RIFF"))
}

/// Give a file.
#[tool]
async fn test_embedded_resource() -> Rich<&'static str> {
    Rich::new("").with_part(Part::file("note.txt", "text/plain", *b"A note."))
}

/// Give text, a picture and a file.
#[tool]
async fn test_multiple_content_types() -> Rich<&'static str> {
    Rich::new("Three kinds.")
        .with_part(Part::image("image/png", *b"\x89PNG"))
        .with_part(Part::file("a.json", "application/json", *b"{}"))
}

/// Fail.
#[tool]
async fn test_error_handling() -> Result<(), ToolError> {
    Err(ToolError::failed("It always fails."))
}

/// Report progress.
#[tool]
async fn test_tool_with_progress(#[call] call: &Call) {
    for done in [0, 50, 100] {
        call.report(Progress::new(done).with_total(100));
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Ask the user first.
#[tool(needs_approval)]
async fn test_streaming_elicitation() {}

/// Do something without logging it.
#[tool]
async fn test_logging_tool() {}

fn with_every_keyword() -> Tool {
    let text = json!({"type": "string"});
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "addressDef", "type": "object", "properties": {"street": text, "city": text}}},
        "properties": {
            "name": text, "address": {"$ref": "#/$defs/address"}, "phone": text, "email": text,
            "contactMethod": {"type": "string", "enum": ["phone", "email"]},
        },
        "allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
        "if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
        "then": {"required": ["phone"]},
        "else": {"required": ["email"]},
        "additionalProperties": false,
    });
    Tool::from_fn(
        "json_schema_2020_12_tool",
        "Echo a contact.",
        |contact: Value, _| async { Ok(contact) },
    )
    .with_input_schema(schema)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = Registry::builder()
        .discover_crate("conformance")
        .tool(with_every_keyword())
        .build()?;
    tools
        .session_for(toolwright::Caller::local())
        .artifacts()
        .save("note.txt", "text/plain", "A note.")
        .await?;
    let server = Server::new(tools.clone());
    let replacing = server.clone();
    let trigger = Tool::from_blocking_fn(
        "test_trigger_tool_change",
        "Replace the registry.",
        move |_: Value, _| {
            replacing.replace_registry(replacing.registry().to_builder().build()?);
            Ok(())
        },
    );
    server.replace_registry(tools.with_tool(trigger)?);
    let listener = server.bind("127.0.0.1:0").await?;
    println!("{}", listener.url());
    Ok(listener.serve().await?)
}
