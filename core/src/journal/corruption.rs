//! Sets a corrupt document aside under its key, so that the rest of its series continues, and restores it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{DbResult, DocumentRow, JournalRuntime, PendingWork, SeriesState, SeriesTransaction};
use crate::crypto::hash::Hash;
use crate::model::document::{Event, State};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::store::repository::history::list_transitions;
use crate::store::repository::revisions::load_revision;
use crate::store::repository::series::SeriesRow;
use crate::store::{Db, catch_corruption};

const CORRUPT_CODE: &str = "corrupt";

/// A document's last transition before it was set aside.
struct LastIntactState {
    state: State,
    revision: i32,
    findings: Vec<Finding>,
}

impl LastIntactState {
    fn load(db: &mut Db, row: &DocumentRow) -> DbResult<Self> {
        let last = list_transitions(db, row)?.into_iter().rfind(|step| !has_corrupt_finding(&step.findings));
        Ok(match last {
            Some(step) => Self { state: step.state, revision: step.revision, findings: step.findings },
            None => Self { state: State::Prepared, revision: 1, findings: Vec::new() },
        })
    }

    fn was_authorized(&self) -> bool {
        matches!(self.state, State::Authorized | State::Conflict)
    }
}

impl<S> SeriesTransaction<'_, '_, S> {
    /// Sets aside the loaded documents whose row is corrupt, and the unsettled ones among `with_corrupt_revision`.
    /// Returns those that are still corrupt.
    pub(super) fn set_aside_corrupt_documents(
        &mut self,
        with_corrupt_revision: HashSet<Hash>,
    ) -> DbResult<HashSet<Hash>> {
        let is_corrupt = |row: &&DocumentRow| {
            let is_unsettled = row.state.is_pending() || row.state == State::ManualReview;
            row.is_corrupt() || is_unsettled && with_corrupt_revision.contains(&row.document_hash)
        };
        let ids: Vec<_> = self.iter_documents().filter(is_corrupt).map(|row| row.document_hash).collect();
        ids.into_iter().try_for_each(|id| self.set_aside_document(id))?;
        Ok(self.iter_documents().filter(is_corrupt).map(|row| row.document_hash).collect())
    }

    /// Takes a corrupt document out of the queue, for manual review.
    pub(crate) fn set_aside_document(&mut self, id: Hash) -> DbResult<()> {
        let mut row = self.get_document(id).clone();
        if is_set_aside(&row) {
            return Ok(());
        }
        let last = LastIntactState::load(self.db, &row)?;
        let mut findings = vec![build_corrupt_finding(&row)];
        if last.state.is_pending() && last.state != State::Prepared {
            row.was_in_doubt = true;
            findings.push(build_in_doubt_finding());
        }
        // A document without a voucher has no values of its own, and must release a provisional number.
        if !row.is_issued() && row.qr.is_none() && !last.was_authorized() {
            if row.is_corrupt() {
                self.restore_redundant_values(&mut row, last.revision)?;
            }
            (row.voucher_number, row.voucher_date, row.failed_checksum) = (None, None, None);
            (row.authorization_code, row.authorization_expires) = (None, None);
        }
        (row.state, row.queue_position, row.findings) = (State::ManualReview, None, findings);
        self.append_event(Event::Judged, None, None);
        self.update_document(id, |stored| *stored = row);
        Ok(())
    }

    /// Rebuilds a corrupt row from the other tables, provided that the result matches its checksum. Returns whether
    /// the document was pending, in which case it stays in manual review for the caller to enqueue.
    pub(crate) fn restore_document(&mut self, id: Hash) -> DbResult<bool> {
        let mut row = self.get_document(id).clone();
        let last = LastIntactState::load(self.db, &row)?;
        self.restore_redundant_values(&mut row, last.revision)?;
        (row.state, row.findings) = (last.state, last.findings);
        if !row.matches_failed_checksum() {
            return Err(build_corrupt_error(&row).into());
        }
        row.failed_checksum = None;
        if last.state.is_pending() {
            row.state = State::ManualReview;
        }
        self.update_document(id, |stored| *stored = row);
        Ok(last.state.is_pending())
    }

    /// Fails if an operator's decision leaves a row corrupt, unless it withdraws one that was never authorized.
    pub(super) fn check_decision_on_corrupt_row(&mut self, id: Hash) -> DbResult<()> {
        let mut row = self.get_document(id).clone();
        if !row.is_corrupt() {
            return Ok(());
        }
        let last = LastIntactState::load(self.db, &row)?;
        if row.state != State::Rejected || last.was_authorized() {
            return Err(build_corrupt_error(&row).into());
        }
        let is_numbered = row.voucher_number.is_some();
        self.restore_redundant_values(&mut row, last.revision)?;
        if !is_numbered {
            (row.voucher_number, row.voucher_date) = (None, None);
        }
        self.update_document(id, |stored| *stored = DocumentRow { failed_checksum: None, ..row });
        Ok(())
    }

