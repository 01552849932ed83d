//! Builds and sends summaries and voiding notices, and bisects one that SUNAT rejects.

use super::reconciliation::schedule_lookup;
use super::state::{NotFoundAction, PendingSummary};
use super::transitions::{
    cancel_document, close_document, had_unknown_outcome, load_payload, record_failure, requeue_document,
    set_state,
};
use super::{InvoiceSubmissionHandler, MAX_SUMMARY_SIZE, SubmissionRequest, Transaction};
use crate::crypto::hash::Hash;
use crate::journal::{DbResult, LeaseStatus, Response};
use crate::model::document::{Event, State};
use crate::model::finding::Finding;
use crate::sunat::calendar;
use crate::sunat::soap::{ErrorClass, ServiceResult, SunatError};
use crate::sunat::ubl::summary::{SummaryHeader, SummaryLine, sign_summary};

pub(super) const ALREADY_REPORTED: &str = "2282";
const ALREADY_VOIDED: [&str; 2] = ["2323", "2987"];

/// Signs and stores a summary of the first document in `ids` and of those with the same date and operation.
pub(super) fn prepare_summary(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    mut ids: Vec<Hash>,
) -> DbResult<SubmissionRequest> {
    let get_group_key = |id: Hash| {
        let is_voiding = series.state.get_sendable_void_request(id).is_some();
        (series.get_document(id).voucher_date, is_voiding, load_payload(series, id).is_boleta)
    };
    let group_key @ (day, is_voiding, is_boleta) = get_group_key(ids[0]);
    ids.retain(|&id| get_group_key(id) == group_key);
    ids.truncate(series.state.summary_size_limit.unwrap_or(MAX_SUMMARY_SIZE));

    // Journals that share a RUC have no common counter, so each chooses a random number.
    let now = handler.clock.now();
    let (today, number) = (calendar::to_lima_datetime(now).date(), 1 + handler.host.random() % 99_999);
    let summary_id = format!("{}-{}-{number}", if is_boleta { "RC" } else { "RA" }, today.strftime("%Y%m%d"));
    let build_line = |&id: &Hash| SummaryLine {
        document: series.get_document(id),
        payload: load_payload(series, id),
        void_reason: series.state.get_sendable_void_request(id).map(|request| request.reason.as_str()),
    };
    let header = SummaryHeader { id: &summary_id, reference_date: day.unwrap_or(today), now };
    let xml = sign_summary(&handler.seller, &header, &ids.iter().map(build_line).collect::<Vec<_>>())?;

    let file_id = series.append_event(Event::Sent, Some(summary_id.clone()), None).history_id.clone();
    series.insert_file(file_id.clone(), xml.clone())?;
    ids.iter().for_each(|&id| set_state(series, id, State::Submitting, Vec::new()));
    series.state.summary = Some(PendingSummary {
        id: summary_id.clone(),
        file_id,
        members: ids.iter().map(|&id| (id, series.get_document(id).revision)).collect(),
        is_voiding,
        is_in_flight: true,
        is_outcome_unknown: false,
        ticket: None,
        unknown_ticket_count: 0,
        since_ms: series.now_ms(),
        next_attempt_ms: 0,
    });
    Ok(SubmissionRequest::SendSummary { summary_id, xml })
}

/// Polls the pending summary's ticket or, if it has none, resends the same bytes under the same name.
pub(super) fn resume_summary(series: &mut Transaction) -> DbResult<SubmissionRequest> {
    let summary = series.state.summary_mut();
    let summary_id = summary.id.clone();
    if let Some(ticket) = summary.ticket.clone() {
        return Ok(SubmissionRequest::PollTicket { summary_id, ticket });
    }
    summary.is_in_flight = true;
    let file_id = summary.file_id.clone();
    Ok(SubmissionRequest::SendSummary { summary_id, xml: series.load_file(&file_id)? })
}

