//! Applies the authority's responses.

use super::Transaction;
use super::authority::{
    Authorization, AuthorizedVoucher, BatchResult, NumberedDocument, Rejection, SequencePolicy,
};
use super::dating::apply_redating;
use super::reconciliation::{reconcile_voucher, skip_foreign_vouchers, skip_unchecked_number};
use super::state::{RECONCILIATION_TIMEOUT_MS, SequenceMismatch, SubmittedItem};
use super::transitions::{
    authorize_document, close_passed_batches, list_submitting, mark_unknown, reject_or_defer, release_number,
};
use crate::journal::{DbResult, LeaseStatus, RequestError, RequestErrorKind, Response};
use crate::model::document::{Event, State};
use crate::model::finding::finding;

/// Consecutive failures that are retried without backoff when the query shows no new voucher.
const MAX_IMMEDIATE_RESENDS: i64 = 1;
/// The same when it does.
const MAX_IMMEDIATE_RENUMBERINGS: i64 = 5;

pub(super) enum SequenceResponse {
    /// The last number, and that voucher if it was requested too.
    LastNumber(Result<(Response<i64>, Option<AuthorizedVoucher>), RequestError>),
    Lookups(Vec<Response<AuthorizedVoucher>>, LookupEnd),
    Submission(Result<Response<BatchResult>, RequestError>, Vec<NumberedDocument>),
    /// The document's payload for its new date.
    Redating(Result<Response<String>, RequestError>, NumberedDocument),
}

/// What ended a run of lookups.
pub(super) enum LookupEnd {
    Complete,
    NotFound { number: i64, reply: String },
    Failed(RequestError),
}

impl SequenceResponse {
    pub fn is_granted_whole(&self) -> bool {
        matches!(self, Self::Submission(Ok(response), batch) if response.value.granted.len() == batch.len())
    }

    pub fn get_error(&self) -> Option<&RequestError> {
        match self {
            Self::LastNumber(Err(error))
            | Self::Lookups(_, LookupEnd::Failed(error))
            | Self::Redating(Err(error), _)
            | Self::Submission(Err(error), _) => Some(error),
            _ => None,
        }
    }
}

pub(super) fn apply_response(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    response: &SequenceResponse,
    lease: LeaseStatus,
) -> DbResult<()> {
    if lease == LeaseStatus::Lost {
        // The new owner has stored the batch as unanswered, so only authorizations still count.
        if let SequenceResponse::Submission(Ok(result), batch) = response {
            apply_late_result(series, policy, result, batch);
        }
        return Ok(());
    }
    match response {
        SequenceResponse::LastNumber(Ok((last, voucher))) => {
            apply_last_number(series, last, voucher.as_ref())
        }
        SequenceResponse::LastNumber(Err(error)) => apply_query_failure(series, error),
        SequenceResponse::Lookups(vouchers, end) => apply_lookups(series, policy, vouchers, end),
        SequenceResponse::Submission(result, batch) => apply_submission(series, policy, result, batch),
        SequenceResponse::Redating(result, document) => apply_redating(series, document, result)?,
    }
    // The remote number goes stale while the queue is delayed or idle, unless it leaves numbers to account for.
    let is_delayed = series.queue.due_ms > Some(series.now_ms());
    if !series.state.is_behind() && (is_delayed || matches!(response, SequenceResponse::Lookups(..))) {
        series.state.remote_last_number = None;
    }
    Ok(())
}

/// Applies the response to a batch that was granted whole and has another behind it, unless that is done.
pub(super) fn apply_granted_batch(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    response: &SequenceResponse,
    lease: LeaseStatus,
) {
    let SequenceResponse::Submission(Ok(result), batch) = response else { return };
    if lease == LeaseStatus::Lost {
        return apply_late_result(series, policy, result, batch);
    }
    if let Some(in_flight) =
        series.state.in_flight.as_mut().filter(|items| items[0].number == batch[0].number)
    {
        let items: Vec<_> = in_flight.drain(..batch.len()).collect();
        apply_batch_result(series, policy, result, &items, batch);
    }
}

fn apply_last_number(series: &mut Transaction, last: &Response<i64>, voucher: Option<&AuthorizedVoucher>) {
    series.append_event(Event::Queried, None, Some(last.reply.clone()));
    let state = &mut series.state;
    // `start_series` decides where a new series that has vouchers starts.
    state.last_number = state.last_number.or((last.value == 0).then_some(0));
    state.remote_last_number = Some(last.value);
    state.last_known_date = state.last_known_date.max(voucher.map(|voucher| (voucher.number, voucher.date)));
    let max_immediate = if state.is_behind() { MAX_IMMEDIATE_RENUMBERINGS } else { MAX_IMMEDIATE_RESENDS };
    let needs_lookups = state.is_behind() && !state.unanswered_batches.is_empty();
    if std::mem::take(&mut state.last_request_failed)
        && series.queue.failure_count > max_immediate
        && !needs_lookups
    {
        series.schedule_backoff();
    }
}

fn apply_query_failure(series: &mut Transaction, error: &RequestError) {
    series.append_failure(Event::Queried, error);
    series.schedule_retry(error);
    series.state.last_request_failed = false;
}

fn apply_lookups(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    vouchers: &[Response<AuthorizedVoucher>],
    end: &LookupEnd,
) {
    let fetched: Vec<_> = vouchers.iter().map(|response| response.value.clone()).collect();
    for Response { value: voucher, reply } in vouchers {
        series.append_event(Event::Queried, None, Some(reply.clone()));
        reconcile_voucher(series, policy, voucher, &fetched);
        series.reset_failures();
    }
    match end {
        LookupEnd::NotFound { number, reply } => apply_missing_voucher(series, *number, reply),
        LookupEnd::Failed(error) => apply_query_failure(series, error),
        LookupEnd::Complete => {}
    }
}

