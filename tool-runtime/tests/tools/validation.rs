//! Formats, a type's own validation, aliases and examples.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::testing::Fixture;
use toolwright::{Dialect, Fault, Outcome, Pinned, Policy, Registry, RepairKind, Tool, tool};

async fn call(tool: Tool, arguments: Value) -> Outcome {
    Fixture::new(tool).call(arguments).await.outcome().clone()
}

async fn faults(tool: Tool, arguments: Value) -> Vec<String> {
    let outcome = call(tool, arguments).await;
    outcome
        .error()
        .map_or(&[][..], |error| error.faults())
        .iter()
        .map(ToString::to_string)
        .collect()
}

const FORMATS: [(&str, &[&str], &[&str]); 16] = [
    (
        "date",
        &["2024-02-29", "2000-02-29"],
        &[
            "2023-02-29",
            "1900-02-29",
            "2024-13-01",
            "2024-5-17",
            "17/05/2024",
            "",
        ],
    ),
    (
        "time",
        &["09:30:00Z", "09:30:00.25+02:00", "15:59:60-08:00"],
        &["09:30:00", "24:00:00Z", "09:30:60Z", "09:30:00.Z"],
    ),
    (
        "date-time",
        &["2024-05-17T09:30:00Z", "2024-05-17t09:30:00.1-07:00"],
        &["2024-05-17", "2024-05-17T09:30:00"],
    ),
    (
        "duration",
        &["PT1H30M", "P1Y2M3DT4H", "P2W"],
        &["P", "PT", "1H", "P1H", "P2D1Y", "P1Y2W"],
    ),
    (
        "email",
        &[
            "tea@example.com",
            "a.b+c@mail.example.com",
            "\"a b\"@example.com",
            "a@[127.0.0.1]",
        ],
        &[
            "tea",
            "a b@example.com",
            "a..b@example.com",
            "@example.com",
            "a@",
        ],
    ),
    ("idn-email", &["josé@example.com"], &["josé"]),
    (
        "hostname",
        &["db-1.example.com", "localhost"],
        &["-db.example.com", "a..b", "a_b", ""],
    ),
    ("ipv4", &["192.0.2.1"], &["192.0.2", "192.0.2.256", "::1"]),
    ("ipv6", &["2001:db8::1"], &["192.0.2.1", ":::"]),
    (
        "uri",
        &[
            "https://u:p@example.com:8080/a%20b?q=1#top",
            "mailto:tea@example.com",
            "http://[::1]/",
        ],
        &[
            "example.com",
            "/a",
            "https://example.com/a b",
            "https://example.com/%zz",
            "http://example.com:port/",
        ],
    ),
    ("uri-reference", &["/a?b", "#top", ""], &["a b", "\\a"]),
    ("iri", &["https://example.com/Köln"], &["Köln"]),
    ("uri-template", &["/a/{id}{?q,page}"], &["/a/{id"]),
    (
        "uuid",
        &["2eb8aa08-aa98-11ea-b4aa-73b441d16380"],
        &[
            "2eb8aa08aa9811eab4aa73b441d16380",
            "2eb8aa08-aa98-11ea-b4aa-73b441d1638g",
        ],
    ),
    ("json-pointer", &["", "/a/~0b"], &["a", "/~2"]),
    (
        "relative-json-pointer",
        &["0", "2/a", "1#"],
        &["/a", "01", ""],
    ),
];

/// Whether dispatch takes the text, and whether the `jsonschema` crate does.
fn verdicts(format: &str, text: &str) -> (bool, bool) {
    let schema =
        json!({"type": "object", "properties": {"text": {"type": "string", "format": format}}});
    let arguments = json!({"text": text});
    let oracle = jsonschema::options()
        .should_validate_formats(true)
        .build(&schema)
        .unwrap();
    let tool =
        Tool::from_fn("take", "Take.", |_: Value, _| async { Ok(()) }).with_input_schema(schema);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap();
    (
        !runtime.block_on(call(tool, arguments.clone())).is_error(),
        oracle.is_valid(&arguments),
    )
}

