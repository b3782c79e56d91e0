//! A person's sign-in, in their browser.

use std::time::Duration;

use reqwest::Url;
use rmcp::transport::auth::{
    AuthorizationRequest, AuthorizationSession, CredentialStore, InMemoryCredentialStore,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::{Challenge, Tokens, add_new, said};

const LONGEST_WAIT: Duration = Duration::from_secs(300);
const MOST_REQUEST_BYTES: u64 = 64 << 10;

impl Tokens {
    pub(in crate::client) async fn sign_in(
        &self,
        challenge: Option<Challenge>,
        open: impl FnOnce(&str),
    ) -> Result<(), String> {
        let file = self
            .file
            .as_ref()
            .ok_or("a service gets its tokens by itself")?;
        let oauth = &self.oauth;
        let (mut manager, takes_metadata_url) =
            oauth.discover(&self.url, challenge.as_ref()).await?;
        let store = InMemoryCredentialStore::new();
        manager.set_credential_store(store.clone());

        let earlier = file.read().await?;
        let mut scopes = oauth.scopes.clone();
        if scopes.is_empty() {
            scopes = manager.select_initial_scopes(&[]).await;
        }
        if let Some(credentials) = earlier
            .credentials
            .as_ref()
            .filter(|_| !earlier.wanted_scopes.is_empty())
        {
            add_new(&mut scopes, &credentials.granted_scopes);
        }
        add_new(&mut scopes, &earlier.wanted_scopes);

        let unbound =
            |cause| format!("no port can be opened for the browser to come back to: {cause}");
        let listener = TcpListener::bind(("127.0.0.1", oauth.redirect_port))
            .await
            .map_err(unbound)?;
        let redirect = format!(
            "http://{}/callback",
            listener.local_addr().map_err(unbound)?
        );
        let mut request = AuthorizationRequest::new(&redirect)
            .with_initial_scope_selection()
            .with_scopes(&scopes);
        let mut registered_secret = None;
        match (&oauth.client_id, &oauth.client_metadata_url) {
            (Some(id), _) => {
                request.client_id = Some(id.clone());
                request.client_secret.clone_from(&oauth.client_secret);
            }
            (None, Some(url)) if takes_metadata_url => {
                request.client_metadata_url = Some(url.clone())
            }
            // rmcp's session would register too, but would not give the secret that a refresh needs.
            (None, _) => {
                let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
                let client = manager
                    .register_client("Toolwright", &redirect, &scopes)
                    .await;
                let client = client.map_err(|cause| {
                    format!(
                        "{}; register a client with its provider, and give its id",
                        said(cause)
                    )
                })?;
                request.client_id = Some(client.client_id);
                request.client_secret.clone_from(&client.client_secret);
                registered_secret = client.client_secret;
            }
        }
        let session = AuthorizationSession::new(manager, request)
            .await
            .map_err(|(_, cause)| said(cause))?;

        // The page is handed to the system, which would run a file or an application for another scheme.
        let page = Url::parse(session.get_authorization_url())
            .ok()
            .filter(|page| matches!(page.scheme(), "http" | "https"));
        let page = page.ok_or("its sign-in page is not a web page")?;
        open(page.as_str());
        let returned = timeout(
            LONGEST_WAIT,
            callback(listener, &redirect, parameter(&page, "state")),
        )
        .await;
        let (mut browser, url) = returned.map_err(|_| "nobody signed in within five minutes")?;
        let exchanged = match parameter(&url, "error") {
            Some(error) => Err(format!(
                "the sign-in was refused ({error:.100}). {:.300}",
                parameter(&url, "error_description").unwrap_or_default()
            )),
            None => session
                .handle_callback_url(url.as_str())
                .await
                .map_err(said),
        };
        answer(
            &mut browser,
            "200 OK",
            if exchanged.is_ok() {
                "You are signed in. You can close this page."
            } else {
                "The sign-in failed. The program says why."
            },
        )
        .await;
        exchanged?;

        let _lock = file.lock().await?;
        let mut saved = file.read().await?;
        saved.credentials = store.load().await.map_err(said)?;
        saved.client_secret = registered_secret;
        file.write(saved).await
    }
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs()
        .find(|(key, _)| key == name)
        .map(|(_, value)| value.into_owned())
}

/// The first request with this sign-in's state. Browsers also open idle connections, and ask for an icon.
async fn callback(listener: TcpListener, base: &str, state: Option<String>) -> (TcpStream, Url) {
    let mut readers = JoinSet::new();
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => drop(readers.spawn(read_target(stream))),
            Some(read) = readers.join_next() => {
                let Ok(Some((mut stream, target))) = read else { continue };
                match Url::parse(base).and_then(|base| base.join(&target)) {
                    Ok(url) if parameter(&url, "state") == state => return (stream, url),
                    _ => answer(&mut stream, "404 Not Found", "This is not the sign-in that is waiting.").await,
                }
            }
            else => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn read_target(mut stream: TcpStream) -> Option<(TcpStream, String)> {
    let mut lines = BufReader::new((&mut stream).take(MOST_REQUEST_BYTES)).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    // Closing with headers unread would reset the connection.
    while !lines.next_line().await.ok()??.is_empty() {}
    Some((stream, target))
}

async fn answer(browser: &mut TcpStream, status: &str, text: &str) {
    let reply = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{text}",
        text.len()
    );
    // The sign-in stands even if the page has been closed.
    let _ = browser.write_all(reply.as_bytes()).await;
}
