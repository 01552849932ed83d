//! An operator's decision on all the sales that remote vouchers hold back.

use super::authority::{AuthorizedVoucher, SequencePolicy};
use super::remote_vouchers::{decode_voucher, end_hold, is_held};
use super::resolution::{assign_voucher, retry_document};
use super::{SequenceState, Transaction};
use crate::journal::query::reader::to_document;
use crate::journal::recording::import::supersede_imported;
use crate::journal::recording::revision::move_document;
use crate::journal::{
    DbResult, Decision, DocumentFamily, DocumentRow, Draft, FamilyJournal, RevisionRow, apply_decision,
};
use crate::model::document::{Document, Event};
use crate::model::error::{Error, Result};
use crate::store::repository::remote_vouchers::{MatchState, find_holding_voucher, list_held_documents};
use crate::store::repository::revisions::load_revision;

/// The family's sales that are held back, in recording order.
pub(crate) fn list_matches<F: DocumentFamily>(journal: &FamilyJournal<F>) -> Result<Vec<DocumentRow>> {
    let mut rows: Vec<DocumentRow> = journal.reader.read(|db| {
        let hashes = list_held_documents(db)?;
        db.get_all(&hashes)
    })?;
    rows.retain(|row| row.tenant_hash == journal.reader.tenant.hash && journal.owns(row) && is_held(row));
    rows.sort_by_key(|row| row.created_us);
    Ok(rows)
}

/// Queues a held sale again. Its voucher holds back no other.
pub(crate) fn release_match<F: DocumentFamily<State = SequenceState>>(
    journal: &FamilyJournal<F>,
    policy: &impl SequencePolicy,
    held: &DocumentRow,
    decision: &Decision,
) -> Result<Document> {
    apply_decision(journal, &held.document_key, decision, |series, row| {
        if is_held(row) {
            retry_document(series, policy, row);
        }
        Ok(())
    })
}

/// Gives a held sale its voucher. For one that was issued offline, `build_offline_draft` receives its series'
/// name. A sale that cannot take its voucher yet is returned as it is.
pub(crate) fn adopt_match<F: DocumentFamily<State = SequenceState>>(
    journal: &FamilyJournal<F>,
    policy: &impl SequencePolicy,
    held: &DocumentRow,
    decision: &Decision,
    build_offline_draft: impl Fn(&RevisionRow, &str, &AuthorizedVoucher) -> Result<Draft<F::Payload>>,
) -> Result<Document> {
    let runtime = journal.get_runtime();
    let adopt = |series: &mut Transaction, row: &DocumentRow| -> DbResult<DocumentRow> {
        let id = row.document_hash;
        let Some(remote) = find_holding_voucher(series.db, &id)?.filter(|_| is_held(row)) else {
            return Ok(row.clone());
        };
        let voucher = decode_voucher(&remote)?;
        series.append_event(Event::Resolved, Some(decision.why.to_owned()), None).who =
            Some(decision.who.to_owned());
        if remote.series != row.series {
            // It joins the offline series under that number, and is authorized when that series is reconciled.
            end_hold(series, id, MatchState::Closed);
            let content = load_revision(series.db, row.get_revision_id())?;
            let draft = build_offline_draft(&content, &remote.series, &voucher)?;
            supersede_imported(series.db, runtime, &draft.series, voucher.number, row)?;
            return move_document(series, row, &draft, content.caller_input);
        }
        assign_voucher(series, policy, id, row.revision, &voucher)?;
        series.save()?;
        Ok(series.get_document(id).clone())
    };
    let result = runtime.store.write_idempotent(|db| {
        let row = db.require(&held.document_hash)?;
        adopt(&mut Transaction::load_for_document(db, runtime, &row)?, &row)
    });
    runtime.get_tasks().work_signal.notify();
    match result {
        Err(Error::NotAllowed { findings } | Error::Invalid { findings }) => {
            let mut document = to_document(runtime, held.clone())?;
            document.findings.extend(findings);
            Ok(document)
        }
        result => to_document(runtime, result?),
    }
}
