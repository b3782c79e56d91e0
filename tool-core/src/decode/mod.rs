//! From a call's text to typed arguments.
//!
//! The fast path (`direct`) reads well-formed text straight into the parameters, through
//! `guard` or `checked`, and gives up at anything else.
//! The slow path then parses leniently (`envelope`), walks the value beside the
//! schema (`walk`), and hands the result to the Rust types (`typed`).

mod canonical;
mod check;
mod checked;
mod direct;
mod envelope;
mod example;
mod findings;
mod guard;
#[doc(hidden)]
pub(crate) mod literal;
mod nulls;
#[doc(hidden)]
pub(crate) mod parameter;
mod path;
mod pin_path;
mod pinning;
mod typed;
mod validation;
mod walk;

use std::sync::Arc;

use crate::json::Json;
use crate::schema::rules::{RuleId, Rules, Types};
use crate::schema::{self, Claim, Derived};
use crate::{Limits, Schema, ToolError};
use direct::Plan;
use findings::Findings;
use parameter::Slots;
use path::Path;
use pin_path::PinPath;
use walk::Walk;

pub use canonical::Canonical;
pub use envelope::plain_json;
pub use findings::{Fault, Repair, RepairKind};
pub(crate) use parameter::Declaration;
pub use pinning::PinnedValue;

/// Decodes the arguments of one tool.
#[derive(Clone)]
pub struct Decoder {
    rules: Arc<Rules>,
    /// What the rules were compiled from.
    schema: Arc<Json>,
    derived: bool,
    targets: Vec<Target>,
    /// The members whose values are never quoted.
    secrets: Vec<String>,
    /// The members that the application sets, and the model cannot.
    pinned: Vec<String>,
    /// Those of them that are inside an argument.
    nested_pins: Arc<[PinPath]>,
    /// The members that can be both null and left out.
    nullable_names: Arc<[String]>,
    /// Absent when every call needs the walk.
    plan: Option<Arc<Plan>>,
}

/// Where one parameter's value is found.
#[derive(Clone)]
enum Target {
    Member(&'static str),
    Flattened { claim: Claim, required: bool },
    Everything,
}

/// One call's arguments, and how to read them.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub tool: &'a str,
    pub text: &'a str,
    /// The text was written from a parsed value, so its floats are not spelt as the model sent them.
    pub respelt: bool,
    pub strict: bool,
    pub limits: &'a Limits,
    pub pinned: &'a [PinnedValue],
    /// A later step needs the arguments as JSON, which only the slow path has.
    pub keep: bool,
}

#[doc(hidden)]
#[derive(Default)]
pub struct Decoded {
    pub repairs: Vec<Repair>,
    pub arguments: Option<Box<Canonical>>,
}

impl Decoder {
    /// The decoder for a function's parameters and the schema to advertise, or what is wrong with them.
    pub fn derive(parameters: &[Declaration]) -> Result<(Self, Schema), String> {
        let Derived { schema, claims } = schema::derive(parameters)?;
        let enforced = Arc::new(schema.clone().into());
        let rules = Arc::new(Rules::derived(&enforced)?);
        let secret = parameters
            .iter()
            .zip(&claims)
            .filter(|(parameter, _)| parameter.secret);
        let secrets = secret.flat_map(|(_, claim)| claim.names.clone()).collect();
        let target = |(parameter, claim): (&Declaration, Claim)| match parameter.flatten {
            false => Target::Member(parameter.name),
            true if parameters.len() == 1 && parameter.required => Target::Everything,
            true => Target::Flattened {
                claim,
                required: parameter.required,
            },
        };
        let targets: Vec<_> = parameters.iter().zip(claims).map(target).collect();
        let plan = Plan::new(&rules, &targets).map(Arc::new);
        let decoder = Self {
            nullable_names: nulls::nullable_names(&rules).into(),
            rules,
            schema: enforced,
            derived: true,
            targets,
            secrets,
            pinned: Vec::new(),
            nested_pins: Arc::default(),
            plan,
        };
        parameters
            .iter()
            .try_for_each(|parameter| decoder.check(parameter))?;
        Ok((decoder, schema::advertise(schema)))
    }

