//! A thread with one connection and a runtime of its own, so that it can finish its queue while the
//! application's runtime shuts down.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::timeout;

use crate::connection::Rows;
use crate::database::{Database, Work};
use crate::record_row::Row;
use crate::{Error, ErrorKind, column};

/// What may wait for a slow or absent database. Large statements have as much again.
const MOST_QUEUED_BYTES: usize = 64 << 20;
/// From this size a statement, such as an upload, waits for room of its own.
const LARGE_BYTES: usize = 64 << 10;
/// About what a job costs beside its values.
const JOB_BYTES: usize = 512;
const MOST_JOBS_A_COMMIT: usize = 4096;
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// Past this, the oldest of the records that the database refuses are given up.
const MOST_REFUSED_BYTES: usize = 8 << 20;
const RETRY_REFUSED_EVERY: Duration = Duration::from_secs(30);

type Reply<T> = oneshot::Sender<Result<T, Error>>;

pub(crate) struct Worker {
    jobs: mpsc::UnboundedSender<(Job, Reservation)>,
    queued_bytes: Arc<AtomicUsize>,
    room_for_large: Arc<Semaphore>,
}

enum Job {
    /// Joins the next commit.
    Record(Box<Row>, Reply<()>),
    /// Asks whether every record before it is committed.
    Flush(Reply<()>),
    Work(Work, Reply<Rows>),
}

/// A job's share of the queue, given back when the job is dropped.
struct Reservation {
    bytes: usize,
    queued_bytes: Arc<AtomicUsize>,
    _room: Option<OwnedSemaphorePermit>,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.queued_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// The answer to a job, or why the queue did not take it.
pub(crate) struct Answer<T>(Result<oneshot::Receiver<Result<T, Error>>, Error>);

impl<T> Answer<T> {
    pub(crate) fn was_queued(self) -> Result<(), Error> {
        self.0.map(drop)
    }

    pub(crate) async fn within(self, limit: Duration) -> Result<T, Error> {
        let answer = timeout(limit, self.0?)
            .await
            .map_err(|_| timed_out(limit))?;
        answer.unwrap_or_else(|_| Err(stopped()))
    }
}

fn timed_out(limit: Duration) -> Error {
    Error::new(
        ErrorKind::Timeout,
        format!("the store did not answer within {limit:?}"),
    )
}

fn stopped() -> Error {
    Error::new(ErrorKind::Database, "the store's thread has stopped")
}

impl Worker {
    pub(crate) fn start(database: Database) -> Result<Self, Error> {
        let (jobs, inbox) = mpsc::unbounded_channel();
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
            room_for_large: Arc::new(Semaphore::new(MOST_QUEUED_BYTES)),
        })
    }

    pub(crate) fn record(&self, row: Row) -> Answer<()> {
        self.queue(row.size() + JOB_BYTES, None, |reply| {
            Job::Record(Box::new(row), reply)
        })
    }

    pub(crate) fn flush(&self) -> Answer<()> {
        self.queue(0, None, Job::Flush)
    }

    pub(crate) async fn run(&self, work: Work, limit: Duration) -> Result<Rows, Error> {
        let bytes = match &work {
            Work::Statement(_, parameters) => parameters.iter().map(column::size).sum(),
            Work::CountRun(_) => 0,
        };
        let job = |reply| Job::Work(work, reply);
        if bytes < LARGE_BYTES {
            return self.queue(bytes + JOB_BYTES, None, job).within(limit).await;
        }
        let room = self
            .room_for_large
            .clone()
            .acquire_many_owned(bytes.min(MOST_QUEUED_BYTES) as u32);
        let room = timeout(limit, room).await.map_err(|_| timed_out(limit))?;
        self.queue(0, room.ok(), job).within(limit).await
    }

    /// A job of no bytes is let into a full queue.
    fn queue<T>(
        &self,
        bytes: usize,
        room: Option<OwnedSemaphorePermit>,
        job: impl FnOnce(Reply<T>) -> Job,
    ) -> Answer<T> {
        let reservation = Reservation {
            bytes,
            queued_bytes: self.queued_bytes.clone(),
            _room: room,
        };
        if self.queued_bytes.fetch_add(bytes, Relaxed) >= MOST_QUEUED_BYTES && bytes > 0 {
            let message = "the store's queue is full, because its database is slow or down";
            return Answer(Err(Error::new(ErrorKind::QueueFull, message)));
        }
        let (reply, answer) = oneshot::channel();
        let sent = self.jobs.send((job(reply), reservation));
        Answer(sent.map(|()| answer).map_err(|_| stopped()))
    }
}

