//! The arguments that make up a request's body.

use super::{Builder, MOST_PARAMETERS, respelt, style_of};
use crate::description::operation::Operation;
use crate::description::schema::describe;
use crate::description::security::Place;
use crate::description::{Description, Node};
use crate::request::{Body, BodyKind, Field};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

fn file_schema(source: &Node, is_list: bool) -> Node {
    let mut schema = Node::object();
    describe(&mut schema, source);
    let said = format!(
        "The id of an artifact, whose file is sent. {}",
        schema.text("description").unwrap_or_default()
    );
    let one = Node::object()
        .with("type", "string")
        .with("description", said.trim_end());
    if is_list {
        Node::object().with("type", "array").with("items", one)
    } else {
        one
    }
}

fn is_file(schema: &Node) -> bool {
    schema.text("type") == Some("file")
        || schema.text("format") == Some("binary")
        || (schema
            .text("contentMediaType")
            .is_some_and(|kind| !kind.contains("json"))
            && !schema.has("contentEncoding"))
}

impl<'a> Builder<'a, '_> {
    pub(super) fn body(&mut self, body: &'a Node) -> Option<Body> {
        let rank = |media_type: &str| {
            let media_type = media_type.to_lowercase();
            [
                "application/json",
                "merge-patch+json",
                "json",
                FORM,
                MULTIPART,
                "text/",
                "xml",
            ]
            .iter()
            .position(|kind| media_type.contains(kind))
            .unwrap_or(usize::MAX)
        };
        let (media_type, content) = body
            .get("content")
            .members()
            .min_by_key(|(media_type, _)| rank(media_type))?;
        Some(self.body_as(
            media_type,
            content.get("schema"),
            content.get("encoding"),
            body,
        ))
    }

    pub(super) fn swagger_body(
        &mut self,
        operation: &Operation<'a>,
        description: &'a Description,
        declared: &[&'a Node],
    ) -> Option<Body> {
        let stating = if operation.own.has("consumes") {
            operation.own
        } else {
            &description.root
        };
        let consumed: Vec<_> = stating.get("consumes").texts().collect();
        if let Some(body) = declared.iter().find(|node| node.text("in") == Some("body")) {
            let media_type = consumed
                .iter()
                .find(|kind| kind.contains("json"))
                .or(consumed.first());
            return Some(self.body_as(
                media_type.unwrap_or(&"application/json"),
                body.get("schema"),
                const { &Node::Null },
                body,
            ));
        }
        let mut fields = Vec::new();
        for node in declared
            .iter()
            .filter(|node| node.text("in") == Some("formData"))
        {
            let (style, explodes) = style_of(node, Place::Query, true);
            let (mut field, schema) = self.form_field(
                node.text("name")?,
                node,
                const { &Node::Null },
                BodyKind::Multipart,
            );
            field.style = Some((style, explodes));
            field.argument = self.add(&field.name, "body", schema, node.is("required"));
            fields.push(field);
        }
        let is_multipart = fields.iter().any(|field| field.is_file)
            || (consumed.contains(&MULTIPART) && !consumed.contains(&FORM));
        let (kind, media_type) = if is_multipart {
            (BodyKind::Multipart, MULTIPART)
        } else {
            (BodyKind::Form, FORM)
        };
        (!fields.is_empty()).then(|| Body {
            kind,
            media_type: media_type.to_owned(),
            is_required: false,
            argument: None,
            fields,
        })
    }

    fn form_field(
        &mut self,
        name: &str,
        schema: &'a Node,
        encoding: &Node,
        kind: BodyKind,
    ) -> (Field, Node) {
        let plain = self.converter.plain(schema);
        let is_files = is_file(self.converter.plain(plain.get("items")));
        let is_file = kind == BodyKind::Multipart && (is_files || is_file(plain));
        let converted = if is_file {
            file_schema(schema, is_files)
        } else {
            self.converter.convert_without_null(schema)
        };
        let style = (encoding.has("style") || encoding.has("explode"))
            .then(|| style_of(encoding, Place::Query, false));
        let media_type = encoding
            .text("contentType")
            .filter(|kind| !kind.contains([',', '*']))
            .map(str::to_owned);
        (
            Field {
                argument: name.to_owned(),
                name: name.to_owned(),
                is_required: false,
                is_file,
                style,
                media_type,
            },
            converted,
        )
    }

    fn body_as(
        &mut self,
        stated_type: &str,
        schema: &'a Node,
        encodings: &'a Node,
        source: &'a Node,
    ) -> Body {
        let plain = self.converter.plain(schema);
        let lower = stated_type.to_lowercase();
        let is_any = lower == "*/*" || lower == "application/*";
        let (kind, media_type) = match () {
            () if lower.contains(FORM) => (BodyKind::Form, FORM),
            () if lower.contains(MULTIPART) => (BodyKind::Multipart, MULTIPART),
            () if is_file(plain) && !lower.contains("json") => (BodyKind::File, stated_type),
            () if lower.contains("ndjson") || lower.contains("jsonl") => {
                (BodyKind::Text, stated_type)
            }
            () if is_any && plain.text("type") == Some("string") => (BodyKind::Text, stated_type),
            () if is_any || (lower.contains("json") && lower.contains('*')) => {
                (BodyKind::Json, "application/json")
            }
            () if lower.contains("json") => (BodyKind::Json, stated_type),
            () if lower.starts_with("text/")
                || lower.contains("xml")
                || lower.contains("yaml")
                || plain.text("type") == Some("string") =>
            {
                (BodyKind::Text, stated_type)
            }
            () => (BodyKind::File, stated_type),
        };
        let is_required = source.is("required");
        let mut body = Body {
            kind,
            media_type: media_type.to_owned(),
            is_required,
            argument: None,
            fields: Vec::new(),
        };
        let mut whole = match kind {
            BodyKind::File => file_schema(source, false),
            BodyKind::Text => {
                let members: Vec<_> = self
                    .converter
                    .shape(plain)
                    .members
                    .iter()
                    .map(|(name, _)| *name)
                    .collect();
                let members = if members.is_empty() {
                    String::new()
                } else {
                    format!(" Its members are {:.600}.", members.join(", "))
                };
                Node::object().with("type", "string").with(
                    "description",
                    &*format!("The request's body, as {media_type:.100}.{members}"),
                )
            }
            _ => match self.members(&mut body, plain, encodings) {
                Some(whole) => whole,
                None => return body,
            },
        };
        if !whole.has("description") {
            describe(&mut whole, source);
        }
        body.argument = Some(self.add("body", "request", whole, is_required));
        body
    }

    /// Makes the members of a body arguments, or else gives the schema of the whole.
    fn members(&mut self, body: &mut Body, schema: &'a Node, encodings: &'a Node) -> Option<Node> {
        self.converter.is_patch = body.is_merge_patch();
        let mut shape = self.converter.shape(schema);
        let is_regular = !shape.is_irregular && !shape.members.is_empty();
        // A member that is required and not described could otherwise not be sent.
        for name in &shape.required {
            if !shape.members.iter().any(|(own, _)| own == name) {
                shape.members.push((name, const { &Node::Null }));
            }
        }
        let is_side_by_side = is_regular
            && shape.members.len() <= MOST_PARAMETERS
            && shape
                .members
                .iter()
                .all(|(name, _)| !self.names.contains(&respelt(name)));
        if !is_side_by_side && body.kind == BodyKind::Json {
            return Some(self.converter.convert(schema, 1));
        }
        let mut properties = Vec::new();
        for (name, member) in &shape.members {
            let (mut field, converted) = match body.kind {
                BodyKind::Json => {
                    let field = Field {
                        argument: (*name).to_owned(),
                        name: (*name).to_owned(),
                        ..Field::default()
                    };
                    (field, self.converter.member(&shape, name, member, 1))
                }
                kind => self.form_field(name, member, encodings.get(name), kind),
            };
            field.is_required = shape.required.contains(name);
            if is_side_by_side {
                field.argument = self.add(
                    name,
                    "body",
                    converted,
                    field.is_required && body.is_required,
                );
            } else {
                properties.push(((*name).into(), converted));
            }
            body.fields.push(field);
        }
        if is_side_by_side {
            let arguments = |names: &Vec<&str>| {
                let argument = |name: &&str| {
                    body.fields
                        .iter()
                        .find(|field| field.name == *name)
                        .map(|field| field.argument.as_str())
                };
                let arguments: Option<Node> = names.iter().map(argument).collect();
                Some(Node::object().with(
                    "required",
                    arguments.filter(|_| body.is_required && !names.is_empty())?,
                ))
            };
            self.alternatives = shape
                .required_sets
                .iter()
                .map(arguments)
                .collect::<Option<_>>()
                .unwrap_or_default();
            self.others = shape
                .others
                .map(|others| self.converter.other_members(others, 1));
            return None;
        }
        let whole = Node::object()
            .with("type", "object")
            .with("properties", Node::Object(properties));
        Some(if is_regular {
            whole
        } else {
            self.converter.convert(schema, 1).with("type", "object")
        })
    }
}
