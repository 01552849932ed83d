//! Waits for recorded documents, and returns them in recording order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use super::acknowledgement::acknowledge_returned;
use super::dispatch::attempt::QueueStatus;
use super::dispatch::scheduler::Waiter;
use super::dispatch::worker::DATABASE_POLL_MS;
use super::query::reader::to_documents;
use super::recording::RecordedDocument;
use super::{DocumentRow, JournalRuntime, QueueProcessor, SenderIdentity};
use crate::crypto::hash::Hash;
use crate::model::document::{Document, Outcome, State};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::cancellation::{POLL_INTERVAL_MS, Wait};

/// Longer than the lease of a dead owner.
const DEFAULT_TIMEOUT_MS: i64 = 15_000;
/// Further queues start when one of their documents becomes the oldest.
const MAX_QUEUES_STARTED: usize = 64;
/// How long a document that has a fallback waits for an endpoint whose last request failed.
const FALLBACK_DELAY_MS: i64 = 2_000;

/// Tries to issue an unsent document by other means, and returns its row afterwards.
pub(crate) type FallbackHandler = Arc<dyn Fn(&DocumentRow) -> Result<DocumentRow> + Send + Sync>;

/// Sales that are recorded and not yet returned. Dropping it loses nothing: they stay in the outbox.
pub struct Batch {
    runtime: Arc<JournalRuntime>,
    /// The handlers of one tenant and taxpayer.
    processors: Vec<Arc<dyn QueueProcessor>>,
    fallback: Option<FallbackHandler>,
    wait: Wait,
    entries: VecDeque<BatchEntry>,
    queues: HashMap<Hash, AwaitedQueue>,
}

struct AwaitedQueue {
    waiter: Waiter,
    /// The task's attempt count when the batch last added to the queue.
    attempt_count: u64,
    processor: Arc<dyn QueueProcessor>,
}

struct BatchEntry {
    key: String,
    row: Result<DocumentRow>,
    /// False for the replay of a settled document, which does not acknowledge its rejection.
    was_pending: bool,
    is_replay: bool,
    /// The document is returned as it is.
    wait_ended: bool,
    /// The queue's change count when `row` was read, unless an attempt was running that could have changed it.
    change_count: Option<u64>,
}

impl BatchEntry {
    fn get_awaited_row(&self) -> Option<&DocumentRow> {
        self.row.as_ref().ok().filter(|row| row.state.is_pending() && !row.is_issued() && !self.wait_ended)
    }
}

impl Batch {
    /// How many sales to add at a time: one request's worth, so that recording never delays sending for long.
    pub const CHUNK_SIZE: usize = 250;

    pub(super) fn new(
        runtime: Arc<JournalRuntime>,
        processors: Vec<Arc<dyn QueueProcessor>>,
        fallback: Option<FallbackHandler>,
        wait: Option<Wait>,
    ) -> Self {
        let wait = wait.unwrap_or_default();
        Self { runtime, processors, fallback, wait, entries: VecDeque::new(), queues: HashMap::new() }
    }

    /// Whether to add more before waiting. The batch holds enough to fill the requests of several series.
    pub fn has_room(&self) -> bool {
        self.entries.len() < 4 * Self::CHUNK_SIZE * self.queues.len().clamp(1, 8)
    }

    /// Blocks until the oldest outstanding sale is settled or the wait for it ends, and returns it with any
    /// that are ready behind it. The result is empty only when nothing is outstanding.
    pub fn next_outcomes(&mut self) -> Result<Vec<Outcome>> {
        let outcomes = self.wait_for_next()?.into_iter().map(|(key, document)| match document {
            Ok(document) => Outcome { key, document: Some(document), findings: Vec::new() },
            Err(error) => Outcome { key, document: None, findings: error.findings().to_vec() },
        });
        Ok(outcomes.collect())
    }

    pub(super) fn check_sender(&self, sender: &SenderIdentity) -> Result<()> {
        let owner = self.processors[0].get_sender();
        if owner.hash == sender.hash {
            return Ok(());
        }
        let (owner, other) = (&owner.issuer, &sender.issuer);
        Err(Error::not_allowed(finding!(
            "batch_issuer",
            "batch",
            "the batch was created by another issuer ({owner}), and cannot take sales of this one ({other})",
            "el lote fue creado por otro emisor ({owner}) y no admite ventas de este ({other})",
        )))
    }

