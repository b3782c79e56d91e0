//! An operation's arguments: their schema, and where each goes in the request.

mod body;

use std::collections::HashSet;

use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};

use super::operation::Operation;
use super::schema::{Converter, describe};
use super::security::Place;
use super::{Description, Node};
use crate::request::{Parameter, Plan, Style};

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
    let fields_argument = (operation.method == Method::GET && operation.gives_only_json(description)).then(|| {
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
    // Null asks to clear a field, and APIs update by POST and PUT too. To leave the field out would be a false success.
    if body.is_some() {
        schema.set("x-refuses-null", true);
    }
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
        let is_integer = schema.text("type") == Some("integer");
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
            is_integer,
            takes_object,
        }
    }
}
