//! Sets two versions of a schema side by side. Where it cannot tell that a change is harmless, it breaks.

use std::cmp::Ordering;

use foldhash::{HashMap, HashSet};

use super::Severity;
use crate::Schema;
use crate::json::{Json, Object};
use crate::schema::merge::is_annotation;
use crate::schema::normal::Recursion;
use crate::schema::places::Place;
use crate::words::{clip, list};

const MOST_STEPS: usize = 200_000;
const MOST_DEPTH: usize = 200;

/// Compared by their own rules. Any other keyword is compared as it stands.
const STRUCTURAL: [&str; 10] = [
    "type",
    "enum",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
    "anyOf",
    "$ref",
    "$defs",
];

/// Arguments may come to allow more, and a result less.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Arguments,
    Result,
}

#[derive(Clone, Copy, PartialEq)]
enum Allows {
    Less,
    More,
    Otherwise,
}

type Changes = Vec<(Severity, String)>;

pub(super) fn compare(old: &Schema, new: &Schema, side: Side) -> Changes {
    if old.0.fingerprint() == new.0.fingerprint() {
        return Vec::new();
    }
    let excludes = |schema: &Schema| schema.0.any(&mut |part| part.get("oneOf").is_some());
    let is_stricter = side == Side::Arguments && excludes(new) && !excludes(old);
    let too_large = || {
        vec![(
            Severity::Error,
            "its schema has changed, and is too large to compare".to_owned(),
        )]
    };
    let (Some(old), Some(new)) = (old.normal(Recursion::Refer), new.normal(Recursion::Refer))
    else {
        return too_large();
    };
    let roots = [&old.schema, &new.schema];
    let mut comparison = Comparison {
        roots,
        side,
        open: HashSet::default(),
        depth: 0,
        steps: MOST_STEPS,
        changes: Vec::new(),
    };
    comparison.schemas(&old.schema, &new.schema, &Place::default());
    if is_stricter {
        comparison.note(
            Severity::Warning,
            &Place::default(),
            "now has `oneOf`, which refuses what fits two of its forms",
        );
    }
    if comparison.steps == 0 {
        too_large()
    } else {
        comparison.changes
    }
}

struct Comparison<'a> {
    roots: [&'a Object; 2],
    side: Side,
    /// Each old form that is being compared, followed by its candidates. A recursive type comes back to them.
    open: HashSet<Vec<*const Object>>,
    depth: usize,
    steps: usize,
    changes: Changes,
}

impl<'a> Comparison<'a> {
    fn schemas(&mut self, old: &'a Object, new: &'a Object, place: &Place) {
        if old.get("default").map(Json::fingerprint) != new.get("default").map(Json::fingerprint) {
            self.note(Severity::Warning, place, &went("default", old, new));
        }
        let old = forms(old, self.roots[0], 0);
        let new = forms(new, self.roots[1], 0);
        let mut unmatched = new.clone();
        self.steps = self
            .steps
            .saturating_sub(old.len().saturating_mul(new.len()));
        if self.steps == 0 {
            return;
        }
        // All are opened before any is entered, or an enum's variants would be visited in every order.
        let mut contests = Vec::new();
        for old in old {
            let candidates: Vec<_> = new
                .iter()
                .copied()
                .filter(|new| is_same_kind(old, new))
                .collect();
            let key: Vec<_> = [old]
                .into_iter()
                .chain(candidates.iter().copied())
                .map(std::ptr::from_ref)
                .collect();
            match self.open.insert(key.clone()) {
                true => contests.push((old, candidates, key)),
                false => unmatched.retain(|form| !key[1..].contains(&std::ptr::from_ref(*form))),
            }
        }
        for (old, candidates, _) in &contests {
            // Of the forms that could be this one, the one that breaks least is taken to be.
            let trials: Vec<_> = candidates
                .iter()
                .map(|&new| (new, self.trial(old, new, place)))
                .collect();
            let damage = |changes: &Changes| {
                changes
                    .iter()
                    .filter(|(severity, _)| *severity == Severity::Error)
                    .count()
            };
            let is_taken = |new: &Object| unmatched.iter().all(|other| !std::ptr::eq(*other, new));
            match trials
                .into_iter()
                .min_by_key(|(new, changes)| (damage(changes), changes.len(), is_taken(new)))
            {
                Some((new, changes)) => {
                    unmatched.retain(|other| !std::ptr::eq(*other, new));
                    self.changes.extend(changes);
                }
                None => self.change(
                    Allows::Less,
                    place,
                    &format!("can no longer be {}", kind(old)),
                ),
            }
        }
        for (.., key) in &contests {
            self.open.remove(key);
        }
        unmatched
            .into_iter()
            .for_each(|new| self.change(Allows::More, place, &format!("can now be {}", kind(new))));
    }

