//! One row per idempotency key: the document's state, number and authorization.

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::history::RetryLog;
use crate::crypto::hash::Hash;
use crate::model::document::{DeliveryStatus, State};
use crate::model::finding::Finding;
use crate::model::options::Environment;
use crate::store::Value;
use crate::store::checksum::calculate_checksum;
use crate::store::db::{Db, DbResult, build_key_filters, build_placeholders};
use crate::store::keys::{ChildId, FiscalId, QueuePosition};
use crate::store::sql_value::{SqlValue, stored_enum};
use crate::store::table::{Checksummed, Row, table};

const QUEUED_FILTER: &str = "WHERE queue_hash = ? AND queue_position IS NOT NULL";
const UNACKNOWLEDGED_FILTER: &str = "WHERE tenant_hash = ? AND state = ? AND is_unacknowledged = 1";

stored_enum! {
    /// Whether a document has a voucher: a final number, date and QR text.
    pub enum Issuance {
        /// It has none. A number that it holds is provisional.
        None = "none",
        Final = "final",
        /// An unanswered request with another revision may still decide the voucher's content.
        Unconfirmed = "unconfirmed",
        VoidRequested = "void_requested",
        Voided = "voided",
    }
}

table! {
    /// A document's mutable state. Its content is in its revisions.
    pub struct DocumentRow in "talonario_documents" {
        /// The hash of the tenant and the key.
        document_hash: Hash = "document_hash",
        tenant_hash: Hash = "tenant_hash",
        tenant: String = "tenant",
        document_key: String = "document_key",
        queue_hash: Hash = "queue_hash",
        /// The queue's service, which identifies the document family.
        service: String = "service",
        environment: Environment = "environment",
        issuer: String = "issuer",
        series: String = "series",
        voucher_type: i32 = "voucher_type",
        voucher_number: Option<i64> = "voucher_number",
        /// Set while it holds a number. The column is unique.
        fiscal_id: Option<FiscalId> = "fiscal_hash",
        /// The hash of the tenant and the buyer's id.
        buyer_hash: Option<Hash> = "buyer_hash",
        voucher_date: Option<Date> = "voucher_date",
        total: Decimal = "total",
        currency: String = "currency",
        /// The current revision. A late authorization can make it lower than `revision_count`.
        revision: i32 = "revision",
        revision_count: i32 = "revision_count",
        state: State = "state",
        issuance: Issuance = "issuance",
        /// Whether a request with the current revision was ever unanswered.
        was_in_doubt: bool = "was_in_doubt",
        /// Whether it was rejected, and neither its caller nor an operator has been told.
        is_unacknowledged: bool = "is_unacknowledged",
        /// Whether any revision refers to another document. It saves a query for those that do not.
        has_dependencies: bool = "has_dependencies",
        /// Set while it is pending.
        queue_position: Option<QueuePosition> = "queue_position",
        /// The legal deadline for submitting it.
        deadline_ms: i64 = "deadline_ms",
        /// Its index in the tenant's change feed, while it is settled.
        change_number: Option<i64> = "change_number",
        authorization_code: Option<String> = "authorization_code",
        authorization_expires: Option<Date> = "authorization_expires",
        qr: Option<String> = "qr" compressed(Qr),
        findings: Vec<Finding> = "findings",
        /// The number of its rows in `talonario_document_events`.
        event_count: i32 = "event_count",
        /// Set while its last event is a failed attempt.
        retries: Option<Box<RetryLog>> = "retries",
        created_us: i64 = "created_us",
        updated_ms: i64 = "updated_ms",
        version: i64 = "version",
    }
    versioned by version;
    checked by failed_checksum = "checksum";
}

