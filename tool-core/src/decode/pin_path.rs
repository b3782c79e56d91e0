//! Finds the members that a pin covers, and spells their paths: `tenant_id`, `body.tenant_id` or
//! `rows[].tenant_id`.

use foldhash::{HashMap, HashSet};

use super::Decoder;
use crate::schema::rules::{Others, Rule, RuleId, Rules, Types};
use crate::words::{fold, names};

/// The most places that a search looks at. A schema's references can multiply them without end.
const MOST_PLACES: usize = 100_000;
const MOST_DEPTH: usize = 128;
/// The most members of one tool that one pin covers.
const MOST_MEMBERS: usize = 1000;

/// One step from the arguments towards a pinned member.
#[derive(Clone, PartialEq)]
pub(super) enum Step {
    Member(String),
    EachItem,
}

/// A member that can be pinned.
#[derive(Clone)]
pub(super) struct PinPath {
    /// The way to the object that has the member.
    pub(super) parents: Vec<Step>,
    pub(super) parent_rule: RuleId,
    pub(super) name: String,
    pub(super) rule: RuleId,
}

impl Decoder {
    /// The paths of all members that have this name, at any depth and in any spelling that a
    /// repair accepts. The error names those that cannot be pinned.
    pub fn members_named(&self, name: &str) -> Result<Vec<String>, String> {
        let wanted = fold(name);
        let mut search = Search {
            rules: &self.rules,
            holders: rules_that_hold(&self.rules, &wanted),
            wanted,
            found: Vec::new(),
            unreachable: Vec::new(),
            entered: Vec::new(),
            visited: 0,
        };
        search.visit(Rules::ROOT, &mut Vec::new());
        if search.is_over_limit() {
            return Err(format!(
                "its schema is too large to search for the pinned `{name}`; simplify it"
            ));
        }
        let mut paths = Vec::new();
        let mut unreachable = search.unreachable;
        for steps in search.found {
            let path = spell(&steps);
            let is_reached = self
                .pin_path(&path)
                .is_some_and(|pin| pin.parents == steps[..steps.len() - 1]);
            let list = if is_reached {
                &mut paths
            } else {
                &mut unreachable
            };
            if !list.contains(&path) {
                list.push(path);
            }
        }
        if !unreachable.is_empty() {
            return Err(format!(
                "the model could set the pinned `{name}` at {}, inside an enum, a map, a tuple or a recursive type, where a pin cannot reach; \
                 move or rename that member, or pin `{name}` on each of the other tools and not on the registry",
                names(unreachable.iter().map(String::as_str), "and")
            ));
        }
        if paths.is_empty() && self.pin_path(name).is_some() {
            paths.push(name.to_owned());
        }
        Ok(paths)
    }

    /// The path of the one member that a tool's own pin means.
    pub fn path_to_pin(&self, name: &str) -> Result<String, String> {
        if self.pin_path(name).is_some() {
            return Ok(name.to_owned());
        }
        let respelt = self.rules.resolve(Rules::ROOT).names.restyled(name);
        if let Some(argument) = respelt.filter(|argument| self.has_argument(argument)) {
            return Ok(argument.to_owned());
        }
        let mut message = format!("it has no argument `{name}` to pin or to keep secret");
        if let Some(path) = self.members_named(name).unwrap_or_default().first() {
            message += &format!("; to pin a nested member, give its path, `{path}`");
        }
        Err(message)
    }

    pub(super) fn pin_path(&self, path: &str) -> Option<PinPath> {
        if let Some(rule) = self.argument_rule(path) {
            return Some(PinPath {
                parents: Vec::new(),
                parent_rule: Rules::ROOT,
                name: path.to_owned(),
                rule,
            });
        }
        let mut parents = Vec::new();
        let mut parent_rule = Rules::ROOT;
        let mut rest = path;
        loop {
            let object = only_form(&self.rules, parent_rule);
            if !parents.is_empty() && !object.unions.is_empty() {
                return None;
            }
            if let Some(property) = object.properties.get(rest) {
                return Some(PinPath {
                    parents,
                    parent_rule,
                    name: rest.to_owned(),
                    rule: property.rule,
                });
            }
            let mut prefixes = rest.match_indices(['.', '[']).map(|(end, _)| &rest[..end]);
            let (name, property) =
                prefixes.find_map(|name| object.properties.get_key_value(name))?;
            parents.push(Step::Member(name.clone()));
            parent_rule = property.rule;
            rest = &rest[name.len()..];
            while let Some(after) = rest.strip_prefix("[]") {
                let list = only_form(&self.rules, parent_rule);
                parent_rule = list.items.filter(|_| list.prefix.is_empty())?;
                parents.push(Step::EachItem);
                rest = after;
            }
            rest = rest.strip_prefix('.')?;
        }
    }
}

