//! Tools and a prompt that ask the user.

use serde_json::{Value, json};
use toolwright::{Call, ToolError, data, prompt, tool};

#[data]
pub(crate) struct UserName {
    pub(crate) name: String,
}

#[data]
struct Confirm {
    ok: bool,
}

#[data]
struct Color {
    color: String,
}

#[data]
struct UserContext {
    context: String,
}

#[data]
struct Account {
    username: String,
    email: String,
}

/// Ask for an account.
#[tool]
async fn test_elicitation(
    message: &str,
    #[call] call: &Call,
) -> Result<Option<Account>, ToolError> {
    call.ask(message).await
}

/// Ask with a default for each type.
#[tool]
async fn test_elicitation_sep1034_defaults(
    #[call] call: &Call,
) -> Result<Option<Value>, ToolError> {
    let properties = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    call.ask_with_schema("Who?", json!({"type": "object", "properties": properties}))
        .await
}

/// Ask with each spelling of a choice.
#[tool]
async fn test_elicitation_sep1330_enums(#[call] call: &Call) -> Result<Option<Value>, ToolError> {
    let plain = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled =
        ["value1", "value2", "value3"].map(|value| json!({"const": value, "title": value}));
    let properties = json!({
        "untitledSingle": plain,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2", "opt3"], "enumNames": ["One", "Two", "Three"]},
        "untitledMulti": {"type": "array", "items": plain},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    call.ask_with_schema(
        "Which?",
        json!({"type": "object", "properties": properties}),
    )
    .await
}

/// Ask for a name.
#[tool]
async fn test_input_required_result_elicitation(
    #[call] call: &Call,
) -> Result<Option<UserName>, ToolError> {
    call.ask("What is your name?").await
}

/// Ask for a yes.
#[tool]
async fn test_input_required_result_request_state(
    #[call] call: &Call,
) -> Result<Option<&'static str>, ToolError> {
    Ok(call.ask::<Confirm>("Sure?").await?.map(|_| "state-ok"))
}

/// Ask for a yes.
#[tool]
async fn test_input_required_result_tampered_state(
    #[call] call: &Call,
) -> Result<Option<Confirm>, ToolError> {
    call.ask("Sure?").await
}

/// Ask twice.
#[tool]
async fn test_input_required_result_multi_round(
    #[call] call: &Call,
) -> Result<(Option<UserName>, Option<Color>), ToolError> {
    Ok((
        call.ask("What is your name?").await?,
        call.ask("Which colour?").await?,
    ))
}

/// A message that the user helps to write.
#[prompt]
async fn test_input_required_result_prompt(
    #[call] call: &Call,
) -> Result<Option<String>, ToolError> {
    Ok(call
        .ask::<UserContext>("What about?")
        .await?
        .map(|answer| answer.context))
}
