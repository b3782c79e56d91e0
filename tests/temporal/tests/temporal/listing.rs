//! The commands, with their arguments and flags.

use std::process::Command;

use test_support::frozen::{hold, output};

/// Each entry of the command's help, without its description, and then those of the commands under it.
fn entries(command: &[&str]) -> Vec<String> {
    let help = output(
        Command::new(env!("CARGO_BIN_EXE_depot"))
            .args(command)
            .arg("-h"),
    );
    let mut lines = Vec::new();
    let mut section = "";
    for line in help.lines() {
        let Some(entry) = line
            .strip_prefix("  ")
            .and_then(|entry| entry.trim_start().split("  ").next())
        else {
            section = line;
            continue;
        };
        // The options of every command are listed once.
        let is_global = ["-C ", "--as ", "--json", "-h,"]
            .iter()
            .any(|flag| entry.starts_with(flag));
        if entry == "help" || is_global && !command.is_empty() {
            continue;
        }
        let words = [command, &[entry]].concat();
        let choices = line
            .split_once("[possible values: ")
            .map_or("", |(_, choices)| choices.trim_end_matches(']'));
        lines.extend(
            choices
                .split_terminator(", ")
                .map(|choice| format!("{} = {choice}", words.join(" "))),
        );
        lines.push(words.join(" "));
        if section == "Commands:" {
            lines.extend(entries(&words));
        }
    }
    lines
}

#[test]
#[cfg(target_os = "linux")]
fn commands_stay() {
    hold("commands", entries(&[]));
}
