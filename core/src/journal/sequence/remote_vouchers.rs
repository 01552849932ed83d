//! Remembers the vouchers that the journal did not issue. Each holds back at most one sale that equals it.

use std::collections::HashMap;

use super::Transaction;
use super::authority::{AuthorizedVoucher, SequencePolicy};
use super::transitions::{authorize_document, is_issued_offline, settle_document};
use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::journal::recording::import::is_imported;
use crate::journal::{DbResult, DocumentRow, RevisionRow, Series};
use crate::model::document::{Event, State};
use crate::model::finding::{Finding, finding};
use crate::model::options::Environment;
use crate::store::build_corruption_error;
use crate::store::repository::documents::find_holder;
use crate::store::repository::remote_vouchers::{MatchState, RemoteVoucherRow, list_available};

const MATCH_CODE: &str = "voucher_exists";
const FOREIGN_CODE: &str = "foreign_vouchers";

/// The sales that a remote voucher is compared with.
#[derive(Clone, Copy)]
pub(super) struct MatchScope<'a> {
    pub environment: Environment,
    pub issuer: &'a str,
    pub series: &'a Series,
    /// A sale of any series may have been issued offline.
    pub is_offline: bool,
}

impl MatchScope<'_> {
    pub fn build_row(
        self,
        policy: &impl SequencePolicy,
        voucher: &AuthorizedVoucher,
        seen_ms: i64,
    ) -> RemoteVoucherRow {
        RemoteVoucherRow {
            fiscal_id: self.series.get_fiscal_id(voucher.number),
            match_hash: self.hash_match_key(&policy.build_match_key(&voucher.payload)),
            series: self.series.name.clone(),
            state: MatchState::Available,
            document_hash: None,
            voucher: to_json(voucher),
            seen_ms,
            version: 1,
        }
    }

    fn hash_match_key(self, match_key: &str) -> Hash {
        let name = if self.is_offline { "" } else { &self.series.name };
        let voucher_type = self.series.voucher_type.to_string();
        Hash::from_parts(&[self.environment.as_str(), self.issuer, name, &voucher_type, match_key])
    }
}

fn get_scope<'a>(series: &'a Transaction, is_offline: bool) -> MatchScope<'a> {
    let row = &series.series_row;
    MatchScope { environment: row.environment, issuer: &row.issuer, series: &series.identity, is_offline }
}

/// Stores a voucher that no request of this journal accounts for.
pub(super) fn remember_voucher(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    voucher: &AuthorizedVoucher,
) {
    let is_offline = policy.is_offline_service(&series.queue.service);
    let row = get_scope(series, is_offline).build_row(policy, voucher, series.now_ms());
    series.remote_voucher_changes.added.push(row);
    series.state.has_remote_vouchers = true;
    // After a restore, an offline voucher may belong to a pending document.
    if !is_offline || series.runtime.restored_ms.is_none() {
        report_foreign_vouchers(series, voucher.number, voucher.number);
    }
}

/// Adds these numbers to the warning that the next authorized document carries.
pub(super) fn report_foreign_vouchers(series: &mut Transaction, first: i64, last: i64) {
    let state = &mut series.state;
    let continued = state.foreign_numbers.filter(|(_, previous_last)| previous_last + 1 == first);
    let first = match continued {
        Some((earliest, _)) if state.notices.pop_if(|notice| notice.code == FOREIGN_CODE).is_some() => {
            earliest
        }
        _ => first,
    };
    let numbers = if first == last { first.to_string() } else { format!("{first}-{last}") };
    let foreign = finding!(
        FOREIGN_CODE,
        "",
        "this journal did not issue {numbers} of the series: another system shares it, or the journal was restored from a backup",
        "este diario no emitió {numbers} de la serie: otro sistema la comparte, o el diario se restauró de una copia",
    );
    state.foreign_numbers = Some((first, last));
    state.notices.push(foreign.into_warning());
}

/// Takes the loaded documents that the authority may already have out of the queue.
pub(super) fn screen_queue(series: &mut Transaction, policy: &impl SequencePolicy) -> DbResult<()> {
    if policy.is_offline_service(&series.queue.service) {
        return adopt_reported_vouchers(series, policy);
    }
    for (id, stored) in find_matches(series, policy)? {
        let mut held =
            RemoteVoucherRow { state: MatchState::Held, document_hash: Some(id), ..stored.clone() };
        series.db.compare_and_swap(&stored, &mut held)?;
        series.append_event(Event::Judged, None, None);
        let finding = build_match_finding(&stored.series, &decode_voucher(&stored)?);
        settle_document(series, id, State::ManualReview, vec![finding]);
    }
    Ok(())
}

/// Whether a loaded document of the queue equals an available voucher.
pub(super) fn has_match(series: &mut Transaction, policy: &impl SequencePolicy) -> DbResult<bool> {
    Ok(!find_matches(series, policy)?.is_empty())
}

/// Whether the loaded document may be issued offline: the authority is not known or suspected to have it.
pub(crate) fn may_issue_offline(series: &mut Transaction, policy: &impl SequencePolicy) -> DbResult<bool> {
    let has_unknown_vouchers = series.state.is_behind() && series.state.unanswered_batches.is_empty();
    Ok(!has_unknown_vouchers && !series.is_unverified() && !has_match(series, policy)?)
}

