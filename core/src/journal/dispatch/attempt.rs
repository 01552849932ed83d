//! One dispatch attempt: lease the series, commit the request, send it, and commit the response.

use super::backoff::is_delay_active;
use super::circuit_breaker::{self, load_breaker, update_breaker};
use super::scheduler::QueueTask;
use super::series_transaction::{LINGER_MS, Revisions, SavedRows};
use crate::journal::{
    DbResult, DocumentRow, EndpointStatus, JournalRuntime, LeaseStatus, QueueProcessor, RequestError, Series,
    SeriesState, SeriesTransaction,
};
use crate::model::document::Event;
use crate::model::error::Result;
use crate::model::finding::finding;
use crate::model::options::Timing;
use crate::runtime::cancellation::POLL_INTERVAL_MS;
use crate::runtime::host::to_timestamp;
use crate::store::Db;
use crate::store::repository::documents::{list_queued, list_unsent};
use crate::store::repository::queues::{BreakerRow, QueueRow};
use crate::store::repository::series::{LeaseSnapshot, SeriesRow, load_lease};

/// A queue's status after an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum QueueStatus {
    /// It is due again immediately.
    Ready,
    LeasedElsewhere,
    Delayed {
        until_ms: i64,
    },
    Idle,
}

impl QueueStatus {
    pub(super) fn from_row(queue: &QueueRow, now_ms: i64) -> Self {
        match queue.get_due_ms(now_ms) {
            None => Self::Idle,
            Some(until_ms) if until_ms > now_ms => Self::Delayed { until_ms },
            Some(_) => Self::Ready,
        }
    }
}

pub(in crate::journal) enum ClaimResult<R> {
    /// The attempt holds the lease, and this request is committed.
    Acquired(R),
    /// There is no request to send.
    Skipped(QueueStatus),
}

pub(crate) struct DispatchAttempt<'a> {
    pub(in crate::journal) runtime: &'a JournalRuntime,
    task: &'a QueueTask,
    endpoint: &'a str,
    /// Unique across processes, so it fences this attempt from every other.
    lease_token: String,
    revisions: Revisions,
    /// The series' version after this attempt's last transaction, and the documents as that left them.
    saved_documents: Option<(i64, Vec<DocumentRow>)>,
}

/// Makes one attempt on a queue. While callers wait for the queue, it also waits for another owner's lease.
pub(super) fn dispatch_queue(
    runtime: &JournalRuntime,
    task: &QueueTask,
    processor: &dyn QueueProcessor,
) -> Result<QueueStatus> {
    let mut attempt = DispatchAttempt {
        runtime,
        task,
        endpoint: processor.get_endpoint(),
        lease_token: runtime.host.generate_id(),
        revisions: Revisions::new(),
        saved_documents: None,
    };
    let start_ms = runtime.host.uptime_ms();
    loop {
        let (queue, lease, breaker) = runtime.store.read(|db| attempt.load_queue_state(db))?;
        let now_ms = runtime.host.now_ms();
        let status = QueueStatus::from_row(&queue, now_ms);
        if status != QueueStatus::Ready || runtime.closed.is_cancelled() {
            return Ok(status);
        }
        let is_breaker_open = circuit_breaker::is_open(&breaker, &runtime.timing, now_ms);
        let is_lingering = queue.arrival_count < queue.linger_arrival_count
            && (queue.linger_until_ms - LINGER_MS..queue.linger_until_ms).contains(&now_ms);
        if is_leased(lease, &runtime.timing, now_ms) {
            if !task.has_waiters() {
                return Ok(QueueStatus::LeasedElsewhere);
            }
            if is_breaker_open {
                return Ok(QueueStatus::Delayed {
                    until_ms: breaker.open_until_ms.min(now_ms + POLL_INTERVAL_MS),
                });
            }
            task.observe_series_version(lease.version);
            runtime.host.sleep(POLL_INTERVAL_MS.min(1 + (runtime.host.uptime_ms() - start_ms) / 50));
        } else if is_breaker_open {
            return attempt.delay_until_breaker_closes(&breaker);
        } else if is_lingering {
            task.observe_series_version(lease.version);
            runtime.host.sleep(1);
        } else {
            task.set_probing(circuit_breaker::is_tripped(&breaker));
            return processor.process_queue(&mut attempt);
        }
    }
}

