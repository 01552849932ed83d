//! The interface between the store and a database driver.

use std::borrow::Cow;
use std::path::Path;

use crate::store::schema::dialect::DatabaseEngine;

/// A parameter or a column value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value<'a> {
    /// SQL's NULL.
    Null,
    /// A 64-bit integer.
    Integer(i64),
    /// Unicode text.
    Text(Cow<'a, str>),
    /// Binary data.
    Bytes(Cow<'a, [u8]>),
}

impl Value<'_> {
    pub(super) fn from_utf8_or_bytes(bytes: Vec<u8>) -> Self {
        match String::from_utf8(bytes) {
            Ok(text) => Self::Text(text.into()),
            Err(error) => Self::Bytes(error.into_bytes().into()),
        }
    }

    pub(crate) fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(text.as_ref().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.as_ref().into()),
            Self::Null | Self::Integer(_) => self.clone(),
        }
    }

    pub(crate) fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(integer) => Value::Integer(integer),
            Self::Text(text) => Value::Text(text.into_owned().into()),
            Self::Bytes(bytes) => Value::Bytes(bytes.into_owned().into()),
        }
    }

    pub(crate) fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Its approximate size in bytes as a parameter.
    pub(crate) fn get_size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Null | Self::Integer(_) => 8,
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<Vec<u8>> for Value<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(bytes.into())
    }
}

impl From<i64> for Value<'_> {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

/// A driver's error, classified by what the store does next.
#[derive(Clone, Debug, PartialEq)]
pub enum DbError {
    /// A unique constraint was violated.
    Duplicate(String),
    /// A conflict with another transaction, or an unavailable server. The transaction had no effect, and is retried.
    Contention(String),
    /// A commit may or may not have happened.
    OutcomeUnknown(String),
    /// Anything else. The transaction had no effect.
    Failed(String),
}

/// One connection. Placeholders are `?`, and only an ordered query may end in `LIMIT`.
pub trait Connection: Send {
    /// Runs a statement and counts the rows that it changed.
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, DbError>;
    /// Runs a query.
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, DbError>;
    /// Runs a statement that has no parameters and is not worth preparing.
    fn run(&mut self, sql: &str) -> Result<(), DbError> {
        self.execute(sql, &[]).map(drop)
    }
    /// Starts a transaction that will write. It sees no commit that comes after its first read.
    fn begin(&mut self) -> Result<(), DbError>;
    /// Starts a transaction that will change the schema, as far as the engine has those.
    fn begin_migration(&mut self) -> Result<(), DbError> {
        self.begin()
    }
    /// Returns once the transaction is durable.
    fn commit(&mut self) -> Result<(), DbError>;
    /// Rolls back the open transaction, if there is one.
    fn rollback(&mut self) -> Result<(), DbError>;
}

/// A database engine at one address.
pub trait Driver: Send + Sync {
    /// Opens a connection.
    fn connect(&self) -> Result<Box<dyn Connection>, DbError>;
    /// How many connections one client keeps at most.
    fn pool_size(&self) -> usize;
    /// The engine, which selects the SQL dialect.
    fn engine(&self) -> DatabaseEngine {
        DatabaseEngine::Sqlite
    }
    /// The database's file, if it is one.
    fn get_path(&self) -> Option<&Path> {
        None
    }
    /// False for a file that connecting would create.
    fn exists(&self) -> bool {
        true
    }
}
