//! An issuer's health report, for an operator or a monitoring system.

use jiff::Timestamp;
use serde::Serialize;

use super::document::State;
use super::finding::Finding;
use super::options::Environment;
use super::string_enum::string_enum;
use super::ticket::TicketStatus;

string_enum! {
    /// Whether an issuer needs attention.
    pub enum HealthLevel {
        /// No action is needed.
        Ok = "ok",
        /// Something is late or failing, and may still recover automatically.
        Warning = "warning",
        /// An operator must act.
        Critical = "critical",
    }
}

/// One issuer's state. Its documents are those of its tenant.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Health {
    /// Critical if a finding is an error, and a warning if there is any other.
    pub level: HealthLevel,
    /// The owner of the keys.
    pub tenant: String,
    /// The issuer's tax id.
    pub issuer: String,
    /// The authority's environment.
    pub environment: Environment,
    /// The document count for each state.
    pub counts: Vec<StateCount>,
    /// How many documents are in the outbox.
    pub pending: i64,
    /// The age of the oldest pending document.
    pub oldest_pending_ms: Option<i64>,
    /// The time left to the nearest legal deadline of those that are not overdue.
    pub next_deadline_in_ms: Option<i64>,
    /// How many are pending past their deadline.
    pub overdue: i64,
    /// One for each of the issuer's endpoints.
    pub breakers: Vec<Breaker>,
    /// ARCA's tickets for which no login may be tried yet.
    pub blocked_tickets: Vec<TicketStatus>,
    /// When the certificate expires.
    pub certificate_expires_at: Timestamp,
    /// What needs attention, the errors first.
    pub findings: Vec<Finding>,
    /// How many documents were rejected while no caller waited for them, and are neither revised nor acknowledged.
    #[uniffi(default = 0)]
    pub unacknowledged: i64,
}

/// How many documents are in one state.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct StateCount {
    /// The state.
    pub state: State,
    /// The document count.
    pub count: i64,
}

/// The circuit breaker of one endpoint, shared by all clients of the database.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Breaker {
    /// The service's address.
    pub endpoint: String,
    /// The number of consecutive failed requests.
    pub failures: i64,
    /// Whether requests are suspended, except for periodic probes. A successful probe resets it.
    pub tripped: bool,
}

impl Health {
    /// Adds `findings` without duplicates, and recomputes `level`.
    pub(crate) fn with_findings(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        for finding in findings {
            if !self.findings.iter().any(|existing| is_duplicate(existing, &finding)) {
                self.findings.push(finding);
            }
        }
        self.findings.sort_by_key(|finding| !finding.is_error());
        self.level = match self.findings.first() {
            None => HealthLevel::Ok,
            Some(most_severe) if most_severe.is_error() => HealthLevel::Critical,
            Some(_) => HealthLevel::Warning,
        };
        self
    }
}

/// Each queue that an error delays repeats that error's code as a warning.
fn is_duplicate(existing: &Finding, finding: &Finding) -> bool {
    existing == finding || existing.code == finding.code && existing.is_error() && !finding.is_error()
}
