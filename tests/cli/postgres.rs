//! What needs both PostgreSQL and a process's own environment.

use test_support::engines::{as_ordinary_role, server};

#[test]
#[ignore = "needs a server: scripts/test postgres"]
fn tls_trusts_the_certificate_that_the_environment_names() {
    let url = as_ordinary_role(&server("postgres?sslmode=require"));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("toolwright.toml"),
        format!("database = \"{url}\"\nlookup.run_sql = true"),
    )
    .unwrap();
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_desk"));
    command
        .args([
            "call",
            "run_sql",
            r#"{"sql": "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"}"#,
        ])
        .current_dir(&folder);
    let output = command
        .env(
            "SSL_CERT_FILE",
            std::env::var("TOOLWRIGHT_TEST_POSTGRES_CERTIFICATE").unwrap(),
        )
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "{\"columns\":[\"ssl\"],\"rows\":[[true]]}\n",
        "{output:?}"
    );
}
