//! The function definitions of the Berkeley Function Calling Leaderboard, in every dialect.
//!
//! `BFCL_DATA` names a folder with the files of its `bfcl_eval/data`, which are not part of this project.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value, json};
use test_support::dialect_rules::{self, schema_of};
use toolwright::{Dialect, Registry, Tool};

const SETS: [&str; 4] = ["simple_python", "multiple", "parallel", "parallel_multiple"];

fn read(folder: &str) -> Vec<Value> {
    let folder = Path::new(&std::env::var("BFCL_DATA").expect("BFCL_DATA is not set")).join(folder);
    let texts = SETS
        .map(|set| std::fs::read_to_string(folder.join(format!("BFCL_v4_{set}.json"))).unwrap());
    texts
        .iter()
        .flat_map(|text| text.lines())
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The leaderboard spells types as Python does. All else stays, its invented keywords too.
fn json_schema(schema: &Value) -> Value {
    let mut schema = schema.as_object().unwrap().clone();
    let kind = match schema.remove("type").as_ref().and_then(Value::as_str) {
        Some("dict") => Some("object".to_owned()),
        Some("float") => Some("number".to_owned()),
        Some("tuple") => Some("array".to_owned()),
        kind => kind.filter(|kind| *kind != "any").map(str::to_owned),
    };
    schema.extend(kind.map(|kind| ("type".to_owned(), kind.into())));
    let members = schema
        .get_mut("properties")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(Map::values_mut);
    members.for_each(|member| *member = json_schema(member));
    schema
        .entry("items")
        .and_modify(|items| *items = json_schema(items));
    schema.into()
}

fn tool(definition: &Value) -> Tool {
    let name = definition["name"].as_str().unwrap().replace('.', "_");
    Tool::from_fn(
        name,
        definition["description"].as_str().unwrap(),
        |arguments: Value, _| async { Ok(arguments) },
    )
    .with_input_schema(json_schema(&definition["parameters"]))
}

/// An answer lists the allowed values of each member, and `""` if it may be left out. Here it then is.
fn shortest_call(answer: &Value) -> Value {
    let member = |(name, allowed): (&String, &Value)| match allowed.as_array() {
        Some(allowed) if allowed.contains(&json!("")) => None,
        Some(allowed) => Some((name.clone(), shortest_call(allowed.first()?))),
        None => Some((name.clone(), allowed.clone())),
    };
    match answer {
        Value::Object(members) => members.iter().filter_map(member).collect(),
        Value::Array(items) => items.iter().map(shortest_call).collect(),
        other => other.clone(),
    }
}

/// The call as a model that is held to this schema must write it: with `null` for what it leaves out.
fn shaped(call: &Value, schema: &Value) -> Value {
    let schema = schema["anyOf"].get(0).unwrap_or(schema);
    match call {
        Value::Array(items) => items
            .iter()
            .map(|item| shaped(item, &schema["items"]))
            .collect(),
        Value::Object(members) => {
            let required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let given = members
                .iter()
                .map(|(name, member)| (&**name, shaped(member, &schema["properties"][name])));
            required
                .map(|name| (name, Value::Null))
                .chain(given)
                .collect()
        }
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs BFCL_DATA"]
fn every_definition_keeps_every_providers_rules() {
    let cases = read("");
    let mut seen = HashSet::new();
    let definitions = cases
        .iter()
        .flat_map(|case| case["function"].as_array().unwrap());
    let tools = definitions
        .filter(|definition| seen.insert(*definition))
        .map(tool);
    let tools: Vec<_> = tools
        .enumerate()
        .map(|(index, tool)| tool.with_name(format!("t{index}")))
        .collect();
    assert_eq!(tools.len(), 1123);
    for &dialect in Dialect::ALL {
        // Alone, a tool is strict if it can be. Together, the request's budgets run out.
        for request in tools.chunks(1).chain(tools.chunks(128)) {
            assert_eq!(
                dialect_rules::check(dialect, &dialect.declare(request).to_value()),
                Ok(()),
                "{dialect}"
            );
        }
        let strict = tools
            .iter()
            .filter(|tool| dialect.declare([tool]).to_value()[0]["strict"] == true)
            .count();
        println!("{dialect}: {strict} of {} are strict", tools.len());
        assert!(strict > 900 || !dialect.as_str().ends_with("strict"));
    }
}

#[tokio::test]
#[ignore = "needs BFCL_DATA"]
async fn a_call_shaped_by_a_strict_dialect_gives_the_same_arguments() {
    let mut compared = 0;
    let mut padded = 0;
    for (case, answer) in read("").iter().zip(read("possible_answer")) {
        assert_eq!(case["id"], answer["id"]);
        for (name, allowed) in answer["ground_truth"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|call| call.as_object().unwrap())
        {
            let definition = case["function"]
                .as_array()
                .unwrap()
                .iter()
                .find(|definition| definition["name"] == *name);
            let tool = tool(definition.unwrap()).with_name("echo");
            let tools = Registry::builder()
                .tool(tool.clone())
                .strict()
                .build()
                .unwrap();
            let call = shortest_call(allowed);
            let plain = tools.call("echo", &call).await;
            // Some reference answers break their own definitions.
            if plain.is_error() {
                continue;
            }
            for dialect in [Dialect::OpenAiStrict, Dialect::AnthropicStrict] {
                let declaration = dialect.declare([&tool]).to_value()[0].take();
                let schema = schema_of(dialect, &declaration);
                let shaped = shaped(&plain.to_value(), schema);
                assert!(
                    jsonschema::is_valid(schema, &shaped),
                    "{shaped} under {schema}"
                );
                assert_eq!(
                    tools.call("echo", &shaped).await.to_value(),
                    plain.to_value(),
                    "{shaped} under {schema}"
                );
                padded += usize::from(shaped != plain.to_value());
            }
            compared += 1;
        }
    }
    println!("{compared} calls, of which {padded} had nulls added");
    assert!(compared > 1600 && padded > 300);
}
