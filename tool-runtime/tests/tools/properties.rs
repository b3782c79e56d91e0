//! Seeded properties of decoding, with the `jsonschema` crate as the judge of what is valid.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};
use test_support::runner;
use toolwright::{ErrorKind, Outcome, Registry, Tool};

use crate::closures::with_schema;
use crate::schemas::every_shape;

struct Subject {
    schema: Value,
    judge: jsonschema::Validator,
    lenient: Registry,
    strict: Registry,
    runtime: tokio::runtime::Runtime,
}

impl Subject {
    fn all() -> impl Iterator<Item = Self> {
        every_shape().into_iter().chain(supplied()).map(|tool| {
            let schema = tool.spec().input_schema().to_value();
            let builder = || Registry::builder().tool(tool.clone());
            Self {
                judge: jsonschema::validator_for(&schema).unwrap(),
                lenient: builder().build().unwrap(),
                strict: builder().strict().build().unwrap(),
                runtime: tokio::runtime::Builder::new_current_thread()
                    .enable_time()
                    .build()
                    .unwrap(),
                schema,
            }
        })
    }

    fn call(&self, registry: &Registry, text: &str) -> Outcome {
        self.runtime.block_on(registry.call("echo", text))
    }

    fn arguments(&self) -> BoxedStrategy<Value> {
        near(&self.schema["properties"]["value"], &self.schema, 5)
            .prop_map(|value| json!({"value": value}))
            .boxed()
    }

    fn is_valid(&self, arguments: &Value) -> bool {
        self.judge.is_valid(&without_null_optionals(
            arguments,
            &self.schema,
            &self.schema,
        ))
    }

    /// What the tool was given, whether it echoes a list of its one parameter or all its arguments.
    fn echoed(outcome: &Outcome) -> Value {
        let echo = outcome.to_value();
        if echo.is_array() {
            echo[0].clone()
        } else {
            echo["value"].clone()
        }
    }
}

pub(crate) fn supplied() -> Vec<Tool> {
    let values = [
        json!({"type": ["integer", "string"], "exclusiveMinimum": 0, "multipleOf": 2, "maxLength": 1}),
        json!({"oneOf": [{"type": "number", "maximum": 5}, {"type": "integer"}, {"const": "a"}]}),
        json!({"type": "array", "prefixItems": [{"enum": [1, "a", null]}], "items": {"type": "boolean"}, "contains": {"const": true}}),
        json!({"type": "object", "patternProperties": {"^a": {"type": "integer"}}, "propertyNames": {"maxLength": 2}, "maxProperties": 2}),
        json!({"type": "array", "uniqueItems": true, "items": {"type": "number", "not": {"enum": [0, 2]}}}),
    ];
    let whole = |value| json!({"type": "object", "properties": {"value": value}, "required": ["value"], "additionalProperties": false});
    values.into_iter().map(whole).map(with_schema).collect()
}

fn anything() -> BoxedStrategy<Value> {
    let edges = json!([null, true, 0, 1.0, -1, 2.5, 256, 4_294_967_296_u64, "", "a", "1", "null", "On", [], [1, 1], {}, {"Stop": null}]);
    select(edges.as_array().unwrap().clone()).boxed()
}

