//! Applies pending migrations. Any number of processes may do so concurrently, and any may be killed.

use super::backfill::MigrationProgress;
use super::catalog::{CatalogSnapshot, get_finished_version};
use super::definition::Step;
use super::dialect::DatabaseEngine;
use super::modules::Module;
use super::status::{SchemaState, SchemaStatus, read_statuses};
use crate::model::error::{Error, Result};
use crate::store::Store;
use crate::store::db::{Db, DbResult};

impl Store {
    /// Ensures that the modules can be used. A SQLite file is migrated; a server's schema is only checked.
    pub fn prepare_schema(&self, modules: &[&Module]) -> Result<()> {
        if self.engine() == DatabaseEngine::Sqlite {
            self.migrate(modules, &mut |_| {})
        } else {
            self.check_current(modules)
        }
    }

    pub fn check_current(&self, modules: &[&Module]) -> Result<()> {
        let statuses = self.get_schema_statuses(modules)?;
        check_migratable(&statuses)?;
        let findings: Vec<_> = statuses.into_iter().flat_map(|status| status.findings).collect();
        if findings.is_empty() { Ok(()) } else { Err(Error::Setup { findings }) }
    }

    pub fn migrate(
        &self,
        modules: &[&Module],
        on_progress: &mut dyn FnMut(&MigrationProgress),
    ) -> Result<()> {
        let statuses = self.get_schema_statuses(modules)?;
        check_migratable(&statuses)?;
        if statuses.iter().all(|status| status.state == SchemaState::Current) {
            return Ok(());
        }
        let finished_versions = self.run_ddl_transaction(|db| {
            check_migratable(&read_statuses(db, modules)?)?;
            let snapshot = CatalogSnapshot::read(db, modules)?;
            modules.iter().map(|module| install_if_new(db, module, &snapshot)).collect::<DbResult<Vec<_>>>()
        })?;
        for (module, finished_version) in modules.iter().zip(finished_versions) {
            for version in finished_version + 1..=module.get_latest_version() {
                tracing::info!(module = %module.name, version, "migrating the schema");
                self.upgrade(module, version, on_progress)?;
            }
        }
        Ok(())
    }

    /// The DDL before, between and after the backfills runs as one transaction each, where the engine allows.
    fn upgrade(
        &self,
        module: &Module,
        version: i64,
        on_progress: &mut dyn FnMut(&MigrationProgress),
    ) -> Result<()> {
        let (dialect, tables) = (self.engine().get_dialect(), module.build_tables(version));
        let apply_steps = |db: &mut Db, steps: &[Step]| {
            let start = dialect.build_version_start(module, version);
            run_unless_applied(db, module, &[start], |snapshot| {
                snapshot.get_history(module).contains_key(&version)
            })?;
            steps.iter().try_for_each(|step| {
                run_unless_applied(db, module, &dialect.build_step(step, &tables), |snapshot| {
                    get_finished_version(&snapshot.get_history(module)) >= version
                        || snapshot.is_applied(step)
                })
            })
        };
        let mut remaining_steps = module.get_steps(version);
        while let Some(index) = remaining_steps.iter().position(Step::is_backfill) {
            if index > 0 {
                self.run_ddl_transaction(|db| apply_steps(db, &remaining_steps[..index]))?;
            }
            if let Step::Backfill(backfill) = &remaining_steps[index] {
                backfill.run(self, on_progress)?;
            }
            remaining_steps = &remaining_steps[index + 1..];
        }
        self.run_ddl_transaction(|db| {
            apply_steps(db, remaining_steps)?;
            Ok(db.connection.run(&dialect.build_version_finish(module, version))?)
        })
    }

    /// `work` must be idempotent.
    fn run_ddl_transaction<T>(&self, work: impl Fn(&mut Db) -> DbResult<T>) -> Result<T> {
        crate::store::transaction::retry_unknown_commit(|| {
            self.retry_on_contention(|connection| {
                connection.begin_migration()?;
                let result = work(&mut Db::new(connection, self.engine().get_dialect()))?;
                connection.commit()?;
                Ok(result)
            })
        })
    }
}