/// Pairs the loaded documents of the queue with equal vouchers, each voucher at most once.
fn find_matches(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
) -> DbResult<Vec<(Hash, RemoteVoucherRow)>> {
    let state = &series.state;
    if !state.has_remote_vouchers && series.runtime.restored_ms.is_none() {
        return Ok(Vec::new());
    }
    // A document in doubt is first looked for under the number that it was sent with.
    let is_current = state.remote_last_number.is_some() && !state.is_behind() && state.in_flight.is_none();
    let mut sales = Vec::new();
    for row in series.list_queued() {
        if !is_issued_offline(row) && (row.voucher_number.is_none() || is_current) {
            let content = series.get_current_revision(row.document_hash).clone();
            let match_key = policy.build_match_key(&content.payload);
            let hashes =
                [false, true].map(|is_offline| get_scope(series, is_offline).hash_match_key(&match_key));
            sales.push((row.document_hash, content, hashes));
        }
    }
    // A sale whose caller gave its number or date fits the fewest vouchers, so it has priority.
    sales.sort_by_key(|(_, content, _)| (content.given_number.is_none(), content.given_date.is_none()));
    let mut hashes: Vec<_> = sales.iter().flat_map(|(_, _, hashes)| *hashes).collect();
    hashes.sort_unstable();
    hashes.dedup();
    let mut candidates = HashMap::<_, Vec<_>>::new();
    for row in list_available(series.db, &hashes)? {
        candidates.entry(row.match_hash).or_default().push(row);
    }

    let mut matches = Vec::new();
    for (id, content, hashes) in sales {
        for hash in hashes {
            if let Some(row) =
                take_equal_voucher(series, policy, &content, candidates.entry(hash).or_default())?
            {
                matches.push((id, row));
                break;
            }
        }
    }
    Ok(matches)
}

/// Removes the first of `candidates` that equals `content`. One that a sale has taken since is closed.
fn take_equal_voucher(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    content: &RevisionRow,
    candidates: &mut Vec<RemoteVoucherRow>,
) -> DbResult<Option<RemoteVoucherRow>> {
    let mut index = 0;
    while index < candidates.len() {
        if !is_equal(policy, &decode_voucher(&candidates[index])?, content) {
            index += 1;
            continue;
        }
        let row = candidates.remove(index);
        if find_holder(series.db, row.fiscal_id)?.is_none_or(|holder| is_imported(&holder)) {
            return Ok(Some(row));
        }
        series
            .db
            .compare_and_swap(&row, &mut RemoteVoucherRow { state: MatchState::Closed, ..row.clone() })?;
    }
    Ok(None)
}

fn is_equal(policy: &impl SequencePolicy, voucher: &AuthorizedVoucher, content: &RevisionRow) -> bool {
    content.given_number.is_none_or(|number| number == voucher.number)
        && content.given_date.is_none_or(|date| date == voucher.date)
        && policy.matches_payload(voucher, &content.payload)
}

/// Authorizes the offline documents that were reported after the backup. Each has its number, so none is held.
fn adopt_reported_vouchers(series: &mut Transaction, policy: &impl SequencePolicy) -> DbResult<()> {
    if series.runtime.restored_ms.is_none() {
        return Ok(());
    }
    let next_number = series.state.get_next_number();
    let queued = series.list_queued().into_iter();
    let numbered = queued.filter_map(|row| Some((row.document_hash, row.revision, row.voucher_number?)));
    for (id, revision, number) in numbered.filter(|(.., number)| *number < next_number).collect::<Vec<_>>() {
        let Some(row) = series.db.get(&series.identity.get_fiscal_id(number))? else { continue };
        let voucher = decode_voucher(&row)?;
        if is_equal(policy, &voucher, series.get_current_revision(id)) {
            series.append_event(Event::Queried, None, None);
            authorize_document(series, policy, id, revision, &voucher);
        }
    }
    Ok(())
}

/// Whether a remote voucher holds the document back.
pub(super) fn is_held(row: &DocumentRow) -> bool {
    row.state == State::ManualReview && row.findings.iter().any(|finding| finding.code == MATCH_CODE)
}

/// Gives the voucher that holds back the document `id`, if there is one, its next `state`.
pub(super) fn end_hold(series: &mut Transaction, id: Hash, state: MatchState) {
    if is_held(series.get_document(id)) {
        series.remote_voucher_changes.unheld.push((id, state));
    }
}

pub(super) fn decode_voucher(row: &RemoteVoucherRow) -> DbResult<AuthorizedVoucher> {
    serde_json::from_str(&row.voucher)
        .map_err(|error| build_corruption_error::<RemoteVoucherRow>(row.fiscal_id, &error.to_string()))
}

fn build_match_finding(series: &str, voucher: &AuthorizedVoucher) -> Finding {
    let AuthorizedVoucher { number, date, .. } = voucher;
    finding!(
        MATCH_CODE,
        "",
        "voucher {series}-{number} of {date} equals this sale and no key has it, so the sale was not sent: adopt the match if it is this sale's, or release it",
        "el comprobante {series}-{number} del {date} coincide con esta venta y ninguna clave lo tiene, por lo que no se envió: adopte la coincidencia si es de esta venta, o libérela",
    )
}