    fn trial(&mut self, old: &'a Object, new: &'a Object, place: &Place) -> Changes {
        if self.depth == MOST_DEPTH {
            self.steps = 0;
        }
        if self.steps == 0 {
            return Vec::new();
        }
        let outer = std::mem::take(&mut self.changes);
        self.depth += 1;
        self.types(old, new, place);
        self.keywords(old, new, place);
        self.members(old, new, place);
        self.items(old, new, place);
        self.depth -= 1;
        std::mem::replace(&mut self.changes, outer)
    }

    fn types(&mut self, old: &Object, new: &Object, place: &Place) {
        if old.text("type") != new.text("type") {
            let is_wider = matches!(
                (old.text("type"), new.text("type")),
                (_, None) | (Some("integer"), _)
            );
            let allows = if is_wider { Allows::More } else { Allows::Less };
            self.change(
                allows,
                place,
                &format!("was {}, and is now {}", kind(old), kind(new)),
            );
        }
        match (old.has("enum"), new.has("enum")) {
            (false, true) => self.change(Allows::Less, place, "now has a fixed list of values"),
            (true, false) => {
                self.change(Allows::More, place, "no longer has a fixed list of values")
            }
            _ => {
                for (from, to, allows, verb) in [
                    (old, new, Allows::Less, "no longer"),
                    (new, old, Allows::More, "now"),
                ] {
                    let kept: HashSet<_> = to.list("enum").iter().map(Json::fingerprint).collect();
                    let rest = from
                        .list("enum")
                        .iter()
                        .filter(|choice| !kept.contains(&choice.fingerprint()));
                    let rest = list(
                        rest.map(|choice| clip(&choice.to_string()).into_owned()),
                        "or",
                    );
                    if !rest.is_empty() {
                        self.change(allows, place, &format!("can {verb} be {rest}"));
                    }
                }
            }
        }
    }

    fn keywords(&mut self, old: &Object, new: &Object, place: &Place) {
        let only_new = new.iter().filter(|(keyword, _)| !old.has(keyword));
        for (keyword, _) in old.iter().chain(only_new) {
            let before = old.get(keyword);
            let after = new.get(keyword);
            if STRUCTURAL.contains(&keyword.as_str())
                || is_annotation(keyword)
                || before.map(Json::fingerprint) == after.map(Json::fingerprint)
            {
                continue;
            }
            let lower = keyword.to_lowercase();
            let allows = match (before, after) {
                (None, _) => Allows::Less,
                (_, None) => Allows::More,
                (Some(Json::Number(before)), Some(Json::Number(after)))
                    if lower.contains("min") || lower.contains("max") =>
                {
                    let has_risen = after.compare(before) == Ordering::Greater;
                    if has_risen == lower.contains("max") {
                        Allows::More
                    } else {
                        Allows::Less
                    }
                }
                _ => Allows::Otherwise,
            };
            self.change(allows, place, &went(keyword, old, new));
        }
    }

