//! Three processes make keyed calls on one store, for one caller id in three tenants. Calls time out, futures are
//! dropped, and processes are killed. The seed fixes the calls and the kills, and the system decides how they interleave.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::JoinSet;
use toolwright::{Call, Caller, ErrorKind, Registry, Request, Session, tool};
use toolwright_store::{Filter, Store};

use crate::database::{Database, history};

const SEED: &str = "KEYED_LOAD_SEED";
const EFFECTS: &str = "KEYED_LOAD_EFFECTS";
const TENANTS: [&str; 3] = ["north", "south", "east"];
const KEYS: u32 = 1500;
const CALLS_A_PROCESS: usize = 3334;
const CALLS_AT_ONCE: u64 = 16;

fn user(tenant: &str) -> Caller {
    Caller::new("user-7").with_metadata("tenant", tenant)
}

/// Appends `TENANT KEY CALL` to the file of effects.
fn effect(key: u32, call: &Call) -> String {
    let line = format!("{} {key} {}", call.caller().tenant().unwrap(), call.id());
    let mut file = File::options()
        .append(true)
        .open(std::env::var(EFFECTS).unwrap())
        .unwrap();
    file.write_all(format!("{line}\n").as_bytes()).unwrap();
    line
}

/// Some keys take longer than the timeout.
fn delay(key: u32) -> Duration {
    Duration::from_millis(if key % 50 < 2 {
        300
    } else {
        u64::from(key % 5)
    })
}

/// Charge, and then wait.
#[tool(manual, timeout = "200ms")]
async fn charge(key: u32, #[call] call: &Call) -> String {
    let line = effect(key, call);
    tokio::time::sleep(delay(key)).await;
    line
}

/// Wait, and then charge.
#[tool(manual, timeout = "200ms")]
fn charge_on_a_thread(key: u32, #[call] call: &Call) -> String {
    std::thread::sleep(delay(key));
    effect(key, call)
}

#[derive(Serialize, Deserialize)]
struct Returned {
    tenant: String,
    key: u32,
    record_id: String,
    error: Option<ErrorKind>,
    text: String,
}

/// In a child: calls until it is killed, and prints each call that returns.
pub(crate) async fn make_calls(store: &Store) {
    let store = store.clone().with_timeout(Duration::from_secs(120));
    let tools = store
        .attach(Registry::builder().tools([charge_tool(), charge_on_a_thread_tool()]))
        .build()
        .unwrap();
    let sessions = Arc::new(TENANTS.map(|tenant| tools.session_for(user(tenant))));
    let mut seeds = fastrand::Rng::with_seed(std::env::var(SEED).unwrap().parse().unwrap());
    let mut callers = JoinSet::new();
    for _ in 0..CALLS_AT_ONCE {
        let sessions = sessions.clone();
        let mut random = seeds.fork();
        callers.spawn(async move {
            loop {
                call_once(&sessions[random.usize(..TENANTS.len())], &mut random).await;
            }
        });
    }
    callers.join_next().await.unwrap().unwrap();
}

async fn call_once(session: &Session, random: &mut fastrand::Rng) {
    let key = random.u32(..KEYS);
    let tool = if key.is_multiple_of(2) {
        "charge"
    } else {
        "charge_on_a_thread"
    };
    let call =
        session.send(Request::new(tool, json!({"key": key})).with_idempotency_key(key.to_string()));
    let patience = if random.u8(..10) == 0 {
        Duration::from_millis(random.u64(..40))
    } else {
        Duration::MAX
    };
    let Ok(outcome) = tokio::time::timeout(patience, call).await else {
        return;
    };
    let returned = Returned {
        tenant: session.caller().tenant().unwrap().to_owned(),
        key,
        record_id: outcome.record_id().unwrap().to_owned(),
        error: outcome.error_kind(),
        text: outcome.text().to_owned(),
    };
    println!("\n{}", json!(returned));
}

/// Starts a child again each time that it has killed one.
fn keep_killing(location: &str, effects: &Path, seed: u64) -> Vec<Returned> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut returned = Vec::new();
    while returned.len() < CALLS_A_PROCESS {
        let kill_at = CALLS_A_PROCESS.min(returned.len() + random.usize(200..900));
        let mut command = crate::child::command("keyed", location);
        let mut child = command
            .env(SEED, random.u64(..).to_string())
            .env(EFFECTS, effects)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            returned.extend(serde_json::from_str::<Returned>(&line.unwrap()).ok());
            if returned.len() >= kill_at {
                child.kill().unwrap();
            }
        }
        assert_eq!(
            child.wait().unwrap().code(),
            None,
            "a child ended by itself"
        );
    }
    returned
}

pub(crate) async fn no_effect_happens_twice_in_10000_keyed_calls(database: Database) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (location, path) = (&database.location, file.path());
    let returned: Vec<_> = std::thread::scope(|scope| {
        // A child is told which test to run by the name of the thread that starts it.
        let named =
            || std::thread::Builder::new().name(std::thread::current().name().unwrap().to_owned());
        let threads = [1, 2, 3].map(|seed| {
            named()
                .spawn_scoped(scope, move || keep_killing(location, path, seed))
                .unwrap()
        });
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .collect()
    });

    let lines = std::fs::read_to_string(path).unwrap();
    let mut effects = HashMap::new();
    for line in lines.lines() {
        let (tenant_and_key, _) = line.rsplit_once(' ').unwrap();
        assert_eq!(
            effects.insert(tenant_and_key, line),
            None,
            "{line} happened twice"
        );
    }

    let store = database.open().await;
    let mut records = HashMap::new();
    for tenant in TENANTS {
        for record in history(&store, Filter::new().of(&user(tenant)).limit(1000)).await {
            assert_eq!(record.tenant(), Some(tenant));
            assert!(records.insert(record.id().to_owned(), record).is_none());
        }
    }
    let count = |wanted| {
        records
            .values()
            .filter(|record| record.error_kind() == wanted)
            .count()
    };
    let timeouts = count(Some(ErrorKind::Timeout));
    let drops = count(Some(ErrorKind::Cancelled));
    let repeats = records.values().filter(|record| record.is_cached()).count();
    let killed = records
        .values()
        .filter(|record| record.status().is_none())
        .count();
    println!(
        "{} returned, {} effects, {repeats} repeats, {timeouts} timeouts, {drops} drops, {killed} killed",
        returned.len(),
        effects.len()
    );
    assert!(
        returned.len() >= 10_000
            && effects.len() > 3000
            && repeats > 3000
            && timeouts > 50
            && drops > 50
            && killed > 0
    );

    for call in returned {
        let record = records.remove(&call.record_id).unwrap();
        assert!(record.status().is_some());
        assert_eq!(
            (record.tenant(), record.text()),
            (Some(&*call.tenant), Some(&*call.text))
        );
        if call.error.is_none() {
            assert_eq!(
                effects[&*format!("{} {}", call.tenant, call.key)],
                call.text
            );
        }
    }
}
