//! The immutable content of documents.

use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::store::Value;
use crate::store::db::{Db, DbResult, build_corruption_error, catch_corruption};
use crate::store::keys::ChildId;
use crate::store::sql_value::SqlValue;
use crate::store::table::{Row, table};

const PLACEHOLDER_PAYLOAD: &str = "{}";

table! {
    /// One version of a document's content. It is never updated.
    #[derive(Default)]
    pub struct RevisionRow in "talonario_revisions" {
        revision_id: ChildId = "revision_id",
        queue_hash: Hash = "queue_hash",
        total: Decimal = "total",
        currency: String = "currency",
        /// The number that the caller gave, if any.
        given_number: Option<i64> = "given_number",
        given_date: Option<Date> = "given_date",
        /// The format version of `payload` and `caller_input`.
        canonical_version: i32 = "canonical_version",
        /// The hash of every other column.
        payload_hash: Hash = "payload_hash",
        /// The JSON of what the authority receives, without the number and the date.
        payload: String = "payload" compressed(Json),
        /// The JSON of the caller's input.
        caller_input: String = "caller_input" compressed(Json),
    }
}

impl RevisionRow {
    /// Whether it stands for a corrupt revision. Its payload is an empty object, which equals no voucher.
    pub fn is_placeholder(&self) -> bool {
        self.payload == PLACEHOLDER_PAYLOAD
    }

    pub fn calculate_hash(&self) -> Hash {
        let scalars =
            (self.total, &self.currency, self.given_number, self.given_date, self.canonical_version);
        let (id, queue_hash) = (self.revision_id.to_string(), self.queue_hash.to_string());
        Hash::from_parts(&[&id, &queue_hash, &to_json(&scalars), &self.payload, &self.caller_input])
    }
}

/// Reads the revisions with these distinct ids, in any order, and verifies each hash.
pub fn load_revisions(db: &mut Db, ids: &[ChildId]) -> DbResult<Vec<RevisionRow>> {
    let rows: Vec<RevisionRow> = db.get_all(ids)?;
    if let Some(row) = rows.iter().find(|row| row.payload_hash != row.calculate_hash()) {
        return Err(build_corruption_error::<RevisionRow>(row.revision_id, "it does not match payload_hash"));
    }
    if rows.len() < ids.len()
        && let Some(id) = ids.iter().find(|id| rows.iter().all(|row| row.revision_id != **id))
    {
        return Err(build_corruption_error::<RevisionRow>(id, "the row is missing"));
    }
    Ok(rows)
}

/// `load_revisions`, with a placeholder for each one that is corrupt or missing.
pub fn load_revisions_or_placeholders(db: &mut Db, ids: &[ChildId]) -> DbResult<Vec<RevisionRow>> {
    if let Ok(rows) = catch_corruption(load_revisions(db, ids))? {
        return Ok(rows);
    }
    let load = |&revision_id| {
        let placeholder =
            RevisionRow { revision_id, payload: PLACEHOLDER_PAYLOAD.to_owned(), ..RevisionRow::default() };
        Ok(catch_corruption(load_revision(db, revision_id))?.unwrap_or(placeholder))
    };
    ids.iter().map(load).collect()
}

/// Verifies the hashes of the rows with these keys, if `table` is the revisions table.
pub fn verify_copied_page(db: &mut Db, table: &str, keys: &[Value<'static>]) -> DbResult<()> {
    if table == RevisionRow::TABLE.name {
        load_revisions(db, &keys.iter().cloned().filter_map(ChildId::from_value).collect::<Vec<_>>())?;
    }
    Ok(())
}

pub fn load_revision(db: &mut Db, id: ChildId) -> DbResult<RevisionRow> {
    Ok(load_revisions(db, &[id])?.remove(0))
}
