//! Chooses a series' next request.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::Transaction;
use super::authority::{NumberedDocument, SequencePolicy};
use super::dating::{
    check_future_date, choose_default_date, get_today, is_today_uncertain, needs_redating, reorder_queue,
};
use super::state::{RECONCILIATION_TIMEOUT_MS, SubmittedBatch, SubmittedItem};
use super::transitions::{
    close_passed_batches, is_issued_offline, mark_unknown, reject_or_defer, release_number, settle_document,
};
use crate::crypto::hash::Hash;
use crate::journal::DocumentRow;
use crate::model::document::{Event, State};
use crate::model::finding::{Finding, finding};

/// Limits the results that a crash can lose.
const MAX_LOOKUPS_PER_ATTEMPT: i64 = 50;
/// After this many unexplained sequence errors, a document is resent only once per `MISMATCH_RETRY_MS`.
const MAX_IMMEDIATE_MISMATCHES: i64 = 2;
const MISMATCH_RETRY_MS: i64 = 300_000;

#[derive(Debug)]
pub(super) enum SequenceRequest {
    /// Also fetches that voucher's date if the last number is `undated_number`.
    QueryLastNumber {
        undated_number: Option<i64>,
    },
    /// Fetches these vouchers, in order.
    LookUp(RangeInclusive<i64>),
    /// Fetches what the document's payload needs for this date.
    Redate(NumberedDocument),
    Submit(Vec<NumberedDocument>),
}

pub(super) fn plan_request(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
) -> Option<SequenceRequest> {
    if let Some(batch) = series.state.in_flight.take() {
        series.append_event(Event::Unanswered, Some("the sending process lost its lease".to_owned()), None);
        mark_unknown(series, batch);
        series.state.remote_last_number = None;
    }
    series.append_event(Event::Judged, None, None);
    close_passed_batches(series);
    series.state.apply_imported_number();

    if let Some(remote_last) = series.state.remote_last_number.filter(|_| series.state.is_behind()) {
        let first = series.state.get_next_number();
        return Some(SequenceRequest::LookUp(first..=remote_last.min(first + MAX_LOOKUPS_PER_ATTEMPT - 1)));
    }
    let state = &series.state;
    let is_number_uncertain =
        state.last_number.is_none() || state.mismatch.is_some() || series.is_unverified();
    let was_queried = state.remote_last_number.is_some();
    let has_unanswered = !state.unanswered_batches.is_empty();
    if !was_queried && (has_unanswered || is_number_uncertain && !series.list_queued().is_empty()) {
        return Some(plan_query(series));
    }
    if is_today_uncertain(series, policy) {
        return Some(plan_query(series));
    }
    let today = get_today(policy);
    if reorder_queue(series, policy, today) {
        return None;
    }

    // A query's result is used once.
    series.state.remote_last_number = None;
    let mut batch = build_resend(series, policy, today);
    if batch.is_empty() {
        batch = build_new_batch(series, policy, today, was_queried);
        match batch.iter().position(|item| needs_redating(series, policy, item)) {
            Some(0) => return to_numbered_documents(series, &batch[..1]).pop().map(SequenceRequest::Redate),
            Some(index) => batch.truncate(index),
            None => {}
        }
    }
    if batch.is_empty() {
        return delay_or_query(series, policy, today, was_queried);
    }
    if delay_mismatched_item(series, policy, batch[0]) {
        return None;
    }
    Some(plan_submission(series, batch))
}

/// The full batch that follows the one in flight, which ends at `last_number`. None while anything is in doubt.
pub(super) fn plan_next_batch(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    last_number: i64,
) -> Option<SequenceRequest> {
    let in_flight = series.state.in_flight.as_ref().filter(|_| series.state.unanswered_batches.is_empty())?;
    let last_item = in_flight.last().filter(|_| series.state.last_imported_number <= Some(last_number))?;
    if last_item.number > last_number {
        // A commit with an unknown outcome has stored it.
        let items = &in_flight[in_flight.len() - series.batch_limit..];
        return Some(SequenceRequest::Submit(to_numbered_documents(series, items)));
    }
    let today = get_today(policy);
    let (batch, rejected) = build_batch(series, policy, today, (last_number + 1, last_item.date), false);
    let is_ready = rejected.is_empty() && !batch.iter().any(|item| needs_redating(series, policy, item));
    (batch.len() == series.batch_limit && is_ready).then(|| plan_submission(series, batch))
}

fn plan_query(series: &mut Transaction) -> SequenceRequest {
    series.append_event(Event::Queried, None, None);
    let unknown = series.iter_documents().filter(|row| row.state == State::Unknown);
    for id in unknown.map(|row| row.document_hash).collect::<Vec<_>>() {
        series.update_document(id, |row| row.state = State::Reconciling);
    }
    let state = &series.state;
    let is_undated =
        |last: &i64| *last > 0 && state.last_known_date.is_none_or(|(number, _)| number != *last);
    let undated_number = state.last_number.filter(is_undated).filter(|_| state.mismatch.is_some());
    SequenceRequest::QueryLastNumber { undated_number }
}

