//! Fits one tool's schema to a dialect.

use foldhash::HashMap;

use super::keywords::{carries, in_words, takes_name};
use super::{Budget, Dialect, strict};
use crate::ToolSpec;
use crate::json::{Json, Object};
use crate::review::{Finding, Severity};
use crate::schema::merge::add_note;
use crate::schema::normal::{Normal, Recursion, plain_root, polished_object};
use crate::schema::places::{Place, each_place};
use crate::schema::refuses_null;
use crate::words::{clip, names, plain_name};

pub(super) struct Adapted {
    pub(super) description: String,
    pub(super) schema: Object,
    /// Those that are not in the description.
    pub(super) examples: Vec<Json>,
    pub(super) is_strict: bool,
    pub(super) findings: Vec<Finding>,
}

pub(super) fn adapt(dialect: Dialect, spec: &ToolSpec, budget: &mut Budget) -> Adapted {
    let mut adapter = Adapter {
        dialect,
        spec,
        findings: Vec::new(),
        has_renamed: false,
    };
    let normal = adapter.normal();
    if !dialect.is_strict() {
        let schema = adapter.fit(normal.schema, budget);
        return adapter.finish(schema, false);
    }
    let mut schema = adapter.fit(normal.schema, budget);
    let obstacle = match dialect {
        Dialect::AnthropicStrict if normal.is_recursive => {
            Some("it has a recursive type".to_owned())
        }
        Dialect::OpenAiStrict if refuses_null(&spec.input_schema().0) => Some(
            "it refuses null for a field that is left out, which strict mode would send".to_owned(),
        ),
        _ => strict::tighten(dialect, &mut schema)
            .and_then(|()| budget.admit(dialect, &mut schema))
            .err(),
    };
    let Some(obstacle) = obstacle else {
        return adapter.finish(schema, true);
    };
    let lax = if dialect == Dialect::OpenAiStrict {
        Dialect::OpenAi
    } else {
        Dialect::Anthropic
    };
    let mut adapted = adapt(lax, spec, budget);
    adapted.findings.push(Finding::new(
        Severity::Warning,
        Some(spec.name()),
        format!("sent non-strict: {obstacle}"),
    ));
    adapted
}

struct Adapter<'a> {
    dialect: Dialect,
    spec: &'a ToolSpec,
    findings: Vec<Finding>,
    /// A member is not declared under its own name.
    has_renamed: bool,
}

