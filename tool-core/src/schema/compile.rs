//! Compiles a JSON Schema into [`Rules`]. A supplied schema may come from a stranger, so references
//! are followed through a queue and never written out, and none outside the schema is fetched.

use foldhash::HashMap;
use regex_lite::Regex;

use super::inspect::{ALIASES, IGNORES_UNKNOWN, PARSES_FORMAT};
use super::merge::is_annotation;
use super::rules::{Bound, Choices, Count, Others, Property, Rule, RuleId, Rules, Types, Union};
use super::{format, integer_range};
use crate::json::{Json, Number, Object};
use crate::words::clip;

/// How many references and unions may apply to one value, each inside the last.
const MOST_IN_PLACE: usize = 32;

impl Rules {
    /// Compiles a schema derived from Rust types, where every keyword must be enforceable.
    pub(crate) fn derived(schema: &Json) -> Result<Self, String> {
        Compiler::run(schema, true)
    }

    /// Compiles a schema as it was supplied. A pattern or reference that cannot be followed here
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
}

impl<'a> Compiler<'a> {
    fn run(root: &'a Json, derived: bool) -> Result<Rules, String> {
        let mut compiler = Self {
            root,
            derived,
            queue: vec![&Json::Bool(true), root],
            referred: HashMap::default(),
        };
        let mut rules = Rules::default();
        while let Some(&schema) = compiler.queue.get(rules.all.len()) {
            rules.all.push(compiler.rule(schema)?);
        }
        let mut heights = vec![None; rules.all.len()];
        for id in 0..rules.all.len() {
            settle(&mut rules, RuleId(id), &mut heights, 0)?;
        }
        for id in 0..rules.all.len() {
            rules.all[id].tags = tags(&rules, &rules.all[id]);
        }
        let overlaps = |rule: &Rule| {
            rule.all_of.len() + rule.unions.len() + usize::from(rule.types != Types::ALL) > 1
        };
        let overlap = rules.iter().any(overlaps);
        let widest_union = rules
            .iter()
            .flat_map(|rule| &rule.unions)
            .map(|union| union.branches.len())
            .max();
        Ok(Rules {
            widest_union: widest_union.unwrap_or(0),
            overlap,
            ..rules
        })
    }

    fn enqueue(&mut self, schema: &'a Json) -> RuleId {
        self.queue.push(schema);
        RuleId(self.queue.len() - 1)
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
        let choices = schema
            .get("const")
            .map(std::slice::from_ref)
            .or(schema.get("enum").map(Json::items));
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
        rule.contains = schema
            .get("contains")
            .filter(|_| !schema.has("minContains"))
            .map(|item| self.enqueue(item));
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
        rule.others = match (
            schema.get("additionalProperties"),
            schema.get("unevaluatedProperties"),
        ) {
            (Some(Json::Bool(false)), _) => Others::Forbidden,
            (None, Some(Json::Bool(false))) => Others::Unknown,
            (Some(others), _) => Others::Follow(self.enqueue(others)),
            (None, Some(_)) => Others::Follow(Rules::ANYTHING),
            (None, None) if schema.has("properties") => Others::Unknown,
            (None, None) => Others::Unstated,
        };
        for (pattern, member) in schema.members("patternProperties") {
            match self.regex(pattern)? {
                Some(regex) => rule.patterned.push((regex, self.enqueue(member))),
                None => rule.others = Others::Follow(Rules::ANYTHING),
            }
        }
        // Conditions are not enforced, but the members that they name are not unknown.
        let conditions = ["if", "then", "else"]
            .into_iter()
            .filter_map(|keyword| schema.get(keyword));
        let conditions = conditions.chain(
            schema
                .members("dependentSchemas")
                .iter()
                .map(|(_, schema)| schema),
        );
        for (name, _) in conditions
            .filter_map(Json::as_object)
            .flat_map(|schema| schema.members("properties"))
        {
            rule.names.add(name);
        }
        rule.serde_ignores_unknown = self.derived && schema.has(IGNORES_UNKNOWN);
        rule.keys = schema.get("propertyNames").map(|keys| self.enqueue(keys));
        rule.member_count = count(schema, "minProperties", "maxProperties");
        Ok(())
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
            return Ok(id);
        }
        let id = match resolve(self.root, reference) {
            _ if reference == "#" => Rules::ROOT,
            Some(target) => self.enqueue(target),
            None if reference.starts_with("#/") => {
                return Err(format!(
                    "its schema refers to `{}`, which is not there",
                    clip(reference)
                ));
            }
            None => Rules::ANYTHING,
        };
        self.referred.insert(reference, id);
        Ok(id)
    }

    fn regex(&self, pattern: &str) -> Result<Option<Regex>, String> {
        match Regex::new(pattern) {
            Err(error) if self.derived => Err(format!(
                "the pattern `{pattern}` cannot be enforced: {error}"
            )),
            compiled => Ok(compiled.ok()),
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

/// Works out what depends on the rules that apply in place, and returns how many are stacked.
fn settle(
    rules: &mut Rules,
    id: RuleId,
    heights: &mut [Option<usize>],
    above: usize,
) -> Result<usize, String> {
    if above + heights[id.0].unwrap_or(0) > MOST_IN_PLACE {
        return Err(format!(
            "its schema's references and unions go in a circle, or more than {MOST_IN_PLACE} deep"
        ));
    }
    if let Some(height) = heights[id.0] {
        return Ok(height);
    }
    let parts: Vec<_> = rules[id].in_place().collect();
    let mut height = 0;
    for &part in parts.iter().chain(&rules[id].not.clone()) {
        height = height.max(1 + settle(rules, part, heights, above + 1)?);
    }
    heights[id.0] = Some(height);

    let mut rule = std::mem::take(&mut rules.all[id.0]);
    let all = rule
        .alias
        .iter()
        .chain(&rule.all_of)
        .map(|&part| rules[part].admits);
    let any = |union: &Union| {
        union
            .branches
            .iter()
            .fold(Types::NONE, |types, &branch| types | rules[branch].admits)
    };
    rule.admits = all
        .chain(rule.unions.iter().map(any))
        .fold(rule.types, |types, part| types & part);
    if rule.alias.is_none() {
        // Members spread over `allOf` are closed together, or each part would refuse the others'.
        let parts_say = || rule.all_of.iter().map(|&part| rules.resolve(part).others);
        if rule.others == Others::Unstated && parts_say().any(|others| others == Others::Unknown) {
            let open = parts_say().any(|others| matches!(others, Others::Follow(_)));
            rule.others = if open {
                Others::Follow(Rules::ANYTHING)
            } else {
                Others::Unknown
            };
        }
        for &part in &parts {
            rules
                .resolve(part)
                .names
                .iter()
                .for_each(|name| rule.names.add(name));
        }
    }
    rules.all[id.0] = rule;
    Ok(height)
}

fn tags(rules: &Rules, rule: &Rule) -> Vec<(String, Json)> {
    let tag = |name: &String| match &rules
        .resolve(rule.properties.get(name)?.rule)
        .choices
        .as_ref()?
        .values[..]
    {
        [only] => Some((name.clone(), only.clone())),
        _ => None,
    };
    rule.required.iter().filter_map(tag).collect()
}
