//! What a call over MCP costs the server, and how many it answers in a second.

mod clients;
mod servers;

use std::process::{Command, Stdio};
use std::time::Instant;

use clients::Process;
use harness::table::{NO_VALGRIND, Table, count};

const ROUNDS: usize = 7;
const CALLS: u32 = 6_400;
const CONNECTIONS: u32 = 32;
const COUNTED_CALLS: u32 = 1_000;

const OVER_STDIO: [(&str, &str); 4] = [
    ("bare", "A bare line loop"),
    ("toolwright", "Toolwright"),
    ("rmcp-pipes", "rmcp, `stdio_pipes()`"),
    ("rmcp", "rmcp, `stdio()`"),
];
const OVER_HTTP: [(&str, &str); 3] = [
    ("bare-http", "A bare axum handler"),
    ("toolwright-http", "Toolwright"),
    ("rmcp-http", "rmcp"),
];

fn main() {
    if let Some(side) = std::env::args().nth(1) {
        return servers::serve(&side).expect("to serve");
    }
    let start = |side| Process::start(Command::new(std::env::current_exe().unwrap()).arg(side));

    let mut servers = OVER_STDIO.map(|(side, _)| start(side).shake_hands());
    let alone = rates(&mut servers, |server| server.one_at_a_time(CALLS));
    let pipelined = rates(&mut servers, |server| server.pipelined(CALLS));
    let mut table = Table::new(["stdio", "Instructions", "One at a time", "Pipelined"]);
    for (index, (side, label)) in OVER_STDIO.into_iter().enumerate() {
        table.row(
            label,
            [
                instructions(side).map_or(NO_VALGRIND.to_owned(), count),
                alone[index].clone(),
                pipelined[index].clone(),
            ],
        );
    }
    println!("{table}");

    let mut servers = OVER_HTTP.map(|(side, _)| start(side));
    let mut urls = servers.each_mut().map(Process::line);
    let alone = rates(&mut urls, |url| clients::over_http(url, 1, CALLS));
    let together = rates(&mut urls, |url| clients::over_http(url, CONNECTIONS, CALLS));
    let mut table = Table::new(["HTTP", "One at a time", &format!("{CONNECTIONS} at once")]);
    for (index, (_, label)) in OVER_HTTP.into_iter().enumerate() {
        table.row(label, [alone[index].clone(), together[index].clone()]);
        servers[index].child.kill().expect("the server to stop");
    }
    println!("{table}");
}

/// The median calls a second of each, with the least and the most. They take turns.
fn rates<T>(servers: &mut [T], load: impl Fn(&mut T)) -> Vec<String> {
    let mut samples = vec![Vec::new(); servers.len()];
    for _ in 0..ROUNDS {
        for (server, samples) in servers.iter_mut().zip(&mut samples) {
            let start = Instant::now();
            load(server);
            samples.push(f64::from(CALLS) / start.elapsed().as_secs_f64() / 1000.0);
        }
    }
    let spread = |mut rates: Vec<f64>| {
        rates.sort_by(f64::total_cmp);
        format!(
            "{:.1}k ({:.1} to {:.1})",
            rates[ROUNDS / 2],
            rates[0],
            rates[ROUNDS - 1]
        )
    };
    samples.into_iter().map(spread).collect()
}

/// The difference between 2k calls and k, made one at a time.
fn instructions(side: &str) -> Option<f64> {
    Command::new("valgrind").arg("--version").output().ok()?;
    let collected = |calls| {
        let mut command = Command::new("valgrind");
        command
            .args(["--tool=callgrind", "--callgrind-out-file=/dev/null"])
            .arg(std::env::current_exe().unwrap())
            .arg(side);
        let mut server = Process::start(command.stderr(Stdio::piped())).shake_hands();
        server.one_at_a_time(calls);
        server
            .finish()
            .lines()
            .find_map(|line| line.split_once("Collected :")?.1.trim().parse::<f64>().ok())
    };
    Some((collected(2 * COUNTED_CALLS)? - collected(COUNTED_CALLS)?) / f64::from(COUNTED_CALLS))
}
