//! A process that has run out of file descriptors. It is a program of its own, since the limit holds for every thread.

#![cfg(unix)]

use std::fs::{self, File};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use toolwright_project::{ErrorKind, Project};

#[tokio::test]
async fn a_reload_that_cannot_open_files_keeps_the_last_good_tools() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let write_all = |word: &str| {
        write(
            "greet.lava",
            &format!("+++\ndescription = 'Greet.'\n+++\n{word}"),
        );
        write("notes.md", &format!("The word is {word}."));
        write("words.csv", &format!("id,word\n1,{word}"));
    };
    write(
        "toolwright.toml",
        "store = false\ntools = ['*']\ndocuments = ['*.md']\ntables = ['*.csv']\nlookup.run_sql = true",
    );
    write_all("word0");
    let project = Project::builder(folder.path())
        .watch(false)
        .open()
        .await
        .unwrap();
    let answers = async || {
        let tools = project.registry();
        let calls = [
            ("greet", "{}"),
            ("document_lookup", r#"{"query": "word"}"#),
            ("run_sql", r#"{"sql": "SELECT word FROM words"}"#),
        ];
        let mut texts = Vec::new();
        for (tool, arguments) in calls {
            texts.push(tools.call(tool, arguments).await.into_text());
        }
        texts
    };
    setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(256),
            ..getrlimit(Resource::Nofile)
        },
    )
    .unwrap();

    // Each number of spare descriptors has the reload fail at another step.
    for spare in 0..6 {
        let word = format!("word{}", spare + 1);
        write_all(&word);
        let mut held: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        held.truncate(held.len() - spare);
        let reloaded = project.reload().await;
        drop(held);
        match reloaded {
            Err(error) => assert!(
                matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::Index),
                "{spare}: {error}"
            ),
            Ok(()) => assert!(spare > 0),
        }
        let kept = answers().await;
        assert!(
            kept.iter()
                .all(|text| text.contains(&word) || text.contains(&format!("word{spare}"))),
            "{spare}: {kept:?}"
        );

        project.reload().await.unwrap();
        let fresh = answers().await;
        assert!(
            fresh.iter().all(|text| text.contains(&word)),
            "{spare}: {fresh:?}"
        );
        assert!(project.problems().is_empty());
    }
}
