//! This process's dispatch threads: at most one per queue, and the signals that callers wait on.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

use super::attempt::{QueueStatus, dispatch_queue};
use super::row_cache::RowCache;
use crate::crypto::hash::Hash;
use crate::journal::{JournalRuntime, QueueProcessor, Series};
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::runtime::cancellation::SHUTDOWN_GRACE_MS;
use crate::runtime::host::{lock, to_duration};
use crate::store::repository::series::set_lease_expiry;

/// Counts notifications, so that a thread can wait for the next one after the last that it saw.
#[derive(Default)]
pub(in crate::journal) struct Signal {
    count: Mutex<u64>,
    condition: Condvar,
}

impl Signal {
    pub fn get_count(&self) -> u64 {
        *lock(&self.count)
    }

    pub fn notify(&self) {
        *lock(&self.count) += 1;
        self.condition.notify_all();
    }

    pub fn wait_after(&self, seen_count: u64, timeout_ms: i64) {
        let result = self
            .condition
            .wait_timeout_while(lock(&self.count), to_duration(timeout_ms), |count| *count == seen_count);
        drop(result.unwrap_or_else(PoisonError::into_inner));
    }
}

#[derive(Default)]
pub(in crate::journal) struct TaskRegistry {
    tasks: Mutex<HashMap<Hash, Arc<QueueTask>>>,
    /// Notified when an attempt ends or there is new work.
    pub work_signal: Signal,
    /// Each subscription thread holds a clone, so that shutdown can wait for them.
    pub listener_guard: Arc<()>,
}

impl TaskRegistry {
    pub fn get_task(&self, queue_hash: Hash, series_hash: Hash) -> Arc<QueueTask> {
        let create_task = || QueueTask {
            queue_hash,
            series_hash,
            series: OnceLock::new(),
            cache: RowCache::default(),
            state: Mutex::default(),
            change_signal: Signal::default(),
        };
        lock(&self.tasks).entry(queue_hash).or_insert_with(|| Arc::new(create_task())).clone()
    }

    pub fn shut_down(&self, runtime: &JournalRuntime) {
        self.work_signal.notify();
        let tasks: Vec<_> = lock(&self.tasks).values().cloned().collect();
        let deadline_ms = runtime.host.uptime_ms() + SHUTDOWN_GRACE_MS;
        let is_busy =
            || tasks.iter().any(|task| task.is_running()) || Arc::strong_count(&self.listener_guard) > 1;
        while is_busy() && runtime.host.uptime_ms() < deadline_ms {
            runtime.host.sleep(1);
        }
        // The process is about to exit, so the next owner need not wait for these leases.
        for task in tasks {
            let lease = lock(&task.state).lease.take();
            lease.inspect(|lease| task.write_lease_expiry(runtime, &lease.token, 0));
        }
    }
}

/// This process's work on one queue.
pub(in crate::journal) struct QueueTask {
    pub queue_hash: Hash,
    pub series_hash: Hash,
    /// Notified whenever the queue's documents may have changed.
    pub change_signal: Signal,
    /// Filled only while a caller waits.
    pub cache: RowCache,
    pub(super) series: OnceLock<Series>,
    state: Mutex<QueueTaskState>,
}

#[derive(Default)]
struct QueueTaskState {
    waiter_count: usize,
    is_running: bool,
    /// How many attempts have started.
    attempt_count: u64,
    /// The number and the result of the last attempt that ended.
    last_result: Option<(u64, Result<QueueStatus>)>,
    /// Whether the running attempt probes an endpoint whose breaker has tripped.
    is_probing: bool,
    series_version: i64,
    lease: Option<HeldLease>,
}

struct HeldLease {
    token: String,
    renewed_ms: i64,
}

impl QueueTask {
    /// Starts a dispatch thread unless one is running. Its attempts continue for as long as a caller waits.
    pub fn start(self: &Arc<Self>, runtime: &Arc<JournalRuntime>, processor: &Arc<dyn QueueProcessor>) {
        if std::mem::replace(&mut lock(&self.state).is_running, true) {
            return;
        }
        let (task, thread_runtime, processor) = (self.clone(), runtime.clone(), processor.clone());
        let job = move || loop {
            lock(&task.state).attempt_count += 1;
            let result =
                catch_unwind(AssertUnwindSafe(|| dispatch_queue(&thread_runtime, &task, processor.as_ref())));
            if !task.finish_attempt(
                &thread_runtime,
                result.unwrap_or_else(|_| Err(build_stopped_error("a panic"))),
            ) {
                return;
            }
        };
        if let Err(error) = runtime.host.spawn(Box::new(job)) {
            lock(&self.state).attempt_count += 1;
            self.finish_attempt(runtime, Err(build_stopped_error(&error.to_string())));
        }
    }

