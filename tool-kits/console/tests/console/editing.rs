//! Writing tools in an application's own app.

use std::fs;
use std::path::Path;

use http::Method;
use serde_json::{Value, json};
use toolwright::{Executor, Policy, Registry, Task, TaskFuture, TaskResult, TaskState};
use toolwright_console::{Console, Editing};
use toolwright_lava::Lava;

use crate::support::{Site, assert_refused, showroom};

fn lava(template: &str) -> String {
    format!("+++\ndescription = \"Say it.\"\n+++\n{template}")
}

fn editing(folder: &Path) -> Editing {
    Editing::new(folder.join("tools")).with_language(Lava::new())
}

async fn save(site: &Site, file: &str, code: &str, version: &Value) -> (http::StatusCode, Value) {
    site.send(
        Method::PUT,
        &format!("/files/{file}"),
        json!({"code": code, "version": version}),
    )
    .await
}

#[tokio::test]
async fn a_saved_tool_is_live_at_once_and_again_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let console = showroom().with_editing(editing(folder.path()));
    let site = Site::new(console.clone()).await;
    let draft = json!({"file": "say.lava", "code": lava("draft")});
    assert_eq!(
        site.ok(Method::POST, "/drafts", draft.clone()).await["tool"]["purpose"],
        "Say it."
    );
    let tried = site
        .start("/SESSION/calls", json!({"tool": "say", "draft": draft}))
        .await
        .until("outcome")
        .await;
    assert!(
        tried["outcome"]["text"].as_str().unwrap().contains("draft")
            && console.registry().get("say").is_none()
    );

    let (_, broken) = save(&site, "say.lava", &lava("\n{% if %}"), &Value::Null).await;
    assert_eq!(
        (&broken["line"], site.get("/files").await),
        (&json!(5), json!({"files": []}))
    );
    save(&site, "say.lava", &lava("saved"), &Value::Null).await;
    assert!(
        console
            .registry()
            .call("say", "{}")
            .await
            .text()
            .contains("saved")
    );
    assert_eq!(site.get("/tools/say").await["file"], "say.lava");

    fs::write(folder.path().join("tools/broken.lava"), "no header").unwrap();
    let (tools, problems) = editing(folder.path()).load(&showroom().registry()).await;
    assert!(
        tools.get("say").is_some()
            && problems.len() == 1
            && problems[0].starts_with("broken.lava:1"),
        "{problems:?}"
    );
}

struct NoWorkers;

impl Executor for NoWorkers {
    fn submit<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, Option<Task>> {
        unreachable!()
    }

    fn find<'a>(&'a self, _: &'a str) -> TaskFuture<'a, Option<Task>> {
        unreachable!()
    }

    fn state<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskState> {
        unreachable!()
    }

    fn wait<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, TaskResult> {
        unreachable!()
    }

    fn cancel<'a>(&'a self, _: &'a Task) -> TaskFuture<'a, ()> {
        unreachable!()
    }

    fn payload_limit(&self) -> usize {
        1 << 20
    }
}

#[tokio::test]
async fn unsaved_code_is_not_tested_where_a_worker_would_run_the_saved_code() {
    let folder = tempfile::tempdir().unwrap();
    let tools = Registry::builder()
        .policy(Policy::new().queue("slow"))
        .executor(NoWorkers)
        .build()
        .unwrap();
    let site = Site::new(Console::new(tools).with_editing(editing(folder.path()))).await;
    let draft = json!({"file": "say.lava", "code": lava("draft")});
    let policy = site.ok(Method::POST, "/drafts", draft.clone()).await["tool"]["policy"].take();
    let described = &site.description["components"]["schemas"]["PolicySummary"]["properties"];
    for (member, value) in [
        ("task", json!(true)),
        ("remote", json!(true)),
        ("queue", json!("slow")),
    ] {
        assert!(
            policy[member] == value && described[member].is_object(),
            "{member}"
        );
    }
    let tried = site
        .send(
            Method::POST,
            "/SESSION/calls",
            json!({"tool": "say", "draft": draft}),
        )
        .await;
    assert_refused(tried, 422, "only the saved code");
}

