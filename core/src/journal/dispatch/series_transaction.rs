//! Loads one series' rows, tracks changes and saves them with compare-and-swap.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;

use super::backoff::calculate_backoff_ms;
use super::event_log::{EventLog, PendingTransition};
use super::series_state::decode_state;
use crate::crypto::hash::Hash;
use crate::encoding::json::to_json;
use crate::journal::acknowledgement::needs_acknowledgement;
use crate::journal::recording::credit_limit::{invalidate_balances, list_credit_notes};
use crate::journal::recording::numbering;
use crate::journal::recording::queues::enqueue_document;
use crate::journal::{
    DbResult, DocumentRow, JournalRuntime, NumberingStatus, PendingWork, RequestError, RequestErrorKind,
    RevisionRow, Series, SeriesState, SubmissionOrder,
};
use crate::model::document::{Event, State};
use crate::model::finding::Finding;
use crate::model::options::Environment;
use crate::store::repository::dependencies::list_dependencies;
use crate::store::repository::history::HistoryRow;
use crate::store::repository::queues::QueueRow;
use crate::store::repository::remote_vouchers::RemoteVoucherChanges;
use crate::store::repository::revisions::load_revisions_or_placeholders;
use crate::store::repository::series::{SeriesRow, increment_counter};
use crate::store::repository::{documents, files};
use crate::store::{ChildId, Db, QueuePosition, build_corruption_error};

/// A `due_ms` that is in the past by every clock.
pub(crate) const DUE_IMMEDIATELY: i64 = 0;
/// How long a busy series waits for one more of the callers that it has just answered.
pub(in crate::journal) const LINGER_MS: i64 = 10;

/// Revisions without the caller's input. They are immutable, so an attempt reads each once.
pub(super) type Revisions = HashMap<ChildId, Arc<RevisionRow>>;

pub(super) fn to_revision_entry(row: RevisionRow) -> (ChildId, Arc<RevisionRow>) {
    (row.revision_id, Arc::new(RevisionRow { caller_input: String::new(), ..row }))
}

/// One queue, its series and some of their documents, inside a database transaction.
pub(crate) struct SeriesTransaction<'a, 'db, S> {
    pub state: S,
    pub identity: Series,
    pub queue: QueueRow,
    pub now: Timestamp,
    /// The maximum number of documents in one request.
    pub batch_limit: usize,
    pub(in crate::journal) db: &'a mut Db<'db>,
    pub(in crate::journal) series_row: SeriesRow,
    pub(in crate::journal) runtime: &'a JournalRuntime,
    pub(in crate::journal) remote_voucher_changes: RemoteVoucherChanges,
    original_series: SeriesRow,
    original_queue: QueueRow,
    documents: BTreeMap<Hash, Box<TrackedDocument>>,
    revisions: Revisions,
    events: EventLog,
    is_idle_until_due: bool,
    will_pause: bool,
    /// The corrupt documents. Only an operator's decision may update them.
    read_only_ids: HashSet<Hash>,
}

struct TrackedDocument {
    row: DocumentRow,
    /// Copied before the first modification.
    original: Option<DocumentRow>,
    transitions: Vec<PendingTransition>,
}

/// The rows of a saved transaction that its attempt and the waiting callers reuse.
pub(super) struct SavedRows {
    pub series_version: i64,
    /// The documents that the series' state refers to, and their revisions.
    pub referenced: Vec<DocumentRow>,
    pub revisions: Revisions,
    pub settled: Vec<DocumentRow>,
}

