//! The tasks of the program `depot`, which the tests of Temporal run as workers and as callers.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use toolwright::serde_json::{Value, json};
use toolwright::{
    Call, Part, Pinned, Policy, Progress, Registry, RegistryBuilder, Reply, Rich, ToolError, tool,
};

/// What `invoices` is pinned to.
pub const SECRET: &str = "k-51e2-never-stored";

/// They write what they do into `journal.txt` in this folder.
pub fn builder(folder: &Path) -> RegistryBuilder {
    let desk = crate::desk::registry();
    let borrowed =
        ["add", "weigh", "chart", "refund", "ledger"].map(|name| desk.get(name).unwrap().clone());
    let pins = Policy::new().pin("api_key", Pinned::secret(SECRET));
    let backoff = Duration::from_millis(20);
    Registry::builder()
        .tools(borrowed.map(|tool| tool.with_policy(Policy::new().task())))
        .tools([
            charge_tool(),
            rebuild_tool(),
            flaky_tool(),
            stall_tool(),
            give_tool(),
            introduce_tool(),
        ])
        .tools([
            relay_tool(),
            render_tool(),
            invoices_tool().with_policy(pins),
        ])
        .policy(Policy::new().backoff(backoff, backoff))
        .shared("journal", Journal(folder.join("journal.txt")))
}

struct Journal(PathBuf);

impl Journal {
    /// One write, so that the lines of several processes stay whole.
    fn note(&self, event: &str, label: &str) {
        let mut file = File::options()
            .create(true)
            .append(true)
            .open(&self.0)
            .unwrap();
        file.write_all(format!("{event} {label} {}\n", std::process::id()).as_bytes())
            .unwrap();
    }

    /// A label that starts with `held` waits until there is a file of that name.
    async fn work(&self, label: &str, call: &Call) {
        self.note("began", label);
        let _leaving = Leaving(self, label);
        call.report(Progress::new(1).with_total(2).with_message("half way"));
        while label.starts_with("held") && !self.0.with_file_name(label).exists() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        self.note("finished", label);
    }
}

struct Leaving<'a>(&'a Journal, &'a str);

impl Drop for Leaving<'_> {
    fn drop(&mut self) {
        self.0.note("left", self.1);
    }
}

/// Charge a card, which must not happen twice.
#[tool(manual, task, requires(journal), timeout = "5m")]
async fn charge(label: &str, journal: &Journal, #[call] call: &Call) -> String {
    journal.work(label, call).await;
    format!("charged {label}")
}

/// Rebuild an index, which may happen twice.
#[tool(manual, task, idempotent, requires(journal), timeout = "5m")]
async fn rebuild(label: &str, journal: &Journal, #[call] call: &Call) -> String {
    journal.work(label, call).await;
    format!("rebuilt {label}")
}

/// Fail some times, and then tell which attempt it is.
#[tool(manual, task, idempotent, retries = 2, requires(journal))]
async fn flaky(
    failures: u32,
    for_good: Option<bool>,
    journal: &Journal,
    #[call] call: &Call,
) -> Result<u32, ToolError> {
    journal.note("began", "flaky");
    let error =
        ToolError::failed(format!("attempt {} failed", call.attempt())).with_metadata("busy", true);
    match (call.attempt() > failures, for_good) {
        (true, _) => Ok(call.attempt()),
        (false, Some(true)) => Err(error.permanent()),
        (false, _) => Err(error),
    }
}

/// Never answer.
#[tool(
    manual,
    task,
    read_only,
    retries = 1,
    timeout = "200ms",
    requires(journal)
)]
async fn stall(journal: &Journal) {
    journal.note("began", "stall");
    std::future::pending().await
}

/// Give a result of some kind.
#[tool(manual, task, read_only)]
fn give(
    kind: &str,
    #[arg(default = 0)] bytes: usize,
    #[call] call: &Call,
) -> Result<Rich<Value>, ToolError> {
    call.note("kind", kind);
    Ok(match kind {
        "nothing" => Rich::new(Value::Null),
        "numbers" => Rich::new(json!([u64::MAX, i64::MIN, 0.1 + 0.2])),
        "text" => Rich::new("é".repeat(bytes / 2).into()),
        "picture" => {
            Rich::new("a picture".into()).with_part(Part::image("image/png", vec![7; bytes]))
        }
        "panic" => panic!("the tool broke"),
        _ => {
            return Err(ToolError::invalid_arguments("There is no such kind.")
                .with_instruction("Ask for `text`."));
        }
    })
}

/// Say who calls.
#[tool(manual, task, read_only)]
async fn introduce(#[call] call: &Call) -> Reply {
    let caller = call.caller();
    let roles: Vec<_> = caller.roles().collect();
    let metadata: Vec<_> = caller.all_metadata().collect();
    Reply::success(json!([caller.id(), roles, metadata, call.origin()]))
        .with_instruction("Greet them.")
}

/// Call another tool.
#[tool(manual, task)]
async fn relay(tool: &str, arguments: &str, #[call] call: &Call) -> Result<Value, ToolError> {
    call.call(tool, arguments).await.into_result()
}

/// Tell which process has the graphics card.
#[tool(manual, task = "gpu", read_only)]
async fn render() -> u32 {
    std::process::id()
}

/// List invoices.
#[tool(manual, task, read_only)]
async fn invoices(api_key: &str, year: u16) -> Result<String, ToolError> {
    let request = format!("GET /{year}?key={api_key} ({} bytes)", api_key.len());
    if year < 2000 {
        Err(ToolError::failed(request))
    } else {
        Ok(request)
    }
}
