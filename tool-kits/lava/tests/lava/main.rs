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
