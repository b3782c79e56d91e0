//! `list`, `schema` and `completions`.

use std::process::ExitCode;

use serde_json::json;
use toolwright::{ContextKey, Severity, ToolSpec};

use crate::CONFIG_FILE;
use crate::arguments::{Schema, grammar, program};
use crate::failure::{Failure, Result};
use crate::opened::Opened;
use crate::{screen, table};

pub(super) fn list(opened: &Opened, as_json: bool) -> Result {
    let specs: Vec<_> = opened.session.tools().map(|tool| tool.spec()).collect();
    if as_json {
        screen::print_json(&specs.into_iter().map(summary).collect::<Vec<_>>())?;
    } else if specs.is_empty() {
        screen::remark(format!(
            "There are no tools here for `{}`. Add some in {CONFIG_FILE}.",
            opened.session.caller().id()
        ));
    } else {
        let row = |spec: &ToolSpec| {
            let headline = spec.purpose().split("\n\n").next().unwrap_or_default();
            vec![
                spec.name().to_owned(),
                parameters(spec).join(", "),
                headline.to_owned(),
            ]
        };
        screen::print(table::render(
            &["TOOL", "PARAMETERS", "PURPOSE"],
            specs.into_iter().map(row),
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn summary(spec: &ToolSpec) -> serde_json::Value {
    let names = |keys: &[ContextKey]| {
        keys.iter()
            .map(|key| key.name().to_owned())
            .collect::<Vec<_>>()
    };
    json!({
        "name": spec.name(), "title": spec.title(), "purpose": spec.purpose(), "tags": spec.tags(),
        "read_only": spec.is_read_only(), "idempotent": spec.is_idempotent(), "destructive": spec.is_destructive(),
        "requires": names(spec.requires()), "provides": names(spec.provides()), "input_schema": spec.input_schema(),
    })
}

/// The required ones, and then the others with a question mark.
fn parameters(spec: &ToolSpec) -> Vec<String> {
    let schema = spec.input_schema().to_value();
    let required: Vec<_> = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|name| name.as_str())
        .collect();
    let mut optional: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys())
        .collect();
    optional.retain(|name| !required.contains(&name.as_str()));
    optional.sort();
    required
        .into_iter()
        .map(str::to_owned)
        .chain(optional.into_iter().map(|name| format!("{name}?")))
        .collect()
}

pub(super) fn schema(opened: &Opened, options: &Schema) -> Result {
    let names = || opened.session.tools().map(|tool| tool.spec().name());
    if let Some(unknown) = options
        .tools
        .iter()
        .find(|wanted| names().all(|name| name != *wanted))
    {
        let near = toolwright::nearest(unknown, names(), 1);
        let advice = near
            .first()
            .map(|near| format!("; did you mean `{near}`?"))
            .unwrap_or_default();
        return Err(Failure::usage(format!(
            "there is no tool `{unknown}`{advice}"
        )));
    }
    let is_wanted =
        |name: &str| options.tools.is_empty() || options.tools.iter().any(|wanted| wanted == name);
    let declarations = options.dialect.declare(
        opened
            .session
            .tools()
            .filter(|tool| is_wanted(tool.spec().name())),
    );
    declarations
        .findings()
        .iter()
        .filter(|finding| finding.severity() > Severity::Note)
        .for_each(screen::remark);
    screen::print(format!("{declarations:#}")).map(|()| ExitCode::SUCCESS)
}

pub(super) fn completions(shell: clap_complete::Shell) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), program(), &mut script);
    screen::write(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
}
