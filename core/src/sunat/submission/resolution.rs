//! Applies an operator's decision: withdrawing a pending document, or resolving a conflict or a manual review.

use super::Transaction;
use super::transitions::{
    cancel_document, close_document, defer_document, had_unknown_outcome, reopen_document,
};
use crate::journal::{
    DbResult, Decision, DocumentRow, Issuance, SeriesState, build_state_error, build_withdrawn_finding,
};
use crate::model::document::{Resolution, State};
use crate::model::error::Result;

pub(in crate::sunat) fn withdraw_document(
    series: &mut Transaction,
    document: &DocumentRow,
    decision: &Decision,
) -> Result<()> {
    let id = document.document_hash;
    // `Retry` makes a document `prepared` again, although SUNAT may hold it from an unanswered request.
    if !is_waiting_to_be_sent(series, document) || had_unknown_outcome(series, id) {
        return Err(build_state_error(document, "withdrawn", "retirar"));
    }
    cancel_document(series, id, Some(build_withdrawn_finding(decision)));
    Ok(())
}

pub(in crate::sunat) fn resolve_document(
    series: &mut Transaction,
    document: &DocumentRow,
    resolution: &Resolution,
    decision: &Decision,
) -> DbResult<()> {
    let id = document.document_hash;
    if *resolution == Resolution::Retry && document.is_corrupt() && !series.restore_document(id)? {
        return Ok(());
    }
    let needs_operator = matches!(document.state, State::Conflict | State::ManualReview);
    // It was pending in the backup, and may have been sent since.
    let may_be_sent = series.is_recently_restored() && had_unknown_outcome(series, id);
    match resolution {
        Resolution::Retry if needs_operator => {
            reopen_document(series, id, document.deadline_ms);
            let retry_state = defer_document(series, id);
            (retry_state.lookup, retry_state.next_attempt_ms) = (None, 0);
        }
        Resolution::Keep if needs_operator => {
            series.update_document(id, |row| row.issuance = Issuance::Final);
            close_document(series, id, State::Authorized, Vec::new());
        }
        Resolution::Withdraw if needs_operator || is_waiting_to_be_sent(series, document) && !may_be_sent => {
            cancel_document(series, id, Some(build_withdrawn_finding(decision)));
        }
        _ => return Err(build_state_error(document, "resolved in that way", "resolver de ese modo").into()),
    }
    Ok(())
}

fn is_waiting_to_be_sent(series: &Transaction, document: &DocumentRow) -> bool {
    let id = document.document_hash;
    document.state == State::Prepared
        && !series.state.has_unanswered_request(id)
        && series.state.get_sendable_void_request(id).is_none()
}
