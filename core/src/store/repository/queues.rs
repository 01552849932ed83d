//! The outbox queues, and the circuit breakers that gate them.

use crate::crypto::hash::Hash;
use crate::model::finding::Finding;
use crate::model::options::Environment;
use crate::store::db::{Db, DbResult};
use crate::store::sql_value::SqlValue;
use crate::store::table::table;

table! {
    /// The outbox of one tenant for one series and service. No tenant's certificate submits for another's.
    pub struct QueueRow in "talonario_queues" {
        /// The hash of the sender and the series.
        queue_hash: Hash = "queue_hash",
        /// The hash of the tenant, the environment, the issuer and the service.
        sender_hash: Hash = "sender_hash",
        series_hash: Hash = "series_hash",
        tenant_hash: Hash = "tenant_hash",
        tenant: String = "tenant",
        service: String = "service",
        /// How many times a document was enqueued.
        arrival_count: i64 = "arrival_count",
        /// How many keys were first recorded here, wherever they are now.
        recorded_count: i64 = "recorded_count",
        /// When it is dispatched next. NULL while it is idle.
        due_ms: Option<i64> = "due_ms",
        /// The earliest deadline of its documents.
        deadline_ms: i64 = "deadline_ms",
        /// Whether its next dispatch only polls, or waits for another day. `run_until_idle` does not wait for it.
        is_polling: bool = "is_polling",
        /// On a busy series, the next dispatch waits until this time or until `linger_arrival_count`.
        linger_until_ms: i64 = "linger_until_ms",
        linger_arrival_count: i64 = "linger_arrival_count",
        /// Consecutive failed attempts.
        failure_count: i64 = "failure_count",
        /// Why it is delayed.
        findings: Vec<Finding> = "findings",
        version: i64 = "version",
    }
    versioned by version;
}

table! {
    /// The circuit breaker of one endpoint, shared by every process.
    pub struct BreakerRow in "talonario_breakers" {
        endpoint_hash: String = "endpoint_hash",
        endpoint: String = "endpoint",
        /// Consecutive failed requests.
        failure_count: i64 = "failures",
        open_until_ms: i64 = "open_until_ms",
        version: i64 = "version",
    }
    versioned by version;
}

/// Every queue that is not idle, by earliest deadline.
pub fn list_active_queues(db: &mut Db) -> DbResult<Vec<QueueRow>> {
    db.select("WHERE due_ms IS NOT NULL ORDER BY deadline_ms, queue_hash", &[])
}

pub fn list_tenant_queues(db: &mut Db, tenant_hash: &Hash) -> DbResult<Vec<QueueRow>> {
    db.select("WHERE tenant_hash = ? ORDER BY queue_hash", &[tenant_hash.to_value()])
}

/// The queues in which any tenant has recorded a taxpayer's documents. It scans the queues and the series.
pub fn list_issuer_queues(db: &mut Db, issuer: &str, environment: Environment) -> DbResult<Vec<QueueRow>> {
    db.select(
        "WHERE recorded_count > 0 AND series_hash IN \
         (SELECT series_hash FROM talonario_series WHERE issuer = ? AND environment = ?)",
        &[issuer.into(), environment.to_value()],
    )
}
