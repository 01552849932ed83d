//! References between documents, and the credited balance of each original.

use crate::crypto::hash::Hash;
use crate::store::db::{Db, DbResult};
use crate::store::sql_value::{SqlValue, stored_enum};
use crate::store::table::table;

stored_enum! {
    /// Why a document refers to another.
    pub enum DependencyKind {
        /// It refunds the target, and counts against the target's balance.
        Credit = "credit",
        /// It deducts the target, an advance payment.
        Advance = "advance",
        Reference = "reference",
    }
}

table! {
    /// A reference from one revision of a document to another document of the same tenant.
    pub struct DependencyRow in "talonario_dependencies" {
        /// The hash of the next three columns.
        dependency_hash: Hash = "dependency_hash",
        document_hash: Hash = "document_hash",
        revision: i32 = "revision",
        target_hash: Hash = "target_hash",
        /// The number that the reference names. A revision of the target gets another.
        target_number: i64 = "target_number",
        kind: DependencyKind = "kind",
    }
}

table! {
    /// A cache of what a document's credit notes add up to.
    pub struct BalanceRow in "talonario_balances" {
        document_hash: Hash = "document_hash",
        /// JSON. NULL after a note was rejected or revised, until the next note recalculates it.
        credited: Option<String> = "credited",
        version: i64 = "version",
    }
    versioned by version;
}

/// The references that any revision of a document makes.
pub fn list_dependencies(db: &mut Db, document_hash: &Hash) -> DbResult<Vec<DependencyRow>> {
    db.select("WHERE document_hash = ? ORDER BY dependency_hash", &[document_hash.to_value()])
}

/// The references to a document, from any revision of any other.
pub fn list_dependents(db: &mut Db, target_hash: &Hash) -> DbResult<Vec<DependencyRow>> {
    db.select("WHERE target_hash = ?", &[target_hash.to_value()])
}
