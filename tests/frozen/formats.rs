//! What the first release wrote, or read from its users.

use std::process::Command;
use std::sync::Arc;

use tempfile::TempDir;
use test_support::depot;
use toolwright::{
    Caller, Content, Executor, Registry, Task, TaskAttempt, TaskFuture, TaskResult, TaskState,
};
use toolwright_lava::Lava;
use toolwright_lookup::{Entry, Index, Ranking, Search};

use crate::{output, sample};

/// Opening a sample may write beside it.
fn copy_of(name: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    output(
        Command::new("cp")
            .arg("-R")
            .arg(sample(name).join("."))
            .arg(folder.path()),
    );
    folder
}

fn read<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&std::fs::read(sample(name)).unwrap()).unwrap()
}

#[tokio::test]
async fn an_index_is_searched_and_added_to() {
    let folder = copy_of("v1/index");
    let index = Index::open(folder.path(), Ranking::default()).unwrap();
    assert_eq!(index.stamps().unwrap()["refunds.md"], "first");
    let hits = index
        .search(Search::new("damaging").with_label("page", "2"))
        .await
        .unwrap();
    let refund = Entry::new("Damaged tins are refunded.")
        .with_title("Refunds")
        .with_label("page", "2");
    assert_eq!(
        hits.iter()
            .map(|hit| (hit.source(), hit.entry()))
            .collect::<Vec<_>>(),
        [("refunds.md", &refund)]
    );

    let mut editor = index.edit().await.unwrap();
    editor
        .replace("new.md", "", [Entry::new("More tins.")])
        .await
        .unwrap();
    editor.commit().await.unwrap();
    assert_eq!(index.search("tin").await.unwrap().len(), 3);
}

#[tokio::test]
async fn a_salt_gives_the_keys_that_it_gave() {
    let template =
        "+++\ndescription = 'Keys.'\n+++\n{{ 1004 | ToIdHash }} {{ '153w3V1EvW' | FromIdHash }}";
    let tool = Lava::new()
        .with_salt_file(sample("v1/lava-salt"))
        .tool("keys", template)
        .await
        .unwrap();
    assert_eq!(
        test_support::call(tool, "{}").await.to_value()["content"],
        "153w3V1EvW 1004"
    );
}

#[test]
fn a_configuration_with_every_key_is_read() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(
        sample("v1/every-key.toml"),
        folder.path().join("toolwright.toml"),
    )
    .unwrap();
    // `history` reads the whole file, and reaches none of the servers in it.
    output(
        Command::new(env!("CARGO_BIN_EXE_desk"))
            .arg("history")
            .current_dir(&folder),
    );
}

#[test]
fn a_folder_has_the_tools_of_its_saved_schema() {
    let folder = copy_of("v1/folder");
    let run = |arguments: &[&str]| {
        output(
            Command::new(env!("CARGO_BIN_EXE_desk"))
                .args(arguments)
                .current_dir(&folder),
        )
    };
    run(&["diff", "schema.json"]);
    let found = run(&["call", "find_teas", r#"{"kinds": ["green"]}"#]);
    assert_eq!(
        found.trim(),
        r#"{"status":"success","content":[{"name":"Sencha"}]}"#
    );
    assert_eq!(
        run(&["call", "query_metrics", r#"{"metrics": ["stock"]}"#]).trim(),
        r#"{"columns":["stock"],"rows":[[7]]}"#
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_lambdas_header_is_read() {
    assert!(
        !toolwright_lambda::Lambda::read(sample("v1/header.py"))
            .unwrap()
            .is_enabled()
    );
}

/// It has one task, which has ended.
struct Archive(Task, TaskResult);

impl Executor for Archive {
    fn submit<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, Option<Task>> {
        self.find("")
    }

    fn find<'a>(&'a self, _: &'a str) -> TaskFuture<'a, Option<Task>> {
        Box::pin(async { Ok(Some(self.0.clone())) })
    }

    fn state<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskState> {
        Box::pin(async { Ok(TaskState::Ended) })
    }

    fn wait<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskResult> {
        Box::pin(async { Ok(self.1.clone()) })
    }

    fn cancel<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    fn payload_limit(&self) -> usize {
        1 << 20
    }
}

#[tokio::test]
async fn a_task_is_run_and_its_stored_result_is_read_by_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let job = read::<serde_json::Value>("v1/temporal-input.json");
    let task: Task = serde_json::from_value(job["task"].clone()).unwrap();
    let worker: Registry = depot::builder(folder.path()).build().unwrap();
    let anew = worker.run_task(TaskAttempt::new(task.clone(), 1)).await;
    let stored = serde_json::from_value(
        read::<serde_json::Value>("v1/temporal-result.json")["result"].take(),
    )
    .unwrap();

    for result in [anew, stored] {
        let tools = worker
            .to_builder()
            .executor(Archive(task.clone(), result))
            .build()
            .unwrap();
        let request = toolwright::Request::new("give", r#"{"kind": "picture", "bytes": 3}"#)
            .with_idempotency_key("order-7");
        let session = tools.session_for(Caller::local());
        assert_eq!(session.start(request).await.unwrap().id(), task.id());
        let outcome = session.task(task.id()).wait().await;
        assert_eq!(
            (outcome.text(), outcome.note("kind")),
            ("a picture", Some("picture"))
        );
        assert!(
            matches!(outcome.parts()[0].content(), Content::Image { data, .. } if *data == Arc::from([7; 3]))
        );
    }
}
