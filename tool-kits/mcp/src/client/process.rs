//! A server that is a child process, with a message on each line.

use std::collections::HashSet;
use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use toolwright::Secrets;

use super::incoming::{self, Incoming, MOST_MESSAGE_BYTES};
use crate::lines::{Line, Lines};

/// What a program needs to run at all, on Unix and on Windows.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER APPDATA COMSPEC HOMEDRIVE HOMEPATH \
    LOCALAPPDATA PATHEXT PROCESSOR_ARCHITECTURE PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR";

const MOST_LOG_LINE_BYTES: usize = 64 << 10;
/// How long a server has to end once its input is closed, and again once it is told to.
const PARTING_TIME: Duration = Duration::from_secs(3);

pub(super) struct Process {
    child: Option<Box<dyn ChildWrapper>>,
    input: Arc<Mutex<Option<ChildStdin>>>,
    output: Lines<ChildStdout>,
    log: Option<JoinHandle<()>>,
    unanswered: HashSet<RequestId>,
    server: String,
}

impl Process {
    pub(super) fn start(command: &Command, secrets: Secrets, server: String) -> io::Result<Self> {
        let mut command = CommandWrap::from(confined(command));
        // A launcher such as `npx` has the server as its own child, which must end with it.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = command.wrap(KillOnDrop).spawn()?;
        let output = child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self {
            input: Arc::new(Mutex::new(child.stdin().take())),
            output: Lines::new(output, MOST_MESSAGE_BYTES),
            log: child
                .stderr()
                .take()
                .map(|log| tokio::spawn(pass_on(log, secrets))),
            child: Some(child),
            unanswered: HashSet::new(),
            server,
        })
    }

    /// A reply without an id can be meant only for a request that is alone.
    fn only_unanswered(&self) -> Option<RequestId> {
        self.unanswered
            .iter()
            .next()
            .filter(|_| self.unanswered.len() == 1)
            .cloned()
    }
}

impl Transport<RoleClient> for Process {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &message {
            JsonRpcMessage::Request(request) => drop(self.unanswered.insert(request.id.clone())),
            JsonRpcMessage::Notification(news) => {
                if let ClientNotification::CancelledNotification(cancelled) = &news.notification {
                    self.unanswered
                        .retain(|id| Some(id) != cancelled.params.request_id.as_ref());
                }
            }
            _ => {}
        }
        let input = self.input.clone();
        async move {
            let mut line = super::verbatim::outgoing(&message)?;
            line.push(b'\n');
            let mut input = input.lock().await;
            input
                .as_mut()
                .ok_or(io::ErrorKind::BrokenPipe)?
                .write_all(&line)
                .await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(Line { bytes, is_whole }) = self.output.next().await {
            let message = match if is_whole {
                incoming::read(&bytes)
            } else {
                incoming::too_long(&bytes)
            } {
                Incoming::Message(message) => *message,
                Incoming::Stray(id, error) => {
                    ServerJsonRpcMessage::error(error, id.or_else(|| self.only_unanswered()))
                }
                Incoming::Other => continue,
            };
            match &message {
                JsonRpcMessage::Response(response) => drop(self.unanswered.remove(&response.id)),
                JsonRpcMessage::Error(error) => {
                    self.unanswered.retain(|id| Some(id) != error.id.as_ref())
                }
                _ => {}
            }
            return Some(message);
        }
        // Its last words say why it has ended.
        if let Some(log) = self.log.take() {
            let _ = timeout(Duration::from_millis(200), log).await;
        }
        tracing::warn!(target: "toolwright", "the process of the MCP server `{}` has ended", self.server);
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        let Some(child) = &mut self.child else {
            return Ok(());
        };
        let ending = async {
            self.input.lock().await.take();
            child.wait().await
        };
        let has_ended = timeout(PARTING_TIME, ending).await.is_ok();
        #[cfg(unix)]
        if !has_ended && child.signal(15).is_ok() {
            let _ = timeout(PARTING_TIME, child.wait()).await;
        }
        // This reaches what it has started too, and fails if all have ended.
        if child.start_kill().is_ok() && !has_ended {
            child.wait().await?;
        }
        self.child = None;
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.start_kill();
        }
    }
}

/// A server's log must not move the user's cursor, or show them its secrets.
async fn pass_on(log: ChildStderr, secrets: Secrets) {
    let mut lines = Lines::new(log, MOST_LOG_LINE_BYTES);
    let mut own = tokio::io::stderr();
    while let Some(Line { bytes, is_whole }) = lines.next().await {
        let text = secrets.mask(String::from_utf8_lossy(&bytes));
        let plain = anstream::adapter::strip_str(text.trim_end()).to_string();
        let line = format!(
            "{}{}\n",
            toolwright_common::harmless(&plain),
            if is_whole {
                ""
            } else {
                " [the middle of this line is cut]"
            }
        );
        // The log is read on even if nobody takes it, or the server would stop at a full pipe.
        let _ = own.write_all(line.as_bytes()).await;
        let _ = own.flush().await;
    }
}

fn confined(given: &Command) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(program(given));
    let inherited = INHERITED
        .split(' ')
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(given.get_args()).env_clear().envs(inherited);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    for (name, value) in given.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    if let Some(folder) = given.get_current_dir() {
        command.current_dir(folder);
    }
    command
}

/// Windows itself finds only `NAME.exe`, and `npx` is `npx.cmd`.
fn program(command: &Command) -> std::ffi::OsString {
    let own_path = command
        .get_envs()
        .find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
    let path = own_path
        .and_then(|(_, path)| Some(path?.to_owned()))
        .or_else(|| std::env::var_os("PATH"));
    let folder = command.get_current_dir().unwrap_or(".".as_ref());
    let found = cfg!(windows).then(|| which::which_in(command.get_program(), path, folder).ok());
    found
        .flatten()
        .map_or_else(|| command.get_program().to_owned(), Into::into)
}
