//! Arguments that the application sets, and arguments that it marks as secret.

use std::sync::Arc;

use serde_json::Value;

use super::Decoder;
use super::findings::Findings;
use super::path::Path;
use super::pin_path::{PinPath, Step, only_form};
use crate::Schema;
use crate::json::{Json, Object};
use crate::schema::compile::resolve;
use crate::schema::merge::is_annotation;
use crate::schema::rules::{RuleId, Rules};
use crate::words::fold;

/// A value from the application, which fits the argument that it is for.
#[derive(Clone)]
pub struct PinnedValue {
    rules: Arc<Rules>,
    path: PinPath,
    value: Json,
}

impl Decoder {
    /// Whether the arguments have a member of this name.
    pub fn has_argument(&self, name: &str) -> bool {
        self.argument_rule(name).is_some()
    }

    /// Whether the model itself sends a secret.
    pub fn takes_secrets(&self) -> bool {
        self.sent_secrets().next().is_some()
    }

    /// The names of the secrets that the model sends.
    pub fn sent_secrets(&self) -> impl Iterator<Item = &String> {
        self.secrets
            .iter()
            .filter(|name| !self.pinned.contains(name))
    }

    /// Whether the member is a secret, sent or pinned.
    pub fn is_secret(&self, name: &str) -> bool {
        self.secrets.iter().any(|own| own == name)
    }

    /// Keeps the member's value out of every message.
    pub fn mark_secret(&mut self, name: &str) {
        self.secrets.push(name.to_owned());
    }

    /// Checks a value for the member at this path. The error quotes no secret.
    pub fn pin(&self, name: &str, value: Value) -> Result<PinnedValue, String> {
        let path = self.pin_path(name).ok_or("there is no such argument")?;
        let mut value = value.into();
        self.judge(name, path.rule, &mut value, false)?;
        Ok(PinnedValue {
            rules: self.rules.clone(),
            path,
            value,
        })
    }

    /// The decoder and the advertised schema once the members at these paths are the application's to set.
    pub fn without(
        &self,
        advertised: &Schema,
        pinned: Vec<String>,
    ) -> Result<(Self, Schema), String> {
        let mut schema = Json::clone(&self.schema);
        // A member is found through pointers alone, which a supplied schema has once it is prepared.
        let mut advertised = if self.derived {
            advertised.clone()
        } else {
            Schema(schema.clone())
        };
        let mut nested_pins: Vec<_> = pinned
            .iter()
            .filter_map(|name| self.pin_path(name))
            .collect();
        for schema in [&mut schema, &mut advertised.0] {
            let root = schema.clone();
            nested_pins
                .iter()
                .for_each(|path| remove(schema, &root, &path.parents, &path.name));
            drop_unused_definitions(schema);
        }
        nested_pins.retain(|path| !path.parents.is_empty());
        let rules = if self.derived {
            Rules::derived(&schema)
        } else {
            Rules::supplied(&schema)
        }?;
        let decoder = Self {
            rules: Arc::new(rules),
            schema: Arc::new(schema),
            pinned,
            nested_pins: nested_pins.into(),
            plan: None,
            ..self.clone()
        };
        Ok((decoder, advertised))
    }
}

/// Conditions are judged before pinned values are put in, so those about the member must go with it.
fn prepare_to_remove(schema: &mut Object, name: &str) {
    let mentions = |value: &Json| {
        value.any(&mut |part| part.get(name).is_some() || part.as_str() == Some(name))
    };
    const CONDITION: [&str; 3] = ["if", "then", "else"];
    if CONDITION
        .iter()
        .filter_map(|keyword| schema.get(keyword))
        .any(mentions)
    {
        schema.retain(|(keyword, _)| !CONDITION.contains(&keyword.as_str()));
    }
    for keyword in ["dependentRequired", "dependentSchemas", "dependencies"] {
        if let Some(Json::Object(demands)) = schema.get_mut(keyword) {
            demands.retain(|(member, demand)| member != name && !mentions(demand));
        }
    }
    // With no member left, it would be read as free-form.
    let is_last = matches!(schema.members("properties"), [(only, _)] if only == name);
    let is_whole = schema.iter().all(|(keyword, _)| {
        ["type", "properties", "required"].contains(&keyword.as_str()) || is_annotation(keyword)
    });
    if is_last && is_whole && schema.has("type") {
        schema.set("additionalProperties", Json::Bool(false));
    }
}

