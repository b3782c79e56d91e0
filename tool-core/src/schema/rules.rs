//! A schema compiled for the walk.

use std::ops::{BitAnd, BitOr, Index};

use foldhash::{HashMap, HashSet};
use regex_lite::Regex;

use super::format::FormatTest;
use crate::RepairKind;
use crate::json::{Json, Number};
use crate::words::{fold, is_plain_name, plain_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RuleId(pub(super) usize);

/// Every rule of one schema. References become ids, so a recursive schema is a cycle here.
#[derive(Default)]
pub(crate) struct Rules {
    pub(super) all: Vec<Rule>,
    /// The most branches that any union has.
    pub(crate) widest_union: usize,
    /// Somewhere, two rules that both ask something apply to one value.
    pub(crate) overlap: bool,
    /// Null never stands for a member that is left out.
    pub(crate) refuses_null: bool,
}

impl Rules {
    pub(crate) const ANYTHING: RuleId = RuleId(0);
    pub(crate) const ROOT: RuleId = RuleId(1);

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.all.iter()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = RuleId> {
        (0..self.all.len()).map(RuleId)
    }

    /// The rule that `id` stands for, past any that only refer to another.
    pub(crate) fn resolve(&self, id: RuleId) -> &Rule {
        let mut rule = &self[id];
        while let Some(target) = rule.alias {
            rule = &self[target];
        }
        rule
    }
}

impl Index<RuleId> for Rules {
    type Output = Rule;

    fn index(&self, id: RuleId) -> &Rule {
        &self.all[id.0]
    }
}

#[derive(Default)]
pub(crate) struct Rule {
    /// The rule asks nothing of its own, and stands for this one.
    pub(crate) alias: Option<RuleId>,
    /// What `type` and `enum` allow.
    pub(crate) types: Types,
    /// What is left of `types` once unions and `allOf` have had their say.
    pub(crate) admits: Types,
    /// It asks something that serde does not enforce when it reads the Rust type.
    pub(crate) beyond_serde: bool,
    pub(crate) choices: Option<Choices>,

    pub(crate) bounds: Vec<Bound>,
    pub(crate) multiple_of: Option<Number>,

    pub(crate) length: Count,
    pub(crate) pattern: Option<Regex>,
    pub(crate) format: Option<String>,
    /// Absent if the format is not enforced, or is left to the Rust type.
    pub(crate) format_test: Option<FormatTest>,

    pub(crate) prefix: Vec<RuleId>,
    pub(crate) items: Option<RuleId>,
    pub(crate) item_count: Count,
    pub(crate) unique: bool,
    pub(crate) contains: Option<RuleId>,
    pub(crate) contains_count: Count,
    pub(crate) unevaluated_items: Option<RuleId>,

    pub(crate) properties: HashMap<String, Property>,
    pub(crate) required: Vec<String>,
    pub(crate) patterned: Vec<(Regex, RuleId)>,
    pub(crate) others: Others,
    /// It has `additionalProperties`, or what amounts to that, so it leaves no member unevaluated.
    pub(crate) evaluates_others: bool,
    /// It, or a rule that applies to the same object, takes members that it does not name.
    pub(crate) takes_unnamed: bool,
    pub(crate) unevaluated_members: Option<RuleId>,
    /// The members that each member demands beside it.
    pub(crate) dependent_names: Vec<(String, Vec<String>)>,
    /// The rule that each member brings to bear on its object.
    pub(crate) dependent_rules: Vec<(String, RuleId)>,
    /// We refuse unknown keys here, and the Rust type would pass over them.
    pub(crate) serde_ignores_unknown: bool,
    pub(crate) keys: Option<RuleId>,
    pub(crate) member_count: Count,
    /// The members named here, and in the rules that apply to the same object.
    pub(crate) names: Names,
    /// The members that have just one allowed value, by which a union tells its branches apart.
    pub(crate) tags: Vec<(String, Json)>,

    pub(crate) all_of: Vec<RuleId>,
    pub(crate) unions: Vec<Union>,
    pub(crate) not: Option<RuleId>,
    pub(crate) condition: Option<Condition>,
}

#[derive(Clone, Copy)]
pub(crate) struct Condition {
    pub(crate) test: RuleId,
    pub(crate) then: RuleId,
    pub(crate) otherwise: RuleId,
}

impl Rule {
    /// Whether it allows values of these types and, apart from `null`, no others.
    pub(crate) fn is_only(&self, types: Types) -> bool {
        self.types.meets(types) && self.types | types | Types::NULL == types | Types::NULL
    }

    /// The rules that apply to the same value as this one.
    pub(crate) fn in_place(&self) -> impl Iterator<Item = RuleId> {
        let branches = self.unions.iter().flat_map(|union| &union.branches);
        self.alias
            .iter()
            .chain(&self.all_of)
            .chain(branches)
            .copied()
    }

    /// The rules that apply to the same value, depending on what it holds.
    pub(crate) fn conditional(&self) -> impl Iterator<Item = RuleId> {
        let of_condition = self
            .condition
            .iter()
            .flat_map(|condition| [condition.test, condition.then, condition.otherwise]);
        of_condition.chain(self.dependent_rules.iter().map(|(_, rule)| *rule))
    }

    /// Whether it asks something that can be judged only once the rest has been applied.
    pub(crate) fn has_conditions(&self) -> bool {
        self.conditional().next().is_some()
            || !self.dependent_names.is_empty()
            || self.unevaluated_members.is_some()
            || self.unevaluated_items.is_some()
    }

    /// The types whose values it limits by keywords of its own.
    pub(crate) fn limited_types(&self) -> Types {
        let if_so = |is_limited: bool, types| if is_limited { types } else { Types::NONE };
        if_so(
            !self.bounds.is_empty() || self.multiple_of.is_some(),
            Types::NUMBER,
        ) | if_so(
            self.length.is_limited() || self.pattern.is_some() || self.format_test.is_some(),
            Types::STRING,
        ) | if_so(
            self.item_count.is_limited() || self.unique || self.contains.is_some(),
            Types::ARRAY,
        ) | if_so(self.member_count.is_limited(), Types::OBJECT)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Property {
    pub(crate) rule: RuleId,
    pub(crate) required: bool,
}

/// What becomes of members that an object's schema does not name.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Others {
    /// The schema names no members and is silent on others.
    #[default]
    Unstated,
    /// The schema names members and is silent on others, so they are refused.
    Unknown,
    Forbidden,
    Follow(RuleId),
}

pub(crate) struct Union {
    pub(crate) branches: Vec<RuleId>,
    /// `oneOf`: a value must fit just one branch.
    pub(crate) exclusive: bool,
}

pub(crate) struct Bound {
    pub(crate) limit: Number,
    pub(crate) upper: bool,
    pub(crate) exclusive: bool,
    /// It is the end of the Rust type's own range.
    pub(crate) natural: bool,
}

impl Bound {
    pub(crate) fn admits(&self, number: &Number) -> bool {
        match number.compare(&self.limit) {
            std::cmp::Ordering::Equal => !self.exclusive,
            order => order.is_lt() == self.upper,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Count {
    pub(crate) least: usize,
    pub(crate) most: Option<usize>,
}

impl Count {
    pub(crate) fn is_limited(self) -> bool {
        self != Self::default()
    }

    pub(crate) fn admits(self, count: usize) -> bool {
        count >= self.least && self.most.is_none_or(|most| count <= most)
    }
}

/// The values of an `enum`.
#[derive(Default)]
pub(crate) struct Choices {
    pub(crate) values: Vec<Json>,
    pub(crate) strings: Names,
    fingerprints: HashSet<String>,
}

impl Choices {
    pub(super) fn new(values: Vec<Json>) -> Self {
        let mut strings = Names::default();
        values
            .iter()
            .filter_map(Json::as_str)
            .for_each(|name| strings.add(name));
        Self {
            fingerprints: values.iter().map(Json::fingerprint).collect(),
            strings,
            values,
        }
    }

    pub(crate) fn contains(&self, value: &Json) -> bool {
        match value {
            Json::String(name) => self.strings.contains(name),
            _ => self.fingerprints.contains(&value.fingerprint()),
        }
    }
}

/// Names in order, which can also be found by another style of writing them.
#[derive(Clone, Default)]
pub(crate) struct Names {
    list: Vec<String>,
    exact: HashSet<String>,
    /// `None` where two names fold to the same.
    folded: HashMap<String, Option<usize>>,
    /// The same for the plain names that some dialects declare.
    plain: HashMap<String, Option<usize>>,
    aliases: HashMap<String, String>,
}

impl Names {
    pub(crate) fn add(&mut self, name: &str) {
        if self.exact.insert(name.to_owned()) {
            self.folded
                .entry(fold(name))
                .and_modify(|found| *found = None)
                .or_insert(Some(self.list.len()));
            if !is_plain_name(name) {
                self.plain
                    .entry(plain_name(name))
                    .and_modify(|found| *found = None)
                    .or_insert(Some(self.list.len()));
            }
            self.list.push(name.to_owned());
        }
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.exact.contains(name)
    }

    pub(super) fn add_alias(&mut self, alias: &str, name: &str) {
        if self.contains(name) {
            self.aliases.insert(alias.to_owned(), name.to_owned());
        }
    }

    /// The name that `given` stands for, with the repair that this takes: for an alias, or else `of_style`.
    pub(crate) fn repaired(&self, given: &str, of_style: RepairKind) -> Option<(&str, RepairKind)> {
        match self.aliases.get(given) {
            Some(name) => Some((name, RepairKind::Alias)),
            None => Some((self.restyled(given)?, of_style)),
        }
    }

    /// The one name that `given` is another style of.
    pub(crate) fn restyled(&self, given: &str) -> Option<&str> {
        Some(&self.list[(*self.folded.get(&fold(given))?)?])
    }

    /// The one name that a dialect declares as `given`.
    pub(crate) fn declared_as(&self, given: &str) -> Option<&str> {
        Some(&self.list[(*self.plain.get(given)?)?])
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.list.iter().map(String::as_str)
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ALL: Self = Self(127);

    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "null" => Self::NULL,
            "boolean" => Self::BOOLEAN,
            "integer" => Self::INTEGER,
            "number" => Self::NUMBER,
            "string" => Self::STRING,
            "array" => Self::ARRAY,
            "object" => Self::OBJECT,
            _ => return None,
        })
    }

    pub(crate) fn of(value: &Json) -> Self {
        match value {
            Json::Null => Self::NULL,
            Json::Bool(_) => Self::BOOLEAN,
            Json::Number(number) if number.is_whole() => Self::INTEGER,
            Json::Number(_) => Self::FRACTION,
            Json::String(_) => Self::STRING,
            Json::Array(_) => Self::ARRAY,
            Json::Object(_) => Self::OBJECT,
            Json::Faulty => Self::NONE,
        }
    }

    /// Whether the two share a type.
    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ALL
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
