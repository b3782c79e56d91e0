use std::fmt;
use std::sync::Arc;

use crate::engine::{Lease, Mode, Pool};
use crate::{Engine, Error, Rows, Statement};

/// Statements that take effect together. Unless it is committed, it is rolled back when dropped.
///
/// A statement that fails undoes only itself. One that is stopped, by its timeout or by being dropped,
/// ends the transaction.
#[must_use = "a transaction is rolled back unless it is committed"]
pub struct Transaction(Lease);

impl Transaction {
    pub(crate) async fn begin(pool: &Arc<Pool>, engine: Engine) -> Result<Self, Error> {
        // SQLite cannot wait for a writer once it has read.
        let begin = Statement::new(if engine == Engine::Sqlite {
            "BEGIN IMMEDIATE"
        } else {
            "BEGIN"
        });
        pool.close_stale();
        let mut lease = pool.lease(begin.timeout).await?;
        lease.run(begin, Mode::Begin).await?;
        lease.is_in_transaction = true;
        Ok(Self(lease))
    }

    /// Runs one statement that only reads. It sees this transaction's writes.
    ///
    /// # Errors
    ///
    /// The statement would write, is invalid or times out, or the connection fails.
    pub async fn query(&mut self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.0.run(statement.into(), Mode::Read).await
    }

    /// Runs one statement that may write.
    ///
    /// # Errors
    ///
    /// The database cannot be reached or refuses the statement, or the statement times out.
    pub async fn execute(&mut self, statement: impl Into<Statement>) -> Result<Rows, Error> {
        self.0.run(statement.into(), Mode::Write).await
    }

    /// Commits its writes.
    ///
    /// # Errors
    ///
    /// The database refuses the commit, or the connection fails.
    pub async fn commit(self) -> Result<(), Error> {
        self.end("COMMIT").await
    }

    /// Undoes its writes, and waits until its locks are gone.
    ///
    /// # Errors
    ///
    /// The connection fails.
    pub async fn rollback(self) -> Result<(), Error> {
        self.end("ROLLBACK").await
    }

    async fn end(mut self, how: &str) -> Result<(), Error> {
        self.0.run(how.into(), Mode::End).await?;
        self.0.is_in_transaction = false;
        Ok(())
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").finish_non_exhaustive()
    }
}
