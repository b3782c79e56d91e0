//! The Lava kit. `scripts/test lava` adds PostgreSQL, and the comparison with Python Liquid and Hashids.

mod boundaries;
mod commands;
mod judged;
mod language;
mod limits;
mod tools;

use serde_json::Value;
use toolwright::{Outcome, Tool};
use toolwright_lava::{Fields, Lava, Template};

fn render(template: &str, fields: &Value) -> Result<String, toolwright_lava::Error> {
    Template::parse(template)?.render(&Fields::from(fields))
}

/// It takes any text `a`, any number `n`, a list `many`, and `column`, which is one of two names.
async fn load(lava: &Lava, template: &str) -> Result<Tool, toolwright_lava::Error> {
    let parameters = "[{name = 'a'}, {name = 'n', type = 'number'}, {name = 'many', collection = true}, {name = 'column', allowed = ['name', 'age']}]";
    lava.tool(
        "t",
        &format!("+++\ndescription = 'Test.'\nparameters = {parameters}\n+++\n{template}"),
    )
    .await
}

async fn call(lava: &Lava, template: &str, arguments: Value) -> Outcome {
    test_support::call(
        load(lava, template)
            .await
            .unwrap_or_else(|error| panic!("{error}\n{template}")),
        &arguments.to_string(),
    )
    .await
}

fn lava() -> Lava {
    Lava::new().with_salt("example salt")
}

fn filters_of_the_manual() -> std::collections::BTreeSet<&'static str> {
    let section = include_str!("../../../../docs/reference/lava-reference.md")
        .split("## Filters")
        .nth(1)
        .unwrap()
        .split("\n## ")
        .next()
        .unwrap();
    let name = |item: &'static str| {
        item.split(':').next().filter(|name| {
            name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric)
        })
    };
    let rows = section.lines().filter(|line| line.starts_with('|'));
    rows.flat_map(|row| row.split('`').skip(1).step_by(2))
        .filter_map(name)
        .collect()
}
