//! Each example prints what the file of its name here says.

fn output(program: &str) -> String {
    // With an API key in its environment, an example would call a real model.
    let output = std::process::Command::new(program).env_clear().output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn quickstart() {
    assert_eq!(output(env!("CARGO_BIN_EXE_quickstart")), include_str!("quickstart.txt"));
}

#[test]
fn agent() {
    assert_eq!(output(env!("CARGO_BIN_EXE_agent")), include_str!("agent.txt"));
}

#[test]
fn penguins() {
    assert_eq!(output(env!("CARGO_BIN_EXE_penguins")), include_str!("penguins.txt"));
}
