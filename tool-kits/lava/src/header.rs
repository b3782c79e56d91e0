//! The TOML between a file's two `+++` lines, and the schema and the variables that its parameters become.

use serde::Deserialize;
use serde_json::{Map, Value as Json, json};
use toml::Spanned;

use crate::error::{Fault, Result, unknown};
use crate::value::{Origin, Text, Value};

const FENCE: &str = "+++";
const TYPES: [(&str, Type); 6] = [
    ("string", Type::Text),
    ("number", Type::Number),
    ("integer", Type::Integer),
    ("boolean", Type::Boolean),
    ("date", Type::Date),
    ("datetime", Type::DateTime),
];
const RESERVED: [&str; 9] = [
    "agentcontext",
    "currentperson",
    "forloop",
    "true",
    "false",
    "null",
    "nil",
    "empty",
    "blank",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    title: Option<String>,
    description: String,
    #[serde(rename = "type")]
    kind: Option<Spanned<String>>,
    #[serde(default)]
    parameters: Vec<Spanned<WrittenParameter>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenParameter {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    #[serde(default)]
    required: bool,
    #[serde(default)]
    collection: bool,
    default: Option<toml::Value>,
    #[serde(default)]
    allowed: Vec<toml::Value>,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Text,
    Number,
    Integer,
    Boolean,
    Date,
    DateTime,
}

pub(crate) struct Header {
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) is_prompt: bool,
    parameters: Vec<Parameter>,
}

struct Parameter {
    name: String,
    kind: Type,
    description: Option<String>,
    is_required: bool,
    is_collection: bool,
    default: Value,
    allowed: Vec<Value>,
}

impl Header {
    /// Gives the template too.
    pub(crate) fn parse(file: &str) -> Result<(Self, &str)> {
        let missing = || {
            Fault::new(
                0,
                "a tool's file starts with its `description` and parameters, between two lines of `+++`",
            )
        };
        let rest = file.trim_start().strip_prefix(FENCE).ok_or_else(missing)?;
        let length: usize = rest
            .split_inclusive('\n')
            .take_while(|line| line.trim() != FENCE)
            .map(str::len)
            .sum();
        let start = file.len() - rest.len();
        let (text, fenced) = rest.split_at(length);
        let template = &fenced[fenced
            .split_inclusive('\n')
            .next()
            .ok_or_else(missing)?
            .len()..];
        let written: Written = toml::from_str(text).map_err(|cause| {
            Fault::new(
                start + cause.span().map_or(0, |span| span.start),
                cause.message(),
            )
        })?;
        let is_prompt = match written
            .kind
            .map(|kind| (kind.get_ref().to_lowercase(), kind.span().start))
        {
            Some((kind, at)) if kind != "execute" && kind != "prompt" => {
                return Err(Fault::new(
                    start + at,
                    "`type` is \"execute\" or \"prompt\"",
                ));
            }
            kind => kind.is_some_and(|(kind, _)| kind == "prompt"),
        };
        let mut parameters = Vec::<Parameter>::new();
        for written in written.parameters {
            let at = start + written.span().start;
            let name = written.get_ref().name.clone();
            let is_repeated = parameters.iter().any(|known| known.name == name);
            let parameter = if is_repeated {
                Err("it is declared twice".to_owned())
            } else {
                Parameter::new(written.into_inner())
            };
            parameters
                .push(parameter.map_err(|message| Fault::new(at, format!("`{name}`: {message}")))?);
        }
        Ok((
            Self {
                title: written.title,
                description: written.description,
                is_prompt,
                parameters,
            },
            template,
        ))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters
            .iter()
            .map(|parameter| parameter.name.as_str())
    }

    /// As text, which keeps the parameters in their order.
    pub(crate) fn schema(&self) -> String {
        let properties: Vec<_> = self
            .parameters
            .iter()
            .map(|parameter| format!("{}:{}", json!(parameter.name), parameter.schema()))
            .collect();
        let required: Json = self
            .parameters
            .iter()
            .filter(|parameter| parameter.is_required)
            .map(|parameter| &*parameter.name)
            .collect();
        format!(
            r#"{{"type":"object","properties":{{{}}},"required":{required},"additionalProperties":false}}"#,
            properties.join(",")
        )
    }

