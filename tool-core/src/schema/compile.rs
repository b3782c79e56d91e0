//! Compiles a JSON Schema into [`Rules`]. A supplied schema may come from a stranger, so references
//! are followed through a queue and never written out, and none outside the schema is fetched.

use foldhash::HashMap;
use regex_lite::Regex;

use super::inspect::{ALIASES, IGNORES_UNKNOWN, PARSES_FORMAT};
use super::merge::is_annotation;
use super::rules::{
    Bound, Choices, Condition, Count, Others, Property, Rule, RuleId, Rules, Types, Union,
};
use super::{format, integer_range};
use crate::json::{Json, Number, Object};
use crate::words::clip;

/// The keywords whose schemas apply to the same value.
const IN_PLACE: [&str; 7] = [
    "allOf",
    "anyOf",
    "oneOf",
    "$ref",
    "if",
    "dependentSchemas",
    "dependencies",
];

impl Rules {
    /// Compiles a schema derived from Rust types, where every keyword must be enforceable.
    pub(crate) fn derived(schema: &Json) -> Result<Self, String> {
        Compiler::run(schema, true)
    }

    /// Compiles a supplied schema that has been [prepared](super::prepare). A pattern or reference that cannot be followed here
    /// refuses nothing, so that the tool stays usable.
    pub(crate) fn supplied(schema: &Json) -> Result<Self, String> {
        Compiler::run(schema, false)
    }
}

struct Compiler<'a> {
    root: &'a Json,
    derived: bool,
    /// The schema of each rule, by id.
    queue: Vec<&'a Json>,
    referred: HashMap<&'a str, RuleId>,
    /// The rule that is being compiled.
    current: usize,
    /// For each rule, those that use it.
    users: HashMap<usize, Vec<usize>>,
    /// The rules that have a keyword which cannot be enforced.
    unenforced: Vec<usize>,
}

impl<'a> Compiler<'a> {
    fn run(root: &'a Json, derived: bool) -> Result<Rules, String> {
        let mut compiler = Self {
            root,
            derived,
            queue: vec![&Json::Bool(true), root],
            referred: HashMap::default(),
            current: 0,
            users: HashMap::default(),
            unenforced: Vec::new(),
        };
        let mut rules = Rules {
            refuses_null: super::refuses_null(root),
            ..Rules::default()
        };
        while let Some(&schema) = compiler.queue.get(rules.all.len()) {
            compiler.current = rules.all.len();
            rules.all.push(compiler.rule(schema)?);
        }
        super::settle::relax(&mut rules, compiler.unenforced, compiler.users);
        super::settle::settled(rules)
    }

    fn enqueue(&mut self, schema: &'a Json) -> RuleId {
        self.queue.push(schema);
        self.used(RuleId(self.queue.len() - 1))
    }

    fn used(&mut self, id: RuleId) -> RuleId {
        self.users.entry(id.0).or_default().push(self.current);
        id
    }

    fn enqueue_all(&mut self, schemas: &'a [Json]) -> Vec<RuleId> {
        schemas.iter().map(|schema| self.enqueue(schema)).collect()
    }

    fn rule(&mut self, schema: &'a Json) -> Result<Rule, String> {
        let schema = match schema {
            Json::Object(schema) => schema,
            Json::Bool(true) => return Ok(Rule::default()),
            Json::Bool(false) => {
                return Ok(Rule {
                    types: Types::NONE,
                    ..Rule::default()
                });
            }
            other => {
                return Err(format!(
                    "its schema has `{}` where a schema belongs",
                    clip(&other.to_string())
                ));
            }
        };
        let mut rule = Rule {
            types: types(schema)?,
            ..Rule::default()
        };
        let is_listed = |only: &Json| {
            schema.get("enum").is_none_or(|all| {
                all.items()
                    .iter()
                    .any(|choice| choice.fingerprint() == only.fingerprint())
            })
        };
        let choices = match schema.get("const") {
            Some(only) if is_listed(only) => Some(std::slice::from_ref(only)),
            Some(_) => Some(&[][..]),
            None => schema.get("enum").map(Json::items),
        };
        if let Some(choices) = choices {
            rule.types = rule.types
                & choices
                    .iter()
                    .fold(Types::NONE, |types, choice| types | Types::of(choice));
            rule.choices = Some(Choices::new(choices.to_vec()));
        }
        self.scalar(schema, &mut rule)?;
        self.array(schema, &mut rule);
        self.object(schema, &mut rule)?;
        self.conditions(schema, &mut rule);
        self.combinators(schema, &mut rule)?;
        if self.derived {
            add_aliases(schema, &mut rule);
        }
        rule.beyond_serde = beyond_serde(schema, &rule);
        Ok(rule)
    }

