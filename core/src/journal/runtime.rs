//! The services that the issuers, waiting callers and worker of one open database share.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use super::dispatch::scheduler::TaskRegistry;
use super::recording::numbering;
use super::recording::queues::QueueChanges;
use super::restore::{MAX_UNKNOWN_SERIES_LOOKUPS, RESTORE_PERIOD_MS, detect_restore};
use super::{AuthorityClock, DUE_IMMEDIATELY, QueueProcessor, SenderIdentity, Series};
use crate::crypto::hash::Hash;
use crate::model::error::{Error, Result};
use crate::model::finding::finding;
use crate::model::options::Timing;
use crate::runtime::cancellation::Cancellation;
use crate::runtime::fork::{PerProcess, acquire_fork_guard};
use crate::runtime::host::{Host, lock};
use crate::store::Store;
use crate::store::repository::series::{NumberRow, increment_counter};

pub(crate) struct JournalRuntime {
    pub host: Arc<dyn Host>,
    pub timing: Timing,
    pub closed: Arc<Cancellation>,
    pub subscriptions_cancelled: Cancellation,
    pub(super) store: Store,
    /// When the journal was last restored from a backup, as of the time that it was opened.
    pub(super) restored_ms: Option<i64>,
    /// By sender hash. The worker dispatches only the queues that have one.
    processors: Mutex<HashMap<Hash, Arc<dyn QueueProcessor>>>,
    /// By endpoint.
    clocks: Mutex<HashMap<String, Arc<AuthorityClock>>>,
    tasks: PerProcess<TaskRegistry>,
}

impl JournalRuntime {
    pub fn new(store: Store, host: Arc<dyn Host>, timing: Timing) -> Self {
        Self {
            store,
            restored_ms: None,
            host,
            timing,
            closed: Arc::default(),
            subscriptions_cancelled: Cancellation::default(),
            processors: Mutex::default(),
            clocks: Mutex::default(),
            tasks: PerProcess::default(),
        }
    }

    /// Checks whether the journal is an older copy of itself. It precedes every other use.
    pub fn check_for_restore(&mut self) -> Result<()> {
        self.store.enable_watermark();
        self.restored_ms = detect_restore(&self.store, self.host.now_ms())?;
        Ok(())
    }

    /// The time of the last restore, while the sales that it lost may still be replayed.
    pub fn get_recent_restore(&self) -> Option<i64> {
        self.restored_ms.filter(|restored_ms| self.host.now_ms() - restored_ms < RESTORE_PERIOD_MS)
    }

    /// The number after which the vouchers of a series that the journal never used are looked up.
    pub(super) fn get_initial_last_number(&self, remote_last: i64) -> i64 {
        let lookup_count = self.get_recent_restore().map_or(0, |_| MAX_UNKNOWN_SERIES_LOOKUPS);
        (remote_last - lookup_count).max(0)
    }

    /// See [`Store::write_backup`].
    pub fn write_backup(&self, path: &str) -> Result<()> {
        self.store.write_backup(path.as_ref())
    }

    /// The number that the journal would assign next in a series that it numbers.
    pub fn get_next_number(&self, series: &Series) -> Result<i64> {
        Ok(self.store.read(|db| db.get::<NumberRow>(&series.hash))?.map_or(1, |row| row.next_number))
    }

    /// Replaces any earlier handler of the same sender.
    pub fn register_handler(&self, handler: Arc<dyn QueueProcessor>) {
        let _fork_guard = acquire_fork_guard();
        lock(&self.processors).insert(handler.get_sender().hash, handler);
    }

    /// The clock of the authority at `endpoint`, which all its issuers share.
    pub fn get_clock(&self, endpoint: &str) -> Arc<AuthorityClock> {
        let _fork_guard = acquire_fork_guard();
        let create_clock = || Arc::new(AuthorityClock::new(endpoint, self.store.clone(), self.host.clone()));
        lock(&self.clocks).entry(endpoint.to_owned()).or_insert_with(create_clock).clone()
    }

    /// Schedules a queue that holds no documents, for a handler that has periodic work.
    pub fn start_queue(&self, sender: &SenderIdentity, series: &Series) -> Result<()> {
        self.store.write_idempotent(|db| {
            let mut queues = QueueChanges::new(self.host.now_ms());
            queues.open_queue(db, sender, series)?.due_ms.get_or_insert(DUE_IMMEDIATELY);
            queues.save(db)
        })
    }

    /// See [`numbering::open_or_correct_series`].
    pub fn open_series(&self, series: &Series, next_number: i64) -> Result<i64> {
        self.check_open()?;
        self.store.write_idempotent(|db| numbering::open_or_correct_series(db, series, next_number))
    }

    /// The next value of a durable counter, and above `floor`. Values may be skipped, and are never repeated.
    pub fn increment_counter(&self, counter_hash: Hash, floor: i64) -> Result<i64> {
        self.store.write_idempotent(|db| increment_counter(db, counter_hash, floor, 1))
    }

    pub fn check_open(&self) -> Result<()> {
        if self.closed.is_cancelled() {
            return Err(Error::not_allowed(finding!(
                "closed",
                "",
                "the client is closed",
                "el cliente está cerrado"
            )));
        }
        Ok(())
    }

    /// Ends every wait, gives running attempts a grace period, and closes the database connections.
    pub fn close(&self) {
        self.closed.cancel();
        self.subscriptions_cancelled.cancel();
        self.get_tasks().shut_down(self);
        self.store.close();
    }

    pub(super) fn find_processor(&self, sender_hash: &Hash) -> Option<Arc<dyn QueueProcessor>> {
        let _fork_guard = acquire_fork_guard();
        lock(&self.processors).get(sender_hash).cloned()
    }

    /// The hashes of the tenants that have a handler.
    pub(super) fn list_tenants(&self) -> BTreeSet<Hash> {
        let _fork_guard = acquire_fork_guard();
        lock(&self.processors).values().map(|processor| processor.get_sender().tenant.hash).collect()
    }

    pub(super) fn get_tasks(&self) -> &TaskRegistry {
        self.tasks.get_or_init(TaskRegistry::default)
    }
}
