//! Each side serves one `async` tool, `add`, on tokio's default runtime. Over HTTP it first prints its URL.

use std::io::{BufRead, BufReader, BufWriter, Write, stdin, stdout};

use axum::serve::ListenerExt;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, ServiceExt, tool_handler, tool_router};
use serde::Deserialize;
use toolwright::Registry;
use toolwright_mcp::Server;

/// Add two numbers.
#[toolwright::tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
struct Add {
    a: i64,
    b: i64,
}

#[derive(Clone)]
struct Rmcp {
    router: std::sync::Arc<ToolRouter<Self>>,
}

#[tool_router]
impl Rmcp {
    /// Add two numbers.
    #[rmcp::tool]
    async fn add(&self, Parameters(Add { a, b }): Parameters<Add>) -> String {
        (a + b).to_string()
    }
}

#[tool_handler(router = self.router)]
impl ServerHandler for Rmcp {}

/// The floor. It is no MCP server: it answers every request as a call of `add`.
fn bare(request: &str) -> Option<String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Params {
        arguments: Add,
    }
    #[derive(Deserialize)]
    struct Request {
        id: u64,
        params: Params,
    }
    let Request {
        id,
        params: Params {
            arguments: Add { a, b },
        },
    } = serde_json::from_str(request).ok()?;
    Some(format!(
        r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":"{}"}}]}}}}"#,
        a + b
    ))
}

fn bare_loop() -> std::io::Result<()> {
    let mut input = BufReader::new(stdin());
    let mut output = BufWriter::new(stdout());
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        bare(&line)
            .map(|reply| writeln!(output, "{reply}"))
            .transpose()?;
        if input.buffer().is_empty() {
            output.flush()?;
        }
        line.clear();
    }
    Ok(())
}

async fn listen(app: axum::Router) -> std::io::Result<()> {
    let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/mcp", socket.local_addr()?);
    axum::serve(socket.tap_io(|stream| drop(stream.set_nodelay(true))), app).await
}

#[tokio::main]
pub async fn serve(side: &str) -> Result<(), Box<dyn std::error::Error>> {
    let ours = Server::new(Registry::discover()?);
    let theirs = Rmcp {
        router: Rmcp::tool_router().into(),
    };
    match side {
        "toolwright" => ours.serve_stdio().await?,
        "rmcp-pipes" => drop(
            theirs
                .serve(rmcp::transport::io::stdio_pipes())
                .await?
                .waiting()
                .await?,
        ),
        "rmcp" => drop(
            theirs
                .serve(rmcp::transport::stdio())
                .await?
                .waiting()
                .await?,
        ),
        "bare" => bare_loop()?,
        "toolwright-http" => {
            let listener = ours.bind("127.0.0.1:0").await?;
            println!("{}", listener.url());
            listener.serve().await?;
        }
        "rmcp-http" => {
            let config = StreamableHttpServerConfig::default().with_json_response(true);
            let service = StreamableHttpService::new(
                move || Ok(theirs.clone()),
                LocalSessionManager::default().into(),
                config,
            );
            listen(axum::Router::new().nest_service("/mcp", service)).await?;
        }
        _ => {
            listen(
                axum::Router::new().fallback(async |body: String| bare(&body).unwrap_or_default()),
            )
            .await?
        }
    }
    Ok(())
}
