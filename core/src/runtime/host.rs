//! The clock, randomness and threads, which are injected so that a simulation can replace them.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

/// The operating system services that the library uses.
pub trait Host: Send + Sync {
    /// The wall clock, which may be wrong and may jump.
    fn now(&self) -> Timestamp;
    /// A monotonic clock, for timeouts.
    fn uptime_ms(&self) -> i64;
    /// Blocks for `duration_ms`.
    fn sleep(&self, duration_ms: i64);
    /// Random bits, independent of every other process, including a forked one.
    fn random(&self) -> u64;
    /// Runs `job`, concurrently with the caller if possible.
    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> std::io::Result<()>;

    /// Runs two jobs at once, and returns when both are done.
    fn run_concurrently(&self, background: &mut (dyn FnMut() + Send), foreground: &mut dyn FnMut()) {
        std::thread::scope(|scope| {
            scope.spawn(background);
            foreground();
        });
    }

    /// The wall clock in milliseconds since 1970.
    fn now_ms(&self) -> i64 {
        self.now().as_millisecond()
    }

    /// Generates a unique ID that sorts by time.
    fn generate_id(&self) -> String {
        format!("{:011x}{:016x}", self.now_ms(), self.random())
    }
}

/// The operating system's implementation of `Host`.
pub struct System;

impl Host for System {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn uptime_ms(&self) -> i64 {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed().as_millis() as i64
    }

    fn sleep(&self, duration_ms: i64) {
        std::thread::sleep(to_duration(duration_ms));
    }

    fn random(&self) -> u64 {
        getrandom::u64().expect("the operating system gives random bytes")
    }

    fn spawn(&self, job: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        crate::runtime::thread_pool::spawn(job)
    }
}

/// Negative `milliseconds` are clamped to zero.
pub(crate) fn to_duration(milliseconds: i64) -> Duration {
    Duration::from_millis(milliseconds.max(0).unsigned_abs())
}

/// Converts `milliseconds` since the Unix epoch.
pub(crate) fn to_timestamp(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or(Timestamp::MAX)
}

/// Locks `mutex` and ignores poisoning: the authoritative state is in the database, not in memory.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
