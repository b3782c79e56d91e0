//! Writing the audit trail.

use std::future::ready;

use toolwright::{AuditSink, Record, StoreFuture};

use crate::record_row::Row;
use crate::worker::Answer;
use crate::{Error, Store};

impl Store {
    /// Waits until the record of every call that has ended is committed.
    ///
    /// # Errors
    ///
    /// The store's database cannot be reached, or does not answer in time.
    pub async fn flush(&self) -> Result<(), Error> {
        self.writer.flush().within(self.timeout).await
    }

    fn hand_over(&self, record: &Record) -> StoreFuture<'static, ()> {
        let answer = Row::of(record).map(|row| self.writer.record(row));
        let timeout = self.timeout;
        if self.is_durable {
            Box::pin(async move { Ok(answer?.within(timeout).await?) })
        } else {
            Box::pin(ready(
                answer.and_then(Answer::was_queued).map_err(Into::into),
            ))
        }
    }
}

impl AuditSink for Store {
    fn begin(&self, record: &Record) -> StoreFuture<'static, ()> {
        if self.is_durable {
            self.hand_over(record)
        } else {
            Box::pin(ready(Ok(())))
        }
    }

    fn waiting(&self, record: &Record) -> StoreFuture<'static, ()> {
        self.hand_over(record)
    }

    fn end(&self, record: Record) -> StoreFuture<'static, ()> {
        self.hand_over(&record)
    }
}