/// Values that mostly fit the schema, and now and then miss it in one place.
pub(crate) fn near(schema: &Value, root: &Value, depth: u8) -> BoxedStrategy<Value> {
    let Some(depth) = depth.checked_sub(1) else {
        return anything();
    };
    if let Some(target) = schema["$ref"].as_str() {
        return near(root.pointer(&target[1..]).unwrap(), root, depth + 1);
    }
    let inner = |schema: &Value| near(schema, root, depth);
    let fitting = if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array())
    {
        prop::strategy::Union::new(branches.iter().map(|branch| near(branch, root, depth + 1)))
            .boxed()
    } else if let Some(choices) = schema["enum"].as_array() {
        select(choices.clone()).boxed()
    } else {
        match schema["type"].as_str().or(schema["type"][0].as_str()) {
            Some("integer") => prop_oneof![8 => 0..10_i64, 1 => any::<i32>().prop_map(i64::from)]
                .prop_map(Value::from)
                .boxed(),
            Some("number") => prop_oneof![any::<f64>(), (0..9_u8).prop_map(f64::from)]
                .prop_map(Value::from)
                .boxed(),
            Some("boolean") => any::<bool>().prop_map(Value::from).boxed(),
            Some("string") => prop_oneof!["[a-c]{1,3}", r#"[1\[{"'\\\né😀 ,]{0,4}"#]
                .prop_map(Value::from)
                .boxed(),
            Some("array") => {
                let prefix: Vec<_> = schema["prefixItems"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(inner)
                    .collect();
                let rest = prop::collection::vec(inner(&schema["items"]), 0..3);
                (prefix, prop_oneof![Just(Vec::new()), rest])
                    .prop_map(|(prefix, rest)| [prefix, rest].concat().into())
                    .boxed()
            }
            Some("object") => {
                let member = |(name, member): (&String, &Value)| {
                    let is_required = schema["required"]
                        .as_array()
                        .is_some_and(|names| names.contains(&json!(name)));
                    prop::option::weighted(
                        if is_required { 0.97 } else { 0.4 },
                        (Just(name.clone()), inner(member)),
                    )
                };
                let named: Vec<_> = schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(member)
                    .collect();
                let chance = if schema["additionalProperties"] == false {
                    0.05
                } else {
                    0.7
                };
                let other = prop::option::weighted(
                    chance,
                    ("a|ab|zzz|colour", inner(&schema["additionalProperties"])),
                );
                (named, other)
                    .prop_map(|(named, other)| named.into_iter().chain([other]).flatten().collect())
                    .boxed()
            }
            _ => anything(),
        }
    };
    prop_oneof![15 => fitting, 1 => anything()].boxed()
}

/// Each `null` taken out that stands for a member which is not required and does not admit it.
fn without_null_optionals(value: &Value, schema: &Value, root: &Value) -> Value {
    if let Some(target) = schema["$ref"].as_str() {
        return without_null_optionals(value, root.pointer(&target[1..]).unwrap(), root);
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        let fitting = |branch: &Value| {
            let value = without_null_optionals(value, branch, root);
            let whole =
                json!({"allOf": [branch], "$defs": root.get("$defs").unwrap_or(&json!({}))});
            jsonschema::is_valid(&whole, &value).then_some(value)
        };
        return has_null(value)
            .then(|| branches.iter().find_map(fitting))
            .flatten()
            .unwrap_or_else(|| value.clone());
    }
    match value {
        Value::Array(items) => {
            let of_item = |index| schema["prefixItems"].get(index).unwrap_or(&schema["items"]);
            items
                .iter()
                .enumerate()
                .map(|(index, item)| without_null_optionals(item, of_item(index), root))
                .collect()
        }
        Value::Object(members) => {
            let is_required = |name: &str| {
                schema["required"]
                    .as_array()
                    .is_some_and(|names| names.contains(&json!(name)))
            };
            let is_left_out = |name: &str| {
                !is_required(name)
                    && schema["properties"]
                        .get(name)
                        .is_some_and(|member| *member != json!({}))
            };
            let of_member = |name: &str| {
                schema["properties"]
                    .get(name)
                    .unwrap_or(&schema["additionalProperties"])
            };
            let kept = members
                .iter()
                .filter(|(name, member)| !(member.is_null() && is_left_out(name)));
            kept.map(|(name, member)| (name, without_null_optionals(member, of_member(name), root)))
                .collect()
        }
        other => other.clone(),
    }
}

fn has_null(value: &Value) -> bool {
    value.to_string().contains("null")
}

/// Equal as JSON, where `1.0` is `1` and a null member is an absent one.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    let within =
        |a: &Map<String, Value>, b: &Value| a.iter().all(|(name, member)| same(member, &b[name]));
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(first), Value::Object(second)) => within(first, b) && within(second, a),
        _ => a == b,
    }
}

#[test]
fn a_strict_registry_accepts_what_the_schema_accepts() {
    for subject in Subject::all() {
        let verdicts = [Cell::new(0), Cell::new(0)];
        let agree = runner(400).run(&subject.arguments(), |arguments| {
            let outcome = subject.call(&subject.strict, &arguments.to_string());
            let is_valid = subject.is_valid(&arguments);
            verdicts[usize::from(is_valid)].update(|count| count + 1);
            prop_assert_eq!(!outcome.is_error(), is_valid, "{}", outcome.text());
            Ok(())
        });
        assert_eq!(agree, Ok(()), "under {}", subject.schema);
        assert!(
            verdicts.iter().all(|count| count.get() >= 20),
            "{verdicts:?} is too one-sided, under {}",
            subject.schema
        );
    }
}

#[test]
fn arguments_valid_as_sent_arrive_unchanged_on_both_paths() {
    for subject in Subject::all() {
        let unchanged = runner(300).run(&subject.arguments(), |mut arguments| {
            // A set gives its items back in its own order.
            if let Some(set) = arguments
                .pointer_mut("/value/set")
                .and_then(Value::as_array_mut)
            {
                set.sort_by_key(|item| item.as_f64().map(|item| item as i64));
            }
            let direct = subject.call(&subject.lenient, &format!("{arguments:#}"));
            let walked = subject.call(&subject.lenient, &format!("```\n{arguments}\n```"));
            prop_assert_eq!(direct.text(), walked.text());
            if subject.is_valid(&arguments) {
                prop_assert!(
                    same(&Subject::echoed(&direct), &arguments["value"]),
                    "{}",
                    direct.text()
                );
                prop_assert_eq!((direct.repairs().len(), walked.repairs().len()), (0, 1));
            } else {
                prop_assert!(
                    direct.is_error() || !direct.repairs().is_empty(),
                    "{}",
                    direct.text()
                );
                prop_assert!(
                    direct.is_error()
                        || subject.is_valid(&json!({"value": Subject::echoed(&direct)})),
                    "{}",
                    direct.text()
                );
            }
            Ok(())
        });
        assert_eq!(unchanged, Ok(()), "under {}", subject.schema);
    }
}

