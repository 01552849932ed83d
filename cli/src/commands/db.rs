//! `talonario db`: schema management and journal copying.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::json;
use talonario::{Database, DatabaseEngine, SchemaModule, SchemaState, SchemaStatus, SqlScripts};

use crate::config::{Config, read_env_reference};
use crate::{CommandResult, Result, output};

#[derive(Args)]
pub struct DbArgs {
    /// Overrides the settings' database: a URL, or env:NAME
    #[arg(long, global = true, value_name = "URL")]
    database: Option<String>,
    /// invoicing or tickets; by default those that the settings use, or both
    #[arg(long = "module", global = true, value_name = "NAME", value_delimiter = ',')]
    modules: Vec<SchemaModule>,
    #[command(subcommand)]
    command: DbCommand,
}

#[derive(Subcommand)]
enum DbCommand {
    /// Print each module's schema status; exit 0 only if all are current
    Status {
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Print a migration's SQL, without connecting
    Script(ScriptArgs),
    /// Apply the pending migrations, with progress on standard error
    Migrate {
        /// One JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// Copy every row into an empty database, and verify the copy
    Copy {
        /// The target: a URL, or env:NAME. A server must have been migrated
        #[arg(long, value_name = "URL")]
        to: String,
    },
    /// Declare that the journal was restored by a server's tools or from a snapshot, before anything opens it
    MarkRestored,
    /// Write the schema and migration scripts of every engine into a directory
    Files {
        /// The output directory
        output_directory: PathBuf,
        /// Write nothing; exit 1 if a script is missing, different or left over
        #[arg(long)]
        check: bool,
    },
}

#[derive(Args)]
struct ScriptArgs {
    /// sqlite, postgres, mysql, mariadb or sqlserver; by default the database's
    #[arg(long)]
    engine: Option<DatabaseEngine>,
    /// The database's current version
    #[arg(long, value_name = "VERSION", default_value_t = 0)]
    from: i64,
    /// The target version; by default the latest
    #[arg(long, value_name = "VERSION")]
    to: Option<i64>,
    /// Change nothing unless the database is at the --from version
    #[arg(long)]
    idempotent: bool,
    /// Print the current table definitions instead, for reference
    #[arg(long, conflicts_with_all = ["from", "to", "idempotent"])]
    schema: bool,
}

pub fn run(
    arguments: &DbArgs,
    load_config: impl Fn() -> Result<Config>,
    out: &mut impl Write,
) -> CommandResult {
    let get_selected_modules = || (!arguments.modules.is_empty()).then(|| arguments.modules.clone());
    let resolve_target = || -> Result<_> {
        Ok(match &arguments.database {
            Some(argument) => (resolve_url(argument)?, get_selected_modules()),
            None => {
                let config = load_config()?;
                (
                    config.resolve_database_url()?,
                    get_selected_modules().or(Some(config.build_options().modules())),
                )
            }
        })
    };
    let open_database = || resolve_target().and_then(|(url, modules)| Ok((Database::new(&url)?, modules)));
    match &arguments.command {
        DbCommand::Status { json } => open_database()
            .and_then(|(database, modules)| print_statuses(&database.status(modules)?, *json, out)),
        DbCommand::Migrate { json } => {
            let (database, modules) = open_database()?;
            let statuses =
                database.migrate_with_progress(modules, |progress| output::print_stderr(progress))?;
            print_statuses(&statuses, *json, out)
        }
        DbCommand::MarkRestored => {
            open_database()?.0.mark_restored()?;
            writeln!(out, "The journal is marked as restored.")?;
            Ok(true)
        }
        DbCommand::Script(script @ ScriptArgs { engine: Some(engine), .. }) => {
            script.print_sql(*engine, get_selected_modules(), out)
        }
        DbCommand::Script(script) => {
            let (url, modules) = resolve_target()?;
            script.print_sql(
                DatabaseEngine::of_url(&url).ok_or("the database URL has no known engine; pass --engine")?,
                modules,
                out,
            )
        }
        DbCommand::Copy { to } => {
            let (source, modules) = open_database()?;
            for table in source.copy_to(&Database::new(&resolve_url(to)?)?, modules)? {
                writeln!(out, "{:>9} {}", table.rows, table.name)?;
            }
            writeln!(
                out,
                "The copy is verified. Point `database` at it, and do not issue from the source again."
            )?;
            Ok(true)
        }
        DbCommand::Files { output_directory, check } => sync_script_files(output_directory, *check, out),
    }
}

fn resolve_url(argument: &str) -> Result<String> {
    Ok(read_env_reference(argument)?.unwrap_or_else(|| argument.to_owned()))
}

fn print_statuses(statuses: &[SchemaStatus], json: bool, out: &mut impl Write) -> CommandResult {
    for status @ SchemaStatus { module, state, applied, pending, findings, .. } in statuses {
        if json {
            writeln!(out, "{}", json!(status))?;
        } else {
            writeln!(out, "{module}: {state} (applied {applied:?}, pending {pending:?})")?;
            findings.iter().try_for_each(|finding| writeln!(out, "    {finding}"))?;
        }
    }
    Ok(statuses.iter().all(|status| status.state == SchemaState::Current))
}

impl ScriptArgs {
    fn print_sql(
        &self,
        engine: DatabaseEngine,
        modules: Option<Vec<SchemaModule>>,
        out: &mut impl Write,
    ) -> CommandResult {
        let scripts = SqlScripts::new(engine);
        let text = if self.schema {
            scripts.schema(modules)
        } else {
            let modules = modules.unwrap_or(SchemaModule::ALL.into()).into_iter();
            let parts = modules.map(|module| scripts.migration(module, self.from, self.to, self.idempotent));
            parts.collect::<talonario::Result<Vec<_>>>()?.join("\n")
        };
        write!(out, "{text}")?;
        Ok(true)
    }
}

fn sync_script_files(output_directory: &Path, check: bool, out: &mut impl Write) -> CommandResult {
    let mut problems = Vec::new();
    for engine in DatabaseEngine::ALL {
        let (scripts, directory) = (SqlScripts::new(engine), output_directory.join(engine.as_str()));
        let mut expected_files = BTreeMap::from([(directory.join("all.sql"), scripts.schema(None))]);
        for module in SchemaModule::ALL {
            expected_files
                .insert(directory.join(format!("{module}.sql")), scripts.schema(Some(vec![module])));
            expected_files.insert(
                directory.join(format!("migrate-{module}.sql")),
                scripts.migration(module, 0, None, false)?,
            );
        }
        for (path, text) in &expected_files {
            if !check {
                let written = std::fs::create_dir_all(&directory).and_then(|()| std::fs::write(path, text));
                written.map_err(|error| format!("{}: {error}", path.display()))?;
            } else if std::fs::read_to_string(path).ok().as_ref() != Some(text) {
                problems.push(format!("{} is missing or stale", path.display()));
            }
        }
        let existing_paths =
            std::fs::read_dir(&directory).into_iter().flatten().flatten().map(|entry| entry.path());
        let unexpected_paths = existing_paths.filter(|path| !expected_files.contains_key(path));
        problems.extend(unexpected_paths.map(|path| format!("{} is left over", path.display())));
    }
    problems.iter().try_for_each(|problem| writeln!(out, "{problem}"))?;
    if check && !problems.is_empty() {
        output::print_stderr(format_args!(
            "`talonario db files {}` regenerates the scripts",
            output_directory.display()
        ));
    }
    Ok(problems.is_empty())
}
