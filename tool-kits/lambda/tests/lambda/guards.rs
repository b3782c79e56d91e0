//! What the code cannot do. Each guard is tried on a listener or a file of the test's own, or by a fixed amount.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use test_support::{assert_error, call};
use toolwright::{ErrorKind, Registry};
use toolwright_lambda::Lambdas;

use crate::{arguments, builder, interpreter, is_gvisor, lambdas, run, tool};

/// Anyone may write to it, so that only the sandbox can be what stops the code.
fn open_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir_in("/var/tmp").unwrap();
    std::fs::set_permissions(folder.path(), std::fs::Permissions::from_mode(0o777)).unwrap();
    folder
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn it_reaches_no_listener_no_file_and_no_variable() {
    let lambdas = lambdas().await;
    let folder = open_folder();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let file = folder.path().join("private");
    let socket = folder.path().join("socket");
    let local = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    std::fs::write(&file, "x").unwrap();
    let port = listener.local_addr().unwrap().port();
    let cases = [
        (
            format!("import socket; socket.create_connection(('127.0.0.1', {port}))"),
            "has no network",
        ),
        (
            format!("import socket; socket.socket(socket.AF_UNIX).connect({socket:?})"),
            "has no network",
        ),
        (format!("open({file:?})"), "FileNotFoundError"),
        ("open(os.__file__, 'a')".to_owned(), "Error"),
        ("os.mkdir('/new')".to_owned(), "Error"),
        ("open('/dev/new', 'w')".to_owned(), "Error"),
        ("os.unshare(os.CLONE_NEWUSER)".to_owned(), "not implemented"),
        (
            "import ctypes; assert ctypes.CDLL(None).memfd_create(b'unlimited', 0) >= 0".to_owned(),
            "AssertionError",
        ),
        (
            "import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))".to_owned(),
            "not allowed",
        ),
        ("open('/proc/1/mem', 'rb')".to_owned(), "Error"),
    ];
    for (code, message) in cases {
        assert_error(&run(&lambdas, &code).await, ErrorKind::Failed, &[message]);
    }
    listener
        .set_nonblocking(true)
        .and(local.set_nonblocking(true))
        .unwrap();
    assert!(listener.accept().is_err() && local.accept().is_err());
    let seen = run(
        &lambdas,
        "result = [os.getuid(), 'LAMBDA_SANDBOX' in os.environ, 'PATH' in os.environ, os.path.exists('/etc/passwd')]",
    )
    .await;
    assert_eq!(seen.to_value(), json!([65_534, false, false, false]));
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_download_stays_in_the_scratch_folder() {
    let lambdas = lambdas().await;
    let folder = open_folder();
    let session = Registry::builder()
        .tool(interpreter(&lambdas, "run").await)
        .build()
        .unwrap()
        .session();
    let id = session
        .artifacts()
        .save("a.txt", "text/plain", "a")
        .await
        .unwrap()
        .id()
        .to_owned();
    let outside = folder.path().display();
    let ways = [
        format!("path = '{outside}/a'"),
        format!("path = '..{outside}/a'"),
        format!("os.symlink('{outside}', 'link'); path = 'link/a'"),
        format!("os.symlink('{outside}/a', 'link'); path = 'link'"),
    ];
    for way in ways {
        let outcome = session
            .call(
                "run",
                arguments(&format!("{way}; artifacts.download('{id}', path)")),
            )
            .await;
        assert_error(
            &outcome,
            ErrorKind::Failed,
            &["ArtifactError", "outside the scratch folder"],
        );
    }
    let direct = format!("os.symlink('{outside}/a', 'link'); open('link', 'w')");
    assert_error(
        &session.call("run", arguments(&direct)).await,
        ErrorKind::Failed,
        &["FileNotFoundError"],
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn each_limit_ends_the_code_and_is_named() {
    let lambdas = builder()
        .memory(256 << 20)
        .disk(8 << 20)
        .output(1 << 20)
        .processes(4)
        .start()
        .await
        .unwrap();
    let processes = if is_gvisor() {
        "limit on processes"
    } else {
        "limit of 4 processes"
    };
    let forks = |count: u8, work: &str| {
        format!(
            "for _ in range({count}):\n  if os.fork() == 0:\n    {work}; time.sleep(20); os._exit(0)\n"
        )
    };
    let mut cases = vec![
        ("x = b'x' * (300 << 20)".to_owned(), "memory limit of 256 MiB"),
        ("x = [str(n) for n in range(8_000_000)]".to_owned(), "memory limit of 256 MiB"),
        ("open('one', 'wb').write(bytes(9 << 20))".to_owned(), "disk limit of 8 MiB"),
        ("for n in range(9): open(str(n), 'wb', 0).write(bytes(1 << 20))".to_owned(), "disk limit of 8 MiB"),
        ("print('x' * (2 << 20))".to_owned(), "printed more than its output limit of 1 MiB"),
        ("result = 'x' * (2 << 20)".to_owned(), "over the output limit of 1 MiB"),
        (forks(5, "pass"), processes),
        (
            "import threading\nfor _ in range(5): threading.Thread(target=time.sleep, args=[20]).start()".to_owned(),
            processes,
        ),
    ];
    if !is_gvisor() {
        cases.push((
            forks(3, "x = b'x' * (120 << 20)") + "time.sleep(20)",
            "memory limit of 256 MiB",
        ));
        cases.push((
            "for n in range(110_000): os.mkdir(str(n))\ntime.sleep(20)".to_owned(),
            "limit of 100000 files",
        ));
        assert_eq!(
            run(&lambdas, &(forks(4, "pass") + "result = 1"))
                .await
                .text(),
            "1"
        );
    }
    for (code, message) in cases {
        assert_error(&run(&lambdas, &code).await, ErrorKind::Failed, &[message]);
    }
    let within = "x = b'x' * (100 << 20); open('one', 'wb').write(bytes(7 << 20)); print('x' * 900_000); result = 1";
    assert_eq!(run(&lambdas, within).await.text(), "1");
    let endless = tool(
        &lambdas,
        "spin",
        "# timeout: 1.5\ndef process():\n  while True: pass",
    )
    .await;
    assert_error(&call(endless, "{}").await, ErrorKind::Timeout, &["1.5"]);
    lambdas.close().await;
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn nothing_of_one_execution_is_seen_by_the_next() {
    let lambdas = builder().spares(1).start().await.unwrap();
    let code = "
import builtins, random
result = ['pandas' in sys.modules, os.listdir(), hasattr(builtins, 'mark'), 'MARK' in os.environ, random.random()]
open('mark', 'w').close(); builtins.mark = 1; os.environ['MARK'] = '1'";
    let mut numbers = Vec::new();
    for _ in 0..2 {
        lambdas.warm().await;
        let seen = run(&lambdas, code).await.to_value();
        assert_eq!(
            json!(seen.as_array().unwrap()[..4]),
            json!([true, [], false, false])
        );
        numbers.push(seen[4].clone());
    }
    assert_ne!(numbers[0], numbers[1]);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn an_environment_of_ones_own_is_used_or_explained() {
    let managed = run(&lambdas().await, "result = sys.executable").await;
    let folder = open_folder();
    let made = std::process::Command::new(managed.text())
        .args(["-m", "venv", "--without-pip"])
        .arg(folder.path())
        .status();
    assert!(made.unwrap().success());
    std::fs::write(
        folder.path().join("lib/python3.12/site-packages/house.py"),
        "NAME = 'ours'",
    )
    .unwrap();
    let own: Lambdas = builder()
        .python(folder.path())
        .spares(1)
        .start()
        .await
        .unwrap();
    own.warm().await;
    assert_eq!(
        run(&own, "import house; result = house.NAME").await.text(),
        "ours"
    );
    let error = builder()
        .python(folder.path().join("absent"))
        .start()
        .await
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("absent cannot be used as Python"),
        "{error}"
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn each_count_and_size_holds_at_its_limit_and_not_past_it() {
    let lambdas = builder()
        .disk(1 << 20)
        .output(100_000)
        .start()
        .await
        .unwrap();
    // The sandbox has a few files open itself, so it is the highest descriptor that counts.
    let cases = [
        (
            "while os.open('.', os.O_RDONLY) < SIZE - 1: pass",
            256,
            "Too many open files",
        ),
        (
            "result = 1\nfor _ in range(SIZE): result = [result]",
            100,
            "more than 100 deep",
        ),
        (
            "result = 'x' * (SIZE - len('\"\"'))",
            100_000,
            "over the output limit",
        ),
        (
            "print('x' * SIZE, end='', flush=True); time.sleep(0.5)",
            100_000,
            "printed more than",
        ),
        (
            "for _ in range(SIZE): artifacts.save('a', 'a')",
            100,
            "100 artifacts",
        ),
        (
            "artifacts.save('a', 'a'); artifacts.save('b', 'b' * (SIZE - 1))",
            1 << 20,
            "1 MiB in all",
        ),
    ];
    for (code, most, cause) in cases {
        let sized = |size: usize| code.replace("SIZE", &size.to_string());
        let within = run(&lambdas, &sized(most)).await;
        assert!(!within.is_error(), "{code}: {}", within.text());
        assert_error(
            &run(&lambdas, &sized(most + 1)).await,
            ErrorKind::Failed,
            &[cause],
        );
    }

    let lambdas = builder().start().await.unwrap();
    let described = async |bytes: usize| {
        let code = format!("def process():\n  '{}'", "x".repeat(bytes));
        lambdas
            .tool(&toolwright_lambda::Lambda::new("f", &code).unwrap())
            .await
            .map(drop)
    };
    described(255 << 10).await.unwrap();
    assert!(
        described(256 << 10)
            .await
            .unwrap_err()
            .to_string()
            .contains("over 256 KiB")
    );
}
