//! One bubblewrap sandbox with the packages loaded, which forks a sandbox for each call. `server.py` is its other half.

use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Stdio;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::UnixStream;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::process::{PARTING_TIME, START_TIMEOUT, Streams};
use super::{Launcher, Process, bubblewrap};
use crate::execution::frames;

/// It starts at its first request, and again if it has died.
#[derive(Default)]
pub(super) struct ForkServer(Mutex<Option<Running>>);

/// It ends when its socket closes.
struct Running {
    control: UnixStream,
    child: Child,
}

impl ForkServer {
    pub(super) async fn fork(&self, launcher: &Launcher, preloads: bool) -> io::Result<Process> {
        let (streams, [input, output, printed]) = Streams::new()?;
        let (status, status_writer) = io::pipe()?;
        let mut status = Receiver::from_owned_fd(status.into())?;
        let descriptors: [OwnedFd; 5] = [
            input,
            output,
            printed,
            status_writer.into(),
            File::open("/proc")?.into(),
        ];
        let forking = async {
            self.send(launcher, preloads, descriptors).await?;
            status.read_u32().await
        };
        let id = timeout(START_TIMEOUT, forking).await??;
        let mut process = Process::of_fork(streams, id, status, &launcher.tracker);
        process.wait_until_ready().await.map_err(io::Error::other)?;
        Ok(process)
    }

    async fn send(
        &self,
        launcher: &Launcher,
        preloads: bool,
        descriptors: [OwnedFd; 5],
    ) -> io::Result<()> {
        let descriptors = descriptors.each_ref().map(AsFd::as_fd);
        let mut server = self.0.lock().await;
        if let Some(running) = &*server
            && running.send(preloads, &descriptors).await.is_ok()
        {
            return Ok(());
        }
        server
            .insert(Running::start(launcher).await?)
            .send(preloads, &descriptors)
            .await
    }

    pub(super) async fn stop(&self) {
        if let Some(Running { control, mut child }) = self.0.lock().await.take() {
            drop(control);
            let _ = timeout(PARTING_TIME, child.wait()).await;
        }
    }
}

impl Running {
    async fn start(launcher: &Launcher) -> io::Result<Self> {
        let (control, theirs) = std::os::unix::net::UnixStream::pair()?;
        control.set_nonblocking(true)?;
        let mut control = UnixStream::from_std(control)?;
        let mut command = launcher.command();
        bubblewrap::prepare(&mut command, launcher);
        let child = command
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        // It holds the other end of the socket.
        drop(command);
        frames::write(&mut control, &launcher.boot(false, true), &[]).await?;
        Ok(Self { control, child })
    }

    async fn send(&self, preloads: bool, descriptors: &[BorrowedFd<'_>; 5]) -> io::Result<()> {
        let send = || {
            let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(5))];
            let mut beside = SendAncillaryBuffer::new(&mut space);
            beside.push(SendAncillaryMessage::ScmRights(descriptors));
            sendmsg(
                &self.control,
                &[IoSlice::new(&[preloads.into()])],
                &mut beside,
                SendFlags::NOSIGNAL,
            )?;
            Ok(())
        };
        self.control.async_io(Interest::WRITABLE, send).await
    }
}
