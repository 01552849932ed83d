//! Drains the outbox, by earliest deadline and round-robin between tenants.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;

use super::attempt::{QueueStatus, is_leased};
use super::scheduler::{QueueTask, build_stopped_error};
use super::series_transaction::Revisions;
use crate::crypto::hash::Hash;
use crate::journal::{
    DUE_IMMEDIATELY, JournalRuntime, QueueProcessor, SenderIdentity, SeriesState, SeriesTransaction,
};
use crate::model::document::Document;
use crate::model::error::Result;
use crate::runtime::cancellation::{Cancellation, POLL_INTERVAL_MS, Wait};
use crate::store::repository::documents::{count_queued, list_unacknowledged};
use crate::store::repository::queues::{QueueRow, list_active_queues};
use crate::store::repository::series::load_lease;

/// How often the database is polled for other processes' changes.
pub(in crate::journal) const DATABASE_POLL_MS: i64 = 200;
const MAX_CONCURRENT_ATTEMPTS: usize = 16;
/// Within the time that iOS grants a background refresh.
const DEFAULT_RUN_TIMEOUT_MS: i64 = 25_000;
/// A queue with a longer delay is waiting for another day, not backing off.
const MAX_BACKOFF_MS: i64 = 3_600_000;
const MAX_REJECTIONS_LISTED: usize = 100;
const UNTIL_NEXT_RUN: i64 = i64::MAX;

/// What is left in the outbox of the issuers that this client has set up.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct Work {
    /// How many documents are still pending.
    pub pending: i64,
    /// How many of those have no failure, and wait for their day to end: SUNAT's boletas.
    pub waiting_for_tomorrow: i64,
    /// When to run again; absent if there is nothing to send or to query.
    pub next_due_in_ms: Option<i64>,
    /// The rejections, of this run or an earlier one, that are neither revised nor acknowledged; at most 100.
    #[uniffi(default = [])]
    pub rejected: Vec<Document>,
}

/// What ends a run of the worker, apart from its timeout.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StopCondition {
    /// No queue is due now.
    NothingDue,
    /// Nothing more can be sent or queried today.
    Idle,
    Cancelled,
}

type DispatchableQueue = (QueueRow, Arc<dyn QueueProcessor>);

/// Dispatches the queues of `sender`, or of every registered handler.
pub(crate) fn run_worker(
    runtime: &Arc<JournalRuntime>,
    sender: Option<&SenderIdentity>,
    stop: StopCondition,
    wait: &Wait,
) -> Result<Work> {
    runtime.check_open()?;
    if stop == StopCondition::Idle {
        schedule_polls_now(runtime, sender)?;
    }
    let default_timeout_ms =
        if stop == StopCondition::NothingDue { DEFAULT_RUN_TIMEOUT_MS } else { i64::MAX };
    let deadline_ms = runtime.host.uptime_ms().saturating_add(wait.timeout_ms.unwrap_or(default_timeout_ms));
    let tasks = runtime.get_tasks();
    let mut round = VecDeque::<DispatchableQueue>::new();
    let mut running = Vec::<Arc<QueueTask>>::new();
    // Queues that are leased elsewhere or have failed, and the uptime until which they are skipped.
    let mut skipped = HashMap::<Hash, i64>::new();
    // One queue's error stops no other, so it is returned at the end.
    let mut first_error = None;
    loop {
        let (signal_count, uptime_ms) = (tasks.work_signal.get_count(), runtime.host.uptime_ms());
        skipped.retain(|_, until_ms| *until_ms > uptime_ms);
        for task in running.extract_if(.., |task| !task.is_running()) {
            let until_ms = match (task.get_result_after(0), stop) {
                (Some(Ok(QueueStatus::LeasedElsewhere)), StopCondition::NothingDue) => UNTIL_NEXT_RUN,
                (Some(Ok(QueueStatus::LeasedElsewhere)), _) => uptime_ms + POLL_INTERVAL_MS,
                (Some(Err(error)), StopCondition::Cancelled) => {
                    tracing::error!("the worker will retry a series: {error}");
                    uptime_ms + runtime.timing.backoff_base_ms
                }
                (Some(Err(error)), _) => {
                    first_error.get_or_insert(error);
                    UNTIL_NEXT_RUN
                }
                _ => continue,
            };
            skipped.insert(task.queue_hash, until_ms);
        }
        if uptime_ms >= deadline_ms || wait.is_cancelled() || runtime.closed.is_cancelled() {
            break;
        }

        let mut sleep_ms =
            if running.is_empty() && skipped.is_empty() { DATABASE_POLL_MS } else { POLL_INTERVAL_MS };
        if round.is_empty() {
            let (mut queues, now_ms) = (list_dispatchable_queues(runtime, sender)?, runtime.host.now_ms());
            queues.retain(|(queue, _)| skipped.get(&queue.queue_hash) != Some(&UNTIL_NEXT_RUN));
            let due_times = queues
                .iter()
                .filter(|(queue, _)| !queue.is_polling)
                .filter_map(|(queue, _)| queue.get_due_ms(now_ms));
            let next_due_in_ms = due_times.min().map_or(i64::MAX, |due_ms| due_ms - now_ms);
            queues.retain(|(queue, _)| {
                QueueStatus::from_row(queue, now_ms) == QueueStatus::Ready
                    && running.iter().all(|task| task.queue_hash != queue.queue_hash)
                    && !skipped.contains_key(&queue.queue_hash)
            });
            round = interleave_tenants(queues);
            let may_stop = stop == StopCondition::NothingDue
                || stop == StopCondition::Idle && next_due_in_ms > MAX_BACKOFF_MS;
            if may_stop && round.is_empty() && running.is_empty() {
                break;
            }
            if next_due_in_ms > 0 {
                sleep_ms = sleep_ms.min(next_due_in_ms);
            }
        }
        while running.len() < MAX_CONCURRENT_ATTEMPTS
            && let Some((queue, processor)) = round.pop_front()
        {
            running.push_mut(tasks.get_task(queue.queue_hash, queue.series_hash)).start(runtime, &processor);
        }
        tasks.work_signal.wait_after(signal_count, sleep_ms.min(deadline_ms - uptime_ms));
        running.iter().for_each(|task| task.renew_lease(runtime));
    }
    first_error.map_or_else(|| count_remaining_work(runtime, sender), Err)
}

