//! Determines the state of a document with an unknown outcome by looking it up at SUNAT.

use super::state::{NotFoundAction, PendingLookup};
use super::summary::ALREADY_REPORTED;
use super::transitions::{
    CDR_SUFFIX, accept_document, close_document, defer_document, had_unknown_outcome, load_payload,
    record_response, requeue_document, set_state,
};
use super::{InvoiceSubmissionHandler, Transaction};
use crate::crypto::hash::Hash;
use crate::journal::{DbResult, DocumentRow};
use crate::model::document::{Event, State};
use crate::model::finding::{Finding, finding};
use crate::sunat::invoice::payload::extract_digest;
use crate::sunat::rest::Validity;
use crate::sunat::services::LookupResult;
use crate::sunat::soap::{Cdr, ServiceResult};

/// How long a lookup that may only be lagging is repeated before manual review.
const RECONCILIATION_TIMEOUT_MS: i64 = 3_600_000;

pub(super) fn mark_unknown(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    id: Hash,
    cause: &Finding,
) {
    set_state(series, id, State::Unknown, Vec::new());
    schedule_lookup(series, handler, id, cause, NotFoundAction::Resend);
}

/// Schedules an immediate lookup of document `id`, or applies `not_found_action` if no service can look it up.
pub(super) fn schedule_lookup(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    id: Hash,
    cause: &Finding,
    not_found_action: NotFoundAction,
) {
    let lookup = PendingLookup { cause: cause.clone(), since_ms: series.now_ms(), not_found_action };
    if !handler.services.can_look_up(series.get_document(id)) {
        return apply_not_found_action(series, handler, id, lookup);
    }
    let retry_state = defer_document(series, id);
    (retry_state.lookup, retry_state.next_attempt_ms) = (Some(lookup), 0);
    if not_found_action != NotFoundAction::Resend {
        set_state(series, id, State::Reconciling, vec![cause.clone().into_warning()]);
    }
}

pub(super) fn apply_lookup_result(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    queried: &DocumentRow,
    result: &ServiceResult<LookupResult>,
) -> DbResult<()> {
    let id = queried.document_hash;
    let lookup = series.state.get_pending_lookup(id).cloned();
    let Some(lookup) = lookup.filter(|_| is_awaiting_filing(series, queried)) else { return Ok(()) };
    let raw_body = result.as_ref().ok().map(|response| response.reply.clone());
    let is_number_consumed = lookup.not_found_action == NotFoundAction::Reject;
    match result.as_ref().map(|response| &response.value) {
        Ok(LookupResult::Cdr(cdr)) if !cdr.is_accepted() && cdr.code >= 2_000 => {
            record_response(series, Event::Queried, raw_body, Some((cdr, CDR_SUFFIX)))?;
            close_document(series, id, State::Rejected, vec![cdr.to_finding()]);
        }
        Ok(LookupResult::Cdr(cdr)) if cdr.is_accepted() && !is_number_consumed => {
            if !matches_document(series, id, cdr) {
                return mark_conflict(series, id, raw_body);
            }
            record_response(series, Event::Queried, raw_body, Some((cdr, CDR_SUFFIX)))?;
            accept_document(series, id, Some(cdr));
        }
        Ok(LookupResult::Validity(Validity::Different)) if !is_number_consumed => {
            return mark_conflict(series, id, raw_body);
        }
        // No request of this journal can have filed it, so an equal date and total do not make it this sale.
        Ok(LookupResult::Validity(Validity::Accepted))
            if lookup.cause.code == ALREADY_REPORTED && !had_unknown_outcome(series, id) =>
        {
            record_response(series, Event::Queried, raw_body, None)?;
            close_document(series, id, State::ManualReview, vec![lookup.cause, build_number_used_finding()]);
            series.pause_series();
        }
        // The CDR service may only be lagging, so it is queried once more.
        Ok(LookupResult::Validity(Validity::Accepted))
            if lookup.not_found_action == NotFoundAction::Resend
                && handler.services.bill_service.can_fetch_cdr(queried) =>
        {
            series.append_event(Event::Queried, None, raw_body);
            schedule_lookup(series, handler, id, &lookup.cause, NotFoundAction::RequireReview);
            delay_retry(series, handler, id);
        }
        Ok(LookupResult::Validity(Validity::Accepted)) if !is_number_consumed => {
            record_response(series, Event::Queried, raw_body, None)?;
            accept_document(series, id, None);
        }
        inconclusive
            if lookup.not_found_action == NotFoundAction::RequireReview
                && series.now_ms() - lookup.since_ms < RECONCILIATION_TIMEOUT_MS =>
        {
            series.queue.findings =
                inconclusive.err().map(|error| error.finding().clone()).into_iter().collect();
            let retry_ms = handler.calculate_retry_time_ms(series.now_ms(), lookup.since_ms);
            defer_document(series, id).next_attempt_ms = retry_ms;
        }
        inconclusive => {
            series.append_event(
                Event::Queried,
                inconclusive.err().map(|error| error.finding().to_string()),
                raw_body,
            );
            apply_not_found_action(series, handler, id, lookup);
        }
    }
    Ok(())
}

