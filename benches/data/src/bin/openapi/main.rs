//! GitHub's description, beside fastmcp, and how well its operations are found. No request is sent.

use std::process::Command;

use data::median;
use harness::Table;
use harness::table::count;
use serde_json::json;
use toolwright::{Dialect, Registry};

use toolwright_openapi::OpenApi;

const ROUNDS: usize = 5;
const FASTMCP: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/src/bin/openapi/with_fastmcp.py"
);
/// Model-labelled: a request, and the id of the operation that serves it.
const REQUESTS: &str = include_str!("requests.tsv");

fn load(path: &str) -> Registry {
    let api = OpenApi::from_file(path)
        .unwrap()
        .with_base_url("http://127.0.0.1")
        .include(["*"]);
    api.operations("")
        .unwrap()
        .attach(Registry::builder())
        .build()
        .unwrap()
}

async fn search(tools: &Registry, query: &str) -> Vec<String> {
    let found = tools
        .session()
        .call("search_tools", json!({"query": query}))
        .await
        .into_result()
        .unwrap();
    found
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap().to_owned())
        .collect()
}

/// A process's tools, declared bytes, CPU seconds and peak KiB.
fn measure(command: &[&str]) -> [f64; 4] {
    let output = Command::new("time")
        .args(["--format", "%U %S %M"])
        .args(command)
        .output()
        .expect("GNU time");
    let printed = String::from_utf8_lossy(&output.stdout);
    let timed = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{timed}");
    let words = printed
        .split_whitespace()
        .chain(timed.lines().last().unwrap().split(' '));
    let figures: Vec<f64> = words.map(|word| word.parse().unwrap()).collect();
    [figures[0], figures[1], figures[2] + figures[3], figures[4]]
}

#[tokio::main]
async fn main() {
    if let Some(path) = std::env::args().nth(1) {
        let tools = load(&path);
        // The first search builds the index.
        assert_eq!(search(&tools, "issues").await.len(), 5);
        let declared =
            Dialect::Anthropic.declare(tools.tools().filter(|tool| !tool.spec().is_deferred()));
        return println!(
            "{} {}",
            tools.tools().len() - 1,
            declared.to_value().to_string().len()
        );
    }
    let path = std::env::var("GITHUB_DESCRIPTION").unwrap();
    let own = std::env::current_exe().unwrap().display().to_string();
    let python = std::env::var("MCP_PYTHON").unwrap();
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| [measure(&[&own, &path]), measure(&[&python, FASTMCP, &path])])
        .collect();
    let mut table = Table::new(["", "Tools", "Declared tokens", "CPU time", "Peak memory"]);
    for (side, name) in ["Toolwright", "fastmcp"].into_iter().enumerate() {
        let [tools, bytes, seconds, kibibytes] = [0, 1, 2, 3]
            .map(|figure| median(rounds.iter().map(|round| round[side][figure]).collect()));
        table.row(
            name,
            [
                count(tools),
                count(bytes / 4.0),
                format!("{seconds:.2} s"),
                format!("{:.0} MiB", kibibytes / 1024.0),
            ],
        );
    }
    println!("{table}");

    let tools = load(&path);
    let mut found = 0;
    for (request, id) in REQUESTS.lines().map(|line| line.split_once('\t').unwrap()) {
        found += usize::from(
            search(&tools, request)
                .await
                .contains(&id.replace('/', "_")),
        );
    }
    println!(
        "The right operation is among the first five for {found} of {} requests.\n",
        REQUESTS.lines().count()
    );
}
