//! Mounted servers are followed.

use test_support::assert_says;

use crate::watching::eventually;
use crate::{Folder, call};

/// It has a tool for each word of the file `names`, and says that its list has changed at each call.
const SERVER: &str = r#"
import json, os, sys
if not os.path.exists("names"): sys.exit()
def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
for request in map(json.loads, sys.stdin):
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in open("names").read().split()]
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {"listChanged": True}}, "serverInfo": {"name": "a", "version": "1"}},
        "tools/list": {"tools": tools},
        "tools/call": {"content": [{"type": "text", "text": "done"}]},
    }.get(request["method"])
    if request["method"] == "tools/call": send(method="notifications/tools/list_changed")
    if "id" in request: send(id=request["id"], **({"result": result} if result else {"error": {"code": -32601, "message": "no"}}))
"#;
const MOUNT: &str =
    "store = false\nmcp.late = { command = 'python3', args = ['server.txt'], prefix = '' }\n";

#[tokio::test]
async fn a_server_is_mounted_when_it_comes_up_and_its_list_is_followed_under_the_files_policies() {
    let folder = Folder::new(&format!("{MOUNT}policies.'drop*'.disabled = true"));
    folder.write("server.txt", SERVER);
    let project = folder.builder().open().await.unwrap();
    let server = project.mcp_server().unwrap();
    assert_says(&project.problems()[0], &["ended before it answered"]);

    folder.write("names", "first drop_one");
    eventually(async || server.registry().get("first").is_some()).await;
    assert!(project.problems().is_empty());
    folder.write("names", "second drop_one drop_all");
    call(&project, "first").await;
    eventually(async || server.registry().get("second").is_some()).await;
    for gone in ["first", "drop_all"] {
        assert_eq!(call(&project, gone).await, "unknown_tool");
    }
    project.close().await;
}

#[tokio::test]
async fn a_list_that_cannot_be_served_holds_up_nothing_else() {
    let folder = Folder::new(MOUNT);
    folder.write("server.txt", SERVER);
    folder.write("names", "first");
    let project = folder.builder().open().await.unwrap();
    folder.write("names", "first count");
    call(&project, "first").await;
    eventually(async || !project.problems().is_empty()).await;
    assert_says(&project.problems()[0], &["`count`"]);
    folder.configure(&format!("{MOUNT}policies.first.disabled = true"));
    eventually(async || call(&project, "first").await == "unknown_tool").await;
    assert_eq!(call(&project, "count").await, 1);
    project.close().await;
}
