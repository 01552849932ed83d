//! Records a list of requests in one transaction.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::RecordRequest;
use super::credit_limit::check_credit_limit;
use super::idempotency::{check_replay, check_stored_replay};
use super::numbering::NumberAllocator;
use super::queues::{QueueChanges, enqueue_document};
use super::references::build_dependencies;
use crate::crypto::hash::Hash;
use crate::journal::{
    DUE_IMMEDIATELY, DbResult, DocumentFamily, DocumentRow, Draft, FamilyJournal, RevisionRow,
};
use crate::model::error::Result;
use crate::store::repository::dependencies::DependencyRow;
use crate::store::repository::revisions::load_revisions_or_placeholders;
use crate::store::{Db, catch_corruption};

/// The result of a request that was accepted.
#[derive(Clone)]
pub(in crate::journal) struct RecordedDocument {
    pub row: DocumentRow,
    /// Whether an earlier request had recorded it.
    pub is_replay: bool,
}

/// Returns each request's document, new or stored, or the error that rejects that request alone.
pub(in crate::journal) fn record_documents<F: DocumentFamily>(
    journal: &FamilyJournal<F>,
    requests: &[RecordRequest<F>],
    will_wait: bool,
) -> Result<Vec<Result<RecordedDocument>>> {
    let runtime = journal.get_runtime();
    runtime.check_open()?;
    let now_us = runtime.host.now().as_microsecond();
    let hashes: Vec<_> = requests.iter().map(|request| request.document_hash).collect();
    // After a commit with an unknown outcome, a retry finds this call's own documents stored.
    let mut attempted = HashSet::new();

    let (results, added) = runtime.store.write_idempotent(|db| {
        let stored: Vec<DocumentRow> = db.get_all(&hashes)?;
        let stored: HashMap<_, _> = stored.iter().map(|row| (row.document_hash, row)).collect();
        let mut recorder = Recorder::new(journal, now_us);
        let mut sources = Vec::with_capacity(requests.len());
        // Consecutive microseconds preserve the caller's order.
        for (request, created_us) in requests.iter().zip(now_us..) {
            sources.push(match stored.get(&request.document_hash) {
                Some(document) => {
                    recorder.replay_request(db, request, document)?.map(|()| Source::Stored(document))
                }
                None => recorder.add_request(db, request, created_us)?.map(Source::Added),
            });
        }
        recorder.flush(db)?;
        attempted
            .extend(recorder.added.iter().map(|new| (new.document.document_hash, new.document.created_us)));
        let get_row = |source| match source {
            Source::Stored(document) => document.clone(),
            Source::Added(index) => recorder.added[index].document.clone(),
        };
        let results: Vec<_> = sources.into_iter().map(|source| source.map(get_row)).collect();
        Ok((results, recorder.added))
    })?;

    for NewDocument { revision, draft, .. } in added {
        if will_wait && draft.finalizer.is_none() {
            runtime
                .get_tasks()
                .get_task(revision.queue_hash, draft.series.hash)
                .cache
                .insert_revision(revision);
        }
    }
    let to_recorded = |(result, created_us): (Result<DocumentRow>, i64)| {
        result.map(|row| {
            let is_replay =
                row.created_us != created_us || !attempted.contains(&(row.document_hash, created_us));
            RecordedDocument { row, is_replay }
        })
    };
    Ok(results.into_iter().zip(now_us..).map(to_recorded).collect())
}

enum Source<'a> {
    Stored(&'a DocumentRow),
    /// An index into `Recorder::added`.
    Added(usize),
}

struct NewDocument<P> {
    document: DocumentRow,
    revision: RevisionRow,
    dependencies: Vec<DependencyRow>,
    draft: Arc<Draft<P>>,
}

/// Buffers one transaction's new documents, so that they are signed in parallel and inserted together.
struct Recorder<'a, F: DocumentFamily> {
    journal: &'a FamilyJournal<F>,
    now_ms: i64,
    queues: QueueChanges,
    numbers: NumberAllocator,
    added: Vec<NewDocument<F::Payload>>,
    index_by_hash: HashMap<Hash, usize>,
    /// How many of `added` are inserted.
    flushed_count: usize,
}

