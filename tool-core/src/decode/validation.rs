//! Reports what a type's own validation found, under the names that the model used.

use super::Decoder;
use super::findings::Findings;
use super::path::Path;
use crate::Fault;
use crate::schema::rules::Rule;

/// A message of the application's may be long, or quote a long value.
const MOST_MESSAGE_BYTES: usize = 400;

impl Decoder {
    pub(super) fn report_validation(
        &self,
        faults: &[Fault],
        rule: Option<&Rule>,
        path: &Path<'_>,
        findings: &mut Findings,
    ) {
        for fault in faults {
            let steps: Vec<_> = fault.path().split_inclusive(['.', '[', ']']).collect();
            self.report_at(
                &steps[..steps.len().min(crate::Limits::DEEPEST)],
                fault.message(),
                rule,
                path,
                findings,
            );
        }
    }

    /// Each step ends in its delimiter, as in `items[`, `0]`, `.` and `count`.
    fn report_at(
        &self,
        steps: &[&str],
        message: &str,
        rule: Option<&Rule>,
        path: &Path<'_>,
        findings: &mut Findings,
    ) {
        let Some((step, rest)) = steps.split_first() else {
            let shown = if path.is_within_secret() {
                "this value is not valid"
            } else {
                &message[..message.floor_char_boundary(MOST_MESSAGE_BYTES)]
            };
            return findings.fault(path, || shown.to_owned());
        };
        let key = step.trim_end_matches(['.', '[', ']']);
        let forms = || {
            rule.into_iter().flat_map(|rule| {
                std::iter::once(rule).chain(rule.in_place().map(|id| self.rules.resolve(id)))
            })
        };
        if key.is_empty() {
            self.report_at(rest, message, rule, path, findings);
        } else if let (Ok(index), true) = (key.parse(), step.ends_with(']')) {
            let items = forms()
                .find_map(|form| form.items)
                .map(|id| self.rules.resolve(id));
            self.report_at(rest, message, items, &path.item(index), findings);
        } else {
            // Libraries name the Rust field, which `rename_all` may have restyled.
            let name = rule
                .filter(|rule| !rule.names.contains(key))
                .and_then(|rule| rule.names.restyled(key))
                .unwrap_or(key);
            let member = forms().find_map(|form| self.member_rule(form, name));
            let is_unlisted =
                member.is_none() && rule.is_some_and(|rule| rule.names.iter().len() > 0);
            if !is_unlisted {
                self.report_at(rest, message, member, &path.member(name), findings);
            } else if step.ends_with('.') && rule.is_some_and(|rule| names_a_member(rest, rule)) {
                // A flattened field.
                self.report_at(rest, message, rule, path, findings);
            } else {
                // A renamed field, whose name the model has never seen.
                let message = format!("{message} (in the field for {})", key.replace('_', " "));
                self.report_at(&[], &message, rule, path, findings);
            }
        }
    }
}

fn names_a_member(steps: &[&str], rule: &Rule) -> bool {
    steps.iter().any(|step| {
        rule.names
            .restyled(step.trim_end_matches(['.', '[', ']']))
            .is_some()
    })
}
