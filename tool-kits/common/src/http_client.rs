//! The HTTP client of every kit. Its errors never quote the URL, which may hold a key.

use std::sync::OnceLock;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, RequestBuilder, Response};

use crate::{BoxError, retry};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const RETRIES: u32 = 2;

/// It follows no redirect, which could take a key elsewhere. It is made on first use, so that one which is never
/// used never loads certificates.
#[derive(Default)]
pub struct Client(OnceLock<reqwest::Client>);

/// A request with a JSON body.
pub struct Post<'a> {
    /// Where it goes.
    pub url: &'a str,
    /// The bearer token.
    pub token: Option<&'a str>,
    /// The JSON.
    pub body: String,
    /// For each attempt, the reply's body included.
    pub timeout: Duration,
    /// The largest reply that is read.
    pub most_bytes: usize,
    /// Whether it does no harm if the server gets it twice. If not, only a 429, which did no work, is retried.
    pub is_repeatable: bool,
}

/// A whole reply, of any status.
pub struct Reply {
    /// Its status.
    pub status: u16,
    /// Its body.
    pub body: Vec<u8>,
    /// The wait that it asks for.
    pub retry_after: Option<Duration>,
}

impl Reply {
    /// What to add to an error's message, if the server asked for a wait.
    pub fn advice(&self) -> String {
        self.retry_after
            .map(|wait| format!("; try again in {wait:.0?}"))
            .unwrap_or_default()
    }
}

impl Client {
    /// Sends a request once, and gives the reply as soon as its head is in. The caller retries by the rules of [`retry`].
    pub async fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<http::Response<Body>, BoxError> {
        let request = request.try_into().map_err(without_url)?;
        let mut reply = self.get()?.execute(request).await.map_err(without_url)?;
        let status = reply.status();
        let headers = std::mem::take(reply.headers_mut());
        let mut response = http::Response::new(Body(reply));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        Ok(response)
    }

    /// Sends it, with retries.
    pub async fn post(&self, post: Post<'_>) -> Result<Reply, BoxError> {
        let client = self.get()?;
        let request = || {
            let request = client
                .post(post.url)
                .header(CONTENT_TYPE, "application/json")
                .timeout(post.timeout)
                .body(post.body.clone());
            match post.token {
                Some(token) => request.bearer_auth(token),
                None => request,
            }
        };
        with_retries(request, post.most_bytes, post.is_repeatable).await
    }

    /// A failure is not remembered, since the process may only have been short of file descriptors.
    fn get(&self) -> Result<&reqwest::Client, BoxError> {
        if let Some(client) = self.0.get() {
            return Ok(client);
        }
        let client = builder()?.redirect(Policy::none()).build()?;
        Ok(self.0.get_or_init(|| client))
    }
}

/// Fetches a public file, with retries. No key is sent, so redirects are followed.
pub async fn download(
    url: &str,
    most_bytes: usize,
    longest_silence: Duration,
) -> Result<Vec<u8>, BoxError> {
    let client = builder()?.read_timeout(longest_silence).build()?;
    let reply = with_retries(|| client.get(url), most_bytes, true).await?;
    match reply.status {
        200 => Ok(reply.body),
        status => Err(format!("HTTP {status}{}", reply.advice()).into()),
    }
}

/// Without a provider, reqwest would panic.
fn require_crypto_provider() -> Result<(), BoxError> {
    if cfg!(feature = "aws-lc") || rustls::crypto::CryptoProvider::get_default().is_some() {
        return Ok(());
    }
    Err(crate::NO_CRYPTO_PROVIDER.into())
}

/// For a kit that needs a client with settings of its own.
pub fn builder() -> Result<ClientBuilder, BoxError> {
    require_crypto_provider()?;
    Ok(reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT))
}

async fn with_retries(
    request: impl Fn() -> RequestBuilder,
    most_bytes: usize,
    is_repeatable: bool,
) -> Result<Reply, BoxError> {
    let mut retries = 0;
    loop {
        let result = fetch(request(), most_bytes).await;
        let (is_worth_retrying, asked) = match &result {
            Ok(reply) if reply.status == 429 => (true, reply.retry_after),
            Ok(reply) => (
                is_repeatable && retry::is_transient(reply.status),
                reply.retry_after,
            ),
            Err(error) => (is_repeatable && is_lost_connection(error), None),
        };
        match retry::wait(asked, retries) {
            Some(wait) if is_worth_retrying && retries < RETRIES => tokio::time::sleep(wait).await,
            _ => return result,
        }
        retries += 1;
    }
}

fn is_lost_connection(error: &BoxError) -> bool {
    error
        .downcast_ref::<reqwest::Error>()
        .is_some_and(|error| !error.is_timeout() && !error.is_builder())
}

async fn fetch(request: RequestBuilder, most_bytes: usize) -> Result<Reply, BoxError> {
    let response = request.send().await.map_err(without_url)?;
    let mut reply = Reply {
        status: response.status().as_u16(),
        body: Vec::new(),
        retry_after: retry::retry_after(response.headers()),
    };
    let mut body = Body(response);
    while let Some(chunk) = body.chunk().await? {
        reply.body.extend(chunk);
        if reply.body.len() > most_bytes {
            return Err(format!("the reply is over {} MiB", most_bytes >> 20).into());
        }
    }
    Ok(reply)
}

/// The body of a reply, as it arrives.
pub struct Body(Response);

impl Body {
    /// The next bytes, or `None` at the end.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, BoxError> {
        Ok(self.0.chunk().await.map_err(without_url)?.map(Vec::from))
    }
}

fn without_url(error: reqwest::Error) -> BoxError {
    error.without_url().into()
}
