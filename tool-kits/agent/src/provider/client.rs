//! The built-in transport.

use toolwright_common::http_client;

use super::transport::Failure;
use super::{Body, Transport};
use crate::BoxFuture;

/// The trait is not implemented for the shared client itself, which must stay out of the API.
#[derive(Default)]
pub(super) struct Client(http_client::Client);

impl Transport for Client {
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>> {
        Box::pin(async move {
            let response = self.0.send(request).await?;
            Ok(response.map(|body| Box::new(Streamed(body)) as Box<dyn Body>))
        })
    }
}

struct Streamed(http_client::Body);

impl Body for Streamed {
    fn next_chunk(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>, Failure>> {
        Box::pin(self.0.chunk())
    }
}
