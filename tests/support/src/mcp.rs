use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines};
use toolwright_mcp::Server;

pub const HANDSHAKE: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

pub fn initialize(version: &str) -> Value {
    json!({"protocolVersion": version, "capabilities": {"elicitation": {}}, "clientInfo": {"name": "test", "version": "1"}})
}

pub fn request(version: &str, id: u32, method: &str, mut params: Value) -> Value {
    if version == STATELESS {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(version);
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {}});
    }
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// The same stateless request, from a client that has tasks.
pub fn with_tasks(mut request: Value) -> Value {
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"] =
        json!({"io.modelcontextprotocol/tasks": {}});
    request
}

pub fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("no text in {reply}"))
}

/// The arguments that name the context which this reply's call has provided. A session needs none.
pub fn context_of(reply: &Value) -> Value {
    let remark = reply["result"]["content"][1]["text"]
        .as_str()
        .unwrap_or_default();
    serde_json::from_str(&format!(
        "{{{}}}",
        remark.split('`').nth(1).unwrap_or_default()
    ))
    .unwrap()
}

/// A client that writes and reads the protocol's lines itself.
pub struct Wire {
    version: &'static str,
    sent: u32,
    has_tasks: bool,
    input: Box<dyn AsyncWrite + Unpin>,
    output: Lines<BufReader<Box<dyn AsyncRead + Unpin>>>,
}

impl Wire {
    pub async fn to(server: Server, version: &'static str) -> Self {
        let (input, server_input) = tokio::io::duplex(1 << 16);
        let (output, server_output) = tokio::io::duplex(1 << 16);
        tokio::spawn(server.serve_streams(server_input, server_output));
        Self::over(Box::new(input), Box::new(output), version).await
    }

    pub async fn over(
        input: Box<dyn AsyncWrite + Unpin>,
        output: Box<dyn AsyncRead + Unpin>,
        version: &'static str,
    ) -> Self {
        let mut wire = Self {
            version,
            sent: 0,
            has_tasks: false,
            input,
            output: BufReader::new(output).lines(),
        };
        if version != STATELESS {
            assert_eq!(
                wire.ask("initialize", initialize(version)).await["result"]["protocolVersion"],
                version
            );
            wire.notify("notifications/initialized", json!({})).await;
        }
        wire
    }

    pub fn with_tasks(self) -> Self {
        Self {
            has_tasks: true,
            ..self
        }
    }

    pub async fn write(&mut self, line: impl ToString) {
        self.input
            .write_all((line.to_string() + "\n").as_bytes())
            .await
            .unwrap();
    }

    pub async fn read(&mut self) -> Value {
        serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap()
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}))
            .await;
    }

    /// Gives the request's id.
    pub async fn send(&mut self, method: &str, params: Value) -> u32 {
        self.sent += 1;
        let message = request(self.version, self.sent, method, params);
        self.write(if self.has_tasks {
            with_tasks(message)
        } else {
            message
        })
        .await;
        self.sent
    }

    /// The next message must be the reply.
    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        let reply = self.read().await;
        assert_eq!(reply["id"], id, "{reply}");
        reply
    }

    pub async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
            .await
    }
}
