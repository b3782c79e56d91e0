//! The fast path. The outer object is scanned here, so that each value goes straight to its own
//! parameter's type and no code is generated for a tool's arguments as a whole.

use std::sync::Arc;

use super::check::Check;
use super::findings::Findings;
use super::guard::Vetted;
use super::parameter::{Slots, Source};
use super::path::Path;
use super::walk::Walk;
use super::{Decoder, Reading, Target};
use crate::json::parse;
use crate::schema::rules::{RuleId, Rules, Types};

/// serde_json's own limit, counting the object of arguments.
const SERDE_DEPTH: usize = 128;

pub(super) struct Plan {
    /// `None` when one parameter reads the whole text.
    members: Option<Vec<Member>>,
    /// One bit for each required member.
    required: u64,
    /// The deepest that text can nest and still be accepted without the walk.
    depth: usize,
    vetted: Arc<Vetted>,
    /// For the one parameter that reads the whole text, if serde alone cannot enforce its schema.
    whole_check: Option<Check>,
}

struct Member {
    name: &'static str,
    rule: RuleId,
    null_means_absent: bool,
    /// Set if serde alone cannot enforce its schema.
    check: Option<Box<Check>>,
}

impl Plan {
    pub(super) fn new(rules: &Rules, targets: &[Target]) -> Option<Self> {
        let mut plan = Self {
            members: None,
            required: 0,
            depth: 1,
            vetted: Arc::new(Vetted::new(rules)),
            whole_check: None,
        };
        if let [Target::Everything] = targets {
            if let Some(depth) = plain_depth(rules, Rules::ROOT, &mut Vec::new()) {
                return Some(Self { depth, ..plan });
            }
            let check = Check::new(rules, Rules::ROOT, &plan.vetted);
            // Only the slow path can tell a map from an envelope around the arguments.
            if check
                .object
                .as_ref()
                .is_some_and(|object| object.others.is_some())
            {
                return None;
            }
            plan.depth = SERDE_DEPTH.min(check.depth);
            plan.whole_check = Some(check);
            return Some(plan);
        }
        let mut members = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            // Keys are compared as they stand in the text, so they must need no escape.
            let Target::Member(name) = *target else {
                return None;
            };
            if index >= 64 || name.contains(|c: char| c < ' ' || c == '"' || c == '\\') {
                return None;
            }
            let property = rules[Rules::ROOT].properties.get(name)?;
            let (depth, check) = match plain_depth(rules, property.rule, &mut Vec::new()) {
                Some(depth) => (depth, None),
                None => {
                    let check = Check::new(rules, property.rule, &plan.vetted);
                    (check.depth, Some(Box::new(check)))
                }
            };
            plan.depth = plan.depth.max(SERDE_DEPTH.min(1 + depth));
            plan.required |= u64::from(property.required) << index;
            let null_means_absent = !property.required
                && !rules.refuses_null
                && !rules[property.rule].admits.meets(Types::NULL);
            members.push(Member {
                name,
                rule: property.rule,
                null_means_absent,
                check,
            });
        }
        Some(Self {
            members: Some(members),
            ..plan
        })
    }
}

/// How deep a value of this rule can be, or `None` if serde alone cannot enforce the rule.
pub(super) fn plain_depth(rules: &Rules, id: RuleId, entered: &mut Vec<RuleId>) -> Option<usize> {
    let rule = &rules[id];
    if entered.contains(&id) {
        return Some(SERDE_DEPTH);
    }
    if rule.beyond_serde || !rule.unions.is_empty() || !rule.all_of.is_empty() {
        return None;
    }
    entered.push(id);
    let rest = rule.items.filter(|_| rule.prefix.is_empty());
    let inside = rule
        .properties
        .values()
        .map(|property| property.rule)
        .chain(rule.prefix.iter().copied());
    let mut depth = 0;
    for part in inside.chain(rest).chain(rule.alias) {
        depth = depth.max(plain_depth(rules, part, entered)?);
    }
    Some(
        SERDE_DEPTH
            .min(depth + usize::from(rule.types == Types::ARRAY || rule.types == Types::OBJECT)),
    )
}

