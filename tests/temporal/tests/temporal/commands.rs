//! `call --detach`, `task` and `worker`, and tools from files as tasks.

use toolwright_store::Filter;

use crate::site::{Site, labelled, until};

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn one_process_starts_a_task_and_others_ask_wait_and_cancel() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let detach = async |label| {
        site.run(&["call", "charge", &labelled(label), "--detach"])
            .await[..64]
            .to_owned()
    };
    let kept = detach("held-kept").await;
    let stopped = detach("held-stopped").await;
    for id in [&kept, &stopped] {
        until("it reports", async || {
            site.run(&["task", id]).await == "running: 1 of 2 half way"
        })
        .await;
    }
    assert_eq!(site.run(&["task", &stopped, "--cancel"]).await, "ended");
    site.until_noted("left", "held-stopped").await;
    assert!(
        site.run(&["task", &stopped, "--wait"])
            .await
            .contains(r#""kind":"cancelled""#)
    );
    site.release("held-kept");
    assert_eq!(
        site.run(&["task", &kept, "--wait"]).await,
        "charged held-kept"
    );
    assert_eq!(
        site.run(&["history"])
            .await
            .lines()
            .filter(|line| line.contains("charge"))
            .count(),
        2
    );
    assert!(
        site.run(&["task", "7"])
            .await
            .contains("There is no task `7`")
    );

    site.write("toolwright.toml", "");
    let refusal = site.run(&["call", "add", r#"{"a":1}"#, "--detach"]).await;
    assert!(
        refusal.contains("would end with this command") && refusal.ends_with("[exit 2]"),
        "{refusal}"
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn python_and_lava_tools_can_be_tasks() {
    let site = Site::new();
    site.configure(
        "tools = ['*.py', '*.lava']",
        "[policies.double]\ntask = true\n[policies.greet]\ntask = true",
    );
    site.write(
        "double.py",
        "def process(number: int) -> int:\n    \"\"\"Double a number.\"\"\"\n    return number * 2\n",
    );
    let header = "+++\ndescription = 'Greet.'\n[[parameters]]\nname = 'name'\ntype = 'string'\nrequired = true\n+++\n";
    site.write("greet.lava", &format!("{header}Hello, {{{{ name }}}}"));
    let _worker = site.worker(&[]).await;
    for (tool, arguments, text) in [
        ("double", r#"{"number":21}"#, "42"),
        ("greet", r#"{"name":"you"}"#, "Hello, you"),
    ] {
        let started = site.run(&["call", tool, arguments, "--detach"]).await;
        let printed = site
            .run(&["task", started.lines().next().unwrap(), "--wait"])
            .await;
        assert!(
            printed.contains(text) && !printed.contains("[exit"),
            "{started}\n{printed}"
        );
    }
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_task_that_the_first_release_submitted_is_run() {
    let site = Site::new();
    let input = include_str!("../../../frozen/v1/temporal-input.json");
    let job: serde_json::Value = serde_json::from_str(input).unwrap();
    let id = job["task"]["id"].as_str().unwrap();
    let _worker = site.worker(&[]).await;
    let start = [
        "workflow",
        "start",
        "--type",
        "toolwright.task",
        "--task-queue",
        &site.queue,
        "--input",
        input,
    ];
    site.ask_server(&[&start[..], &["--workflow-id", &format!("toolwright-{id}")]].concat())
        .await;
    assert_eq!(
        site.run(&["task", id, "--wait"]).await.lines().next(),
        Some("a picture")
    );
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_test_of_a_task_runs_the_given_file_and_not_the_workers() {
    let site = Site::new();
    site.configure("tools = ['*.py']", "[defaults]\ntask = true");
    site.write("version.py", "def process(): return 'saved'");
    let _worker = site.worker(&[]).await;
    std::fs::create_dir(site.path("drafts")).unwrap();
    site.write("drafts/version.py", "def process(): return 'draft'");
    let printed = site
        .run(&["lambda", "test", "drafts/version.py", "{}"])
        .await;
    assert!(printed.contains("result   draft"), "{printed}");
}

#[tokio::test]
#[ignore = "needs Temporal: scripts/test temporal"]
async fn a_detached_repeat_of_a_task_that_has_ended_is_recorded_with_its_outcome() {
    let site = Site::new();
    let _worker = site.worker(&[]).await;
    let call = [
        "call",
        "charge",
        &labelled("card"),
        "--idempotency-key",
        "7",
    ];
    site.run(&call).await;
    site.run(&[&call[..], &["--detach"]].concat()).await;
    let history = site.store().await.history(&Filter::new()).await.unwrap();
    let texts: Vec<_> = history
        .records()
        .iter()
        .map(|record| record.text())
        .collect();
    assert_eq!(texts, [Some("charged card"); 2]);
    assert_eq!(site.runs("card"), 1);
}
