//! Reads which tables, columns and indexes exist, and the migration histories.

use std::collections::{BTreeMap, BTreeSet};

use super::definition::{Step, TableSchema};
use super::modules::Module;
use crate::store::Value;
use crate::store::db::{Db, DbResult};

/// A module's recorded versions, each with whether it is finished.
pub type History = BTreeMap<i64, bool>;

/// The highest finished version, or 0.
pub fn get_finished_version(history: &History) -> i64 {
    history.iter().rfind(|(_, is_finished)| **is_finished).map_or(0, |(version, _)| *version)
}

#[derive(Default, PartialEq)]
pub struct CatalogSnapshot {
    /// The names of each table's columns and indexes.
    tables: BTreeMap<String, BTreeSet<String>>,
    /// By history table.
    histories: BTreeMap<&'static str, History>,
}

impl CatalogSnapshot {
    pub fn read(db: &mut Db, modules: &[&Module]) -> DbResult<Self> {
        let mut snapshot = Self::default();
        for row in db.connection.query(db.dialect.catalog_query, &[])? {
            if let Ok([Value::Text(table), Value::Text(object)]) = <[_; 2]>::try_from(row) {
                snapshot.tables.entry(table.into_owned()).or_default().insert(object.into_owned());
            }
        }
        for module in modules.iter().filter(|module| snapshot.tables.contains_key(module.history_table)) {
            let history = snapshot.histories.entry(module.history_table).or_default();
            for row in db
                .connection
                .query(&format!("SELECT version, finished FROM {}", module.history_table), &[])?
            {
                if let [Value::Integer(version), Value::Integer(finished @ (0 | 1))] = row[..] {
                    history.insert(version, finished == 1);
                }
            }
        }
        Ok(snapshot)
    }

    pub fn get_history(&self, module: &Module) -> History {
        self.histories.get(module.history_table).cloned().unwrap_or_default()
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.contains_key(table)
    }

    fn has_column(&self, table: &str, column: &str) -> bool {
        self.tables.get(table).is_some_and(|objects| objects.contains(column))
    }

    // Babelfish adds a suffix to an index's name.
    fn has_index(&self, table: &str, index: &str) -> bool {
        self.tables.get(table).is_some_and(|objects| objects.iter().any(|object| object.starts_with(index)))
    }

    /// The table, or the first of its columns and indexes, that the database does not have.
    pub fn find_missing_object(&self, table: &TableSchema) -> Option<String> {
        if !self.has_table(table.name) {
            return Some(table.name.to_owned());
        }
        let columns =
            table.columns.iter().map(|column| column.name).filter(|name| !self.has_column(table.name, name));
        let indexes =
            table.indexes.iter().map(|index| index.name).filter(|name| !self.has_index(table.name, name));
        columns.chain(indexes).next().map(|object| format!("{}.{object}", table.name))
    }

    /// Whether `step` has taken effect, given that every step before it has.
    pub fn is_applied(&self, step: &Step) -> bool {
        match step {
            Step::CreateTable { table, .. } => self.has_table(table),
            Step::AddColumn { table, column } => self.has_column(table, column.name),
            Step::CreateIndex { table, index } => self.has_index(table, index.name),
            Step::RenameTables(renames) => renames.iter().any(|(old_name, _)| !self.has_table(old_name)),
            Step::DropTable(table) => !self.has_table(table),
            Step::Backfill(backfill) => !self.has_table(backfill.source.name),
        }
    }
}
