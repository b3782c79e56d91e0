//! An explicit null reaches each type that can tell it from absence.

use std::collections::BTreeMap;
use std::fmt::Debug;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use toolwright::testing::Fixture;
use toolwright::{Dialect, Tool, tool};

/// Like most such types, it reads a missing value as null unless it is told to take its default.
#[derive(Debug, Default)]
enum Change<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Change<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(from)?.map_or(Self::Clear, Self::Set))
    }
}

impl<T: JsonSchema> JsonSchema for Change<T> {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        format!("Change_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        Option::<T>::json_schema(generator)
    }
}

fn present<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(from).map(Some)
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Patch {
    plain: Option<String>,
    double: Option<Option<String>>,
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    adapted: Option<Option<String>>,
    #[serde(default)]
    own: Change<String>,
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    disguised: Change<String>,
}

const NULLS: &str =
    r#""plain": null, "double": null, "adapted": null, "own": null, "disguised": null"#;
const CLEARED: &str =
    "Patch { plain: None, double: Some(None), adapted: Some(None), own: Clear, disguised: Clear }";
const KEPT: &str = "Patch { plain: None, double: None, adapted: None, own: Keep, disguised: Keep }";

#[derive(Debug, Deserialize, JsonSchema)]
struct Arguments<T> {
    value: T,
}

fn echo<T: Debug + DeserializeOwned + JsonSchema + Send + 'static>() -> Tool {
    Tool::from_fn("echo", "Echo.", |arguments: Arguments<T>, _| async move {
        Ok(format!("{:?}", arguments.value))
    })
}

async fn text(tool: Tool, arguments: &str) -> String {
    Fixture::new(tool)
        .call(arguments)
        .await
        .outcome()
        .text()
        .to_owned()
}

fn is_strict(tool: Tool) -> bool {
    Dialect::OpenAiStrict.declare([tool]).to_value()[0]["strict"] == true
}

