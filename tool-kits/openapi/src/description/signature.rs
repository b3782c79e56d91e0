//! An operation's arguments: their schema, and where each goes in the request.

use std::collections::HashSet;

use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};

use super::operation::Operation;
use super::schema::{Converter, describe, or_null};
use super::security::Place;
use super::{Description, Node};
use crate::request::{Body, BodyKind, Field, Parameter, Plan, Style};

const MOST_PARAMETERS: usize = 1_000;
/// The request itself sets these.
const OWN_HEADERS: [&str; 11] = [
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
];
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

pub(crate) struct Signature {
    pub(crate) plan: Plan,
    /// Without `$defs`.
    pub(crate) schema: Node,
}

struct Builder<'a, 'b> {
    converter: &'b mut Converter<'a>,
    properties: Vec<(Box<str>, Node)>,
    names: HashSet<String>,
    required: Vec<String>,
    others: Option<Node>,
    /// Schemas that each require some arguments, of which a call must fit one.
    alternatives: Vec<Node>,
}

/// Some providers take only these letters in the name of an argument.
fn respelt(name: &str) -> String {
    let is_kept =
        |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '.');
    let words: Vec<_> = name
        .split(|letter| !is_kept(letter))
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "value".to_owned()
    } else {
        format!("{:.56}", words.join("_"))
    }
}

/// `is_set_by_host` says whether a credential or a fixed header has a parameter's place.
pub(crate) fn of<'a>(
    operation: &Operation<'a>,
    description: &'a Description,
    converter: &mut Converter<'a>,
    is_set_by_host: impl Fn(Place, &str) -> bool,
) -> Result<Signature, String> {
    converter.begin();
    let mut builder = Builder {
        converter,
        properties: Vec::new(),
        names: HashSet::new(),
        required: Vec::new(),
        others: None,
        alternatives: Vec::new(),
    };
    let declared = parameters_of(operation, description)?;
    // What follows `#` only tells two operations of one path apart.
    let path = format!(
        "/{}",
        operation
            .path
            .split('#')
            .next()
            .unwrap_or_default()
            .trim_start_matches('/')
    );
    let mut parameters = Vec::new();
    for name in path
        .split('{')
        .skip(1)
        .filter_map(|piece| piece.split_once('}'))
        .map(|(name, _)| name)
        .take(MOST_PARAMETERS)
    {
        let stated = declared
            .iter()
            .find(|node| node.text("in") == Some("path") && node.text("name") == Some(name));
        if !parameters
            .iter()
            .any(|known: &Parameter| known.name == name)
        {
            parameters.push(builder.parameter(
                name,
                Place::Path,
                stated.copied().unwrap_or(const { &Node::Null }),
                description,
            ));
        }
    }
    for node in &declared {
        let (Some(name), Some(place)) = (node.text("name"), node.text("in").and_then(Place::named))
        else {
            continue;
        };
        let is_ours = place == Place::Header
            && (OWN_HEADERS.contains(&name.to_lowercase().as_str())
                || http::HeaderName::try_from(name).is_err());
        if place != Place::Path && !is_ours && !is_set_by_host(place, name) {
            parameters.push(builder.parameter(name, place, node, description));
        }
    }
    let body = if description.is_swagger() {
        builder.swagger_body(operation, description, &declared)
    } else {
        let body = description.resolve(operation.own.get("requestBody"))?;
        // Servers ignore the body of a GET, unless they demand it.
        (!operation.only_reads() || body.is("required"))
            .then(|| builder.body(body))
            .flatten()
    };
    let fields_argument = (operation.method == http::Method::GET && operation.gives_only_json(description)).then(|| {
        let schema = Node::object().with("type", "array").with("items", Node::object().with("type", "string"))
            .with("description", "Gives only these fields of the reply, such as `id` or `owner.name`. A path goes through lists.");
        builder.add("response_fields", "own", schema, false)
    });
    let mut schema = Node::object()
        .with("type", "object")
        .with("properties", Node::Object(builder.properties));
    if !builder.required.is_empty() {
        schema.set(
            "required",
            Node::from_iter(builder.required.iter().map(String::as_str)),
        );
    }
    if !builder.alternatives.is_empty() {
        schema.set("anyOf", Node::List(builder.alternatives));
    }
    schema.set(
        "additionalProperties",
        builder.others.unwrap_or(Node::Bool(false)),
    );
    Ok(Signature {
        plan: Plan {
            method: operation.method.clone(),
            path,
            parameters,
            body,
            fields_argument,
            headers: media_headers(&declared),
        },
        schema,
    })
}

/// `Accept` and `Content-Type`, which are no arguments, with the values that their parameters suggest.
fn media_headers(declared: &[&Node]) -> HeaderMap {
    let mut headers = HeaderMap::from_iter([
        (
            ACCEPT,
            HeaderValue::from_static("application/json, */*;q=0.5"),
        ),
        (ACCEPT_ENCODING, HeaderValue::from_static("identity")),
    ]);
    for node in declared
        .iter()
        .filter(|node| node.text("in") == Some("header"))
    {
        let name = [ACCEPT, CONTENT_TYPE].into_iter().find(|name| {
            node.text("name")
                .is_some_and(|own| name.as_str().eq_ignore_ascii_case(own))
        });
        let schema = if node.has("schema") {
            node.get("schema")
        } else {
            node
        };
        let example = schema
            .text("example")
            .or(node.text("example"))
            .filter(|_| node.is("required"));
        let value = schema
            .text("default")
            .or(schema.get("enum").texts().next())
            .or(example);
        if let (Some(name), Some(Ok(value))) = (name, value.map(str::parse)) {
            headers.insert(name, value);
        }
    }
    headers
}