impl<'a, F: DocumentFamily> Recorder<'a, F> {
    fn new(journal: &'a FamilyJournal<F>, now_us: i64) -> Self {
        let now_ms = now_us / 1_000;
        Self {
            journal,
            now_ms,
            queues: QueueChanges::new(now_ms),
            numbers: NumberAllocator::new(journal.get_runtime()),
            added: Vec::new(),
            index_by_hash: HashMap::new(),
            flushed_count: 0,
        }
    }

    fn replay_request(
        &mut self,
        db: &mut Db,
        request: &RecordRequest<F>,
        document: &DocumentRow,
    ) -> DbResult<Result<()>> {
        let ids: Vec<_> =
            (1..=document.revision_count).map(|revision| document.get_child_id(revision)).collect();
        let revisions = load_revisions_or_placeholders(db, &ids)?;
        let result = self
            .journal
            .check_ownership(document)
            .and_then(|()| check_stored_replay(request, document, revisions));
        if result.is_ok() && document.state.is_pending() {
            self.queues.load_queue(db, document.queue_hash)?.due_ms = Some(DUE_IMMEDIATELY);
        }
        Ok(result)
    }

    /// Returns the index of the request's document in `added`.
    fn add_request(
        &mut self,
        db: &mut Db,
        request: &RecordRequest<F>,
        created_us: i64,
    ) -> DbResult<Result<usize>> {
        if let Some(&index) = self.index_by_hash.get(&request.document_hash) {
            return Ok(
                check_replay(request, std::slice::from_ref(&self.added[index].revision)).map(|()| index)
            );
        }
        if request.has_references() {
            // A reference may name an earlier document of this transaction.
            self.flush(db)?;
        }
        let (draft, references) = match catch_corruption(request.resolve_draft(db, self.journal))?.flatten() {
            Ok(resolved) => resolved,
            Err(error) => return Ok(Err(error)),
        };
        let mut document = draft.build_document(&request.key, request.document_hash, created_us);
        let balances =
            match check_credit_limit::<F>(db, &document, &draft.payload, &references, F::CREDIT_LIMIT_CODES)?
            {
                Ok(balances) => balances,
                Err(error) => return Ok(Err(error)),
            };
        if let Err(error) = self.numbers.assign_number(db, &mut document, &draft)? {
            return Ok(Err(error));
        }
        balances.into_iter().try_for_each(|balance| balance.save(db))?;
        let queue = self.queues.open_queue(db, &draft.sender, &draft.series)?;
        queue.recorded_count += 1;
        enqueue_document(queue, &mut document, draft.get_order(), self.now_ms);

        let dependencies = build_dependencies(&mut document, &references);
        let revision = draft.build_revision(&document, request.input_json.clone());
        self.index_by_hash.insert(request.document_hash, self.added.len());
        self.added.push(NewDocument { document, revision, dependencies, draft });
        Ok(Ok(self.added.len() - 1))
    }

    /// Finalizes and inserts the buffered documents.
    fn flush(&mut self, db: &mut Db) -> DbResult<()> {
        let buffered = &mut self.added[self.flushed_count..];
        let finalizable =
            buffered.iter_mut().filter_map(|new| Some((&mut new.document, new.draft.finalizer.as_ref()?)));
        std::mem::replace(&mut self.numbers, NumberAllocator::new(self.journal.get_runtime()))
            .finalize_documents(db, &mut finalizable.collect::<Vec<_>>())?;
        std::mem::replace(&mut self.queues, QueueChanges::new(self.now_ms)).save(db)?;
        db.insert_all(buffered.iter().map(|new| &new.document))?;
        db.insert_all(buffered.iter().map(|new| &new.revision))?;
        db.insert_all(buffered.iter().flat_map(|new| &new.dependencies))?;
        self.flushed_count = self.added.len();
        Ok(())
    }
}
