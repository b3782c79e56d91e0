//! The requests to the MCP endpoint itself.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use http::header::{ACCEPT, ALLOW, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::mpsc;
use toolwright::{Caller, Cancellation};
use toolwright_common::random_hex;

use super::access::Visitor;
use super::headers::{self, SESSION, VERSION, text};
use super::{Endpoint, plain, stream};
use crate::lock;
use crate::server::lifecycle::Phase;
use crate::server::message::{self, Failure, Message, Request, STATELESS, Unreadable};
use crate::server::news::News;
use crate::server::run::READ_ONLY;
use crate::server::service::{Client, Exchange};
use crate::server::sessions::Conversation;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_WAITING_MESSAGES: usize = 64;
/// A call that is quicker than this is not worth the store's time.
const WAIT_BEFORE_LISTENING: Duration = Duration::from_secs(1);

fn refused(id: &str, failure: Failure) -> Response<Body> {
    let status = failure.status;
    stream::whole(message::response(id, &Err(failure)), status)
}

fn cancellation_name(conversation: &Conversation, request_id: &str) -> String {
    format!("cancel/{}/{request_id}", conversation.id)
}

impl Endpoint {
    pub(super) async fn post(&self, head: Parts, body: Body, visitor: Visitor) -> Response<Body> {
        let message = match self.read_body(&head, body).await {
            Ok(bytes) => Message::read(&bytes),
            Err(failure) => return refused("null", failure),
        };
        if let (Some(refusal), Ok(message)) = (visitor.cannot_write, &message)
            && self.may_write(message, &visitor.caller)
        {
            return refusal.into_response(self.metadata_url.as_deref());
        }
        let taken = match message {
            Ok(Message::Request(request)) => {
                let id = request.id.clone();
                return self
                    .start(&head, visitor.caller, request)
                    .await
                    .unwrap_or_else(|failure| refused(&id, failure));
            }
            Ok(other) => Box::pin(self.take(&head, &visitor.caller, other)).await,
            Err(Unreadable { id, failure }) => return refused(&id, failure),
        };
        match taken {
            Ok(()) => plain(StatusCode::ACCEPTED, ""),
            Err(failure) => refused("null", failure),
        }
    }

