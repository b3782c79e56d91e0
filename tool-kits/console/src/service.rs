//! The console as a tower service, and on a port of its own.

use std::convert::Infallible;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::task::{Context, Poll};

use axum::Router;
use axum::body::Bytes;
use axum::middleware::from_fn_with_state;
use axum::serve::ListenerExt;
use http::{Request, Response};
use tokio::net::{TcpListener, ToSocketAddrs};

use crate::api::{self, App};
use crate::{BoxFuture, Console, Error, ErrorKind, access, assets};

impl Console {
    /// The console as a tower service, for a router of your own: `.nest_service("/console", console.http_service())`.
    ///
    /// Take its [`token`](Self::token) first, and send the person to `/console/#token=TOKEN`.
    pub fn http_service(self) -> HttpService {
        HttpService(router(App::new(self)))
    }

    /// Binds an address, such as `127.0.0.1:7676`. There is no TLS, so beyond loopback put a proxy in front.
    ///
    /// # Errors
    ///
    /// The address is invalid, or cannot be bound.
    pub async fn bind(self, address: impl ToSocketAddrs) -> Result<HttpListener, Error> {
        let unusable = |cause: std::io::Error| {
            let message = format!(
                "cannot listen there ({cause}); choose a free address such as 127.0.0.1:7676"
            );
            Error::new(ErrorKind::Address, message).with_source(cause)
        };
        let socket = TcpListener::bind(address).await.map_err(unusable)?;
        let mut address = socket.local_addr().map_err(unusable)?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Ok(HttpListener {
            console: self.with_allowed_host(address.to_string()),
            socket,
            address,
        })
    }
}

fn router(app: App) -> Router {
    let api = api::router(&app).layer(from_fn_with_state(app.clone(), access::guard_api));
    let all = assets::router()
        .nest(api::PREFIX, api)
        .layer(from_fn_with_state(app.clone(), access::guard_host));
    all.with_state(app)
}

/// A [`Console`] that has its port, and answers once [`serve`](Self::serve) is awaited.
#[derive(Debug)]
pub struct HttpListener {
    console: Console,
    socket: TcpListener,
    address: SocketAddr,
}

impl HttpListener {
    /// The link to open. It holds the token, so show it to the person and keep it out of logs.
    pub fn url(&self) -> String {
        format!("http://{}/#token={}", self.address, self.console.token())
    }

    /// Serves until the future is dropped, which cancels the calls that are running.
    ///
    /// # Errors
    ///
    /// The listening socket fails.
    pub async fn serve(self) -> Result<(), Error> {
        // A stream's small writes would each wait 40 ms for the last one's acknowledgement.
        let socket = self.socket.tap_io(|stream| drop(stream.set_nodelay(true)));
        let app = App::new(self.console);
        let _cancels_runs = app.cancel_runs_on_drop();
        axum::serve(socket, router(app)).await.map_err(|cause| {
            Error::new(
                ErrorKind::Connection,
                format!("the console failed: {cause}"),
            )
            .with_source(cause)
        })
    }
}

/// A [`Console`] as a tower service, from [`Console::http_service`].
#[derive(Clone)]
pub struct HttpService(Router);

impl<B> tower_service::Service<Request<B>> for HttpService
where
    B: http_body::Body<Data = Bytes, Error: Into<Box<dyn std::error::Error + Send + Sync>>>
        + Send
        + 'static,
{
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let response = self.0.call(request);
        Box::pin(async move { Ok(response.await?.map(HttpBody)) })
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpService").finish_non_exhaustive()
    }
}

toolwright_common::define_http_body!();
