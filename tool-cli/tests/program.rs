//! The `toolwright` program itself. The commands are tested through a user's program, in `tests/cli`.

#[test]
fn an_empty_folder_has_no_tools_and_is_left_empty() {
    let folder = tempfile::tempdir().unwrap();
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_toolwright"))
        .arg("schema")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(0), &b"[]\n"[..])
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}