    fn scalar(&mut self, schema: &Object, rule: &mut Rule) -> Result<(), String> {
        rule.format = schema.text("format").map(str::to_owned);
        if !(self.derived && schema.has(PARSES_FORMAT)) {
            rule.format_test = schema.text("format").and_then(format::test_of);
        }
        let range = rule
            .format
            .as_deref()
            .filter(|_| self.derived)
            .and_then(integer_range);
        for (upper, inclusive, exclusive) in [
            (false, "minimum", "exclusiveMinimum"),
            (true, "maximum", "exclusiveMaximum"),
        ] {
            let end = range.map(|(least, most)| {
                if upper {
                    Number::integer(most)
                } else {
                    Number::integer(least)
                }
            });
            let stated = schema.get(inclusive).and_then(Json::as_number);
            if let Some(limit) = stated.or(end.as_ref()).cloned() {
                // Draft 4 and OpenAPI 3.0 make `minimum` exclusive with a flag.
                let exclusive = schema.get(exclusive) == Some(&Json::Bool(true));
                rule.bounds.push(Bound {
                    natural: Some(&limit) == end.as_ref(),
                    limit,
                    upper,
                    exclusive,
                });
            }
            if let Some(limit) = schema.get(exclusive).and_then(Json::as_number).cloned() {
                rule.bounds.push(Bound {
                    limit,
                    upper,
                    exclusive: true,
                    natural: false,
                });
            }
        }
        rule.multiple_of = schema.get("multipleOf").and_then(Json::as_number).cloned();
        rule.length = count(schema, "minLength", "maxLength");
        rule.pattern = schema
            .text("pattern")
            .map(|pattern| self.regex(pattern))
            .transpose()?
            .flatten();
        Ok(())
    }

    fn array(&mut self, schema: &'a Object, rule: &mut Rule) {
        // Before draft 2020-12, a list under `items` was the prefix.
        let (prefix, rest) = match schema.get("items") {
            Some(Json::Array(prefix)) => (&prefix[..], schema.get("additionalItems")),
            rest => (schema.list("prefixItems"), rest),
        };
        rule.prefix = self.enqueue_all(prefix);
        rule.items = rest.map(|items| self.enqueue(items));
        rule.item_count = count(schema, "minItems", "maxItems");
        rule.unique = schema.get("uniqueItems") == Some(&Json::Bool(true));
        rule.contains = schema.get("contains").map(|item| self.enqueue(item));
        rule.contains_count = count(schema, "minContains", "maxContains");
        if !schema.has("minContains") {
            rule.contains_count.least = 1;
        }
        rule.unevaluated_items = schema
            .get("unevaluatedItems")
            .map(|rest| self.enqueue(rest));
    }

