//! A simulated clock, and a transport that calls the sandbox with no socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use talonario::Timestamp;
use talonario::testing::{Host, NoReply, Reply, Request, Transport};
use talonario_sandbox::Authorities;

/// Part of the stored ticket and circuit breaker keys. Nothing connects to it.
pub const BASE_URL: &str = "http://127.0.0.1";

/// Advances only when the client sleeps, and runs each job on the calling thread.
pub struct SimulatedHost {
    now_ms: AtomicI64,
}

impl SimulatedHost {
    pub fn new(now: Timestamp) -> Self {
        Self { now_ms: now.as_millisecond().into() }
    }
}

impl Host for SimulatedHost {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(self.uptime_ms()).unwrap()
    }

    fn uptime_ms(&self) -> i64 {
        self.now_ms.load(Ordering::Relaxed)
    }

    fn sleep(&self, duration_ms: i64) {
        self.now_ms.fetch_add(duration_ms.max(1), Ordering::Relaxed);
    }

    fn random(&self) -> u64 {
        fastrand::u64(..)
    }

    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        job();
        Ok(())
    }
}

pub struct SandboxTransport {
    pub authorities: Arc<Authorities>,
    pub host: Arc<SimulatedHost>,
}

impl Transport for SandboxTransport {
    fn send_request(&self, request: &Request) -> Result<Reply, NoReply> {
        let path = request.url.strip_prefix(BASE_URL).unwrap();
        let header = request.headers.iter().find(|(name, _)| ["SOAPAction", "Authorization"].contains(name));
        let now = self.host.now();
        let response = self.authorities.handle(now, path, header.map(|(_, value)| *value), request.body);
        Ok(Reply { status: response.status as u16, body: response.body.into_bytes(), date: Some(now) })
    }
}
