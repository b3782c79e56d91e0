//! Tools that run as tasks.

use std::time::Duration;

use tokio::time::sleep;
use toolwright::{Call, ToolError, data, tool};

use crate::asking::UserName;

/// Long enough for a call to become a task.
const A_WHILE: Duration = Duration::from_millis(500);

#[data]
struct Consent {
    confirm: bool,
    name: Option<String>,
}

/// Greet someone.
#[tool]
async fn greet(name: &str) -> String {
    format!("Hello, {name}!")
}

/// Take some time.
#[tool(task, timeout = "10m")]
async fn slow_compute(seconds: f64, label: Option<String>) -> String {
    sleep(Duration::from_secs_f64(seconds)).await;
    format!("Computed {}.", label.unwrap_or_default())
}

/// Fail in the end.
#[tool(task)]
async fn failing_job() -> Result<(), ToolError> {
    sleep(A_WHILE).await;
    Err(ToolError::failed("It always fails."))
}

/// Panic in the end.
#[tool(task)]
async fn protocol_error_job() {
    sleep(A_WHILE).await;
    panic!("it always panics");
}

/// Ask as a task.
#[tool(task)]
async fn confirm_delete(filename: &str, #[call] call: &Call) -> Result<Option<Consent>, ToolError> {
    sleep(A_WHILE).await;
    call.ask(format!("Delete {filename}?")).await
}

/// Ask two things at once.
#[tool(task)]
async fn multi_input(#[call] call: &Call) -> Result<(Option<Consent>, Option<Consent>), ToolError> {
    sleep(A_WHILE).await;
    tokio::try_join!(call.ask("The first?"), call.ask("The second?"))
}

/// Ask, and then go on as a task.
#[tool(task)]
async fn test_tool_with_task(#[call] call: &Call) -> Result<Option<String>, ToolError> {
    let answer: Option<UserName> = call.ask("What is your name?").await?;
    sleep(A_WHILE).await;
    Ok(answer.map(|answer| answer.name))
}