    pub(super) fn will_wait(&self) -> bool {
        self.wait.timeout_ms.is_none_or(|timeout_ms| timeout_ms > 0) && !self.wait.is_cancelled()
    }

    /// Waits for a single document that was just committed.
    pub(super) fn wait_for_document(mut self, recorded: RecordedDocument) -> Result<Document> {
        self.track_documents([(recorded.row.document_key.clone(), Ok(recorded))]);
        self.wait_for_next()?.pop().expect("the batch has one entry").1
    }

    /// Adds committed documents to the batch, and starts dispatching their queues.
    pub(super) fn track_documents(
        &mut self,
        rows: impl IntoIterator<Item = (String, Result<RecordedDocument>)>,
    ) {
        let wait_ended = !self.will_wait();
        let mut joined_queues = HashSet::new();
        for (key, recorded) in rows {
            let is_replay = recorded.as_ref().is_ok_and(|recorded| recorded.is_replay);
            let row = recorded.map(|recorded| recorded.row);
            let was_pending = row.as_ref().is_ok_and(|row| row.state.is_pending());
            let mut entry = BatchEntry { key, row, was_pending, is_replay, wait_ended, change_count: None };
            if let Some(row) = entry.get_awaited_row().filter(|row| !joined_queues.contains(&row.queue_hash))
            {
                match self.processors.iter().find(|processor| processor.get_sender().owns_queue_of(row)) {
                    Some(processor) => {
                        let series = processor.get_sender().get_series(&row.series, row.voucher_type);
                        let task = self.runtime.get_tasks().get_task(row.queue_hash, series.hash);
                        let (waiter, attempt_count) = (Waiter::new(task.clone()), task.get_attempt_count());
                        let queue = AwaitedQueue { waiter, attempt_count, processor: processor.clone() };
                        self.queues.insert(row.queue_hash, queue);
                        joined_queues.insert(row.queue_hash);
                        let change_count = task.change_signal.get_count();
                        entry.change_count = (!task.is_running()).then_some(change_count);
                        if joined_queues.len() <= MAX_QUEUES_STARTED {
                            task.start(&self.runtime, processor);
                        }
                    }
                    // It was recorded for a service that this program has not selected.
                    None => entry.wait_ended = true,
                }
            }
            self.entries.push_back(entry);
        }
        self.runtime.get_tasks().work_signal.notify();
    }

    fn wait_for_next(&mut self) -> Result<Vec<(String, Result<Document>)>> {
        self.wait_for_oldest().and_then(|()| self.take_ready()).map_err(Error::into_try_again)
    }

