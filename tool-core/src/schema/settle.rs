//! Works out, for each compiled rule, what depends on the rules around it.

use foldhash::HashMap;

use super::rules::{Others, Rule, RuleId, Rules, Types, Union};
use crate::json::Json;

/// How many references and unions may apply to one value, each inside the last.
const MOST_IN_PLACE: usize = 32;

pub(super) fn settled(mut rules: Rules) -> Result<Rules, String> {
    let mut heights = vec![None; rules.all.len()];
    for id in 0..rules.all.len() {
        settle(&mut rules, RuleId(id), &mut heights, 0)?;
    }
    for id in 0..rules.all.len() {
        rules.all[id].tags = tags(&rules, &rules.all[id]);
    }
    let overlaps = |rule: &Rule| {
        rule.has_conditions()
            || rule.all_of.len() + rule.unions.len() + usize::from(rule.types != Types::ALL) > 1
    };
    let overlap = rules.iter().any(overlaps);
    let widths = rules
        .iter()
        .flat_map(|rule| &rule.unions)
        .map(|union| union.branches.len());
    Ok(Rules {
        widest_union: widths.max().unwrap_or(0),
        overlap,
        ..rules
    })
}

/// A rule with a keyword that cannot be enforced takes too much, and so do those that use it. Where fitting such a rule
/// counts against a value, a valid one would be refused, so that demand is dropped.
pub(super) fn relax(
    rules: &mut Rules,
    mut unenforced: Vec<usize>,
    mut users: HashMap<usize, Vec<usize>>,
) {
    let mut is_loose = vec![false; rules.all.len()];
    while let Some(id) = unenforced.pop() {
        is_loose[id] = true;
        unenforced.extend(users.remove(&id).unwrap_or_default());
    }
    for rule in &mut rules.all {
        rule.not.take_if(|not| is_loose[not.0]);
        for union in &mut rule.unions {
            union.exclusive &= !union.branches.iter().any(|branch| is_loose[branch.0]);
        }
        if let Some(condition) = rule
            .condition
            .take_if(|condition| is_loose[condition.test.0])
        {
            rule.unions.push(Union {
                branches: vec![condition.then, condition.otherwise],
                exclusive: false,
            });
        }
    }
}

/// Returns how many rules are stacked on this one.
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
    let parts: Vec<_> = rules[id]
        .in_place()
        .chain(rules[id].conditional())
        .collect();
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
            rule.others = Others::Unknown;
        }
        let part_takes_unnamed = parts.iter().any(|&part| rules.resolve(part).takes_unnamed);
        rule.takes_unnamed |= part_takes_unnamed;
        if rule.others == Others::Unknown && part_takes_unnamed {
            rule.others = Others::Follow(Rules::ANYTHING);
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
