//! The files that the command line reads, and a Python tool's file.

use std::process::Command;

use test_support::limits::{MIB, assert_limit, padded};

/// Runs a command in a folder that holds this file.
fn desk(arguments: &[&str], name: &str, text: String) -> Result<(), String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let model = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_desk"));
    command.env_clear().env("OPENAI_API_KEY", "a test key").env(
        "OPENAI_BASE_URL",
        format!("http://{}", model.local_addr().unwrap()),
    );
    let output = command
        .args(arguments)
        .current_dir(&folder)
        .output()
        .unwrap();
    if output.status.success() {
        Ok(())
    } else {
        Err(String::from_utf8(output.stderr).unwrap())
    }
}

#[tokio::test]
async fn the_configuration() {
    assert_limit(MIB, "limit of 1 MiB", async |bytes| {
        desk(&["list"], "toolwright.toml", padded("#", bytes))
    })
    .await;
}

#[test]
fn saved_declarations() {
    // To be refused for its first byte shows that it was read, and spares parsing it.
    for (bytes, cause) in [
        (64 * MIB, "line 1 column 1"),
        (64 * MIB + 1, "limit of 64 MiB"),
    ] {
        let said = desk(&["diff", "saved"], "saved", "]".repeat(bytes)).unwrap_err();
        assert!(said.contains(cause), "{said:.500}");
    }
}

#[test]
fn a_saved_conversation() {
    for (bytes, cause) in [
        (256 * MIB, "transcript"),
        (256 * MIB + 1, "limit of 256 MiB"),
    ] {
        let arguments = [
            "agent",
            "--model",
            "openai-chat:model",
            "--conversation",
            "saved",
        ];
        let said = desk(&arguments, "saved", "]".repeat(bytes)).unwrap_err();
        assert!(said.contains(cause), "{said:.500}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_python_file_and_its_timeout() {
    use toolwright_lambda::Lambda;

    assert_limit(MIB, "over 1 MiB", async |bytes| {
        Lambda::new("f", &padded("pass", bytes))
    })
    .await;
    assert_limit(21_600, "21,600 seconds", async |seconds| {
        Lambda::new("f", &format!("# timeout: {seconds}\n"))
    })
    .await;
}
