//! `artifacts` and `tool`.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Map, Value, json};
use test_support::assert_error;
use tokio::sync::Barrier;
use toolwright::{Call, Caller, ErrorKind, Pinned, Policy, Registry, Tool, ToolError};

use crate::{arguments, builder, interpreter, lambdas, tool};

type Object = Map<String, Value>;

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn artifacts_are_the_callers_own() {
    let tools = Registry::builder()
        .tool(interpreter(&lambdas().await, "run").await)
        .build()
        .unwrap();
    let session = tools.session();
    let stranger = tools.session();
    let id = session
        .artifacts()
        .save("big.bin", "application/octet-stream", vec![7; 3 << 20])
        .await
        .unwrap()
        .id()
        .to_owned();
    let code = format!(
        "import artifacts as imported\nfrom artifacts import ArtifactError as Imported\n\
         path = imported.download('{id}', 'in/big.bin'); open('out.csv', 'w').write('a,b')\n\
         result = [os.path.getsize('in/big.bin'), path, os.path.basename(artifacts.download('{id}')), Imported is ArtifactError,\n\
         artifacts.save('out.csv'), artifacts.save('note', 'é', 'text/plain')]"
    );
    let outcome = session.call("run", arguments(&code)).await;
    let saved: Vec<_> = outcome
        .artifacts()
        .iter()
        .map(|artifact| (artifact.name(), artifact.media_type()))
        .collect();
    assert_eq!(
        saved,
        [("out.csv", "text/csv"), ("note", "text/plain")],
        "{}",
        outcome.text()
    );
    let ids = outcome
        .artifacts()
        .iter()
        .map(|artifact| artifact.id())
        .collect::<Vec<_>>();
    assert_eq!(
        outcome.to_value(),
        json!([
            3 << 20,
            "/tmp/in/big.bin",
            format!("{id}.bin"),
            true,
            ids[0],
            ids[1]
        ])
    );
    assert_eq!(session.artifacts().read(ids[0]).await.unwrap().1, b"a,b");
    assert_error(
        &stranger.call("run", arguments(&code)).await,
        ErrorKind::Failed,
        &["ArtifactError"],
    );
    assert_error(
        &session
            .call(
                "run",
                arguments("for n in range(101): artifacts.save('a', 'a')"),
            )
            .await,
        ErrorKind::Failed,
        &["100 artifacts"],
    );
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn only_granted_tools_are_called_and_secrets_stay_outside() {
    let lambdas = builder()
        .grant("run", ["lookup", "for_admins"])
        .grant("modest", ["lookup", "refund"])
        .start()
        .await
        .unwrap();
    let refunds = Arc::new(AtomicUsize::new(0));
    let counter = refunds.clone();
    let refund = Tool::from_fn("refund", "", move |_: Object, _| {
        std::future::ready(Ok(counter.fetch_add(1, SeqCst)))
    });
    let lookup =
        Tool::from_fn(
            "lookup",
            "Look up.",
            async |given: Object, call: Call| match given["id"].as_i64() {
                Some(0) => Err(ToolError::failed("there is no such order")),
                _ => Ok(json!([given, call.caller().id()])),
            },
        );
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}, "key": {"type": "string"}}});
    let lookup = lookup
        .with_input_schema(schema)
        .with_policy(Policy::new().pin("key", Pinned::secret("hunter22")));
    let modest = tool(
        &lambdas,
        "modest",
        "# tools: lookup, other\ndef process(): return [each['name'] for each in tool.list()]",
    )
    .await;
    let hidden = refund
        .clone()
        .with_name("for_admins")
        .with_policy(Policy::new().roles(["admin"]));
    let tools = Registry::builder()
        .tools([
            refund,
            hidden,
            lookup,
            modest,
            interpreter(&lambdas, "run").await,
        ])
        .build()
        .unwrap();
    let session = tools.session_for(Caller::new("clerk"));
    let run = async |code: &str| session.call("run", arguments(code)).await;

    assert_eq!(
        run("result = tool.lookup(id='7')").await.to_value(),
        json!([{"id": 7, "key": "****"}, "clerk"])
    );
    let listed = json!([{"name": "lookup", "description": "Look up.", "input_schema": {"type": "object", "properties": {"id": {"type": "integer"}}}}]);
    assert_eq!(
        run("import tool; result = tool.list()").await.to_value(),
        listed
    );
    assert_eq!(
        session.call("modest", "{}").await.to_value(),
        json!(["lookup"])
    );
    assert!(!tools.get("modest").unwrap().spec().is_read_only());
    let cases = [
        ("tool.lookup(id=0)", "failed"),
        ("tool.lookup(id=1, key='mine')", "invalid_arguments"),
        ("tool.refund()", "denied"),
        ("tool['functions.refund']()", "denied"),
        ("tool.for_admins()", "denied"),
        ("tool.run(code='')", "denied"),
    ];
    for (code, kind) in cases {
        assert_eq!(
            run(&format!(
                "try: {code}\nexcept tool.ToolError as error: result = error.kind"
            ))
            .await
            .text(),
            kind,
            "{code}"
        );
    }
    assert_eq!(refunds.load(SeqCst), 0);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn calls_are_limited_in_concurrency_count_and_depth() {
    let lambdas = builder()
        .concurrency(1)
        .grant("run", ["meet", "count", "down"])
        .grant("down", ["down"])
        .start()
        .await
        .unwrap();
    let barrier = Arc::new(Barrier::new(8));
    let counts = Arc::new([0, 0, 0].map(AtomicUsize::new));
    let for_meeting = counts.clone();
    let for_counting = counts.clone();
    let meet = Tool::from_fn("meet", "", move |given: Object, _| {
        let barrier = barrier.clone();
        let counts = for_meeting.clone();
        async move {
            let [running, most, _] = &*counts;
            most.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
            barrier.wait().await;
            running.fetch_sub(1, SeqCst);
            Ok(given["text"].as_str().map(str::to_owned))
        }
    });
    let count = Tool::from_fn("count", "", move |_: Object, _| {
        std::future::ready(Ok(for_counting[2].fetch_add(1, SeqCst)))
    });
    let down = "def process(n: int):\n  try: return tool.down(n=n + 1)\n  except tool.ToolError as error: return f'{n}: {error}'";
    let tools = Registry::builder()
        .tools([
            meet,
            count,
            tool(&lambdas, "down", down).await,
            interpreter(&lambdas, "run").await,
        ])
        .build()
        .unwrap();
    let run = async |code: &str| tools.call("run", arguments(code)).await;

    let many = "calls = [tool.meet.submit(text=str(n % 10) * 200_000) for n in range(24)]\nresult = ''.join(call.result()[0] for call in calls)";
    assert_eq!(
        (run(many).await.text(), counts[1].load(SeqCst)),
        ("012345678901234567890123", 8)
    );
    assert!(!run("tool.count.submit()").await.is_error());
    assert_error(
        &run("for _ in range(1001): tool.count()").await,
        ErrorKind::Failed,
        &["1000 calls"],
    );
    assert_eq!(counts[2].load(SeqCst), 1_001);
    assert_eq!(
        run("result = tool.down(n=1)").await.text(),
        "3: a lambda that is 3 calls deep can call no further tool"
    );
}