#[tokio::test]
async fn of_changes_from_one_version_only_the_first_is_made() {
    let folder = tempfile::tempdir().unwrap();
    let first = Site::new(showroom().with_editing(editing(folder.path()))).await;
    let second = Site::new(showroom().with_editing(editing(folder.path()))).await;
    let version = save(&first, "say.lava", &lava("0"), &Value::Null).await.1["version"].take();
    assert_refused(
        save(&second, "say.lava", &lava("new"), &Value::Null).await,
        409,
        "elsewhere",
    );

    let codes: Vec<_> = (1..=8).map(|number| lava(&number.to_string())).collect();
    let saves = codes
        .iter()
        .zip([&first, &second].into_iter().cycle())
        .map(|(code, site)| save(site, "say.lava", code, &version));
    let answers = futures_util::future::join_all(saves).await;
    let made: Vec<_> = codes
        .iter()
        .zip(&answers)
        .filter(|(_, (status, _))| *status != 409)
        .collect();
    let stored = first.get("/files/say.lava").await;
    assert_eq!(
        (made.len(), &stored["code"], &stored["version"]),
        (1, &json!(made[0].0), &made[0].1.1["version"])
    );

    let delete = |version: &Value| format!("/files/say.lava?version={}", version.as_str().unwrap());
    assert_refused(
        first
            .send(Method::DELETE, &delete(&version), Value::Null)
            .await,
        409,
        "elsewhere",
    );
    first
        .ok(Method::DELETE, &delete(&stored["version"]), Value::Null)
        .await;
    assert_eq!(first.call("say", Value::Null).await["kind"], "unknown_tool");
    assert_refused(
        save(&first, "say.lava", &lava("late"), &stored["version"]).await,
        409,
        "elsewhere",
    );
    assert_eq!(
        fs::read_dir(folder.path().join("tools")).unwrap().count(),
        0
    );
}

#[cfg(unix)]
#[tokio::test]
async fn nothing_outside_the_folder_and_no_other_tool_is_touched() {
    let folder = tempfile::tempdir().unwrap();
    let outside = folder.path().join("outside.lava");
    fs::create_dir(folder.path().join("tools")).unwrap();
    fs::write(&outside, lava("outside")).unwrap();
    std::os::unix::fs::symlink(&outside, folder.path().join("tools/link.lava")).unwrap();
    let site = Site::new(showroom().with_editing(editing(folder.path()))).await;
    let absolute = outside.to_str().unwrap().replace('/', "%2F");
    let long = format!("{}.lava", "a".repeat(65));
    for name in [
        "..%2Foutside.lava",
        &absolute,
        "a%5C..%5Cb.lava",
        "a%00.lava",
        "_a.lava",
        "a.py",
        "a.b.lava",
        &long,
        "link.lava",
    ] {
        assert_eq!(
            site.send(Method::GET, &format!("/files/{name}"), Value::Null)
                .await
                .0,
            400,
            "{name}"
        );
        assert_eq!(
            save(&site, name, &lava("inside"), &Value::Null).await.0,
            400,
            "{name}"
        );
        assert_eq!(
            site.send(
                Method::DELETE,
                &format!("/files/{name}?version=0"),
                Value::Null
            )
            .await
            .0,
            400,
            "{name}"
        );
    }
    assert_eq!(fs::read_to_string(outside).unwrap(), lava("outside"));

    assert_refused(
        save(&site, "add.lava", &lava("mine"), &Value::Null).await,
        422,
        "a tool `add` already, from tests/support/src/desk.rs",
    );
    fs::write(folder.path().join("tools/add.lava"), lava("stray")).unwrap();
    let version = site.get("/files/add.lava").await["version"].take();
    site.ok(
        Method::DELETE,
        &format!("/files/add.lava?version={}", version.as_str().unwrap()),
        Value::Null,
    )
    .await;
    assert_eq!(site.call("add", json!({"a": 1})).await["text"], "1");
}

#[tokio::test]
async fn a_file_from_windows_keeps_its_line_ends_and_a_large_or_foreign_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tools/say.lava");
    let site = Site::new(showroom().with_editing(editing(folder.path()))).await;
    let full = lava(&"x".repeat((1 << 20) - lava("").len()));
    assert_refused(
        save(&site, "say.lava", &format!("{full}x"), &Value::Null).await,
        422,
        "1 MiB",
    );
    assert_eq!(save(&site, "say.lava", &full, &Value::Null).await.0, 200);
    assert_eq!(site.get("/files/say.lava").await["code"], full);
    for (bytes, mentions) in [
        (format!("{full}x").into_bytes(), "1 MiB"),
        (b"caf\xe9".to_vec(), "not UTF-8"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_refused(
            site.send(Method::GET, "/files/say.lava", Value::Null).await,
            400,
            mentions,
        );
    }

    fs::write(
        &path,
        format!("\u{feff}{}", lava("é").replace('\n', "\r\n")),
    )
    .unwrap();
    let stored = site.get("/files/say.lava").await;
    assert_eq!(stored["code"], lava("é"));
    let (_, saved) = save(&site, "say.lava", &lava("ö"), &stored["version"]).await;
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        lava("ö").replace('\n', "\r\n")
    );
    assert_eq!(
        site.get("/files/say.lava").await["version"],
        saved["version"]
    );
}