/// Loading and saving.
impl<'a, 'db, S: SeriesState> SeriesTransaction<'a, 'db, S> {
    /// Loads a queue's series with `rows` and the documents that the series' state refers to.
    pub(super) fn load(
        db: &'a mut Db<'db>,
        runtime: &'a JournalRuntime,
        queue: QueueRow,
        batch_limit: usize,
        rows: Vec<DocumentRow>,
        mut revisions: Revisions,
    ) -> DbResult<Self> {
        let series_row: SeriesRow = db.require(&queue.series_hash)?;
        let (mut state, now): (S, _) = (decode_state(&series_row)?, runtime.host.now());
        state.clamp_timestamps(now.as_millisecond());

        let track = |row: DocumentRow| {
            (row.document_hash, Box::new(TrackedDocument { row, original: None, transitions: Vec::new() }))
        };
        let mut documents: BTreeMap<_, _> = rows.into_iter().map(track).collect();
        let referenced = state.list_referenced_documents().map(|(id, _)| id);
        let unloaded: Vec<_> = referenced.filter(|id| !documents.contains_key(id)).collect();
        documents.extend(db.get_all::<DocumentRow>(&unloaded)?.into_iter().map(track));

        let mut revision_ids: Vec<_> =
            documents.values().map(|document| document.row.get_revision_id()).collect();
        for (id, revision) in state.list_referenced_documents() {
            let document = documents
                .get(&id)
                .ok_or_else(|| build_corruption_error::<DocumentRow>(id, "the row is missing"))?;
            revision_ids.push(document.row.get_child_id(revision));
        }
        revision_ids.retain(|id| !revisions.contains_key(id));
        revision_ids.sort_unstable();
        revision_ids.dedup();
        revisions
            .extend(load_revisions_or_placeholders(db, &revision_ids)?.into_iter().map(to_revision_entry));

        let placeholders = revisions.values().filter(|revision| revision.is_placeholder());
        let with_corrupt_revision = placeholders.map(|revision| revision.revision_id.document_hash).collect();

        let mut transaction = Self {
            read_only_ids: HashSet::new(),
            identity: Series::from_row(&series_row),
            now,
            original_series: series_row.clone(),
            original_queue: queue.clone(),
            events: EventLog::default(),
            remote_voucher_changes: RemoteVoucherChanges::default(),
            is_idle_until_due: false,
            will_pause: false,
            state,
            queue: QueueRow { due_ms: queue.get_due_ms(now.as_millisecond()), ..queue },
            batch_limit,
            db,
            series_row,
            runtime,
            documents,
            revisions,
        };
        transaction.read_only_ids = transaction.set_aside_corrupt_documents(with_corrupt_revision)?;
        Ok(transaction)
    }

    /// Loads a document's series, for a change that is not part of a dispatch attempt.
    pub(in crate::journal) fn load_for_document(
        db: &'a mut Db<'db>,
        runtime: &'a JournalRuntime,
        document: &DocumentRow,
    ) -> DbResult<Self> {
        let queue = db.require(&document.queue_hash)?;
        let mut transaction = Self::load(db, runtime, queue, 1, vec![document.clone()], Revisions::new())?;
        transaction.read_only_ids.remove(&document.document_hash);
        Ok(transaction)
    }

    /// Loads a queue's series without its documents, likewise.
    pub(in crate::journal) fn load_for_queue(
        db: &'a mut Db<'db>,
        runtime: &'a JournalRuntime,
        queue: QueueRow,
    ) -> DbResult<Self> {
        Self::load(db, runtime, queue, 1, Vec::new(), Revisions::new())
    }

    /// Writes the changes. It is called once, last.
    pub(in crate::journal) fn save(&mut self) -> DbResult<()> {
        // The series goes first, so the loser of a race fails before it has locked anything else.
        self.series_row.state = to_json(&self.state);
        self.db.compare_and_swap(&self.original_series, &mut self.series_row)?;
        if self.will_pause {
            numbering::pause_series(self.db, &self.identity)?;
        }
        let settled_count = self.save_documents()?;
        std::mem::take(&mut self.events).save(self.db)?;
        std::mem::take(&mut self.remote_voucher_changes).save(self.db)?;
        if self.series_row.lease_token.is_none() {
            self.schedule_next_attempt(settled_count)?;
        }
        if self.queue != self.original_queue {
            self.db.compare_and_swap(&self.original_queue, &mut self.queue)?;
        }
        Ok(())
    }

    pub(super) fn into_saved_rows(mut self) -> SavedRows {
        let mut revisions = Revisions::new();
        for (id, revision) in self.state.list_referenced_documents() {
            revisions.extend(self.revisions.remove_entry(&self.documents[&id].row.get_child_id(revision)));
        }
        let referenced =
            self.state.list_referenced_documents().filter_map(|(id, _)| self.documents.remove(&id));
        let referenced = referenced.map(|document| document.row).collect();
        let others = self.documents.into_values().map(|document| document.row);
        let settled = others.filter(|row| !row.state.is_pending()).collect();
        SavedRows { series_version: self.series_row.version, referenced, revisions, settled }
    }

