//! The status of ARCA's login tickets, without their secrets.

use jiff::Timestamp;
use serde::Serialize;

use super::finding::Finding;
use super::string_enum::string_enum;

string_enum! {
    /// The login state of one certificate, endpoint and service.
    pub enum TicketState {
        /// A login was claimed, and its answer has not been stored.
        Pending = "pending",
        /// A login's answer was lost, so WSAA may have issued a valid ticket that was never stored.
        Unknown = "unknown",
        /// A ticket is stored.
        Stored = "stored",
        /// There is no ticket and no unanswered login; the next caller logs in.
        Released = "released",
    }
}

/// A ticket's row, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct TicketStatus {
    /// The certificate's fingerprint.
    pub certificate: String,
    /// WSAA's address.
    pub endpoint: String,
    /// The service that the ticket is for.
    pub service: String,
    /// The login state.
    pub state: TicketState,
    /// When the stored ticket expires.
    pub expires_at: Option<Timestamp>,
    /// The key that it is encrypted under.
    pub key_id: Option<String>,
    /// No login is tried before this.
    pub held_off_until: Option<Timestamp>,
    /// The errors of the last login.
    pub findings: Vec<Finding>,
    /// The imports and resets by operators, oldest first.
    pub decisions: Vec<TicketDecision>,
}

/// An operator's import or reset of a ticket.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct TicketDecision {
    /// The time of the decision.
    pub at: Timestamp,
    /// `import` or `reset`.
    pub action: String,
    /// Who decided.
    pub who: String,
    /// Their reason.
    pub why: String,
}
