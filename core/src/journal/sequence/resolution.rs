//! An operator's decisions on a document that is submitted in sequence.

use super::authority::{Authority, Authorization, AuthorizedVoucher, SequencePolicy, Session};
use super::remote_vouchers::end_hold;
use super::transitions::{authorize_document, is_issued_offline, reject_or_defer, settle_document};
use super::{SequenceState, Transaction};
use crate::crypto::hash::Hash;
use crate::encoding::json::truncate_text;
use crate::journal::recording::import::supersede_imported;
use crate::journal::recording::revision::mark_unconfirmed;
use crate::journal::{
    DbResult, Decision, DocumentFamily, DocumentRow, FamilyJournal, Issuance, Series, SeriesState,
    SubmissionOrder, apply_decision, build_state_error, build_withdrawn_finding,
};
use crate::model::document::{Document, Resolution, State};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::store::repository::documents::find_holder;
use crate::store::repository::remote_vouchers::MatchState;
use crate::store::repository::revisions::load_revision;

/// Takes a document out of the queue, provided that no request can still authorize it.
pub(crate) fn withdraw_document<F: DocumentFamily<State = SequenceState>>(
    journal: &FamilyJournal<F>,
    key: &str,
    decision: &Decision,
) -> Result<Document> {
    apply_decision(journal, key, decision, |series, row| {
        let id = row.document_hash;
        // It was pending in the backup, and may have been sent since.
        let may_be_sent = row.was_in_doubt && series.is_unverified();
        if !row.state.is_pending()
            || series.state.has_unanswered_request(id)
            || is_issued_offline(row)
            || may_be_sent
        {
            return Err(build_state_error(row, "withdrawn", "retirar").into());
        }
        settle_document(series, id, State::Rejected, vec![build_withdrawn_finding(decision)]);
        Ok(())
    })
}

pub(crate) fn resolve_document<F: DocumentFamily<State = SequenceState>>(
    journal: &FamilyJournal<F>,
    authority: &impl Authority,
    key: &str,
    resolution: &Resolution,
    decision: &Decision,
) -> Result<Document> {
    decision.validate()?;
    let fetched = match resolution {
        Resolution::Adopt { number } => Some(fetch_voucher(journal, authority, key, *number)?),
        _ => None,
    };
    apply_decision(journal, key, decision, |series, row| {
        let id = row.document_hash;
        if *resolution == Resolution::Retry && row.is_corrupt() && !series.restore_document(id)? {
            return Ok(());
        }
        // After a restore from a backup, an unsent or rejected document may have a voucher too.
        let is_unsent = matches!(row.state, State::Prepared | State::Rejected)
            && !series.state.has_unanswered_request(id);
        let accepts_voucher = is_unsent || row.state == State::ManualReview;
        match (resolution, row.state, &fetched) {
            (Resolution::Keep, State::Conflict, _) => series.update_document(id, |row| {
                row.state = State::Authorized;
                row.findings = row.findings.drain(..).map(Finding::into_warning).collect();
            }),
            (Resolution::Withdraw, ..)
                if is_issued_offline(row) && row.voucher_number >= Some(series.state.get_next_number()) =>
            {
                let unreported = finding!(
                    "handed_over",
                    "key",
                    "the customer has the number of {key:?}, so it must be reported: revise it, and then credit it",
                    "el número de {key:?} fue entregado y debe informarse: revíselo y luego anúlelo con una nota",
                );
                return Err(Error::not_allowed(unreported).into());
            }
            // `rejected` would claim that the authority cannot hold it, which is not yet known.
            (Resolution::Withdraw, ..) if series.state.deferred_rejections.contains(&id) => {
                reject_or_defer(series, id, vec![build_withdrawn_finding(decision)]);
            }
            (Resolution::Withdraw, State::ManualReview, _) => {
                end_hold(series, id, MatchState::Closed);
                settle_document(series, id, State::Rejected, vec![build_withdrawn_finding(decision)]);
            }
            (Resolution::Retry, State::ManualReview, _) => retry_document(series, authority, row),
            // The document may have been revised into another series while the voucher was being fetched.
            (Resolution::Adopt { .. }, _, Some((identity, voucher)))
                if accepts_voucher && *identity == series.identity =>
            {
                let revision = find_matching_revision(series, authority, row, voucher)?;
                // With no unanswered batch, none of the numbers before it can be this journal's.
                if series.state.iter_unanswered().next().is_none() {
                    series.state.last_number = series.state.last_number.max(Some(voucher.number));
                }
                assign_voucher(series, authority, id, revision, voucher)?;
            }
            (Resolution::Declare { number, date, authorization_code, authorization_expires }, ..)
                if accepts_voucher =>
            {
                validate_authorization_code(authority, authorization_code)?;
                let (code, expires) = (authorization_code.clone(), *authorization_expires);
                let authorization = Authorization { code, expires, findings: Vec::new() };
                let payload = load_revision(series.db, row.get_revision_id())?.payload;
                let voucher = AuthorizedVoucher { number: *number, date: *date, payload, authorization };
                assign_voucher(series, authority, id, row.revision, &voucher)?;
            }
            _ => return Err(build_state_error(row, "resolved in that way", "resolver de ese modo").into()),
        }
        Ok(())
    })
}

