//! Properties of the journal itself.

use crate::store::db::{Db, DbResult};
use crate::store::table::table;

/// Present in a copy that has not been opened since it was made.
pub const BACKUP: &str = "backup";
/// The time of the last restore, in milliseconds since 1970.
pub const RESTORED_MS: &str = "restored_ms";
/// Its `version` counts the commits to an SQLite journal.
pub const COMMIT_COUNT: &str = "commit_count";

table! {
    pub struct PropertyRow in "talonario_metadata" {
        name: String = "property_name",
        value: String = "property_value",
        version: i64 = "version",
    }
    versioned by version;
}

pub fn list_properties(db: &mut Db) -> DbResult<Vec<PropertyRow>> {
    db.select("", &[])
}

/// Replaces the property `name`.
pub fn set_property(db: &mut Db, name: &str, value: String, version: i64) -> DbResult<()> {
    delete_property(db, name)?;
    db.insert(&PropertyRow { name: name.to_owned(), value, version })
}

pub fn delete_property(db: &mut Db, name: &str) -> DbResult<()> {
    db.connection.execute("DELETE FROM talonario_metadata WHERE property_name = ?", &[name.into()])?;
    Ok(())
}

/// Returns the new count. The statement is SQLite's.
pub(in crate::store) fn increment_commit_count(db: &mut Db) -> DbResult<Option<i64>> {
    let sql = "INSERT INTO talonario_metadata (property_name, property_value, version) VALUES (?, '', 1) \
               ON CONFLICT (property_name) DO UPDATE SET version = version + 1 RETURNING version";
    Ok(db.select_cells(sql, &[COMMIT_COUNT.into()])?.pop())
}

/// Closes every series that the journal numbers, and puts every unsettled document in doubt.
pub fn invalidate_restored_rows(db: &mut Db) -> DbResult<()> {
    db.connection.execute("UPDATE talonario_numbers SET closed = 1, version = version + 1", &[])?;
    let sql = "UPDATE talonario_documents SET was_in_doubt = 1, version = version + 1 \
               WHERE state NOT IN ('authorized', 'rejected')";
    db.connection.execute(sql, &[])?;
    Ok(())
}
