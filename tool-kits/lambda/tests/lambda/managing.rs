//! Testing code, and keeping it in a folder.

use serde_json::{Map, Value, json};
use toolwright::{Call, Caller, Registry, Tool};
use toolwright_lambda::{ErrorKind, Folder, Trial};

use crate::{builder, lambdas};

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_test_reports_on_unsaved_code() {
    let lambdas = builder().grant("draft", ["whoami"]).start().await.unwrap();
    let code = "# tools: whoami, refund\ndef process(id: str) -> list[int]:\n  print('hello')\n  held = b'x' * (50 << 20)\n  \
        try: artifacts.download(id)\n  except ArtifactError: return [1, tool.whoami(), artifacts.save('a', 'b')]";
    let whoami = Tool::from_fn("whoami", "", async |_: Map<String, Value>, call: Call| {
        Ok(call.caller().id().to_owned())
    });
    let tools = Registry::builder().tool(whoami).build().unwrap();
    let caller = Caller::new("clerk");
    let artifacts = tools.session_for(caller.clone()).artifacts();
    let id = artifacts
        .save("real", "text/plain", "x")
        .await
        .unwrap()
        .id()
        .to_owned();
    let report = lambdas
        .test(
            "draft",
            code,
            Trial::new()
                .with_arguments(json!({"id": id}))
                .with_registry(tools)
                .with_caller(caller),
        )
        .await;
    assert!(
        report.peak_memory().unwrap() > 50 << 20 && !report.latency().unwrap().is_zero(),
        "{report:?}"
    );
    let report = json!(report);
    assert_eq!(
        (&report["error"], &report["output_schema"]),
        (
            &Value::Null,
            &json!({"type": "array", "items": {"type": "integer"}})
        )
    );
    assert_eq!(
        (
            &report["execution"]["output"],
            &report["execution"]["printed"]
        ),
        (&json!([1, "clerk", "art_test"]), &json!("hello\n"))
    );
    let warnings = report["warnings"].to_string();
    assert!(
        warnings.contains("asks for `refund`") && warnings.contains("result[1]"),
        "{warnings}"
    );
    assert_eq!(artifacts.list().await.unwrap().len(), 1);
}

#[tokio::test]
#[ignore = "needs a sandbox: scripts/test lambda"]
async fn a_folder_is_changed_safely_and_followed() {
    let root = tempfile::tempdir().unwrap();
    let path = root.path().join("tools");
    let version = |n: u8| format!("#!/usr/bin/env python\ndef process(): return {n}\n");
    let mut folder = Folder::new(&lambdas().await, &path);
    folder.create("one", &version(1)).await.unwrap();
    let refusals = [
        folder.create("one", &version(2)).await,
        folder.update("one", &version(9), &version(2)).await,
        folder.update("one", &version(1), "def process(:").await,
        folder.create("../outside", &version(1)).await,
        folder.delete("absent"),
    ];
    let kinds = [
        ErrorKind::Conflict,
        ErrorKind::Conflict,
        ErrorKind::Code,
        ErrorKind::Code,
        ErrorKind::File,
    ];
    assert_eq!(
        (
            refusals.map(|refusal| refusal.unwrap_err().kind()),
            folder.read("one").unwrap()
        ),
        (kinds, version(1))
    );

    std::fs::write(path.join("broken.py"), "\nnot python").unwrap();
    let first = folder
        .sync(&Registry::builder().build().unwrap())
        .await
        .unwrap();
    assert_eq!(
        (first.call("one", "{}").await.text(), first.tools().len()),
        ("1", 1)
    );
    assert_eq!(
        folder
            .problems()
            .map(|problem| problem.line())
            .collect::<Vec<_>>(),
        [Some(2)]
    );
    assert!(folder.sync(&first).await.unwrap() == first);

    folder
        .update("one", &version(1), &version(2))
        .await
        .unwrap();
    let second = folder.sync(&first).await.unwrap();
    assert_eq!(
        (
            first.call("one", "{}").await.text(),
            second.call("one", "{}").await.text()
        ),
        ("1", "2")
    );
    folder.set_enabled("one", false).unwrap();
    let third = folder.sync(&second).await.unwrap();
    folder.set_enabled("one", true).unwrap();
    let fourth = folder.sync(&third).await.unwrap();
    assert_eq!(
        (
            third.tools().len(),
            fourth.tools().len(),
            folder.read("one").unwrap()
        ),
        (0, 1, version(2))
    );
    folder.delete("one").and(folder.delete("broken")).unwrap();
    assert_eq!(
        (
            folder.sync(&fourth).await.unwrap().tools().len(),
            folder.problems().count(),
            path.read_dir().unwrap().count()
        ),
        (0, 0, 0)
    );
}
