//! What a project is made of when it is opened.

use std::error::Error as _;

use serde_json::json;
use toolwright::Registry;
use toolwright_project::{ErrorKind, Event, Project};
use toolwright_store::Filter;

use crate::{Folder, call, files_about, lava, revenue};

const WHO: &str = "+++\ndescription = 'Who.'\nparameters = [{name = 'tenant'}]\n+++\n{{ tenant }}";

#[tokio::test]
async fn every_path_is_taken_from_the_folder() {
    let folder = Folder::with_every_kind("");
    let config = crate::EVERY_KIND.replace(
        "store = false",
        "store = 'audit.db'\ndatabase = 'sqlite:shop.db'",
    );
    folder.configure(&format!("{config}[callers.clerk]\nroles = ['desk']"));
    folder.write("shop.db", "");
    let directory = std::env::current_dir().unwrap();
    let project = folder.open().await;
    assert_eq!(std::env::current_dir().unwrap(), directory);
    assert_eq!(revenue(&project).await, 60);
    assert_eq!(call(&project, "greet").await, "Hello");
    assert_eq!(files_about(&project, "dented").await, ["handbook/tins.md"]);

    let clerk = project.session("clerk").unwrap();
    assert!(clerk.caller().has_role("desk"));
    assert_eq!(clerk.call("count", "{}").await.text(), "1");
    let history = project
        .store()
        .unwrap()
        .history(&Filter::new().caller("clerk"))
        .await;
    assert_eq!(history.unwrap().records().len(), 1);
    assert!(folder.path("audit.db").exists() && folder.path(".toolwright/documents").exists());
}

#[tokio::test]
async fn progress_and_problems_are_values() {
    let folder = Folder::with_every_kind("");
    folder.write("tools/broken.lava", &lava("{% if %}"));
    folder.write("tools/count.lava", &lava("A rival."));
    let project = folder.open().await;
    let events = folder.events.lock().unwrap().clone();
    assert_eq!(folder.relative(&events[0]), "loading data/orders.csv");
    assert!(matches!(
        events[..],
        [.., Event::Idle, Event::Problem(_), Event::Problem(_)]
    ));
    let problems = project.problems();
    assert!(
        problems
            .iter()
            .all(|problem| problem.kind() == ErrorKind::File)
    );
    assert!(
        folder
            .relative(&problems[0])
            .starts_with("tools/broken.lava:4:")
    );
    assert!(problems[0].source().unwrap().is::<toolwright_lava::Error>());
    assert!(problems[1].to_string().contains("a tool `count` already"));
    assert_eq!(call(&project, "count").await, 1);
}

#[tokio::test]
async fn a_folder_that_is_not_there_is_an_error() {
    let folder = Folder::new("");
    let error = Project::builder(folder.path("absent"))
        .open()
        .await
        .unwrap_err();
    assert!(folder.relative(error).starts_with("absent cannot be read"));
}

#[tokio::test]
async fn a_default_pin_covers_the_tools_of_files() {
    let config = "tools = ['tools/*']\n[defaults]\npin = { tenant = 't42' }";
    let folder = Folder::new(config);
    folder.write("tools/who.lava", WHO);
    let project = folder.open().await;
    assert_eq!(call(&project, "who").await, "t42");
    assert!(
        project
            .registry()
            .call("who", json!({"tenant": "t1"}))
            .await
            .is_error()
    );

    // The pin outlasts the only tool that took it, and holds for the next.
    folder.remove("tools/who.lava");
    project.reload().await.unwrap();
    folder.write("tools/whose.lava", WHO);
    project.reload().await.unwrap();
    assert_eq!(call(&project, "whose").await, "t42");

    folder.configure(&config.replace("tenant", "tennant"));
    let misspelt = folder.builder().open().await.unwrap_err();
    assert_eq!(
        folder.relative(misspelt),
        "toolwright.toml:3: no tool has an argument `tennant` to pin; check its name"
    );
}

#[tokio::test]
async fn a_libpq_string_makes_no_file() {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = socket.local_addr().unwrap().port();
    tokio::spawn(async move { while socket.accept().await.is_ok() {} });
    for line in ["store = '?'", "store = false\ndatabase = '?'"] {
        let folder =
            Folder::new(&line.replace('?', &format!("host=127.0.0.1 port={port} password=hush")));
        let error = Project::open(folder.path(""), Registry::builder().build().unwrap())
            .await
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unavailable);
        assert!(!error.to_string().contains("hush"), "{error}");
        assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
    }
}

#[tokio::test]
async fn keep_history_prunes_while_the_project_runs() {
    let folder = Folder::new("keep_history = '1s'");
    let project = folder.open().await;
    let outcome = project.registry().call("count", "{}").await;
    let id = outcome.record_id().unwrap();
    let pruned = async {
        while project.store().unwrap().record(id).await.unwrap().is_some() {
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(60), pruned)
        .await
        .unwrap();
}
