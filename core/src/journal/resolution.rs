//! Applies an operator's decision to a document, with an audit record.

use super::identity::validate_name;
use super::query::reader::{load_document, to_document};
use super::{DbResult, DocumentFamily, DocumentRow, FamilyJournal, SeriesTransaction};
use crate::model::document::{Document, Event};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::store::repository::history::HistoryRow;

const MAX_REASON_BYTES: usize = 4_000;
pub(super) const WITHDRAWN_CODE: &str = "withdrawn";

/// Who decided, and why.
pub(crate) struct Decision<'a> {
    pub who: &'a str,
    pub why: &'a str,
}

impl Decision<'_> {
    pub fn validate(&self) -> Result<()> {
        validate_name("who", self.who)?;
        let length = self.why.trim().len();
        if length == 0 || self.why.len() > MAX_REASON_BYTES || self.why.contains('\0') {
            return Err(Error::invalid(finding!(
                "reason",
                "why",
                "the reason has {length} bytes; it must have 1 to {MAX_REASON_BYTES}, and no NUL",
                "el motivo tiene {length} bytes; debe tener de 1 a {MAX_REASON_BYTES}, sin NUL",
            )));
        }
        Ok(())
    }
}

/// Commits what `apply` does to the document under `key`, as a `resolved` event.
pub(crate) fn apply_decision<F: DocumentFamily>(
    journal: &FamilyJournal<F>,
    key: &str,
    decision: &Decision,
    apply: impl Fn(&mut SeriesTransaction<F::State>, &DocumentRow) -> DbResult<()>,
) -> Result<Document> {
    let runtime = journal.get_runtime();
    runtime.check_open()?;
    decision.validate()?;
    let mut history_id = None;
    let row = runtime.store.write_idempotent(|db| {
        let document = load_document(db, &journal.reader.tenant, key)?;
        journal.check_ownership(&document)?;
        // A commit whose outcome was unknown has succeeded.
        if let Some(history_id) = &history_id
            && db.get::<HistoryRow>(history_id)?.is_some()
        {
            return Ok(document);
        }
        let mut series = SeriesTransaction::load_for_document(db, runtime, &document)?;
        let entry = series.append_event(Event::Resolved, Some(decision.why.to_owned()), None);
        entry.who = Some(decision.who.to_owned());
        history_id = Some(entry.history_id.clone());
        let id = document.document_hash;
        // Loading has set a corrupt row aside.
        let document = if document.is_corrupt() { series.get_document(id).clone() } else { document };
        apply(&mut series, &document)?;
        series.check_decision_on_corrupt_row(id)?;
        series.save()?;
        Ok(series.get_document(document.document_hash).clone())
    })?;
    runtime.get_tasks().work_signal.notify();
    to_document(runtime, row).map_err(Error::into_try_again)
}

pub(crate) fn build_withdrawn_finding(decision: &Decision) -> Finding {
    let Decision { who, why } = decision;
    finding!(WITHDRAWN_CODE, "", "withdrawn by {who}: {why}", "retirado por {who}: {why}")
}

/// The error for an operation that the document's state does not allow, named by an English participle and a
/// Spanish infinitive.
pub(crate) fn build_state_error(row: &DocumentRow, english: &str, spanish: &str) -> Error {
    let DocumentRow { document_key: key, state, .. } = row;
    Error::not_allowed(finding!(
        "wrong_state",
        "key",
        "{key:?} is {state}, and cannot be {english}",
        "{key:?} está en estado {state} y no se puede {spanish}",
    ))
}
