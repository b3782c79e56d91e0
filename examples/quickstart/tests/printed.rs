//! The program prints what `printed.txt` says.

#[test]
fn clean_garbled_and_wrong_calls() {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_quickstart"))
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        include_str!("printed.txt")
    );
}
