//! The handler state that is stored per series. The `rename` attributes are the storage format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::crypto::hash::Hash;
use crate::journal::{PendingWork, SeriesState};
use crate::model::finding::{Finding, finding};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SubmissionState {
    /// By document id, for the documents that need more than one submission in queue order.
    #[serde(rename = "cases")]
    pub(super) retry_states: BTreeMap<Hash, DocumentRetryState>,
    /// The id of the document in the `sendBill` request of the attempt that holds the lease.
    #[serde(rename = "in_flight")]
    pub(super) in_flight_document: Option<Hash>,
    pub(super) summary: Option<PendingSummary>,
    /// Set while summaries are being bisected to find the document that fails them.
    #[serde(rename = "summary_size")]
    pub(super) summary_size_limit: Option<usize>,
    /// Documents up to this arrival index do not wait for their day to end. A timestamp would depend on each
    /// process's clock.
    pub(super) flushed_arrivals: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DocumentRetryState {
    pub revision: i32,
    pub since_ms: i64,
    /// The document is skipped until this time.
    #[serde(rename = "next_ms")]
    pub next_attempt_ms: i64,
    /// The lookup that must precede a resend.
    #[serde(rename = "question")]
    pub lookup: Option<PendingLookup>,
    #[serde(rename = "void")]
    pub void_request: Option<VoidRequest>,
}

/// A query, still to be made, of whether SUNAT has the document on file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PendingLookup {
    /// The error that made the lookup necessary.
    pub cause: Finding,
    pub since_ms: i64,
    #[serde(rename = "otherwise")]
    pub not_found_action: NotFoundAction,
}

/// What to do with a document that a lookup does not find.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum NotFoundAction {
    #[serde(rename = "send")]
    Resend,
    #[serde(rename = "reject")]
    Reject,
    #[serde(rename = "conflict")]
    MarkConflict,
    /// Repeats the lookup until the reconciliation timeout, and then requires manual review.
    #[serde(rename = "review")]
    RequireReview,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct VoidRequest {
    pub reason: String,
    /// Only a document that SUNAT has accepted can be voided.
    pub is_on_file: bool,
}

impl VoidRequest {
    /// Builds the finding of a voided document, which keeps its number in the tax books.
    pub fn build_voided_finding(&self) -> Finding {
        let reason = &self.reason;
        finding!("voided", "", "voided: {reason}", "anulado: {reason}")
    }
}

/// A summary or a voiding notice. It is signed and stored before it is first sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PendingSummary {
    /// Such as `RC-20270104-1`.
    pub id: String,
    pub file_id: String,
    /// The id and revision of each document.
    pub members: Vec<(Hash, i32)>,
    /// Whether it voids its members instead of reporting them.
    #[serde(rename = "voids")]
    pub is_voiding: bool,
    #[serde(rename = "in_flight")]
    pub is_in_flight: bool,
    /// Whether SUNAT may have it from a request whose outcome is unknown.
    #[serde(rename = "in_doubt")]
    pub is_outcome_unknown: bool,
    pub ticket: Option<String>,
    /// The number of polls in which SUNAT did not know the ticket.
    #[serde(rename = "misses")]
    pub unknown_ticket_count: i32,
    pub since_ms: i64,
    #[serde(rename = "next_ms")]
    pub next_attempt_ms: i64,
}

impl SubmissionState {
    /// Makes the boletas up to the arrival index `arrivals` due, and cancels every retry delay.
    pub fn flush(&mut self, arrivals: i64) {
        self.flushed_arrivals = arrivals;
        self.retry_states.values_mut().for_each(|retry_state| retry_state.next_attempt_ms = 0);
        self.summary.iter_mut().for_each(|summary| summary.next_attempt_ms = 0);
    }

    pub(super) fn get_void_request(&self, id: Hash) -> Option<&VoidRequest> {
        self.retry_states.get(&id)?.void_request.as_ref()
    }

