//! A store that is new, newer, slow, full, down or not to be trusted.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::{Value, json};
use test_support::assert_error;
use toolwright::{ErrorKind, Registry, Status, Tool};
use toolwright_store::{Filter, Store};

use crate::child;
use crate::database::{Database, history};
use crate::keeping::echo;

pub(crate) async fn a_newer_format_is_refused_untouched(database: Database) {
    assert!(
        child::command("open", &database.location)
            .status()
            .unwrap()
            .success()
    );
    database.run("UPDATE toolwright_format SET version = 3; DROP TABLE toolwright_approvals");
    if database.is_sqlite() {
        database.run("PRAGMA journal_mode = DELETE");
    }
    let before = std::fs::read(&database.location).ok();
    let error = Store::open(&database.location)
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("version 3") && error.contains("upgrade"),
        "{error}"
    );
    assert!(
        before.is_some() == database.is_sqlite()
            && std::fs::read(&database.location).ok() == before
    );
    // This would fail if the store had made its table again.
    database.run("CREATE TABLE toolwright_approvals (id TEXT)");
}

pub(crate) async fn many_can_set_up_one_store_at_once(database: Database) {
    let children: Vec<_> = (0..8)
        .map(|_| child::command("open", &database.location).spawn().unwrap())
        .collect();
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
}

pub(crate) async fn no_tool_runs_while_the_store_refuses_and_nothing_is_lost_after(
    database: Database,
) {
    let store = database.open().await;
    let database = Arc::new(database);
    let runs = Arc::new(AtomicU32::new(0));
    let inside = database.clone();
    let counter = runs.clone();
    let work = Tool::from_blocking_fn(
        "work",
        "Count, and break the store at first.",
        move |_: Value, _| {
            if counter.load(SeqCst) == 0 {
                inside.refuse_records(true);
            }
            Ok(counter.fetch_add(1, SeqCst) + 1)
        },
    );
    let tools = store
        .attach(Registry::builder().tool(work))
        .build()
        .unwrap();
    let ran = tools.call("work", "{}").await;
    assert!(ran.text() == "1" && ran.audit_error().is_some(), "{ran:?}");
    assert_error(
        &tools.call("work", "{}").await,
        ErrorKind::Denied,
        &["could not be recorded"],
    );
    assert!(store.flush().await.is_err());

    database.refuse_records(false);
    assert_eq!(tools.call("work", "{}").await.text(), "2");
    let records = history(&store, Filter::new()).await;
    let ends: Vec<_> = records
        .iter()
        .map(|record| (record.status().unwrap(), record.attempts()))
        .collect();
    assert_eq!(
        ends,
        [
            (Status::Success, 1),
            (Status::Error, 0),
            (Status::Success, 1)
        ]
    );
}

pub(crate) async fn a_slow_store_denies_calls_in_time(database: Database) {
    let store = database.open().await;
    let tools = store
        .clone()
        .with_timeout(Duration::from_millis(20))
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    let release = database.hold(if database.is_sqlite() {
        "BEGIN IMMEDIATE"
    } else {
        "BEGIN; LOCK toolwright_records"
    });
    let outcome = tools.call("echo", "{}").await;
    release();
    assert_error(&outcome, ErrorKind::Denied, &["could not be recorded"]);
    assert!(
        outcome
            .error()
            .unwrap()
            .source()
            .unwrap()
            .to_string()
            .contains("within 20ms")
    );
    store.flush().await.unwrap();
    assert_eq!(
        store
            .record(outcome.record_id().unwrap())
            .await
            .unwrap()
            .unwrap()
            .error_kind(),
        Some(ErrorKind::Denied)
    );
}

pub(crate) async fn a_buffered_store_holds_what_it_can_while_the_database_refuses(
    database: Database,
) {
    let store = database.open().await.buffered();
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    database.refuse_records(true);
    let arguments = json!({"padding": "x".repeat(250_000)}).to_string();
    let mut held = 0;
    let overflow = loop {
        let outcome = tools.call("echo", &arguments).await;
        assert!(!outcome.is_error() && held < 200);
        match outcome.audit_error() {
            Some(error) => break error.to_string(),
            None => held += 1,
        }
    };
    assert!(
        overflow.contains("queue is full") && held > 100,
        "{overflow} after {held}"
    );
    database.refuse_records(false);
    // A commit that began before the table was back may still fail.
    let _ = store.flush().await;
    store.flush().await.unwrap();
    assert_eq!(history(&store, Filter::new()).await.len(), held);
}