    fn wait_for_oldest(&mut self) -> Result<()> {
        let Some(oldest) = self.entries.front().and_then(BatchEntry::get_awaited_row) else { return Ok(()) };
        let queue_hash = oldest.queue_hash;
        let queue = &self.queues[&queue_hash];
        let (task, attempt_count, processor) =
            (queue.waiter.task.clone(), queue.attempt_count, queue.processor.clone());
        let runtime = self.runtime.clone();
        let start_ms = runtime.host.uptime_ms();
        let deadline_ms = start_ms.saturating_add(self.wait.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS));
        let mut last_read = self.entries[0].change_count.map(|change_count| (change_count, 0));
        loop {
            // Both are read before the document, so that no change can fall between the reads.
            let change_count = task.change_signal.get_count();
            let last_result = task.get_result_after(attempt_count);
            // An attempt that is blocked on a login signals nothing, so the document is also polled.
            let current = (change_count, (runtime.host.uptime_ms() - start_ms) / DATABASE_POLL_MS);
            let is_stale = last_read.replace(current) != Some(current);
            if is_stale {
                self.refresh_rows(1)?;
                if self.entries[0].get_awaited_row().is_none() {
                    return Ok(());
                }
            }
            let remaining_ms = deadline_ms - runtime.host.uptime_ms();
            let delay_ms = match &last_result {
                Some(Ok(QueueStatus::Delayed { until_ms })) => until_ms - runtime.host.now_ms(),
                _ => 0,
            };
            let is_failing = delay_ms > 0 || task.is_probing_since(attempt_count);
            let is_slow = is_stale && runtime.host.uptime_ms() - start_ms >= FALLBACK_DELAY_MS;
            let is_cancelled = self.wait.is_cancelled() || runtime.closed.is_cancelled();
            if !is_cancelled
                && (is_failing || is_slow || remaining_ms <= 0)
                && self.try_fallback(queue_hash)?
            {
                return Ok(());
            }
            if remaining_ms <= 0 || is_cancelled {
                self.entries.iter_mut().for_each(|entry| entry.wait_ended = true);
                return Ok(());
            }
            last_result.transpose()?;
            let cannot_finish =
                if self.wait.timeout_ms.is_some() { delay_ms >= remaining_ms } else { is_failing };
            if cannot_finish {
                for entry in &mut self.entries {
                    entry.wait_ended |=
                        entry.get_awaited_row().is_some_and(|row| row.queue_hash == queue_hash);
                }
                return Ok(());
            }
            if delay_ms > 0 {
                runtime.host.sleep(delay_ms.min(POLL_INTERVAL_MS));
            }
            task.start(&runtime, &processor);
            task.change_signal.wait_after(change_count, remaining_ms.min(POLL_INTERVAL_MS));
            self.queues.values().for_each(|queue| queue.waiter.task.renew_lease(&runtime));
        }
    }

    /// Offers a queue's unsent documents to the fallback. Returns whether the wait for the oldest has ended.
    fn try_fallback(&mut self, queue_hash: Hash) -> Result<bool> {
        let Some(fallback) = self.fallback.clone() else { return Ok(false) };
        self.refresh_rows(self.entries.len())?;
        for entry in &mut self.entries {
            let is_unsent = |row: &&DocumentRow| row.queue_hash == queue_hash && row.state == State::Prepared;
            let Some(row) = entry.get_awaited_row().filter(is_unsent) else { continue };
            let updated = fallback(row)?;
            // The rest would usually fail for the same reason. Each is offered again when it is the oldest.
            if updated.queue_hash == queue_hash {
                break;
            }
            (entry.row, entry.wait_ended) = (Ok(updated), true);
        }
        Ok(self.entries[0].get_awaited_row().is_none())
    }

    /// Reads again those of the first `count` documents that may have been settled.
    fn refresh_rows(&mut self, count: usize) -> Result<()> {
        let mut stale = Vec::new();
        for entry in self.entries.iter_mut().take(count) {
            let Ok(row) = &mut entry.row else { continue };
            // A caller never waits for a document that was issued when it was recorded.
            if !row.state.is_pending() || row.is_issued() {
                continue;
            }
            match self.queues.get(&row.queue_hash).and_then(|queue| queue.waiter.task.cache.take_settled(row))
            {
                Some(settled) => *row = settled,
                None => stale.push((row, &mut entry.wait_ended)),
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        let hashes: Vec<_> = stale.iter().map(|(row, _)| row.document_hash).collect();
        let current = self.runtime.store.read(|db| db.get_all::<DocumentRow>(&hashes))?;
        let current: HashMap<_, _> = current.into_iter().map(|row| (row.document_hash, row)).collect();
        for (row, wait_ended) in stale {
            if let Some(current) = current.get(&row.document_hash) {
                // Another caller has revised it into a queue that this batch does not track.
                *wait_ended |= current.queue_hash != row.queue_hash;
                row.clone_from(current);
            }
        }
        Ok(())
    }

    fn take_ready(&mut self) -> Result<Vec<(String, Result<Document>)>> {
        self.refresh_rows(Self::CHUNK_SIZE)?;
        let oldest = self.entries.iter().take(Self::CHUNK_SIZE);
        let ready_count = oldest.take_while(|entry| entry.get_awaited_row().is_none()).count();
        let rows = self.entries.range(..ready_count).flat_map(|entry| entry.row.clone());
        let mut documents = to_documents(&self.runtime, rows.collect())?.into_iter();
        let awaited = self.entries.range(..ready_count).filter(|entry| entry.was_pending);
        let rejected = awaited.flat_map(|entry| &entry.row).filter(|row| row.is_unacknowledged);
        acknowledge_returned(&self.runtime, &rejected.collect::<Vec<_>>());
        let to_result = |BatchEntry { key, row, is_replay, .. }| {
            (key, row.map(|_| Document { replayed: is_replay, ..documents.next().expect("one per row") }))
        };
        let ready = self.entries.drain(..ready_count).map(to_result).collect();
        if self.entries.is_empty() {
            self.queues.clear();
        }
        Ok(ready)
    }
}
