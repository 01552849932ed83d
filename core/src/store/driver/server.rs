//! What the drivers of server databases share: choosing a node, transactions, and the classes of errors.
//!
//! A transaction that writes reads from one snapshot, whatever the server's default. It then never sees half
//! of another's commit, and its compare-and-swap updates fail if a row has changed since.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::connection::{Connection, DbError, Driver, Value};
use super::url::{Address, Node};
use crate::model::error::Result;
use crate::store::schema::dialect::DatabaseEngine;

/// One kind of server.
pub(super) struct Protocol {
    pub default_port: u16,
    pub connect: fn(&Address, &Node) -> ConnectResult,
    pub rollback: &'static str,
    /// The error codes of a unique constraint violation.
    pub duplicate_codes: &'static [&'static str],
    /// The error codes of a conflict between transactions.
    pub contention_codes: &'static [&'static str],
    /// The error codes of a server that is shutting down or not yet writable.
    pub disconnect_codes: &'static [&'static str],
}

type ConnectResult = Result<Box<dyn BackendConnection>, BackendError>;

/// A driver crate's connection.
pub(super) trait BackendConnection: Send {
    fn begin(&mut self) -> Result<(), BackendError>;
    fn run(&mut self, sql: &str) -> Result<(), BackendError>;
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, BackendError>;
    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, BackendError>;
}

/// A driver crate's error.
pub(super) struct BackendError {
    /// The server's code. `None` if it did not respond.
    pub code: Option<String>,
    pub cause: String,
}

impl BackendError {
    pub fn without_response(cause: impl ToString) -> Self {
        Self { code: None, cause: cause.to_string() }
    }

    pub fn from_server(code: impl ToString, message: &str) -> Self {
        let code = code.to_string();
        Self { cause: format!("{message} ({code})"), code: Some(code) }
    }

    pub fn unsupported_type() -> Self {
        Self::from_server("type", "a column holds a value that is not an integer, text or binary data")
    }
}

/// The driver for a URL, if this build has one for its engine.
pub fn create_driver(engine: DatabaseEngine, url: &str) -> Result<Option<Box<dyn Driver>>> {
    let protocol: &Protocol = match engine {
        #[cfg(feature = "postgres")]
        DatabaseEngine::Postgres => &super::postgres::PROTOCOL,
        #[cfg(feature = "mysql")]
        DatabaseEngine::Mysql | DatabaseEngine::Mariadb => &super::mysql::PROTOCOL,
        #[cfg(feature = "sqlserver")]
        DatabaseEngine::Sqlserver => &super::sqlserver::PROTOCOL,
        _ => return Ok(None),
    };
    let address = Address::parse(url, protocol.default_port)?;
    Ok(Some(Box::new(Server { engine, protocol, address, node_index: 0.into(), was_reached: false.into() })))
}

struct Server {
    engine: DatabaseEngine,
    protocol: &'static Protocol,
    address: Address,
    /// The index of the node that last accepted a connection.
    node_index: AtomicUsize,
    was_reached: AtomicBool,
}

impl Driver for Server {
    fn connect(&self) -> Result<Box<dyn Connection>, DbError> {
        let (nodes, mut causes) = (&self.address.nodes, Vec::new());
        for (index, node) in
            nodes.iter().enumerate().cycle().skip(self.node_index.load(Relaxed)).take(nodes.len())
        {
            match (self.protocol.connect)(&self.address, node) {
                Ok(backend) => {
                    self.node_index.store(index, Relaxed);
                    self.was_reached.store(true, Relaxed);
                    return Ok(Box::new(Session {
                        backend: Some(backend),
                        engine: self.engine,
                        protocol: self.protocol,
                    }));
                }
                Err(error) => causes.push(format!("{}:{}: {}", node.host, node.port, error.cause)),
            }
        }
        // A server that we have used is probably restarting. One that never answered is probably misconfigured.
        let class = if self.was_reached.load(Relaxed) { DbError::Contention } else { DbError::Failed };
        Err(class(causes.join("; ")))
    }

    fn pool_size(&self) -> usize {
        self.address.pool_size
    }

    fn engine(&self) -> DatabaseEngine {
        self.engine
    }
}

struct Session {
    /// Closed as soon as its state is unknown, which rolls back any open transaction.
    backend: Option<Box<dyn BackendConnection>>,
    engine: DatabaseEngine,
    protocol: &'static Protocol,
}

impl Session {
    fn call<T>(
        &mut self,
        call: impl FnOnce(&mut dyn BackendConnection) -> Result<T, BackendError>,
    ) -> Result<T, DbError> {
        let backend =
            self.backend.as_mut().ok_or_else(|| DbError::Contention("the connection was lost".into()))?;
        call(backend.as_mut()).map_err(|BackendError { code, cause }| match code.as_deref() {
            Some(code) if self.protocol.duplicate_codes.contains(&code) => DbError::Duplicate(cause),
            Some(code) if self.protocol.contention_codes.contains(&code) => DbError::Contention(cause),
            Some(code) if !self.protocol.disconnect_codes.contains(&code) => DbError::Failed(cause),
            _ => {
                self.backend = None;
                DbError::Contention(cause)
            }
        })
    }
}

impl Connection for Session {
    fn execute(&mut self, sql: &str, parameters: &[Value]) -> Result<u64, DbError> {
        self.call(|backend| backend.execute(sql, parameters))
    }

    fn query(&mut self, sql: &str, parameters: &[Value]) -> Result<Vec<Vec<Value<'static>>>, DbError> {
        self.call(|backend| backend.query(sql, parameters))
    }

    fn run(&mut self, sql: &str) -> Result<(), DbError> {
        self.call(|backend| backend.run(sql))
    }

    fn begin(&mut self) -> Result<(), DbError> {
        self.call(|backend| backend.begin())
    }

    fn begin_migration(&mut self) -> Result<(), DbError> {
        self.engine.get_dialect().transactional_ddl.as_ref().map_or(Ok(()), |ddl| self.run(ddl.begin))
    }

    fn commit(&mut self) -> Result<(), DbError> {
        // Only a server that reports a conflict has certainly not committed.
        self.run("COMMIT").map_err(|error| match error {
            DbError::Contention(cause) if self.backend.is_none() => DbError::OutcomeUnknown(cause),
            DbError::Failed(cause) => DbError::OutcomeUnknown(cause),
            conflict => conflict,
        })
    }

    fn rollback(&mut self) -> Result<(), DbError> {
        self.run(self.protocol.rollback)
    }
}
