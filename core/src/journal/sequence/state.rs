//! What the journal knows about a series' numbers.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::crypto::hash::Hash;
use crate::journal::{PendingWork, SeriesState};
use crate::model::finding::Finding;

/// How long a lookup that may only be lagging is repeated before it goes to manual review.
pub(super) const RECONCILIATION_TIMEOUT_MS: i64 = 3_600_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SequenceState {
    /// Every number up to this one is accounted for. Unknown until the authority is first queried.
    #[serde(rename = "last")]
    pub(super) last_number: Option<i64>,
    /// The newest voucher whose date is known, and that date. No later voucher can be dated before it.
    #[serde(rename = "dated")]
    pub(super) last_known_date: Option<(i64, Date)>,
    /// The authority's last number, from the query until it is acted on.
    #[serde(rename = "heard")]
    pub(super) remote_last_number: Option<i64>,
    /// The lease holder's request, followed by the batch that it sends next if that is granted whole.
    #[serde(rename = "in_flight")]
    pub(super) in_flight: Option<SubmittedBatch>,
    /// Requests that were or may yet be processed, oldest first.
    #[serde(rename = "open")]
    pub(super) unanswered_batches: Vec<SubmittedBatch>,
    /// Documents that were refused while in an unanswered batch. They become rejected when it is ruled out.
    #[serde(rename = "refused")]
    pub(super) deferred_rejections: Vec<Hash>,
    /// The last request failed, and the authority has not been queried since.
    #[serde(rename = "stumbled")]
    pub(super) last_request_failed: bool,
    #[serde(rename = "puzzle")]
    pub(super) mismatch: Option<SequenceMismatch>,
    /// The authority's last number when a lookup first lagged, and that time.
    #[serde(rename = "lagging")]
    pub(super) lookup_lag: Option<(i64, i64)>,
    /// Warnings that the next authorized document carries to its caller.
    #[serde(rename = "notices")]
    pub(super) notices: Vec<Finding>,
    /// The highest number that an imported document holds. No request may start at or below it.
    #[serde(rename = "imported", skip_serializing_if = "Option::is_none")]
    pub(super) last_imported_number: Option<i64>,
    /// The first and last number of the newest notice about vouchers that the journal did not issue.
    #[serde(rename = "foreign", skip_serializing_if = "Option::is_none")]
    pub(super) foreign_numbers: Option<(i64, i64)>,
    /// Whether any such voucher is remembered. It saves a query in every other series.
    #[serde(rename = "has_remote", skip_serializing_if = "std::ops::Not::not")]
    pub(super) has_remote_vouchers: bool,
    /// The time of the last restore after which a number was granted, which proved `last_number` current.
    #[serde(rename = "verified_restore", skip_serializing_if = "Option::is_none")]
    pub(super) verified_restore: Option<i64>,
}

/// A request as it was sent. Its numbers are consecutive.
pub(super) type SubmittedBatch = Vec<SubmittedItem>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SubmittedItem {
    pub document: Hash,
    pub revision: i32,
    pub number: i64,
    pub date: Date,
}

/// An out-of-sequence rejection that no query has explained yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SequenceMismatch {
    #[serde(rename = "sent")]
    pub item: SubmittedItem,
    pub since_ms: i64,
    #[serde(rename = "tries")]
    pub attempt_count: i64,
    #[serde(rename = "tried_ms")]
    pub last_attempt_ms: i64,
}

impl SequenceState {
    /// The number at which every request starts.
    pub(super) fn get_next_number(&self) -> i64 {
        self.last_number.unwrap_or(0) + 1
    }

    /// Whether the authority has reported numbers that are not accounted for.
    pub(super) fn is_behind(&self) -> bool {
        self.remote_last_number > self.last_number
    }

    /// An imported voucher proves that the authority has reached its number, as a query does.
    pub(super) fn apply_imported_number(&mut self) {
        if self.last_number.is_some() && self.last_imported_number > self.last_number {
            self.remote_last_number = self.remote_last_number.max(self.last_imported_number);
        }
    }

    /// Every item that was sent and not answered, newest batch first.
    pub(super) fn iter_unanswered(&self) -> impl Iterator<Item = &SubmittedItem> {
        self.unanswered_batches.iter().chain(&self.in_flight).rev().flatten()
    }

    /// A resend adds nothing to the batch that it repeats, so the state does not grow during an outage.
    pub(super) fn add_unanswered_batch(&mut self, batch: SubmittedBatch) {
        if !self.unanswered_batches.iter().any(|earlier| earlier.ends_with(&batch)) {
            self.unanswered_batches.push(batch);
        }
    }
}

impl SeriesState for SequenceState {
    fn list_referenced_documents(&self) -> impl Iterator<Item = (Hash, i32)> {
        self.iter_unanswered().map(|item| (item.document, item.revision))
    }

    fn clamp_timestamps(&mut self, now_ms: i64) {
        let mismatch = self
            .mismatch
            .iter_mut()
            .flat_map(|mismatch| [&mut mismatch.since_ms, &mut mismatch.last_attempt_ms]);
        for time_ms in mismatch.chain(self.lookup_lag.iter_mut().map(|(_, since_ms)| since_ms)) {
            *time_ms = now_ms.min(*time_ms);
        }
    }

    fn get_pending_work(&self) -> PendingWork {
        if self.remote_last_number.is_some() || self.in_flight.is_some() {
            PendingWork::Submit
        } else if self.unanswered_batches.is_empty() {
            PendingWork::None
        } else {
            PendingWork::Poll
        }
    }

    fn has_unanswered_request(&self, document_hash: Hash) -> bool {
        self.iter_unanswered().any(|item| item.document == document_hash)
    }

    fn register_imported_number(&mut self, number: i64) -> bool {
        self.last_imported_number = self.last_imported_number.max(Some(number));
        self.iter_unanswered().all(|item| item.number != number)
    }

    fn release_rejected(&mut self, document_hash: Hash) -> bool {
        self.deferred_rejections.extract_if(.., |deferred| *deferred == document_hash).count() > 0
    }
}
