//! The tools of the program `desk`, which the tests of MCP and of the commands drive.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use toolwright::{
    Call, Part, Policy, Progress, Registry, Rich, ToolError, data, read_artifact_tool, tool,
};

/// A registry of them.
pub fn registry() -> Registry {
    let tools = [
        add_tool(),
        weigh_tool(),
        sleep_tool(),
        sleepers_tool(),
        refund_tool(),
        shout_tool(),
        chart_tool(),
    ];
    let others = [
        remember_tool(),
        recall_tool(),
        whoami_tool(),
        crash_tool(),
        read_artifact_tool(),
    ];
    let ledger = add_tool()
        .with_name("ledger")
        .with_policy(Policy::new().roles(["accounts"]));
    let builder = Registry::builder().tools(tools).tools(others).tool(ledger);
    builder
        .shared("sleepers", AtomicU32::new(0))
        .build()
        .unwrap()
}

/// Add two numbers.
#[tool(manual, read_only)]
async fn add(
    /// The first.
    a: i64,
    /// The second.
    #[arg(default = 0)]
    b: i64,
) -> Result<i64, ToolError> {
    a.checked_add(b)
        .ok_or_else(|| ToolError::failed("the sum is too large"))
}

#[data]
struct Weight {
    grams: u32,
}

/// Weigh a parcel.
#[tool(manual, title = "Scales", idempotent, output_schema)]
async fn weigh() -> Weight {
    Weight { grams: 250 }
}

struct Sleeping<'a>(&'a AtomicU32);

impl Drop for Sleeping<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

/// Sleep.
#[tool(manual, requires(sleepers), timeout = "1h")]
async fn sleep(seconds: u32, sleepers: &AtomicU32, #[call] call: &Call) -> &'static str {
    sleepers.fetch_add(1, SeqCst);
    let _sleeping = Sleeping(sleepers);
    for second in 0..seconds {
        call.report(
            Progress::new(second)
                .with_total(seconds)
                .with_message("asleep"),
        );
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    "awake"
}

/// Count the calls of `sleep` that are running.
#[tool(manual, requires(sleepers))]
async fn sleepers(sleepers: &AtomicU32) -> u32 {
    sleepers.load(SeqCst)
}

/// Refund an order.
#[tool(manual, needs_approval)]
async fn refund(order: u64) -> String {
    format!("refunded {order}")
}

/// Print a variable of the environment, and give it back.
#[tool(manual)]
fn shout(variable: &str) -> String {
    let value = std::env::var(variable).unwrap_or_else(|_| "unset".to_owned());
    println!("{variable} is {value}");
    value
}

/// Draw the sales.
#[tool(manual)]
async fn chart() -> Rich<&'static str> {
    Rich::new("Tea leads.")
        .with_part(
            Part::table(["drink", "cups"], [["tea | green", "12"], ["coffee", "7"]]).for_person(),
        )
        .with_part(Part::image("image/png", *b"picture"))
        .with_part(Part::audio("audio/wav", *b"sound").for_model())
        .with_part(Part::file("../sales 1.csv", "text/csv", *b"tea,12"))
        .with_part(Part::link("Source", "https://example.com/sales"))
}

/// Remember a note.
#[tool(manual, provides(note))]
async fn remember(text: String) -> String {
    text
}

/// Give the note back.
#[tool(manual, requires(note))]
async fn recall(note: &str) -> String {
    note.to_owned()
}

/// Say who calls, and how.
#[tool(manual)]
async fn whoami(#[call] call: &Call) -> String {
    format!("{} by {:?}", call.caller().id(), call.origin().channel())
}

/// End the process.
#[tool(manual)]
async fn crash() {
    std::process::exit(3)
}

#[data]
struct Payee {
    /// Who gets the money.
    payee: String,
    is_urgent: bool,
}

/// Pay an invoice. It is reserved in the ledger before the user is asked, and paid after.
#[tool(needs_approval, manual, requires(ledger))]
async fn pay(invoice: u32, ledger: &PathBuf, #[call] call: &Call) -> Result<String, ToolError> {
    let mut ledger = File::options().create(true).append(true).open(ledger)?;
    ledger.write_all(format!("reserved {invoice}\n").as_bytes())?;
    let Some(Payee { payee, is_urgent }) =
        call.ask(format!("Whom is invoice {invoice} for?")).await?
    else {
        return Ok("not paid".to_owned());
    };
    let line = format!(
        "paid {invoice} to {payee}{}",
        if is_urgent { " at once" } else { "" }
    );
    ledger.write_all(format!("{line}\n").as_bytes())?;
    Ok(line)
}

/// The same registry with `pay`, which writes to this file.
pub fn with_ledger(path: impl Into<PathBuf>) -> Registry {
    registry()
        .to_builder()
        .tool(pay_tool())
        .shared("ledger", path.into())
        .build()
        .unwrap()
}