#[cfg(unix)]
#[tokio::test]
async fn on_a_full_disk_every_run_is_recorded() {
    child::run_if_child().await;
    let database = Database::sqlite();
    // The kernel refuses to let the child's files grow past a few megabytes.
    let confined = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 4000; exec "$0" "$@""#])
        .args(child::command_line())
        .env(child::MODE, "fill")
        .env(child::LOCATION, &database.location)
        .output();
    let printed = String::from_utf8(confined.unwrap().stdout).unwrap();
    let (runs, cause): (usize, String) =
        serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert!(runs > 0 && cause.contains("disk"), "{cause}");
    let records = history(&database.open().await, Filter::new()).await;
    assert_eq!(
        records
            .iter()
            .filter(|record| record.error_kind().is_none())
            .count(),
        runs
    );
}

#[tokio::test]
async fn a_bad_location_is_explained_without_its_password() {
    let folder = tempfile::tempdir().unwrap();
    let notes = folder.path().join("notes.txt");
    std::fs::write(&notes, "These are notes, and no database.").unwrap();
    for (location, cause) in [
        ("mysql://user:hunter2@127.0.0.1/db", "`postgres://..`"),
        ("postgres://user:hunter2@127.0.0.1:port/db", "port"),
        ("sqlite::memory:", "needs a file"),
        (notes.to_str().unwrap(), "not a database"),
    ] {
        let error = Store::open(location).await.unwrap_err().to_string();
        assert!(
            error.contains(cause) && !error.contains("hunter2"),
            "{error}"
        );
    }
    assert_eq!(
        std::fs::read_to_string(notes).unwrap(),
        "These are notes, and no database."
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_file_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let database = Database::sqlite();
    database.open().await;
    assert_eq!(
        std::fs::metadata(&database.location)
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

fn hang_up(database: &str) {
    Database::server().run(&format!(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = '{database}'"
    ));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server that `scripts/test postgres` starts"]
async fn a_postgres_server_that_hangs_up_is_connected_to_again() {
    let store = Database::postgres("hangs_up").open().await;
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    assert!(history(&store, Filter::new()).await.is_empty());
    hang_up("hangs_up");
    assert!(!tools.call("echo", "{}").await.is_error());
    assert_eq!(history(&store, Filter::new()).await.len(), 1);
}

/// A pooler that was refused holds its clients back for a time of its own choosing.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server that `scripts/test postgres` starts"]
async fn directly_a_postgres_server_that_goes_away_is_found_again() {
    let store = Database::postgres("goes_away").open().await;
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    assert!(history(&store, Filter::new()).await.is_empty());

    Database::server().run("ALTER DATABASE goes_away ALLOW_CONNECTIONS false");
    hang_up("goes_away");
    assert_error(
        &tools.call("echo", "{}").await,
        ErrorKind::Denied,
        &["could not be recorded"],
    );
    Database::server().run("ALTER DATABASE goes_away ALLOW_CONNECTIONS true");
    let _ = store.flush().await;
    assert!(!tools.call("echo", "{}").await.is_error());
    assert_eq!(history(&store, Filter::new()).await.len(), 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server that `scripts/test postgres` starts"]
async fn tls_to_postgres_verifies_the_server() {
    child::run_if_child().await;
    let location = format!(
        "{}&sslmode=require",
        Database::postgres("over_tls").location
    );
    let open = |trusted: &str| {
        child::command("open", &location)
            .env("SSL_CERT_FILE", trusted)
            .env_remove("SSL_CERT_DIR")
            .output()
            .unwrap()
    };
    let trusting = open(&std::env::var("TOOLWRIGHT_TEST_POSTGRES_CERTIFICATE").unwrap());
    assert!(trusting.status.success(), "{trusting:?}");
    assert!(
        String::from_utf8(open("/dev/null").stderr)
            .unwrap()
            .contains("sslrootcert")
    );
}

#[tokio::test]
async fn a_libpq_string_is_never_a_files_name() {
    use toolwright_store::ErrorKind;
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = socket.local_addr().unwrap().port();
    tokio::spawn(async move { drop(socket.accept().await) });
    for (location, kind) in [
        (
            format!("host=127.0.0.1 port={port} password=hunter2"),
            ErrorKind::Database,
        ),
        ("password=my hunter2=x".to_owned(), ErrorKind::Database),
        ("Host=db;Password=hunter2".to_owned(), ErrorKind::Location),
    ] {
        let error = Store::open(&location).await.unwrap_err();
        let source = std::error::Error::source(&error);
        assert_eq!(
            (error.kind(), source.is_some()),
            (kind, kind == ErrorKind::Database)
        );
        assert!(
            !format!("{error} {source:?}").contains("hunter2"),
            "{error}"
        );
        assert!(!std::path::Path::new(&location).exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server that `scripts/test postgres` starts"]
async fn a_libpq_string_means_postgres() {
    let by_url = Database::postgres("by_keywords").open().await;
    let port = std::env::var("TOOLWRIGHT_TEST_POSTGRES_PORT").unwrap();
    let location = format!("host=127.0.0.1 port={port} user=postgres dbname=by_keywords");
    let store = Store::open(&location).await.unwrap();
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    assert!(!tools.call("echo", "{}").await.is_error());
    assert_eq!(history(&by_url, Filter::new()).await.len(), 1);
    let database = toolwright_sql::Database::open(&location).await.unwrap();
    assert_eq!(database.engine(), toolwright_sql::Engine::Postgres);
}

pub(crate) async fn a_record_that_is_refused_holds_no_other_up(database: Database) {
    let store = database.open().await;
    database.run(if database.is_sqlite() {
        "CREATE TRIGGER picky BEFORE INSERT ON toolwright_records WHEN NEW.body LIKE '%poison%' BEGIN SELECT RAISE(ABORT, 'no'); END"
    } else {
        "ALTER TABLE toolwright_records ADD CONSTRAINT picky CHECK (body NOT LIKE '%poison%')"
    });
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    let (refused, beside) = tokio::join!(
        tools.call("echo", json!({"word": "poison"})),
        tools.call("echo", "{}")
    );
    assert_error(&refused, ErrorKind::Denied, &["could not be recorded"]);
    for outcome in [beside, tools.call("echo", "{}").await] {
        assert!(
            !outcome.is_error() && outcome.audit_error().is_none(),
            "{outcome:?}"
        );
    }
    assert!(store.flush().await.is_err());

    database.run(if database.is_sqlite() {
        "DROP TRIGGER picky"
    } else {
        "ALTER TABLE toolwright_records DROP CONSTRAINT picky"
    });
    store.flush().await.unwrap();
    assert_eq!(history(&store, Filter::new()).await.len(), 3);
}

pub(crate) async fn large_uploads_cost_no_call_its_record(database: Database) {
    let store = database.open().await;
    let session = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap()
        .session();
    let files = session.artifacts();
    let upload = async || {
        files
            .save("f.bin", "application/octet-stream", vec![7; 64 << 20])
            .await
            .unwrap()
    };
    let calls = async {
        for _ in 0..20 {
            let outcome = session.call("echo", "{}").await;
            assert!(
                !outcome.is_error() && outcome.audit_error().is_none(),
                "{outcome:?}"
            );
        }
    };
    tokio::join!(upload(), upload(), calls);
    assert_eq!(
        history(&store, Filter::new().status(Status::Success))
            .await
            .len(),
        20
    );
}

#[cfg(unix)]
#[tokio::test]
async fn no_tool_runs_once_the_file_is_deleted_or_replaced() {
    let database = Database::sqlite();
    let tools = database
        .open()
        .await
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    std::fs::remove_file(&database.location).unwrap();
    for _ in 0..2 {
        let outcome = tools.call("echo", "{}").await;
        assert_error(&outcome, ErrorKind::Denied, &["could not be recorded"]);
        assert!(
            outcome
                .error()
                .unwrap()
                .source()
                .unwrap()
                .to_string()
                .contains("was deleted or replaced")
        );
        std::fs::write(&database.location, "").unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the server that `scripts/test postgres` starts"]
async fn a_latin1_database_keeps_any_record_whole() {
    Database::server().run("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    let store = Store::open(&Database::server().location.replace("/postgres?", "/latin?"))
        .await
        .unwrap();
    let tools = store
        .attach(Registry::builder().tool(echo()))
        .build()
        .unwrap();
    for caller in ["caf\u{e9}", "\u{20ac}"] {
        let request = toolwright::Request::new("echo", json!({"price": "5 \u{20ac} \u{1f600}"}))
            .with_idempotency_key("k");
        let outcome = tools
            .session_for(toolwright::Caller::new(caller))
            .send(request)
            .await;
        assert!(!outcome.is_error(), "{outcome:?}");
        let record = store
            .record(outcome.record_id().unwrap())
            .await
            .unwrap()
            .unwrap();
        assert_eq!(
            (record.caller_id(), record.text()),
            (caller, Some(outcome.text()))
        );
    }
    assert_eq!(
        history(&store, Filter::new().caller("caf\u{e9}"))
            .await
            .len(),
        1
    );
}
