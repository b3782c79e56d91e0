//! It counts what the whole process holds, so it runs alone. `LAMBDA_CALLS` sets how many calls it makes.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, process};

use futures_util::StreamExt;
use toolwright::{Registry, Request};

use crate::{arguments, builder, interpreter};

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
}

/// Of any sandbox, wherever they have ended up.
fn processes() -> impl Iterator<Item = PathBuf> {
    entries("/proc").filter(|process| {
        let [name, command, status] = ["comm", "cmdline", "status"]
            .map(|file| fs::read_to_string(process.join(file)).unwrap_or_default());
        let is_of_sandbox =
            ["bwrap\n", "runsc\n", "exe\n"].contains(&&*name) || command.contains("_toolwright");
        // gVisor's dead helpers pass to init, which reaps them in its own time.
        let is_left_to_init = status.contains("State:\tZ")
            && !status.contains(&format!("PPid:\t{}\n", process::id()));
        is_of_sandbox && !status.is_empty() && !is_left_to_init
    })
}

fn folders() -> impl Iterator<Item = PathBuf> {
    entries(std::env::temp_dir())
        .filter(|path| path.to_string_lossy().contains("toolwright-sandbox"))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn calls_leave_nothing_behind() {
    // Those of an earlier program may be just ending.
    let earlier: Vec<_> = processes().chain(folders()).collect();
    let is_new = |path: &PathBuf| !earlier.contains(path);
    let counts = || {
        [
            processes().filter(is_new).count(),
            entries("/proc/self/fd").count(),
            folders().filter(is_new).count(),
        ]
    };
    builder().start().await.unwrap().close().await;
    let before = [0, counts()[1], 0];
    let lambdas = builder().spares(1).start().await.unwrap();
    lambdas.warm().await;
    let with_spare = counts();
    let calls = std::env::var("LAMBDA_CALLS").map_or(50, |count| count.parse().unwrap());
    assert!(with_spare[0] > before[0] && with_spare[1] > before[1]);
    let session = Registry::builder()
        .tool(interpreter(&lambdas, "run").await)
        .build()
        .unwrap()
        .session();
    let orphans = "import contextlib\nwith contextlib.suppress(OSError): os.fork(); os.setsid(); os.fork()\ntime.sleep(600)";
    let failing = [
        "while True: pass",
        "1 / 0",
        orphans,
        "os._exit(1)",
        "os.kill(1, 19); os.kill(os.getpid(), 19)",
    ];
    let call = async |n: usize| {
        let request = match n % 10 {
            0 => Request::new("run", arguments(failing[n / 10 % 5]))
                .with_deadline(Instant::now() + Duration::from_millis(1_500)),
            _ => Request::new("run", arguments("open('file', 'w').write('x')")),
        };
        let outcome = session.send(request).await;
        assert_eq!(
            outcome.is_error(),
            n.is_multiple_of(10),
            "{}",
            outcome.text()
        );
    };
    futures_util::stream::iter(0..calls)
        .for_each_concurrent(2, call)
        .await;
    lambdas.warm().await;
    let start = Instant::now();
    while counts() != with_spare && start.elapsed() < Duration::from_secs(30) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    assert_eq!(counts(), with_spare);
    lambdas.close().await;
    assert_eq!(counts(), before);
}
