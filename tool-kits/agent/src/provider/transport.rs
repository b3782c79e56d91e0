use std::error::Error;
use std::future::ready;

use crate::BoxFuture;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

/// An HTTP client. Retries, timeouts and limits on size are the [`Provider`](crate::Provider)'s work.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request, and gives the reply once its head is in, whatever its status. It should follow
    /// no redirect, which could take the key elsewhere.
    fn send(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> BoxFuture<'_, Result<http::Response<Box<dyn Body>>, Failure>>;
}

/// The body of a reply, as it arrives. A `Vec<u8>` is one that is all there.
pub trait Body: Send {
    /// The next bytes, or `None` at the end.
    fn next_chunk(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>, Failure>>;
}

impl Body for Vec<u8> {
    fn next_chunk(&mut self) -> BoxFuture<'_, Result<Option<Vec<u8>>, Failure>> {
        Box::pin(ready(Ok(
            Some(std::mem::take(self)).filter(|bytes| !bytes.is_empty())
        )))
    }
}