impl Checksummed for DocumentRow {
    /// Covers what a voucher shows and what makes it deliverable. The migration to format 2 lists the same values.
    fn calculate_checksum(&self) -> i64 {
        calculate_checksum(&[
            self.document_hash.to_value(),
            self.document_key.to_value(),
            self.environment.to_value(),
            self.issuer.to_value(),
            self.series.to_value(),
            self.voucher_type.to_value(),
            self.voucher_number.to_value(),
            self.voucher_date.to_value(),
            self.total.to_value(),
            self.currency.to_value(),
            self.revision.to_value(),
            self.state.to_value(),
            self.issuance.to_value(),
            self.authorization_code.to_value(),
            self.authorization_expires.to_value(),
            self.qr.to_value(),
        ])
    }

    fn get_fallback(column: &str) -> Option<Value<'static>> {
        Some(match column {
            "voucher_number"
            | "voucher_date"
            | "authorization_code"
            | "authorization_expires"
            | "qr"
            | "retries" => Value::Null,
            "document_key" | "issuer" | "series" | "currency" => "".into(),
            "total" => "0".into(),
            "state" => "prepared".into(),
            "issuance" => "unconfirmed".into(),
            "findings" => "[]".into(),
            _ => return None,
        })
    }
}

impl DocumentRow {
    /// The only function that derives the delivery status.
    pub fn get_delivery_status(&self) -> DeliveryStatus {
        match (self.issuance, self.state) {
            _ if self.is_corrupt() => DeliveryStatus::AwaitingConfirmation,
            (Issuance::Voided, _) => DeliveryStatus::Voided,
            (Issuance::None, _) | (_, State::Rejected) => DeliveryStatus::NotIssued,
            (Issuance::VoidRequested, _) => DeliveryStatus::VoidPending,
            (Issuance::Unconfirmed, _) | (_, State::Conflict | State::ManualReview) => {
                DeliveryStatus::AwaitingConfirmation
            }
            (Issuance::Final, _) => DeliveryStatus::Deliverable,
        }
    }

    /// Whether it was altered outside the library.
    pub fn is_corrupt(&self) -> bool {
        self.failed_checksum.is_some()
    }

    /// Whether its values are again those that the stored checksum was calculated from.
    pub fn matches_failed_checksum(&self) -> bool {
        self.failed_checksum == Some(self.calculate_checksum())
    }

    /// Whether it was given a final number, whatever happened to it afterwards.
    pub fn is_issued(&self) -> bool {
        self.issuance != Issuance::None
    }

    pub fn is_void_requested(&self) -> bool {
        matches!(self.issuance, Issuance::VoidRequested | Issuance::Voided)
    }

    /// The key of its revision or event with this index.
    pub fn get_child_id(&self, index: i32) -> ChildId {
        ChildId { created_us: self.created_us, document_hash: self.document_hash, index }
    }

    pub fn get_revision_id(&self) -> ChildId {
        self.get_child_id(self.revision)
    }
}

/// The first `limit` documents of a queue.
pub fn list_queued(db: &mut Db, queue_hash: &Hash, limit: usize) -> DbResult<Vec<DocumentRow>> {
    db.select(&format!("{QUEUED_FILTER} ORDER BY queue_position LIMIT {limit}"), &[queue_hash.to_value()])
}

/// The first `limit` documents of a queue that hold no number and date.
pub fn list_unsent(db: &mut Db, queue_hash: &Hash, limit: usize) -> DbResult<Vec<DocumentRow>> {
    let clauses = format!("{QUEUED_FILTER} AND voucher_date IS NULL ORDER BY queue_position LIMIT {limit}");
    db.select(&clauses, &[queue_hash.to_value()])
}

/// The deadlines of the first `limit` documents of a queue.
pub fn list_queued_deadlines(db: &mut Db, queue_hash: &Hash, limit: usize) -> DbResult<Vec<i64>> {
    let sql = format!(
        "SELECT deadline_ms FROM talonario_documents {QUEUED_FILTER} ORDER BY queue_position LIMIT {limit}"
    );
    db.select_cells(&sql, &[queue_hash.to_value()])
}

pub fn count_queued(db: &mut Db, queue_hash: &Hash) -> DbResult<i64> {
    db.count_rows(DocumentRow::TABLE.name, QUEUED_FILTER, &[queue_hash.to_value()])
}

