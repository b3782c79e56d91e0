//! Builds a registry from a project's parts, and checks that the configuration names what is there.

use toolwright::Registry;

use crate::Mode;
use crate::config::policy::fits;
use crate::error::{Error, ErrorKind, Result};
use crate::parts::{Load, Parts};

pub(crate) fn registry(
    parts: &Parts,
    load: &mut Load<'_>,
    previous: Option<&Registry>,
) -> Result<Registry> {
    let config = load.config;
    let unusable = |cause| Error::of(ErrorKind::Config, cause);
    let own = &load.context.own;
    let builder = parts.attach(
        own.to_builder().limits(config.limits(*own.limits())),
        config,
    );
    // A default pin may be for the files' tools, which come next. It is checked below.
    let builder = config.apply_fitting_policies(builder)?.allow_unused_pins();
    let (registry, problems) = parts
        .tool_files
        .add_to(&builder.build().map_err(unusable)?, config);
    load.problems.extend(problems);
    let mut absent = parts.absent_tools(&registry);
    if config.keys.lambda.run_python && registry.get("run_python").is_none() {
        absent.push("run_python".to_owned());
    }
    check_names(load, &registry, &absent)?;
    match previous {
        Some(previous) => registry
            .to_builder()
            .replaces(previous)
            .build()
            .map_err(unusable),
        None => Ok(registry),
    }
}

/// A misspelt policy or pin would protect nothing, so one that names nothing is an error. If the last good
/// configuration had it too, its tool has been removed since, and that must not fail.
fn check_names(load: &mut Load<'_>, registry: &Registry, absent: &[String]) -> Result<()> {
    let config = load.config;
    let previous = load.previous.map(|previous| &*previous.keys);
    let names: Vec<_> = registry
        .tools()
        .chain(registry.prompts_and_resources())
        .map(|tool| tool.spec().name())
        .collect();
    let is_known = |pattern: &str| {
        names.iter().any(|name| fits(pattern, name))
            || absent
                .iter()
                .any(|name| fits(name, pattern) || fits(pattern, name))
    };
    let mut report = |error: Error, is_tolerated: bool| {
        if !is_tolerated {
            return Err(error);
        }
        load.problems.push(error);
        Ok(())
    };

    for pattern in config
        .keys
        .policies
        .keys()
        .filter(|pattern| !is_known(pattern.get_ref()))
    {
        let was_there = previous.is_some_and(|keys| keys.policies.contains_key(pattern));
        report(config.no_such_tool(pattern, &names), was_there)?;
    }
    let lookup = &config.keys.lookup;
    for name in lookup
        .always_declared
        .iter()
        .filter(|name| lookup.search_tools && !is_known(name.get_ref()))
    {
        let was_there = previous.is_some_and(|keys| keys.lookup.always_declared.contains(name));
        report(config.no_such_tool(name, &names), was_there)?;
    }
    for name in config
        .keys
        .serve
        .task_only
        .iter()
        .filter(|name| !is_known(name.get_ref()))
    {
        report(config.no_such_tool(name, &names), true)?;
    }
    for (lambda, tools) in &config.keys.lambda.grants {
        for name in tools.iter().chain([lambda]) {
            if !is_known(name.get_ref()) {
                report(config.no_such_tool(name, &names), true)?;
            }
        }
    }
    let may_come_later = !absent.is_empty() || load.context.mode == Mode::Edit;
    let unused = registry.unused_pins();
    for (argument, pin) in &config.keys.defaults.pin {
        if unused.contains(&argument.as_str()) {
            let was_there = previous.is_some_and(|keys| keys.defaults.pin.contains_key(argument));
            let message = format!("no tool has an argument `{argument}` to pin; check its name");
            report(
                config.error(pin.span(), message),
                was_there || may_come_later,
            )?;
        }
    }
    Ok(())
}