    fn object(&mut self, schema: &'a Object, rule: &mut Rule) -> Result<(), String> {
        for (name, member) in schema.members("properties") {
            rule.names.add(name);
            rule.properties.insert(
                name.clone(),
                Property {
                    rule: self.enqueue(member),
                    required: false,
                },
            );
        }
        for name in schema.list("required").iter().filter_map(Json::as_str) {
            rule.required.push(name.to_owned());
            rule.names.add(name);
            if let Some(property) = rule.properties.get_mut(name) {
                property.required = true;
            }
        }
        let unevaluated = schema.get("unevaluatedProperties");
        // With nothing else to evaluate members, the two keywords say the same.
        let has_parts = IN_PLACE.iter().any(|keyword| schema.has(keyword));
        let stated = schema
            .get("additionalProperties")
            .or(unevaluated.filter(|_| !has_parts));
        // Below the root, servers write `"properties": {}` for an object that takes anything.
        let is_root = self
            .root
            .as_object()
            .is_some_and(|root| std::ptr::eq(root, schema));
        let names_members = !rule.properties.is_empty() || (is_root && schema.has("properties"));
        rule.others = match (stated, unevaluated) {
            (Some(Json::Bool(false)), _) => Others::Forbidden,
            (Some(others), _) => Others::Follow(self.enqueue(others)),
            (None, Some(Json::Bool(false))) => Others::Unknown,
            (None, Some(_)) => Others::Follow(Rules::ANYTHING),
            (None, None) if names_members => Others::Unknown,
            (None, None) => Others::Unstated,
        };
        rule.evaluates_others = stated.is_some();
        rule.unevaluated_members = unevaluated
            .filter(|_| stated.is_none())
            .map(|rest| self.enqueue(rest));
        for (pattern, member) in schema.members("patternProperties") {
            match self.regex(pattern)? {
                Some(regex) => rule.patterned.push((regex, self.enqueue(member))),
                None => {
                    rule.others = Others::Follow(Rules::ANYTHING);
                    rule.evaluates_others = true;
                }
            }
        }
        rule.takes_unnamed = !rule.patterned.is_empty() || matches!(rule.others, Others::Follow(_));
        rule.serde_ignores_unknown = self.derived && schema.has(IGNORES_UNKNOWN);
        rule.keys = schema.get("propertyNames").map(|keys| self.enqueue(keys));
        rule.member_count = count(schema, "minProperties", "maxProperties");
        Ok(())
    }

    fn conditions(&mut self, schema: &'a Object, rule: &mut Rule) {
        if let Some(test) = schema.get("if") {
            let mut branch = |keyword| {
                schema
                    .get(keyword)
                    .map_or(Rules::ANYTHING, |branch| self.enqueue(branch))
            };
            rule.condition = Some(Condition {
                then: branch("then"),
                otherwise: branch("else"),
                test: self.enqueue(test),
            });
        }
        for (name, demand) in ["dependentRequired", "dependentSchemas", "dependencies"]
            .into_iter()
            .flat_map(|keyword| schema.members(keyword))
        {
            rule.names.add(name);
            let Json::Array(needed) = demand else {
                rule.dependent_rules
                    .push((name.clone(), self.enqueue(demand)));
                continue;
            };
            let needed: Vec<_> = needed
                .iter()
                .filter_map(Json::as_str)
                .map(str::to_owned)
                .collect();
            needed.iter().for_each(|name| rule.names.add(name));
            rule.dependent_names.push((name.clone(), needed));
        }
    }

    fn combinators(&mut self, schema: &'a Object, rule: &mut Rule) -> Result<(), String> {
        rule.all_of = self.enqueue_all(schema.list("allOf"));
        if let Some(reference) = schema.text("$ref") {
            rule.all_of.push(self.reference(reference)?);
        }
        for (keyword, exclusive) in [("anyOf", false), ("oneOf", true)] {
            match &self.enqueue_all(schema.list(keyword))[..] {
                [] => {}
                [only] => rule.all_of.push(*only),
                branches => rule.unions.push(Union {
                    branches: branches.to_vec(),
                    exclusive,
                }),
            }
        }
        rule.not = schema.get("not").map(|schema| self.enqueue(schema));
        let asks = schema
            .iter()
            .filter(|(keyword, _)| !is_annotation(keyword) && keyword != "$defs");
        if let ([only], 1) = (&rule.all_of[..], asks.count()) {
            rule.alias = Some(*only);
            rule.all_of.clear();
        }
        Ok(())
    }