impl Decoder {
    /// `None` means only that the slow path must look.
    pub(super) fn read_directly(&self, reading: &Reading<'_>, slots: &mut dyn Slots) -> Option<()> {
        let plan = self.plan.as_ref()?;
        let text = reading.text;
        if text.len() > reading.limits.argument_bytes() || plan.depth > reading.limits.depth() {
            return None;
        }
        let mut scanner = Scanner {
            bytes: text.as_bytes(),
            offset: 0,
        };
        match &plan.members {
            Some(members) => self.read_members(plan, members, &mut scanner, reading, slots)?,
            None => {
                let source = match &plan.whole_check {
                    Some(check) => Source::CheckedText(text, check),
                    None => Source::Text(text, &plan.vetted),
                };
                scanner.offset = slots.fill(0, source).ok()?;
            }
        }
        scanner.peek().is_none().then_some(())
    }

    #[inline]
    fn read_members(
        &self,
        plan: &Plan,
        members: &[Member],
        scanner: &mut Scanner<'_>,
        reading: &Reading<'_>,
        slots: &mut dyn Slots,
    ) -> Option<()> {
        let mut seen = 0_u64;
        let mut next = 0;
        scanner.expect(b'{')?;
        while scanner.expect(b'}').is_none() {
            if seen != 0 {
                scanner.expect(b',')?;
            }
            scanner.expect(b'"')?;
            // Models mostly keep the schema's order.
            let is_next = members
                .get(next)
                .is_some_and(|member| scanner.key(member.name));
            let index = if is_next {
                next
            } else {
                members.iter().position(|member| scanner.key(member.name))?
            };
            if seen & 1 << index != 0 {
                return None;
            }
            (seen, next) = (seen | 1 << index, index + 1);
            scanner.expect(b':')?;
            let member = &members[index];
            let first = scanner.peek()?;
            let rest = reading.text.get(scanner.offset..)?;
            scanner.offset +=
                if first == b'n' && member.null_means_absent && rest.starts_with("null") {
                    "null".len()
                } else if let Some(check) = &member.check {
                    let checked = slots.fill(index, Source::CheckedText(rest, check)).ok();
                    checked.or_else(|| self.read_walked(index, member, rest, reading, slots))?
                } else {
                    slots.fill(index, Source::Text(rest, &plan.vetted)).ok()?
                };
        }
        (seen & plan.required == plan.required).then_some(())
    }

    /// Walks one member that its check gave up on, so that it does not slow a large one beside it.
    #[inline(never)]
    fn read_walked(
        &self,
        index: usize,
        member: &Member,
        text: &str,
        reading: &Reading<'_>,
        slots: &mut dyn Slots,
    ) -> Option<usize> {
        let (mut parsed, length) = parse::leading(text, reading.limits.depth() - 1).ok()?;
        let mut walk = Walk::new(
            self,
            &Reading {
                strict: true,
                ..*reading
            },
            Findings::default(),
        );
        walk.value(
            member.rule,
            &mut parsed.value,
            &Path::root(&[]).member(member.name),
        );
        if !parsed.departures.is_empty() || walk.findings.fault_count > 0 {
            return None;
        }
        self.fill_slot(index, &parsed.value, slots)
            .ok()
            .map(|_| length)
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl Scanner<'_> {
    /// Steps over white space to the next byte.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.bytes.get(self.offset)? {
                b' ' | b'\n' | b'\r' | b'\t' => self.offset += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.offset += 1)
    }

    /// Steps over `name` and its closing quote, if they come next.
    #[inline]
    fn key(&mut self, name: &str) -> bool {
        let end = self.offset + name.len();
        let found =
            self.bytes.get(end) == Some(&b'"') && &self.bytes[self.offset..end] == name.as_bytes();
        if found {
            self.offset = end + 1;
        }
        found
    }
}
