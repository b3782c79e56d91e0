//! `[defaults]` and `[policies.NAME]`.

use serde_json::Value;
use toml::Spanned;
use toolwright::{Pinned, Policy, Registry, RegistryBuilder, Tool};

use super::keys::Rules;
use super::values::{Rate, Setting, Time, only};
use super::{Config, suggestion};
use crate::error::{Error, Result};

impl Config {
    /// Applies `[defaults]` to the registry, and each `[policies.NAME]` to the tools that the builder has so far.
    ///
    /// # Errors
    ///
    /// A policy is invalid, or matches no tool, since a misspelt one would protect nothing.
    pub fn apply_policies(&self, builder: RegistryBuilder) -> Result<RegistryBuilder> {
        let names: Vec<_> = builder.specs().map(|spec| spec.name()).collect();
        for pattern in self.keys.policies.keys() {
            if !names.iter().any(|name| fits(pattern.get_ref(), name)) {
                return Err(self.no_such_tool(pattern, &names));
            }
        }
        self.apply_fitting_policies(builder)
    }

    /// The same, passing over policies that name no tool.
    pub(crate) fn apply_fitting_policies(
        &self,
        mut builder: RegistryBuilder,
    ) -> Result<RegistryBuilder> {
        builder = builder.policy(self.add_rules(Policy::new(), &self.keys.defaults)?);
        for (pattern, rules) in self.policies_in_order() {
            let policy = self.add_rules(Policy::new(), rules)?;
            let mut flaw = None;
            builder = builder.map(|tool| {
                if !fits(pattern.get_ref(), tool.spec().name()) {
                    return tool;
                }
                let tool = tool.with_policy(policy.clone());
                // Each is tried alone, so that its flaw is told with this line.
                if flaw.is_none() {
                    flaw = Registry::builder().tool(tool.clone()).build().err();
                }
                tool
            });
            if let Some(flaw) = flaw {
                return Err(self.error(pattern.span(), flaw));
            }
        }
        Ok(builder)
    }

    /// The rules of every `[policies.NAME]` that matches this tool name, whether or not there is such a tool yet.
    /// `[defaults]` is not among them, since it belongs to the registry.
    ///
    /// # Errors
    ///
    /// One of those policies is invalid.
    pub fn policy_for(&self, name: &str) -> Result<Policy> {
        let mut policy = Policy::new();
        for (pattern, rules) in self.policies_in_order() {
            if fits(pattern.get_ref(), name) {
                policy = self.add_rules(policy, rules)?;
            }
        }
        Ok(policy)
    }

    /// For a tool that comes after the registry was built.
    pub(crate) fn with_policies(&self, tool: Tool) -> Result<Tool> {
        let policy = self.policy_for(tool.spec().name())?;
        Ok(tool.with_policy(policy))
    }

    /// With `search_tools`, a model is told only of the tools that are always declared.
    pub(crate) fn deferred_if_searched(&self, tool: Tool) -> Tool {
        let settings = &self.keys.lookup;
        let is_declared = settings
            .always_declared
            .iter()
            .any(|name| name.get_ref() == tool.spec().name());
        if settings.search_tools && !is_declared {
            tool.deferred()
        } else {
            tool
        }
    }

    pub(crate) fn no_such_tool(&self, name: &Spanned<String>, known: &[&str]) -> Error {
        let advice = suggestion(name.get_ref(), known.iter().copied());
        self.error(name.span(), format!("there is no tool `{name}`{advice}"))
    }

    fn policies_in_order(&self) -> Vec<(&Spanned<String>, &Rules)> {
        let mut policies: Vec<_> = self.keys.policies.iter().collect();
        policies.sort_by_key(|(pattern, _)| pattern.span().start);
        policies
    }

    fn add_rules(&self, mut policy: Policy, rules: &Rules) -> Result<Policy> {
        let mut flags = rules.needs_approval.iter().chain(&rules.disabled);
        if let Some(lifted) = flags.find(|flag| !flag.get_ref()) {
            let message =
                "a policy can only narrow access, so this cannot be false; remove this line";
            return Err(self.error(lifted.span(), message));
        }
        if let Some(Time(timeout)) = rules.timeout {
            policy = policy.timeout(timeout);
        }
        if let Some(retries) = rules.retries {
            policy = policy.retries(retries);
        }
        if let Some(Time(lifetime)) = rules.cache {
            policy = policy.cache(lifetime);
        }
        if let Some(calls) = rules.concurrency {
            policy = policy.concurrency(calls);
        }
        if let Some(Rate(runs, period)) = rules.rate {
            policy = policy.rate(runs, period);
        }
        if let Some(Rate(runs, period)) = rules.rate_per_caller {
            policy = policy.rate_per_caller(runs, period);
        }
        if let Some(roles) = &rules.roles {
            policy = policy.roles(roles);
        }
        if rules.needs_approval.is_some() {
            policy = policy.needs_approval();
        }
        if let Some(question) = &rules.question {
            policy = policy.question(question);
        }
        if rules.task {
            policy = policy.task();
        }
        if let Some(queue) = &rules.queue {
            policy = policy.queue(queue);
        }
        if rules.keep_oversized {
            policy = policy.keep_oversized();
        }
        if rules.disabled.is_some() {
            policy = policy.allow_if(|_| false);
        }
        for (argument, value) in &rules.pin {
            policy = policy.pin(argument, self.pinned(value)?);
        }
        Ok(policy)
    }

    fn pinned(&self, pin: &Spanned<Value>) -> Result<Pinned> {
        let value = pin.get_ref();
        if let Some(name) = only(value, "env") {
            let variable = Spanned::new(pin.span(), Setting::Variable(name.to_owned()));
            Ok(Pinned::secret(self.value(&variable)?))
        } else if let Some(key) = only(value, "metadata") {
            Ok(Pinned::caller_metadata(key))
        } else if only(value, "caller") == Some("id") {
            Ok(Pinned::caller_id())
        } else if let Some(literal) = value.get("value") {
            Ok(Pinned::literal(literal.clone()))
        } else if value.is_object() {
            let forms = r#"expected a value, { env = "NAME" }, { metadata = "KEY" }, { caller = "id" } or { value = .. }"#;
            Err(self.error(pin.span(), forms))
        } else {
            Ok(Pinned::literal(value.clone()))
        }
    }
}

/// A pattern is a name, or a start and `*`.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(name == pattern, |head| name.starts_with(head))
}
