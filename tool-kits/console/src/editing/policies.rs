//! A policy belongs to a tool's name. No change of name in the editor may lift one, or leave one that names nothing.

use serde_json::json;
use toolwright::Registry;

use super::{Editing, File, Mistake};

/// The members of a policy's summary that restrict a tool, each with its name for people.
const RESTRICTIONS: [(&str, &str); 7] = [
    ("needs_approval", "approval"),
    ("roles", "roles"),
    ("has_conditions", "condition"),
    ("pinned", "pinned arguments"),
    ("rates", "rate limit"),
    ("concurrency", "limit on calls at once"),
    ("queue", "queue"),
];

impl Editing {
    /// `registry` has the tools of both files.
    pub(crate) fn check_policy_is_kept(
        &self,
        was: Option<&str>,
        file: &File,
        registry: &Registry,
    ) -> Result<(), Mistake> {
        let Some(was) = was else {
            return Ok(());
        };
        let old = self.file(was).map_err(Mistake::new)?;
        let before = json!(registry.policy_of(old.tool_name()));
        let after = json!(registry.policy_of(file.tool_name()));
        let is_unset =
            |member: &str| [json!(null), json!(false), json!([])].contains(&before[member]);
        match RESTRICTIONS
            .iter()
            .find(|(member, _)| !is_unset(member) && before[member] != after[member])
        {
            Some((_, lost)) => Err(Mistake::new(format!(
                "As `{}`, the tool would lose the {lost} that its policy gives `{}`. Keep the name, or have the policy cover both names.",
                file.tool_name(),
                old.tool_name()
            ))),
            None => Ok(()),
        }
    }

    pub(crate) fn check_removal(&self, file: &File, registry: &Registry) -> Result<(), Mistake> {
        match &self.removal_check {
            Some(check) => {
                check(file.tool_name(), &file.registry_with(registry, None)?).map_err(Mistake::new)
            }
            None => Ok(()),
        }
    }
}
