//! A database's schema and contents, for whoever deploys. It needs no keyring and no certificate.

use std::sync::Arc;

use crate::model::error::Result;
use crate::runtime::host::System;
use crate::store;
use crate::store::repository::revisions::verify_copied_page;
use crate::store::{CopiedTable, Driver, Module, SchemaModule, SchemaStatus, Store};

/// A database to inspect, migrate or copy. Each call takes the modules to work on, by default both, blocks on
/// the database alone, and may be repeated freely.
#[derive(uniffi::Object)]
pub struct Database(Store);

#[uniffi::export]
impl Database {
    /// Reads a URL, as `Talonario::open` does. It does not connect yet.
    #[uniffi::constructor]
    pub fn new(database: &str) -> Result<Self> {
        store::create_driver(database).map(Self::with_dependencies)
    }

    /// Where each module's schema stands. Changes nothing.
    #[uniffi::method(default(modules = None))]
    pub fn status(&self, modules: Option<Vec<SchemaModule>>) -> Result<Vec<SchemaStatus>> {
        self.0.get_schema_statuses(&Module::select(modules.as_deref()))
    }

    /// Applies the pending versions, unless any module's schema is refused. It needs schema rights, and may
    /// run beside other migrations or after an interrupted one. Other modules are left as they are.
    #[uniffi::method(default(modules = None))]
    pub fn migrate(&self, modules: Option<Vec<SchemaModule>>) -> Result<Vec<SchemaStatus>> {
        self.migrate_with_progress(modules, |_| {})
    }

    /// Copies every row into an empty database in one transaction, comparing each and checking the documents'
    /// hashes. A server must have been migrated. Stop whatever uses the source first, and never use it again.
    #[uniffi::method(default(modules = None))]
    pub fn copy_to(&self, target: &Database, modules: Option<Vec<SchemaModule>>) -> Result<Vec<CopiedTable>> {
        self.0.copy_to(&target.0, &Module::select(modules.as_deref()), verify_copied_page)
    }

    /// Declares that the journal was restored by means that the library cannot notice: a server's own tools, or
    /// a snapshot of the whole disk. Call it before any client opens the journal.
    pub fn mark_restored(&self) -> Result<()> {
        self.0.mark_as_backup()
    }
}

impl Database {
    /// `migrate`, which calls `on_progress` about once a second while it converts rows.
    #[doc(hidden)]
    pub fn migrate_with_progress(
        &self,
        modules: Option<Vec<SchemaModule>>,
        mut on_progress: impl FnMut(&store::MigrationProgress),
    ) -> Result<Vec<SchemaStatus>> {
        self.0.migrate(&Module::select(modules.as_deref()), &mut on_progress)?;
        self.status(modules)
    }

    /// On the given driver, as a test of failures needs.
    #[doc(hidden)]
    pub fn with_dependencies(driver: Box<dyn Driver>) -> Self {
        Self(Store::new(driver, Arc::new(System)))
    }

    /// Whether none of `modules` has been created in this database.
    pub(super) fn is_empty(&self, modules: Vec<SchemaModule>) -> Result<bool> {
        Ok(self.status(Some(modules))?.iter().all(|status| status.state == store::SchemaState::Empty))
    }
}
