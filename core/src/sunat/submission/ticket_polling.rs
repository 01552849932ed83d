//! Applies the result of polling a summary's ticket with `getStatus`.

use super::summary::{
    apply_summary_rejection, mark_summary_unknown, reconcile_members, requeue_summary, schedule_retry,
};
use super::transitions::{CDR_SUFFIX, VOIDING_CDR_SUFFIX, accept_document, cancel_document, record_response};
use super::{InvoiceSubmissionHandler, MAX_SUMMARY_SIZE, Transaction};
use crate::journal::{DbResult, LeaseStatus, Response};
use crate::model::document::Event;
use crate::model::finding::finding;
use crate::sunat::soap::{ErrorClass, ServiceResult, TicketStatus};

/// An unknown ticket is polled this many times before the summary is resent, and as many again before its
/// members are reconciled.
const MAX_UNKNOWN_TICKET_POLLS: i32 = 3;
/// A ticket that is still running after this long is treated as unknown.
const TICKET_TIMEOUT_MS: i64 = 86_400_000;

pub(super) fn apply_ticket_status(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    summary_id: &str,
    result: &ServiceResult<TicketStatus>,
    lease: LeaseStatus,
) -> DbResult<()> {
    let Some(summary) = series.state.summary.as_ref().filter(|summary| summary.id == summary_id) else {
        return Ok(());
    };
    let (is_voiding, since_ms, now_ms) = (summary.is_voiding, summary.since_ms, series.now_ms());
    match result {
        Ok(Response { value: TicketStatus::Accepted(cdr), reply }) => {
            let receipt = (cdr.as_ref(), if is_voiding { VOIDING_CDR_SUFFIX } else { CDR_SUFFIX });
            record_response(series, Event::Answered, Some(reply.clone()), Some(receipt))?;
            for id in series.state.take_summary_members() {
                if is_voiding {
                    cancel_document(series, id, None)
                } else {
                    accept_document(series, id, Some(cdr))
                }
            }
            let doubled_limit = series.state.summary_size_limit.map(|limit| limit * 2);
            series.state.summary_size_limit = doubled_limit.filter(|limit| *limit < MAX_SUMMARY_SIZE);
        }
        _ if lease == LeaseStatus::Lost => {}
        Ok(Response { value: TicketStatus::Running, .. }) if now_ms - since_ms < TICKET_TIMEOUT_MS => {
            series.state.summary_mut().next_attempt_ms = handler.calculate_retry_time_ms(now_ms, since_ms);
            series.reset_failures();
        }
        Ok(Response { reply, .. }) => apply_unknown_ticket(series, handler, summary_id, reply),
        Err(error) if error.is_certificate_error() => requeue_summary(series, error),
        Err(error)
            if error.is_outage()
                || matches!(error.class, ErrorClass::Credentials | ErrorClass::Processing) =>
        {
            schedule_retry(series, Event::Queried, error);
            // An error inside a CDR is the ticket's final result, so the summary must be resent.
            if error.cdr.is_some() {
                series.state.summary_mut().ticket = None;
                mark_summary_unknown(series);
            }
        }
        Err(error) => apply_summary_rejection(series, handler, error),
    }
    Ok(())
}

fn apply_unknown_ticket(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    summary_id: &str,
    raw_body: &str,
) {
    let cause = finding!(
        "0127",
        "",
        "SUNAT does not know the ticket of summary {summary_id}",
        "SUNAT no conoce el ticket del resumen {summary_id}"
    );
    series.append_event(Event::Queried, Some(cause.to_string()), Some(raw_body.to_owned()));
    mark_summary_unknown(series);
    let now_ms = series.now_ms();
    let summary = series.state.summary_mut();
    summary.unknown_ticket_count += 1;
    summary.next_attempt_ms = handler.calculate_retry_time_ms(now_ms, summary.since_ms);
    if summary.unknown_ticket_count == MAX_UNKNOWN_TICKET_POLLS {
        summary.ticket = None;
    } else if summary.unknown_ticket_count >= 2 * MAX_UNKNOWN_TICKET_POLLS {
        reconcile_members(series, handler, &cause);
    }
}
