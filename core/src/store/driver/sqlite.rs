//! The SQLite driver: a write-ahead log, synced at every commit, shared by any number of processes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ffi, params_from_iter};

use super::connection::{Connection, DbError, Driver, Value};
use crate::store::watermark::Watermark;

/// SQLite's own handler sleeps for whole milliseconds, far longer than our transactions last.
const BUSY_RETRY_DELAY: Duration = Duration::from_micros(200);
const MAX_BUSY_RETRIES: i32 = 1_000;

/// A database file.
pub(crate) struct Sqlite(pub PathBuf);

impl Driver for Sqlite {
    fn connect(&self) -> Result<Box<dyn Connection>, DbError> {
        // A deleted journal's watermark does not apply to a new one.
        if !self.0.exists() {
            Watermark::for_database(&self.0).remove_file();
        }
        let mut connection = rusqlite::Connection::open_with_flags(
            &self.0,
            OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI,
        )?;
        // Reading it would leave read-only side files, which keep refusing writes after the permissions are fixed.
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(DbError::Failed(format!("{} is read-only", self.0.display())));
        }
        if !self.exists() {
            restrict_to_owner(&self.0);
        }
        connection.busy_handler(Some(|retry_count| {
            std::thread::sleep(BUSY_RETRY_DELAY);
            retry_count < MAX_BUSY_RETRIES
        }))?;
        connection.set_prepared_statement_cache_capacity(128);
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA cache_size = -16384; PRAGMA wal_autocheckpoint = 4000",
        )?;
        Ok(Box::new(connection))
    }

    // SQLite has one writer at a time, and threads queue faster on our lock than on the file's.
    fn pool_size(&self) -> usize {
        1
    }

    fn get_path(&self) -> Option<&Path> {
        Some(&self.0)
    }

    /// An empty file counts as missing. Opening one would make SQLite delete its write-ahead log.
    fn exists(&self) -> bool {
        self.0.metadata().is_ok_and(|metadata| metadata.len() > 0)
    }
}

/// Gives a new file mode 600, which SQLite copies to its side files. It opens no descriptor, since closing one
/// would release this process's locks.
#[cfg(unix)]
fn restrict_to_owner(path: &Path) {
    use std::os::unix::fs::PermissionsExt;
    // Some file systems have no modes.
    if path.is_file()
        && let Err(error) = std::fs::set_permissions(path, PermissionsExt::from_mode(0o600))
    {
        tracing::warn!("cannot set mode 600 on {}: {error}", path.display());
    }
}

#[cfg(not(unix))]
fn restrict_to_owner(_path: &Path) {}

impl Connection for rusqlite::Connection {
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, DbError> {
        Ok(self.prepare_cached(sql)?.execute(params_from_iter(parameters))? as u64)
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, DbError> {
        let mut statement = self.prepare_cached(sql)?;
        let column_count = statement.column_count();
        let rows = statement.query(params_from_iter(parameters))?;
        rows.and_then(|row| (0..column_count).map(|index| Ok(read_value(row.get_ref(index)?))).collect())
            .collect()
    }

    fn run(&mut self, sql: &str) -> Result<(), DbError> {
        Ok(self.execute_batch(sql)?)
    }

    fn begin(&mut self) -> Result<(), DbError> {
        Connection::execute(self, "BEGIN IMMEDIATE", &[]).map(drop)
    }

    fn commit(&mut self) -> Result<(), DbError> {
        // After a failed sync the log may hold the transaction all the same.
        Connection::execute(self, "COMMIT", &[]).map(drop).map_err(|error| match error {
            DbError::Failed(cause) => DbError::OutcomeUnknown(cause),
            other => other,
        })
    }

    fn rollback(&mut self) -> Result<(), DbError> {
        if self.is_autocommit() { Ok(()) } else { Connection::execute(self, "ROLLBACK", &[]).map(drop) }
    }
}

/// SQLite keeps any value in any column. One of the wrong type fails where its row is decoded, not in the query.
fn read_value(value: ValueRef) -> Value<'static> {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Text(real.to_string().into()),
        ValueRef::Text(bytes) => Value::from_utf8_or_bytes(bytes.to_vec()),
        ValueRef::Blob(bytes) => Value::Bytes(bytes.to_vec().into()),
    }
}

impl rusqlite::ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Value::Null => parameter.assign_null(),
            Value::Integer(integer) => parameter.assign_int(*integer),
            Value::Text(text) => parameter.assign_transient_text(text),
            Value::Bytes(bytes) => parameter.assign_transient_blob(bytes),
        }
    }
}

impl From<rusqlite::Error> for DbError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error().map(|error| (error.code, error.extended_code.get())) {
            Some((
                ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed,
                _,
            )) => Self::Contention(error.to_string()),
            Some((_, ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY)) => {
                Self::Duplicate(error.to_string())
            }
            Some((ErrorCode::SystemIoFailure, _)) => Self::Failed(format!("{error}; is the disk full?")),
            _ => Self::Failed(error.to_string()),
        }
    }
}
