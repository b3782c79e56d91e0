//! A port of the server's own.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream, ToSocketAddrs, lookup_host};
use tokio::task::JoinSet;
use toolwright::Caller;

use super::{HttpService, PATH};
use crate::server::lifecycle::Phase;
use crate::{Error, ErrorKind, Server};

/// A connection is closed when it has been this long without the head of a request.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
const LAST_WRITES: Duration = Duration::from_secs(3);

impl Server {
    /// Takes a port, such as `127.0.0.1:8000`, to serve streamable HTTP at `/mcp`, beside `/health`, `/ready` and `/metrics`.
    ///
    /// An address other than loopback is refused, unless the server has [tokens](Self::with_token) or OAuth. There is
    /// no TLS, so put a proxy in front of such a server.
    ///
    /// # Errors
    ///
    /// The address is invalid or cannot be bound, or it is beyond loopback and the server has no authentication.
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

    /// Serves until the server's [`shutdown`](Server::shutdown) is over. Dropping the future cancels the running calls at once.
    ///
    /// # Errors
    ///
    /// The listening socket fails.
    pub async fn serve(self) -> Result<(), Error> {
        let caller = self.server.caller.clone().unwrap_or_else(Caller::local);
        let server = self
            .server
            .with_caller(caller)
            .with_allowed_host(self.address.to_string());
        let service = HttpService::new(server, true);
        let lifecycle = service.0.service.lifecycle.clone();
        let _stops = lifecycle.stop_on_drop();
        let mut connections = JoinSet::new();
        let mut leaving = pin!(lifecycle.reaches(Phase::Leaving));
        loop {
            tokio::select! {
                accepted = self.socket.accept() => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(serve_connection(stream, service.clone()))),
                    Err(cause) if cause.kind() == io::ErrorKind::ConnectionAborted => {}
                    Err(cause) => {
                        tracing::warn!(target: "toolwright", "a connection cannot be accepted: {cause}");
                        tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                    }
                },
                Some(_) = connections.join_next() => {}
                () = &mut leaving => break,
            }
        }
        // The system has accepted these already, and would reset them. A later one is refused, and a proxy sends it elsewhere.
        if let Ok(socket) = self.socket.into_std() {
            while let Ok((stream, _)) = socket.accept() {
                if let Ok(stream) = stream
                    .set_nonblocking(true)
                    .and_then(|()| TcpStream::from_std(stream))
                {
                    connections.spawn(serve_connection(stream, service.clone()));
                }
            }
        }
        lifecycle.reaches(Phase::Stopped).await;
        drop(tokio::time::timeout(LAST_WRITES, connections.join_all()).await);
        Ok(())
    }
}

async fn serve_connection(stream: TcpStream, service: HttpService) {
    // An event stream's small writes would each wait 40 ms for the last one's acknowledgement.
    drop(stream.set_nodelay(true));
    let lifecycle = service.0.service.lifecycle.clone();
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(LONGEST_SILENCE)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(service));
    let mut connection = pin!(connection);
    tokio::select! {
        _ = connection.as_mut() => return,
        () = lifecycle.reaches(Phase::Draining) => connection.as_mut().graceful_shutdown(),
    }
    drop(connection.await);
}
