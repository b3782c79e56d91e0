//! The built-in transport.

use std::sync::OnceLock;
use std::time::Duration;

use super::transport::Failure;
use super::{Body, Transport};
use crate::BoxFuture;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// It is made on first use, so that a provider that is given another transport never loads certificates.
#[derive(Default)]
pub(super) struct Client(OnceLock<Result<reqwest::Client, String>>);

impl Transport for Client {
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>> {
        let build = || {
            let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
            builder
                .connect_timeout(CONNECT_TIMEOUT)
                .build()
                .map_err(|error| error.to_string())
        };
        Box::pin(async move {
            let client = self.0.get_or_init(build).clone()?;
            let mut reply = client
                .execute(request.try_into().map_err(failure)?)
                .await
                .map_err(failure)?;
            let status = reply.status();
            let headers = std::mem::take(reply.headers_mut());
            let mut response = http::Response::new(Box::new(Streamed(reply)) as Box<dyn Body>);
            (*response.status_mut(), *response.headers_mut()) = (status, headers);
            Ok(response)
        })
    }
}

struct Streamed(reqwest::Response);

impl Body for Streamed {
    fn next_chunk(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>, Failure>> {
        Box::pin(async move { Ok(self.0.chunk().await.map_err(failure)?.map(Vec::from)) })
    }
}

/// A URL may hold a password or a key.
fn failure(error: reqwest::Error) -> Failure {
    error.without_url().into()
}
