//! Migrations as SQL scripts, for a database administrator to run.

use super::dialect::{DatabaseEngine, Dialect, TransactionalDdl};
use super::modules::{Module, SchemaModule};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// Writes SQL for one engine, without connecting to it. Its calls do not block.
#[derive(uniffi::Object)]
pub struct SqlScripts(DatabaseEngine);

#[uniffi::export]
impl SqlScripts {
    /// For any engine, whether or not this build has its driver.
    #[uniffi::constructor]
    pub fn new(engine: DatabaseEngine) -> Self {
        Self(engine)
    }

    /// Takes a module from one version to a later one: by default from 0, which is no tables, to the latest.
    /// A script ends where a version has to convert rows, and `Database.migrate` then finishes it.
    /// An idempotent script changes nothing unless the database is at `from_version`. SQLite has none.
    #[uniffi::method(default(from_version = 0, to_version = None, idempotent = false))]
    pub fn migration(
        &self,
        module: SchemaModule,
        from_version: i64,
        to_version: Option<i64>,
        idempotent: bool,
    ) -> Result<String> {
        let (engine, dialect, definition) = (self.0, self.0.get_dialect(), module.get_definition());
        let latest = definition.get_latest_version();
        let to_version = to_version.unwrap_or(latest);
        if !(0..to_version).contains(&from_version) || to_version > latest {
            return Err(Error::invalid(finding!(
                "version_range",
                "",
                "from_version {from_version} must be below to_version {to_version}, within the versions of {module}, 0 to {latest}",
                "from_version {from_version} debe ser menor que to_version {to_version}, entre las versiones de {module}, de 0 a {latest}",
            )));
        }
        if idempotent && engine == DatabaseEngine::Sqlite {
            return Err(Error::invalid(finding!(
                "not_idempotent",
                "idempotent",
                "{engine} has no conditional statements, so its scripts cannot be idempotent",
                "{engine} no tiene sentencias condicionales, así que sus scripts no pueden ser idempotentes",
            )));
        }
        let mut header =
            format!("-- Talonario on {engine}: {module}, version {from_version} to {to_version}.");
        let mut statements = if from_version == 0 {
            build_installation_script(dialect, definition, to_version, idempotent)
        } else {
            let (statements, unfinished_version) =
                build_upgrade(dialect, definition, from_version, to_version);
            if let Some(version) = unfinished_version {
                header += &format!(
                    "\n-- Version {version} converts rows, so this script leaves it unfinished. \
                     `talonario db migrate` finishes it."
                );
            }
            let condition = format!("MAX(version) = {from_version} AND MIN(finished) = 1");
            if idempotent {
                make_conditional(dialect, definition, &condition, &statements)
            } else {
                statements
            }
        };
        if let Some(TransactionalDdl { begin, .. }) = dialect.transactional_ddl {
            statements.insert(0, begin.to_owned());
            statements.push("COMMIT".to_owned());
        }
        Ok(format!("{header}\n\n{}", join_statements(&statements)))
    }

    /// The present tables of the modules, by default both. It is for reading: it writes no migration history.
    #[uniffi::method(default(modules = None))]
    pub fn schema(&self, modules: Option<Vec<SchemaModule>>) -> String {
        let tables = Module::select(modules.as_deref()).into_iter().flat_map(Module::build_latest_tables);
        let statements: Vec<_> =
            tables.flat_map(|table| self.0.get_dialect().build_table(&table, false)).collect();
        let advice = "-- To create them use a migration, since tables with no history are refused.";
        format!(
            "-- Talonario on {}: the present tables.\n{advice}\n\n{}",
            self.0,
            join_statements(&statements)
        )
    }
}

fn build_installation_script(
    dialect: &Dialect,
    module: &Module,
    version: i64,
    idempotent: bool,
) -> Vec<String> {
    let is_resumable = idempotent && dialect.transactional_ddl.is_none();
    let mut statements = dialect.build_installation(module, version, is_resumable);
    if idempotent {
        let condition = format!("COUNT(*) = 0 OR (MAX(version) = {version} AND MAX(finished) = 0)");
        statements = make_conditional(dialect, module, &condition, &statements);
    }
    statements.insert(0, dialect.build_history_table(module));
    statements
}

/// The statements up to the first backfill, and the version that the backfill belongs to.
fn build_upgrade(
    dialect: &Dialect,
    module: &Module,
    from_version: i64,
    to_version: i64,
) -> (Vec<String>, Option<i64>) {
    let mut statements = Vec::new();
    for version in from_version + 1..=to_version {
        let tables = module.build_tables(version);
        statements.push(dialect.build_version_start(module, version));
        for step in module.get_steps(version) {
            if step.is_backfill() {
                return (statements, Some(version));
            }
            statements.extend(dialect.build_step(step, &tables));
        }
        statements.push(dialect.build_version_finish(module, version));
    }
    (statements, None)
}

/// Runs `statements` only if `condition`, an aggregate over the migration history, holds at the start.
fn make_conditional(
    dialect: &Dialect,
    module: &Module,
    condition: &str,
    statements: &[String],
) -> Vec<String> {
    let history_table = dialect.qualify(module.history_table);
    let test = format!("(SELECT CASE WHEN {condition} THEN 1 ELSE 0 END FROM {history_table}) = 1");
    if let Some(TransactionalDdl { conditional_block: Some(template), .. }) = dialect.transactional_ddl {
        return vec![
            template.replace("{condition}", &test).replace("{statements}", &join_statements(statements)),
        ];
    }
    // MySQL has no conditional block outside stored programs, but it can choose the text that it prepares.
    let conditional_statements = statements.iter().map(|statement| {
        format!(
            "SET @talonario_sql = IF(@talonario_applies, '{statement}', 'DO 0');\n\
             PREPARE talonario_statement FROM @talonario_sql;\nEXECUTE talonario_statement"
        )
    });
    std::iter::once(format!("SET @talonario_applies = {test}")).chain(conditional_statements).collect()
}

fn join_statements(statements: &[String]) -> String {
    statements.join(";\n\n") + ";\n"
}
