//! A thread with one connection. It owes nothing to the caller's runtime, so it can finish its
//! queue while that shuts down.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::oneshot;

use crate::Error;
use crate::database::{Connection, Location, Rows, Value};
use crate::trail::{self, Row};

/// What may wait for a slow or absent database.
const MOST_QUEUED_BYTES: usize = 64 << 20;
/// About what a job costs beside its values.
const JOB_BYTES: usize = 512;
const MOST_JOBS_A_COMMIT: usize = 4096;
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Worker {
    jobs: mpsc::Sender<(Job, Space)>,
    queued_bytes: Arc<AtomicUsize>,
}

enum Job {
    /// Joins the next commit. Without a row, it only asks how that commit went.
    Record(Option<Box<Row>>, oneshot::Sender<Result<(), Error>>),
    Query(Query),
}

struct Query {
    sql: String,
    parameters: Vec<Value>,
    reply: oneshot::Sender<Result<Rows, Error>>,
}

/// A job's share of the queue, given back when the job is dropped.
struct Space(usize, Arc<AtomicUsize>);

impl Drop for Space {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0, Relaxed);
    }
}

/// The answer to a job, or why the queue did not take it.
pub(crate) struct Answer<T>(Result<oneshot::Receiver<Result<T, Error>>, Error>);

impl<T> Answer<T> {
    pub(crate) fn was_queued(self) -> Result<(), Error> {
        self.0.map(drop)
    }

    pub(crate) async fn within(self, timeout: Duration) -> Result<T, Error> {
        match tokio::time::timeout(timeout, self.0?).await {
            Ok(answer) => answer.unwrap_or_else(|_| Err(stopped())),
            Err(_) => Err(Error::new(format!(
                "the store did not answer within {timeout:?}"
            ))),
        }
    }
}

fn stopped() -> Error {
    Error::new("the store's thread has stopped")
}

impl Worker {
    pub(crate) fn start(location: Location) -> Result<Self, Error> {
        let (jobs, inbox) = mpsc::channel();
        let serve = move || {
            serve(
                &inbox,
                Link {
                    location,
                    connection: None,
                },
            )
        };
        std::thread::Builder::new()
            .name("toolwright-store".into())
            .spawn(serve)
            .map_err(Error::of)?;
        Ok(Self {
            jobs,
            queued_bytes: Arc::default(),
        })
    }

    pub(crate) fn record(&self, row: Option<Row>) -> Answer<()> {
        let (reply, answer) = oneshot::channel();
        Answer(
            self.queue(
                row.as_ref().map(Row::size),
                Job::Record(row.map(Box::new), reply),
            )
            .map(|()| answer),
        )
    }

    pub(crate) fn query(&self, sql: String, parameters: Vec<Value>) -> Answer<Rows> {
        let (reply, answer) = oneshot::channel();
        let bytes = parameters.iter().map(Value::size).sum();
        Answer(
            self.queue(
                Some(bytes),
                Job::Query(Query {
                    sql,
                    parameters,
                    reply,
                }),
            )
            .map(|()| answer),
        )
    }

    /// A job without a size is let into a full queue, so that it can be flushed.
    fn queue(&self, bytes: Option<usize>, job: Job) -> Result<(), Error> {
        let space = Space(
            bytes.map_or(0, |bytes| bytes + JOB_BYTES),
            self.queued_bytes.clone(),
        );
        if self.queued_bytes.fetch_add(space.0, Relaxed) >= MOST_QUEUED_BYTES && bytes.is_some() {
            return Err(Error::new(
                "the store's queue is full, because its database is slow or down",
            ));
        }
        self.jobs.send((job, space)).map_err(|_| stopped())
    }
}

struct Link {
    location: Location,
    connection: Option<Box<dyn Connection>>,
}

impl Link {
    /// An error drops the connection, which ends any transaction. The next use makes a new one.
    fn with<T>(
        &mut self,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut connection = self
            .connection
            .take()
            .map_or_else(|| self.location.connect(), Ok)?;
        work(&mut *connection).inspect(|_| self.connection = Some(connection))
    }

    fn answer(
        &mut self,
        Query {
            sql,
            parameters,
            reply,
        }: Query,
    ) {
        // What nobody waits for any more was reported as failed, so it must not happen after all.
        if reply.is_closed() {
            return;
        }
        // A statement may not be safe to send twice, so a stale connection is found out first.
        if self.connection.is_some() {
            let _ = self.with(|connection| connection.script("SELECT 1"));
        }
        let _ = reply.send(
            self.with(|connection| connection.query(&sql, &parameters.iter().collect::<Vec<_>>())),
        );
    }

    /// Writing rows again is harmless, so a connection that went stale while idle gets a second try.
    fn commit(&mut self, rows: &[&Row]) -> Result<(), Error> {
        let was_connected = self.connection.is_some();
        let mut commit = || self.with(|connection| trail::commit(connection, rows));
        commit().or_else(|error| if was_connected { commit() } else { Err(error) })
    }
}

fn serve(inbox: &Receiver<(Job, Space)>, mut link: Link) {
    // Rows to commit. Those of ended calls stay here while the database refuses them.
    let mut rows: Vec<(Box<Row>, Space)> = Vec::new();
    loop {
        let first = if rows.is_empty() {
            inbox.recv().map_err(RecvTimeoutError::from)
        } else {
            inbox.recv_timeout(RETRY_EVERY)
        };
        let is_last = matches!(first, Err(RecvTimeoutError::Disconnected));
        let mut replies = Vec::new();
        let mut queries = Vec::new();
        for (job, space) in first
            .into_iter()
            .chain(inbox.try_iter().take(MOST_JOBS_A_COMMIT))
        {
            match job {
                Job::Query(query) => queries.push((query, space)),
                Job::Record(row, reply) => {
                    rows.extend(row.map(|row| (row, space)));
                    replies.push(reply);
                }
            }
        }
        let committed = if rows.is_empty() {
            Ok(())
        } else {
            link.commit(&rows.iter().map(|(row, _)| &**row).collect::<Vec<_>>())
        };
        // A call whose beginning was not recorded is refused, so only ended ones are worth keeping.
        rows.retain(|(row, _)| committed.is_err() && row.has_ended());
        for reply in replies {
            let _ = reply.send(committed.clone());
        }
        queries
            .into_iter()
            .for_each(|(query, _space)| link.answer(query));
        if is_last {
            return;
        }
    }
}
