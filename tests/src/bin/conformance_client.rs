//! The client that MCP's conformance suite judges. It mounts the server, calls every tool, and signs in when it is told to.

use serde_json::{Value, json};
use toolwright::{ErrorKind, Registry, Tool};
use toolwright_mcp::{OAuth, Remote};

const MOST_SIGN_INS: usize = 3;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let url = std::env::args()
        .next_back()
        .ok_or("give the server's URL")?;
    let context: Value =
        serde_json::from_str(&std::env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into()))?;
    let folder = std::env::var("TOKEN_FOLDER")?;
    let is_service = std::env::var("MCP_CONFORMANCE_SCENARIO")?.contains("client-credentials");
    let oauth = match (
        context["client_id"].as_str(),
        context["client_secret"].as_str(),
    ) {
        (Some(id), Some(secret)) if is_service => OAuth::service(id, secret),
        (Some(id), Some(secret)) => OAuth::person(folder)
            .with_client_id(id)
            .with_client_secret(secret),
        // The suite takes this as an id, and nothing fetches it.
        _ => OAuth::person(folder)
            .with_client_metadata_url("https://conformance-test.local/client-metadata.json"),
    };
    let remote = Remote::http(url).with_oauth(oauth);
    for _ in 0..MOST_SIGN_INS {
        if is_let_in(&remote, &context).await? {
            return Ok(());
        }
        remote.login(test_support::oauth::visit).await?;
    }
    Err("the server keeps refusing".into())
}

async fn is_let_in(remote: &Remote, context: &Value) -> Result<bool, Box<dyn std::error::Error>> {
    let mount = match remote.clone().mount("").await {
        Err(error) if error.kind() == toolwright_mcp::ErrorKind::Authorization => return Ok(false),
        mount => mount?,
    };
    let tools = Registry::builder().tools(mount.clone()).build()?;
    let each_once = || {
        tools
            .tools()
            .map(|tool| json!({"name": tool.spec().name(), "arguments": required_arguments(tool)}))
            .collect()
    };
    let mut is_let_in = true;
    for call in context["toolCalls"]
        .as_array()
        .cloned()
        .unwrap_or_else(each_once)
    {
        let request = toolwright::Request::new(
            call["name"].as_str().unwrap_or_default(),
            &call["arguments"],
        );
        // This user ticks every box that has no default, and leaves all else as it is.
        let request = request.with_asker(|question| {
            let schema = question.schema().to_value();
            let fields = schema["properties"].as_object().into_iter().flatten();
            let boxes = fields
                .filter(|(_, field)| field["type"] == "boolean" && field.get("default").is_none());
            std::future::ready(Ok(Some(boxes.map(|(name, _)| (name, true)).collect())))
        });
        let outcome = tools.session().send(request).await;
        println!("{}: {}", call["name"], outcome.text());
        is_let_in &= outcome.error_kind() != Some(ErrorKind::Denied);
    }
    mount.close().await;
    Ok(is_let_in)
}

fn required_arguments(tool: &Tool) -> Value {
    let schema = tool.spec().input_schema().to_value();
    let names = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    // A number is repaired to text where that is wanted.
    names.map(|name| (name, 2)).collect()
}
