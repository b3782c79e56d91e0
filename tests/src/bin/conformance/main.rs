//! Serves what MCP's conformance suite asks for, and prints the URL.

mod asking;
mod offered;
mod tasks;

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

fn with_header() -> Tool {
    let properties = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    Tool::from_fn(
        "test_custom_header",
        "Echo a region.",
        |region: Value, _| async { Ok(region) },
    )
    .with_input_schema(json!({"type": "object", "properties": properties, "required": ["region"]}))
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tools = Registry::builder()
        .discover_crate("conformance")
        .tool(with_every_keyword())
        .tool(with_header())
        .build()?;
    let server = Server::new(tools.clone())
        .with_task_only("failing_job")
        .with_task_only("test_tool_with_task");
    let replacing = server.clone();
    let change = move |_: Value, call: Call| {
        let prompt = offered::test_simple_prompt_prompt().with_name(format!("added_{}", call.id()));
        replacing.replace_registry(replacing.registry().with_tool(prompt)?);
        Ok(())
    };
    let trigger = Tool::from_blocking_fn("test_trigger_tool_change", "Add a prompt.", change);
    server.replace_registry(
        tools
            .with_tool(trigger.clone())?
            .with_tool(trigger.with_name("test_trigger_prompt_change"))?,
    );
    let listener = server.bind("127.0.0.1:0").await?;
    println!("{}", listener.url());
    Ok(listener.serve().await?)
}