impl Adapter<'_> {
    fn normal(&mut self) -> Normal {
        let takes_references = !matches!(self.dialect, Dialect::OpenAiChat | Dialect::Gemini);
        let recursion = if takes_references {
            Recursion::Refer
        } else {
            Recursion::Describe
        };
        let Some(Normal {
            schema,
            is_recursive,
        }) = self.spec.input_schema().normal(recursion)
        else {
            let message = "its schema is too large once written out, so only its parameters' names and descriptions are declared; simplify it";
            self.report(Severity::Warning, message.to_owned());
            return Normal {
                schema: plain_root(self.spec.input_schema().outline()),
                is_recursive: false,
            };
        };
        if is_recursive && !takes_references {
            self.report(
                Severity::Warning,
                "a recursive type is written out once, and described below that".to_owned(),
            );
        }
        Normal {
            schema: plain_root(schema),
            is_recursive,
        }
    }

    fn fit(&mut self, mut schema: Object, budget: &mut Budget) -> Object {
        each_place(&mut schema, &mut |schema, place| {
            self.move_keywords(schema, place, budget);
            self.rename_members(schema, place);
            if self.dialect == Dialect::OpenAiChat {
                suit_local_servers(schema, place);
            }
        });
        schema
    }

    fn move_keywords(&mut self, schema: &mut Object, place: &Place, budget: &mut Budget) {
        let is_carried = |keyword: &str, value: &Json, budget: &mut Budget| {
            carries(self.dialect, keyword, value, place.is_root())
                && budget.affords(self.dialect, keyword, value)
        };
        let uncarried: Vec<_> = schema
            .extract_if(.., |(keyword, value)| !is_carried(keyword, value, budget))
            .collect();
        let mut moved = Vec::new();
        for (keyword, value) in &uncarried {
            if let Some(sentence) = in_words(keyword, value) {
                add_note(schema, &sentence);
                moved.push(keyword.as_str());
            }
        }
        if !moved.is_empty() {
            self.report(
                Severity::Note,
                format!(
                    "{place}: {} moved into the description",
                    names(moved, "and")
                ),
            );
        }
    }

    /// Dispatch knows each member by its plain name too, unless that could be another member's.
    fn rename_members(&mut self, schema: &mut Object, place: &Place) {
        let is_closed = schema.get("additionalProperties") == Some(&Json::Bool(false))
            && !schema.has("patternProperties");
        let mut uses = HashMap::<String, usize>::default();
        schema
            .members("properties")
            .iter()
            .for_each(|(name, _)| *uses.entry(plain_name(name)).or_default() += 1);
        let Some(Json::Object(members)) = schema.get_mut("properties") else {
            return;
        };
        let mut renamed = HashMap::default();
        let mut described = Object::default();
        members.retain_mut(|(name, member)| {
            if takes_name(self.dialect, name) {
                return true;
            }
            self.has_renamed = true;
            let plain = plain_name(name);
            let shown = clip(name).into_owned();
            let is_renamed = is_closed && uses[&plain] == 1;
            if let (true, Json::Object(member)) = (is_renamed, &mut *member) {
                add_note(member, &format!("Stands for `{name}`."));
                self.report(
                    Severity::Note,
                    format!("{place}: `{shown}` is declared as `{plain}`"),
                );
                renamed.insert(std::mem::replace(name, plain.clone()), Some(plain));
            } else {
                let message = format!(
                    "{place}: the name `{shown}` is refused, so it is only described; rename it"
                );
                self.report(Severity::Warning, message);
                renamed.insert(name.clone(), None);
                described.push((name.clone(), member.clone()));
            }
            is_renamed
        });
        if let Some(Json::Array(required)) = schema.get_mut("required") {
            required.retain_mut(
                |name| match name.as_str().and_then(|name| renamed.get(name)) {
                    Some(plain) => plain.as_deref().map(|plain| *name = plain.into()).is_some(),
                    None => true,
                },
            );
        }
        if !described.is_empty() {
            add_note(
                schema,
                &format!("It also takes these members: {}.", Json::from(described)),
            );
            schema.set("additionalProperties", Json::Bool(true));
        }
    }

    /// Some servers drop the root's own description, so it joins the tool's.
    fn finish(self, mut schema: Object, is_strict: bool) -> Adapted {
        let purpose = self.spec.purpose();
        let own = schema.take("description");
        let own = own
            .as_ref()
            .and_then(Json::as_str)
            .filter(|own| !purpose.contains(own));
        let mut description =
            own.map_or_else(|| purpose.to_owned(), |own| format!("{purpose}\n\n{own}"));
        let mut examples = self.spec.parsed_examples();
        // Anthropic refuses a request with an example that does not fit the declared schema.
        let takes_examples = matches!(self.dialect, Dialect::Anthropic | Dialect::AnthropicStrict)
            && !self.has_renamed;
        if !takes_examples && !examples.is_empty() {
            description.push_str("\n\nExample arguments:");
            description.extend(examples.drain(..).map(|example| format!("\n{example}")));
        }
        Adapted {
            description,
            examples,
            schema: polished_object(schema),
            is_strict,
            findings: self.findings,
        }
    }

    fn report(&mut self, severity: Severity, message: String) {
        self.findings
            .push(Finding::new(severity, Some(self.spec.name()), message));
    }
}

fn suit_local_servers(schema: &mut Object, place: &Place) {
    match schema.get("additionalProperties") {
        // Ollama drops the keyword.
        Some(values @ Json::Object(asked)) if !asked.is_empty() => {
            let others = if schema.members("properties").is_empty() {
                "Each value"
            } else {
                "Any other member"
            };
            add_note(schema, &format!("{others} has the schema {values}."));
        }
        // llama.cpp makes a broken grammar of a closed, empty object, and OpenAI wants `properties`.
        Some(Json::Bool(false)) if schema.members("properties").is_empty() => {
            schema.set("additionalProperties", Json::Bool(true));
            if !place.is_root() {
                add_note(schema, "It has no members.");
            }
        }
        _ => {}
    }
}
