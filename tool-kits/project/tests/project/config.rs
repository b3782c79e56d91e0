//! `toolwright.toml` by itself.

use proptest::prelude::*;
use serde_json::Value;
use toolwright::{ErrorKind, Registry, Tool};
use toolwright_project::Config;

use crate::Folder;

fn refusal(text: &str) -> String {
    let folder = Folder::new(text);
    folder.relative(Config::in_folder(folder.path("")).unwrap_err())
}

#[test]
fn a_wrong_type_names_its_key_and_never_its_value() {
    for (text, want) in [
        ("tools = 'hush'", "1: `tools`: expected a list, as in [..]"),
        (
            "tables = ['a',\n7]",
            "2: `tables[1]`: expected text in quotes",
        ),
        (
            "[lookup]\nrun_sql = 'hush'",
            "2: `lookup.run_sql`: expected true or false, without quotes",
        ),
        (
            "agent.turn_limit = -1",
            "1: `agent.turn_limit`: expected a whole number that is not negative, without quotes",
        ),
        (
            "agent.turn_limit = 5_000_000_000",
            "1: `agent.turn_limit`: expected a whole number of at most 4294967295",
        ),
        (
            "agent = ['hush']",
            "1: `agent`: expected a table, as in { name = .. }",
        ),
        (
            "lambda.memory = 'hush'",
            r#"1: `lambda.memory`: expected a size with its unit, such as "512 MiB""#,
        ),
        (
            "[mcp.wiki]\n\ntoken = 'hush'",
            r#"3: `mcp.wiki.token`: a secret comes from the environment; write { env = "NAME" }"#,
        ),
        (
            "callers.a.metadata.b = nan",
            "1: `callers.a.metadata.b`: expected a finite number",
        ),
    ] {
        assert_eq!(refusal(text), format!("toolwright.toml:{want}"));
    }
}

#[test]
fn any_value_under_any_key_is_read_or_refused_by_its_key() {
    let keys = vec![
        "tools",
        "store",
        "database",
        "lambda.grants.a",
        "lambda.disk",
        "lava.salt",
        "mcp.a.args",
        "mcp.a",
        "defaults.rate",
        "policies.a.pin",
        "semantic.environment_id",
        "temporal",
        "callers.a.roles",
    ];
    let scalars = vec![
        "'hush'",
        "-3",
        "0x7f",
        "1.5",
        "true",
        "1979-05-27",
        "99999999999999999999",
    ];
    let scalar = prop::sample::select(scalars).prop_map(str::to_owned);
    let value = scalar.prop_recursive(3, 8, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|value| format!("[{value}]")),
            inner.prop_map(|value| format!("{{ env = {value} }}"))
        ]
    });
    let folder = Folder::new("");
    let check = |(key, value): (&str, String)| {
        folder.configure(&format!("{key} = {value}"));
        if let Err(error) = Config::in_folder(folder.path("")) {
            let said = folder.relative(error);
            let names_key = said.starts_with(&format!("toolwright.toml:1: `{key}"))
                || said.contains("no key `env`");
            prop_assert!(names_key && !said.contains("hush"), "{said}");
        }
        Ok(())
    };
    test_support::runner(500)
        .run(&(prop::sample::select(keys), value), check)
        .unwrap();
}

#[tokio::test]
async fn the_policies_of_a_file_apply_to_a_registry_of_ones_own() {
    let folder = Folder::new("");
    folder.write(
        "limits.toml",
        "tables = ['never/read']\n[policies.'pi*']\nrate = '1/hour'",
    );
    let config = Config::read(folder.path("limits.toml")).unwrap();
    let builder =
        |name| Registry::builder().tool(Tool::from_fn(name, "", async |_: Value, _| Ok("pong")));
    let tools = config
        .apply_policies(builder("ping"))
        .unwrap()
        .build()
        .unwrap();
    assert_eq!(tools.call("ping", "{}").await.text(), "pong");
    assert_eq!(
        tools.call("ping", "{}").await.error_kind(),
        Some(ErrorKind::Denied)
    );
    let unmatched = config.apply_policies(builder("other")).unwrap_err();
    assert_eq!(
        folder.relative(unmatched),
        "limits.toml:2: there is no tool `pi*`"
    );
}