    /// Returns the request to void document `id`, if SUNAT has accepted the document.
    pub(super) fn get_sendable_void_request(&self, id: Hash) -> Option<&VoidRequest> {
        self.get_void_request(id).filter(|request| request.is_on_file)
    }

    pub(super) fn get_pending_lookup(&self, id: Hash) -> Option<&PendingLookup> {
        self.retry_states.get(&id)?.lookup.as_ref()
    }

    /// Panics if the series has no pending summary.
    pub(super) fn summary_mut(&mut self) -> &mut PendingSummary {
        self.summary.as_mut().expect("the series has a pending summary")
    }

    /// Removes the pending summary, and returns the ids of its members.
    pub(super) fn take_summary_members(&mut self) -> Vec<Hash> {
        self.summary.take().into_iter().flat_map(|summary| summary.members).map(|(id, _)| id).collect()
    }
}

impl SeriesState for SubmissionState {
    fn list_referenced_documents(&self) -> impl Iterator<Item = (Hash, i32)> {
        let members = self.summary.iter().flat_map(|summary| &summary.members);
        let retried = self.retry_states.iter().map(|(id, retry_state)| (*id, retry_state.revision));
        members.copied().chain(retried)
    }

    fn clamp_timestamps(&mut self, now_ms: i64) {
        let lookups = self.retry_states.values_mut().filter_map(|retry_state| retry_state.lookup.as_mut());
        let summary = self.summary.iter_mut().map(|summary| &mut summary.since_ms);
        for since_ms in lookups.map(|lookup| &mut lookup.since_ms).chain(summary) {
            *since_ms = now_ms.min(*since_ms);
        }
    }

    fn get_pending_work(&self) -> PendingWork {
        if self.summary.is_some() || self.in_flight_document.is_some() {
            PendingWork::Submit
        } else {
            PendingWork::None
        }
    }

    /// Whether the document is in a request or a summary that has no result yet.
    fn has_unanswered_request(&self, id: Hash) -> bool {
        let members = self.summary.iter().flat_map(|summary| &summary.members);
        members.map(|(member, _)| member).chain(&self.in_flight_document).any(|other| *other == id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::json::to_json;

    /// Has every field filled.
    const STORED_STATE: &str = concat!(
        r#"{"cases":{""#,
        "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
        r#"":{"revision":2,"since_ms":3,"next_ms":4,"question":{"cause":{"code":"1033","#,
        r#""severity":"error","field":"series","english":"en","spanish":"es"},"since_ms":5,"otherwise":"review"},"#,
        r#""void":{"reason":"error","is_on_file":true}}},"in_flight":""#,
        "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb",
        r#"","#,
        r#""summary":{"id":"RC-20270104-1","file_id":"f","members":[[""#,
        "cccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccccc",
        r#"",6]],"voids":true,"in_flight":true,"#,
        r#""in_doubt":true,"ticket":"t","misses":7,"since_ms":8,"next_ms":9},"#,
        r#""summary_size":10,"flushed_arrivals":11}"#,
    );

    #[test]
    fn round_trip_with_all_state_fields_preserves_stored_json() {
        let state: SubmissionState = serde_json::from_str(STORED_STATE).unwrap();
        assert_eq!(to_json(&state), STORED_STATE);
    }

    #[test]
    fn serialize_with_each_not_found_action_returns_stored_value() {
        use NotFoundAction::{MarkConflict, Reject, RequireReview, Resend};
        let actions = [Resend, Reject, MarkConflict, RequireReview];
        assert_eq!(to_json(&actions), r#"["send","reject","conflict","review"]"#);
    }

    #[test]
    fn deserialize_with_unknown_field_in_any_state_type_returns_error() {
        for first_key in ["cases", "revision", "cause", "reason", "id"] {
            let json = STORED_STATE
                .replace(&format!(r#"{{"{first_key}""#), &format!(r#"{{"extra":1,"{first_key}""#));
            let error = serde_json::from_str::<SubmissionState>(&json).unwrap_err();
            assert!(error.to_string().contains("unknown field `extra`"), "{first_key}: {error}");
        }
    }
}
