//! Tools with every kind of argument and result, which the tests of the console drive.

use std::collections::BTreeMap;

use serde_json::Value;
use toolwright::{Call, Part, Pinned, Policy, RegistryBuilder, Rich, Tool, ToolError, data, tool};

/// What would run, or load something, if a page took it for HTML.
pub const MARKUP: &str = r#"<img src="/planted" onerror="document.title='planted'"><script>document.title='planted'</script>"#;

#[data]
struct Nothing {}

/// They, and those of the desk.
pub fn builder() -> RegistryBuilder {
    let pinned = Policy::new().pin("tenant", Pinned::literal("pinned-tenant"));
    let markup = echo_tool()
        .with_name("markup")
        .with_title(MARKUP)
        .with_tag(MARKUP)
        .with_purpose(format!(
            "{MARKUP} ![picture](/planted) [link](javascript:document.title='planted')"
        ));
    let report = report_tool().with_policy(Policy::new().queue("print"));
    let tools = [
        ship_tool(),
        report,
        restock_tool(),
        echo_tool(),
        markup,
        sign_in_tool().with_policy(pinned),
        echo_tool()
            .with_name("welcome")
            .with_purpose("Welcome a new customer.")
            .into_prompt(),
        Tool::from_fn(
            "opening_hours",
            "When the shop is open.",
            async |Nothing {}, _| Ok("Nine to five"),
        )
        .into_resource("shop://hours"),
    ];
    crate::desk::registry()
        .to_builder()
        .filter(|spec| spec.name() != "crash")
        .tools(tools)
}

/// Many more, with context values between them.
pub fn crowd(count: usize) -> impl Iterator<Item = Tool> {
    (0..count).map(|number| {
        let key =
            |number: usize| toolwright::ContextKey::new::<u8>(format!("stage_{}", number / 10));
        let tool = echo_tool()
            .with_name(format!("job_{number:04}"))
            .with_purpose(format!("Run job number {number}."));
        tool.with_tag(format!("team-{}", number % 20))
            .requires(key(number).optional())
            .provides(key(number + 10))
    })
}

#[data]
struct Address {
    /// The town or city.
    city: String,
    /// Five digits.
    #[schemars(pattern(r"^\d{5}$"))]
    postcode: Option<String>,
}

#[data]
struct Parcel {
    /// Its weight.
    #[schemars(range(min = 1, max = 30000))]
    grams: u32,
    /// Parcels inside it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    inside: Vec<Parcel>,
}

#[data]
#[serde(rename_all = "snake_case")]
enum Speed {
    Standard,
    Express,
}

#[data]
#[serde(tag = "method", rename_all = "snake_case")]
enum Payment {
    Card {
        last_digits: String,
        payer: Option<String>,
    },
    Invoice {
        days: u8,
        payer: Option<String>,
    },
}

/// Ship parcels to an address.
#[tool(manual, title = "Shipping", tags("post"))]
async fn ship(
    /// The order's number.
    order: u64,
    /// Where they go.
    to: Address,
    /// What is sent.
    #[arg(min_len = 1)]
    parcels: Vec<Parcel>,
    /// How fast.
    speed: Option<Speed>,
    /// How it is paid.
    payment: Option<Payment>,
    /// Texts to print on the label, by line.
    labels: Option<BTreeMap<String, String>>,
    /// Whether someone must sign for it.
    #[arg(default = false)]
    signed: bool,
) -> Value {
    serde_json::json!({
        "order": order, "to": to, "parcels": parcels, "speed": speed, "payment": payment, "labels": labels, "signed": signed,
    })
}

/// Write a report, with a picture and a file.
#[tool(manual, read_only)]
async fn report(
    /// Its Markdown.
    text: String,
) -> Rich<&'static str> {
    let picture = r##"<svg xmlns="http://www.w3.org/2000/svg" width="160" height="60" onload="top.document.title='planted'">
        <rect width="160" height="60" fill="#0d8577"/><image href="/planted"/></svg>"##;
    Rich::new("The report is shown.")
        .with_part(Part::markdown(&text).for_person())
        .with_part(Part::table(
            [text.lines().next().unwrap_or_default(), "cups"],
            [[Value::from("tea"), 12.into()], ["coffee".into(), 7.into()]],
        ))
        .with_part(Part::image("image/svg+xml", picture.as_bytes()))
        .with_part(Part::file("report.md", "text/markdown", text.as_bytes()))
        .with_part(Part::link("Source", "javascript:document.title='planted'"))
}

/// Weigh two parcels, and add their weights up.
#[tool(manual, read_only)]
async fn restock(#[call] call: &Call) -> Result<Value, ToolError> {
    let grams = call.call("weigh", "{}").await.into_result()?["grams"].clone();
    call.call("add", serde_json::json!({"a": grams, "b": grams}))
        .await
        .into_result()
}

/// Give a value back.
#[tool(manual, read_only)]
async fn echo(
    /// Anything.
    value: Value,
) -> Value {
    value
}

/// Sign in to the supplier's site.
#[tool(manual, idempotent)]
async fn sign_in(user: String, #[arg(secret)] password: String, tenant: String) -> String {
    format!(
        "{user} has a password of {} letters, and a tenant of {}",
        password.len(),
        tenant.len()
    )
}
