//! An authority's time, measured from the `Date` header of its replies and shared through the database.
//!
//! Dates and legal deadlines use this clock. Leases and retry delays use the local one.

mod estimate;

use std::sync::{Arc, Mutex, MutexGuard};

use jiff::Timestamp;

pub(crate) use self::estimate::ClockStatus;
use self::estimate::{ClockEstimate, LocalTime};
use crate::net::http::{NoReply, Reply, Request, Transport};
use crate::runtime::fork::PerProcess;
use crate::runtime::host::{Host, lock, to_timestamp};
use crate::store::Store;
use crate::store::repository::clocks::{load_measurement, save_measurement};

pub(crate) struct AuthorityClock {
    /// The URL that identifies the authority.
    endpoint: String,
    store: Store,
    host: Arc<dyn Host>,
    estimate: PerProcess<Mutex<ClockEstimate>>,
}

impl AuthorityClock {
    pub(super) fn new(endpoint: &str, store: Store, host: Arc<dyn Host>) -> Self {
        Self { endpoint: endpoint.to_owned(), store, host, estimate: PerProcess::default() }
    }

    /// The local time, corrected by the measured skew.
    pub fn now(&self) -> Timestamp {
        let (estimate, now) = self.lock_estimate();
        to_timestamp(now.wall_ms + estimate.get_offset(now).0)
    }

    pub fn get_status(&self) -> ClockStatus {
        let (estimate, now) = self.lock_estimate();
        estimate.get_offset(now).1
    }

    /// The local time at which the authority's clock reaches `authority_ms`.
    pub fn to_local_ms(&self, authority_ms: i64) -> i64 {
        let (estimate, now) = self.lock_estimate();
        authority_ms.saturating_sub(estimate.get_offset(now).0)
    }

    /// The authority's time at `local_ms`, if this process measured a skew only after that instant.
    pub fn find_late_correction(&self, local_ms: i64) -> Option<Timestamp> {
        self.lock_estimate().0.find_late_offset(local_ms).map(|offset_ms| to_timestamp(local_ms + offset_ms))
    }

    /// Loads another process's measurement, unless this one has its own. No transaction may be open.
    pub fn refresh(&self) {
        let (estimate, now) = self.lock_estimate();
        if !estimate.needs_load(now) {
            return;
        }
        drop(estimate);
        // The caller's next statement reports a storage error.
        if let Ok(stored) = self.store.read(|db| load_measurement(db, &self.endpoint)) {
            self.lock_estimate().0.set_stored(stored, now);
        }
    }

    /// Returns a transport that measures this clock with every reply of `transport`.
    pub fn observe_transport(self: &Arc<Self>, transport: Arc<dyn Transport>) -> Arc<dyn Transport> {
        Arc::new(MeasuringTransport { clock: self.clone(), transport })
    }

    fn record_reply(&self, server_time: Option<Timestamp>, sent_uptime_ms: i64) {
        let (mut estimate, now) = self.lock_estimate();
        let server_ms = server_time.map(Timestamp::as_millisecond);
        let Some(measurement) = estimate.record_reply(server_ms, sent_uptime_ms, now) else { return };
        drop(estimate);
        if measurement.offset_ms != 0 {
            let skew = -measurement.offset_ms / 1_000;
            tracing::warn!("this machine's clock is {skew} s ahead of {}", self.endpoint);
        }
        if let Err(error) = self.store.write(|db| save_measurement(db, &self.endpoint, measurement)) {
            tracing::debug!("the clock measurement was not stored: {error}");
        }
    }

    fn lock_estimate(&self) -> (MutexGuard<'_, ClockEstimate>, LocalTime) {
        let mut estimate = lock(self.estimate.get_or_init(Mutex::default));
        let now = LocalTime { wall_ms: self.host.now_ms(), uptime_ms: self.host.uptime_ms() };
        estimate.detect_step(now);
        (estimate, now)
    }
}

struct MeasuringTransport {
    clock: Arc<AuthorityClock>,
    transport: Arc<dyn Transport>,
}

impl Transport for MeasuringTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        self.clock.refresh();
        let sent_uptime_ms = self.clock.host.uptime_ms();
        let reply = self.transport.send_request(request)?;
        self.clock.record_reply(reply.date, sent_uptime_ms);
        Ok(reply)
    }
}
