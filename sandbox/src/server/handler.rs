//! Routes HTTP requests to the authorities, applying latency and transport faults.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};

use super::control;
use super::fault_script::FaultScript;
use super::http::{self, Request};
use super::listener::StopSignal;
use crate::error::ensure;
use crate::{Authorities, FaultKind, Response, Result, SandboxOptions, lock};

const CENTURY_MS: i64 = 100 * 365 * 24 * 60 * 60 * 1000;

pub(super) struct RequestHandler {
    pub authorities: Authorities,
    pub fault_script: Mutex<FaultScript>,
    late_requests: Mutex<Vec<Request>>,
    latency_ms: AtomicI64,
    clock_offset_ms: AtomicI64,
}

/// A serialized response, and whether to keep the connection open after it.
pub(super) struct EncodedResponse {
    pub bytes: Vec<u8>,
    pub keep_alive: bool,
}

impl RequestHandler {
    pub fn new(options: SandboxOptions) -> Result<Self> {
        ensure(
            options.latency_ms >= 0,
            format_args!("latency_ms must not be negative, got {}", options.latency_ms),
        )?;
        Ok(Self {
            latency_ms: options.latency_ms.into(),
            authorities: Authorities::new(options)?,
            fault_script: Mutex::default(),
            late_requests: Mutex::default(),
            clock_offset_ms: AtomicI64::default(),
        })
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::now() + SignedDuration::from_millis(self.clock_offset_ms.load(Ordering::Relaxed))
    }

    pub fn set_clock_offset_ms(&self, ms: i64) {
        self.clock_offset_ms.store(ms.clamp(-CENTURY_MS, CENTURY_MS), Ordering::Relaxed);
    }

    pub fn set_latency_ms(&self, ms: i64) {
        self.latency_ms.store(ms, Ordering::Relaxed);
    }

    pub fn land_late_requests(&self) -> i64 {
        let requests = std::mem::take(&mut *lock(&self.late_requests));
        for request in &requests {
            self.authorities.dispatch_call(self.now(), request.as_call(), None);
        }
        requests.len() as i64
    }

    /// Returns `None` if the connection must close without a response.
    pub fn handle_http_request(&self, request: Request, stop: &StopSignal) -> Option<EncodedResponse> {
        match (request.is_post, request.path.as_str()) {
            (false, _) => Some(self.encode_response(&Response::empty(405), false)),
            // Any web page can POST to loopback, and must not be able to script the sandbox.
            (true, control::PATH) if request.has_origin_header => {
                Some(self.encode_response(&Response::empty(403), false))
            }
            (true, control::PATH) => {
                Some(self.encode_response(&control::handle_request(self, &request.body), request.keep_alive))
            }
            (true, _) => self.call_authority(request, stop),
        }
    }

    pub fn encode_response(&self, response: &Response, keep_alive: bool) -> EncodedResponse {
        EncodedResponse { bytes: http::encode_response(response, self.now(), keep_alive), keep_alive }
    }

    fn call_authority(&self, request: Request, stop: &StopSignal) -> Option<EncodedResponse> {
        let call = request.as_call();
        let fault = lock(&self.fault_script).take_next_fault(call.get_operation_name());
        self.authorities.record_call(call);
        // Processing time counts toward the round-trip latency.
        let (round_trip, received_at) =
            (to_duration(self.latency_ms.load(Ordering::Relaxed)), Instant::now());
        stop.sleep(round_trip / 2)?;

        let dispatch = |fault| self.authorities.dispatch_call(self.now(), call, fault);
        let (response, delay) = match &fault {
            Some(FaultKind::DropRequest) => return None,
            Some(FaultKind::ProcessLate) => {
                lock(&self.late_requests).push(request);
                return None;
            }
            Some(FaultKind::DelayReply { ms }) => (dispatch(None), to_duration(*ms)),
            // The bytes are truncated after encoding, so `Content-Length` still declares the full body.
            Some(FaultKind::CutReply) => (dispatch(None), Duration::ZERO),
            other => (dispatch(other.as_ref()), Duration::ZERO),
        };
        stop.sleep(round_trip.saturating_sub(received_at.elapsed()) + delay)?;

        let mut encoded = self.encode_response(&response, request.keep_alive);
        match fault {
            Some(FaultKind::DropReply) => return None,
            Some(FaultKind::CutReply) => {
                encoded.bytes.truncate(encoded.bytes.len() - response.body.len() / 2);
                encoded.keep_alive = false;
            }
            _ => {}
        }
        Some(encoded)
    }
}

fn to_duration(ms: i64) -> Duration {
    Duration::from_millis(ms.try_into().unwrap_or(0))
}
