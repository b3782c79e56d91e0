//! `[defaults]` and `[policies.NAME]`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;
use toolwright::{Pinned, Policy, Registry, RegistryBuilder, Tool};

use super::values::{Rate, Setting, Time, only};
use super::{Config, suggestion};
use crate::failure::Result;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rules {
    timeout: Option<Time>,
    retries: Option<u32>,
    cache: Option<Time>,
    concurrency: Option<usize>,
    rate: Option<Rate>,
    rate_per_caller: Option<Rate>,
    needs_approval: Option<Spanned<bool>>,
    keep_oversized: bool,
    task: bool,
    queue: Option<String>,
    roles: Option<Vec<String>>,
    disabled: Option<Spanned<bool>>,
    pin: BTreeMap<String, Spanned<Value>>,
}

impl Config {
    /// `absent` has the names of tools that are not there yet, each of which may end in `*`. A policy may still name them.
    pub(crate) fn apply_policies(
        &self,
        mut builder: RegistryBuilder,
        absent: &[String],
    ) -> Result<RegistryBuilder> {
        builder = builder.policy(self.policy(&self.defaults)?);
        for (pattern, rules) in self.policies_in_order() {
            let place = pattern.span();
            let pattern = pattern.get_ref();
            let policy = self.policy(rules)?;
            let names: Vec<_> = builder
                .specs()
                .map(|spec| spec.name().to_owned())
                .filter(|name| fits(pattern, name))
                .collect();
            if names.is_empty()
                && !absent
                    .iter()
                    .any(|name| fits(name, pattern) || fits(pattern, name))
            {
                let advice = suggestion(pattern, builder.specs().map(|spec| spec.name()));
                return Err(self.error(place, format!("there is no tool `{pattern}`{advice}")));
            }
            // Each is tried alone, so that its flaw is told with this line.
            let mut trial = Ok(());
            for name in names {
                builder = builder.configure(&name, |tool| {
                    let tool = tool.with_policy(policy.clone());
                    trial = trial
                        .clone()
                        .and(Registry::builder().tool(tool.clone()).build().map(drop));
                    tool
                });
            }
            trial.map_err(|flaw| self.error(place, flaw))?;
        }
        Ok(builder)
    }

    /// For a tool that comes after the registry was built.
    pub(crate) fn with_policies(&self, tool: Tool) -> Result<Tool> {
        let name = tool.spec().name().to_owned();
        let mut fitting = self
            .policies_in_order()
            .into_iter()
            .filter(|(pattern, _)| fits(pattern.get_ref(), &name));
        fitting.try_fold(tool, |tool, (_, rules)| {
            Ok(tool.with_policy(self.policy(rules)?))
        })
    }

    fn policies_in_order(&self) -> Vec<(&Spanned<String>, &Rules)> {
        let mut policies: Vec<_> = self.policies.iter().collect();
        policies.sort_by_key(|(pattern, _)| pattern.span().start);
        policies
    }

    fn policy(&self, rules: &Rules) -> Result<Policy> {
        let mut policy = Policy::new();
        policy = rules
            .timeout
            .into_iter()
            .fold(policy, |policy, Time(time)| policy.timeout(time));
        policy = rules.retries.into_iter().fold(policy, Policy::retries);
        policy = rules
            .cache
            .into_iter()
            .fold(policy, |policy, Time(time)| policy.cache(time));
        policy = rules
            .concurrency
            .into_iter()
            .fold(policy, Policy::concurrency);
        policy = rules
            .rate
            .into_iter()
            .fold(policy, |policy, Rate(runs, period)| {
                policy.rate(runs, period)
            });
        policy = rules
            .rate_per_caller
            .into_iter()
            .fold(policy, |policy, Rate(runs, period)| {
                policy.rate_per_caller(runs, period)
            });
        policy = rules.roles.iter().fold(policy, Policy::roles);
        if let Some(lifted) = rules
            .needs_approval
            .iter()
            .chain(&rules.disabled)
            .find(|flag| !flag.get_ref())
        {
            return Err(self.error(
                lifted.span(),
                "a policy can only narrow access, so this cannot be false; remove this line",
            ));
        }
        if rules.needs_approval.is_some() {
            policy = policy.needs_approval();
        }
        policy = rules.queue.iter().fold(
            if rules.task { policy.task() } else { policy },
            Policy::queue,
        );
        if rules.keep_oversized {
            policy = policy.keep_oversized();
        }
        if rules.disabled.is_some() {
            policy = policy.allow_if(|_| false);
        }
        rules
            .pin
            .iter()
            .try_fold(policy, |policy, (argument, value)| {
                Ok(policy.pin(argument, self.pinned(value)?))
            })
    }

    fn pinned(&self, pin: &Spanned<Value>) -> Result<Pinned> {
        let value = pin.get_ref();
        Ok(
            match (
                only(value, "env"),
                only(value, "metadata"),
                only(value, "caller"),
                value.get("value"),
            ) {
                (Some(name), ..) => Pinned::secret(self.value(&Spanned::new(
                    pin.span(),
                    Setting::Variable(name.to_owned()),
                ))?),
                (_, Some(key), ..) => Pinned::caller_metadata(key),
                (_, _, Some("id"), _) => Pinned::caller_id(),
                (.., Some(literal)) => Pinned::literal(literal.clone()),
                _ if value.is_object() => {
                    let forms = r#"expected a value, { env = "NAME" }, { metadata = "KEY" }, { caller = "id" } or { value = .. }"#;
                    return Err(self.error(pin.span(), forms));
                }
                _ => Pinned::literal(value.clone()),
            },
        )
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    pattern
        .strip_suffix('*')
        .map_or(name == pattern, |head| name.starts_with(head))
}