/// `shape` is a value with `§` where the members of a `Patch` go.
async fn tells_them_apart<T: Debug + DeserializeOwned + JsonSchema + Send + 'static>(shape: &str) {
    let cleared = format!(r#"{{"value": {}}}"#, shape.replace('§', NULLS));
    let read = text(echo::<T>(), &cleared).await;
    assert!(read.contains(CLEARED), "{cleared} gave {read}");

    let kept = format!(
        r#"{{"value": {}}}"#,
        shape.replace(", §", "").replace('§', "")
    );
    let read = text(echo::<T>(), &kept).await;
    assert!(read.contains(KEPT), "{kept} gave {read}");

    let advertised: Value =
        serde_json::from_str(&cleared.replace(r#""plain": null,"#, "")).unwrap();
    assert!(
        jsonschema::is_valid(&echo::<T>().spec().input_schema().to_value(), &advertised),
        "{shape}"
    );
    assert!(!is_strict(echo::<T>()), "{shape}");
}

#[tokio::test]
#[expect(dead_code)]
async fn null_reaches_a_field_in_any_container() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Flattened {
        id: u32,
        #[serde(flatten)]
        patch: Patch,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    enum External {
        Stop,
        Edit { patch: Patch },
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op")]
    enum Internal {
        Stop,
        Edit(Patch),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op", content = "with")]
    enum Adjacent {
        Stop,
        Edit(Patch),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(untagged)]
    enum Untagged {
        Id(u32),
        Edit(Patch),
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Tree {
        patch: Option<Patch>,
        children: Vec<Tree>,
    }

    tells_them_apart::<Patch>("{§}").await;
    tells_them_apart::<Vec<Option<Box<Patch>>>>("[null, {§}]").await;
    tells_them_apart::<BTreeMap<String, Patch>>(r#"{"a": {§}}"#).await;
    tells_them_apart::<(u32, Patch)>("[1, {§}]").await;
    tells_them_apart::<Flattened>(r#"{"id": 1, §}"#).await;
    tells_them_apart::<External>(r#"{"Edit": {"patch": {§}}}"#).await;
    tells_them_apart::<Internal>(r#"{"op": "Edit", §}"#).await;
    tells_them_apart::<Adjacent>(r#"{"with": {§}, "op": "Edit"}"#).await;
    tells_them_apart::<Untagged>("{§}").await;
    tells_them_apart::<Tree>(r#"{"children": [{"children": [], "patch": {§}}]}"#).await;
}

/// Edit.
#[tool(manual)]
async fn edit(
    plain: Option<u8>,
    #[arg(max = 9)] double: Option<Option<u8>>,
    own: Change<u8>,
    #[arg(default = 5)] limit: Option<u8>,
) -> String {
    format!("{plain:?} {double:?} {own:?} {limit:?}")
}

#[tokio::test]
async fn null_reaches_a_parameter() {
    assert_eq!(text(edit_tool(), "{}").await, "None None Keep Some(5)");
    assert_eq!(
        text(
            edit_tool(),
            r#"{"plain": null, "double": null, "own": null, "limit": null}"#
        )
        .await,
        "None Some(None) Clear Some(5)"
    );
    assert_eq!(
        text(
            edit_tool(),
            r#"{"plain": 1, "double": 2, "own": 3, "limit": 4}"#
        )
        .await,
        "Some(1) Some(Some(2)) Set(3) Some(4)"
    );

    let schema = edit_tool().spec().input_schema().to_value();
    let is_nullable =
        |name: &str| schema["properties"][name]["anyOf"][1] == json!({"type": "null"});
    assert_eq!(
        ["plain", "double", "own", "limit"].map(is_nullable),
        [false, true, true, false]
    );
}

#[tokio::test]
#[expect(dead_code)]
async fn an_option_with_a_default_of_its_own_can_be_null() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Page {
        #[serde(default = "ten")]
        limit: Option<u8>,
    }
    fn ten() -> Option<u8> {
        Some(10)
    }
    assert_eq!(
        text(echo::<Page>(), r#"{"value": {}}"#).await,
        "Page { limit: Some(10) }"
    );
    assert_eq!(
        text(echo::<Page>(), r#"{"value": {"limit": null}}"#).await,
        "Page { limit: None }"
    );
    assert!(!is_strict(echo::<Page>()));
}

#[test]
#[expect(dead_code)]
fn a_tool_stays_strict_where_null_is_known_to_mean_left_out() {
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Plain {
        note: Option<String>,
        #[serde(default)]
        next: Option<Box<Plain>>,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "op", content = "with")]
    enum Adjacent {
        Stop,
        Note { note: Option<String> },
    }
    #[toolwright::data]
    #[derive(Debug)]
    #[serde(tag = "op")]
    enum Marked {
        Stop,
        Note { note: Option<String> },
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Linked {
        #[serde(default)]
        next: Change<Box<Linked>>,
    }

    assert!(
        is_strict(echo::<Vec<Plain>>())
            && is_strict(echo::<Adjacent>())
            && is_strict(echo::<Marked>())
    );
    assert!(!is_strict(echo::<Linked>()));
    assert!(
        !echo::<Marked>()
            .spec()
            .input_schema()
            .to_string()
            .contains("x-")
    );
    assert!(
        !schemars::schema_for!(Marked)
            .to_value()
            .to_string()
            .contains("x-")
    );
}

#[tokio::test]
async fn null_for_a_member_of_another_variant_is_left_out() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "type", rename_all = "lowercase")]
    #[expect(dead_code, reason = "the fields are read through Debug")]
    enum Transition {
        /// Close it.
        Close { reason: Option<String> },
        /// Mark it as a duplicate.
        Duplicate { of: u32 },
    }
    /// Move an issue on.
    #[tool(manual)]
    async fn transition(#[arg(flatten)] to: Transition) -> String {
        format!("{to:?}")
    }
    assert_eq!(
        text(
            transition_tool(),
            r#"{"type": "duplicate", "of": 2, "reason": null}"#
        )
        .await,
        "Duplicate { of: 2 }"
    );
    let declared = toolwright::Dialect::Anthropic
        .declare([transition_tool().spec()])
        .to_string();
    assert!(declared.contains(r#"\"close\": Close it."#), "{declared}");
}
