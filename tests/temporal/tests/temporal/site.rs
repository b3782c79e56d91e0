//! A folder and a queue for one test, and the processes that work in them.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use test_support::depot;
use tokio::process::{Child, Command};
use toolwright::{Registry, RegistryBuilder};
use toolwright_store::Store;
use toolwright_temporal::Temporal;

pub(crate) struct Site {
    folder: tempfile::TempDir,
    pub(crate) address: String,
    pub(crate) queue: String,
    heartbeat_seconds: u64,
}

impl Site {
    /// On the server that all tests share.
    pub(crate) fn new() -> Self {
        let address = std::env::var("TEMPORAL_ADDRESS").expect("run `scripts/test temporal`");
        assert!(
            address.starts_with("127.0.0.1:"),
            "run `scripts/test temporal`"
        );
        Self::at(address)
    }

    pub(crate) fn at(address: String) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let queue = format!("queue{}", folder.path().file_name().unwrap().display());
        // Long, so that a busy machine does not pass for a dead worker.
        Self {
            folder,
            address,
            queue,
            heartbeat_seconds: 0,
        }
        .noticing_deaths_in(60)
    }

    pub(crate) fn noticing_deaths_in(self, heartbeat_seconds: u64) -> Self {
        let site = Self {
            heartbeat_seconds,
            ..self
        };
        site.configure("", "");
        site
    }

    /// Writes `toolwright.toml`, with these lines before `[temporal]` and these at its end.
    pub(crate) fn configure(&self, before: &str, after: &str) {
        let Self {
            address,
            queue,
            heartbeat_seconds,
            ..
        } = self;
        let temporal = format!(
            "address = '{address}'\nqueue = '{queue}'\nheartbeat_timeout = '{heartbeat_seconds}s'"
        );
        self.write(
            "toolwright.toml",
            &format!("store = 'sqlite:store.db'\n{before}\n[temporal]\n{temporal}\n{after}"),
        );
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn temporal(&self) -> Temporal {
        let heartbeat = Duration::from_secs(self.heartbeat_seconds);
        Temporal::new(&self.address)
            .with_queue(&self.queue)
            .with_heartbeat_timeout(heartbeat)
    }

    pub(crate) async fn store(&self) -> Store {
        Store::open(&format!("sqlite:{}", self.path("store.db").display()))
            .await
            .unwrap()
    }

    /// The depot's tools, with the store that the workers have, and no executor.
    pub(crate) async fn local(&self) -> RegistryBuilder {
        self.store()
            .await
            .attach(depot::builder(self.folder.path()))
    }

    /// The same with an executor. Each shares nothing with another but the store and the server.
    pub(crate) async fn caller(&self) -> Registry {
        self.local()
            .await
            .executor(self.temporal())
            .build()
            .unwrap()
    }

    pub(crate) fn depot(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_depot"));
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .kill_on_drop(true);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// What a command prints: its results, then its remarks, and `[exit N]` if that is not 0.
    pub(crate) async fn run(&self, arguments: &[&str]) -> String {
        let output = self.depot(arguments).output().await.unwrap();
        let status = output
            .status
            .code()
            .filter(|code| *code != 0)
            .map(|code| format!("[exit {code}]"));
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (printed + &status.unwrap_or_default())
            .trim_end()
            .to_owned()
    }

    /// Starts a worker, and waits until the server has heard from it.
    pub(crate) async fn worker(&self, options: &[&str]) -> Child {
        let worker = self
            .depot(&[&["worker"], options].concat())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let queue = options
            .iter()
            .skip_while(|option| **option != "--queue")
            .nth(1)
            .copied()
            .unwrap_or(&self.queue);
        let identity = format!("{}@", worker.id().unwrap());
        let describe = ["task-queue", "describe", "--task-queue", queue];
        until("a worker polls", async || {
            self.ask_server(&describe).await.contains(&identity)
        })
        .await;
        worker
    }

    /// What Temporal's own program prints.
    pub(crate) async fn ask_server(&self, arguments: &[&str]) -> String {
        let mut command = Command::new("temporal");
        let output = command
            .args(arguments)
            .args(["--address", &self.address])
            .output()
            .await
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// The process that wrote each of the journal's lines of this event and label.
    pub(crate) fn journal(&self, event: &str, label: &str) -> Vec<u32> {
        let text = std::fs::read_to_string(self.path("journal.txt"));
        let start = format!("{event} {label} ");
        text.unwrap_or_default()
            .lines()
            .filter_map(|line| line.strip_prefix(&start)?.parse().ok())
            .collect()
    }

    pub(crate) fn runs(&self, label: &str) -> usize {
        self.journal("began", label).len()
    }

    pub(crate) async fn until_noted(&self, event: &str, label: &str) {
        until(&format!("{label} has {event}"), async || {
            !self.journal(event, label).is_empty()
        })
        .await;
    }

    /// Lets the tools with this label finish.
    pub(crate) fn release(&self, label: &str) {
        self.write(label, "");
    }
}

pub(crate) fn labelled(label: &str) -> String {
    format!(r#"{{"label":"{label}"}}"#)
}

pub(crate) async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// On loopback, where nothing listens now.
pub(crate) fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

pub(crate) fn start_server(address: &str, database: &Path) -> Child {
    let (ip, port) = address.split_once(':').unwrap();
    let mut command = Command::new("temporal");
    command
        .args([
            "server",
            "start-dev",
            "--headless",
            "--ip",
            ip,
            "--port",
            port,
            "--db-filename",
        ])
        .arg(database);
    command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}

pub(crate) async fn terminate(process: &Child) {
    assert!(
        Command::new("kill")
            .arg(process.id().unwrap().to_string())
            .status()
            .await
            .unwrap()
            .success()
    );
}