/// The rule for a value that is not `null`, past a union whose other branch is `null`.
pub(super) fn only_form(rules: &Rules, id: RuleId) -> &Rule {
    let rule = rules.resolve(id);
    if let [union] = &rule.unions[..]
        && rule.properties.is_empty()
    {
        let mut forms = union
            .branches
            .iter()
            .filter(|&&branch| rules[branch].admits != Types::NULL);
        if let (Some(&only), None) = (forms.next(), forms.next()) {
            return only_form(rules, only);
        }
    }
    rule
}

fn spell(steps: &[Step]) -> String {
    let mut path = String::new();
    for step in steps {
        match step {
            Step::Member(name) if path.is_empty() => path += name,
            Step::Member(name) => path += &format!(".{name}"),
            Step::EachItem => path += "[]",
        }
    }
    path
}

struct Search<'a> {
    rules: &'a Rules,
    wanted: String,
    holders: HashSet<RuleId>,
    found: Vec<Vec<Step>>,
    unreachable: Vec<String>,
    entered: Vec<RuleId>,
    visited: usize,
}

impl Search<'_> {
    fn visit(&mut self, id: RuleId, steps: &mut Vec<Step>) {
        self.visited += 1;
        if self.is_over_limit() || !self.holders.contains(&id) {
            return;
        }
        if self.entered.contains(&id) || self.entered.len() > MOST_DEPTH {
            self.unreachable.push(spell(steps));
            return;
        }
        self.entered.push(id);
        let rule = &self.rules[id];
        for part in rule.in_place().chain(rule.conditional()) {
            self.visit(part, steps);
        }
        for (step, part) in parts(rule) {
            let is_wanted = matches!(&step, Some(Step::Member(name)) if fold(name) == self.wanted);
            let is_reachable = step.is_some();
            steps.push(step.unwrap_or_else(|| Step::Member("*".to_owned())));
            if is_wanted {
                self.found.push(steps.clone());
            } else if is_reachable {
                self.visit(part, steps);
            } else if self.holders.contains(&part) {
                self.unreachable.push(spell(steps));
            }
            steps.pop();
        }
        self.entered.pop();
    }

    fn is_over_limit(&self) -> bool {
        self.visited > MOST_PLACES || self.found.len() + self.unreachable.len() > MOST_MEMBERS
    }
}

/// The rules that have a member of this folded name, at any depth.
fn rules_that_hold(rules: &Rules, wanted: &str) -> HashSet<RuleId> {
    let mut outer_rules: HashMap<RuleId, Vec<RuleId>> = HashMap::default();
    let mut waiting = Vec::new();
    for id in rules.ids() {
        let rule = &rules[id];
        for part in rule
            .in_place()
            .chain(rule.conditional())
            .chain(parts(rule).into_iter().map(|(_, part)| part))
        {
            outer_rules.entry(part).or_default().push(id);
        }
        if rule.properties.keys().any(|name| fold(name) == wanted) {
            waiting.push(id);
        }
    }
    let mut holders = HashSet::default();
    while let Some(id) = waiting.pop() {
        holders.insert(id);
        waiting.extend(outer_rules.remove(&id).unwrap_or_default());
    }
    holders
}

/// The rules for the values inside a value, each with the step to it if a path has such a step.
fn parts(rule: &Rule) -> Vec<(Option<Step>, RuleId)> {
    let mut parts = Vec::new();
    for name in rule.names.iter() {
        parts.extend(
            rule.properties
                .get(name)
                .map(|property| (Some(Step::Member(name.to_owned())), property.rule)),
        );
    }
    parts.extend(rule.items.map(|items| (Some(Step::EachItem), items)));
    parts.extend(rule.prefix.iter().map(|&item| (None, item)));
    parts.extend(rule.patterned.iter().map(|&(_, values)| (None, values)));
    if let Others::Follow(values) = rule.others {
        parts.push((None, values));
    }
    parts
}