pub(super) fn retry_document(series: &mut Transaction, policy: &impl SequencePolicy, row: &DocumentRow) {
    let id = row.document_hash;
    end_hold(series, id, MatchState::Closed);
    series.state.release_rejected(id);
    let order = if is_issued_offline(row) {
        SubmissionOrder::ByNumber
    } else {
        let date = policy.get_sale_date(&series.get_current_revision(id).payload, row.deadline_ms);
        SubmissionOrder::ByDate { date }
    };
    series.requeue_document(id, order, |_| {});
    if is_issued_offline(row) {
        let is_in_doubt = series.state.has_unanswered_request(id);
        series.update_document(id, |row| {
            if is_in_doubt { mark_unconfirmed(row) } else { row.issuance = Issuance::Final }
        });
    }
}

fn validate_authorization_code(policy: &impl SequencePolicy, code: &str) -> Result<()> {
    if policy.is_authorization_code(code) {
        return Ok(());
    }
    let code = truncate_text(code);
    Err(Error::invalid(finding!(
        "authorization_code",
        "authorization_code",
        "{code:?} does not have the format of an authorization code: check its digits",
        "{code:?} no tiene el formato de un código de autorización: revise sus dígitos",
    )))
}

fn fetch_voucher<F: DocumentFamily>(
    journal: &FamilyJournal<F>,
    authority: &impl Authority,
    key: &str,
    number: i64,
) -> Result<(Series, AuthorizedVoucher)> {
    let row = journal.load_document(key)?;
    let series = journal.sender.get_series(&row.series, row.voucher_type);
    match authority.authenticate()?.fetch_voucher(&series, number)?.value {
        Some(voucher) => Ok((series, voucher)),
        None => Err(Error::not_allowed(finding!(
            "voucher_missing",
            "number",
            "the authority shows no voucher {number} in this series",
            "el organismo no muestra el comprobante {number} en esta serie",
        ))),
    }
}

/// Loads the document's newest revision that equals the voucher, and returns its number.
fn find_matching_revision(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    row: &DocumentRow,
    voucher: &AuthorizedVoucher,
) -> DbResult<i32> {
    for revision in (1..=row.revision).rev() {
        let content = load_revision(series.db, row.get_child_id(revision))?;
        if content.queue_hash == row.queue_hash
            && content.given_date.is_none_or(|date| date == voucher.date)
            && policy.matches_payload(voucher, &content.payload)
        {
            series.insert_revision(content);
            return Ok(revision);
        }
    }
    let (key, number) = (&row.document_key, voucher.number);
    let different = finding!(
        "voucher_differs",
        "number",
        "the authority's voucher {number} is not equal to {key:?}",
        "el comprobante {number} del organismo no coincide con {key:?}",
    );
    Err(Error::not_allowed(different).into())
}

/// Authorizes a document with a voucher that is accounted for and that no other key holds.
pub(super) fn assign_voucher(
    series: &mut Transaction,
    policy: &impl SequencePolicy,
    id: Hash,
    revision: i32,
    voucher: &AuthorizedVoucher,
) -> DbResult<()> {
    let (number, mut row) = (voucher.number, series.get_document(id).clone());
    supersede_imported(series.db, series.runtime, &series.identity, number, &row)?;
    // The voucher replaces every other value that the checksum covers.
    if row.failed_checksum.take().is_some() {
        series.restore_redundant_values(&mut row, revision)?;
        series.update_document(id, |stored| *stored = row);
    }
    let finding = if !(1..series.state.get_next_number()).contains(&number) {
        finding!(
            "number_unchecked",
            "number",
            "the journal has not reached number {number}; let the worker run first",
            "el diario aún no llegó al número {number}; deje correr antes el worker",
        )
    } else if let Some(printed) = series.get_document(id).voucher_number.filter(|printed| *printed != number)
    {
        finding!(
            "handed_over",
            "number",
            "the customer has it as number {printed}, not {number}",
            "se entregó con el número {printed}, no {number}",
        )
    } else if find_holder(series.db, series.identity.get_fiscal_id(number))?
        .is_some_and(|holder| holder.document_hash != id)
    {
        finding!(
            "number_taken",
            "number",
            "voucher {number} belongs to another key",
            "el comprobante {number} pertenece a otra clave"
        )
    } else {
        authorize_document(series, policy, id, revision, voucher);
        return Ok(());
    };
    Err(Error::not_allowed(finding).into())
}