    /// Resets the columns that the series, the revision and the fiscal id also hold.
    pub(super) fn restore_redundant_values(&mut self, row: &mut DocumentRow, revision: i32) -> DbResult<()> {
        let SeriesRow { environment, issuer, series, voucher_type, .. } =
            self.db.require(&self.identity.hash)?;
        (row.environment, row.issuer, row.series, row.voucher_type) =
            (environment, issuer, series, voucher_type);
        (row.revision, row.voucher_number) = (revision, row.fiscal_id.map(|fiscal_id| fiscal_id.number));
        if let Ok(content) = catch_corruption(load_revision(self.db, row.get_revision_id()))? {
            (row.total, row.currency) = (content.total, content.currency);
            row.voucher_date = row.voucher_number.and(content.given_date.or(row.voucher_date));
        }
        Ok(())
    }
}

/// Any handler's state, which is stored back unchanged.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct OpaqueState(serde_json::Value);

impl SeriesState for OpaqueState {
    fn list_referenced_documents(&self) -> impl Iterator<Item = (Hash, i32)> {
        std::iter::empty()
    }

    /// Only the handler can tell, so its queue is dispatched once.
    fn get_pending_work(&self) -> PendingWork {
        PendingWork::Submit
    }
}

/// Sets aside a row that a query found corrupt, so that health shows it. A failure does not fail that query.
pub(super) fn report_if_corrupt(runtime: &JournalRuntime, row: &mut DocumentRow) {
    if !row.is_corrupt() || is_set_aside(row) {
        return;
    }
    let result = runtime.store.write_idempotent(|db| {
        let current = db.require(&row.document_hash)?;
        SeriesTransaction::<OpaqueState>::load_for_document(db, runtime, &current)?.save()?;
        db.require(&row.document_hash)
    });
    match result {
        Ok(updated) => *row = updated,
        Err(error) => tracing::warn!(key = row.document_key, "cannot set aside a corrupt document: {error}"),
    }
}

/// Fails if the row is corrupt, after setting it aside.
pub(super) fn check_integrity(runtime: &JournalRuntime, row: &DocumentRow) -> Result<()> {
    if !row.is_corrupt() {
        return Ok(());
    }
    report_if_corrupt(runtime, &mut row.clone());
    Err(build_corrupt_error(row))
}

/// Gives a corrupt row the state that it has once it is set aside, and removes what could pass for a voucher.
pub(super) fn mask_if_corrupt(mut row: DocumentRow) -> DocumentRow {
    if row.is_corrupt() {
        if !is_set_aside(&row) {
            (row.state, row.findings) = (State::ManualReview, vec![build_corrupt_finding(&row)]);
        }
        (row.authorization_code, row.authorization_expires, row.qr) = (None, None, None);
    }
    row
}

fn is_set_aside(row: &DocumentRow) -> bool {
    row.state == State::ManualReview && row.queue_position.is_none() && has_corrupt_finding(&row.findings)
}

fn has_corrupt_finding(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.code == CORRUPT_CODE)
}

pub(super) fn build_corrupt_error(row: &DocumentRow) -> Error {
    Error::storage(build_corrupt_finding(row))
}

fn build_corrupt_finding(row: &DocumentRow) -> Finding {
    let key = &row.document_key;
    if row.is_corrupt() {
        return finding!(
            CORRUPT_CODE,
            "key",
            "the row of {key:?} in talonario_documents is corrupt: resolve it with Retry, which restores what it can verify; if that fails, use Adopt or correct the row first",
            "la fila de {key:?} en talonario_documents está corrupta: resuélvala con Retry, que restaura lo que puede verificar; si falla, use Adopt o corrija antes la fila",
        );
    }
    finding!(
        CORRUPT_CODE,
        "key",
        "the stored content of {key:?} is corrupt: withdraw and revise it, or restore its rows and resolve it with Retry",
        "el contenido guardado de {key:?} está corrupto: retírelo y revíselo, o restaure sus filas y resuélvalo con Retry",
    )
}

fn build_in_doubt_finding() -> Finding {
    finding!(
        "corrupt_in_doubt",
        "",
        "it was sent and never answered, so the authority may hold it: check that before it is sent again",
        "se envió y no hubo respuesta, por lo que el organismo podría tenerlo: verifíquelo antes de reenviarlo",
    )
}
