//! Database drivers and the connection pool.

#[cfg(any(feature = "postgres", feature = "sqlserver"))]
mod blocking;
pub(crate) mod connection;
#[cfg(feature = "mysql")]
mod mysql;
pub(crate) mod pool;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "any-server")]
pub(crate) mod server;
pub(crate) mod sqlite;
#[cfg(feature = "sqlserver")]
mod sqlserver;
#[cfg(feature = "sqlserver")]
pub mod transact_sql;
#[cfg(feature = "any-server")]
mod url;
