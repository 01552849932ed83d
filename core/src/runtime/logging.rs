//! Forwards the library's `tracing` events to the application's logger.

use std::fmt::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

/// How long `set_logger` waits for the old logger, which may be its own caller.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

static LOGGER: Mutex<Option<(Arc<dyn Logger>, LogLevel)>> = Mutex::new(None);

/// The severity of a log message.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, uniffi::Enum)]
pub enum LogLevel {
    /// Each request.
    Debug,
    /// Rare and expected, such as a login.
    Info,
    /// A failure that the library recovers from automatically.
    Warning,
    /// A failure that stops the worker temporarily.
    Error,
}

/// The application's log.
#[uniffi::export(foreign)]
pub trait Logger: Send + Sync {
    /// Called on any thread, in the middle of the library's work: return quickly, and do not call the library.
    fn log(&self, level: LogLevel, message: String);
}

/// Sends the process's log lines of this level and above to `logger`, or discards them. A Rust program that has
/// a `tracing` subscriber of its own gets them there instead.
///
/// The old logger gets no new call, and calls in progress are given half a second to finish.
#[uniffi::export]
pub fn set_logger(logger: Option<Arc<dyn Logger>>, level: LogLevel) {
    // It fails only when it was set before.
    let _ = tracing::subscriber::set_global_default(LoggerSubscriber);
    let previous = std::mem::replace(&mut *lock_logger(), logger.map(|logger| (logger, level)));
    let (in_use, start) = (previous.map(|(logger, _)| Arc::downgrade(&logger)), Instant::now());
    while in_use.as_ref().map_or(0, Weak::strong_count) > 0 && start.elapsed() < DRAIN_TIMEOUT {
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn lock_logger() -> MutexGuard<'static, Option<(Arc<dyn Logger>, LogLevel)>> {
    LOGGER.lock().unwrap_or_else(PoisonError::into_inner)
}

fn to_log_level(metadata: &Metadata<'_>) -> LogLevel {
    match *metadata.level() {
        Level::ERROR => LogLevel::Error,
        Level::WARN => LogLevel::Warning,
        Level::INFO => LogLevel::Info,
        _ => LogLevel::Debug,
    }
}

struct LoggerSubscriber;

impl Subscriber for LoggerSubscriber {
    /// Only this library's events: a database driver's may contain query parameters.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("talonario")
    }

    fn event(&self, event: &Event<'_>) {
        let level = to_log_level(event.metadata());
        let enabled_logger = lock_logger()
            .as_ref()
            .filter(|(_, min_level)| level >= *min_level)
            .map(|(logger, _)| logger.clone());
        let Some(logger) = enabled_logger else { return };
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        // UniFFI turns a host's exception into a panic, which must not abort the calling operation.
        let _ = catch_unwind(AssertUnwindSafe(|| logger.log(level, message)));
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
