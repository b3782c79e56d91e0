//! Rules in the form in which `checked` tests them while serde reads.
//!
//! A check admits only values that the walk would pass unchanged. It may refuse more than the
//! rule does, since a refusal only sends the value to the walk.

use std::ops::RangeInclusive;
use std::sync::Arc;

use foldhash::HashSet;
use regex_lite::Regex;

use super::direct::plain_depth;
use super::guard::Vetted;
use crate::json::Json;
use crate::schema::format::FormatTest;
use crate::schema::rules::{Bound, Count, Names, Others, Rule, RuleId, Rules, Types};

/// What a value may be. With no part set, it admits nothing.
#[derive(Default)]
pub struct Check {
    /// Set if serde alone enforces the rule, so that the cheaper `Guard` can read the value.
    pub(super) plain: Option<Arc<Vetted>>,
    pub(super) admits_booleans: bool,
    pub(super) number: Option<NumberCheck>,
    pub(super) text: Option<TextCheck>,
    pub(super) list: Option<Box<ListCheck>>,
    pub(super) object: Option<Box<ObjectCheck>>,
    pub(super) tagged: Option<TaggedCheck>,
    /// How many levels an admitted value can have.
    pub(super) depth: usize,
}

pub(super) struct NumberCheck {
    pub(super) integers: RangeInclusive<i128>,
    admits_fractions: bool,
    above: f64,
    below: f64,
    admits_zero: bool,
}

#[derive(Default)]
pub(super) struct TextCheck {
    length: Count,
    pattern: Option<Regex>,
    format: Option<FormatTest>,
    choices: Option<Names>,
}

pub(super) struct ListCheck {
    pub(super) count: Count,
    pub(super) items: Check,
}

#[derive(Default)]
pub(super) struct ObjectCheck {
    /// At most 64, since each has a bit.
    pub(super) members: Vec<(String, Check)>,
    pub(super) required: u64,
    /// For the entries of a map.
    pub(super) others: Option<Check>,
    pub(super) count: Count,
}

/// Objects that one member tells apart.
pub(super) struct TaggedCheck {
    pub(super) tag: String,
    pub(super) variants: Vec<(String, ObjectCheck)>,
}

impl Check {
    pub(super) fn new(rules: &Rules, id: RuleId, vetted: &Arc<Vetted>) -> Self {
        Compiler {
            rules,
            vetted,
            seen: HashSet::default(),
        }
        .check(id)
    }
}

impl NumberCheck {
    fn new(rule: &Rule) -> Self {
        let mut least = i128::MIN;
        let mut most = i128::MAX;
        let mut above = f64::NEG_INFINITY;
        let mut below = f64::INFINITY;
        for bound in &rule.bounds {
            if bound.upper {
                most = most.min(last_integer(bound));
                below = below.min(bound.limit.to_f64());
            } else {
                least = least.max(last_integer(bound));
                above = above.max(bound.limit.to_f64());
            }
        }
        let integers = least..=most;
        Self {
            admits_zero: integers.contains(&0) && below > 0.0,
            integers,
            admits_fractions: rule.types.meets(Types::FRACTION),
            above,
            below,
        }
    }

    /// A float that equals a bound may have been rounded to it from outside, so only the walk can
    /// judge it. Zero is the exception, because rounding keeps the sign.
    #[inline]
    pub(super) fn admits_float(&self, float: f64) -> bool {
        let is_inside = self.above < float && float < self.below;
        self.admits_fractions && (is_inside || (self.admits_zero && float.to_bits() == 0))
    }
}

/// The integer nearest to the bound that it surely admits.
fn last_integer(bound: &Bound) -> i128 {
    let inwards = if bound.upper { -1 } else { 1 };
    let mut limit = bound.limit.clone();
    limit.spell_as_integer();
    match limit.as_str().parse::<i128>() {
        Ok(limit) if !bound.exclusive => limit,
        Ok(limit) => limit.saturating_add(inwards),
        Err(_) if bound.upper => {
            (limit.to_f64().next_down().ceil() as i128).saturating_add(inwards)
        }
        Err(_) => (limit.to_f64().next_up().floor() as i128).saturating_add(inwards),
    }
}

impl TextCheck {
    #[inline]
    pub(super) fn admits(&self, text: &str) -> bool {
        self.choices
            .as_ref()
            .is_none_or(|choices| choices.contains(text))
            && (!self.length.is_limited() || self.length.admits(text.chars().count()))
            && self.format.is_none_or(|is_valid| is_valid(text))
            && self
                .pattern
                .as_ref()
                .is_none_or(|pattern| pattern.is_match(text))
    }
}

impl ObjectCheck {
    fn depth(&self) -> usize {
        let inside = self
            .members
            .iter()
            .map(|(_, check)| check)
            .chain(&self.others);
        1 + inside.map(|check| check.depth).max().unwrap_or(0)
    }
}

struct Compiler<'a> {
    rules: &'a Rules,
    vetted: &'a Arc<Vetted>,
    seen: HashSet<RuleId>,
}

