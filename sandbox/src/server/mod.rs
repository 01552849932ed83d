//! Serves the authorities over HTTP on loopback.

mod control;
mod fault_script;
mod handler;
mod http;
mod listener;

pub use control::Command;

use std::ops::Deref;
use std::sync::Arc;

use jiff::Timestamp;

use self::handler::RequestHandler;
use self::listener::Listener;
use crate::{Authorities, Error, Fault, Result, SandboxOptions, Voucher, lock};

/// A running sandbox, which stops when dropped.
///
/// It dereferences to its [`Authorities`], for inspecting and preparing their state.
pub struct Sandbox {
    handler: Arc<RequestHandler>,
    listener: Listener,
}

impl Sandbox {
    /// Starts serving on 127.0.0.1.
    pub fn start(options: SandboxOptions) -> Result<Self> {
        let port = u16::try_from(options.port)
            .map_err(|_| Error::Invalid(format!("port must be from 0 to 65535, got {}", options.port)))?;
        let handler = Arc::new(RequestHandler::new(options)?);
        let listener =
            Listener::start(port, Arc::clone(&handler)).map_err(|cause| Error::Listen { port, cause })?;
        Ok(Self { handler, listener })
    }

    /// The base URL, such as `http://127.0.0.1:8080`. The services are at their official paths below it.
    pub fn url(&self) -> String {
        format!("http://{}", self.listener.address)
    }

    /// Closes the port, the connections and the state file. The state can still be inspected.
    pub fn stop(&self) {
        if self.listener.stop() {
            self.close_state_file();
        }
    }

    /// The time on the sandbox's clock.
    pub fn now(&self) -> Timestamp {
        self.handler.now()
    }

    /// Adds a fault. Each call gets the first matching fault that is due, in insertion order.
    pub fn script(&self, fault: Fault) -> Result<()> {
        lock(&self.handler.fault_script).add_fault(fault)
    }

    /// Fails a fraction `rate` (0 to 1) of the SOAP calls, except logins, with random faults, about half of them
    /// after processing.
    pub fn set_failure_rate(&self, rate: f64, seed: i64) -> Result<()> {
        lock(&self.handler.fault_script).set_failure_rate(rate, seed)
    }

    /// While down, every call gets an HTTP 503 page and is not processed.
    pub fn set_down(&self, down: bool) {
        lock(&self.handler.fault_script).down = down;
    }

    /// Clears the scripted faults, the failure rate and the outage. Late requests are still held.
    pub fn clear_faults(&self) {
        lock(&self.handler.fault_script).clear();
    }

    /// Processes the requests held by [`ProcessLate`](crate::FaultKind::ProcessLate), oldest first,
    /// and returns their count.
    pub fn land_late_requests(&self) -> i64 {
        self.handler.land_late_requests()
    }

    /// Sets the round-trip latency added to every call: half before it is processed and half after.
    pub fn set_latency_ms(&self, ms: i64) {
        self.handler.set_latency_ms(ms);
    }

    /// Sets how far the sandbox's clock is ahead of the system's, up to a century either way.
    pub fn set_clock_offset_ms(&self, ms: i64) {
        self.handler.set_clock_offset_ms(ms);
    }

    /// [`Authorities::add_voucher`] on the sandbox's clock.
    pub fn add_voucher(
        &self,
        tax_id: &str,
        point_of_sale: i32,
        voucher_type: i32,
        total: &str,
        date: Option<&str>,
    ) -> Result<Voucher> {
        self.handler.authorities.add_voucher(self.now(), tax_id, point_of_sale, voucher_type, total, date)
    }

    /// [`Authorities::use_export_id`] on the sandbox's clock.
    pub fn use_export_id(&self, tax_id: &str, id: i64) -> Result<Voucher> {
        self.handler.authorities.use_export_id(self.now(), tax_id, id)
    }

    /// Runs a [`Command`] given as JSON, as `POST /sandbox/control` does.
    /// The reply is `{"ok": result}` or `{"error": message}`.
    pub fn control(&self, json: &str) -> String {
        control::handle_request(&self.handler, json).body
    }
}

impl Deref for Sandbox {
    type Target = Authorities;

    fn deref(&self) -> &Authorities {
        &self.handler.authorities
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.stop();
    }
}