/// Applies the result of `sendSummary`.
pub(super) fn apply_summary_result(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    summary_id: &str,
    result: &ServiceResult<String>,
    lease: LeaseStatus,
) {
    let now_ms = series.now_ms();
    let Some(summary) = series.state.summary.as_mut().filter(|summary| summary.id == summary_id) else {
        return;
    };
    summary.is_in_flight &= lease == LeaseStatus::Lost;
    if summary.ticket.is_some() {
        return;
    }
    match result {
        // No operation recovers a lost ticket, so it is stored even without the lease.
        Ok(Response { value: ticket, reply }) => {
            (summary.ticket, summary.since_ms, summary.next_attempt_ms) = (Some(ticket.clone()), now_ms, 0);
            series.append_event(Event::Answered, None, Some(reply.clone()));
            set_member_states(series, State::Submitting);
            series.reset_failures();
        }
        Err(_) if lease == LeaseStatus::Lost => {}
        Err(error) => match error.class {
            ErrorClass::Credentials if error.is_certificate_error() => requeue_summary(series, error),
            ErrorClass::NotReceived | ErrorClass::Credentials => {
                schedule_retry(series, Event::NotSent, error)
            }
            ErrorClass::Processing if !summary.is_outcome_unknown && error.finding().code == "0402" => {
                requeue_summary(series, error);
            }
            ErrorClass::OutcomeUnknown | ErrorClass::Processing => {
                record_failure(series, Event::Unanswered, error);
                mark_summary_unknown(series);
                if series.queue.failure_count > 1 {
                    series.schedule_backoff();
                }
            }
            _ => apply_summary_rejection(series, handler, error),
        },
    }
}

/// A summary fails as a whole, so it is bisected until the failing document is its only member.
pub(super) fn apply_summary_rejection(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    error: &SunatError,
) {
    let PendingSummary { is_voiding, is_outcome_unknown, .. } = *series.state.summary_mut();
    let cause = error.finding();
    if error.class == ErrorClass::DuplicateSummary && !is_outcome_unknown {
        return requeue_summary(series, error);
    }
    series.append_event(Event::Answered, Some(cause.to_string()), error.raw_body());
    series.reset_failures();
    if error.class == ErrorClass::DuplicateSummary {
        return reconcile_members(series, handler, cause);
    }
    let members = series.state.take_summary_members();
    let is_reported = !is_voiding && cause.code == ALREADY_REPORTED;
    // A lookup removes the members that it finds; bisection covers a lookup that lags.
    series.state.summary_size_limit = Some(members.len().div_ceil(2));
    match *members.as_slice() {
        [id] if is_reported => {
            let not_found_action = match had_unknown_outcome(series, id) {
                true => NotFoundAction::RequireReview,
                false => NotFoundAction::MarkConflict,
            };
            schedule_lookup(series, handler, id, cause, not_found_action);
        }
        [id] if is_voiding && ALREADY_VOIDED.contains(&cause.code.as_str()) => {
            cancel_document(series, id, None)
        }
        // The boleta itself is not rejected, only unreported, so an operator decides.
        [id] => close_document(series, id, State::ManualReview, vec![cause.clone()]),
        _ => {
            let is_first_split =
                is_reported && members.iter().all(|&id| !series.state.retry_states.contains_key(&id));
            for &id in &members {
                requeue_document(series, id);
                if is_first_split {
                    schedule_lookup(series, handler, id, cause, NotFoundAction::Resend);
                }
            }
        }
    }
}

/// Handles a summary that SUNAT may have processed and whose CDR is unavailable.
pub(super) fn reconcile_members(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    cause: &Finding,
) {
    let is_voiding = series.state.summary_mut().is_voiding;
    let members = series.state.take_summary_members();
    if is_voiding {
        // Voiding twice is harmless, and SUNAT's rejection then confirms the first request.
        members.iter().for_each(|&id| requeue_document(series, id));
        series.record_failure(vec![cause.clone()]);
        series.schedule_backoff();
    } else {
        members
            .iter()
            .for_each(|&id| schedule_lookup(series, handler, id, cause, NotFoundAction::RequireReview));
    }
}

/// Requeues the members for a new summary, because this one's name is taken or its certificate is refused.
pub(super) fn requeue_summary(series: &mut Transaction, error: &SunatError) {
    schedule_retry(series, Event::Answered, error);
    series.state.take_summary_members().iter().for_each(|&id| requeue_document(series, id));
}

pub(super) fn schedule_retry(series: &mut Transaction, event: Event, error: &SunatError) {
    record_failure(series, event, error);
    series.schedule_backoff();
}

/// The members are updated only once, so that a long outage does not grow their histories.
pub(super) fn mark_summary_unknown(series: &mut Transaction) {
    if !std::mem::replace(&mut series.state.summary_mut().is_outcome_unknown, true) {
        set_member_states(series, State::Unknown);
    }
}

fn set_member_states(series: &mut Transaction, state: State) {
    for (id, _) in series.state.summary_mut().members.clone() {
        set_state(series, id, state, Vec::new());
    }
}