/// Runs the worker on its own thread, until the result is cancelled or the journal is closed.
pub(crate) fn start_background_worker(runtime: &Arc<JournalRuntime>) -> Result<Arc<Cancellation>> {
    runtime.check_open()?;
    let cancellation = Arc::<Cancellation>::default();
    let (thread_runtime, wait) =
        (runtime.clone(), Wait { timeout_ms: None, cancellation: Some(cancellation.clone()) });
    let job = move || {
        while !wait.is_cancelled() && !thread_runtime.closed.is_cancelled() {
            if let Err(error) = run_worker(&thread_runtime, None, StopCondition::Cancelled, &wait) {
                tracing::error!("the worker will retry: {error}");
                thread_runtime.host.sleep(thread_runtime.timing.backoff_base_ms);
            }
        }
    };
    runtime.host.spawn(Box::new(job)).map_err(|error| build_stopped_error(&error.to_string()))?;
    Ok(cancellation)
}

/// Applies `update` to each of a sender's active queues, and makes them due.
pub(crate) fn schedule_queues_now<S: SeriesState>(
    runtime: &JournalRuntime,
    sender: &SenderIdentity,
    update: impl Fn(&mut SeriesTransaction<S>),
) -> Result<()> {
    runtime.check_open()?;
    runtime.store.write_idempotent(|db| {
        for queue in list_active_queues(db)?.into_iter().filter(|queue| queue.sender_hash == sender.hash) {
            let mut series = SeriesTransaction::load(db, runtime, queue, 1, Vec::new(), Revisions::new())?;
            update(&mut series);
            series.schedule_at(DUE_IMMEDIATELY);
            series.save()?;
        }
        Ok(())
    })?;
    runtime.get_tasks().work_signal.notify();
    Ok(())
}

fn list_dispatchable_queues(
    runtime: &JournalRuntime,
    sender: Option<&SenderIdentity>,
) -> Result<Vec<DispatchableQueue>> {
    let mut queues = runtime.store.read(list_active_queues)?;
    queues.retain(|queue| sender.is_none_or(|sender| sender.hash == queue.sender_hash));
    let with_processor =
        |queue: QueueRow| runtime.find_processor(&queue.sender_hash).map(|processor| (queue, processor));
    Ok(queues.into_iter().filter_map(with_processor).collect())
}

/// Polling never ends by itself, so a run until idle polls each such queue once.
fn schedule_polls_now(runtime: &JournalRuntime, sender: Option<&SenderIdentity>) -> Result<()> {
    for (queue, _) in list_dispatchable_queues(runtime, sender)?.iter().filter(|(queue, _)| queue.is_polling)
    {
        runtime.store.write_idempotent(|db| {
            let stored: QueueRow = db.require(&queue.queue_hash)?;
            db.compare_and_swap(&stored, &mut QueueRow { due_ms: Some(DUE_IMMEDIATELY), ..stored.clone() })
        })?;
    }
    Ok(())
}

fn count_remaining_work(runtime: &JournalRuntime, sender: Option<&SenderIdentity>) -> Result<Work> {
    let queues = list_dispatchable_queues(runtime, sender)?;
    let tenants = sender.map_or_else(|| runtime.list_tenants(), |sender| [sender.tenant.hash].into());
    let now_ms = runtime.host.now_ms();
    runtime.store.read(|db| {
        let mut work =
            Work { pending: 0, waiting_for_tomorrow: 0, next_due_in_ms: None, rejected: Vec::new() };
        for tenant_hash in &tenants {
            let limit = MAX_REJECTIONS_LISTED - work.rejected.len();
            if limit > 0 {
                work.rejected
                    .extend(list_unacknowledged(db, tenant_hash, limit)?.into_iter().map(Document::from));
            }
        }
        for (queue, _) in &queues {
            let queued_count = count_queued(db, &queue.queue_hash)?;
            work.pending += queued_count;
            if queue.is_polling && queue.findings.is_empty() {
                work.waiting_for_tomorrow += queued_count;
            }
            let lease = load_lease(db, &queue.series_hash)?;
            let lease_until_ms = is_leased(lease, &runtime.timing, now_ms).then_some(lease.lease_until_ms);
            let due_ms = queue.get_due_ms(now_ms).max(lease_until_ms).unwrap_or(DUE_IMMEDIATELY);
            work.next_due_in_ms = work.next_due_in_ms.into_iter().chain([(due_ms - now_ms).max(0)]).min();
        }
        Ok(work)
    })
}

/// Each tenant's first queue, then each tenant's second, and so on.
fn interleave_tenants(mut queues: Vec<DispatchableQueue>) -> VecDeque<DispatchableQueue> {
    let mut counts = HashMap::<Hash, usize>::new();
    let get_rank = |(queue, _): &DispatchableQueue| {
        *counts.entry(queue.tenant_hash).and_modify(|count| *count += 1).or_default()
    };
    let ranks: Vec<_> = queues.iter().map(get_rank).collect();
    let mut ranked: Vec<_> = ranks.into_iter().zip(queues.drain(..)).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, queue)| queue).collect()
}
