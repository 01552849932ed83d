//! Chooses the date of a queued document, and keeps its payload consistent with that date.

use jiff::civil::Date;

use super::Transaction;
use super::authority::{NumberedDocument, SequencePolicy};
use super::state::SubmittedItem;
use super::transitions::is_issued_offline;
use crate::crypto::hash::Hash;
use crate::journal::recording::references::build_dependency;
use crate::journal::{ClockStatus, DbResult, DocumentRow, RequestError, Response};
use crate::model::document::Event;
use crate::model::finding::{Finding, finding};
use crate::runtime::host::to_timestamp;
use crate::store::repository::dependencies::list_dependencies;
use crate::store::repository::revisions::load_revision;

pub(super) fn get_today(policy: &impl SequencePolicy) -> Date {
    policy.to_local_date(policy.get_clock().now())
}

/// Whether to ask for the authority's time before dating anything. A voucher of today already confirms the date.
pub(super) fn is_today_uncertain(series: &Transaction, policy: &impl SequencePolicy) -> bool {
    policy.get_clock().get_status() != ClockStatus::Verified
        && series.state.last_known_date.is_none_or(|(_, date)| date != get_today(policy))
        && !series.list_queued().is_empty()
}

/// The day of the sale, moved into the authority's window and never after `today`.
pub(super) fn choose_default_date(
    series: &Transaction,
    policy: &impl SequencePolicy,
    row: &DocumentRow,
    today: Date,
) -> Date {
    let corrected = policy.get_clock().find_late_correction(row.created_us / 1_000);
    let corrected = corrected.filter(|_| row.revision == 1).map(|instant| policy.to_local_date(instant));
    match corrected.or_else(|| get_queue_date(row)).filter(|date| *date < today) {
        Some(date) => {
            date.max(policy.get_earliest_date(&series.get_current_revision(row.document_hash).payload, today))
        }
        None => today,
    }
}

/// Moves each document whose default date has advanced, so that it overtakes no earlier one that is not loaded.
/// Returns whether it moved any. One whose payload depends on its date moves when it is redated.
pub(super) fn reorder_queue(series: &mut Transaction, policy: &impl SequencePolicy, today: Date) -> bool {
    let find_move = |row: &DocumentRow| {
        let content = series.get_current_revision(row.document_hash);
        let queue_date = get_queue_date(row).filter(|_| content.given_date.or(row.voucher_date).is_none())?;
        let date = choose_default_date(series, policy, row, today);
        (date > queue_date && !policy.depends_on_date(&content.payload)).then_some((row.document_hash, date))
    };
    let moves: Vec<_> = series.list_queued().into_iter().filter_map(find_move).collect();
    moves.iter().for_each(|&(id, date)| series.move_document(id, date));
    !moves.is_empty()
}

/// Refuses a given `date` that passed validation only because the recording process's clock was ahead.
pub(super) fn check_future_date(
    policy: &impl SequencePolicy,
    row: &DocumentRow,
    date: Date,
    today: Date,
) -> Option<Finding> {
    let is_misdated = date > today
        && date <= policy.to_local_date(to_timestamp(row.created_us / 1_000))
        && !is_issued_offline(row)
        && policy.get_clock().get_status() == ClockStatus::Verified;
    is_misdated.then(|| {
        finding!(
            "future_date",
            "date",
            "date {date} is after the authority's date, {today}: the clock was ahead when the sale was recorded",
            "date {date} es posterior a la fecha del organismo, {today}: el reloj adelantaba al registrar la venta",
        )
    })
}

/// Whether `item` has a payload that was built for another date, and that the authority would reject.
pub(super) fn needs_redating(
    series: &Transaction,
    policy: &impl SequencePolicy,
    item: &SubmittedItem,
) -> bool {
    let content = series.get_current_revision(item.document);
    content.given_date.is_none()
        && get_queue_date(series.get_document(item.document)) != Some(item.date)
        && policy.depends_on_date(&content.payload)
}

/// Moves a document to its new date, in a new revision if `result` has a different payload.
pub(super) fn apply_redating(
    series: &mut Transaction,
    document: &NumberedDocument,
    result: &Result<Response<String>, RequestError>,
) -> DbResult<()> {
    let NumberedDocument { date, content, .. } = document;
    let Response { value: payload, reply } = match result {
        Ok(response) => response,
        Err(error) => {
            series.append_failure(Event::Queried, error);
            series.schedule_retry(error);
            return Ok(());
        }
    };
    let row = series.load_document(content.revision_id.document_hash)?;
    // An operator may have withdrawn or revised it during the request.
    if !row.state.is_pending() || row.get_revision_id() != content.revision_id {
        return Ok(());
    }
    let id = row.document_hash;
    let why = format!("its date is now {date}, so it takes that date's exchange rate");
    series.append_event(Event::Judged, Some(why), Some(reply.clone()));
    let revision =
        if *payload == content.payload { row.revision } else { add_revision(series, id, payload)? };
    series.update_document(id, |row| {
        (row.revision, row.revision_count) = (revision, row.revision_count.max(revision));
    });
    series.move_document(id, *date);
    Ok(())
}

/// Stores a copy of the current revision with `payload`, and returns its number.
fn add_revision(series: &mut Transaction, id: Hash, payload: &str) -> DbResult<i32> {
    let current = series.get_document(id).clone();
    let revised = DocumentRow { revision: current.revision_count + 1, ..current.clone() };
    let mut content = load_revision(series.db, current.get_revision_id())?;
    (content.revision_id, content.payload) = (revised.get_revision_id(), payload.to_owned());
    content.payload_hash = content.calculate_hash();
    series.db.insert(&content)?;
    series.insert_revision(content);
    for row in list_dependencies(series.db, &id)?.into_iter().filter(|row| row.revision == current.revision) {
        series.db.insert(&build_dependency(&revised, row.target_hash, row.target_number, row.kind))?;
    }
    Ok(revised.revision)
}

fn get_queue_date(row: &DocumentRow) -> Option<Date> {
    row.queue_position?.get_date()
}
