//! Mounts a server that is written with the official Python SDK. `MCP_PYTHON` is a Python that has it.

use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use test_support::{assert_error, registry};
use toolwright::{ErrorKind, Event, Part, Request};
use toolwright_mcp::{Mount, Remote};

fn server() -> Command {
    let mut command = Command::new(std::env::var("MCP_PYTHON").unwrap());
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp/server.py"));
    command
}

async fn use_tools(mount: Mount) {
    let session = registry(mount).session();
    let bill = session
        .call(
            "shop_bill_total",
            r#"{"lines": {"price": "4", "count": 3}}"#,
        )
        .await;
    assert_eq!(
        (bill.to_value(), bill.repairs().len()),
        (json!({"total": 12}), 2)
    );
    assert_error(
        &session.call("shop_bill_total", r#"{"lines": []}"#).await,
        ErrorKind::Failed,
        &["the bill is empty"],
    );
    assert_error(
        &session.call("shop_bill_total", r#"{"lines": [{}]}"#).await,
        ErrorKind::InvalidArguments,
        &["price"],
    );

    let events = Arc::new(Mutex::new(Vec::new()));
    let sink = events.clone();
    let picture = session
        .send(
            Request::new("shop_photograph", "")
                .with_events(move |event| sink.lock().unwrap().push(event)),
        )
        .await;
    assert_eq!(picture.parts(), [Part::image("image/png", *b"picture")]);
    assert!(
        matches!(&events.lock().unwrap()[..], [Event::Progress { progress, .. }] if progress.message() == Some("focusing"))
    );
}

#[tokio::test]
#[ignore = "needs the Python SDK: scripts/test mcp"]
async fn over_stdio() {
    use_tools(Remote::stdio(server()).mount("shop_").await.unwrap()).await;
}

#[tokio::test]
#[ignore = "needs the Python SDK: scripts/test mcp"]
async fn over_http() {
    let address = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let mut child = tokio::process::Command::from(server())
        .arg(address.port().to_string())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    while tokio::net::TcpStream::connect(address).await.is_err() {
        assert_eq!(child.try_wait().unwrap(), None);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    use_tools(
        Remote::http(format!("http://{address}/mcp"))
            .mount("shop_")
            .await
            .unwrap(),
    )
    .await;
}
