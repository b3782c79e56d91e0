//! One route, with what OpenAPI says about it.

use axum::handler::Handler;
use axum::routing::{MethodFilter, MethodRouter, on};
use http::Method;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::events::{self, Event};
use super::{App, PREFIX, Refusal};

type MakeSchema = fn(&mut SchemaGenerator) -> Schema;
/// A media type, and the schema of what has one.
type Payload = (&'static str, Option<MakeSchema>);

const JSON: &str = "application/json";
const BYTES: Payload = ("application/octet-stream", None);

pub(super) struct Operation {
    pub(super) path: &'static str,
    pub(super) handler: MethodRouter<App>,
    method: String,
    id: &'static str,
    summary: &'static str,
    query: Option<MakeSchema>,
    body: Option<Payload>,
    answer: Option<Payload>,
}

impl Operation {
    pub(super) fn new<T: 'static>(
        method: &Method,
        path: &'static str,
        handler: impl Handler<T, App>,
    ) -> Self {
        let handler = on(
            MethodFilter::try_from(method.clone()).expect("a usual method"),
            handler,
        );
        let method = method.as_str().to_lowercase();
        Self {
            path,
            handler,
            method,
            id: "",
            summary: "",
            query: None,
            body: None,
            answer: None,
        }
    }

    pub(super) fn named(self, id: &'static str, summary: &'static str) -> Self {
        Self {
            id,
            summary,
            ..self
        }
    }

    pub(super) fn asks<T: JsonSchema>(self) -> Self {
        Self {
            query: Some(T::json_schema),
            ..self
        }
    }

    pub(super) fn takes<T: JsonSchema>(self) -> Self {
        Self {
            body: Some((JSON, Some(SchemaGenerator::subschema_for::<T>))),
            ..self
        }
    }

    pub(super) fn takes_bytes(self) -> Self {
        Self {
            body: Some(BYTES),
            ..self
        }
    }

    pub(super) fn gives<T: JsonSchema>(self) -> Self {
        Self {
            answer: Some((JSON, Some(SchemaGenerator::subschema_for::<T>))),
            ..self
        }
    }

    pub(super) fn gives_bytes(self) -> Self {
        Self {
            answer: Some(BYTES),
            ..self
        }
    }

    pub(super) fn streams(self) -> Self {
        Self {
            answer: Some((
                events::MEDIA_TYPE,
                Some(SchemaGenerator::subschema_for::<Event>),
            )),
            ..self
        }
    }

    fn parameters(&self, requests: &mut SchemaGenerator) -> Vec<Value> {
        let in_path = self
            .path
            .split('/')
            .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path =
            in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}}));
        let query = self
            .query
            .map(|make| make(requests).to_value())
            .unwrap_or_default();
        let in_query =
            query["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, schema)| {
                    let is_required = query["required"]
                        .as_array()
                        .is_some_and(|names| names.contains(&json!(name)));
                    json!({"name": name, "in": "query", "required": is_required, "schema": schema})
                });
        in_path.chain(in_query).collect()
    }
}

pub(super) fn describe(operations: &[Operation]) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut requests = settings.clone().into_generator();
    let mut responses = settings.for_serialize().into_generator();
    let content = |(media_type, make): Payload, generator: &mut SchemaGenerator| json!({media_type: make.map_or(json!({}), |make| json!({"schema": make(generator)}))});
    let refusal = content(
        (JSON, Some(SchemaGenerator::subschema_for::<Refusal>)),
        &mut responses,
    );
    let mut paths = json!({});
    for operation in operations {
        let described = &mut paths[operation.path][&operation.method];
        *described = json!({
            "operationId": operation.id,
            "summary": operation.summary,
            "parameters": operation.parameters(&mut requests),
            "responses": {"default": {"description": "The request is refused.", "content": refusal}},
        });
        if let Some(body) = operation.body {
            described["requestBody"] =
                json!({"required": true, "content": content(body, &mut requests)});
        }
        match operation.answer {
            Some(answer) => {
                let said = if answer.0 == events::MEDIA_TYPE {
                    "One event on each line."
                } else {
                    "The answer."
                };
                described["responses"]["200"] =
                    json!({"description": said, "content": content(answer, &mut responses)});
            }
            None => described["responses"]["204"] = json!({"description": "It is done."}),
        }
    }
    let mut schemas = requests.take_definitions(true);
    schemas.extend(responses.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Toolwright's console",
            "version": "1",
            "description": "Within a version, routes, members and kinds of event are only added. Pass over those that you do not know.",
        },
        "servers": [{"url": ".", "description": format!("{PREFIX}, under wherever the console is mounted.")}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    })
}
