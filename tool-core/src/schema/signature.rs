//! Joins the schemas of a function's parameters into the schema of its arguments.

use schemars::generate::SchemaSettings;

use super::inspect::{inspect, with_marks};
use super::merge::{merge, object_form};
use super::portable::{Rewriter, sorted};
use super::probe::Observed;
use crate::decode::Declaration;
use crate::json::{Json, Object};

pub(crate) struct Derived {
    /// What dispatch enforces. It has Rust's own formats, and may be a union at the root.
    pub(crate) schema: Object,
    /// For each parameter, the members of the arguments that it reads.
    pub(crate) claims: Vec<Claim>,
}

#[derive(Clone, Default)]
pub(crate) struct Claim {
    pub(crate) names: Vec<String>,
    /// It also takes members that no parameter names, as a flattened map does.
    pub(crate) open: bool,
}

pub(crate) fn derive(parameters: &[Declaration]) -> Result<Derived, String> {
    let mut generator = SchemaSettings::draft2020_12()
        .for_deserialize()
        .into_generator();
    let of_type = |parameter: &Declaration| {
        with_marks(|| (parameter.schema)(&mut generator, parameter.flatten))
    };
    let types: Vec<_> = parameters.iter().map(of_type).collect();
    let mut rewriter = Rewriter::new(generator);

    let mut forms = vec![closed_object()];
    let mut claims: Vec<Claim> = Vec::new();
    for (parameter, of_type) in parameters.iter().zip(types) {
        let mut of_type = sorted(of_type.to_value());
        if let Json::Object(of_type) = &mut of_type {
            inspect(of_type, &mut rewriter.definitions, parameter.probe);
        }
        let of_type = object_form(of_type);
        let parts = if parameter.flatten {
            flattened(parameter, rewriter.rewrite(of_type.into(), true))?
        } else {
            let mut schema = parameter.keywords.clone();
            if parameter.secret {
                schema.take("default");
            }
            merge(&mut schema, of_type);
            let schema = match parameter.required {
                true => rewriter.rewrite(schema.into(), false),
                false => rewriter.rewrite_optional(schema, is_plain_option(parameter)),
            };
            vec![named(parameter, schema)]
        };
        let claim = claim_of(&parts);
        if let Some(name) = claim
            .names
            .iter()
            .find(|name| claims.iter().any(|other| other.names.contains(name)))
        {
            return Err(format!(
                "two of its parameters are both called `{name}`; rename one"
            ));
        }
        claims.push(claim);
        forms = forms
            .iter()
            .flat_map(|form| {
                parts
                    .iter()
                    .map(|part| extended(form.clone(), part.clone()))
            })
            .collect();
    }

    let mut schema = match forms.len() {
        1 => forms.remove(0),
        _ => Object::default().with(
            "anyOf",
            Json::Array(forms.into_iter().map(Json::from).collect()),
        ),
    };
    rewriter.add_definitions(&mut schema);
    Ok(Derived { schema, claims })
}

fn is_plain_option(parameter: &Declaration) -> bool {
    let type_name = parameter.type_name;
    (parameter.probe)(&[]).is_some_and(|observed| {
        Observed {
            type_name,
            ..observed
        }
        .is_plain_option()
    })
}

fn closed_object() -> Object {
    let object = Object::default()
        .with("type", "object")
        .with("properties", Object::default());
    object.with("additionalProperties", Json::Bool(false))
}

fn named(parameter: &Declaration, schema: Object) -> Object {
    let part = Object::default().with("properties", Object::default().with(parameter.name, schema));
    if parameter.required {
        part.with("required", Json::Array(vec![parameter.name.into()]))
    } else {
        part
    }
}

/// The forms that a flattened parameter can take: one for a struct, and one for each variant.
fn flattened(parameter: &Declaration, mut schema: Object) -> Result<Vec<Object>, String> {
    schema.retain(|(keyword, _)| !super::merge::is_annotation(keyword));
    let mut forms = match schema.take_list("anyOf") {
        Some(branches) => {
            let mut forms = Vec::new();
            for branch in branches.into_iter().map(object_form) {
                // A variant's own description goes to its tag.
                let description = branch
                    .get("description")
                    .map(|text| ("description".to_owned(), text.clone()));
                for mut form in flattened(parameter, branch)? {
                    if !form.has("description") {
                        form.extend(description.clone());
                    }
                    forms.push(form);
                }
            }
            return Ok(forms);
        }
        None if schema.is_empty() => {
            vec![Object::default().with("additionalProperties", Object::default())]
        }
        None if schema.text("type") == Some("object") => vec![schema],
        None => {
            return Err(format!(
                "`{}` cannot stand for the arguments, because it is not a JSON object; use a struct with named fields",
                parameter.type_name
            ));
        }
    };
    if !parameter.required && forms.iter().all(|form| !form.list("required").is_empty()) {
        forms.push(Object::default());
    }
    Ok(forms)
}

fn claim_of(parts: &[Object]) -> Claim {
    let mut claim = Claim::default();
    for part in parts {
        claim.open |= is_open(part) || part.has("patternProperties");
        for (name, _) in part.members("properties") {
            if !claim.names.contains(name) {
                claim.names.push(name.clone());
            }
        }
    }
    claim
}

fn is_open(schema: &Object) -> bool {
    matches!(schema.get("additionalProperties"), Some(Json::Object(_)))
}

fn extended(mut form: Object, part: Object) -> Object {
    if is_open(&part) {
        form.take("additionalProperties");
    }
    merge(&mut form, part);
    form
}
