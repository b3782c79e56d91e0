//! What is repaired, what is refused, and in which words.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use test_support::{assert_error, call, registry};
use toolwright::{ErrorKind, Outcome, Registry, RepairKind, Tool, data, tool};

use crate::types::*;

async fn send(tool: Tool, value: &str) -> Outcome {
    call(tool, &format!(r#"{{"value": {value}}}"#)).await
}

async fn arrives(tool: Tool, value: &str, want: &str, repairs: &[RepairKind]) {
    let outcome = send(tool, value).await;
    assert_eq!(outcome.text(), format!("[{want}]"), "for {value}");
    assert_eq!(
        outcome
            .repairs()
            .iter()
            .map(|repair| repair.kind())
            .collect::<Vec<_>>(),
        repairs,
        "for {value}"
    );
}

async fn refused(tool: Tool, value: &str, mentions: &[&str]) {
    assert_error(
        &send(tool, value).await,
        ErrorKind::InvalidArguments,
        mentions,
    );
}

#[tokio::test]
async fn numbers_keep_every_digit() {
    arrives(
        echo::<u64>(),
        r#""9007199254740993""#,
        "9007199254740993",
        &[RepairKind::Quoted],
    )
    .await;
    arrives(echo::<u64>(), "9007199254740993.0", "9007199254740993", &[]).await;
    arrives(echo::<u128>(), "3e38", &format!("3{}", "0".repeat(38)), &[]).await;
    arrives(echo::<i8>(), "-0", "0", &[]).await;
    arrives(
        echo::<f64>(),
        "0.30000000000000004",
        "0.30000000000000004",
        &[],
    )
    .await;
    arrives(
        echo::<String>(),
        "1.10",
        r#""1.10""#,
        &[RepairKind::NumberAsText],
    )
    .await;
    arrives(
        echo::<rust_decimal::Decimal>(),
        "0.12345678901234567891",
        r#""0.12345678901234567891""#,
        &[],
    )
    .await;
    refused(echo::<u8>(), "256", &["from 0 to 255", "got 256"]).await;
    refused(
        echo::<i64>(),
        "9223372036854775808",
        &["at most 9223372036854775807"],
    )
    .await;
    refused(echo::<f32>(), "1e39", &["too large"]).await;
    refused(
        echo::<Value>(),
        "123456789012345678901234567890",
        &["lose digits"],
    )
    .await;
    for guess in [
        "5.5",
        r#""007""#,
        r#""1,000""#,
        r#""12px""#,
        r#""""#,
        "true",
        "[5]",
        "null",
    ] {
        refused(echo::<u32>(), guess, &["`value`", "an integer"]).await;
    }
}

#[tokio::test]
async fn a_parsed_value_is_not_repaired_where_its_spelling_is_lost() {
    let text = registry([echo::<String>()]);
    let integer = registry([echo::<u64>()]);
    assert_eq!(
        text.call("echo", json!({"value": 7})).await.text(),
        r#"["7"]"#
    );
    assert!(text.call("echo", json!({"value": 1.10})).await.is_error());
    let rounded = integer
        .call("echo", json!({"value": 9_007_199_254_740_993.0}))
        .await;
    assert_error(&rounded, ErrorKind::InvalidArguments, &["lost digits"]);
}

#[tokio::test]
async fn one_item_is_a_list_only_where_it_has_one_reading() {
    use RepairKind::{Quoted, SingleItem};
    arrives(
        echo::<Vec<String>>(),
        r#""New York""#,
        r#"["New York"]"#,
        &[SingleItem],
    )
    .await;
    arrives(echo::<Vec<u8>>(), r#""5""#, "[5]", &[SingleItem, Quoted]).await;
    arrives(
        echo::<Vec<Page>>(),
        r#"{"page": 1}"#,
        r#"[{"page":1,"size":null}]"#,
        &[SingleItem],
    )
    .await;
    refused(echo::<Vec<String>>(), r#""a; b""#, &["one item or several"]).await;
    refused(echo::<Vec<String>>(), r#""""#, &["a list"]).await;
    refused(echo::<Vec<String>>(), r#""[\"a\", \"b""#, &["cut off"]).await;
    refused(
        echo::<Vec<Vec<u8>>>(),
        "[1, 2]",
        &["`value[0]`", "`value[1]`"],
    )
    .await;
}

#[tokio::test]
async fn a_choice_is_restyled_but_never_guessed() {
    #[data]
    enum Grade {
        A,
        #[serde(rename = "B-")]
        BMinus,
        #[serde(rename = "1-2")]
        Few,
    }
    arrives(
        echo::<Unit>(),
        r#""Degrees Kelvin""#,
        r#""degrees_kelvin""#,
        &[RepairKind::ChoiceStyle],
    )
    .await;
    refused(
        echo::<Unit>(),
        r#""celcius""#,
        &[r#"did you mean "celsius""#, "degrees_kelvin"],
    )
    .await;
    for near in [r#""A-""#, r#""B""#, r#""12""#] {
        refused(echo::<Grade>(), near, &["one of"]).await;
    }
}

#[tokio::test]
async fn an_unknown_key_is_refused_wherever_serde_would_drop_it() {
    refused(
        echo::<Listing>(),
        r#"{"folder": "ab", "page": 1, "siez": 2}"#,
        &["value.siez", "`size`"],
    )
    .await;
    refused(
        echo::<Drawing>(),
        r#"{"kind": "circle", "radius": 1, "lable": ""}"#,
        &["value.lable", "`label`"],
    )
    .await;
    refused(
        echo::<Shape>(),
        r#"{"kind": "point", "radius": 1}"#,
        &["value.radius"],
    )
    .await;
    refused(
        echo::<Adjacent>(),
        r#"{"c": {"page": 1, "siez": 2}, "t": "Page"}"#,
        &["value.c.siez"],
    )
    .await;
    refused(
        echo::<Loose>(),
        r#"{"page": 1, "siez": 2}"#,
        &["value.siez"],
    )
    .await;
    refused(
        echo::<Command>(),
        r#"{"Move": {"x": 1, "y": 2}}"#,
        &["value.Move.y"],
    )
    .await;
    refused(
        echo::<Vec<(Page, u8)>>(),
        r#"[[{"page": 1, "siez": 2}, 1]]"#,
        &["value[0][0].siez"],
    )
    .await;
}

#[tokio::test]
async fn what_only_serde_would_accept_is_repaired_or_refused() {
    arrives(
        echo::<Lenient>(),
        r#"{"colour": "red"}"#,
        r#"{"color":"red","mode":null}"#,
        &[RepairKind::Alias],
    )
    .await;
    refused(
        echo::<Lenient>(),
        r#"{"mode": "Sideways"}"#,
        &["value.mode"],
    )
    .await;
    refused(echo::<Page>(), "[1, 2]", &["an object with `page`"]).await;
    refused(echo::<Command>(), r#"{"Stop": null}"#, &["`value`"]).await;
    refused(echo::<BTreeSet<u8>>(), "[1, 2, 1]", &["[2] is a repeat"]).await;
}

#[tokio::test]
async fn a_repeated_key_loses_no_value() {
    arrives(
        echo::<Page>(),
        r#"{"page": 1, "page": 1.0}"#,
        r#"{"page":1,"size":null}"#,
        &[RepairKind::RepeatedKey],
    )
    .await;
    refused(
        echo::<BTreeMap<String, u8>>(),
        r#"{"a": 1, "a": 2}"#,
        &["value.a", "more than once"],
    )
    .await;
    refused(
        echo::<Value>(),
        r#"[{"b": {"a": 1, "a": 2}}]"#,
        &["value[0].b.a"],
    )
    .await;
    refused(
        echo::<BTreeMap<u8, u8>>(),
        r#"{"1": 1, "01": 2}"#,
        &["value.01"],
    )
    .await;
}

#[tokio::test]
async fn unions_are_repaired_only_when_no_branch_fits() {
    use RepairKind::{ChoiceStyle, KeyStyle, Quoted};
    arrives(echo::<Loose>(), r#""5""#, "5", &[Quoted]).await;
    arrives(
        echo::<Loose>(),
        r#""CELSIUS""#,
        r#""celsius""#,
        &[ChoiceStyle],
    )
    .await;
    arrives(
        echo::<Loose>(),
        r#"{"From": 1, "to": "2"}"#,
        r#"{"from":1,"to":2}"#,
        &[KeyStyle, Quoted],
    )
    .await;
    let circle = r#"{"kind":"circle","radius":1.5,"label":null}"#;
    arrives(
        echo::<Shape>(),
        r#"{"kind": "Circle", "radius": 1.5}"#,
        circle,
        &[ChoiceStyle],
    )
    .await;
    arrives(
        echo::<Command>(),
        r#"{"move": {"x": 1}}"#,
        r#"{"Move":{"x":1}}"#,
        &[KeyStyle],
    )
    .await;
    refused(
        echo::<Shape>(),
        r#"{"radius": 1}"#,
        &["`value.kind`: missing", r#""circle""#],
    )
    .await;
    refused(
        echo::<Shape>(),
        r#"{"kind": "oval"}"#,
        &["`value.kind`", r#"got "oval""#, r#""rect""#],
    )
    .await;
    refused(
        echo::<Shape>(),
        r#"{"kind": "rect", "width": 1}"#,
        &["`value.height`: missing"],
    )
    .await;
}

#[tokio::test]
async fn an_untagged_variant_that_would_swallow_a_later_one_loses_no_key() {
    #[data]
    #[serde(untagged)]
    enum Who {
        Anywhere { name: String },
        Somewhere { name: String, city: String },
        Numbered { name: u8, city: String },
    }
    arrives(
        echo::<Who>(),
        r#"{"name": 1, "city": "b"}"#,
        r#"{"name":1,"city":"b"}"#,
        &[],
    )
    .await;
    refused(
        echo::<Who>(),
        r#"{"name": "a", "city": "b"}"#,
        &["lose `city`"],
    )
    .await;
}

#[tokio::test]
async fn null_means_left_out_at_any_depth() {
    #[data]
    struct Tuning {
        #[serde(default = "three")]
        level: u8,
        #[serde(default)]
        loud: bool,
    }
    fn three() -> u8 {
        3
    }
    arrives(
        echo::<Vec<Tuning>>(),
        r#"[{"level": null}, {"loud": null}]"#,
        &format!("[{0},{0}]", r#"{"level":3,"loud":false}"#),
        &[],
    )
    .await;
    arrives(echo::<Vec<Option<u8>>>(), "[null, 1]", "[null,1]", &[]).await;
    arrives(
        echo::<Option<Vec<String>>>(),
        r#""None""#,
        "null",
        &[RepairKind::NullAsText],
    )
    .await;
    arrives(echo::<Option<String>>(), r#""None""#, r#""None""#, &[]).await;
    refused(
        echo::<Page>(),
        r#"{"page": null}"#,
        &["value.page", "got null"],
    )
    .await;
}

#[tokio::test]
async fn near_json_is_read_where_it_has_one_reading() {
    use RepairKind::*;
    for (text, repairs) in [
        (r#"{value: "a\\d"}"#, &[UnquotedKey][..]),
        (r#"{"value": "a\d"}"#, &[StrayBackslash]),
        (r"{'value': '\x61\\d',}", &[PythonLiteral, TrailingComma]),
        ("```json\n{\"value\": \"a\\\\d\"}\n```", &[CodeFence]),
        (
            r#"{"name": "echo", "arguments": "{\"value\": \"a\\\\d\"}"}"#,
            &[Wrapper, Quoted],
        ),
    ] {
        let outcome = call(echo::<String>(), text).await;
        assert_eq!(outcome.text(), r#"["a\\d"]"#, "for {text}");
        assert_eq!(
            outcome
                .repairs()
                .iter()
                .map(|repair| repair.kind())
                .collect::<Vec<_>>(),
            repairs
        );
    }
    for (text, cause) in [
        (r#"{"value": "C:\dir\new"}"#, "backslash"),
        (r#"{"value": "\ud83d!!!!!!"}"#, "surrogate"),
        (r#"{"value": "a" /* and more */}"#, "at character 15"),
        (r#"{"value": "a"} and that is all"#, "nothing after"),
        (
            r#"{"name": "other", "arguments": {"value": "a"}}"#,
            "unknown key",
        ),
        ("```json\n{\"value\": \"a\"}", "cut off"),
    ] {
        assert_error(
            &call(echo::<String>(), text).await,
            ErrorKind::InvalidArguments,
            &[cause],
        );
    }
}

#[tokio::test]
async fn one_error_lists_the_faults_of_the_schema_and_of_the_types() {
    #[data]
    struct Visit {
        id: uuid::Uuid,
        day: chrono::NaiveDate,
        guests: u8,
    }
    let id = uuid::Uuid::nil();
    let visits = json!([{"id": "x", "day": "17/05/2024", "guests": 1}, {"id": id, "day": "soon", "gests": 1}]);
    let outcome = send(echo::<Vec<Visit>>(), &visits.to_string()).await;
    let mut paths: Vec<_> = outcome
        .error()
        .unwrap()
        .faults()
        .iter()
        .map(|fault| fault.path())
        .collect();
    paths.sort_unstable();
    assert_eq!(
        paths,
        [
            "value[0].day",
            "value[0].id",
            "value[1].day",
            "value[1].gests",
            "value[1].guests"
        ]
    );
    assert_error(
        &outcome,
        ErrorKind::InvalidArguments,
        &["a date such as 2024-05-17", r#"got "17/05/2024""#],
    );
}

#[tokio::test]
async fn an_error_reads_as_a_list_of_mends() {
    /// Search.
    #[tool(manual)]
    async fn search(
        _query: String,
        #[arg(default = 10, min = 1, max = 100)] limit: u32,
        filters: Vec<Filter>,
    ) -> usize {
        filters.len() + limit as usize
    }
    let outcome = call(
        search_tool(),
        r#"{"limit": 101, "filters": [{"fieldName": "a", "atLest": 1}]}"#,
    )
    .await;
    let want = "`search` was not run. Fix the following and call it again.
- `limit`: expected an integer from 1 to 100, got 101
- `filters[0].atLest`: unknown key; did you mean `atLeast`? The keys here are `fieldName`, `atLeast` and `unit`.
- `filters[0].atLeast`: missing; expected an integer
- `_query`: missing; expected a string";
    assert_eq!(outcome.error().unwrap().message(), want);
}

#[tokio::test]
async fn a_strict_registry_repairs_nothing_but_takes_all_that_is_valid() {
    let tools = Registry::builder()
        .tool(echo::<Page>())
        .strict()
        .build()
        .unwrap();
    assert_eq!(
        tools
            .call("echo", r#"{"value": {"page": 1e2, "size": null}}"#)
            .await
            .text(),
        r#"[{"page":100,"size":null}]"#
    );
    for text in [
        r#"{"value": {"page": "1"}}"#,
        r#"{"value": {"page": 1},}"#,
        r#"{"arguments": {"value": {"page": 1}}}"#,
    ] {
        assert_error(
            &tools.call("echo", text).await,
            ErrorKind::InvalidArguments,
            &[],
        );
    }
    assert_error(
        &tools.call("functions.echo", "{}").await,
        ErrorKind::UnknownTool,
        &["`echo`"],
    );
}

#[tokio::test]
async fn a_secret_argument_is_in_no_error() {
    /// Sign in.
    #[tool(manual)]
    async fn sign_in(
        #[arg(secret, max_len = 12)] token: &str,
        #[arg(secret)] id: Option<uuid::Uuid>,
    ) -> Result<(), String> {
        Err(format!("{token:?} is not the token of {id:?}"))
    }
    for text in [
        r#"{"token": "hunter2-and-more"}"#,
        r#"{"token": "hunter2"}"#,
        r#"{"token": "a", "id": "hunter2"}"#,
        r#"{"token": hunter2}"#,
        r#"{"tokn": "hunter2"}"#,
        r#""hunter2""#,
    ] {
        let outcome = call(sign_in_tool(), text).await;
        assert!(
            outcome.is_error() && !format!("{outcome:?}").contains("hunter2"),
            "{outcome:?}"
        );
    }
}
