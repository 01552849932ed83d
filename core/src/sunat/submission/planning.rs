//! Chooses the next request of a series, or the time at which it is next due.

use std::collections::HashSet;

use super::transitions::{close_document, defer_document, had_unknown_outcome, load_payload};
use super::{InvoiceSubmissionHandler, SubmissionRequest, Transaction, reconciliation, single, summary};
use crate::crypto::hash::Hash;
use crate::journal::{DbResult, NumberingStatus};
use crate::model::document::{Event, State};
use crate::model::finding::finding;
use crate::model::options::Timing;
use crate::sunat::calendar;

const MAX_LOOKUPS_PER_ATTEMPT: usize = 20;

/// The earliest time at which the queue has work.
#[derive(Default)]
struct NextDueTime {
    due_ms: Option<i64>,
    /// Whether any of the work can be done today without an operator.
    has_work_today: bool,
}

impl NextDueTime {
    /// Adds work that a run until idle waits for.
    fn add_active(&mut self, due_ms: i64) {
        self.add_idle(due_ms);
        self.has_work_today = true;
    }

    /// Adds work that needs an operator or the next day.
    fn add_idle(&mut self, due_ms: i64) {
        self.due_ms = Some(self.due_ms.map_or(due_ms, |earliest_ms| earliest_ms.min(due_ms)));
    }
}

pub(super) fn plan_request(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
) -> DbResult<Option<SubmissionRequest>> {
    recover_unanswered_request(series, handler);
    let (now_ms, mut next_due) = (series.now_ms(), NextDueTime::default());
    let (lookup_ids, sendable_ids): (Vec<_>, Vec<_>) =
        list_due_documents(series, &handler.timing, &mut next_due)
            .into_iter()
            .partition(|&id| series.state.get_pending_lookup(id).is_some());
    if !lookup_ids.is_empty() {
        let documents =
            lookup_ids.iter().take(MAX_LOOKUPS_PER_ATTEMPT).map(|&id| series.get_document(id).clone());
        return Ok(Some(SubmissionRequest::LookUp(documents.collect())));
    }
    match &series.state.summary {
        Some(summary) if is_delayed(&handler.timing, summary.next_attempt_ms, now_ms) => {
            next_due.add_active(summary.next_attempt_ms);
        }
        Some(_) => return summary::resume_summary(series).map(Some),
        None => {}
    }

    series.queue.findings.retain(|finding| !matches!(finding.code.as_str(), "held" | "series_paused"));
    let (is_paused, mut summary_ids) =
        (series.get_numbering_status(&series.identity.clone())? == NumberingStatus::Paused, Vec::new());
    for id in sendable_ids {
        let is_voiding = series.state.get_sendable_void_request(id).is_some();
        let is_summarized = is_voiding || load_payload(series, id).is_boleta;
        // A paused series still reports its boletas, which were delivered and cannot replace another filing.
        if is_paused && !is_summarized {
            let name = &series.identity.name;
            series.queue.findings = vec![finding!(
                "series_paused",
                "series",
                "SUNAT holds a number of series {name} that this journal never sent; open the series again to resume",
                "SUNAT tiene un número de la serie {name} que este diario nunca envió; reabra la serie para continuar",
            )];
            next_due.add_idle(now_ms + handler.timing.backoff_max_ms);
            continue;
        }
        if let Some(due_ms) = find_summary_time_ms(series, handler, id).filter(|_| is_summarized) {
            next_due.add_idle(due_ms);
        } else if !is_voiding && hold_for_dependencies(series, handler, id, &mut next_due)? {
            continue;
        } else if is_summarized {
            summary_ids.push(id);
        } else {
            return single::prepare_bill(series, id);
        }
    }
    if !summary_ids.is_empty() && series.state.summary.is_none() {
        return summary::prepare_summary(series, handler, summary_ids).map(Some);
    }
    match next_due.due_ms {
        Some(due_ms) if next_due.has_work_today => series.schedule_at(due_ms),
        Some(due_ms) => {
            series.schedule_at(due_ms);
            series.mark_idle_until_due();
        }
        None => {}
    }
    Ok(None)
}