pub fn list_changed_after(
    db: &mut Db,
    tenant_hash: &Hash,
    cursor: i64,
    limit: usize,
) -> DbResult<Vec<DocumentRow>> {
    let clauses = format!("WHERE tenant_hash = ? AND change_number > ? ORDER BY change_number LIMIT {limit}");
    db.select(&clauses, &[tenant_hash.to_value(), cursor.into()])
}

/// The document that holds a number, in any tenant.
pub fn find_holder(db: &mut Db, fiscal_id: FiscalId) -> DbResult<Option<DocumentRow>> {
    Ok(db.select("WHERE fiscal_hash = ?", &[fiscal_id.to_value()])?.pop())
}

/// The document that holds the highest number of a series, in any tenant.
pub fn find_last_holder(db: &mut Db, series_hash: Hash) -> DbResult<Option<DocumentRow>> {
    let [first, last] = [0, i64::MAX].map(|number| FiscalId { series_hash, number });
    let clauses = "WHERE fiscal_hash BETWEEN ? AND ? ORDER BY fiscal_hash DESC LIMIT 1";
    Ok(db.select(clauses, &[first.to_value(), last.to_value()])?.pop())
}

/// Clears these documents' fiscal ids. The caller updates the rows later in the same transaction.
pub fn release_numbers(db: &mut Db, document_hashes: &[Hash]) -> DbResult<()> {
    for (clause, parameters) in build_key_filters::<DocumentRow>(document_hashes) {
        db.connection
            .execute(&format!("UPDATE talonario_documents SET fiscal_hash = NULL {clause}"), &parameters)?;
    }
    Ok(())
}

pub fn count_in_state(db: &mut Db, tenant_hash: &Hash, state: State) -> DbResult<i64> {
    let parameters = [tenant_hash.to_value(), state.to_value()];
    db.count_rows(DocumentRow::TABLE.name, "WHERE tenant_hash = ? AND state = ?", &parameters)
}

pub fn count_unacknowledged(db: &mut Db, tenant_hash: &Hash) -> DbResult<i64> {
    let parameters = [tenant_hash.to_value(), State::Rejected.to_value()];
    db.count_rows(DocumentRow::TABLE.name, UNACKNOWLEDGED_FILTER, &parameters)
}

/// A tenant's first `limit` unacknowledged rejections, in recording order.
pub fn list_unacknowledged(db: &mut Db, tenant_hash: &Hash, limit: usize) -> DbResult<Vec<DocumentRow>> {
    let clauses = format!("{UNACKNOWLEDGED_FILTER} ORDER BY created_us LIMIT {limit}");
    db.select(&clauses, &[tenant_hash.to_value(), State::Rejected.to_value()])
}

/// Aggregate times of a set of documents.
pub struct Backlog {
    pub oldest_us: Option<i64>,
    /// The earliest deadline that has not passed.
    pub next_deadline_ms: Option<i64>,
    pub overdue_count: i64,
}

/// Aggregates a tenant's documents in `states`. It reads only an index.
pub fn get_backlog(db: &mut Db, tenant_hash: &Hash, states: &[State], now_ms: i64) -> DbResult<Backlog> {
    let sql = format!(
        "SELECT MIN(created_us), MIN(CASE WHEN deadline_ms > ? THEN deadline_ms END), \
         COUNT(CASE WHEN deadline_ms <= ? THEN 1 END) \
         FROM talonario_documents WHERE tenant_hash = ? AND state IN {}",
        build_placeholders(states.len())
    );
    let mut parameters = vec![now_ms.into(), now_ms.into(), tenant_hash.to_value()];
    parameters.extend(states.iter().map(SqlValue::to_value));
    let cells: Vec<Option<i64>> = db.select_cells(&sql, &parameters)?;
    Ok(Backlog { oldest_us: cells[0], next_deadline_ms: cells[1], overdue_count: cells[2].unwrap_or(0) })
}
