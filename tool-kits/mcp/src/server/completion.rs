//! Suggestions for an argument of a prompt or a resource.

use std::time::Duration;

use serde_json::Value;
use toolwright::{Session, Tool};

use super::message::{Failure, Params, Reply};
use super::prompts;
use crate::json::Object;

/// The protocol's limit.
const MOST_VALUES: usize = 100;
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) async fn complete(params: &Params, session: &Session) -> Reply {
    let reference = params
        .reference
        .as_deref()
        .ok_or_else(|| Failure::missing("ref"))?;
    let argument = params
        .argument
        .as_deref()
        .ok_or_else(|| Failure::missing("argument"))?;
    let name = argument["name"]
        .as_str()
        .ok_or_else(|| Failure::missing("argument.name"))?;
    let typed = argument["value"].as_str().unwrap_or_default();
    let tool = match reference["uri"].as_str() {
        Some(uri) => session
            .resources()
            .find(|resource| resource.uri() == Some(uri))
            .ok_or_else(|| Failure::invalid_params("there is no such resource template"))?,
        None => prompts::find(session, reference["name"].as_str().unwrap_or_default())?,
    };
    let values = suggestions(tool, name, typed, session)
        .await
        .ok_or_else(|| Failure::internal("the suggestions failed, or took too long"))?;
    let completion = Object::new()
        .with("values", &values[..values.len().min(MOST_VALUES)])
        .with("total", &values.len())
        .with("hasMore", &(values.len() > MOST_VALUES));
    Ok(Object::new().with_object("completion", &completion))
}

async fn suggestions(
    tool: &Tool,
    name: &str,
    typed: &str,
    session: &Session,
) -> Option<Vec<String>> {
    let own = (
        tool.clone(),
        name.to_owned(),
        typed.to_owned(),
        session.clone(),
    );
    // In a task of its own, the user's function may panic.
    let suggested = tokio::spawn(async move {
        let (tool, name, typed, session) = own;
        match tool.complete(&name, &typed, &session) {
            Some(suggesting) => tokio::time::timeout(TIMEOUT, suggesting).await.ok(),
            None => Some(choices(
                &tool.spec().input_schema().to_value()["properties"][&name],
                &typed,
            )),
        }
    });
    suggested.await.ok()?
}

fn choices(schema: &Value, typed: &str) -> Vec<String> {
    let booleans = [true.into(), false.into()];
    let all = match schema["enum"].as_array() {
        Some(choices) => &choices[..],
        None if schema["type"] == "boolean" => &booleans,
        None => &[],
    };
    let spelt = all.iter().map(|choice| {
        choice
            .as_str()
            .map_or_else(|| choice.to_string(), str::to_owned)
    });
    spelt
        .filter(|choice| choice.to_lowercase().starts_with(&typed.to_lowercase()))
        .collect()
}
