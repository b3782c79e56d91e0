//! What needs a terminal or a signal.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use rexpect::session::spawn_command;

use crate::transcripts::{printed, shell};

#[test]
fn approval_is_asked_for_at_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    for (answer, result) in [("y", "refunded 7"), ("", "the user declined")] {
        let mut command = Command::new("bash");
        let script = format!(
            r#"echo '{{"order": 7}}' | '{}' call refund"#,
            env!("CARGO_BIN_EXE_desk")
        );
        command.args(["-c", &script]).current_dir(&folder);
        let mut terminal = spawn_command(command, Some(60_000)).unwrap();
        terminal
            .exp_string(r#"`refund` needs approval to run with {"order":7}"#)
            .unwrap();
        terminal.exp_string("[y/N]").unwrap();
        terminal.send_line(answer).unwrap();
        assert!(terminal.exp_eof().unwrap().contains(result));
    }
}

#[test]
fn text_cannot_steer_a_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .args(["call", "remember", r#"{"text": "a\u001b]0;title\u0007b"}"#])
        .current_dir(&folder);
    let shown = spawn_command(command, Some(60_000))
        .unwrap()
        .exp_eof()
        .unwrap();
    assert!(
        shown.contains("]0;title") && !shown.contains("\u{1b}]") && !shown.contains('\u{7}'),
        "{shown:?}"
    );
    let piped = printed(&mut shell(
        folder.path(),
        r#"desk call remember '{"text": "a\u001bb"}'"#,
    ));
    assert_eq!(piped, "a\u{1b}b\n");
}

#[test]
fn ctrl_c_cancels_the_call_and_records_it() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = shell(folder.path(), r#"exec desk call sleep '{"seconds": 300}'"#)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut text = String::new();
    output.read_line(&mut text).unwrap();
    assert_eq!(text, "sleep: 0 of 300, asleep\n");
    assert_eq!(
        printed(&mut shell(
            folder.path(),
            &format!("kill -INT {}", child.id())
        )),
        ""
    );
    output.read_to_string(&mut text).unwrap();
    assert_eq!(
        (
            text.contains(r#""kind":"cancelled""#),
            child.wait().unwrap().code()
        ),
        (true, Some(1)),
        "{text}"
    );
    assert!(printed(&mut shell(folder.path(), "desk history --errors")).contains("cancelled"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, status) in [
        (&["list"][..], 0),
        (&["completions", "zsh"], 0),
        (&["call", "add", "{}"], 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(env!("CARGO_BIN_EXE_desk"))
            .args(arguments)
            .current_dir(&folder)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(status), &[][..])
        );
    }
}

#[test]
fn a_question_is_asked_field_by_field_and_again_if_it_must_be() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .args(["call", "pay", r#"{"invoice": 7}"#, "--yes"])
        .env("LEDGER", "ledger")
        .current_dir(&folder);
    let mut terminal = spawn_command(command, Some(60_000)).unwrap();
    for (message, urgency) in [("Whom is invoice 7 for?", "maybe"), ("does not fit", "y")] {
        terminal.exp_string(message).unwrap();
        terminal.exp_string("payee (Who gets the money.):").unwrap();
        terminal.send_line("the baker").unwrap();
        terminal.exp_string("is_urgent (y/n):").unwrap();
        terminal.send_line(urgency).unwrap();
    }
    assert!(
        terminal
            .exp_eof()
            .unwrap()
            .contains("paid 7 to the baker at once")
    );
    let piped = printed(&mut shell(
        folder.path(),
        r#"LEDGER=ledger desk call pay '{"invoice": 8}' --yes"#,
    ));
    assert!(piped.contains("no terminal to ask at"), "{piped}");
}
