//! Queues that Python threads read, instead of callbacks.
//!
//! A Rust thread that acquired the GIL would be killed when the interpreter exits, and could deadlock
//! with `fork()`, which holds the GIL while it waits for our transactions.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use talonario_core::{Document, Journal, Listener, LogLevel, Logger, Result, Subscription, set_logger};

/// Lines are dropped while the queue is full, so that a slow log handler blocks no call.
const LOG_QUEUE_CAPACITY: usize = 1_000;

struct FeedSender<T>(SyncSender<T>);

impl Listener for FeedSender<Option<Document>> {
    fn on_settled(&self, document: Document) {
        let _ = self.0.send(Some(document));
        // Received by the next `next`, so this call blocks until Python's listener returns.
        let _ = self.0.send(None);
    }
}

impl Logger for FeedSender<LogLine> {
    fn log(&self, level: LogLevel, message: String) {
        let _ = self.0.try_send(LogLine { level, message });
    }
}

/// A subscription's documents.
#[derive(uniffi::Object)]
pub struct DocumentFeed {
    documents: Mutex<Receiver<Option<Document>>>,
    subscription: Arc<Subscription>,
}

#[uniffi::export]
impl DocumentFeed {
    /// Subscribes.
    #[uniffi::constructor]
    fn new(journal: &Journal) -> Result<Self> {
        let (sender, receiver) = sync_channel(0);
        let subscription = Arc::new(journal.subscribe(Arc::new(FeedSender(sender)))?);
        Ok(Self { documents: Mutex::new(receiver), subscription })
    }

    /// Blocks for the next document, or until the subscription ends.
    fn next(&self) -> Option<Document> {
        self.documents.lock().ok()?.iter().flatten().next()
    }

    /// The subscription, whose cancellation ends this feed.
    fn get_subscription(&self) -> Arc<Subscription> {
        self.subscription.clone()
    }
}

/// One line of the log.
#[derive(uniffi::Record)]
pub struct LogLine {
    level: LogLevel,
    message: String,
}

/// The process's log.
#[derive(uniffi::Object)]
pub struct LogFeed(Mutex<Receiver<LogLine>>);

#[uniffi::export]
impl LogFeed {
    /// Receives the lines of this level and above, and ends any earlier feed.
    #[uniffi::constructor]
    fn new(level: LogLevel) -> Self {
        let (sender, receiver) = sync_channel(LOG_QUEUE_CAPACITY);
        set_logger(Some(Arc::new(FeedSender(sender))), level);
        Self(Mutex::new(receiver))
    }

    /// Blocks for the next line, or until the feed ends.
    fn next(&self) -> Option<LogLine> {
        self.0.lock().ok()?.recv().ok()
    }
}
