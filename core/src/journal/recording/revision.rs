//! Replaces a document's content under its key: at the caller's request, or to issue it by a fallback.

use super::credit_limit::check_credit_limit;
use super::idempotency::find_input_difference;
use super::numbering::NumberAllocator;
use super::queues::{QueueChanges, enqueue_document};
use super::references::{build_dependencies, build_dependency};
use super::{RecordRequest, RecordedDocument};
use crate::journal::corruption::build_corrupt_error;
use crate::journal::dispatch::circuit_breaker::load_breaker;
use crate::journal::query::reader::load_document;
use crate::journal::{
    DbResult, DocumentFamily, DocumentRow, Draft, FamilyJournal, Issuance, JournalRuntime, QueueProcessor,
    RevisionRow, SeriesState, SeriesTransaction, SubmissionOrder, VersionedJson, build_state_error,
};
use crate::model::document::{DeliveryStatus, Event, State};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::store::catch_corruption;
use crate::store::repository::dependencies::list_dependencies;
use crate::store::repository::revisions::load_revision;

/// Gives a rejected document the request's content and enqueues it. Repeating the call changes nothing.
pub(in crate::journal) fn revise_document<F: DocumentFamily>(
    journal: &FamilyJournal<F>,
    request: &RecordRequest<F>,
) -> Result<RecordedDocument> {
    let runtime = journal.get_runtime();
    runtime.check_open()?;
    // After a commit with an unknown outcome, a retry finds this call's own revision stored.
    let mut is_replay = true;
    runtime.store.write_idempotent(|db| {
        let previous = load_document(db, &journal.reader.tenant, &request.key)?;
        journal.check_ownership(&previous)?;
        if previous.is_corrupt() {
            return Err(build_corrupt_error(&previous).into());
        }
        check_not_voided(&previous)?;
        // A revision is how corrupt content is replaced.
        let content = catch_corruption(load_revision(db, previous.get_revision_id()))?;
        let references = request.resolve_references(db, journal)?;
        let draft = request.build_draft(journal, &references).and_then(|draft| {
            let payload = content.as_ref().ok().map(F::Payload::decode).transpose()?;
            let adapted = journal.family.adapt_revision(&previous, payload, draft);
            adapted.map_err(|findings| Error::Invalid { findings })
        });

        let mut series = SeriesTransaction::<F::State>::load_for_document(db, runtime, &previous)?;
        let keeps_number = draft.as_ref().is_ok_and(|draft| draft.get_order() == SubmissionOrder::ByNumber);
        let revisable_state = if keeps_number { State::ManualReview } else { State::Rejected };
        if !series.state.release_rejected(previous.document_hash) && previous.state != revisable_state {
            if previous.revision > 1 && find_input_difference(request, &content?)?.is_none() {
                return Ok(RecordedDocument { row: previous, is_replay });
            }
            return Err(build_state_error(&previous, "revised", "revisar").into());
        }

        let draft = draft?;
        let mut document = draft.build_revised_document(&previous);
        let balances = check_credit_limit::<F>(
            series.db,
            &document,
            &draft.payload,
            &references,
            ["credit_exceeds"; 2],
        )??;
        balances.into_iter().try_for_each(|balance| balance.save(series.db))?;
        series.db.insert_all(&build_dependencies(&mut document, &references))?;
        series.append_event(Event::Revised, None, None);
        let row = replace_content(&mut series, &previous, document, &draft, request.input_json.clone())?;
        is_replay = false;
        Ok(RecordedDocument { row, is_replay })
    })
}

/// Gives an unsent document the draft that `build_draft` returns, provided that the last request to the
/// processor's endpoint failed. The caller's input stays. Returns the document's row afterwards.
pub(crate) fn apply_fallback<S: SeriesState, P: VersionedJson>(
    runtime: &JournalRuntime,
    processor: &dyn QueueProcessor,
    key: &str,
    reason: &str,
    build_draft: impl Fn(&mut SeriesTransaction<S>, &DocumentRow, &RevisionRow) -> DbResult<Option<Draft<P>>>,
) -> Result<DocumentRow> {
    runtime.store.write_idempotent(|db| {
        let sender = processor.get_sender();
        let previous = load_document(db, &sender.tenant, key)?;
        let is_failing = load_breaker(db, processor.get_endpoint())?.failure_count > 0;
        if !is_failing || previous.state != State::Prepared || !sender.owns_queue_of(&previous) {
            return Ok(previous);
        }
        let content = load_revision(db, previous.get_revision_id())?;
        let mut series = SeriesTransaction::<S>::load_for_document(db, runtime, &previous)?;
        if series.state.has_unanswered_request(previous.document_hash) {
            return Ok(previous);
        }
        let Some(draft) = build_draft(&mut series, &previous, &content)? else { return Ok(previous) };
        series.append_event(Event::Judged, Some(reason.to_owned()), None);
        move_document(&mut series, &previous, &draft, content.caller_input)
    })
}