impl Compiler<'_> {
    fn check(&mut self, id: RuleId) -> Check {
        // Each rule is compiled once, so the inner levels of recursive types are left to the walk.
        if !self.seen.insert(id) {
            return Check::default();
        }
        let mut check = self.parts(self.rules.resolve(id)).unwrap_or_default();

        if let Some(depth) = plain_depth(self.rules, id, &mut Vec::new()) {
            check.plain = Some(self.vetted.clone());
            check.depth = check.depth.max(depth);
        }
        check
    }

    fn parts(&mut self, rule: &Rule) -> Option<Check> {
        if needs_the_walk(rule) {
            return None;
        }
        if !rule.unions.is_empty() {
            return self.union(rule);
        }
        let mut check = Check::default();
        if rule.is_only(Types::STRING) {
            let choices = rule.choices.as_ref().map(|choices| choices.strings.clone());
            check.text = Some(TextCheck {
                length: rule.length,
                pattern: rule.pattern.clone(),
                format: rule.format_test,
                choices,
            });
        } else if rule.choices.is_some() {
            return None;
        } else if rule.is_only(Types::BOOLEAN) {
            check.admits_booleans = true;
        } else if rule.is_only(Types::NUMBER) {
            check.number = Some(NumberCheck::new(rule));
        } else if rule.is_only(Types::ARRAY) {
            let items = self.check(rule.items?);
            check.depth = 1 + items.depth;
            check.list = Some(Box::new(ListCheck {
                count: rule.item_count,
                items,
            }));
        } else {
            let object = self.object(rule)?;
            check.depth = object.depth();
            check.object = Some(Box::new(object));
        }
        Some(check)
    }

    fn object(&mut self, rule: &Rule) -> Option<ObjectCheck> {
        let is_simple = rule.is_only(Types::OBJECT)
            && !needs_the_walk(rule)
            && rule.unions.is_empty()
            && rule.choices.is_none();
        if !is_simple
            || rule.properties.len() > 64
            || !rule
                .required
                .iter()
                .all(|name| rule.properties.contains_key(name))
        {
            return None;
        }
        let mut object = ObjectCheck {
            count: rule.member_count,
            ..ObjectCheck::default()
        };
        for name in rule.names.iter() {
            let property = rule.properties.get(name)?;
            object.required |= u64::from(property.required) << object.members.len();
            object
                .members
                .push((name.to_owned(), self.check(property.rule)));
        }
        if let Others::Follow(id) = rule.others {
            object.others = Some(self.check(id));
        }
        Some(object)
    }

    /// An `Option`, or an enum in which no two variants can fit one value.
    fn union(&mut self, rule: &Rule) -> Option<Check> {
        let rules = self.rules;
        let [union] = &rule.unions[..] else {
            return None;
        };
        let asks_more = !rule.properties.is_empty()
            || !rule.required.is_empty()
            || rule.others != Others::Unstated
            || rule.choices.is_some()
            || rule.items.is_some()
            || rule.pattern.is_some()
            || rule.format_test.is_some()
            || !rule.bounds.is_empty()
            || [rule.length, rule.item_count, rule.member_count]
                .iter()
                .any(|count| count.is_limited());
        if asks_more
            || union
                .branches
                .iter()
                .any(|&id| rules[id].admits & rule.types != rules[id].admits)
        {
            return None;
        }
        let branches: Vec<_> = union
            .branches
            .iter()
            .copied()
            .filter(|&id| rules[id].admits != Types::NULL)
            .collect();
        if let [only] = branches[..] {
            return Some(self.check(only));
        }
        let branches: Vec<_> = branches.iter().map(|&id| rules.resolve(id)).collect();
        self.tagged(&branches).or_else(|| self.keyed(&branches))
    }

    /// `{"kind": "circle", "radius": 2}`, as serde's `tag` writes it.
    fn tagged(&mut self, branches: &[&Rule]) -> Option<Check> {
        let (tag, _) = branches.first()?.tags.first()?;
        let mut variants: Vec<(String, ObjectCheck)> = Vec::new();
        for branch in branches {
            let name = branch.tags.iter().find(|(key, _)| key == tag)?.1.as_str()?;
            if variants.iter().any(|(other, _)| other == name) {
                return None;
            }
            variants.push((name.to_owned(), self.object(branch)?));
        }
        let depth = variants.iter().map(|(_, object)| object.depth()).max()?;
        Some(Check {
            tagged: Some(TaggedCheck {
                tag: tag.clone(),
                variants,
            }),
            depth,
            ..Check::default()
        })
    }

    /// `"stop"` or `{"move": 2}`, as serde writes an enum by default.
    fn keyed(&mut self, branches: &[&Rule]) -> Option<Check> {
        let mut units = Vec::new();
        let mut object = ObjectCheck {
            count: Count {
                least: 1,
                most: Some(1),
            },
            ..ObjectCheck::default()
        };
        for branch in branches {
            if let Some(choices) = &branch.choices {
                let text = self.parts(branch)?.text?;
                units.extend(
                    choices
                        .values
                        .iter()
                        .filter_map(Json::as_str)
                        .filter(|name| text.admits(name)),
                );
                continue;
            }
            let mut variant = self
                .object(branch)
                .filter(|variant| variant.required == 1 && variant.count.admits(1))?;
            let (name, payload) = variant.members.pop()?;
            if !variant.members.is_empty()
                || variant.others.is_some()
                || object.members.iter().any(|(other, _)| *other == name)
            {
                return None;
            }
            object.members.push((name, payload));
        }
        let mut choices = Names::default();
        units.iter().for_each(|name| choices.add(name));
        if choices.iter().len() < units.len() || object.members.len() > 64 {
            return None;
        }
        Some(Check {
            text: Some(TextCheck {
                choices: Some(choices),
                ..TextCheck::default()
            }),
            depth: object.depth(),
            object: Some(Box::new(object)),
            ..Check::default()
        })
    }
}

/// Whether the rule asks something that no check tests.
fn needs_the_walk(rule: &Rule) -> bool {
    rule.multiple_of.is_some()
        || rule.has_conditions()
        || rule.unique
        || rule.contains.is_some()
        || rule.keys.is_some()
        || rule.not.is_some()
        || !rule.prefix.is_empty()
        || !rule.patterned.is_empty()
        || !rule.all_of.is_empty()
}