/// Creates the tables of a module that has no finished version, and returns the module's version.
fn install_if_new(db: &mut Db, module: &Module, snapshot: &CatalogSnapshot) -> DbResult<i64> {
    let (dialect, history) = (db.dialect, snapshot.get_history(module));
    if let finished_version @ 1.. = get_finished_version(&history) {
        return Ok(finished_version);
    }
    // An interrupted installation, perhaps an earlier release's, continues with the version that it started.
    let version = history.keys().last().copied().unwrap_or(module.get_latest_version());
    db.connection.run(&dialect.build_history_table(module))?;
    for statement in dialect.build_installation(module, version, dialect.transactional_ddl.is_none()) {
        db.connection.run(&statement)?;
    }
    Ok(version)
}

fn run_unless_applied(
    db: &mut Db,
    module: &Module,
    statements: &[String],
    is_applied: impl Fn(&CatalogSnapshot) -> bool,
) -> DbResult<()> {
    if is_applied(&CatalogSnapshot::read(db, &[module])?) {
        return Ok(());
    }
    match statements.iter().try_for_each(|statement| db.connection.run(statement)) {
        // Without transactional DDL there is no lock, so a concurrent migrator may have run them first.
        Err(_)
            if db.dialect.transactional_ddl.is_none()
                && is_applied(&CatalogSnapshot::read(db, &[module])?) =>
        {
            Ok(())
        }
        result => Ok(result?),
    }
}

fn check_migratable(statuses: &[SchemaStatus]) -> Result<()> {
    let refused = statuses.iter().filter(|status| status.is_refused());
    let findings: Vec<_> = refused.flat_map(|status| status.findings.clone()).collect();
    if findings.is_empty() { Ok(()) } else { Err(Error::Storage { findings }) }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::runtime::host::System;
    use crate::store::schema::definition::ColumnType::{Integer, Text};
    use crate::store::schema::definition::{create_index, create_table, nullable, required};
    use crate::store::{SchemaModule, Value, create_driver};

    const VERSION_1: &[Step] = &[create_table("talonario_samples", &[required("sample_id", Integer)])];
    const VERSION_2: &[Step] = &[
        Step::AddColumn { table: "talonario_samples", column: nullable("label", Text) },
        create_index("talonario_samples", "talonario_samples_by_label", "label"),
    ];
    const OLD: Module =
        Module { name: SchemaModule::Invoicing, history_table: "talonario_test", migrations: &[VERSION_1] };
    const NEW: Module = Module { migrations: &[VERSION_1, VERSION_2], ..OLD };

    #[test]
    fn upgrade_keeps_rows_and_older_release_or_history_gap_is_refused() {
        let directory = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}/test.db", directory.path().display());
        let store = Store::new(create_driver(&url).unwrap(), Arc::new(System));
        let get_state = |module| store.get_schema_statuses(&[module]).unwrap()[0].state;
        let migrate = |module| store.migrate(&[module], &mut |_| {});
        let run_sql = |sql| store.write(|db| Ok(db.connection.query(sql, &[])?)).unwrap();

        migrate(&OLD).unwrap();
        run_sql("INSERT INTO talonario_samples VALUES (7)");
        assert_eq!(get_state(&NEW), SchemaState::UpgradeAvailable);
        migrate(&NEW).unwrap();
        assert_eq!(get_state(&NEW), SchemaState::Current);
        assert_eq!(run_sql("SELECT * FROM talonario_samples"), [[Value::Integer(7), Value::Null]]);
        assert_eq!(get_state(&OLD), SchemaState::UnknownAppliedMigration);

        run_sql("DELETE FROM talonario_test WHERE version = 1");
        assert_eq!(get_state(&NEW), SchemaState::InconsistentHistory);
        assert_eq!(migrate(&NEW).unwrap_err().findings()[0].code, "schema_history");
    }
}
