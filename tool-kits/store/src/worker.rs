//! A thread with one connection and a runtime of its own, so that it can finish its queue while the
//! application's runtime shuts down.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use toolwright_sql::Value;

use crate::connection::{Connection, Location, Rows};
use crate::record_row::{self, Row};
use crate::{Error, ErrorKind, column, format};

/// What may wait for a slow or absent database.
const MOST_QUEUED_BYTES: usize = 64 << 20;
/// About what a job costs beside its values.
const JOB_BYTES: usize = 512;
const MOST_JOBS_A_COMMIT: usize = 4096;
const RETRY_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Worker {
    jobs: mpsc::UnboundedSender<(Job, Reservation)>,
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
struct Reservation(usize, Arc<AtomicUsize>);

impl Drop for Reservation {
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
            Err(_) => Err(Error::new(
                ErrorKind::Timeout,
                format!("the store did not answer within {timeout:?}"),
            )),
        }
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Database, "the store's thread has stopped")
}

impl Worker {
    pub(crate) fn start(location: Location) -> Result<Self, Error> {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let database = Database {
            location,
            connection: None,
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(Error::of_database)?;
        let serve = move || runtime.block_on(serve(inbox, database));
        std::thread::Builder::new()
            .name("toolwright-store".into())
            .spawn(serve)
            .map_err(Error::of_database)?;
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
        let bytes = parameters.iter().map(column::size).sum();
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
        let reservation = Reservation(
            bytes.map_or(0, |bytes| bytes + JOB_BYTES),
            self.queued_bytes.clone(),
        );
        if self.queued_bytes.fetch_add(reservation.0, Relaxed) >= MOST_QUEUED_BYTES
            && bytes.is_some()
        {
            return Err(Error::new(
                ErrorKind::QueueFull,
                "the store's queue is full, because its database is slow or down",
            ));
        }
        self.jobs.send((job, reservation)).map_err(|_| stopped())
    }
}

/// The connection, which is made again after any error. Dropping it ends any transaction.
struct Database {
    location: Location,
    connection: Option<Connection>,
}

impl Database {
    /// Put it back only after it has worked.
    async fn take_connection(&mut self) -> Result<Connection, Error> {
        if let Some(connection) = self.connection.take() {
            return Ok(connection);
        }
        let connect = async {
            let mut connection = self.location.connect().await?;
            format::ensure(&mut connection).await.map(|()| connection)
        };
        connect.await.map_err(|error| {
            error.during(format!(
                "cannot open the store {}",
                self.location.describe()
            ))
        })
    }

    async fn query(&mut self, sql: &str, parameters: Vec<Value>) -> Result<Rows, Error> {
        // A statement may not be safe to send twice, so a stale connection is found out first.
        if let Some(connection) = &mut self.connection
            && !connection.is_sqlite()
            && connection.script("SELECT 1").await.is_err()
        {
            self.connection = None;
        }
        let mut connection = self.take_connection().await?;
        let rows = connection.query(sql, parameters).await?;
        self.connection = Some(connection);
        Ok(rows)
    }

    /// Writing rows again is harmless, so a connection that went stale while idle gets a second try.
    async fn commit(&mut self, rows: &[&Row]) -> Result<(), Error> {
        if self.connection.is_some() && self.commit_once(rows).await.is_ok() {
            return Ok(());
        }
        self.commit_once(rows).await
    }

    async fn commit_once(&mut self, rows: &[&Row]) -> Result<(), Error> {
        let mut connection = self.take_connection().await?;
        record_row::commit(&mut connection, rows).await?;
        self.connection = Some(connection);
        Ok(())
    }
}

async fn serve(mut inbox: mpsc::UnboundedReceiver<(Job, Reservation)>, mut database: Database) {
    // Rows to commit. Those of ended calls stay here while the database refuses them.
    let mut rows: Vec<(Box<Row>, Reservation)> = Vec::new();
    loop {
        let mut jobs = Vec::new();
        let receiving = inbox.recv_many(&mut jobs, MOST_JOBS_A_COMMIT);
        let is_last = if rows.is_empty() {
            receiving.await == 0
        } else {
            timeout(RETRY_EVERY, receiving).await == Ok(0)
        };
        let mut replies = Vec::new();
        let mut queries = Vec::new();
        for (job, reservation) in jobs {
            match job {
                Job::Query(query) => queries.push((query, reservation)),
                Job::Record(row, reply) => {
                    rows.extend(row.map(|row| (row, reservation)));
                    replies.push(reply);
                }
            }
        }
        let waiting: Vec<_> = rows.iter().map(|(row, _)| &**row).collect();
        let committed = if waiting.is_empty() {
            Ok(())
        } else {
            database.commit(&waiting).await
        };
        // A call whose beginning was not recorded is refused, so only ended ones are worth keeping.
        rows.retain(|(row, _)| committed.is_err() && row.has_ended());
        for reply in replies {
            let _ = reply.send(committed.clone());
        }
        for (query, _reservation) in queries {
            // What nobody waits for any more was reported as failed, so it must not happen after all.
            if !query.reply.is_closed() {
                let _ = query
                    .reply
                    .send(database.query(&query.sql, query.parameters).await);
            }
        }
        if is_last {
            return;
        }
    }
}
