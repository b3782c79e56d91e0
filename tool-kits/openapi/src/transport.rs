//! Takes one request to a server, or to a service in this process.

use std::convert::Infallible;
use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use bytes::{Buf, BufMut, Bytes};
use http::{Request, Response};
use http_body::{Body, Frame, SizeHint};
use http_body_util::{BodyExt, Full};
use toolwright::BoxFuture;
use toolwright_common::{BoxError, http_client, with_causes};
use tower_service::Service;

/// The body of a request to a [service](crate::OpenApi::with_service).
#[derive(Debug)]
pub struct RequestBody(Full<Bytes>);

impl Body for RequestBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Pin::new(&mut self.0).poll_frame(context)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

/// No text of it quotes the URL, which may hold a key.
#[derive(Debug)]
pub(crate) enum Failure {
    NotSent(String),
    /// The request may have had its effect.
    Broken(String),
    /// The reply is over this many bytes.
    TooLarge(usize),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent(cause) | Self::Broken(cause) => f.write_str(cause),
            Self::TooLarge(most) => write!(f, "the reply is over {most} bytes"),
        }
    }
}

impl std::error::Error for Failure {}

type Exchanged = Result<Response<Vec<u8>>, Failure>;

#[derive(Clone)]
pub(crate) enum Transport {
    /// The client is made on first use, since it loads certificates.
    Network(Arc<OnceLock<reqwest::Client>>),
    InProcess(Arc<dyn Fn(Request<Bytes>, usize) -> BoxFuture<'static, Exchanged> + Send + Sync>),
}

impl Default for Transport {
    fn default() -> Self {
        Self::Network(Arc::default())
    }
}

impl Transport {
    pub(crate) fn of_service<S, B>(service: S) -> Self
    where
        S: Service<
                Request<RequestBody>,
                Response = Response<B>,
                Error: Into<BoxError>,
                Future: Send,
            > + Clone
            + Send
            + Sync
            + 'static,
        B: Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
    {
        Self::InProcess(Arc::new(move |request, most_bytes| {
            let mut service = service.clone();
            Box::pin(async move {
                poll_fn(|context| service.poll_ready(context))
                    .await
                    .map_err(|cause| Failure::NotSent(cause.into().to_string()))?;
                let response = service
                    .call(request.map(|bytes| RequestBody(Full::new(bytes))))
                    .await
                    .map_err(|cause| Failure::Broken(cause.into().to_string()))?;
                whole(response, most_bytes, |cause| cause.into().to_string()).await
            })
        }))
    }

    pub(crate) fn is_in_process(&self) -> bool {
        matches!(self, Self::InProcess(_))
    }

    /// It follows no redirect.
    pub(crate) async fn send(&self, request: Request<Bytes>, most_bytes: usize) -> Exchanged {
        let made = match self {
            Self::InProcess(service) => return service(request, most_bytes).await,
            Self::Network(made) => made,
        };
        let client = match made.get() {
            Some(client) => client,
            None => {
                let client = client().map_err(|cause| Failure::NotSent(with_causes(&*cause)))?;
                made.get_or_init(|| client)
            }
        };
        let described = |cause: reqwest::Error| with_causes(&cause.without_url());
        let request = request
            .try_into()
            .map_err(|cause| Failure::NotSent(described(cause)))?;
        match client.execute(request).await {
            Ok(response) => whole(response.into(), most_bytes, described).await,
            Err(cause) if cause.is_connect() || cause.is_builder() => {
                Err(Failure::NotSent(described(cause)))
            }
            Err(cause) => Err(Failure::Broken(described(cause))),
        }
    }
}

fn client() -> Result<reqwest::Client, BoxError> {
    // GitHub refuses a request without one.
    let agent = concat!("toolwright/", env!("CARGO_PKG_VERSION"));
    Ok(http_client::builder()?
        .redirect(reqwest::redirect::Policy::none())
        .user_agent(agent)
        .build()?)
}

async fn whole<B: Body>(
    response: Response<B>,
    most_bytes: usize,
    described: impl Fn(B::Error) -> String,
) -> Exchanged {
    let (head, body) = response.into_parts();
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    loop {
        match body.frame().await.map(|frame| frame.map(Frame::into_data)) {
            None => return Ok(Response::from_parts(head, bytes)),
            Some(Err(cause)) => return Err(Failure::Broken(described(cause))),
            Some(Ok(Ok(data))) if bytes.len() + data.remaining() > most_bytes => {
                return Err(Failure::TooLarge(most_bytes));
            }
            Some(Ok(Ok(data))) => bytes.put(data),
            Some(Ok(Err(_trailers))) => {}
        }
        // A service's stream may never end and never wait, and the call's timeout must still come.
        tokio::task::coop::consume_budget().await;
    }
}