/// Those of its path, and then its own, which replace them.
fn parameters_of<'a>(
    operation: &Operation<'a>,
    description: &'a Description,
) -> Result<Vec<&'a Node>, String> {
    let mut all: Vec<&Node> = Vec::new();
    for node in operation
        .shared
        .get("parameters")
        .items()
        .iter()
        .chain(operation.own.get("parameters").items())
    {
        let node = description.resolve(node)?;
        all.retain(|earlier| {
            (earlier.text("name"), earlier.text("in")) != (node.text("name"), node.text("in"))
        });
        all.push(node);
        if all.len() > MOST_PARAMETERS {
            return Err(format!("it has more than {MOST_PARAMETERS} parameters"));
        }
    }
    Ok(all)
}

/// A parameter's or a field's style, and whether it is exploded.
fn style_of(node: &Node, place: Place, is_swagger: bool) -> (Style, bool) {
    let usual = if matches!(place, Place::Path | Place::Header) {
        Style::Simple
    } else {
        Style::Form
    };
    if is_swagger {
        return match node.text("collectionFormat") {
            Some("multi") => (usual, true),
            Some("ssv") => (Style::Delimited(' '), false),
            Some("tsv") => (Style::Delimited('\t'), false),
            Some("pipes") => (Style::Delimited('|'), false),
            _ => (usual, false),
        };
    }
    let style = match (node.text("style"), place) {
        (Some("label"), Place::Path) => Style::Label,
        (Some("matrix"), Place::Path) => Style::Matrix,
        (Some("spaceDelimited"), Place::Query) => Style::Delimited(' '),
        (Some("pipeDelimited"), Place::Query) => Style::Delimited('|'),
        (Some("deepObject"), Place::Query) => Style::Deep,
        _ => usual,
    };
    (style, node.flag("explode").unwrap_or(style == Style::Form))
}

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
    /// Gives the argument's name, which starts with `place` if another has the plain one.
    fn add(&mut self, name: &str, place: &str, schema: Node, is_required: bool) -> String {
        let plain = respelt(name);
        let others = (2..).map(|number| format!("{plain}_{number}"));
        let mut candidates = [plain.clone(), format!("{place}_{plain}")]
            .into_iter()
            .chain(others);
        let argument = candidates
            .find(|candidate| self.names.insert(candidate.clone()))
            .unwrap_or_default();
        self.properties.push((argument.as_str().into(), schema));
        self.required.extend(is_required.then(|| argument.clone()));
        argument
    }

    fn parameter(
        &mut self,
        name: &str,
        place: Place,
        node: &'a Node,
        description: &Description,
    ) -> Parameter {
        let content = node.get("content").members().next();
        let source = match content {
            Some((_, content)) => content.get("schema"),
            None if node.has("schema") => node.get("schema"),
            // Swagger has the keywords on the parameter itself.
            None => node,
        };
        let mut schema = if *node == Node::Null {
            Node::object().with("type", "string")
        } else {
            self.converter.convert_without_null(source)
        };
        describe(&mut schema, node);
        let is_json = content.is_some_and(|(media_type, _)| media_type.contains("json"));
        let (style, explodes) = style_of(node, place, description.is_swagger());
        let plain = self.converter.plain(source);
        let takes_object = node.has("style")
            || node.has("explode")
            || plain.text("type") == Some("object")
            || plain.get("type").texts().any(|kind| kind == "object")
            || [
                "properties",
                "additionalProperties",
                "allOf",
                "anyOf",
                "oneOf",
            ]
            .iter()
            .any(|keyword| plain.has(keyword));
        let argument = self.add(
            name,
            place.as_str(),
            schema,
            place == Place::Path || node.is("required"),
        );
        Parameter {
            argument,
            name: name.to_owned(),
            place,
            style,
            explodes,
            is_json,
            takes_object,
        }
    }

    fn body(&mut self, body: &'a Node) -> Option<Body> {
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

    fn swagger_body(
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
            let (mut field, schema) = self.field(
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

    fn field(
        &mut self,
        name: &str,
        schema: &'a Node,
        encoding: &Node,
        kind: BodyKind,
    ) -> (Field, Node) {
        let plain = self.converter.plain(schema);
        let is_files = is_file(self.converter.plain(plain.get("items")));
        let is_file = kind == BodyKind::Multipart && (is_files || is_file(plain));
        let converted = match kind {
            BodyKind::Json => self.converter.convert(schema, 1),
            _ if is_file => file_schema(schema, is_files),
            _ => self.converter.convert_without_null(schema),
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
            let (mut field, mut converted) =
                self.field(name, member, encodings.get(name), body.kind);
            if body.kind == BodyKind::Json {
                converted = self
                    .converter
                    .with_earlier_parts(converted, &shape, name, 1);
            }
            // Null removes a member there.
            if body.media_type.contains("merge-patch") {
                converted = or_null(converted);
            }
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
            self.others = shape.others.map(|others| self.converter.convert(others, 1));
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