async fn serve(mut inbox: mpsc::UnboundedReceiver<(Job, Reservation)>, mut database: Database) {
    let mut records = Records {
        waiting: Vec::new(),
        refused: VecDeque::new(),
        refused_tried_at: Instant::now(),
    };
    loop {
        let mut jobs = Vec::new();
        let receiving = inbox.recv_many(&mut jobs, MOST_JOBS_A_COMMIT);
        let is_last = if records.waiting.is_empty() && records.refused.is_empty() {
            receiving.await == 0
        } else {
            timeout(RETRY_EVERY, receiving).await == Ok(0)
        };

        let mut flushes = Vec::new();
        let mut others = Vec::new();
        for (job, reservation) in jobs {
            match job {
                Job::Record(row, reply) => records.waiting.push(Waiting {
                    row,
                    reply: Some(reply),
                    _reservation: reservation,
                }),
                Job::Flush(reply) => flushes.push(reply),
                Job::Work(work, reply) => others.push((work, reply, reservation)),
            }
        }

        let mut committed = records.commit(&mut database).await;
        if committed.is_ok()
            && (!flushes.is_empty() || records.refused_tried_at.elapsed() > RETRY_REFUSED_EVERY)
        {
            committed = records.retry_refused(&mut database).await;
        }
        for reply in flushes {
            let _ = reply.send(committed.clone());
        }
        for (work, reply, _reservation) in others {
            // What nobody waits for any more was reported as failed, so it must not happen after all.
            if !reply.is_closed() {
                let _ = reply.send(database.run(work).await);
            }
        }
        if is_last {
            return;
        }
    }
}

/// The records that are not committed yet. A call whose beginning was not recorded is denied, so after a failure
/// only the records of ended calls are worth keeping.
struct Records {
    waiting: Vec<Waiting>,
    /// The database refused these while it took others, so they are kept from holding the rest up.
    refused: VecDeque<Box<Row>>,
    refused_tried_at: Instant,
}

struct Waiting {
    row: Box<Row>,
    reply: Option<Reply<()>>,
    _reservation: Reservation,
}

impl Waiting {
    fn answer(&mut self, result: Result<(), Error>) {
        if let Some(reply) = self.reply.take() {
            let _ = reply.send(result);
        }
    }
}

impl Records {
    /// An error means that the database takes no records just now.
    async fn commit(&mut self, database: &mut Database) -> Result<(), Error> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = self.waiting.iter().map(|waiting| &*waiting.row).collect();
        let committed = database.commit(&rows).await;
        if committed.is_err() && database.takes_records().await {
            return self.commit_each(database).await;
        }
        self.answer_all(committed)
    }

    async fn commit_each(&mut self, database: &mut Database) -> Result<(), Error> {
        let mut rest = std::mem::take(&mut self.waiting).into_iter();
        while let Some(mut waiting) = rest.next() {
            let committed = database.commit_alone(&waiting.row).await;
            if committed.is_err() && !database.takes_records().await {
                self.waiting = std::iter::once(waiting).chain(rest).collect();
                return self.answer_all(committed);
            }
            let is_kept = committed.is_err() && waiting.row.has_ended();
            waiting.answer(committed);
            if is_kept {
                self.refused.push_back(waiting.row);
                while self
                    .refused
                    .iter()
                    .map(|row| row.size() + JOB_BYTES)
                    .sum::<usize>()
                    > MOST_REFUSED_BYTES
                {
                    self.refused.pop_front();
                }
            }
        }
        Ok(())
    }

    fn answer_all(&mut self, committed: Result<(), Error>) -> Result<(), Error> {
        for waiting in &mut self.waiting {
            waiting.answer(committed.clone());
        }
        self.waiting
            .retain(|waiting| committed.is_err() && waiting.row.has_ended());
        committed
    }

    /// It stops at the first that is refused again, which goes to the back, so that calls do not wait long.
    async fn retry_refused(&mut self, database: &mut Database) -> Result<(), Error> {
        self.refused_tried_at = Instant::now();
        while let Some(row) = self.refused.pop_front() {
            if let Err(refusal) = database.commit_alone(&row).await {
                self.refused.push_back(row);
                return Err(refusal);
            }
        }
        Ok(())
    }
}
