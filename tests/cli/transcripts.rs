//! Each file of `transcripts/` is a session at a shell, in a new folder. `$ ` starts a command and `> ` goes on
//! with it. What follows is all that it prints, and `[exit N]` if that is not 0. `BLESS=1` writes the files anew.

use std::path::Path;
use std::process::{Command, Stdio};

use regex_lite::Regex;

/// What differs from run to run.
const VARYING: [(&str, &str); 6] = [
    (r"(call|art|session|approval)_[0-9a-f]{32}", "${1}_ID"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
    (r"\d+ ms +", "N ms  "),
    (r"TIME +ARGUMENTS", "TIME  ARGUMENTS"),
    (r#"(seconds"?:? +)[\d.e-]+"#, "${1}N"),
    (r"[\w/]+\.rs:\d+:\d+", "SOURCE"),
];

pub(crate) fn shell(folder: &Path, script: &str) -> Command {
    let programs = Path::new(env!("CARGO_BIN_EXE_desk")).parent().unwrap();
    let mut command = Command::new("bash");
    command
        .args(["-o", "pipefail", "-c", &format!("exec 2>&1\n{script}")])
        .current_dir(folder)
        .stdin(Stdio::null());
    command.env_clear().env(
        "PATH",
        format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()),
    );
    command
}

pub(crate) fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let status = output
        .status
        .code()
        .filter(|code| *code != 0)
        .map(|code| format!("[exit {code}]\n"));
    let text = String::from_utf8(output.stdout).unwrap() + &status.unwrap_or_default();
    VARYING.iter().fold(text, |text, (varying, fixed)| {
        Regex::new(varying)
            .unwrap()
            .replace_all(&text, *fixed)
            .into_owned()
    })
}

fn replay(name: &str) {
    let path = format!("{}/cli/transcripts/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let folder = tempfile::tempdir().unwrap();
    let want = std::fs::read_to_string(&path).unwrap();
    let mut got = String::new();
    for step in format!("\n{want}").split("\n$ ").skip(1) {
        let mut lines = step.lines();
        let first = lines.next().unwrap();
        let more = lines.map_while(|line| line.strip_prefix("> "));
        let script: Vec<_> = [first].into_iter().chain(more).collect();
        got += &format!(
            "$ {}\n{}\n",
            script.join("\n> "),
            printed(&mut shell(folder.path(), &script.join("\n")))
        );
    }
    if std::env::var_os("BLESS").is_some() {
        return std::fs::write(path, got.trim_end().to_owned() + "\n").unwrap();
    }
    let difference = got
        .trim_end()
        .lines()
        .zip(want.lines())
        .enumerate()
        .find(|(_, (got, want))| got != want);
    assert!(
        got.trim_end() == want.trim_end(),
        "{path} differs at {difference:?}:\n{got}"
    );
}

macro_rules! transcripts {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            replay(stringify!($name));
        }
    )*};
}

transcripts!(
    describing,
    calling,
    configuring,
    metrics,
    mounting,
    history,
    data
);

#[test]
fn the_manuals_configuration_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let manual = include_str!("../../docs/reference/cli.md");
    let config = manual
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    std::fs::write(folder.path().join("toolwright.toml"), config).unwrap();
    // `history` reads the whole file, and reaches none of the servers in it.
    assert_eq!(
        printed(&mut shell(folder.path(), "desk history")),
        "There are no such calls.\n"
    );
}
