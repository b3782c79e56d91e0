//! Calls that come from one fork server share nothing. Under gVisor each has a whole sandbox, and the same must hold.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::sync::Barrier;
use toolwright::{Registry, Tool};

use crate::{arguments, builder, interpreter, is_gvisor, run};

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn two_calls_at_once_cannot_see_signal_or_starve_each_other() {
    let lambdas = builder()
        .spares(1)
        .processes(3)
        .disk(4 << 20)
        .grant("run", ["meet"])
        .start()
        .await
        .unwrap();
    let barrier = Arc::new(Barrier::new(2));
    let meet = Tool::from_fn("meet", "", move |_: Map<String, Value>, _| {
        let barrier = barrier.clone();
        async move { Ok(barrier.wait().await.is_leader()) }
    });
    let tools = Registry::builder()
        .tools([meet, interpreter(&lambdas, "run").await])
        .build()
        .unwrap();
    let takes_all = if is_gvisor() {
        ""
    } else {
        "
open('/dev/shm/' + name, 'w').close()
for _ in range(3):
    if os.fork() == 0: time.sleep(60); os._exit(0)"
    };
    let code = |name: &str| {
        arguments(&format!(
            "
import contextlib, signal
name, heard = '{name}', []
open(name, 'wb').write(bytes(3 << 20)){takes_all}
signal.signal(signal.SIGWINCH, lambda *_: heard.append(1))
tool.meet()
if name == 'a':
    for target in [0, -1, *range(1, 200)]:
        with contextlib.suppress(OSError): os.kill(target, signal.SIGWINCH)
tool.meet()
result = [os.listdir('/tmp'), os.listdir('/dev/shm'), bool(heard)]"
        ))
    };
    let (a, b) = tokio::join!(tools.call("run", code("a")), tools.call("run", code("b")));
    let shared = |name| {
        if is_gvisor() {
            json!([])
        } else {
            json!([name])
        }
    };
    assert_eq!(
        (a.to_value(), b.to_value()),
        (
            json!([["a"], shared("a"), true]),
            json!([["b"], shared("b"), false])
        )
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_call_leaves_the_server_and_later_calls_as_they_were() {
    let lambdas = builder().spares(1).start().await.unwrap();
    lambdas.warm().await;
    let look = "
import gc, numpy, pandas, random, stat, tempfile, uuid
def kind(number):
    try: return stat.S_IFMT(os.fstat(number).st_mode)
    except OSError: return stat.S_IFIFO
is_remembered = any(isinstance(each, dict) and 'private' + '-mark' in each for each in gc.get_objects())
same = [hasattr(pandas, 'mark'), is_remembered, [number for number in range(1, 256) if kind(number) not in (stat.S_IFIFO, stat.S_IFCHR)], os.listdir('/tmp')]
result = [same, [random.random(), numpy.random.random(), str(uuid.uuid4()), tempfile.mkdtemp()]]";
    let first = run(&lambdas, look).await.to_value();
    let spoil = "import pandas, signal\npandas.mark = {'private-mark': 1}\nopen('left', 'w').close()\nos.kill(0, signal.SIGKILL)";
    assert!(run(&lambdas, spoil).await.is_error());
    let second = run(&lambdas, look).await.to_value();
    assert_eq!([&first[0], &second[0]], [&json!([false, false, [], []]); 2]);
    for number in 0..4 {
        assert_ne!(first[1][number], second[1][number]);
    }
    // A call that found no spare has pandas only if it was forked.
    let is_loaded = || run(&lambdas, "result = 'pandas' in sys.modules");
    if !is_gvisor() {
        assert!(
            futures_util::future::join_all((0..4).map(|_| is_loaded()))
                .await
                .iter()
                .all(|outcome| outcome.text() == "true")
        );
    }
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn the_code_has_no_capabilities() {
    let code = "open('file', 'w').close(); os.chmod('file', 0); open('file')";
    test_support::assert_says(
        run(&crate::lambdas().await, code).await.text(),
        &["PermissionError"],
    );
}