    async fn read_body(&self, head: &Parts, body: Body) -> Result<Bytes, Failure> {
        // A page can send any other type without asking first.
        if !text(&head.headers, CONTENT_TYPE.as_str())
            .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("application/json"))
        {
            return Err(
                Failure::invalid_request("send the message as `application/json`").with_status(415),
            );
        }
        let most_bytes = self.service.server.most_message_bytes();
        match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, most_bytes).collect()).await {
            Ok(Ok(whole)) => Ok(whole.to_bytes()),
            Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(Failure::invalid_request(
                format!("the message is over {most_bytes} bytes; send less"),
            )
            .with_status(413)),
            _ => Err(Failure::invalid_request("the message did not arrive whole").with_status(408)),
        }
    }

    /// Whether it starts, answers or stops a call whose tool is not read-only.
    fn may_write(&self, message: &Message, caller: &Caller) -> bool {
        let catalog = self.service.catalog();
        let writes = |(name, _): (String, String)| {
            self.service
                .tool_named(&catalog, &name, caller)
                .is_some_and(|tool| !tool.spec().is_read_only())
        };
        match message {
            Message::Answer { id, .. } => !id.starts_with(READ_ONLY),
            Message::Request(request) => match request.method.as_str() {
                "tools/call" => catalog.called(&request.params).is_ok_and(writes),
                "tasks/update" | "tasks/cancel" => request
                    .params
                    .task_id
                    .as_ref()
                    .is_some_and(|id| !id.starts_with(READ_ONLY)),
                _ => false,
            },
            Message::Cancellation(_) | Message::Other => false,
        }
    }

    async fn session(
        &self,
        head: &Parts,
        caller: &Caller,
    ) -> Result<Option<Arc<Conversation>>, Failure> {
        let Some(id) = text(&head.headers, SESSION) else {
            return Ok(None);
        };
        let found = self
            .sessions
            .find(
                &self.service.board,
                &self.service.server.registry(),
                caller,
                id,
            )
            .await?;
        found.map(Some).ok_or_else(|| {
            Failure::invalid_request("there is no such session; start a new one").with_status(404)
        })
    }

    /// For a message that gets no reply.
    async fn take(&self, head: &Parts, caller: &Caller, message: Message) -> Result<(), Failure> {
        let Some(conversation) = self.session(head, caller).await? else {
            return Ok(());
        };
        match message {
            Message::Answer { id, result } => self.service.take_answer(caller, &id, &result).await,
            Message::Cancellation(id) => {
                if let Some(request) = lock(&conversation.requests).get(&id) {
                    request.cancel();
                    return Ok(());
                }
                self.service
                    .board
                    .signal(caller, &cancellation_name(&conversation, &id), "")
                    .await
            }
            _ => Ok(()),
        }
    }

    async fn start(
        &self,
        head: &Parts,
        caller: Caller,
        request: Box<Request>,
    ) -> Result<Response<Body>, Failure> {
        let version = text(&head.headers, VERSION);
        let is_handshake = request.method == "initialize" && !request.claims_no_session();
        let mut conversation = None;
        if is_handshake {
            let opened = Conversation::new(random_hex(16), self.service.session_for(&caller));
            self.sessions.insert(&caller, opened.clone());
            conversation = Some(opened);
        } else if !request.claims_no_session() && version != Some(STATELESS) {
            if let Some(unknown) = version.filter(|version| !message::versions().contains(version))
            {
                return Err(Failure::unsupported_version(unknown));
            }
            conversation = self.session(head, &caller).await?;
        }
        let takes_events = text(&head.headers, ACCEPT.as_str())
            .is_none_or(|kinds| kinds.contains("text/event-stream") || kinds.contains("*/*"));
        let client = match &conversation {
            Some(conversation) => {
                let client = Client::of_session(conversation);
                Client {
                    can_ask: client.can_ask && takes_events,
                    ..client
                }
            }
            None => {
                headers::check_version(&head.headers, &request)?;
                let client = Client::of_request(&request)?;
                headers::check_names(&head.headers, &request, &self.service.catalog())?;
                client
            }
        };
        let new_session = conversation
            .as_ref()
            .filter(|_| is_handshake)
            .and_then(|opened| HeaderValue::try_from(&opened.id).ok());
        let (outbox, outgoing) = mpsc::channel(MOST_WAITING_MESSAGES);
        let exchange = Box::new(Exchange {
            service: self.service.clone(),
            caller,
            client,
            conversation,
            request,
            headers: self.service.server.access.headers_for_tools(&head.headers),
            outbox,
            cancellation: Cancellation::new(),
        });
        // In a session, a lost connection cancels nothing.
        let cancelled_with_connection = client.is_stateless.then(|| exchange.cancellation.clone());
        tokio::spawn(respond(exchange));
        let mut response =
            stream::of_request(outgoing, takes_events, cancelled_with_connection).await;
        if let Some(id) = new_session {
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    pub(super) async fn get_or_delete(&self, head: &Parts, caller: Caller) -> Response<Body> {
        let answered = match (self.session(head, &caller).await, &head.method) {
            (Err(failure), _) => Err(failure),
            (Ok(Some(conversation)), &Method::GET) => self.open_news(&caller, conversation),
            (Ok(Some(conversation)), &Method::DELETE) => self
                .sessions
                .end(&self.service.board, &caller, &conversation)
                .await
                .map(|()| plain(StatusCode::NO_CONTENT, "")),
            _ => {
                let mut response = plain(
                    StatusCode::METHOD_NOT_ALLOWED,
                    "This is an MCP server. Send its messages with POST.",
                );
                response
                    .headers_mut()
                    .insert(ALLOW, HeaderValue::from_static("POST"));
                Ok(response)
            }
        };
        answered.unwrap_or_else(|failure| refused("null", failure))
    }

    fn open_news(
        &self,
        caller: &Caller,
        conversation: Arc<Conversation>,
    ) -> Result<Response<Body>, Failure> {
        if self.service.lifecycle.phase() != Phase::Serving {
            return Err(Failure::unavailable("the server is stopping"));
        }
        let (outbox, outgoing) = mpsc::channel(MOST_WAITING_MESSAGES);
        let news = News::new(&self.service, caller, outbox)?;
        tokio::spawn(async move {
            tokio::select! {
                () = news.tell(Some(&conversation)) => {}
                () = conversation.dropped.cancelled() => {}
            }
        });
        Ok(stream::of_news(outgoing))
    }
}

async fn respond(exchange: Box<Exchange>) {
    let Some(conversation) = &exchange.conversation else {
        return exchange.respond().await;
    };
    let id = &exchange.request.id;
    lock(&conversation.requests).insert(id.clone(), exchange.cancellation.clone());
    let cancelled_elsewhere = async {
        tokio::time::sleep(WAIT_BEFORE_LISTENING).await;
        let board = &exchange.service.board;
        let cancellation = board.listen(&exchange.caller, &cancellation_name(conversation, id));
        tokio::select! {
            _ = cancellation.heard() => {}
            () = conversation.ended_elsewhere(board, &exchange.caller) => {}
        }
        exchange.cancellation.cancel();
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = exchange.respond() => {}
        () = cancelled_elsewhere => {}
    }
    lock(&conversation.requests).remove(id);
}