fn plan_submission(series: &mut Transaction, batch: SubmittedBatch) -> SequenceRequest {
    series.append_event(Event::Sent, None, None);
    for &SubmittedItem { document, number, date, .. } in &batch {
        series.update_document(document, |row| {
            (row.state, row.voucher_number, row.voucher_date) = (State::Submitting, Some(number), Some(date));
        });
    }
    let documents = to_numbered_documents(series, &batch);
    series.state.in_flight.get_or_insert_default().extend(batch);
    SequenceRequest::Submit(documents)
}

/// The documents in doubt, as they were sent. One that no longer follows the last number is renumbered later.
fn build_resend(series: &mut Transaction, policy: &impl SequencePolicy, today: Date) -> SubmittedBatch {
    let pending = series.iter_documents().filter(|row| row.state.is_pending() && !is_issued_offline(row));
    let to_item = |row: &DocumentRow| {
        let (document, revision) = (row.document_hash, row.revision);
        Some(SubmittedItem { document, revision, number: row.voucher_number?, date: row.voucher_date? })
    };
    let mut in_doubt: Vec<_> = pending.filter_map(to_item).collect();
    in_doubt.sort_by_key(|item| item.number);

    let mut batch = SubmittedBatch::new();
    for item @ SubmittedItem { document: id, date, .. } in in_doubt {
        let is_next = item.number == series.state.get_next_number() + batch.len() as i64
            && batch.len() < series.batch_limit;
        if date < policy.get_earliest_date(&series.get_current_revision(id).payload, today) {
            let expired = finding!(
                "expired_in_doubt",
                "date",
                "it was sent dated {date} and never answered; the authority does not show it, and no longer accepts that date",
                "se envió con fecha {date} y nunca hubo respuesta; el organismo no lo muestra y ya no acepta esa fecha",
            );
            settle_document(series, id, State::ManualReview, vec![expired]);
        } else if is_next && series.get_document(id).queue_hash == series.queue.queue_hash {
            batch.push(item);
        } else {
            release_number(series, id);
        }
    }
    batch
}

/// Numbers and dates the queue, and rejects what the authority would.
fn build_new_batch(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    today: Date,
    was_queried: bool,
) -> SubmittedBatch {
    let min_date = series.state.last_known_date.map_or(Date::MIN, |(_, date)| date);
    let (batch, rejected) =
        build_batch(series, policy, today, (series.state.get_next_number(), min_date), was_queried);
    for (id, finding) in rejected {
        reject_or_defer(series, id, vec![finding]);
    }
    batch
}

/// The queue in order of date, from `next_number` and `min_date` on, and its documents that can never be sent.
fn build_batch(
    series: &Transaction,
    policy: &impl SequencePolicy,
    today: Date,
    (next_number, mut min_date): (i64, Date),
    was_queried: bool,
) -> (SubmittedBatch, Vec<(Hash, Finding)>) {
    let (mut unnumbered, mut reserved, mut rejected) = (Vec::new(), HashMap::<_, Vec<_>>::new(), Vec::new());
    for row in series.list_queued().into_iter().filter(|row| row.state != State::Submitting) {
        let (id, content) = (row.document_hash, series.get_current_revision(row.document_hash));
        let date = content.given_date.unwrap_or_else(|| choose_default_date(series, policy, row, today));
        if let Some(finding) = check_future_date(policy, row, date, today) {
            rejected.push((id, finding));
            continue;
        }
        let item = SubmittedItem { document: id, revision: row.revision, number: 0, date };
        let is_backdated = content.given_date.is_some_and(|date| date < min_date.max(today));
        let earliest = is_backdated.then(|| min_date.max(policy.get_earliest_date(&content.payload, today)));
        match (earliest.filter(|earliest| date < *earliest), get_fixed_number(series, row)) {
            (Some(earliest), _) => rejected.push((id, build_date_finding(policy, date, earliest))),
            (None, Some(number)) if number < next_number => {
                rejected.push((id, build_number_finding(policy, number, next_number)))
            }
            (None, Some(number)) => reserved.entry(number).or_default().push(item),
            (None, None) => unnumbered.push(item),
        }
    }

    unnumbered.sort_by_key(|item| item.date);
    let mut unnumbered = unnumbered.into_iter();
    let mut batch = SubmittedBatch::new();
    for number in (next_number..).take(series.batch_limit) {
        // A default date follows its predecessor's up to today. A document that cannot follow it stays queued,
        // and is checked once that date is granted.
        let follow_predecessor = |item: SubmittedItem| {
            let is_default = series.get_current_revision(item.document).given_date.is_none();
            let date = if is_default { item.date.max(min_date.min(today)) } else { item.date };
            (date >= min_date).then_some(SubmittedItem { date, ..item })
        };
        let owner = reserved.remove(&number).and_then(|items| items.into_iter().find_map(follow_predecessor));
        let Some(item) = owner.or_else(|| unnumbered.find_map(follow_predecessor)) else { break };
        min_date = item.date;
        batch.push(SubmittedItem { number, ..item });
    }
    // A higher number is wrong only if nothing leads up to it and the authority has just confirmed the last one.
    if batch.is_empty() && was_queried {
        for (number, items) in reserved {
            let ids = items
                .into_iter()
                .map(|item| item.document)
                .filter(|id| !is_issued_offline(series.get_document(*id)));
            rejected.extend(ids.map(|id| (id, build_number_finding(policy, number, next_number))));
        }
    }
    (batch, rejected)
}

