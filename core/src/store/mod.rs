//! The SQL, written once over a small connection trait. It knows no tax rule.

mod backup;
mod checksum;
pub(crate) mod compression;
mod copy;
mod db;
mod driver;
mod keys;
pub(crate) mod repository;
mod schema;
mod sql_value;
mod table;
mod transaction;
mod watermark;
mod write_probe;

pub use copy::CopiedTable;
pub(crate) use db::{Db, DbResult, build_corruption_error, catch_corruption};
pub use driver::connection::{Connection, DbError, Driver, Value};
#[cfg(feature = "sqlserver")]
pub use driver::transact_sql;
pub(crate) use keys::{ChildId, FiscalId, QueuePosition};
pub use schema::MigrationProgress;
pub use schema::dialect::DatabaseEngine;
pub use schema::modules::SchemaModule;
pub(crate) use schema::modules::{Module, Selection};
pub use schema::scripts::SqlScripts;
pub use schema::status::{SchemaState, SchemaStatus};
pub(crate) use transaction::{Store, TransactionError};

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// The driver that a `database` setting names.
pub fn create_driver(url: &str) -> Result<Box<dyn Driver>> {
    let url = url.trim();
    if let Some(engine) = DatabaseEngine::of_url(url).filter(|engine| *engine != DatabaseEngine::Sqlite) {
        #[cfg(feature = "any-server")]
        if let Some(driver) = driver::server::create_driver(engine, url)? {
            return Ok(driver);
        }
        return Err(Error::setup(finding!(
            "database_driver",
            "database",
            "this build has no driver for {engine}; the cargo feature `servers` adds it",
            "esta compilación no trae el controlador de {engine}; lo agrega la feature `servers` de cargo",
        )));
    }
    let path = url.strip_prefix("sqlite:").map(|path| path.strip_prefix("//").unwrap_or(path));
    // An absolute path, since a connection may be opened again after the program has changed its working directory.
    match path.filter(|path| *path != ":memory:").and_then(|path| std::path::absolute(path).ok()) {
        Some(path) => Ok(Box::new(driver::sqlite::Sqlite(path))),
        None => Err(Error::setup(finding!(
            "database_url",
            "database",
            "it must be postgres://, mysql://, mariadb://, sqlserver:// or sqlite:PATH, naming a file: a journal in memory would forget its sales",
            "debe ser postgres://, mysql://, mariadb://, sqlserver:// o sqlite:RUTA, con un archivo: un diario en memoria olvidaría sus ventas",
        ))),
    }
}
