use std::io;
use std::net::SocketAddr;

use axum::serve::ListenerExt;
use rmcp::transport::StreamableHttpServerConfig;
use tokio::net::{TcpListener, ToSocketAddrs, lookup_host};
use toolwright::Caller;

use super::Server;
use crate::{Error, ErrorKind};

const PATH: &str = "/mcp";

impl Server {
    /// Takes a port, such as `127.0.0.1:8000`, to serve streamable HTTP at `/mcp`.
    ///
    /// An address other than loopback is refused, unless the server has [tokens](Self::with_token). There is
    /// no TLS, so put a proxy in front of such a server.
    pub async fn bind(self, address: impl ToSocketAddrs) -> Result<HttpListener, Error> {
        let unreadable = |cause: io::Error| {
            let message =
                format!("the address cannot be read ({cause}); write one such as 127.0.0.1:8000");
            Error::new(ErrorKind::Address, message).with_source(cause)
        };
        let addresses: Vec<_> = lookup_host(address).await.map_err(unreadable)?.collect();
        if let Some(open) = addresses
            .iter()
            .find(|address| !address.ip().is_loopback() && !self.access.needs_token())
        {
            return Err(Error::new(
                ErrorKind::Address,
                format!(
                    "anyone who can reach {open} could call the tools; give each caller a token, or listen on 127.0.0.1"
                ),
            ));
        }
        let taken = |cause: io::Error| {
            let message = format!("cannot listen there ({cause}); choose another port");
            Error::new(ErrorKind::Address, message).with_source(cause)
        };
        let socket = TcpListener::bind(&addresses[..]).await.map_err(taken)?;
        Ok(HttpListener {
            address: socket.local_addr().map_err(taken)?,
            socket,
            server: self,
        })
    }
}

/// A [`Server`] that has its port, and answers once [`serve`](Self::serve) is awaited.
#[derive(Debug)]
pub struct HttpListener {
    server: Server,
    socket: TcpListener,
    address: SocketAddr,
}

impl HttpListener {
    /// The URL to give a client.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.address)
    }

    /// Serves until the future is dropped, which ends every session and cancels its calls.
    pub async fn serve(self) -> Result<(), Error> {
        let config = StreamableHttpServerConfig::default();
        let caller = self.server.caller.clone();
        let _ends_sessions = config.cancellation_token.clone().drop_guard();
        let server = self
            .server
            .with_caller(caller.unwrap_or_else(Caller::local));
        let service = server
            .with_allowed_host(self.address.to_string())
            .service_with(config);
        // An event stream's small writes would each wait 40 ms for the last one's acknowledgement.
        let socket = self.socket.tap_io(|stream| drop(stream.set_nodelay(true)));
        let served = axum::serve(socket, axum::Router::new().nest_service(PATH, service)).await;
        served.map_err(|cause| {
            Error::new(ErrorKind::Connection, format!("the server failed: {cause}"))
                .with_source(cause)
        })
    }
}