    /// Returns how many documents became settled.
    fn save_documents(&mut self) -> DbResult<i64> {
        let mut changed = Vec::new();
        for TrackedDocument { row, original, transitions } in self.documents.values_mut().map(Box::as_mut) {
            transitions.drain(..).for_each(|transition| self.events.append_transition(row, transition));
            changed.extend(
                original.as_ref().filter(|original| *original != row).map(|original| (original, row)),
            );
        }
        changed.sort_by_key(|(before, after)| (after.voucher_number, before.queue_position));

        let mut settled_by_tenant = BTreeMap::<_, Vec<_>>::new();
        for (before, after) in &mut changed {
            after.updated_ms = self.now.as_millisecond();
            // A revision that moves to another series has its own fiscal id already.
            let is_in_series =
                (&after.series, after.voucher_type) == (&self.identity.name, self.identity.voucher_type);
            if is_in_series && !after.is_corrupt() {
                after.fiscal_id = after.voucher_number.map(|number| self.identity.get_fiscal_id(number));
            }
            invalidate_balances(self.db, before, after)?;
            if after.state.is_pending() {
                (after.change_number, after.is_unacknowledged) = (None, false);
            } else if after.state != before.state {
                after.is_unacknowledged = needs_acknowledgement(after);
                after.queue_position = None;
                settled_by_tenant.entry(before.tenant_hash).or_default().push(&mut after.change_number);
            }
        }
        let mut settled_count = 0;
        for (tenant_hash, change_numbers) in settled_by_tenant {
            let count = change_numbers.len() as i64;
            let first = increment_counter(self.db, tenant_hash, 0, count)?;
            change_numbers.into_iter().zip(first..).for_each(|(field, number)| *field = Some(number));
            settled_count += count;
        }

        // Numbers may move between documents in any order, so all are released before any is taken.
        let releasing = changed
            .iter()
            .filter(|(before, after)| before.fiscal_id.is_some() && before.fiscal_id != after.fiscal_id);
        documents::release_numbers(
            self.db,
            &releasing.map(|(before, _)| before.document_hash).collect::<Vec<_>>(),
        )?;
        self.db.compare_and_swap_all(changed)?;
        Ok(settled_count)
    }

    /// Sets the queue's next due time, unless a transition has.
    fn schedule_next_attempt(&mut self, settled_count: i64) -> DbResult<()> {
        let deadlines = documents::list_queued_deadlines(self.db, &self.queue.queue_hash, self.batch_limit)?;
        let work = if deadlines.is_empty() { self.state.get_pending_work() } else { PendingWork::Submit };
        self.queue.is_polling = work == PendingWork::Poll || self.is_idle_until_due;
        self.queue.deadline_ms = deadlines.iter().copied().min().unwrap_or(i64::MAX);
        match work {
            PendingWork::None => {
                self.reset_failures();
                self.queue.due_ms = None;
            }
            PendingWork::Poll if self.queue.due_ms <= Some(self.now_ms()) => {
                self.queue.failure_count += 1;
                self.schedule_backoff();
            }
            PendingWork::Poll | PendingWork::Submit => {
                self.queue.due_ms = self.queue.due_ms.or(Some(DUE_IMMEDIATELY))
            }
        }
        // Without lingering, each request would carry only the half of the callers that was not just answered.
        let free_capacity = (self.batch_limit - deadlines.len()) as i64;
        self.queue.linger_arrival_count = self.queue.arrival_count + settled_count.min(free_capacity);
        self.queue.linger_until_ms = self.now_ms() + LINGER_MS;
        Ok(())
    }
}

/// The loaded documents and their history.
impl<S> SeriesTransaction<'_, '_, S> {
    pub fn now_ms(&self) -> i64 {
        self.now.as_millisecond()
    }

    pub fn get_document(&self, id: Hash) -> &DocumentRow {
        &self.documents[&id].row
    }

    /// Loads a document unless it is loaded, without its revisions.
    pub(in crate::journal) fn load_document(&mut self, id: Hash) -> DbResult<DocumentRow> {
        if let Entry::Vacant(entry) = self.documents.entry(id) {
            let row = self.db.require(&id)?;
            entry.insert(Box::new(TrackedDocument { row, original: None, transitions: Vec::new() }));
        }
        Ok(self.get_document(id).clone())
    }

    pub fn iter_documents(&self) -> impl Iterator<Item = &DocumentRow> {
        self.documents.values().map(|document| &document.row)
    }