/// A request that is still in flight when the lease is acquired belongs to an attempt that stopped. It may have
/// reached SUNAT.
fn recover_unanswered_request(series: &mut Transaction, handler: &InvoiceSubmissionHandler) {
    let cause = finding!(
        "owner_lost",
        "",
        "the process that was sending the document stopped before the response",
        "el proceso que enviaba el comprobante se detuvo antes de la respuesta",
    );
    if let Some(id) = series.state.in_flight_document.take() {
        series.append_event(Event::Unanswered, Some(cause.to_string()), None);
        reconciliation::mark_unknown(series, handler, id, &cause);
    }
    if series.state.summary.as_mut().is_some_and(|summary| std::mem::take(&mut summary.is_in_flight)) {
        series.append_event(Event::Unanswered, Some(cause.to_string()), None);
        summary::mark_summary_unknown(series);
    }
}

/// Returns the ids of the documents that are in no summary and have no retry delay, earliest deadline first.
fn list_due_documents(series: &Transaction, timing: &Timing, next_due: &mut NextDueTime) -> Vec<Hash> {
    let members: HashSet<_> =
        series.state.summary.iter().flat_map(|summary| &summary.members).map(|(id, _)| id).collect();
    let mut queue = series.list_queued();
    queue.sort_by_key(|row| (row.deadline_ms, row.voucher_number));
    let mut ids: Vec<_> = queue.into_iter().map(|row| row.document_hash).collect();
    ids.retain(|&id| match series.state.retry_states.get(&id) {
        _ if members.contains(&id) => false,
        Some(retry_state) if is_delayed(timing, retry_state.next_attempt_ms, series.now_ms()) => {
            next_due.add_active(retry_state.next_attempt_ms);
            false
        }
        _ => true,
    });
    ids
}

/// A delay above twice `backoff_max_ms` was set by a wrong clock, and is ignored.
fn is_delayed(timing: &Timing, until_ms: i64, now_ms: i64) -> bool {
    (1..=2 * timing.backoff_max_ms).contains(&(until_ms - now_ms))
}

/// Returns when document `id` may enter a summary, or `None` if it may now. No summary predates its documents.
fn find_summary_time_ms(series: &Transaction, handler: &InvoiceSubmissionHandler, id: Hash) -> Option<i64> {
    let (document, today) = (series.get_document(id), calendar::to_lima_datetime(handler.clock.now()).date());
    let day = document.voucher_date.unwrap_or(today);
    let is_urgent = document
        .queue_position
        .is_none_or(|position| position.get_arrival_index() <= series.state.flushed_arrivals)
        || series.state.retry_states.contains_key(&id);
    (day > today || day == today && !is_urgent).then(|| handler.choose_summary_time_ms(today))
}

/// Delays document `id` until its dependencies are accepted, and rejects it if one never will be. Returns
/// whether it must not be sent now.
fn hold_for_dependencies(
    series: &mut Transaction,
    handler: &InvoiceSubmissionHandler,
    id: Hash,
    next_due: &mut NextDueTime,
) -> DbResult<bool> {
    for (dependency, number) in series.load_dependencies(id)? {
        let (key, has_same_number) = (&dependency.document_key, dependency.voucher_number == Some(number));
        if has_same_number && dependency.state == State::Authorized {
            continue;
        }
        if !has_same_number || dependency.state == State::Rejected {
            if had_unknown_outcome(series, id) {
                // SUNAT may already hold the document, so its response decides.
                continue;
            }
            let cause = finding!(
                "original_lost",
                "",
                "the document refers to {key:?}, which was rejected or voided",
                "el comprobante se refiere a {key:?}, que fue rechazado o anulado",
            );
            series.append_event(Event::Judged, None, None);
            close_document(series, id, State::Rejected, vec![cause]);
            next_due.add_active(series.now_ms());
        } else if let Some(retry_state) = series.state.retry_states.get(&id) {
            let retry_ms = handler.calculate_retry_time_ms(series.now_ms(), retry_state.since_ms);
            if dependency.state.is_pending() {
                next_due.add_active(retry_ms)
            } else {
                next_due.add_idle(retry_ms)
            }
            series.queue.findings = vec![finding!(
                "held",
                "",
                "a note or a final invoice waits until {key:?} is accepted",
                "una nota o un comprobante final espera a que {key:?} sea aceptado"
            )];
        } else {
            defer_document(series, id);
            // The next attempt loads the documents that were behind this one.
            next_due.add_active(series.now_ms());
        }
        return Ok(true);
    }
    Ok(false)
}