fn remove(schema: &mut Json, root: &Json, parents: &[Step], name: &str) {
    let Json::Object(schema) = schema else { return };
    // A definition may be used elsewhere too, so the member is taken from a copy of it.
    while let Some(Json::Object(target)) = schema
        .text("$ref")
        .and_then(|reference| resolve(root, reference))
    {
        if target.iter().any(|(keyword, _)| {
            keyword != "$ref"
                && schema.has(keyword)
                && !["description", "title", "default"].contains(&keyword.as_str())
        }) {
            break;
        }
        schema.take("$ref");
        let missing: Vec<_> = target
            .iter()
            .filter(|(keyword, _)| !schema.has(keyword))
            .cloned()
            .collect();
        schema.extend(missing);
    }
    if parents.is_empty() {
        prepare_to_remove(schema, name);
    }
    for (keyword, value) in schema.iter_mut() {
        match (keyword.as_str(), value, parents.split_first()) {
            ("anyOf" | "oneOf" | "allOf", Json::Array(forms), _) => forms
                .iter_mut()
                .for_each(|form| remove(form, root, parents, name)),
            ("properties", Json::Object(members), None) => {
                members.retain(|(member, _)| member != name)
            }
            ("required", Json::Array(names), None) => {
                names.retain(|member| member.as_str() != Some(name))
            }
            ("properties", Json::Object(members), Some((Step::Member(parent), rest))) => {
                if let Some(parent) = members.get_mut(parent) {
                    remove(parent, root, rest, name);
                }
            }
            ("items", items, Some((Step::EachItem, rest))) => remove(items, root, rest, name),
            _ => {}
        }
    }
    schema.retain(|(keyword, value)| keyword != "required" || !value.items().is_empty());
}

/// A definition that was copied would still show the pinned member to the model.
fn drop_unused_definitions(schema: &mut Json) {
    let mut references = Vec::new();
    schema.any(&mut |part| {
        references.extend(part.get("$ref").and_then(Json::as_str).map(str::to_owned));
        false
    });
    let Json::Object(schema) = schema else { return };
    if references.is_empty() {
        schema.retain(|(keyword, _)| keyword != "$defs" && keyword != "definitions");
    }
}

pub(super) fn insert(pinned: &[PinnedValue], arguments: &mut Json, findings: &mut Findings) {
    for pin in pinned {
        pin.insert(
            &pin.path.parents,
            Rules::ROOT,
            arguments,
            &Path::root(&[]),
            findings,
        );
    }
}

impl PinnedValue {
    fn insert(
        &self,
        parents: &[Step],
        rule: RuleId,
        value: &mut Json,
        at: &Path<'_>,
        findings: &mut Findings,
    ) {
        let rule = only_form(&self.rules, rule);
        match (parents.split_first(), value) {
            (None, Json::Object(object)) => self.set(object, at, findings),
            (Some((Step::EachItem, rest)), Json::Array(items)) => {
                let Some(item_rule) = rule.items else { return };
                for (index, item) in items.iter_mut().enumerate() {
                    self.insert(rest, item_rule, item, &at.item(index), findings);
                }
            }
            (Some((Step::Member(name), rest)), Json::Object(object)) => {
                let Some(property) = rule.properties.get(name) else {
                    return;
                };
                // Otherwise a model could escape a pin by leaving out the filter that holds it.
                if object.get(name).is_none_or(|parent| *parent == Json::Null)
                    && self.needs_nothing_else(rest, property.rule)
                {
                    object.set(name, Object::default());
                }
                if let Some(parent) = object.get_mut(name) {
                    self.insert(rest, property.rule, parent, &at.member(name), findings);
                }
            }
            _ => {}
        }
    }

    fn set(&self, object: &mut Object, at: &Path<'_>, findings: &mut Findings) {
        let name = &self.path.name;
        let declared = &only_form(&self.rules, self.path.parent_rule).names;
        // An open schema lets any key through the walk.
        for (key, sent) in object.iter() {
            if *sent != Json::Faulty
                && (key == name || (!declared.contains(key) && fold(key) == fold(name)))
            {
                findings.fault(&at.member(key), || {
                    "this key is not yours to set; leave it out".to_owned()
                });
            }
        }
        object.set(name, self.value.clone());
    }

    /// Whether a value of the rule is whole when it holds only the way to the pinned member.
    fn needs_nothing_else(&self, parents: &[Step], rule: RuleId) -> bool {
        let rule = only_form(&self.rules, rule);
        match parents.split_first() {
            None => rule.required.iter().all(|name| *name == self.path.name),
            Some((Step::Member(parent), rest)) => {
                rule.required.iter().all(|name| name == parent)
                    && rule
                        .properties
                        .get(parent)
                        .is_some_and(|property| self.needs_nothing_else(rest, property.rule))
            }
            Some((Step::EachItem, _)) => false,
        }
    }
}

/// Takes a pinned member out of the arguments again.
pub(super) fn take_out(value: &mut Json, parents: &[Step], name: &str) {
    match (parents.split_first(), value) {
        (None, Json::Object(object)) => object.retain(|(member, _)| member != name),
        (Some((Step::EachItem, rest)), Json::Array(items)) => {
            items.iter_mut().for_each(|item| take_out(item, rest, name))
        }
        (Some((Step::Member(parent), rest)), Json::Object(object)) => {
            if let Some(parent) = object.get_mut(parent) {
                take_out(parent, rest, name);
            }
        }
        _ => {}
    }
}
