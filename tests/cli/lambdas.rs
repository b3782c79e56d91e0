//! Lambdas in a folder, through the command line.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use test_support::sandbox::{is_gvisor, sandbox_name};

fn desk(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null());
    command
}

#[track_caller]
fn assert_prints(command: &mut Command, status: i32, texts: &[&str]) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(
        output.status.code() == Some(status) && texts.iter().all(|text| printed.contains(text)),
        "{:?}\n{printed}",
        output.status
    );
    printed
}

fn project(settings: &str, files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("tools")).unwrap();
    let config = format!(
        "tools = ['tools/*']\n[lambda]\nsandbox = '{}'\n{settings}",
        sandbox_name()
    );
    std::fs::write(folder.path().join("toolwright.toml"), config).unwrap();
    files.iter().for_each(|(name, code)| {
        std::fs::write(folder.path().join("tools").join(name), code).unwrap()
    });
    folder
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn files_are_tools_with_policies_grants_and_history() {
    let half = "\u{feff}# tools: double, refund\r\ndef process(n: int, by: int):\r\n    print('halving')\r\n    return tool.double(n=n) * n / (by * n)\r\n";
    let files = [
        ("half.py", half),
        ("double.py", "def process(n: int): return 2 * n"),
        ("broken.py", "def"),
        ("__init__.py", ""),
        ("notes.md", ""),
    ];
    let folder = project(
        "memory = '512 MiB'\ngrants = { half = ['double', 'doubel'] }\n[policies.half]\npin = { by = 4 }",
        &files,
    );
    let desk = |arguments: &[&str]| desk(folder.path(), arguments);
    let problems = [
        "tools/broken.py:1: SyntaxError",
        "it asks for `refund`",
        "toolwright.toml:5: there is no tool `doubel`; did you mean `double`?",
    ];
    assert_prints(&mut desk(&["check"]), 1, &problems);
    let outcome = assert_prints(
        &mut desk(&["call", "half", r#"{"n": "3"}"#, "--json"]),
        0,
        &["halving"],
    );
    let outcome = serde_json::Deserializer::from_str(&outcome)
        .into_iter::<Value>()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(outcome["value"], 1.5);
    assert_prints(
        &mut desk(&["history", outcome["record_id"].as_str().unwrap()]),
        0,
        &["code_sha256:\n", "printed:\nhalving"],
    );
    let tested = [
        "result   {\"status\":\"error\"",
        "memory   ",
        "File \"half.py\", line 4",
    ];
    assert_prints(
        &mut desk(&["lambda", "test", "tools/half.py", r#"{"n": 0}"#]),
        1,
        &tested,
    );
    assert_prints(
        &mut desk(&["lambda", "test", "tools/half.lava"]),
        2,
        &["is not Python"],
    );
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn a_test_of_a_file_is_under_its_policies() {
    let code = "def process(customer: str, cents: int): return f'paid {cents} to {customer}'";
    let folder = project(
        "[policies.'pay*']\npin = { customer = 'c-7' }\n\
         [policies.pay]\nneeds_approval = true\n\
         [policies.audit]\ndisabled = true",
        &[("pay.py", code), ("audit.py", "def process(): return 1")],
    );
    let test = |arguments: &[&str]| desk(folder.path(), &[&["lambda", "test"], arguments].concat());
    let printed = assert_prints(
        &mut test(&["tools/pay.py", r#"{"cents": 5}"#]),
        1,
        &["`--yes`"],
    );
    assert!(!printed.contains("customer"), "{printed}");
    assert_prints(
        &mut test(&["tools/pay.py", r#"{"cents": 5}"#, "--yes"]),
        0,
        &["paid 5 to c-7"],
    );
    assert_prints(
        &mut test(&[
            "tools/pay.py",
            r#"{"cents": 5, "customer": "c-8"}"#,
            "--yes",
        ]),
        1,
        &["invalid_arguments"],
    );
    assert_prints(
        &mut test(&["tools/audit.py", "{}"]),
        1,
        &["its policy does not let the caller `local` use it"],
    );
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn the_manuals_example_works() {
    let manual = include_str!("../../docs/guides/lambdas.md");
    let blocks: Vec<_> = manual
        .split("```python\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    let folder = project(
        "grants = { report = ['score'] }",
        &[("score.py", blocks[0]), ("report.py", blocks[1])],
    );
    assert_prints(
        &mut desk(
            folder.path(),
            &[
                "call",
                "score",
                r#"{"orders": [{"amount": 50}, {"amount": 90}]}"#,
            ],
        ),
        0,
        &["35%"],
    );
    std::fs::write(
        folder.path().join("orders.csv"),
        "customer,amount\na,50\na,90\nb,20",
    )
    .unwrap();
    let call = [
        "call",
        "report",
        r#"{"file": "@orders.csv"}"#,
        "--attach",
        "orders.csv",
        "--save",
        "out",
    ];
    assert_prints(
        &mut desk(folder.path(), &call),
        0,
        &[r#""scores":{"a":"35%","b":"10%"}"#],
    );
    assert!(folder.path().join("out/scores.xlsx").exists());
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn what_is_missing_is_named_and_nothing_stands_in_for_it() {
    let folder = project("", &[("one.py", "def process(): return 1")]);
    let programs = tempfile::tempdir().unwrap();
    let (wanted, other) = if is_gvisor() {
        ("runsc", "bwrap")
    } else {
        ("bwrap", "runsc")
    };
    let offer = |name: &str| {
        std::os::unix::fs::symlink(Path::new("/usr/bin").join(name), programs.path().join(name))
            .unwrap()
    };
    let call = || {
        let mut command = desk(folder.path(), &["call", "one", "{}"]);
        command
            .env("PATH", programs.path())
            .env("TOOLWRIGHT_CACHE", programs.path());
        command
    };
    offer(other);
    assert_prints(
        &mut call(),
        2,
        &[&format!("`{wanted}` is missing; install it")],
    );
    offer(wanted);
    assert_prints(
        &mut call(),
        2,
        &["install uv", "run `toolwright lambda setup`"],
    );
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn a_server_follows_its_files() {
    let folder = project(
        "spares = 0",
        &[
            ("one.py", "def process(): return 1"),
            ("two.py", "def process(): return 2"),
        ],
    );
    let mut server = desk(folder.path(), &["serve"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut exchange = |messages: &[Value], wanted: &str| {
        messages
            .iter()
            .for_each(|message| writeln!(input, "{message}").unwrap());
        lines
            .by_ref()
            .map(Result::unwrap)
            .find(|line| line.contains(wanted))
            .unwrap()
    };
    let request = |method: &str, params: Value| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let call = |name: &str| request("tools/call", json!({"name": name, "arguments": {}}));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    exchange(&[request("initialize", hello)], "\"id\"");
    assert!(
        exchange(
            &[
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
                call("one")
            ],
            "\"id\""
        )
        .contains(r#""text":"1""#)
    );
    let replace = |name: &str, code: &str| {
        std::fs::write(folder.path().join("draft"), code).unwrap();
        std::fs::rename(
            folder.path().join("draft"),
            folder.path().join("tools").join(name),
        )
        .unwrap();
    };
    for (name, code, called, text) in [
        ("one.py", "def process(): return 11", "one", "11"),
        ("one.py", "def", "two", "2"),
        ("new.py", "def process(): return 3", "new", "3"),
    ] {
        replace(name, code);
        exchange(&[], "list_changed");
        assert!(
            exchange(&[call(called)], "\"id\"").contains(&format!(r#""text":"{text}""#)),
            "{code}"
        );
    }
    drop(input);
    assert!(
        String::from_utf8(server.wait_with_output().unwrap().stderr)
            .unwrap()
            .contains("tools/one.py:1: SyntaxError")
    );
}

/// The sandbox's program makes the folder read-only, which its mode would not do for root.
#[test]
#[ignore = "needs bubblewrap: scripts/test lambda"]
fn documents_are_searched_in_a_read_only_folder() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
    write("toolwright.toml", "documents = ['*.md']\nstore = false");
    write("old.md", "A zebra.");
    let look_up = ["call", "document_lookup", r#"{"query": "zebra"}"#];
    let read_only = || {
        let mut command = Command::new("bwrap");
        command
            .args(["--dev-bind", "/", "/", "--ro-bind"])
            .args([folder.path(); 2]);
        command
            .arg(env!("CARGO_BIN_EXE_desk"))
            .arg("-C")
            .arg(folder.path())
            .args(look_up);
        command
    };
    assert_prints(&mut read_only(), 0, &["old.md"]);
    assert!(!folder.path().join(".toolwright").exists());
    assert_prints(&mut desk(folder.path(), &look_up), 0, &["old.md"]);
    write("new.md", "Another zebra.");
    assert_prints(&mut read_only(), 0, &["old.md", "new.md"]);
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn a_paused_run_is_killed_and_goes_on_in_another_process() {
    let folder = tempfile::tempdir().unwrap();
    let payouts = |step| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_payouts"));
        command.arg(step).current_dir(&folder);
        command
    };
    let mut first = payouts("start").stdout(Stdio::piped()).spawn().unwrap();
    let paused = BufReader::new(first.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    first.kill().and_then(|()| first.wait()).unwrap();
    let printed = assert_prints(&mut payouts("resume"), 0, &[r#"{"value":1225}"#]);

    let ledger = std::fs::read_to_string(folder.path().join("ledger")).unwrap();
    let different: std::collections::HashSet<_> = ledger.lines().collect();
    assert_eq!(
        (
            ledger.lines().count(),
            different.len(),
            ledger.lines().last()
        ),
        (51, 51, Some("close 1225"))
    );
    std::fs::write(
        folder.path().join("toolwright.toml"),
        "store = 'sqlite:store.db'",
    )
    .unwrap();
    let tree = assert_prints(
        &mut desk(folder.path(), &["history", &paused]),
        0,
        &[r#" close {"n":1225}: approval_required"#],
    );
    assert_eq!(tree.matches(" pay {").count(), 50);
    let resumed = printed.split(' ').next().unwrap();
    let tree = assert_prints(
        &mut desk(folder.path(), &["history", resumed]),
        0,
        &[
            &format!("resumes:\n{paused}"),
            r#" close {"n":1225}: success"#,
        ],
    );
    assert!(!tree.contains(" pay {"));
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn run_python_is_off_unless_asked_for_and_takes_the_folders_tools() {
    let files = [
        (
            "double.py",
            "from _by import BY\ndef process(n: int) -> int: return BY * n",
        ),
        ("_by.py", "BY = 2"),
    ];
    let call = ["call", "run_python", r#"{"code": "tool.double(n=21)"}"#];
    assert!(
        !desk(project("", &files).path(), &call)
            .output()
            .unwrap()
            .status
            .success()
    );
    let folder = project(
        "run_python = true\ngrants = { run_python = ['dou*'] }",
        &files,
    );
    assert_prints(&mut desk(folder.path(), &call), 0, &[r#"{"value":42}"#]);
    assert_prints(
        &mut desk(folder.path(), &["schema"]),
        0,
        &["tool.double(n: int) -> int"],
    );
    assert_prints(
        &mut desk(
            folder.path(),
            &["lambda", "test", "tools/double.py", r#"{"n": 4}"#],
        ),
        0,
        &["8"],
    );
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn a_file_that_hangs_while_it_loads_holds_no_other_up() {
    let folder = project(
        "",
        &[
            ("hangs.py", "import time\ntime.sleep(600)"),
            ("one.py", "def process(): return 1"),
        ],
    );
    // Had it been waited for, its warning would be of the time limit.
    assert_prints(
        &mut desk(folder.path(), &["call", "one"]),
        0,
        &["hangs.py: it is still loading"],
    );
}

#[test]
#[ignore = "needs a sandbox: scripts/test lambda"]
fn without_namespaces_to_fork_into_each_call_gets_a_whole_sandbox() {
    use std::os::unix::fs::PermissionsExt;
    let folder = project("", &[("one.py", "def process(): return 41 + 1")]);
    let programs = tempfile::tempdir_in("/var/tmp").unwrap();
    let wrapper = programs.path().join("bwrap");
    let path = std::env::var("PATH").unwrap();
    std::fs::write(
        &wrapper,
        format!("#!/bin/sh\nPATH='{path}' exec bwrap --disable-userns \"$@\""),
    )
    .unwrap();
    for file in [programs.path(), &wrapper] {
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    assert_prints(
        desk(folder.path(), &["call", "one"])
            .env("PATH", format!("{}:{path}", programs.path().display())),
        0,
        &["42"],
    );
}
