//! Accounts for the numbers by which the authority is ahead of the journal, one at a time.

use super::Transaction;
use super::authority::{AuthorizedVoucher, SequencePolicy};
use super::remote_vouchers::{remember_voucher, report_foreign_vouchers};
use super::state::SubmittedItem;
use super::transitions::{
    authorize_document, close_passed_batches, has_voucher, is_issued_offline, release_number, settle_document,
};
use crate::crypto::hash::Hash;
use crate::journal::RevisionRow;
use crate::model::document::State;
use crate::model::finding::finding;

/// Assigns the next voucher to its document, and advances past it. `fetched` are the vouchers that came with it.
pub(super) fn reconcile_voucher(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    voucher: &AuthorizedVoucher,
    fetched: &[AuthorizedVoucher],
) {
    let number = voucher.number;
    if number != series.state.get_next_number() {
        return;
    }
    let is_equal =
        |item: &&SubmittedItem| policy.matches_payload(voucher, &get_content(series, item).payload);
    let lacks_voucher = |item: &&SubmittedItem| !has_voucher(series.get_document(item.document));
    let accepts_number_and_date = |item: &&SubmittedItem| {
        let (content, row) = (get_content(series, item), series.get_document(item.document));
        content.given_number.is_none_or(|given| given == number)
            && (!is_issued_offline(row) || row.voucher_number == Some(number))
            && content.given_date.is_none_or(|given| given == voucher.date)
    };
    let sent_with_number =
        series.state.iter_unanswered().filter(|item| (item.number, item.date) == (number, voucher.date));
    let mut sources: Vec<_> = sent_with_number.filter(is_equal).collect();
    // A document whose caller gave its number or date fits the fewest other vouchers, so it has priority.
    sources.sort_by_key(|item| {
        let content = get_content(series, item);
        (
            matches_later_voucher(series, policy, item, fetched),
            content.given_number.is_none(),
            content.given_date.is_none(),
        )
    });
    let source = sources.first().map(|item| item.document);
    // A source that already has a voucher took it from an identical sale, which gets this one.
    let mut substitutes: Vec<_> =
        series.state.iter_unanswered().filter(|_| source.is_some()).filter(accepts_number_and_date).collect();
    substitutes.sort_by_key(|item| item.date != voucher.date);
    let recipient = sources.iter().copied().chain(substitutes).filter(lacks_voucher).find(is_equal).copied();

    advance_last_number(series, number);
    series.state.last_known_date = Some((number, voucher.date));
    match (recipient, source) {
        (Some(recipient), _) => {
            authorize_document(series, policy, recipient.document, recipient.revision, voucher)
        }
        (None, Some(source)) => report_duplicate(series, source, voucher),
        (None, None) => remember_voucher(series, policy, voucher),
    }
    close_passed_batches(series);
}

fn get_content<'a>(series: &'a Transaction, item: &SubmittedItem) -> &'a RevisionRow {
    series.get_revision(item.document, item.revision)
}

/// Whether a later voucher is this document in another revision, which an identical sale could not take.
fn matches_later_voucher(
    series: &Transaction,
    policy: &impl SequencePolicy,
    item: &SubmittedItem,
    fetched: &[AuthorizedVoucher],
) -> bool {
    let mut later_items = series.state.iter_unanswered().filter(|other| {
        other.document == item.document && other.revision != item.revision && other.number > item.number
    });
    later_items.any(|other| {
        let payload = &get_content(series, other).payload;
        fetched
            .iter()
            .any(|voucher| voucher.number == other.number && policy.matches_payload(voucher, payload))
    })
}

/// Skips the numbers up to `last_number`, which the authority does not show and no unanswered batch can have taken.
pub(super) fn skip_foreign_vouchers(series: &mut Transaction, last_number: i64) {
    report_foreign_vouchers(series, series.state.get_next_number(), last_number);
    advance_last_number(series, last_number);
}

/// Leaves to an operator the next number, which the authority has granted and does not return.
pub(super) fn skip_unchecked_number(series: &mut Transaction) {
    let number = series.state.get_next_number();
    let unchecked = finding!(
        "unchecked",
        "",
        "it may be voucher {number}, which the authority has granted but has not shown for an hour: look it up in the portal, then resolve it",
        "puede ser el comprobante {number}, que el organismo otorgó pero no muestra desde hace una hora: búsquelo en el portal y resuélvalo",
    );
    // Identical sales take one another's vouchers, so this one may belong to any of them.
    let get_payload = |item| &get_content(series, item).payload;
    let payloads: Vec<_> =
        series.state.iter_unanswered().filter(|item| item.number == number).map(get_payload).collect();
    let candidates = series.state.iter_unanswered().filter(|item| payloads.contains(&get_payload(item)));
    for id in candidates.map(|item| item.document).collect::<Vec<_>>() {
        if !has_voucher(series.get_document(id)) {
            settle_document(series, id, State::ManualReview, vec![unchecked.clone()]);
        }
    }
    advance_last_number(series, number);
    close_passed_batches(series);
}

/// Pending documents release the numbers up to `last_number`.
fn advance_last_number(series: &mut Transaction, last_number: i64) {
    series.state.last_number = Some(last_number);
    series.state.mismatch = None;
    let pending = series.iter_documents().filter(|row| row.state.is_pending());
    let passed = pending.filter(|row| row.voucher_number.is_some_and(|number| number <= last_number));
    for id in passed.map(|row| row.document_hash).collect::<Vec<_>>() {
        release_number(series, id);
    }
}

fn report_duplicate(series: &mut Transaction, id: Hash, voucher: &AuthorizedVoucher) {
    let (number, code) = (voucher.number, &voucher.authorization.code);
    let duplicate = finding!(
        "duplicate",
        "",
        "voucher {number} (authorization {code}) also equals what was sent for this sale: credit it if it is ours, then resolve this one",
        "el comprobante {number} (autorización {code}) también coincide con lo enviado por esta venta: anúlelo con una nota si es propio y resuelva este",
    );
    series.update_document(id, |row| {
        row.state = State::Conflict;
        row.findings.push(duplicate);
    });
}
