//! Runs queries and transactions on pooled connections, with retries.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use super::db::{Db, DbResult, RetryLocks};
use super::driver::pool::Pool;
use super::repository::metadata::increment_commit_count;
use super::watermark::Watermark;
use super::{Connection, DatabaseEngine, DbError, Driver};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::fork::{ConnectionPool, acquire_fork_guard};
use crate::runtime::host::Host;

/// How long a transaction is retried during contention, or while its server is unreachable.
const CONTENTION_TIMEOUT_MS: i64 = 10_000;
const MAX_RETRY_DELAY_MS: u64 = 50;
const MAX_UNKNOWN_COMMIT_RETRIES: usize = 3;

/// Why a transaction ends early.
#[derive(Debug)]
pub(crate) enum TransactionError {
    Database(DbError),
    /// A stored row differs from what the library wrote. The connection is still usable.
    Corrupt(String),
    /// The transaction's own code failed. It is rolled back and not retried.
    Refused(Error),
}

impl From<DbError> for TransactionError {
    fn from(error: DbError) -> Self {
        Self::Database(error)
    }
}

impl From<Error> for TransactionError {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

/// A database, shared by all threads.
#[derive(Clone)]
pub(crate) struct Store {
    pub(super) pool: Arc<Pool>,
    pub(super) host: Arc<dyn Host>,
    watermark: Option<Arc<Watermark>>,
    /// The uptime until which `probe_write` reuses its last success. A failed write resets it.
    pub(super) probe_valid_until_ms: Arc<AtomicI64>,
}

impl Store {
    pub fn new(driver: Box<dyn Driver>, host: Arc<dyn Host>) -> Self {
        Self { pool: Pool::new(driver), host, watermark: None, probe_valid_until_ms: Arc::default() }
    }

    /// Counts this handle's commits in the journal and beside it, if the database is a file.
    pub fn enable_watermark(&mut self) {
        self.watermark = self.pool.driver.get_path().map(|path| Watermark::for_database(path).into());
    }

    /// The commit count that the journal is known to have reached.
    pub fn read_watermark(&self) -> Option<i64> {
        self.watermark.as_ref()?.read_commit_count()
    }

    pub fn engine(&self) -> DatabaseEngine {
        self.pool.driver.engine()
    }

    /// Runs queries, each of which sees what was committed before it.
    pub fn read<T>(&self, mut work: impl FnMut(&mut Db) -> DbResult<T>) -> Result<T> {
        self.retry_on_contention(|connection| work(&mut Db::new(connection, self.engine().get_dialect())))
    }

    /// Runs one durable transaction, again if it loses a race. `TryAgain` means that it may have committed.
    ///
    /// On a server it reads from a snapshot. Two transactions exclude each other only if they write the same
    /// row, so one that must not overlap another updates a row that both depend on.
    pub fn write<T>(&self, mut work: impl FnMut(&mut Db) -> DbResult<T>) -> Result<T> {
        let mut locks = RetryLocks::new();
        let result = self.retry_on_contention(|connection| {
            connection.begin()?;
            let mut db = Db::new(connection, self.engine().get_dialect());
            db.lock_rows(&locks)?;
            let result = work(&mut db);
            locks = std::mem::take(&mut db.retry_locks);
            let result = result?;
            let watermark = self.watermark.as_ref().filter(|_| db.has_written);
            let commit_count = if watermark.is_some() { increment_commit_count(&mut db)? } else { None };
            let result = connection.commit().map(|()| result)?;
            if let Some((watermark, commit_count)) = watermark.zip(commit_count) {
                watermark.write_commit_count(commit_count);
            }
            Ok(result)
        });
        result.inspect_err(|_| self.probe_valid_until_ms.store(0, Ordering::Relaxed))
    }

    /// `write` for work that detects its own earlier effect, so that a retry settles an unknown commit outcome.
    pub fn write_idempotent<T>(&self, mut work: impl FnMut(&mut Db) -> DbResult<T>) -> Result<T> {
        retry_unknown_commit(|| self.write(&mut work))
    }

    pub fn close(&self) {
        let _fork_guard = acquire_fork_guard();
        self.pool.close_idle();
    }

    pub(super) fn retry_on_contention<T>(
        &self,
        mut work: impl FnMut(&mut dyn Connection) -> DbResult<T>,
    ) -> Result<T> {
        let deadline_ms = self.host.uptime_ms() + CONTENTION_TIMEOUT_MS;
        let mut max_delay_ms = 1;
        loop {
            let result = self.pool.with_connection(|connection| {
                let result = work(connection);
                let is_broken = matches!(
                    result,
                    Err(TransactionError::Database(DbError::Failed(_) | DbError::OutcomeUnknown(_)))
                );
                let is_reusable = result.is_ok() || connection.rollback().is_ok() && !is_broken;
                (result, is_reusable)
            });
            match result.unwrap_or_else(|error| Err(error.into())) {
                Ok(value) => return Ok(value),
                Err(TransactionError::Refused(error)) => return Err(error),
                Err(TransactionError::Corrupt(cause)) => return Err(to_public_error(DbError::Failed(cause))),
                // A duplicate key is a lost race too: the next attempt reads the winner's row.
                Err(TransactionError::Database(DbError::Contention(_) | DbError::Duplicate(_)))
                    if self.host.uptime_ms() < deadline_ms =>
                {
                    self.host.sleep((self.host.random() % max_delay_ms) as i64);
                    max_delay_ms = MAX_RETRY_DELAY_MS.min(max_delay_ms * 2);
                }
                Err(TransactionError::Database(error)) => return Err(to_public_error(error)),
            }
        }
    }
}

pub(super) fn retry_unknown_commit<T>(mut write: impl FnMut() -> Result<T>) -> Result<T> {
    let mut result = write();
    for _ in 0..MAX_UNKNOWN_COMMIT_RETRIES {
        if let Err(unknown @ Error::TryAgain { .. }) = result {
            result = write().map_err(|_| unknown);
        }
    }
    result
}

pub(super) fn to_public_error(error: DbError) -> Error {
    let (DbError::Duplicate(cause)
    | DbError::Contention(cause)
    | DbError::OutcomeUnknown(cause)
    | DbError::Failed(cause)) = &error;
    let failure = Error::storage(finding!(
        "database",
        "database",
        "the database cannot be used: {cause}",
        "no se puede usar la base de datos: {cause}",
    ));
    if let DbError::OutcomeUnknown(_) = error { failure.into_try_again() } else { failure }
}
