//! The T-SQL sent to SQL Server. It is separate from the driver so that it can be checked without a server.

use super::blocking::number_placeholders;
use crate::store::{DatabaseEngine, Value};

/// Any error ends the whole transaction, and the rows of an `UPDATE` are counted.
pub(crate) const SESSION_SETUP: &str = "SET XACT_ABORT ON; SET NOCOUNT OFF; SET LOCK_TIMEOUT 5000";

pub(crate) const HAS_SNAPSHOTS: &str =
    "SELECT 1 FROM sys.databases WHERE name = DB_NAME() AND snapshot_isolation_state = 1";
pub(crate) const BEGIN_SNAPSHOT: &str = "SET TRANSACTION ISOLATION LEVEL SNAPSHOT; BEGIN TRANSACTION";
/// Snapshots are off by default. Locks give the same consistency, at the cost of more deadlocks to retry.
pub(crate) const BEGIN_LOCKING: &str = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN TRANSACTION";
pub(crate) const ROLLBACK: &str = "IF @@TRANCOUNT > 0 ROLLBACK";

/// The statements that no other engine gets.
pub const FIXED_STATEMENTS: [&str; 6] = [
    SESSION_SETUP,
    HAS_SNAPSHOTS,
    BEGIN_SNAPSHOT,
    BEGIN_LOCKING,
    ROLLBACK,
    DatabaseEngine::Sqlserver.get_dialect().catalog_query,
];

/// One of the store's statements in T-SQL. Its parameters are those that are not NULL.
pub fn translate_statement(sql: &str, parameters: &[Value]) -> String {
    let sql = number_placeholders(sql, "@P", parameters);
    match sql.rsplit_once(" LIMIT ") {
        Some((ordered, count)) => format!("{ordered} OFFSET 0 ROWS FETCH NEXT {count} ROWS ONLY"),
        None => sql,
    }
}
