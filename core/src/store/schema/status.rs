//! Compares a database's tables and migration history with what this release knows.

use serde::Serialize;

use super::catalog::{CatalogSnapshot, History, get_finished_version};
use super::modules::{Module, SchemaModule};
use crate::model::error::Result;
use crate::model::finding::{Finding, finding};
use crate::model::string_enum::string_enum;
use crate::store::Store;
use crate::store::db::{Db, DbResult};

string_enum! {
    /// Where a module's schema stands. Only the first two can be migrated, and only the third can be used.
    pub enum SchemaState {
        /// It has no tables.
        Empty = "empty",
        /// Versions are pending, or a migration was interrupted.
        UpgradeAvailable = "upgrade_available",
        /// It is at this release's version.
        Current = "current",
        /// A table has one of our names, and no migration made it.
        UntrackedSchema = "untracked_schema",
        /// The history has a version that this release does not know.
        UnknownAppliedMigration = "unknown_applied_migration",
        /// The history has a gap.
        InconsistentHistory = "inconsistent_history",
        /// An applied version's table, column or index is missing.
        TrackedSchemaIncomplete = "tracked_schema_incomplete",
    }
}

/// One module's schema in one database.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct SchemaStatus {
    /// Which module.
    pub module: SchemaModule,
    /// Where it stands.
    pub state: SchemaState,
    /// The versions that this release has.
    pub known: Vec<i64>,
    /// The versions that the history records as finished.
    pub applied: Vec<i64>,
    /// The known versions that it does not.
    pub pending: Vec<i64>,
    /// Those of the module's tables that exist.
    pub tables: Vec<String>,
    /// Why it cannot be used; empty when it is current.
    pub findings: Vec<Finding>,
}

impl SchemaStatus {
    pub(crate) fn is_refused(&self) -> bool {
        !matches!(self.state, SchemaState::Empty | SchemaState::UpgradeAvailable | SchemaState::Current)
    }
}

impl Store {
    pub fn get_schema_statuses(&self, modules: &[&Module]) -> Result<Vec<SchemaStatus>> {
        if !self.pool.driver.exists() {
            return Ok(build_statuses(&CatalogSnapshot::default(), modules));
        }
        self.read(|db| read_statuses(db, modules))
    }
}

pub(super) fn read_statuses(db: &mut Db, modules: &[&Module]) -> DbResult<Vec<SchemaStatus>> {
    let mut snapshot = CatalogSnapshot::read(db, modules)?;
    loop {
        let statuses = build_statuses(&snapshot, modules);
        if !statuses.iter().any(SchemaStatus::is_refused) {
            return Ok(statuses);
        }
        // A migration may have run between the snapshot's queries, so a refusal needs two equal snapshots.
        let previous = std::mem::replace(&mut snapshot, CatalogSnapshot::read(db, modules)?);
        if previous == snapshot {
            return Ok(statuses);
        }
    }
}

fn build_statuses(snapshot: &CatalogSnapshot, modules: &[&Module]) -> Vec<SchemaStatus> {
    let build_status = |module: &&Module| {
        let history = snapshot.get_history(module);
        let known: Vec<_> = (1..=module.get_latest_version()).collect();
        let applied: Vec<_> = history.keys().copied().filter(|version| history[version]).collect();
        let (state, finding) = classify_schema(snapshot, module, &history).unzip();
        let tables = module.list_tables_after(0).into_iter().filter(|table| snapshot.has_table(table));
        SchemaStatus {
            module: module.name,
            state: state.unwrap_or(SchemaState::Current),
            pending: known.iter().copied().filter(|version| !applied.contains(version)).collect(),
            known,
            applied,
            tables: tables.map(str::to_owned).collect(),
            findings: finding.into_iter().collect(),
        }
    };
    modules.iter().map(build_status).collect()
}

/// `None` if the module is current.
fn classify_schema(
    snapshot: &CatalogSnapshot,
    module: &Module,
    history: &History,
) -> Option<(SchemaState, Finding)> {
    let (name, latest, versions) = (module.name, module.get_latest_version(), history.keys());
    let finished_version = get_finished_version(history);
    if history.keys().any(|version| !(1..=latest).contains(version)) {
        return Some((
            SchemaState::UnknownAppliedMigration,
            finding!(
                "schema_unknown",
                "database",
                "{name} has versions {versions:?} and this release knows up to {latest}: use the release that wrote it",
                "{name} tiene las versiones {versions:?} y esta entrega conoce hasta la {latest}: use la que lo escribió",
            ),
        ));
    }
    if has_gap(history) {
        return Some((
            SchemaState::InconsistentHistory,
            finding!(
                "schema_history",
                "database",
                "the migration history of {name} has a gap: {versions:?}",
                "el historial de migraciones de {name} tiene un hueco: {versions:?}",
            ),
        ));
    }
    // An unfinished upgrade may have renamed or created any of its tables.
    let is_upgrading = finished_version > 0 && history.contains_key(&(finished_version + 1));
    let tables = module.build_tables(finished_version);
    if !is_upgrading && let Some(object) = tables.iter().find_map(|table| snapshot.find_missing_object(table))
    {
        return Some((
            SchemaState::TrackedSchemaIncomplete,
            finding!(
                "schema_incomplete",
                "database",
                "{object} is missing, or this user has no right to it",
                "falta {object}, o este usuario no tiene permiso para verlo",
            ),
        ));
    }
    if !is_upgrading && let Some(table) = find_untracked_table(snapshot, module, history) {
        return Some((
            SchemaState::UntrackedSchema,
            finding!(
                "schema_untracked",
                "database",
                "{table} exists with no migration history",
                "{table} existe sin historial de migraciones",
            ),
        ));
    }
    let state = if history.is_empty() { SchemaState::Empty } else { SchemaState::UpgradeAvailable };
    (finished_version < latest).then(|| (state, finding!(
                "schema_pending",
                "database",
                "{name} is at version {finished_version} of {latest}: run `talonario db migrate` as a user with schema rights",
                "{name} está en la versión {finished_version} de {latest}: ejecute `talonario db migrate` con permisos de esquema",
            )))
}

/// Versions start at 1 and are consecutive. Only the last may be unfinished, or all during an installation.
fn has_gap(history: &History) -> bool {
    let version_count = history.len() as i64;
    let is_installing = history.values().all(|is_finished| !is_finished);
    let is_invalid = |(&version, &is_finished): (&i64, &bool)| {
        version > version_count || !is_finished && version < version_count && !is_installing
    };
    history.iter().any(is_invalid)
}

/// A table that has the name of a pending version's table, and that no recorded version created.
fn find_untracked_table(
    snapshot: &CatalogSnapshot,
    module: &Module,
    history: &History,
) -> Option<&'static str> {
    let mut tracked_tables = module.build_tables(history.len() as i64);
    tracked_tables.retain(|table| snapshot.find_missing_object(table).is_none());
    let is_untracked =
        |name: &&str| snapshot.has_table(name) && tracked_tables.iter().all(|table| table.name != *name);
    module.list_tables_after(get_finished_version(history)).into_iter().find(is_untracked)
}