    /// An error is the model's to fix.
    pub(crate) fn variables(
        &self,
        arguments: &Map<String, Json>,
    ) -> Result<Vec<(&str, Value)>, String> {
        let variable = |parameter: &Parameter| match arguments.get(&parameter.name) {
            None | Some(Json::Null) => Ok(parameter.default.clone()),
            Some(given) => parameter
                .read(&Value::from_json(given))
                .map_err(|message| format!("`{}`: {message}", parameter.name)),
        };
        self.parameters
            .iter()
            .map(|parameter| Ok((&*parameter.name, variable(parameter)?)))
            .collect()
    }
}

fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => Value::own(text),
        toml::Value::Array(items) => Value::list(items.iter().map(from_toml)),
        toml::Value::Datetime(time) => Value::own(&time.to_string()),
        other => Value::from_json(&json!(other)),
    }
}

impl Parameter {
    fn new(written: WrittenParameter) -> Result<Self, String> {
        let WrittenParameter {
            name,
            kind,
            description,
            required,
            collection,
            default,
            allowed,
        } = written;
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_plain || RESERVED.contains(&&*name.to_lowercase()) {
            return Err(
                "a name is a letter and then letters, digits or `_`, and none of Lava's own; rename it".to_owned()
            );
        }
        let kind = kind.unwrap_or_else(|| "string".to_owned());
        let found = TYPES
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&kind))
            .map(|(_, kind)| *kind);
        let kind = found.ok_or_else(|| unknown("type", &kind, TYPES.map(|(name, _)| name)))?;
        // With a default, it need not be given.
        let is_required = required && default.is_none();
        let mut parameter = Self {
            name,
            kind,
            description,
            is_required,
            is_collection: collection,
            default: Value::Null,
            allowed: Vec::new(),
        };
        parameter.allowed = allowed
            .iter()
            .map(|value| parameter.item(&from_toml(value)))
            .collect::<Result<_, _>>()?;
        parameter.default = default
            .map(|value| parameter.read(&from_toml(&value)))
            .transpose()?
            .unwrap_or_default();
        Ok(parameter)
    }

    fn read(&self, given: &Value) -> Result<Value, String> {
        if self.is_collection {
            given
                .items()
                .iter()
                .map(|item| self.item(item))
                .collect::<Result<Vec<_>, _>>()
                .map(Value::list)
        } else {
            self.item(given)
        }
    }

    /// One of the allowed values is the template's own text, whoever chose it.
    fn item(&self, given: &Value) -> Result<Value, String> {
        let whole = given
            .as_integer()
            .map(Value::Integer)
            .filter(|whole| whole.equals(given));
        let (value, wanted) = match (self.kind, given) {
            (Type::Text, Value::Text(_)) => (Some(given.clone()), ""),
            (Type::Text, _) => (
                (given.depth() == 0)
                    .then(|| Value::Text(Text::new(given.to_string(), Origin::Data))),
                "text",
            ),
            (Type::Number, _) => (whole.or(given.as_number()), "a number of 28 digits at most"),
            (Type::Integer, _) => (whole, "a whole number"),
            (Type::Boolean, _) => (given.as_flag().map(Value::Bool), "true or false"),
            (Type::Date, _) => (
                given
                    .as_date()
                    .filter(|time| *time == time.date().into())
                    .map(Value::Date),
                "a date such as 2024-05-17",
            ),
            (Type::DateTime, _) => (
                given.as_date().map(Value::Date),
                "a time such as 2024-05-17T09:30:00",
            ),
        };
        let value =
            value.ok_or_else(|| format!("expected {wanted}, got `{:.80}`", given.as_text()))?;
        match self.allowed.iter().find(|allowed| allowed.equals(&value)) {
            None if !self.allowed.is_empty() => Err(format!(
                "`{:.80}` is not among its allowed values",
                given.as_text()
            )),
            allowed => Ok(allowed.cloned().unwrap_or(value)),
        }
    }

    fn schema(&self) -> Json {
        let mut schema = match self.kind {
            Type::Text => json!({"type": "string"}),
            Type::Number => json!({"type": "number"}),
            Type::Integer => json!({"type": "integer"}),
            Type::Boolean => json!({"type": "boolean"}),
            Type::Date => json!({"type": "string", "format": "date"}),
            Type::DateTime => json!({"type": "string", "format": "date-time"}),
        };
        if !self.allowed.is_empty() {
            schema["enum"] = json!(self.allowed);
        }
        if self.is_collection {
            schema = json!({"type": "array", "items": schema});
        }
        for (key, value) in [
            ("description", json!(self.description)),
            ("default", json!(self.default)),
        ]
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        {
            schema[key] = value;
        }
        schema
    }
}