pub(super) fn is_leased(lease: LeaseSnapshot, timing: &Timing, now_ms: i64) -> bool {
    is_delay_active(lease.lease_until_ms, now_ms, timing.lease_ms.max(Timing::default().lease_ms))
}

/// Logs each failure once, and the recovery.
fn log_queue_change(before: &QueueRow, after: &QueueRow) {
    let QueueRow { tenant, failure_count: failures, findings, .. } = after;
    for finding in findings {
        if *failures > before.failure_count || !before.findings.contains(finding) {
            tracing::warn!(tenant, failures, "documents are waiting: {finding}");
        }
    }
    if findings.is_empty() && !before.findings.is_empty() {
        tracing::info!(tenant, "documents are moving again");
    }
}

impl DispatchAttempt<'_> {
    pub(in crate::journal) fn get_series(&self) -> Result<Series> {
        if let Some(series) = self.task.series.get() {
            return Ok(series.clone());
        }
        let row: SeriesRow = self.runtime.store.read(|db| db.require(&self.task.series_hash))?;
        Ok(self.task.series.get_or_init(|| Series::from_row(&row)).clone())
    }

    /// Lets `plan` choose a request from the first `limit` queued documents, and commits it with the lease.
    pub(in crate::journal) fn claim_series<S: SeriesState, R>(
        &mut self,
        limit: usize,
        mut plan: impl FnMut(&mut SeriesTransaction<S>) -> DbResult<Option<R>>,
    ) -> Result<ClaimResult<R>> {
        let runtime = self.runtime;
        let (mut request, mut observed_version, mut has_settled) = (None, 0, false);
        let skipped = runtime.store.write_idempotent(|db| {
            let (queue, lease, breaker) = self.load_queue_state(db)?;
            let now_ms = runtime.host.now_ms();
            if is_leased(lease, &runtime.timing, now_ms) {
                // After a commit with an unknown outcome, this read confirms it.
                let owner = db.require::<SeriesRow>(&queue.series_hash)?.lease_token;
                return Ok((owner.as_ref() != Some(&self.lease_token)).then_some(QueueStatus::Ready));
            }
            if QueueStatus::from_row(&queue, now_ms) != QueueStatus::Ready
                || circuit_breaker::is_open(&breaker, &runtime.timing, now_ms)
            {
                return Ok(Some(QueueStatus::Ready));
            }
            let rows = list_queued(db, &queue.queue_hash, limit)?;
            let revisions = self.task.cache.take_revisions(&rows);
            let mut series = SeriesTransaction::load(db, runtime, queue, limit, rows, revisions)?;
            // A commit with an unknown outcome may still apply, and must not pass for this plan's.
            self.lease_token = runtime.host.generate_id();
            request = plan(&mut series)?;
            series.series_row.lease_token = request.as_ref().map(|_| self.lease_token.clone());
            series.series_row.lease_until_ms =
                request.as_ref().map_or(0, |_| now_ms + runtime.timing.lease_ms);
            series.save()?;
            let status = QueueStatus::from_row(&series.queue, now_ms);
            has_settled = !self.retain_rows(series.into_saved_rows()).is_empty();
            observed_version = lease.version;
            if request.is_none() {
                return Ok(Some(status));
            }
            update_breaker(db, &breaker, |breaker| {
                circuit_breaker::admit_request(breaker, &runtime.timing, now_ms)
            })?;
            Ok(None)
        })?;
        let (None, Some(request)) = (skipped, request) else {
            return Ok(ClaimResult::Skipped(skipped.unwrap_or(QueueStatus::Ready)));
        };
        self.task.set_held_lease(Some(self.lease_token.clone()), runtime);
        // Callers learn of the previous attempt only now, so that they use the database during this request.
        if has_settled {
            self.task.change_signal.notify();
        } else {
            self.task.observe_series_version(observed_version);
        }
        Ok(ClaimResult::Acquired(request))
    }

    pub(in crate::journal) fn has_waiters(&self) -> bool {
        self.task.has_waiters() && !self.runtime.closed.is_cancelled()
    }

    /// Runs `send`, and meanwhile commits what `update` does with the first `limit` unsent documents, keeping
    /// the lease. Unless `is_required`, the update is skipped when fewer documents are queued.
    pub(in crate::journal) fn send_while_committing<S: SeriesState, T: Send, R>(
        &mut self,
        send: impl FnOnce() -> T + Send,
        limit: usize,
        is_required: bool,
        mut update: impl FnMut(&mut SeriesTransaction<S>, LeaseStatus) -> Option<R>,
    ) -> (T, Option<R>) {
        let (mut send, mut response, mut result) = (Some(send), None, Ok(None));
        self.runtime.host.run_concurrently(&mut || response = send.take().map(|send| send()), &mut || {
            result = self.commit_update(limit, is_required, &mut update);
        });
        // The attempt's last commit repeats what failed here.
        let result = result.inspect_err(|error| tracing::debug!("the next batch was not committed: {error}"));
        (response.expect("both closures ran"), result.ok().flatten())
    }

    fn commit_update<S: SeriesState, R>(
        &mut self,
        limit: usize,
        is_required: bool,
        update: &mut impl FnMut(&mut SeriesTransaction<S>, LeaseStatus) -> Option<R>,
    ) -> Result<Option<R>> {
        let (runtime, task) = (self.runtime, self.task);
        if !is_required && runtime.store.read(|db| list_unsent(db, &task.queue_hash, limit))?.len() < limit {
            return Ok(None);
        }
        let (result, saved) = runtime.store.write_idempotent(|db| {
            let (queue, lease, _) = self.load_queue_state(db)?;
            let mut rows = list_unsent(db, &queue.queue_hash, limit)?;
            let mut revisions = task.cache.take_revisions(&rows);
            revisions.extend(self.revisions.clone());
            rows.extend(self.take_saved_documents(lease));
            let mut series = SeriesTransaction::load(db, runtime, queue, limit, rows, revisions)?;
            let lease = get_lease_status(&series.series_row, &self.lease_token);
            if lease == LeaseStatus::Held {
                series.series_row.lease_until_ms = series.now_ms() + runtime.timing.lease_ms;
            }
            let result = update(&mut series, lease);
            series.save()?;
            Ok((result, series.into_saved_rows()))
        })?;
        self.cache_settled_rows(saved);
        task.change_signal.notify();
        Ok(result)
    }

    /// Commits what `apply` does with the response, and releases the lease.
    pub(in crate::journal) fn commit_response<S: SeriesState>(
        &mut self,
        limit: usize,
        endpoint: EndpointStatus,
        mut apply: impl FnMut(&mut SeriesTransaction<S>, LeaseStatus) -> DbResult<()>,
    ) -> Result<QueueStatus> {
        self.task.set_held_lease(None, self.runtime);
        let lease_token = self.lease_token.clone();
        self.commit_result(limit, endpoint, |series| {
            let lease = get_lease_status(&series.series_row, &lease_token);
            if lease == LeaseStatus::Held {
                (series.series_row.lease_token, series.series_row.lease_until_ms) = (None, 0);
            }
            apply(series, lease)
        })
    }

    /// Commits a failure that came before the series was claimed.
    pub(in crate::journal) fn record_login_failure<S: SeriesState>(
        &mut self,
        error: &RequestError,
    ) -> Result<QueueStatus> {
        let endpoint = if error.is_outage() { EndpointStatus::Unavailable } else { EndpointStatus::Unknown };
        self.commit_result(1, endpoint, |series: &mut SeriesTransaction<S>| {
            series.append_failure(Event::NotSent, error);
            series.schedule_retry(error);
            Ok(())
        })
    }

    fn commit_result<S: SeriesState>(
        &mut self,
        limit: usize,
        endpoint: EndpointStatus,
        mut apply: impl FnMut(&mut SeriesTransaction<S>) -> DbResult<()>,
    ) -> Result<QueueStatus> {
        let runtime @ JournalRuntime { store, host, timing, .. } = self.runtime;
        let (before, after, saved) = store.write_idempotent(|db| {
            let (queue, lease, breaker) = self.load_queue_state(db)?;
            let rows = self.take_saved_documents(lease);
            let mut series =
                SeriesTransaction::load(db, runtime, queue.clone(), limit, rows, self.revisions.clone())?;
            apply(&mut series)?;
            // The series is written before the breaker, as in `claim_series`, or the two could deadlock.
            series.save()?;
            update_breaker(series.db, &breaker, |breaker| match endpoint {
                EndpointStatus::Unavailable => {
                    circuit_breaker::record_failure(breaker, timing, host.now_ms(), host.random())
                }
                EndpointStatus::Available => circuit_breaker::record_success(breaker),
                EndpointStatus::Unknown => {}
            })?;
            Ok((queue, series.queue.clone(), series.into_saved_rows()))
        })?;
        let (version, status) = (saved.series_version, QueueStatus::from_row(&after, host.now_ms()));
        self.cache_settled_rows(saved);
        if status == QueueStatus::Idle {
            // The next claim then signals nothing, so a single caller is not woken by it.
            self.task.observe_series_version(version);
        }
        log_queue_change(&before, &after);
        Ok(status)
    }

    /// Keeps the rows that the next transaction needs. Returns the settled documents, which may be uncommitted.
    fn retain_rows(&mut self, saved: SavedRows) -> Vec<DocumentRow> {
        self.revisions = saved.revisions;
        self.saved_documents = Some((saved.series_version, saved.referenced));
        saved.settled
    }

    /// `retain_rows` after the commit, when waiting callers may have the settled documents.
    fn cache_settled_rows(&mut self, saved: SavedRows) {
        let settled = self.retain_rows(saved);
        if self.task.has_waiters() {
            self.task.cache.insert_settled(settled);
        }
    }

    /// Valid while the series' version is unchanged. A retried transaction reads the documents again.
    fn take_saved_documents(&mut self, lease: LeaseSnapshot) -> Vec<DocumentRow> {
        let current = self.saved_documents.take().filter(|(version, _)| *version == lease.version);
        current.map_or_else(Vec::new, |(_, documents)| documents)
    }

    fn delay_until_breaker_closes(&self, breaker: &BreakerRow) -> Result<QueueStatus> {
        let (failure_count, until) = (breaker.failure_count, to_timestamp(breaker.open_until_ms));
        let open = finding!(
            "breaker_open",
            "",
            "the authority failed {failure_count} times in a row; it is tried again at {until:.0}",
            "el organismo falló {failure_count} veces seguidas; se reintenta a las {until:.0}",
        );
        self.runtime.store.write_idempotent(|db| {
            let stored: QueueRow = db.require(&self.task.queue_hash)?;
            let (mut queue, now_ms) = (stored.clone(), self.runtime.host.now_ms());
            if queue.due_ms.is_some() {
                queue.schedule_at(breaker.open_until_ms, now_ms);
            }
            queue.findings.retain(|finding| finding.code != open.code);
            queue.findings.push(open.clone());
            db.compare_and_swap(&stored, &mut queue)?;
            Ok(QueueStatus::from_row(&queue, now_ms))
        })
    }

    fn load_queue_state(&self, db: &mut Db) -> DbResult<(QueueRow, LeaseSnapshot, BreakerRow)> {
        let breaker = load_breaker(db, self.endpoint)?;
        // The lease is read last, so its version covers whatever the queue showed.
        Ok((db.require(&self.task.queue_hash)?, load_lease(db, &self.task.series_hash)?, breaker))
    }
}

fn get_lease_status(series: &SeriesRow, lease_token: &str) -> LeaseStatus {
    if series.lease_token.as_deref() == Some(lease_token) { LeaseStatus::Held } else { LeaseStatus::Lost }
}
