//! Copies a live SQLite journal to a file that is marked as a backup.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::db::{Db, DbResult};
use super::repository::metadata::{BACKUP, set_property};
use super::{DatabaseEngine, DbError, Module, SchemaModule, Store, TransactionError};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::files::{build_file_exists_error, build_write_error};
use crate::runtime::fork::acquire_fork_guard;

impl Store {
    /// Writes a snapshot to the new file `path`, which appears only when it is complete and marked.
    pub fn write_backup(&self, path: &Path) -> Result<()> {
        let engine = self.engine();
        if engine != DatabaseEngine::Sqlite {
            return Err(Error::not_allowed(finding!(
                "backup_engine",
                "database",
                "only SQLite is copied: back up {engine} with its own tools, and run `talonario db mark-restored` after a restore",
                "solo se copia SQLite: respalde {engine} con sus herramientas y ejecute `talonario db mark-restored` tras restaurar",
            )));
        }
        if path.symlink_metadata().is_ok() {
            return Err(build_file_exists_error(path));
        }
        let write_file = || {
            let partial_path =
                std::path::absolute(path)?.with_added_extension(format!("{:x}.partial", self.host.random()));
            create_private_file(&partial_path)?;
            let result = self
                .write_snapshot(&partial_path)
                .map_err(to_io_error)
                .and_then(|()| fs::rename(&partial_path, path));
            result.inspect_err(|_| _ = fs::remove_file(&partial_path))?;
            // Not every platform can sync a directory.
            _ = partial_path.parent().map(|directory| File::open(directory)?.sync_all());
            Ok(())
        };
        write_file().map_err(|cause| build_write_error(path.display(), cause))
    }

    /// Makes the next client that opens this journal treat it as restored.
    pub fn mark_as_backup(&self) -> Result<()> {
        self.check_current(&Module::select(Some(&[SchemaModule::Invoicing])))?;
        self.write_idempotent(|db| set_property(db, BACKUP, String::new(), 1))
    }

    fn write_snapshot(&self, path: &Path) -> DbResult<()> {
        let _fork_guard = acquire_fork_guard();
        // On a connection of its own, so that sales go on.
        self.pool.driver.connect()?.execute("VACUUM INTO ?", &[path.to_string_lossy().as_ref().into()])?;
        let mut copy = rusqlite::Connection::open(path).map_err(DbError::from)?;
        // This commit also syncs the file.
        set_property(&mut Db::new(&mut copy, DatabaseEngine::Sqlite.get_dialect()), BACKUP, String::new(), 1)
    }
}

/// The copy holds customers' data, so only its owner may read it.
fn create_private_file(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path).map(drop)
}

fn to_io_error(error: TransactionError) -> io::Error {
    io::Error::other(match error {
        TransactionError::Database(error) => super::transaction::to_public_error(error),
        TransactionError::Refused(error) => error,
        TransactionError::Corrupt(cause) => return io::Error::other(cause),
    })
}
