//! The state changes that bills, summaries and operator decisions share. `id` is a document's id.

use super::Transaction;
use super::state::{DocumentRetryState, VoidRequest};
use crate::crypto::hash::Hash;
use crate::journal::{DUE_IMMEDIATELY, DbResult, Issuance, SubmissionOrder};
use crate::model::document::{Event, State};
use crate::model::finding::{Finding, finding};
use crate::sunat::invoice::payload::InvoicePayload;
use crate::sunat::soap::{Cdr, SunatError};

/// A CDR's file id is the id of the history entry that received it, followed by one of these suffixes.
pub(in crate::sunat) const CDR_SUFFIX: &str = ":cdr";
pub(in crate::sunat) const VOIDING_CDR_SUFFIX: &str = ":void";

/// The codes of the findings that a state change keeps.
const PERSISTENT_FINDINGS: [&str; 2] = ["copy_void", "voiding"];

pub(super) fn load_payload(series: &Transaction, id: Hash) -> InvoicePayload {
    let revision = series.get_current_revision(id);
    // A document that is set aside may still be a member of a summary that was sent.
    if revision.is_placeholder() {
        InvoicePayload::default()
    } else {
        InvoicePayload::parse(&revision.payload)
    }
}

/// Whether SUNAT may hold the current revision from one of our unanswered requests.
pub(super) fn had_unknown_outcome(series: &Transaction, id: Hash) -> bool {
    series.get_document(id).was_in_doubt
}

/// Moves the document to the end of the queue, so that it blocks no other, and returns its retry state,
/// which is created if absent.
pub(super) fn defer_document<'a>(series: &'a mut Transaction, id: Hash) -> &'a mut DocumentRetryState {
    let (revision, since_ms) = (series.get_document(id).revision, series.now_ms());
    series.defer_document(id);
    let initial =
        DocumentRetryState { revision, since_ms, next_attempt_ms: 0, lookup: None, void_request: None };
    series.state.retry_states.entry(id).or_insert(initial)
}

pub(super) fn set_state(series: &mut Transaction, id: Hash, state: State, findings: Vec<Finding>) {
    series.update_document(id, |row| {
        row.state = state;
        row.findings.retain(|finding| PERSISTENT_FINDINGS.contains(&finding.code.as_str()));
        row.findings.extend(findings);
    });
}

/// Makes a pending document eligible for submission again.
pub(super) fn requeue_document(series: &mut Transaction, id: Hash) {
    let state = if had_unknown_outcome(series, id) { State::Unknown } else { State::Prepared };
    set_state(series, id, state, Vec::new());
}

/// Adds a document that had left the queue to it again.
pub(super) fn reopen_document(series: &mut Transaction, id: Hash, deadline_ms: i64) {
    let order = SubmissionOrder::ByDeadline { due_ms: DUE_IMMEDIATELY };
    series.requeue_document(id, order, |row| row.deadline_ms = deadline_ms);
}

/// Removes a document from the queue. Its void request is kept while an operator can still retry it.
pub(super) fn close_document(series: &mut Transaction, id: Hash, state: State, findings: Vec<Finding>) {
    let is_final = matches!(state, State::Authorized | State::Rejected);
    if is_final
        || series.state.retry_states.get(&id).is_some_and(|retry_state| retry_state.void_request.is_none())
    {
        series.state.retry_states.remove(&id);
        series.update_document(id, |row| row.findings.retain(|finding| finding.code != "voiding"));
    }
    set_state(series, id, state, findings);
}

/// Records that SUNAT has accepted the document. A void request for it becomes sendable.
pub(super) fn accept_document(series: &mut Transaction, id: Hash, cdr: Option<&Cdr>) {
    let no_cdr = finding!(
        "no_cdr",
        "",
        "SUNAT shows the document as accepted with this date and total; its CDR could not be fetched",
        "SUNAT muestra el comprobante aceptado con esta fecha y este total; no se pudo obtener su CDR",
    );
    let findings = cdr.map_or_else(|| vec![no_cdr.into_warning()], Cdr::list_warnings);
    series.update_document(id, |row| row.authorization_code = cdr.and_then(|cdr| cdr.id.clone()));
    match series.state.retry_states.get_mut(&id) {
        Some(DocumentRetryState { void_request: Some(request), lookup, next_attempt_ms, .. }) => {
            (request.is_on_file, *lookup, *next_attempt_ms) = (true, None, 0);
            set_state(series, id, State::Prepared, findings);
        }
        _ => close_document(series, id, State::Authorized, findings),
    }
}

/// Closes a document as rejected. One that SUNAT had accepted also gets the finding `voided`.
pub(super) fn cancel_document(series: &mut Transaction, id: Hash, cause: Option<Finding>) {
    let voided = series.state.get_sendable_void_request(id).map(VoidRequest::build_voided_finding);
    if voided.is_some() {
        series.update_document(id, |row| row.issuance = Issuance::Voided);
    }
    close_document(series, id, State::Rejected, cause.into_iter().chain(voided).collect());
}

/// Appends a history entry for a response and resets the failure count. `receipt` is a CDR to store under that
/// entry, and its file id suffix.
pub(super) fn record_response(
    series: &mut Transaction,
    event: Event,
    raw_body: Option<String>,
    receipt: Option<(&Cdr, &str)>,
) -> DbResult<()> {
    series.reset_failures();
    let Some((cdr, suffix)) = receipt else {
        series.append_event(event, None, raw_body);
        return Ok(());
    };
    series.append_receipt(event, raw_body.as_deref(), &cdr.zip, suffix)
}

/// Appends a history entry for a failed request and counts the failure.
pub(super) fn record_failure(series: &mut Transaction, event: Event, error: &SunatError) {
    series.append_failure(event, &error.to_request_error());
}