#[test]
fn the_standard_formats_are_enforced() {
    for (format, valid, invalid) in FORMATS {
        for text in valid {
            assert_eq!(verdicts(format, text), (true, true), "{format}: {text}");
        }
        for text in invalid {
            assert!(!verdicts(format, text).0, "{format}: {text}");
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_garbled_text_is_judged_as_another_validator_judges_it(
        (format, valid, _) in prop::sample::select(&FORMATS[..]),
        choice: prop::sample::Index,
        place: prop::sample::Index,
        insert in "[-0-9a-zTZ:/.@%#é ]?",
        removed in 0..2_usize,
    ) {
        let mut letters: Vec<char> = choice.get(valid).chars().collect();
        let at = place.index(letters.len() + 1);
        letters.splice(at..letters.len().min(at + removed), insert.chars());
        let text: String = letters.into_iter().collect();
        let (ours, theirs) = verdicts(format, &text);
        // For the others, the two differ in what is rare, such as a skipped unit or a name that only IDNA refuses.
        if ["date", "time", "date-time", "ipv4", "ipv6", "uri", "uri-reference", "uuid", "json-pointer"].contains(&format) {
            prop_assert_eq!(ours, theirs, "{}: {}", format, text);
        }
    }
}

#[tokio::test]
async fn a_format_holds_for_a_string_and_a_type_that_parses_stays_the_judge() {
    #[toolwright::data]
    struct Contact {
        #[schemars(email)]
        email: String,
        #[schemars(inner(url))]
        sites: Vec<String>,
        host: std::net::Ipv4Addr,
    }
    /// Invite.
    #[tool(manual)]
    async fn invite(contact: Contact, id: Option<uuid::Uuid>) -> String {
        format!("{} {}", contact.email, id.is_some())
    }
    let good = json!({"contact": {"email": "a@example.com", "sites": [], "host": "192.0.2.1"}, "id": "2eb8aa08aa9811eab4aa73b441d16380"});
    let tools = Registry::builder().tool(invite_tool()).build().unwrap();
    assert_eq!(
        tools.call("invite", &good).await.text(),
        "a@example.com true"
    );

    let bad = json!({"contact": {"email": "nobody", "sites": ["here"], "host": "192.0.2.1"}});
    assert_eq!(
        tools.call("invite", &bad).await.error().unwrap().faults(),
        [
            Fault::new(
                "contact.email",
                r#"expected a string (an email address), got "nobody""#
            ),
            Fault::new(
                "contact.sites[0]",
                r#"expected a string (an absolute URL), got "here""#
            )
        ]
    );
}

mod with_validator {
    use validator::{Validate, ValidationError};

    #[derive(serde::Deserialize, schemars::JsonSchema, Validate)]
    #[serde(rename_all = "camelCase")]
    pub(super) struct SignUp {
        #[validate(custom(function = "not_reserved"))]
        pub(super) user_name: String,
        password: String,
        #[validate(must_match(other = "password"))]
        password_again: String,
        #[serde(default)]
        #[validate(nested)]
        old_names: Vec<Name>,
    }

    #[derive(serde::Deserialize, schemars::JsonSchema, Validate)]
    #[serde(rename_all = "camelCase")]
    pub(super) struct Name {
        #[validate(custom(function = "not_reserved"))]
        full_name: String,
    }

    pub(super) fn not_reserved(name: &str) -> Result<(), ValidationError> {
        if name == "root" {
            Err(ValidationError::new("reserved").with_message("this name is reserved".into()))
        } else {
            Ok(())
        }
    }
}

#[tokio::test]
async fn validators_checks_run_before_approval_and_name_their_fields() {
    /// Sign up.
    #[tool(manual, needs_approval)]
    async fn sign_up(#[arg(flatten)] form: with_validator::SignUp) -> String {
        form.user_name
    }
    let bad = json!({"userName": "root", "password": "swordfish", "passwordAgain": "sardine", "oldNames": [{"fullName": "a"}, {"fullName": "root"}]});
    assert_eq!(
        faults(sign_up_tool(), bad).await,
        [
            "`oldNames[1].fullName`: this name is reserved",
            "`passwordAgain`: fails the check `must_match`",
            "`userName`: this name is reserved"
        ]
    );
    let good = json!({"userName": "a", "password": "b", "passwordAgain": "b"});
    assert!(call(sign_up_tool(), good).await.approval_id().is_some());
}

#[tokio::test]
async fn checks_run_inside_every_standard_container() {
    use std::collections::{HashMap, VecDeque};
    use with_validator::Name;
    /// Take names.
    #[tool(manual)]
    async fn take(
        boxed: Box<Name>,
        by_key: HashMap<String, Option<Name>>,
        queue: VecDeque<Name>,
        slice: Box<[Name]>,
        pair: (u8, [Name; 1], Name),
    ) {
        drop((boxed, by_key, queue, slice, pair));
    }
    let arguments = |name: Value| json!({"boxed": name, "by_key": {"k": name}, "queue": [name], "slice": [name], "pair": [1, [name], name]});
    let paths = [
        "boxed",
        "by_key.k",
        "queue[0]",
        "slice[0]",
        "pair[1][0]",
        "pair[2]",
    ];
    assert_eq!(
        faults(take_tool(), arguments(json!({"fullName": "root"}))).await,
        paths.map(|path| format!("`{path}.fullName`: this name is reserved"))
    );
    assert!(
        !call(take_tool(), arguments(json!({"fullName": "a"})))
            .await
            .is_error()
    );
}

#[tokio::test]
async fn a_fault_names_only_what_the_schema_has() {
    use validator::Validate;
    #[derive(Deserialize, JsonSchema, Validate)]
    struct Form {
        #[serde(flatten)]
        #[validate(nested)]
        inner: with_validator::Name,
        #[serde(rename = "nick")]
        #[validate(custom(function = "with_validator::not_reserved"))]
        short_name: String,
        #[validate(url)]
        site: Option<String>,
    }
    /// Send.
    #[tool(manual)]
    async fn send(form: Form) -> String {
        form.short_name
    }
    assert_eq!(
        faults(
            send_tool(),
            json!({"form": {"fullName": "root", "nick": "root"}})
        )
        .await,
        [
            "`form.fullName`: this name is reserved",
            "`form`: this name is reserved (in the field for short name)"
        ]
    );
    let foreign =
        json!({"form": {"fullName": "a", "nick": "a", "site": "https://example.com/Köln"}});
    assert!(faults(send_tool(), foreign).await[0].contains("percent-encode"));
}

#[tokio::test]
async fn a_derived_tool_is_validated_too() {
    /// Rename.
    #[derive(Tool, validator::Validate)]
    #[tool(manual)]
    struct Rename {
        #[validate(custom(function = "with_validator::not_reserved"))]
        name: String,
    }
    impl Rename {
        async fn run(self) -> String {
            self.name
        }
    }
    assert_eq!(
        faults(Rename::tool(), json!({"name": "root"})).await,
        ["`name`: this name is reserved"]
    );
    assert_eq!(call(Rename::tool(), json!({"name": "a"})).await.text(), "a");
}

#[tokio::test]
async fn gardes_checks_and_ours_run_inside_options_and_lists() {
    #[derive(Deserialize, JsonSchema, garde::Validate)]
    struct Code {
        #[garde(ascii)]
        text: String,
    }
    #[derive(Deserialize, JsonSchema)]
    struct Even(u32);
    impl toolwright::Validate for Even {
        fn faults(&self) -> Vec<Fault> {
            (self.0 % 2 == 1)
                .then(|| Fault::new("", format!("{} is odd", self.0)))
                .into_iter()
                .collect()
        }
    }
    /// Check.
    #[tool(manual)]
    async fn check(codes: Option<Vec<Code>>, even: &Even, #[arg(secret)] pin: Even) -> usize {
        codes.unwrap_or_default().len() + (even.0 + pin.0) as usize
    }
    let tools = Registry::builder().tool(check_tool()).build().unwrap();
    assert_eq!(
        tools
            .call(
                "check",
                json!({"codes": [{"text": "a"}], "even": 2, "pin": 4})
            )
            .await
            .text(),
        "7"
    );
    assert_eq!(
        faults(
            check_tool(),
            json!({"codes": [{"text": "a"}, {"text": "é"}], "even": 3, "pin": 1235})
        )
        .await,
        [
            "`codes[1].text`: not ascii",
            "`even`: 3 is odd",
            "`pin`: this value is not valid"
        ]
    );
}

#[tokio::test]
#[expect(dead_code)]
async fn an_alias_is_a_repair() {
    #[derive(Debug, Deserialize, JsonSchema)]
    enum State {
        /// Not done.
        #[serde(alias = "todo")]
        Open,
        /// Done.
        #[serde(alias = "done", alias = "fixed")]
        Closed,
    }
    #[derive(Debug, Deserialize, JsonSchema)]
    struct Filter {
        #[serde(alias = "org")]
        tenant: String,
        #[serde(alias = "status")]
        state: Option<State>,
    }
    /// Find.
    #[tool(manual)]
    async fn find(#[arg(flatten)] filter: Filter) -> String {
        format!("{filter:?}")
    }
    let outcome = call(find_tool(), json!({"org": "north", "status": "fixed"})).await;
    assert_eq!(
        outcome.text(),
        r#"Filter { tenant: "north", state: Some(Closed) }"#
    );
    assert_eq!(
        outcome
            .repairs()
            .iter()
            .map(|repair| repair.kind())
            .collect::<Vec<_>>(),
        [RepairKind::Alias; 3]
    );
    assert!(
        !find_tool()
            .spec()
            .input_schema()
            .to_string()
            .contains("org")
    );

    assert!(
        call(find_tool(), json!({"org": "north", "tenant": "south"}))
            .await
            .is_error()
    );
    let pinned = find_tool().with_policy(Policy::new().pin("tenant", Pinned::literal("north")));
    assert!(call(pinned, json!({"org": "south"})).await.is_error());
    let strict = Registry::builder()
        .tool(find_tool())
        .strict()
        .build()
        .unwrap();
    assert!(strict.call("find", r#"{"org": "north"}"#).await.is_error());
}

/// Search.
#[tool(
    manual,
    examples(
        r#"{"shop": "north", "query": "tea"}"#,
        r#"{"shop": "north", "query": "rice", "limit": 5}"#
    )
)]
async fn search(shop: String, query: String, limit: Option<u8>, id: Option<uuid::Uuid>) -> String {
    format!("{shop} {query} {limit:?} {id:?}")
}

#[test]
fn examples_are_sent_as_each_provider_takes_them_without_pinned_arguments() {
    let tools = Registry::builder()
        .tool(search_tool())
        .policy(Policy::new().pin("shop", Pinned::caller_id()))
        .build()
        .unwrap();
    let declared = |dialect: Dialect| dialect.declare(tools.tools()).to_value()[0].take();
    let examples = json!([{"query": "tea"}, {"query": "rice", "limit": 5}]);
    assert_eq!(declared(Dialect::Mcp)["inputSchema"]["examples"], examples);
    for dialect in [Dialect::Anthropic, Dialect::AnthropicStrict] {
        assert_eq!(
            (
                &declared(dialect)["input_examples"],
                &declared(dialect)["description"]
            ),
            (&examples, &json!("Search."))
        );
    }
    let described =
        "Search.\n\nExample arguments:\n{\"query\":\"tea\"}\n{\"query\":\"rice\",\"limit\":5}";
    for dialect in [Dialect::OpenAi, Dialect::OpenAiStrict, Dialect::Gemini] {
        assert_eq!(declared(dialect)["description"], described);
    }
    assert_eq!(
        declared(Dialect::OpenAiChat)["function"]["description"],
        described
    );
}

#[test]
fn an_example_that_does_not_fit_stops_the_build() {
    for (example, reason) in [
        (r#"{"shop": "a"}"#, "`query`: missing"),
        (
            r#"{"shop": "a", "query": "b", "limit": "5"}"#,
            "`limit`: expected an integer",
        ),
        (
            r#"{"shop": "a", "query": "b", "id": "7"}"#,
            "`id`: expected a string (a UUID)",
        ),
        ("{'shop': 'a'}", "it is not JSON"),
    ] {
        let error = Registry::builder()
            .tool(search_tool().with_example(example))
            .build()
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains(&format!("its example 3 does not fit: {reason}")),
            "{error}"
        );
    }
}