/// Saves `draft` as the next revision of `previous`, with the same input and dependencies.
pub(in crate::journal) fn move_document<S: SeriesState, P: VersionedJson>(
    series: &mut SeriesTransaction<S>,
    previous: &DocumentRow,
    draft: &Draft<P>,
    caller_input: String,
) -> DbResult<DocumentRow> {
    let document = draft.build_revised_document(previous);
    for row in list_dependencies(series.db, &previous.document_hash)? {
        if row.revision == previous.revision {
            series.db.insert(&build_dependency(&document, row.target_hash, row.target_number, row.kind))?;
        }
    }
    replace_content(series, previous, document, draft, caller_input)
}

/// Numbers, enqueues and saves the revised `document`, under the transaction's last event.
fn replace_content<S: SeriesState, P: VersionedJson>(
    series: &mut SeriesTransaction<S>,
    previous: &DocumentRow,
    mut document: DocumentRow,
    draft: &Draft<P>,
    caller_input: String,
) -> DbResult<DocumentRow> {
    let id = document.document_hash;
    let changes_queue = document.queue_hash != previous.queue_hash;
    let is_in_doubt = series.state.has_unanswered_request(id);
    if changes_queue && is_in_doubt {
        let (key, name) = (&previous.document_key, &previous.series);
        let unanswered = finding!(
            "send_open",
            "point_of_sale",
            "an unanswered request for {key:?} may still be authorized, so it can be revised only within series {name}",
            "un pedido sin respuesta de {key:?} aún podría autorizarse; solo puede revisarse dentro de la serie {name}",
        );
        return Err(Error::not_allowed(unanswered).into());
    }
    let now_ms = series.now_ms();
    let (mut queues, mut numbers) = (QueueChanges::new(now_ms), NumberAllocator::new(series.runtime));
    numbers.assign_number(series.db, &mut document, draft)??;
    let queue = if changes_queue {
        queues.open_queue(series.db, &draft.sender, &draft.series)?
    } else {
        &mut series.queue
    };
    enqueue_document(queue, &mut document, draft.get_order(), now_ms);
    if let Some(finalizer) = &draft.finalizer {
        numbers.finalize_documents(series.db, &mut [(&mut document, finalizer)])?;
        document
            .findings
            .extend(previous.voucher_number.map(|number| build_void_copy_finding(&previous.series, number)));
        if finalizer.order == SubmissionOrder::ByNumber && is_in_doubt {
            mark_unconfirmed(&mut document);
        }
    }
    series.db.insert(&draft.build_revision(&document, caller_input))?;
    series.update_document(id, |row| *row = document);
    series.save()?;
    queues.save(series.db)?;
    Ok(series.get_document(id).clone())
}

/// Withholds a numbered document from the customer while the authority may still accept another revision of it.
pub(in crate::journal) fn mark_unconfirmed(document: &mut DocumentRow) {
    let unconfirmed = finding!(
        "not_yet_final",
        "",
        "an earlier report of it was never answered and may still count, so it is deliverable only once it is authorized",
        "un informe anterior quedó sin respuesta y aún podría valer; solo es entregable cuando esté autorizado",
    );
    document.issuance = Issuance::Unconfirmed;
    document.findings.push(unconfirmed.into_warning());
}

fn check_not_voided(document: &DocumentRow) -> Result<()> {
    if document.get_delivery_status() != DeliveryStatus::Voided {
        return Ok(());
    }
    let key = &document.document_key;
    Err(Error::not_allowed(finding!(
        "voided",
        "key",
        "{key:?} is voided, and stays in the books under its number; issue the sale under a new key",
        "{key:?} está anulado y queda en los registros con su número; emita la venta con una clave nueva",
    )))
}

fn build_void_copy_finding(series: &str, number: i64) -> Finding {
    let void = finding!(
        "copy_void",
        "",
        "it replaces {series}-{number}: the copy that the customer has is void, so deliver this one",
        "reemplaza a {series}-{number}: la copia entregada queda sin valor; entregue esta",
    );
    void.into_warning()
}