    /// The decoder for a tool that takes all its arguments as one value, under a schema as given.
    pub fn supplied(schema: &Schema) -> Result<Self, String> {
        let prepared = schema::prepare::prepare(&schema.0).schema;
        let rules = Rules::supplied(&prepared)?;
        if schema.0.as_object().is_none() || !rules[Rules::ROOT].admits.meets(Types::OBJECT) {
            return Err(r#"its schema must describe an object, as `{"type":"object","properties":{}}` does"#.into());
        }
        Ok(Self {
            nullable_names: nulls::nullable_names(&rules).into(),
            rules: Arc::new(rules),
            schema: Arc::new(prepared),
            derived: false,
            targets: vec![Target::Everything],
            secrets: Vec::new(),
            pinned: Vec::new(),
            nested_pins: Arc::default(),
            plan: None,
        })
    }

    /// Whether its schema was given, and not derived from Rust types.
    pub fn is_supplied(&self) -> bool {
        !self.derived
    }

    /// Fills `slots`, or says all that is wrong with the arguments.
    #[inline]
    pub fn decode(
        &self,
        reading: &Reading<'_>,
        slots: &mut dyn Slots,
    ) -> Result<Decoded, ToolError> {
        if !reading.keep && self.read_directly(reading, slots).is_some() {
            return Ok(Decoded::default());
        }
        self.decode_slowly(reading, slots)
    }

    #[cold]
    fn decode_slowly(
        &self,
        reading: &Reading<'_>,
        slots: &mut dyn Slots,
    ) -> Result<Decoded, ToolError> {
        let mut findings = Findings::new(reading.limits);
        let mut arguments = self.open_envelope(reading, &mut findings)?;
        let mut findings = Walk::new(self, reading, findings).arguments(&mut arguments)?;
        pinning::insert(reading.pinned, &mut arguments, &mut findings);
        self.fill(&mut arguments, slots, &mut findings);
        let repairs = findings.conclude(reading.tool)?;
        Ok(Decoded {
            repairs,
            arguments: reading
                .keep
                .then(|| Box::new(Canonical::new(self, arguments))),
        })
    }

    /// The rule for a member of the arguments, in the first form of them that has it.
    fn argument_rule(&self, name: &str) -> Option<RuleId> {
        let root = &self.rules[Rules::ROOT];
        let forms = root
            .unions
            .iter()
            .filter(|_| self.derived)
            .flat_map(|union| &union.branches);
        let mut forms = std::iter::once(root).chain(forms.map(|&id| self.rules.resolve(id)));
        forms.find_map(|form| Some(form.properties.get(name)?.rule))
    }

    /// Walks a value that the application gave for a member, and says what is wrong with it.
    fn judge(
        &self,
        name: &str,
        rule: RuleId,
        value: &mut Json,
        strict: bool,
    ) -> Result<(), String> {
        let limits = Limits::default();
        let text = &value.to_string();
        let reading = Reading {
            tool: "",
            text,
            respelt: false,
            strict,
            limits: &limits,
            pinned: &[],
            keep: false,
        };
        let mut walk = Walk::new(self, &reading, Findings::new(&limits));
        walk.value(rule, value, &Path::root(&self.secrets).member(name));
        match walk.findings.faults.pop() {
            None if walk.findings.fault_count == 0 => Ok(()),
            fault => Err(fault.map(|fault| fault.message).unwrap_or_default()),
        }
    }

    /// Catches what the macro cannot see, because a bound or a default is computed.
    fn check(&self, parameter: &Declaration) -> Result<(), String> {
        let Some(id) = self
            .argument_rule(parameter.name)
            .filter(|_| !parameter.flatten)
        else {
            return Ok(());
        };
        let name = parameter.name;
        let rule = self.rules.resolve(id);
        if let [low, high] = &rule.bounds[..]
            && !low.upper
            && high.upper
            && low.limit.compare(&high.limit).is_gt()
        {
            return Err(format!(
                "no value of `{name}` lies between its `min` and its `max`"
            ));
        }
        if [rule.length, rule.item_count, rule.member_count]
            .iter()
            .any(|count| !count.admits(count.least))
        {
            return Err(format!(
                "no length of `{name}` lies between its `min_len` and its `max_len`"
            ));
        }
        let is_bounded = parameter
            .keywords
            .iter()
            .any(|(keyword, _)| keyword != "default" && keyword != "description");
        let default = parameter
            .keywords
            .get("default")
            .filter(|default| is_bounded && **default != Json::Null);
        let Some(mut default) = default.cloned() else {
            return Ok(());
        };
        self.judge(name, id, &mut default, true)
            .map_err(|fault| format!("the default of `{name}` is outside its bounds: {fault}"))
    }
}