    /// Stores an attempt's result. Returns whether to make another.
    fn finish_attempt(&self, runtime: &JournalRuntime, result: Result<QueueStatus>) -> bool {
        let mut state = lock(&self.state);
        let should_continue =
            result == Ok(QueueStatus::Ready) && state.waiter_count > 0 && !runtime.closed.is_cancelled();
        state.last_result = Some((state.attempt_count, result));
        (state.is_running, state.is_probing, state.lease) = (should_continue, false, None);
        drop(state);
        if !should_continue {
            self.change_signal.notify();
        }
        runtime.get_tasks().work_signal.notify();
        should_continue
    }

    pub fn is_running(&self) -> bool {
        lock(&self.state).is_running
    }

    pub fn get_attempt_count(&self) -> u64 {
        lock(&self.state).attempt_count
    }

    /// The last attempt's result, unless it is among the first `attempt_count`, which predate the caller's document.
    pub fn get_result_after(&self, attempt_count: u64) -> Option<Result<QueueStatus>> {
        lock(&self.state)
            .last_result
            .clone()
            .filter(|(number, _)| *number > attempt_count)
            .map(|(_, result)| result)
    }

    pub(super) fn set_probing(&self, is_probing: bool) {
        lock(&self.state).is_probing = is_probing;
    }

    /// Whether one of the first `attempt_count` attempts is a running probe. For later documents the breaker is open.
    pub fn is_probing_since(&self, attempt_count: u64) -> bool {
        let state = lock(&self.state);
        state.is_probing && state.attempt_count <= attempt_count
    }

    pub(super) fn has_waiters(&self) -> bool {
        lock(&self.state).waiter_count > 0
    }

    /// Notifies the waiters if the series has changed, possibly in another process.
    pub(super) fn observe_series_version(&self, version: i64) {
        if std::mem::replace(&mut lock(&self.state).series_version, version) != version {
            self.change_signal.notify();
        }
    }

    pub(super) fn set_held_lease(&self, token: Option<String>, runtime: &JournalRuntime) {
        lock(&self.state).lease =
            token.map(|token| HeldLease { token, renewed_ms: runtime.host.uptime_ms() });
    }

    /// Whoever waits for a slow response calls this, so that other processes can tell a slow owner from a dead one.
    pub fn renew_lease(&self, runtime: &JournalRuntime) {
        let now_ms = runtime.host.uptime_ms();
        let token = match &mut lock(&self.state).lease {
            Some(lease) if now_ms - lease.renewed_ms >= runtime.timing.lease_ms / 3 => {
                lease.renewed_ms = now_ms;
                lease.token.clone()
            }
            _ => return,
        };
        self.write_lease_expiry(runtime, &token, runtime.host.now_ms() + runtime.timing.lease_ms);
    }

    fn write_lease_expiry(&self, runtime: &JournalRuntime, token: &str, until_ms: i64) {
        if let Err(error) = runtime.store.write(|db| set_lease_expiry(db, &self.series_hash, token, until_ms))
        {
            tracing::warn!("a lease could not be updated, and will expire: {error}");
        }
    }
}

/// Keeps a queue's attempts going while a caller waits.
pub(in crate::journal) struct Waiter {
    pub task: Arc<QueueTask>,
}

impl Waiter {
    pub fn new(task: Arc<QueueTask>) -> Self {
        lock(&task.state).waiter_count += 1;
        Self { task }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        lock(&self.task.state).waiter_count -= 1;
        if !self.task.has_waiters() {
            self.task.cache.clear();
        }
    }
}

pub(in crate::journal) fn build_stopped_error(cause: &str) -> Error {
    Error::storage(finding!(
        "stopped",
        "",
        "background work stopped: {cause}",
        "se detuvo el trabajo en segundo plano: {cause}",
    ))
}