/// A `Value` may sort its keys, and holds neither a repeated key nor a number's spelling.
#[test]
fn both_paths_agree_on_text_that_no_value_gives() {
    let subject = Subject::all()
        .find(|subject| subject.schema.to_string().contains("commands"))
        .unwrap();
    for (value, is_valid) in [
        (r#"{"amount": 5.0}"#, true),
        (r#"{"amount": 0.0}"#, true),
        (r#"{"amount": 5.00000000000000000001}"#, false),
        (r#"{"amount": -1e-999}"#, false),
        (r#"{"amount": 1, "amount": 2}"#, false),
        (r#"{"whole": 1}"#, false),
        (r#"{"whole": 2}"#, true),
        (r#"{"whole": 7.0}"#, true),
        (r#"{"whole": 8}"#, false),
        (r#"{"words": ["\u00e9\u00e9"]}"#, true),
        (r#"{"counts": {"a": 1, "b": 2}}"#, true),
        (r#"{"counts": {"a": 1, "b": 2, "a": 3}}"#, false),
        (r#"{"counts": {"a": 1, "\u0061": 3}}"#, false),
        (
            r#"{"shapes": [{"kind": "rect", "width": 1, "height": 2}, {"kind": "point"}]}"#,
            true,
        ),
        (
            r#"{"shapes": [{"width": 1, "height": 2, "kind": "rect"}]}"#,
            true,
        ),
        (
            r#"{"shapes": [{"kind": "rect", "width": 1, "height": 2, "radius": 3}]}"#,
            false,
        ),
        (r#"{"shapes": [{"kind": "point", "width": 1}]}"#, false),
        (
            r#"{"shapes": [{"kind": "point", "kind": "circle"}]}"#,
            false,
        ),
        (r#"{"shapes": [["rect", 1, 2]]}"#, false),
        (
            r#"{"commands": ["Stop", {"Move": {"x": 1}}, {"Say": "a"}]}"#,
            true,
        ),
        (r#"{"commands": [{"Move": {"x": 1}, "Say": "a"}]}"#, false),
        (r#"{"commands": [{"Move": {"x": 1, "y": 2}}]}"#, false),
        (r#"{"commands": [{"Stop": null}]}"#, false),
    ] {
        let arguments = format!(r#"{{"value": {value}}}"#);
        let direct = subject.call(&subject.lenient, &arguments);
        let walked = subject.call(&subject.lenient, &format!("```\n{arguments}\n```"));
        assert_eq!(
            (direct.text(), !direct.is_error()),
            (walked.text(), is_valid),
            "{value}"
        );
    }
}

#[test]
fn text_cut_off_after_its_first_brace_is_never_run() {
    for subject in Subject::all() {
        let never_run = runner(12).run(&subject.arguments(), |arguments| {
            let plain = arguments.to_string();
            let wrapped = json!({"arguments": plain}).to_string();
            for text in [
                format!("{arguments:#}"),
                format!("```json\n{plain}\n```"),
                json!(plain).to_string(),
                plain.replace('"', "'"),
                wrapped,
            ] {
                for (end, _) in text.char_indices().skip_while(|(_, c)| *c != '{').skip(1) {
                    prop_assert_eq!(
                        subject.call(&subject.lenient, &text[..end]).error_kind(),
                        Some(ErrorKind::InvalidArguments),
                        "{}",
                        &text[..end]
                    );
                }
            }
            Ok(())
        });
        never_run.unwrap();
    }
}

#[test]
fn no_text_panics() {
    let splinter = prop_oneof![
        r#"[\[\]{}(),:"'\\`ux0-9eE.+\-é😀\n\x00]{0,5}"#,
        r#"\\u[dD][89cC]0?0?|None|1e999|null|```"#,
        "(?s).{0,3}"
    ];
    let edits = prop::collection::vec((any::<prop::sample::Index>(), 0..4_usize, splinter), 1..4);
    for subject in Subject::all() {
        let calm = runner(400).run(&(subject.arguments(), &edits), |(arguments, edits)| {
            let mut text = arguments.to_string();
            for (place, removed, inserted) in edits {
                let start = text.floor_char_boundary(place.index(text.len() + 1));
                text.replace_range(start..text.floor_char_boundary(start + removed), &inserted);
            }
            for registry in [&subject.lenient, &subject.strict] {
                let outcome = subject.call(registry, &text);
                prop_assert!(
                    matches!(
                        outcome.error_kind(),
                        None | Some(ErrorKind::InvalidArguments)
                    ),
                    "{outcome:?}"
                );
            }
            Ok(())
        });
        calm.unwrap();
    }
}