fn apply_not_found_action(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    id: Hash,
    lookup: PendingLookup,
) {
    match lookup.not_found_action {
        NotFoundAction::Resend if load_payload(series, id).is_boleta => {
            series.state.retry_states.entry(id).and_modify(|retry_state| retry_state.lookup = None);
            requeue_document(series, id);
        }
        NotFoundAction::Resend => {
            defer_document(series, id).lookup = None;
            requeue_document(series, id);
            delay_retry(series, handler, id);
            if series.queue.failure_count > 1 {
                series.schedule_backoff();
            }
        }
        NotFoundAction::Reject => close_document(series, id, State::Rejected, vec![lookup.cause]),
        NotFoundAction::MarkConflict => {
            close_document(series, id, State::Conflict, vec![lookup.cause, build_number_used_finding()]);
            series.pause_series();
        }
        NotFoundAction::RequireReview => {
            let unconfirmed = finding!(
                "unconfirmed",
                "",
                "SUNAT may have the document from an earlier request, and that could not be confirmed; look it up in SOL",
                "SUNAT podría tener el comprobante de un envío anterior y no se pudo confirmar; consúltelo en SOL",
            );
            close_document(series, id, State::ManualReview, vec![lookup.cause, unconfirmed]);
        }
    }
}

pub(super) fn delay_retry(series: &mut Transaction, handler: &InvoiceSubmissionHandler, id: Hash) {
    let now_ms = series.now_ms();
    let retry_state = defer_document(series, id);
    retry_state.next_attempt_ms = handler.calculate_retry_time_ms(now_ms, retry_state.since_ms);
}

/// Whether the revision in `snapshot`, a row read before a request, is still waiting to be filed.
pub(super) fn is_awaiting_filing(series: &Transaction, snapshot: &DocumentRow) -> bool {
    let id = snapshot.document_hash;
    series.state.retry_states.get(&id).is_some_and(|retry_state| retry_state.revision == snapshot.revision)
        && series.get_document(id).state.is_pending()
        && series.state.get_sendable_void_request(id).is_none()
}

/// Whether the digest and buyer of `cdr`, which was fetched by number, are absent or equal to the document's.
fn matches_document(series: &Transaction, id: Hash, cdr: &Cdr) -> bool {
    let qr = series.get_document(id).qr.as_ref();
    let buyer_id = load_payload(series, id).buyer.map(|[_, buyer_id, _]| buyer_id);
    cdr.digest.as_deref().is_none_or(|digest| Some(digest) == qr.map(|qr| extract_digest(qr)))
        && (cdr.buyer_id.is_none() || cdr.buyer_id == buyer_id)
}

fn mark_conflict(series: &mut Transaction, id: Hash, raw_body: Option<String>) -> DbResult<()> {
    record_response(series, Event::Queried, raw_body, None)?;
    close_document(series, id, State::Conflict, vec![build_number_used_finding()]);
    series.pause_series();
    Ok(())
}

pub(super) fn build_number_used_finding() -> Finding {
    finding!(
        "number_used",
        "series",
        "SUNAT holds another document under this number: another system uses the series, or the journal was restored from a backup",
        "SUNAT tiene otro comprobante con este número: otro sistema usa la serie, o el diario se restauró de un respaldo",
    )
}