/// The authority has granted this number, so "no such voucher" means that its queries lag.
fn apply_missing_voucher(series: &mut Transaction, number: i64, reply: &str) {
    if number != series.state.get_next_number() {
        return;
    }
    series.append_event(Event::Queried, None, Some(reply.to_owned()));
    // Sales do not wait for a voucher that is not ours.
    let may_be_ours = series.state.iter_unanswered().next().is_some() || series.is_unverified();
    if !may_be_ours {
        return skip_foreign_vouchers(series, series.state.remote_last_number.unwrap_or(number).max(number));
    }
    let (now_ms, state) = (series.now_ms(), &mut series.state);
    // The numbers that were granted when the lag began share one timeout; a later one gets its own.
    state.lookup_lag.take_if(|(last_granted, _)| *last_granted < number);
    let (_, since_ms) = *state.lookup_lag.get_or_insert((state.remote_last_number.unwrap_or(number), now_ms));
    if now_ms - since_ms >= RECONCILIATION_TIMEOUT_MS {
        return skip_unchecked_number(series);
    }
    series.record_failure(vec![finding!(
        "lagging",
        "",
        "the authority has granted number {number} and does not show it yet; the query is being repeated",
        "el organismo otorgó el número {number} y todavía no lo muestra; se sigue consultando",
    )]);
    series.schedule_backoff();
}

fn apply_submission(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    result: &Result<Response<BatchResult>, RequestError>,
    batch: &[NumberedDocument],
) {
    let mut items = series.state.in_flight.take().expect("the lease holder has committed its batch");
    let pipelined = items.split_off(batch.len());
    series.append_event(Event::NotSent, None, None);
    list_submitting(series, &pipelined).into_iter().for_each(|id| release_number(series, id));
    match result {
        Ok(result) => apply_batch_result(series, policy, result, &items, batch),
        Err(error) if error.kind == RequestErrorKind::Unanswered => {
            series.append_failure(Event::Unanswered, error);
            mark_unknown(series, items);
            series.state.last_request_failed = true;
        }
        Err(error) => apply_unsent_batch(series, error, &items),
    }
    close_passed_batches(series);
}

fn apply_batch_result(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    response: &Response<BatchResult>,
    items: &[SubmittedItem],
    batch: &[NumberedDocument],
) {
    let BatchResult { granted, rejection } = &response.value;
    series.append_event(Event::Answered, None, Some(response.reply.clone()));
    for ((item, document), authorization) in items.iter().zip(batch).zip(granted) {
        authorize_document(
            series,
            policy,
            item.document,
            item.revision,
            &build_voucher(document, authorization),
        );
        series.state.last_number = Some(item.number);
        series.state.last_known_date = Some((item.number, item.date));
    }
    if !granted.is_empty() {
        // This batch took the number at which every unanswered one starts.
        series.state.unanswered_batches.clear();
        series.state.verified_restore = series.runtime.restored_ms;
        series.state.mismatch = None;
        series.reset_failures();
    }
    match rejection {
        Some(Rejection::Content { indexes, findings }) => {
            for id in list_submitting(series, &items[indexes.clone()]) {
                reject_or_defer(series, id, findings.clone());
            }
            series.state.mismatch = None;
            series.reset_failures();
        }
        Some(Rejection::OutOfSequence { findings }) => {
            let (item, now_ms) = (items[granted.len()], series.now_ms());
            let earlier = series.state.mismatch.take().filter(|mismatch| mismatch.item == item);
            let (since_ms, attempt_count) =
                earlier.map_or((now_ms, 1), |earlier| (earlier.since_ms, earlier.attempt_count + 1));
            series.state.mismatch =
                Some(SequenceMismatch { item, since_ms, attempt_count, last_attempt_ms: now_ms });
            series.state.last_request_failed = true;
            series.record_failure(findings.clone());
        }
        None => {}
    }
    list_submitting(series, items).into_iter().for_each(|id| release_number(series, id));
}

fn apply_late_result(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    response: &Response<BatchResult>,
    batch: &[NumberedDocument],
) {
    let granted = batch.iter().zip(&response.value.granted);
    let vouchers: Vec<_> =
        granted.map(|(document, authorization)| build_voucher(document, authorization)).collect();
    if vouchers.iter().any(|voucher| voucher.number == series.state.get_next_number()) {
        series.append_event(Event::Answered, None, Some(response.reply.clone()));
        vouchers.iter().for_each(|voucher| reconcile_voucher(series, policy, voucher, &vouchers));
    }
}

/// The request had no effect, so each document returns to its previous state: in doubt, or queued.
fn apply_unsent_batch(series: &mut Transaction, error: &RequestError, items: &[SubmittedItem]) {
    series.append_failure(Event::NotSent, error);
    series.schedule_retry(error);
    for item in items {
        if series.get_document(item.document).state != State::Submitting {
            continue;
        }
        if series.state.iter_unanswered().any(|earlier| earlier == item) {
            series.update_document(item.document, |row| row.state = State::Unknown);
        } else {
            release_number(series, item.document);
        }
    }
}

fn build_voucher(document: &NumberedDocument, authorization: &Authorization) -> AuthorizedVoucher {
    let NumberedDocument { number, date, content } = document;
    AuthorizedVoucher {
        number: *number,
        date: *date,
        payload: content.payload.clone(),
        authorization: authorization.clone(),
    }
}