    /// The loaded pending documents of this queue, in queue order.
    pub fn list_queued(&self) -> Vec<&DocumentRow> {
        let is_queued =
            |row: &&DocumentRow| row.state.is_pending() && row.queue_hash == self.queue.queue_hash;
        let mut queued: Vec<_> = self.iter_documents().filter(is_queued).collect();
        queued.sort_by_key(|row| row.queue_position);
        queued
    }

    pub fn get_revision(&self, id: Hash, revision: i32) -> &Arc<RevisionRow> {
        &self.revisions[&self.get_document(id).get_child_id(revision)]
    }

    pub fn get_current_revision(&self, id: Hash) -> &Arc<RevisionRow> {
        &self.revisions[&self.get_document(id).get_revision_id()]
    }

    pub(in crate::journal) fn insert_revision(&mut self, row: RevisionRow) {
        self.revisions.extend([to_revision_entry(row)]);
    }

    /// Appends a history entry. The document updates that follow are its transitions.
    pub fn append_event(
        &mut self,
        event: Event,
        why: Option<String>,
        reply: Option<String>,
    ) -> &mut HistoryRow {
        let entry = self.build_entry(event, why, reply);
        self.events.append_entry(entry, false)
    }

    /// Appends the entry of a failed request, and counts the failure.
    pub fn append_failure(&mut self, event: Event, error: &RequestError) {
        let cause = error.findings.first();
        let entry = self.build_entry(event, cause.map(Finding::to_string), error.reply.clone());
        self.events.append_entry(entry, cause.is_some_and(|cause| self.queue.findings.contains(cause)));
        self.record_failure(error.findings.clone());
    }

    /// Appends an entry whose reply brought a receipt, and stores that under the entry's id plus `suffix`.
    pub fn append_receipt(
        &mut self,
        event: Event,
        reply: Option<&str>,
        receipt: &str,
        suffix: &str,
    ) -> DbResult<()> {
        let reply = reply.map(|reply| files::detach(&reply.replace('\0', ""), receipt));
        let entry = self.append_event(event, None, reply);
        let file_id = entry.attachment_id.insert(entry.history_id.clone() + suffix).clone();
        self.insert_file(file_id, receipt.to_owned())
    }

    fn build_entry(&self, event: Event, why: Option<String>, reply: Option<String>) -> HistoryRow {
        let (history_id, series_hash) = (self.runtime.host.generate_id(), self.identity.hash);
        HistoryRow {
            history_id,
            series_hash,
            at_ms: self.now_ms(),
            event,
            who: None,
            why,
            reply,
            attachment_id: None,
        }
    }

    /// Updates a document, as a transition of the last history entry.
    pub fn update_document(&mut self, id: Hash, update: impl FnOnce(&mut DocumentRow)) {
        if self.read_only_ids.contains(&id) {
            return;
        }
        let TrackedDocument { row, transitions, .. } = track_modification(&mut self.documents, id);
        update(row);
        row.was_in_doubt |= row.state == State::Unknown;
        self.events.capture_transition(row, transitions);
    }

    /// Makes a settled document pending again, after `update`.
    pub fn requeue_document(
        &mut self,
        id: Hash,
        order: SubmissionOrder,
        update: impl FnOnce(&mut DocumentRow),
    ) {
        let (mut document, now_ms) = (self.get_document(id).clone(), self.now_ms());
        update(&mut document);
        enqueue_document(&mut self.queue, &mut document, order, now_ms);
        self.update_document(id, |row| *row = document);
    }

    /// Moves a pending document to the position of `date`, among whose documents it keeps its order of arrival.
    pub fn move_document(&mut self, id: Hash, date: Date) {
        let row = &mut track_modification(&mut self.documents, id).row;
        row.queue_position =
            row.queue_position.map(|position| QueuePosition::from_date(date, position.get_arrival_index()));
    }

    /// Moves a pending document behind the rest of the queue, so that it blocks no other.
    pub fn defer_document(&mut self, id: Hash) {
        let row = &mut track_modification(&mut self.documents, id).row;
        row.queue_position = row.queue_position.map(QueuePosition::defer);
    }
}

fn track_modification(
    documents: &mut BTreeMap<Hash, Box<TrackedDocument>>,
    id: Hash,
) -> &mut TrackedDocument {
    let document = documents.get_mut(&id).expect("the document is loaded");
    document.original.get_or_insert_with(|| document.row.clone());
    document
}