    fn reference(&mut self, reference: &'a str) -> Result<RuleId, String> {
        if let Some(&id) = self.referred.get(reference) {
            return Ok(self.used(id));
        }
        let id = match resolve(self.root, reference) {
            _ if reference == "#" => self.used(Rules::ROOT),
            Some(target) => self.enqueue(target),
            None if reference.starts_with("#/") => {
                return Err(format!(
                    "its schema refers to `{}`, which is not there",
                    clip(reference)
                ));
            }
            None => {
                self.unenforced.push(self.current);
                return Ok(Rules::ANYTHING);
            }
        };
        self.referred.insert(reference, id);
        Ok(id)
    }

    fn regex(&mut self, pattern: &str) -> Result<Option<Regex>, String> {
        match Regex::new(pattern) {
            Err(error) if self.derived => Err(format!(
                "the pattern `{pattern}` cannot be enforced: {error}"
            )),
            Err(_) => {
                self.unenforced.push(self.current);
                Ok(None)
            }
            Ok(regex) => Ok(Some(regex)),
        }
    }
}

/// What a reference points to, if that is in the same schema.
pub(crate) fn resolve<'a>(root: &'a Json, reference: &str) -> Option<&'a Json> {
    if reference == "#" {
        return Some(root);
    }
    reference
        .strip_prefix("#/")?
        .split('/')
        .try_fold(root, |schema, step| match schema {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            _ => schema.get(&unescape(step)),
        })
}

/// Reads one step of a JSON Pointer that stands in a URI fragment.
pub(super) fn unescape(step: &str) -> String {
    let mut pieces = step.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece
            .split_at_checked(2)
            .map(|(hex, rest)| (u8::from_str_radix(hex, 16), rest))
        {
            Some((Ok(byte), rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend([b'%'].into_iter().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes)
        .replace("~1", "/")
        .replace("~0", "~")
}

fn types(schema: &Object) -> Result<Types, String> {
    let names = match schema.get("type") {
        None => return Ok(Types::ALL),
        Some(Json::Array(names)) => &names[..],
        Some(name) => std::slice::from_ref(name),
    };
    let nullable = if schema.get("nullable") == Some(&Json::Bool(true)) {
        Types::NULL
    } else {
        Types::NONE
    };
    names.iter().try_fold(nullable, |types, name| match name.as_str().and_then(Types::named) {
        Some(named) => Ok(types | named),
        None => Err(format!(
            "its schema has the type {}; use string, integer, number, boolean, array, object or null",
            clip(&name.to_string())
        )),
    })
}

fn add_aliases(schema: &Object, rule: &mut Rule) {
    for (alias, name) in schema.members(ALIASES) {
        let Some(name) = name.as_str() else { continue };
        rule.names.add_alias(alias, name);
        if let Some(choices) = &mut rule.choices {
            choices.strings.add_alias(alias, name);
        }
    }
}

fn count(schema: &Object, least: &str, most: &str) -> Count {
    let read = |keyword| Some(schema.get(keyword)?.as_number()?.to_f64() as usize);
    Count {
        least: read(least).unwrap_or(0),
        most: read(most),
    }
}

/// Only scalars, lists, tuples, closed structs and plain enums are read by serde as the schema says.
fn beyond_serde(schema: &Object, rule: &Rule) -> bool {
    rule.bounds.iter().any(|bound| !bound.natural)
        || (rule.types == Types::ALL && rule.alias.is_none())
        || (rule.types == Types::OBJECT && rule.others != Others::Forbidden)
        || (rule.item_count.is_limited() && rule.prefix.is_empty())
        || (rule.choices.is_some() && rule.types != Types::STRING)
        || rule.has_conditions()
        || rule.format_test.is_some()
        || rule.length.is_limited()
        || rule.member_count.is_limited()
        || [
            "multipleOf",
            "pattern",
            "uniqueItems",
            "contains",
            "patternProperties",
            "propertyNames",
            "not",
        ]
        .iter()
        .any(|keyword| schema.has(keyword))
}
