//! The WSAA ticket tables, which do not depend on the journal's.

use crate::model::finding::Finding;
use crate::model::ticket::TicketState;
use crate::store::db::{Db, DbResult};
use crate::store::sql_value::store_as_text;
use crate::store::table::table;

store_as_text!(TicketState);

table! {
    /// The ticket of one certificate, endpoint and service, shared by every tenant.
    pub struct TicketRow in "talonario_tickets" {
        /// The hash of the next three columns.
        ticket_hash: String = "ticket_hash",
        certificate_hash: String = "certificate_hash",
        endpoint: String = "endpoint",
        service: String = "service",
        state: TicketState = "state",
        /// The fencing token of the latest claim. Only its owner may store a reply.
        fence: String = "fence",
        /// How long others wait for the claim's owner. Its expiry proves nothing about the login.
        lease_until_ms: i64 = "lease_until_ms",
        /// The earliest time of the next login.
        not_before_ms: i64 = "not_before_ms",
        /// Consecutive logins that returned no ticket.
        failures: i64 = "failures",
        findings: Vec<Finding> = "findings",
        expires_ms: Option<i64> = "expires_ms",
        key_id: Option<String> = "key_id",
        /// Nonce, ciphertext and tag, in Base64.
        sealed: Option<String> = "sealed",
        updated_ms: i64 = "updated_ms",
        version: i64 = "version",
    }
    versioned by version;
}

table! {
    /// An operator's import or reset of a ticket. The table is append-only.
    pub struct TicketDecisionRow in "talonario_ticket_decisions" {
        decision_id: String = "decision_id",
        ticket_hash: String = "ticket_hash",
        at_ms: i64 = "at_ms",
        action: String = "action",
        who: String = "who",
        why: String = "why",
    }
}

pub fn list_tickets(db: &mut Db) -> DbResult<Vec<TicketRow>> {
    db.select("ORDER BY ticket_hash", &[])
}

pub fn list_ticket_decisions(db: &mut Db, ticket_hash: &str) -> DbResult<Vec<TicketDecisionRow>> {
    db.select("WHERE ticket_hash = ? ORDER BY decision_id", &[ticket_hash.into()])
}
