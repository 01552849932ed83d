//! The vouchers that the authority has and the journal did not issue.

use crate::crypto::hash::Hash;
use crate::store::db::{Db, DbResult, build_placeholders};
use crate::store::keys::FiscalId;
use crate::store::sql_value::{SqlValue, stored_enum};
use crate::store::table::table;

const MAX_HASHES_PER_QUERY: usize = 256;

stored_enum! {
    /// Whether a remote voucher can still hold back a sale.
    pub enum MatchState {
        Available = "available",
        /// It holds back the sale in `document_hash`.
        Held = "held",
        /// It was adopted, or the sale that it held back was released.
        Closed = "closed",
    }
}

table! {
    pub struct RemoteVoucherRow in "talonario_remote_vouchers" {
        fiscal_id: FiscalId = "fiscal_hash",
        /// Equal for a voucher and every sale that can equal it.
        match_hash: Hash = "match_hash",
        series: String = "series",
        state: MatchState = "state",
        document_hash: Option<Hash> = "document_hash",
        /// The authority's copy, as JSON.
        voucher: String = "voucher" compressed(Json),
        seen_ms: i64 = "seen_ms",
        version: i64 = "version",
    }
    versioned by version;
}

/// The writes that a transaction buffers until it is saved.
#[derive(Default)]
pub struct RemoteVoucherChanges {
    /// Those that are stored already are skipped.
    pub added: Vec<RemoteVoucherRow>,
    /// The documents that are no longer held back, each with its voucher's next state.
    pub unheld: Vec<(Hash, MatchState)>,
}

impl RemoteVoucherChanges {
    pub fn save(self, db: &mut Db) -> DbResult<()> {
        let ids: Vec<_> = self.added.iter().map(|row| row.fiscal_id).collect();
        let stored: Vec<RemoteVoucherRow> = db.get_all(&ids)?;
        let is_new = |row: &&RemoteVoucherRow| stored.iter().all(|other| other.fiscal_id != row.fiscal_id);
        db.insert_all(self.added.iter().filter(is_new))?;
        for (document_hash, state) in self.unheld {
            let sql = "UPDATE talonario_remote_vouchers SET state = ?, document_hash = NULL, \
                       version = version + 1 WHERE document_hash = ?";
            db.connection.execute(sql, &[state.to_value(), document_hash.to_value()])?;
        }
        Ok(())
    }
}

/// The available vouchers that have one of these distinct `match_hashes`, by number.
pub fn list_available(db: &mut Db, match_hashes: &[Hash]) -> DbResult<Vec<RemoteVoucherRow>> {
    let mut rows: Vec<RemoteVoucherRow> = Vec::new();
    for hashes in match_hashes.chunks(MAX_HASHES_PER_QUERY) {
        // Padding to a power of two limits the number of statements that a server prepares.
        let padded = hashes.iter().cycle().take(hashes.len().next_power_of_two());
        let parameters: Vec<_> = padded.map(SqlValue::to_value).collect();
        let placeholders = build_placeholders(parameters.len());
        rows.extend(
            db.select(&format!("WHERE state = 'available' AND match_hash IN {placeholders}"), &parameters)?,
        );
    }
    rows.sort_by_key(|row| row.fiscal_id.number);
    Ok(rows)
}

/// The documents that a voucher holds back, in any tenant.
pub fn list_held_documents(db: &mut Db) -> DbResult<Vec<Hash>> {
    let sql = "SELECT document_hash FROM talonario_remote_vouchers WHERE document_hash IS NOT NULL";
    db.select_cells(sql, &[])
}

pub fn find_holding_voucher(db: &mut Db, document_hash: &Hash) -> DbResult<Option<RemoteVoucherRow>> {
    Ok(db.select("WHERE document_hash = ?", &[document_hash.to_value()])?.pop())
}
