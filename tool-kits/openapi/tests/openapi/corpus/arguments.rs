//! Makes up arguments that fit a tool's schema.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Map, Value, json};

pub(super) struct Generator<'a> {
    pub(super) root: &'a Value,
    pub(super) runner: &'a mut TestRunner,
    pub(super) artifact: &'a str,
    /// Optional members are given down to this depth.
    pub(super) optional_depth: usize,
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn count(value: &Value) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

impl Generator<'_> {
    fn draw<T>(&mut self, strategy: impl Strategy<Value = T>) -> T {
        strategy.new_tree(self.runner).unwrap().current()
    }

    fn pick<'a>(&mut self, all: &'a [Value]) -> Option<&'a Value> {
        let all: Vec<_> = all
            .iter()
            .filter(|one| !one.is_null() && one["type"] != "null")
            .collect();
        (!all.is_empty()).then(|| all[self.draw(0..all.len())])
    }

    /// Its keywords, with those of its parts and of one of its alternatives.
    fn flatten(&mut self, schema: &Value, flat: &mut Value, depth: usize) {
        for (keyword, value) in schema
            .as_object()
            .into_iter()
            .flatten()
            .filter(|_| depth < 20)
        {
            match (keyword.as_str(), &mut flat[keyword], value) {
                ("properties", Value::Object(own), Value::Object(more)) => {
                    for (name, member) in more {
                        own.insert(name.clone(), json!({"allOf": [own.get(name), member]}));
                    }
                }
                ("required", Value::Array(own), Value::Array(more)) => own.extend(more.clone()),
                (_, own, _) => *own = value.clone(),
            }
        }
        let target = schema["$ref"]
            .as_str()
            .and_then(|reference| self.root.pointer(&reference[1..]));
        for part in target
            .into_iter()
            .chain(list(&schema["allOf"]))
            .chain(self.pick(list(&schema["anyOf"])))
            .filter(|_| depth < 20)
        {
            self.flatten(part, flat, depth + 1);
        }
    }

    pub(super) fn value(&mut self, schema: &Value, depth: usize) -> Value {
        let mut flat = json!({});
        self.flatten(schema, &mut flat, 0);
        if let Some(choice) = flat.get("const").or(self.pick(list(&flat["enum"]))) {
            return choice.clone();
        }
        let implied = [
            ("properties", "object"),
            ("required", "object"),
            ("items", "array"),
        ]
        .into_iter()
        .find(|(keyword, _)| !flat[keyword].is_null());
        match flat["type"]
            .as_str()
            .or(flat["type"][0].as_str())
            .or(implied.map(|(_, kind)| kind))
        {
            _ if depth > 12 => Value::Null,
            Some("object") => self.object(&flat, depth).into(),
            Some("array") => {
                let length = if depth < 2 && flat["uniqueItems"] != true {
                    2
                } else {
                    1
                };
                let length = length
                    .max(count(&flat["minItems"]).unwrap_or(0))
                    .min(count(&flat["maxItems"]).unwrap_or(50));
                (0..length)
                    .map(|index| {
                        self.value(
                            flat["prefixItems"].get(index).unwrap_or(&flat["items"]),
                            depth + 1,
                        )
                    })
                    .collect()
            }
            Some("boolean") => self.draw(proptest::bool::ANY).into(),
            Some("integer" | "number") => number(&flat),
            _ => self.text(&flat).into(),
        }
    }

    fn object(&mut self, schema: &Value, depth: usize) -> Map<String, Value> {
        let optional = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .filter(|_| depth < self.optional_depth);
        let names: Vec<_> = optional
            .map(String::as_str)
            .chain(list(&schema["required"]).iter().filter_map(Value::as_str))
            .collect();
        let names = names.into_iter().filter(|name| *name != "response_fields");
        let mut members: Map<_, _> = names
            .map(|name| {
                (
                    name.to_owned(),
                    self.value(&schema["properties"][name], depth + 1),
                )
            })
            .collect();
        if members.is_empty() && count(&schema["minProperties"]) > Some(0) {
            members.insert(
                "key".into(),
                self.value(&schema["additionalProperties"], depth + 1),
            );
        }
        members
    }

    fn text(&mut self, schema: &Value) -> String {
        if schema["description"]
            .as_str()
            .is_some_and(|text| text.starts_with("The id of an artifact"))
        {
            return self.artifact.to_owned();
        }
        let lengths = count(&schema["minLength"]).unwrap_or(0).max(1)
            ..=count(&schema["maxLength"]).unwrap_or(usize::MAX).max(1);
        let simpler = [
            ("[^:]", "[a-z]"),
            (".*", "[a-z]+"),
            (".+", "[a-z]+"),
            ("|^", "|"),
            ("(^", "("),
            ("$|", "|"),
            ("$)", ")"),
            ("\\A", ""),
            ("\\Z", ""),
        ];
        let mut pattern = schema["pattern"]
            .as_str()
            .unwrap_or_default()
            .trim_start_matches('^')
            .trim_end_matches('$')
            .to_owned();
        for (from, to) in simpler {
            pattern = pattern.replace(from, to);
        }
        if let Ok(matching) = proptest::string::string_regex(&format!("(?-u){pattern}")) {
            let fits = |text: &String| {
                lengths.contains(&text.len())
                    && !text.contains(char::is_control)
                    && text.trim() == text
            };
            if let Some(text) = (0..30).map(|_| self.draw(&matching)).find(fits) {
                return text;
            }
        }
        let sample = match schema["format"].as_str().unwrap_or_default() {
            "date-time" => "2024-05-06T07:08:09+02:00",
            "date" => "2024-05-06",
            "time" => "07:08:09Z",
            "duration" => "P1D",
            "uuid" => "123e4567-e89b-42d3-a456-426614174000",
            "email" => "a+b@example.com",
            "uri" | "url" | "uri-reference" => "https://example.com/a?b=c&d",
            "hostname" => "example.com",
            "ipv4" => "192.0.2.1",
            "ipv6" => "2001:db8::1",
            "byte" | "base64" => "Pz8+Pw==",
            _ => {
                return "a&b=c+d%e?"
                    .chars()
                    .cycle()
                    .take(10.clamp(*lengths.start(), *lengths.end().max(lengths.start())))
                    .collect();
            }
        };
        sample.to_owned()
    }
}

fn number(schema: &Value) -> Value {
    let bound = |keyword: &str, step: f64| Some(schema[keyword].as_f64()? + step);
    let least = bound("exclusiveMinimum", 1.0)
        .or(bound("minimum", 0.0))
        .unwrap_or(f64::MIN);
    let most = bound("exclusiveMaximum", -1.0)
        .or(bound("maximum", 0.0))
        .unwrap_or(f64::MAX);
    schema["multipleOf"]
        .as_f64()
        .unwrap_or(7.0)
        .min(most)
        .max(least)
        .to_string()
        .parse()
        .unwrap()
}
