//! A rejection keeps health critical until its waiting caller receives it, or it is revised or acknowledged.

use super::query::reader::{to_documents, validate_page_size};
use super::resolution::WITHDRAWN_CODE;
use super::{
    Decision, DocumentFamily, DocumentRow, FamilyJournal, JournalReader, JournalRuntime, apply_decision,
    build_state_error,
};
use crate::model::document::{Document, State};
use crate::model::error::Result;
use crate::store::repository::documents;

/// Whether a document that has just been settled is a rejection that no operator requested.
pub(super) fn needs_acknowledgement(row: &DocumentRow) -> bool {
    let is_withdrawn = row.findings.iter().any(|finding| finding.code == WITHDRAWN_CODE);
    row.state == State::Rejected && !is_withdrawn && !row.is_void_requested()
}

pub(crate) fn acknowledge_rejection<F: DocumentFamily>(
    journal: &FamilyJournal<F>,
    key: &str,
    decision: &Decision,
) -> Result<Document> {
    apply_decision(journal, key, decision, |series, row| {
        if row.state != State::Rejected {
            return Err(build_state_error(row, "acknowledged", "dar por visto").into());
        }
        series.update_document(row.document_hash, |row| row.is_unacknowledged = false);
        Ok(())
    })
}

/// Acknowledges the rejections that a waiting caller is about to receive. After an error they stay unacknowledged.
pub(super) fn acknowledge_returned(runtime: &JournalRuntime, returned: &[&DocumentRow]) {
    if returned.is_empty() {
        return;
    }
    let result = runtime.store.write_idempotent(|db| {
        for row in returned {
            let stored: DocumentRow = db.require(&row.document_hash)?;
            if stored.is_unacknowledged && stored.change_number == row.change_number {
                db.compare_and_swap(
                    &stored,
                    &mut DocumentRow { is_unacknowledged: false, ..stored.clone() },
                )?;
            }
        }
        Ok(())
    });
    if let Err(error) = result {
        tracing::warn!("a rejection that its caller received stays unacknowledged: {error}");
    }
}

pub(crate) fn list_unacknowledged(reader: &JournalReader, limit: i32) -> Result<Vec<Document>> {
    let limit = validate_page_size(limit)?;
    let rows = reader.read(|db| documents::list_unacknowledged(db, &reader.tenant.hash, limit))?;
    to_documents(&reader.runtime, rows)
}
