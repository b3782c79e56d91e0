//! Opening a folder, and following its files.

mod apis;
mod config;
mod mounts;
mod opening;
mod reloading;
mod tables;
mod watching;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolwright::{Registry, Tool};
use toolwright_project::{Event, Project, ProjectBuilder};

const ORDERS: &str = "id,ordered_on,amount\n1,2024-04-02,10\n2,2024-04-09,50\n";
const MODEL: &str = "models:
  - name: orders
    semantic_model: true
    agg_time_dimension: ordered_on
    columns:
      - {name: id, entity: {type: primary, name: order}}
      - {name: ordered_on, granularity: day, dimension: {type: time}}
    metrics:
      - {name: revenue, description: Paid., type: simple, agg: sum, expr: amount}
";
const EVERY_KIND: &str = "store = false
tools = ['tools/*']
tables = ['data/*.csv']
documents = ['handbook']
metrics = ['*.yml']
";

struct Folder {
    root: tempfile::TempDir,
    events: Arc<Mutex<Vec<Event>>>,
}

impl Folder {
    fn new(config: &str) -> Self {
        let folder = Self {
            root: tempfile::tempdir().unwrap(),
            events: Arc::default(),
        };
        folder.configure(config);
        folder
    }

    fn with_every_kind(more_config: &str) -> Self {
        let folder = Self::new(&format!("{EVERY_KIND}{more_config}"));
        folder.write("tools/greet.lava", &lava("Hello"));
        folder.write("data/orders.csv", ORDERS);
        folder.write("handbook/tins.md", "Dented tins are refunded.");
        folder.write("shop.yml", MODEL);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    fn remove(&self, name: &str) {
        std::fs::remove_file(self.path(name)).unwrap();
    }

    fn configure(&self, config: &str) {
        self.write("toolwright.toml", config);
    }

    /// With the tool `count`, which gives how often it has run.
    fn builder(&self) -> ProjectBuilder {
        let runs = AtomicU32::new(0);
        let count = Tool::from_blocking_fn("count", "Count.", move |_: Value, _| {
            Ok(runs.fetch_add(1, SeqCst) + 1)
        });
        let own = Registry::builder().tool(count.read_only()).build().unwrap();
        let events = self.events.clone();
        Project::builder(self.root.path())
            .registry(own)
            .on_event(move |event| events.lock().unwrap().push(event))
    }

    /// It reloads only when told to.
    async fn open(&self) -> Project {
        self.builder().watch(false).open().await.unwrap()
    }

    /// The events since this was last asked, without those of progress.
    fn log(&self) -> Vec<String> {
        let mut events = std::mem::take(&mut *self.events.lock().unwrap());
        events.retain(|event| !matches!(event, Event::Working { .. } | Event::Idle));
        events.iter().map(|event| self.relative(event)).collect()
    }

    fn relative(&self, message: impl ToString) -> String {
        message
            .to_string()
            .replace(&self.path("").display().to_string(), "")
    }
}

fn lava(template: &str) -> String {
    format!("+++\ndescription = 'A tool.'\n+++\n{template}")
}

/// A Lava tool's content, another tool's value, or the kind of an error.
async fn call(project: &Project, tool: &str) -> Value {
    let outcome = project.registry().call(tool, "{}").await;
    let value = outcome.to_value();
    let member = if outcome.is_error() {
        "kind"
    } else {
        "content"
    };
    value.get(member).unwrap_or(&value).clone()
}

async fn revenue(project: &Project) -> Value {
    let outcome = project
        .registry()
        .call("query_metrics", json!({"metrics": ["revenue"]}))
        .await;
    outcome.to_value()["rows"][0][0].clone()
}

async fn files_about(project: &Project, query: &str) -> Vec<String> {
    let found = project
        .registry()
        .call("document_lookup", json!({"query": query}))
        .await;
    let passages = found.into_result().unwrap();
    passages
        .as_array()
        .unwrap()
        .iter()
        .map(|passage| passage["file"].as_str().unwrap().to_owned())
        .collect()
}
