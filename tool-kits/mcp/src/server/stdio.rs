use std::fs::File;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use filedescriptor::{FileDescriptor, StdioDescriptor};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use super::handler::Handler;
use crate::{Error, ErrorKind, verbatim};

const NOTHING: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };

impl Server {
    /// Serves one client over standard input and output, until it closes them.
    ///
    /// The protocol has the two to itself for the rest of the process: whatever else is printed goes to
    /// standard error, and whatever else reads finds the input empty.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let taken = take_streams().map_err(|cause| {
            Error::new(
                ErrorKind::Connection,
                format!("standard input and output cannot be used: {cause}"),
            )
            .with_source(cause)
        });
        let (input, output) = taken?;
        self.serve_streams(reader(input), writer(output)).await
    }

    /// Serves one client over any two streams, with a message on each line, until it closes them.
    pub async fn serve_streams(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        let transport = AsyncRwTransport::new_server(
            input,
            Unpacking {
                output,
                waiting: Vec::new(),
                written: 0,
            },
        )
        .with_max_line_length(self.most_message_bytes());
        match Handler::new(Arc::new(self), None).serve(transport).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|cause| {
                Error::new(ErrorKind::Connection, format!("the server failed: {cause}"))
                    .with_source(cause)
            }),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            // rmcp's message would quote the request, with any secret in it.
            Err(_) => Err(Error::new(
                ErrorKind::Protocol,
                "the client did not begin as MCP demands, with `initialize` or with `_meta`",
            )),
        }
    }
}

/// Puts in place what results [carry](verbatim). rmcp hands over whole lines.
struct Unpacking<W> {
    output: W,
    waiting: Vec<u8>,
    written: usize,
}

impl<W: AsyncWrite + Unpin> Unpacking<W> {
    fn poll_waiting(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.written < self.waiting.len() {
            match ready!(
                Pin::new(&mut self.output).poll_write(context, &self.waiting[self.written..])
            )? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                count => self.written += count,
            }
        }
        self.waiting = Vec::new();
        self.written = 0;
        Poll::Ready(Ok(()))
    }
}

impl<W: AsyncWrite + Unpin> AsyncWrite for Unpacking<W> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        lines: &[u8],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_waiting(context))?;
        self.waiting = verbatim::unpack_lines(lines).into_owned();
        Poll::Ready(Ok(lines.len()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_waiting(context))?;
        Pin::new(&mut self.output).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_waiting(context))?;
        Pin::new(&mut self.output).poll_shutdown(context)
    }
}

fn take_streams() -> filedescriptor::Result<(File, File)> {
    let input = FileDescriptor::redirect_stdio(&File::open(NOTHING)?, StdioDescriptor::Stdin)?;
    let output = FileDescriptor::redirect_stdio(&io::stderr(), StdioDescriptor::Stdout)?;
    Ok((input.as_file()?, output.as_file()?))
}

/// A pipe is read in place. Anything else costs a trip to the blocking pool for each message.
fn reader(file: File) -> Box<dyn AsyncRead + Send + Unpin> {
    #[cfg(unix)]
    if let Ok(pipe) = file
        .try_clone()
        .and_then(tokio::net::unix::pipe::Receiver::from_file)
    {
        return Box::new(pipe);
    }
    Box::new(tokio::fs::File::from_std(file))
}

fn writer(file: File) -> Box<dyn AsyncWrite + Send + Unpin> {
    #[cfg(unix)]
    if let Ok(pipe) = file
        .try_clone()
        .and_then(tokio::net::unix::pipe::Sender::from_file)
    {
        return Box::new(pipe);
    }
    Box::new(tokio::fs::File::from_std(file))
}
