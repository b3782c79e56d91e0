//! The routes of the console's API, with their parameters and members, and the route of MCP.

use serde_json::Value;
use toolwright::Registry;
use toolwright_console::Console;
use toolwright_mcp::Server;

use crate::hold;

/// Every member, type and choice that a schema has, each with the way to it.
fn describe(place: &str, schema: &Value, lines: &mut Vec<String>) {
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(members)) => {
                for (name, member) in members {
                    lines.push(format!("{place}.{name}"));
                    describe(&format!("{place}.{name}"), member, lines);
                }
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(forms)) => {
                for form in forms {
                    let tag = form["properties"]["type"]["const"]
                        .as_str()
                        .map(|tag| format!("({tag})"));
                    describe(&format!("{place}{}", tag.unwrap_or_default()), form, lines);
                }
            }
            ("items" | "additionalProperties", _) => describe(&format!("{place}[]"), value, lines),
            ("type" | "enum", Value::Array(choices)) => {
                lines.extend(choices.iter().map(|one| format!("{place}: {one}")))
            }
            ("type" | "const" | "$ref", _) => lines.push(format!("{place}: {value}")),
            _ => {}
        }
    }
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[tokio::test]
async fn routes_stay() {
    let tools = Registry::builder().build().unwrap();
    let mcp = Server::new(tools.clone())
        .bind("127.0.0.1:0")
        .await
        .unwrap()
        .url();
    let mut lines = vec![format!("MCP /{}", mcp.splitn(4, '/').last().unwrap())];

    let console = Console::new(tools).bind("127.0.0.1:0").await.unwrap();
    let link = console.url();
    let (site, token) = link.split_once("#token=").unwrap();
    tokio::spawn(console.serve());
    let request = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .get(format!("{site}api/v1/openapi.json"));
    let description = request
        .bearer_auth(token)
        .send()
        .await
        .unwrap()
        .bytes()
        .await
        .unwrap();
    let description: Value = serde_json::from_slice(&description).unwrap();

    for (path, operations) in members(&description["paths"]) {
        for (method, operation) in members(operations) {
            let route = format!("{} /api/v1{path}", method.to_uppercase());
            for parameter in operation["parameters"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(|one| one["in"] != "path")
            {
                lines.push(format!("{route}?{}", parameter["name"].as_str().unwrap()));
            }
            let answers =
                members(&operation["responses"]).map(|(status, answer)| (status.as_str(), answer));
            for (part, body) in answers.chain([("takes", &operation["requestBody"])]) {
                members(&body["content"]).for_each(|(_, form)| {
                    describe(&format!("{route} {part}"), &form["schema"], &mut lines)
                });
            }
            lines.push(route);
        }
    }
    members(&description["components"]["schemas"])
        .for_each(|(name, schema)| describe(name, schema, &mut lines));
    hold(
        "routes",
        lines
            .iter()
            .map(|line| line.replace("#/components/schemas/", "")),
    );
}
