//! One piece of code in one sandbox, from its start to its end.

mod failure;
pub(crate) mod frames;
mod journal;
mod printed;
mod requests;

use std::io;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::{FuturesUnordered, unfold};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;
use tokio::time::{Instant, MissedTickBehavior, interval_at, timeout};

use crate::lock;
use crate::sandbox::{Excess, Process, excess};
use crate::settings::Settings;
pub(crate) use failure::{Failure, size};
use frames::Message;
pub(crate) use journal::{Journal, Stop};
pub(crate) use printed::Printed;
pub(crate) use requests::Host;

pub(crate) const MOST_WAITING_REQUESTS: usize = 8;
pub(crate) const MOST_DEPTH: usize = 3;
const WATCH_PERIOD: Duration = Duration::from_millis(100);
const WAIT_FOR_STATUS: Duration = Duration::from_secs(1);

pub(crate) struct Finished {
    /// JSON, if the worker is still honest.
    pub(crate) result: Vec<u8>,
    pub(crate) peak_kibibytes: u64,
}

/// Dropping the future ends the sandbox, and the calls that it has made.
pub(crate) async fn execute(
    process: Process,
    mut job: Value,
    arguments: &str,
    host: Option<&Host<'_>>,
    settings: &Settings,
    printed: &mut Printed,
) -> Result<Finished, Failure> {
    let Process {
        input,
        output,
        printed: mut prints,
        mut guard,
    } = process;
    let most_artifact_bytes = host.map_or(0, |host| host.call.limits().artifact_bytes());
    job["most_artifact_bytes"] = most_artifact_bytes.into();
    let input = Mutex::new(input);
    let most_bytes = most_artifact_bytes.max(settings.output);
    let mut messages = pin!(unfold(output, async |mut output| Some((
        frames::read(&mut output, most_bytes).await,
        output
    ))));
    let mut answers = FuturesUnordered::new();
    let mut replies = FuturesUnordered::new();
    let mut counts = requests::RequestCounts::default();
    let mut buffer = vec![0; 64 << 10];
    let mut watch = interval_at(Instant::now() + WATCH_PERIOD, WATCH_PERIOD);
    let sandbox = guard.id();
    let mut can_print = true;
    watch.set_missed_tick_behavior(MissedTickBehavior::Delay);
    // If it has died, its status will say so.
    let _ = frames::write(&mut *input.lock().await, &job, arguments.as_bytes()).await;
    let ending = loop {
        // The calls that are running end first, so that the journal has their answers.
        let is_stopping = host.is_some_and(|host| lock(&host.journal).is_stopped());
        if is_stopping && answers.is_empty() {
            break Err(Failure::Stopped);
        }
        tokio::select! {
            Some(message) = messages.next(), if !is_stopping && answers.len() + replies.len() < MOST_WAITING_REQUESTS => match message {
                Ok((Message::Done { .. }, result)) if result.len() > settings.output => break Err(Failure::Result),
                Ok((Message::Done { peak_kibibytes }, result)) => break Ok(Finished { result, peak_kibibytes }),
                Ok((Message::Failed(raised), _)) => break Err(Failure::Raised(raised)),
                Ok((request @ (Message::Call { id, .. } | Message::List { id } | Message::Search { id, .. } | Message::Download { id, .. } | Message::Save { id, .. }), data)) => {
                    let host = host.ok_or_else(|| requests::denied("`tool` and `artifacts` work only inside `process`"));
                    let answer = counts.admit(&request, data.len(), settings.disk).and(host).map(|host| host.answer(request, data));
                    answers.push(async move {
                        match answer {
                            Ok(answer) => (id, answer.await),
                            Err(error) => (id, Some(requests::refusal(&error))),
                        }
                    });
                }
                Err(cause) if cause.kind() == io::ErrorKind::FileTooLarge => break Err(Failure::Result),
                Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    break Err(Failure::Ended(timeout(WAIT_FOR_STATUS, guard.ended()).await.ok().flatten()));
                }
                Ok((Message::Ready, _)) | Err(_) => break Err(Failure::Garbled),
            },
            Some((id, answer)) = answers.next() => if let Some((mut header, data)) = answer {
                header["id"] = id.into();
                let input = &input;
                replies.push(async move { frames::write(&mut *input.lock().await, &header, &data).await });
            },
            Some(_) = replies.next() => {}
            read = prints.read(&mut buffer), if can_print => {
                let count = read.unwrap_or(0);
                printed.push(&buffer[..count]);
                can_print = count > 0;
                if printed.bytes > settings.output {
                    break Err(Failure::Printed);
                }
            }
            _ = watch.tick() => match sandbox.and_then(|sandbox| excess(sandbox, settings)) {
                Some(Excess::Memory) => break Err(Failure::Memory),
                Some(Excess::Files) => break Err(Failure::Files),
                None => {}
            },
        }
    };
    // All that it printed before its last message is in the pipe, though the runtime may not have noticed yet.
    while let (true, Ok(count @ 1..)) = (
        printed.bytes <= settings.output,
        rustix::io::read(&prints, &mut buffer[..]),
    ) {
        printed.push(&buffer[..count]);
    }
    if printed.bytes > settings.output {
        Err(Failure::Printed)
    } else {
        ending
    }
}
