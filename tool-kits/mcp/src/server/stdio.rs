//! Serves one client, with a message on each line.

use std::fs::File;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use filedescriptor::{FileDescriptor, StdioDescriptor};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use toolwright::{Caller, Cancellation};

use super::Server;
use super::board::Board;
use super::lifecycle::Phase;
use super::message::{self, Failure, Message, Request, Unreadable};
use super::news::News;
use super::service::{Client, Exchange, Outbox, Outgoing, Service};
use super::sessions::Conversation;
use crate::lines::{Line, Lines};
use crate::{Error, ErrorKind, lock};

const NOTHING: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
const MOST_WAITING_MESSAGES: usize = 256;
/// Past this, the client's next lines wait to be read. It is above every quota, so only a client that does not read reaches it.
const MOST_OPEN_REQUESTS: usize = 15_000;
/// For the calls that run when the input ends. A client that has closed it will soon kill the process.
const GRACE_AFTER_INPUT: Duration = Duration::from_secs(5);
const LAST_WRITES: Duration = Duration::from_secs(5);

impl Server {
    /// Serves one client over standard input and output, until it closes them.
    ///
    /// The protocol has the two to itself for the rest of the process: whatever else is printed goes to
    /// standard error, and whatever else reads finds the input empty.
    ///
    /// # Errors
    ///
    /// Standard input or output fails.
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
    ///
    /// # Errors
    ///
    /// One of the streams fails.
    pub async fn serve_streams(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        let caller = self.caller.clone().unwrap_or_else(Caller::local);
        let service = Arc::new(Service::new(self, Board::new(None)));
        let _stops = service.lifecycle.stop_on_drop();
        let (outbox, outgoing) = mpsc::channel(MOST_WAITING_MESSAGES);
        let connection = Connection {
            conversation: Conversation::new(String::new(), service.session_for(&caller)),
            service,
            caller,
            outbox,
            has_handshake: false,
            tasks: JoinSet::new(),
        };
        let mut writing = pin!(write_all(outgoing, output));
        let mut serving = pin!(connection.serve(input));
        tokio::select! {
            biased;
            () = &mut serving => drop(tokio::time::timeout(LAST_WRITES, writing).await),
            () = &mut writing => serving.await,
        }
        Ok(())
    }
}

/// It ends when nobody can send any more, or the client has gone.
async fn write_all(mut outgoing: mpsc::Receiver<Outgoing>, mut output: impl AsyncWrite + Unpin) {
    while let Some(Outgoing::Interim(mut line) | Outgoing::Reply(mut line, _)) =
        outgoing.recv().await
    {
        line.push('\n');
        if output.write_all(line.as_bytes()).await.is_err() || output.flush().await.is_err() {
            return;
        }
    }
}

struct Connection {
    service: Arc<Service>,
    caller: Caller,
    conversation: Arc<Conversation>,
    outbox: Outbox,
    has_handshake: bool,
    tasks: JoinSet<()>,
}

impl Connection {
    async fn serve(mut self, input: impl AsyncRead + Unpin) {
        let lifecycle = self.service.lifecycle.clone();
        tokio::select! {
            biased;
            () = self.read_all(input) => lifecycle.drain(Phase::Leaving, GRACE_AFTER_INPUT).await,
            () = lifecycle.reaches(Phase::Stopped) => {}
        }
        drop(tokio::time::timeout(LAST_WRITES, self.tasks.join_all()).await);
    }

    async fn read_all(&mut self, input: impl AsyncRead + Unpin) {
        let most_bytes = self.service.server.most_message_bytes();
        let mut lines = Lines::new(input, most_bytes);
        while let Some(Line { bytes, is_whole }) = lines.next().await {
            while self.tasks.try_join_next().is_some() {}
            if self.tasks.len() >= MOST_OPEN_REQUESTS {
                self.tasks.join_next().await;
            }
            if !is_whole {
                let failure = Failure::invalid_request(format!(
                    "the message is over {most_bytes} bytes; send less"
                ));
                self.refuse(&id_at_either_end(&bytes), failure).await;
            } else if !bytes.trim_ascii().is_empty() {
                self.take(&bytes).await;
            }
        }
    }

    async fn take(&mut self, line: &[u8]) {
        match Message::read(line) {
            Ok(Message::Request(request)) => self.start(request).await,
            Ok(Message::Cancellation(id)) => {
                if let Some(request) = lock(&self.conversation.requests).get(&id) {
                    request.cancel();
                }
            }
            Ok(Message::Answer { id, result }) => {
                drop(self.service.take_answer(&self.caller, &id, &result).await)
            }
            Ok(Message::Other) => {}
            Err(Unreadable { id, failure }) => self.refuse(&id, failure).await,
        }
    }

    async fn refuse(&self, id: &str, failure: Failure) {
        drop(
            self.outbox
                .send(Outgoing::Reply(message::response(id, &Err(failure)), None))
                .await,
        );
    }

    async fn start(&mut self, request: Box<Request>) {
        let is_handshake = request.method == "initialize";
        let is_in_session = !request.claims_no_session()
            && (self.has_handshake || is_handshake || request.method == "ping");
        let client = if is_in_session {
            Ok(Client::of_session(&self.conversation))
        } else {
            Client::of_request(&request)
        };
        let client = match client {
            Ok(client) => client,
            Err(failure) => return self.refuse(&request.id, failure).await,
        };
        let exchange = Box::new(Exchange {
            service: self.service.clone(),
            caller: self.caller.clone(),
            client,
            conversation: is_in_session.then(|| self.conversation.clone()),
            request,
            headers: Vec::new(),
            outbox: self.outbox.clone(),
            cancellation: Cancellation::new(),
        });
        let conversation = self.conversation.clone();
        if is_handshake && is_in_session {
            // The client's next line may depend on it.
            Box::pin(exchange.respond()).await;
            if !std::mem::replace(&mut self.has_handshake, true)
                && let Ok(news) = News::new(&self.service, &self.caller, self.outbox.clone())
            {
                self.tasks
                    .spawn(async move { news.tell(Some(&conversation)).await });
            }
            return;
        }
        lock(&conversation.requests)
            .insert(exchange.request.id.clone(), exchange.cancellation.clone());
        let running = self.service.lifecycle.hold();
        self.tasks.spawn(async move {
            exchange.respond().await;
            lock(&conversation.requests).remove(&exchange.request.id);
            drop(running);
        });
    }
}

/// SDKs write the id before the parameters or after them, so one within the parameters is never taken.
fn id_at_either_end(ends: &[u8]) -> String {
    let text = String::from_utf8_lossy(ends);
    let head = text.split("\"params\"").next().unwrap_or_default();
    let tail = text.trim_end().strip_suffix('}').unwrap_or_default();
    let before = head
        .split_once("\"id\"")
        .and_then(|(_, rest)| rest.split(',').next());
    let json = before.or(tail.rsplit_once("\"id\"").map(|(_, rest)| rest));
    let id = json.and_then(|json| {
        serde_json::from_str::<serde_json::Value>(json.trim_start().strip_prefix(':')?).ok()
    });
    id.filter(|id| id.is_string() || id.is_number())
        .unwrap_or_default()
        .to_string()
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
