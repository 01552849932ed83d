//! The state that a submission handler persists per series.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::crypto::hash::Hash;
use crate::journal::DbResult;
use crate::store::build_corruption_error;
use crate::store::repository::series::SeriesRow;

/// It is stored as JSON in the series' row, so one compare-and-swap fences it. An implementation names each
/// stored key and denies unknown ones: a dropped field could be an unanswered request.
pub(crate) trait SeriesState: Default + Serialize + DeserializeOwned {
    /// The documents that every transaction must load, each with a revision.
    fn list_referenced_documents(&self) -> impl Iterator<Item = (Hash, i32)>;

    fn get_pending_work(&self) -> PendingWork;

    /// Moves back to `now_ms` each stored start of a timeout that a clock which was ahead put in the future.
    fn clamp_timestamps(&mut self, _now_ms: i64) {}

    /// Whether an unanswered request may still authorize the document.
    fn has_unanswered_request(&self, _document_hash: Hash) -> bool {
        false
    }

    /// Notes that the authority holds `number`. Returns false if an unanswered request may own that voucher.
    fn register_imported_number(&mut self, _number: i64) -> bool {
        true
    }

    /// Forgets a rejection that it was holding back for the document. Returns whether there was one.
    fn release_rejected(&mut self, _document_hash: Hash) -> bool {
        false
    }
}

/// The work that remains when the queue is empty.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PendingWork {
    None,
    /// Ask, with backoff, whether an unanswered request was processed.
    Poll,
    Submit,
}

pub(in crate::journal) fn decode_state<S: SeriesState>(row: &SeriesRow) -> DbResult<S> {
    serde_json::from_str(&row.state)
        .map_err(|error| build_corruption_error::<SeriesRow>(row.series_hash, &error.to_string()))
}