    fn members(&mut self, old: &'a Object, new: &'a Object, place: &Place) {
        let by_name = |schema: &'a Object| -> HashMap<&str, &Json> {
            schema
                .members("properties")
                .iter()
                .map(|(name, member)| (name.as_str(), member))
                .collect()
        };
        let required = |schema: &'a Object| schema.list("required").iter().filter_map(Json::as_str);
        let before = by_name(old);
        let after = by_name(new);
        let was_required: HashSet<_> = required(old).collect();
        let is_required: HashSet<_> = required(new).collect();
        for (name, member) in old.members("properties") {
            match after.get(name.as_str()) {
                Some(now) => self.parts(Some(member), Some(now), &place.member(name)),
                None if new.get("additionalProperties") != Some(&Json::Bool(false))
                    && self.side == Side::Arguments =>
                {
                    self.parts(
                        Some(member),
                        new.get("additionalProperties"),
                        &place.member(name),
                    );
                }
                None => self.change(Allows::Otherwise, &place.member(name), "is gone"),
            }
        }
        let others = |schema: &'a Object| schema.get("additionalProperties");
        for (name, member) in new
            .members("properties")
            .iter()
            .filter(|(name, _)| !before.contains_key(name.as_str()))
        {
            self.note(Severity::Note, &place.member(name), "is new");
            // An open object took this key already.
            if others(old) != Some(&Json::Bool(false)) {
                self.parts(others(old), Some(member), &place.member(name));
            }
        }
        for name in required(new).filter(|name| !was_required.contains(name)) {
            self.change(Allows::Less, &place.member(name), "is now required");
        }
        for name in
            required(old).filter(|name| !is_required.contains(name) && after.contains_key(name))
        {
            self.change(Allows::More, &place.member(name), "is no longer required");
        }
        match [old, new].map(|schema| others(schema) == Some(&Json::Bool(false))) {
            [false, true] => {
                self.change(Allows::Less, place, "can no longer have keys of any name")
            }
            [true, false] => self.note(Severity::Note, place, "can now have keys of any name"),
            _ => self.parts(others(old), others(new), &place.member("*")),
        }
    }

    fn items(&mut self, old: &'a Object, new: &'a Object, place: &Place) {
        let item = |schema: &'a Object, index: usize| {
            schema
                .list("prefixItems")
                .get(index)
                .or(schema.get("items"))
        };
        let positions = old
            .list("prefixItems")
            .len()
            .max(new.list("prefixItems").len());
        for index in 0..=positions {
            self.parts(item(old, index), item(new, index), &place.item());
        }
    }

    /// A part that is absent allows anything.
    fn parts(&mut self, old: Option<&'a Json>, new: Option<&'a Json>, place: &Place) {
        static ANYTHING: Object = Object::EMPTY;
        let [old, new] = [old, new].map(|part| part.and_then(Json::as_object).unwrap_or(&ANYTHING));
        if !old.is_empty() || !new.is_empty() {
            self.schemas(old, new, place);
        }
    }

    fn change(&mut self, allows: Allows, place: &Place, message: &str) {
        let is_safe = allows
            == if self.side == Side::Arguments {
                Allows::More
            } else {
                Allows::Less
            };
        self.note(
            if is_safe {
                Severity::Note
            } else {
                Severity::Error
            },
            place,
            message,
        );
    }

    fn note(&mut self, severity: Severity, place: &Place, message: &str) {
        let side = if self.side == Side::Result {
            "in the result, "
        } else {
            ""
        };
        self.changes
            .push((severity, format!("{side}{place} {message}")));
    }
}

/// The alternatives of a schema, past unions and references.
fn forms<'a>(schema: &'a Object, root: &'a Object, hops: usize) -> Vec<&'a Object> {
    let name = schema
        .text("$ref")
        .and_then(|reference| reference.strip_prefix("#/$defs/"))
        .filter(|_| hops < 4);
    match (
        name.and_then(|name| root.get("$defs")?.get(name)?.as_object()),
        schema.list("anyOf"),
    ) {
        (Some(definition), _) => forms(definition, root, hops + 1),
        (None, []) => vec![schema],
        (None, branches) => branches
            .iter()
            .filter_map(Json::as_object)
            .flat_map(|form| forms(form, root, hops))
            .collect(),
    }
}

fn is_same_kind(old: &Object, new: &Object) -> bool {
    let family = |schema: &'_ Object| {
        schema
            .text("type")
            .map(|kind| kind.replace("integer", "number"))
    };
    let is_same_family = family(old)
        .zip(family(new))
        .is_none_or(|(old, new)| old == new);
    is_same_family
        && tag(old)
            .zip(tag(new))
            .is_none_or(|(old, new)| old.0 != new.0 || old.1 == new.1)
}

/// The member with just one value, by which a union tells this form from others.
fn tag(form: &Object) -> Option<(&str, &Json)> {
    form.members("properties")
        .iter()
        .find_map(|(name, member)| match member.get("enum")?.items() {
            [only] => Some((name.as_str(), only)),
            _ => None,
        })
}

fn kind(form: &Object) -> String {
    match (form.text("type"), tag(form)) {
        (_, Some((name, value))) => format!("an object whose `{name}` is {value}"),
        (None, _) => "any value".to_owned(),
        (Some("null"), _) => "null".to_owned(),
        (Some(kind @ ("integer" | "array" | "object")), _) => format!("an {kind}"),
        (Some(kind), _) => format!("a {kind}"),
    }
}

fn went(keyword: &str, old: &Object, new: &Object) -> String {
    match [old, new].map(|schema| {
        schema
            .get(keyword)
            .map(|value| clip(&value.to_string()).into_owned())
    }) {
        [Some(before), Some(after)] => format!("has `{keyword}` {after}, which was {before}"),
        [_, Some(after)] => format!("now has `{keyword}` {after}"),
        _ => format!("no longer has `{keyword}`"),
    }
}
