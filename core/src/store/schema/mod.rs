//! Table definitions, migrations and each engine's DDL.

mod backfill;
mod catalog;
mod ddl;
mod definition;
pub(crate) mod dialect;
mod migrations;
mod migrator;
pub(crate) mod modules;
pub(crate) mod scripts;
pub(crate) mod status;

pub use backfill::MigrationProgress;
pub(crate) use backfill::select_by_keys;
pub(crate) use definition::TableSchema;
