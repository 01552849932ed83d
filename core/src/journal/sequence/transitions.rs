//! The state changes that planning, responses and operators share.

use super::Transaction;
use super::authority::{AuthorizedVoucher, SequencePolicy};
use super::remote_vouchers::end_hold;
use super::state::{SubmittedBatch, SubmittedItem};
use crate::crypto::hash::Hash;
use crate::journal::{DocumentRow, Issuance, SeriesState};
use crate::model::document::State;
use crate::model::finding::{Finding, finding};
use crate::store::repository::remote_vouchers::MatchState;

const UNANSWERED_CODE: &str = "send_open";

/// Gives a voucher to a document. Any revision after the one that was sent is cancelled.
pub(super) fn authorize_document(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    id: Hash,
    revision: i32,
    voucher: &AuthorizedVoucher,
) {
    let content = series.get_revision(id, revision).clone();
    let qr = policy.build_qr_text(&series.identity, voucher);
    let mut findings = voucher.authorization.findings.clone();
    findings.append(&mut series.state.notices);
    let current = series.get_document(id).revision;
    if current != revision {
        let cancelled = finding!(
            "revision_cancelled",
            "",
            "revision {revision} reached the authority late and was authorized, so revision {current} is cancelled",
            "la revisión {revision} llegó tarde al organismo y fue autorizada; la revisión {current} queda sin efecto",
        );
        findings.push(cancelled.into_warning());
    }
    series.state.release_rejected(id);
    // The voucher that held it back may be another sale's.
    end_hold(series, id, MatchState::Available);
    series.update_document(id, |row| {
        (row.state, row.issuance) = (State::Authorized, Issuance::Final);
        (row.revision, row.total, row.currency) = (revision, content.total, content.currency.clone());
        (row.voucher_number, row.voucher_date) = (Some(voucher.number), Some(voucher.date));
        row.authorization_code = Some(voucher.authorization.code.clone());
        row.authorization_expires = Some(voucher.authorization.expires);
        (row.qr, row.findings) = (Some(qr), findings);
    });
}

/// Takes back a pending document's number and date. It keeps its queue position.
pub(super) fn release_number(series: &mut Transaction, id: Hash) {
    let state = if series.state.has_unanswered_request(id) { State::Reconciling } else { State::Prepared };
    series.update_document(id, |row| set_unnumbered_state(row, state));
}

/// Rejects a document, or defers the rejection while an unanswered batch may still authorize it.
pub(super) fn reject_or_defer(series: &mut Transaction, id: Hash, mut findings: Vec<Finding>) {
    if !series.state.has_unanswered_request(id) {
        return reject_document(series, id, findings);
    }
    let unanswered = finding!(
        UNANSWERED_CODE,
        "",
        "an earlier request for it was never answered and may still be authorized; it becomes rejected once that is ruled out",
        "un pedido anterior quedó sin respuesta y aún podría autorizarse; pasará a rechazado cuando eso se descarte",
    );
    findings.push(unanswered.into_warning());
    settle_document(series, id, State::ManualReview, findings);
    series.state.deferred_rejections.push(id);
}

/// The customer has a copy of a document that was issued offline, so that one needs an operator.
fn reject_document(series: &mut Transaction, id: Hash, findings: Vec<Finding>) {
    let state =
        if is_issued_offline(series.get_document(id)) { State::ManualReview } else { State::Rejected };
    settle_document(series, id, state, findings);
}

/// Takes a document out of the queue without a voucher.
pub(super) fn settle_document(series: &mut Transaction, id: Hash, state: State, findings: Vec<Finding>) {
    series.state.release_rejected(id);
    series.update_document(id, |row| {
        set_unnumbered_state(row, state);
        row.findings = findings;
    });
}

/// The documents of an unanswered batch keep their numbers and dates.
pub(super) fn mark_unknown(series: &mut Transaction, batch: SubmittedBatch) {
    for id in list_submitting(series, &batch) {
        series.update_document(id, |row| row.state = State::Unknown);
    }
    series.state.add_unanswered_batch(batch);
}

/// The documents among `items` that nothing has changed since they were sent.
pub(super) fn list_submitting(series: &Transaction, items: &[SubmittedItem]) -> Vec<Hash> {
    let ids = items.iter().map(|item| item.document);
    ids.filter(|id| series.get_document(*id).state == State::Submitting).collect()
}

/// Forgets the unanswered batches that the last number has passed, and applies their deferred rejections.
pub(super) fn close_passed_batches(series: &mut Transaction) {
    let next_number = series.state.get_next_number();
    series.state.unanswered_batches.retain(|batch| batch.iter().any(|item| item.number >= next_number));
    for id in series.state.deferred_rejections.clone() {
        if !series.state.has_unanswered_request(id) {
            let mut findings = series.get_document(id).findings.clone();
            findings.retain(|finding| finding.code != UNANSWERED_CODE);
            reject_document(series, id, findings);
        }
    }
}

fn set_unnumbered_state(row: &mut DocumentRow, state: State) {
    if state == State::Rejected || !is_issued_offline(row) {
        (row.voucher_number, row.voucher_date, row.issuance) = (None, None, Issuance::None);
        (row.qr, row.authorization_code, row.authorization_expires) = (None, None, None);
    }
    row.state = state;
}

/// Whether the authority is known to hold a voucher for it.
pub(super) fn has_voucher(row: &DocumentRow) -> bool {
    matches!(row.state, State::Authorized | State::Conflict)
}

/// Whether it was issued under a code granted in advance, and is not yet reported.
pub(crate) fn is_issued_offline(row: &DocumentRow) -> bool {
    row.is_issued() && !has_voucher(row)
}
