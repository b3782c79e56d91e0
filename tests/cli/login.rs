use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use test_support::assert_says;
use test_support::oauth::{Guarded, visit};

use crate::transcripts::{printed, shell};

#[tokio::test(flavor = "multi_thread")]
async fn a_person_is_told_to_sign_in_and_no_token_reaches_the_project() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("project")).unwrap();
    let config = format!("mcp.wiki.url = '{}'", Guarded::default().start().await);
    std::fs::write(folder.path().join("project/toolwright.toml"), config).unwrap();
    let run = |script: &str| {
        shell(
            folder.path(),
            &format!("export HOME=$PWD; cd project; {script}"),
        )
    };
    assert_says(
        printed(&mut run("desk list")),
        &["sign in with `toolwright login wiki`"],
    );
    assert_says(
        printed(&mut run("desk login wiky")),
        &["did you mean `wiki`", "[exit 2]"],
    );

    let mut login = run("desk login wiki")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(login.stdout.take().unwrap());
    let mut said = String::new();
    output.read_line(&mut said).unwrap();
    visit(said.trim().strip_prefix("Sign in at ").unwrap());
    output.read_to_string(&mut said).unwrap();
    assert!(
        login.wait().unwrap().success() && said.ends_with("Signed in to wiki.\n"),
        "{said}"
    );

    let script = "desk call wiki_read {}; grep -rl access-token .. | cut -d/ -f2-5";
    assert_eq!(
        printed(&mut run(script)),
        "read with ****\n.local/state/toolwright/tokens\n"
    );
}

#[test]
fn a_servers_log_loses_its_escapes_and_its_secrets() {
    let folder = tempfile::tempdir().unwrap();
    let config = r#"[mcp.noisy]
command = "bash"
args = ["-c", 'printf "\e]0;TITLE\a\e[31mred\e[2J $KEY\n" >&2']
env = { KEY = "k-hidden" }"#;
    std::fs::write(folder.path().join("toolwright.toml"), config).unwrap();
    assert!(printed(&mut shell(folder.path(), "desk list")).starts_with("red ****\n"));
}