/// The number that a queued document must have, if it cannot take the next one.
fn get_fixed_number(series: &Transaction, row: &DocumentRow) -> Option<i64> {
    let given_number = series.get_current_revision(row.document_hash).given_number;
    given_number.or(row.voucher_number.filter(|_| is_issued_offline(row)))
}

/// With nothing to send, any queued document has a number ahead of the next one, or waits for a later day.
fn delay_or_query(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    today: Date,
    was_queried: bool,
) -> Option<SequenceRequest> {
    series.state.mismatch = None;
    let (queued, next_number) = (series.list_queued(), series.state.get_next_number());
    if !was_queried && queued.iter().any(|row| get_fixed_number(series, row) > Some(next_number)) {
        return Some(plan_query(series));
    }
    if queued.iter().any(|row| is_issued_offline(row) && row.voucher_number > Some(next_number)) {
        series.record_failure(vec![finding!(
            "gap",
            "",
            "the authority accepts these in order, and number {next_number} is not reported: revise or resolve it",
            "el organismo los recibe en orden y el número {next_number} no está informado: revíselo o resuélvalo",
        )]);
        series.schedule_backoff();
        series.mark_idle_until_due();
    } else if let Some((_, day)) =
        series.state.last_known_date.filter(|(_, day)| *day > today && !queued.is_empty())
    {
        series.queue.findings = vec![finding!(
            policy.get_sequence_error_code(),
            "date",
            "the last voucher of the series is dated in the future, so the earliest valid day is {day}; it is sent then",
            "el último comprobante de la serie tiene fecha futura: el primer día válido es {day} y se enviará entonces",
        )];
        series.schedule_at(policy.get_clock().to_local_ms(policy.get_day_start(day).as_millisecond()));
    }
    None
}

/// Holds back an item that was refused as out of sequence although its number and date look right, and returns
/// whether it did. The authority's queries may lag, so it is retried slowly until the reconciliation timeout.
fn delay_mismatched_item(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    item: SubmittedItem,
) -> bool {
    let Some(mismatch) = series.state.mismatch.take().filter(|mismatch| mismatch.item == item) else {
        return false;
    };
    let SubmittedItem { number, date, .. } = item;
    let unexplained = vec![finding!(
        policy.get_sequence_error_code(),
        "",
        "number {number} dated {date} was refused as out of sequence, and the authority shows no later voucher: its queries lag, this machine's date is wrong, or it has lost vouchers that this journal holds, as a restarted sandbox does",
        "el número {number} con fecha {date} fue rechazado por correlatividad y el organismo no muestra un comprobante posterior: sus consultas están demoradas, la fecha de este equipo es incorrecta, o perdió comprobantes que este diario tiene, como un sandbox reiniciado",
    )];
    if series.now_ms() - mismatch.since_ms >= RECONCILIATION_TIMEOUT_MS {
        settle_document(series, item.document, State::ManualReview, unexplained);
        return true;
    }
    let is_delayed = mismatch.attempt_count >= MAX_IMMEDIATE_MISMATCHES
        && series.now_ms() - mismatch.last_attempt_ms < MISMATCH_RETRY_MS;
    series.state.mismatch = Some(mismatch);
    if is_delayed {
        series.record_failure(unexplained);
        series.schedule_backoff();
    }
    is_delayed
}

fn to_numbered_documents(series: &Transaction, items: &[SubmittedItem]) -> Vec<NumberedDocument> {
    let to_document = |&SubmittedItem { document, revision, number, date }| NumberedDocument {
        number,
        date,
        content: series.get_revision(document, revision).clone(),
    };
    items.iter().map(to_document).collect()
}

fn build_date_finding(policy: &impl SequencePolicy, date: Date, earliest: Date) -> Finding {
    finding!(
        policy.get_sequence_error_code(),
        "date",
        "{date} is before the last voucher's date or outside the authority's window; the earliest valid day is {earliest}",
        "{date} es anterior a la fecha del último comprobante o está fuera del plazo del organismo; el primer día válido es {earliest}",
    )
}

fn build_number_finding(policy: &impl SequencePolicy, number: i64, next_number: i64) -> Finding {
    finding!(
        policy.get_sequence_error_code(),
        "number",
        "{number} is not the next number of the series, which is {next_number}",
        "{number} no es el próximo número de la serie, que es {next_number}",
    )
}