/// The queue's schedule.
impl<S> SeriesTransaction<'_, '_, S> {
    pub fn reset_failures(&mut self) {
        self.queue.failure_count = 0;
        self.queue.findings.clear();
    }

    pub fn record_failure(&mut self, findings: Vec<Finding>) {
        self.queue.failure_count += 1;
        self.queue.findings = findings;
    }

    pub fn schedule_at(&mut self, due_ms: i64) {
        self.queue.schedule_at(due_ms, self.now.as_millisecond());
    }

    pub fn schedule_backoff(&mut self) {
        let delay_ms =
            calculate_backoff_ms(&self.runtime.timing, self.queue.failure_count, self.runtime.host.random());
        self.schedule_at(self.now_ms() + delay_ms);
    }

    /// Delays the queue for as long as `error` requires.
    pub fn schedule_retry(&mut self, error: &RequestError) {
        match error.kind {
            RequestErrorKind::TicketInvalidated if self.queue.failure_count <= 2 => {}
            // An operator may fix it sooner, so the usual backoff is the upper bound.
            RequestErrorKind::Blocked { until_ms: Some(until_ms) } => {
                self.schedule_backoff();
                self.queue.due_ms = self.queue.due_ms.min(Some(until_ms));
            }
            _ => self.schedule_backoff(),
        }
    }

    /// Tells `run_until_idle` not to wait for the queue's due time.
    pub fn mark_idle_until_due(&mut self) {
        self.is_idle_until_due = true;
    }
}

/// Other rows, read and written in the same database transaction.
impl<S> SeriesTransaction<'_, '_, S> {
    pub fn load_file(&mut self, file_id: &str) -> DbResult<String> {
        files::load_file(self.db, file_id)
    }

    pub fn insert_file(&mut self, file_id: String, text: String) -> DbResult<()> {
        files::insert_files(self.db, [(file_id, text)])
    }

    /// The documents that a document's current revision refers to, each with the number that it names.
    pub fn load_dependencies(&mut self, id: Hash) -> DbResult<Vec<(DocumentRow, i64)>> {
        let DocumentRow { has_dependencies, revision, .. } = *self.get_document(id);
        let rows = if has_dependencies { list_dependencies(self.db, &id)? } else { Vec::new() };
        let current = rows.into_iter().filter(|row| row.revision == revision);
        // An imported note may refer to a voucher that was not imported.
        let targets =
            current.map(|row| Ok(self.db.get(&row.target_hash)?.map(|target| (target, row.target_number))));
        targets.filter_map(Result::transpose).collect()
    }

    pub fn has_credit_notes(&mut self, id: Hash) -> DbResult<bool> {
        Ok(!list_credit_notes(self.db, id)?.is_empty())
    }

    pub fn get_numbering_status(&mut self, series: &Series) -> DbResult<NumberingStatus> {
        numbering::get_numbering_status(self.db, series)
    }

    /// Advances a series past the authority's last number. A closed series stays as it is. A new one starts
    /// closed if it may have vouchers that were delivered and not reported.
    pub fn advance_series(&mut self, series: &Series, remote_last: i64) -> DbResult<()> {
        let was_used = self.series_row.environment == Environment::Production && remote_last > 0;
        match self.get_numbering_status(series)? {
            NumberingStatus::Closed => Ok(()),
            NumberingStatus::Unopened if was_used || self.is_recently_restored() => {
                numbering::advance_closed_series(
                    self.db,
                    series,
                    self.runtime.get_initial_last_number(remote_last) + 1,
                )
            }
            _ => numbering::open_series(self.db, series, remote_last + 1).map(drop),
        }
    }

    pub fn is_recently_restored(&self) -> bool {
        self.runtime.get_recent_restore().is_some()
    }

    /// Assigns no more numbers of this series until it is opened again.
    pub fn pause_series(&mut self) {
        self.will_pause = true;
    }

    /// Updates another series' state, without scheduling its queues.
    pub fn update_series_state<O: SeriesState, T>(
        &mut self,
        series: &Series,
        update: impl FnOnce(&mut O) -> T,
    ) -> DbResult<T> {
        let stored: SeriesRow = self.db.require(&series.hash)?;
        let mut state = decode_state(&stored)?;
        let result = update(&mut state);
        self.db.compare_and_swap(&stored, &mut SeriesRow { state: to_json(&state), ..stored.clone() })?;
        Ok(result)
    }
}
