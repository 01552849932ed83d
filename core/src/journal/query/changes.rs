//! The feed of settled documents, read by cursor or pushed to a listener.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::reader::{to_documents, validate_page_size};
use crate::journal::JournalReader;
use crate::journal::dispatch::scheduler::build_stopped_error;
use crate::journal::dispatch::worker::DATABASE_POLL_MS;
use crate::model::document::{Changes, Document};
use crate::model::error::Result;
use crate::runtime::cancellation::Cancellation;
use crate::store::repository::documents::list_changed_after;
use crate::store::repository::series::CounterRow;

const SUBSCRIPTION_PAGE_SIZE: i32 = 250;

/// The application's callback for settled documents.
#[uniffi::export(foreign)]
pub trait Listener: Send + Sync {
    /// A document became authorized, rejected, conflict or manual review. Calls come one at a time, in
    /// order; a slow or failing listener delays no sale.
    fn on_settled(&self, document: Document);
}

/// A listener's registration. It lasts until `cancel`, or until the `Talonario` is closed or dropped.
#[derive(uniffi::Object)]
pub struct Subscription(Arc<Cancellation>);

#[uniffi::export]
impl Subscription {
    /// Ends the calls; one that has begun still finishes. Does not block.
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

pub(crate) fn list_changes(reader: &JournalReader, cursor: i64, limit: i32) -> Result<Changes> {
    let limit = validate_page_size(limit)?;
    let rows = reader.read(|db| list_changed_after(db, &reader.tenant.hash, cursor, limit))?;
    let cursor = rows.last().and_then(|row| row.change_number).unwrap_or(cursor);
    Ok(Changes { documents: to_documents(&reader.runtime, rows)?, cursor })
}

pub(crate) fn subscribe(reader: &JournalReader, listener: Arc<dyn Listener>) -> Result<Subscription> {
    let counter = reader.read(|db| db.get::<CounterRow>(&reader.tenant.hash))?;
    let cursor = counter.map_or(0, |counter| counter.last_number);
    let cancellation = Arc::<Cancellation>::default();
    let (thread_reader, thread_cancellation) = (reader.clone(), cancellation.clone());
    let job = move || push_changes(&thread_reader, cursor, listener, &thread_cancellation);
    reader.runtime.host.spawn(Box::new(job)).map_err(|error| build_stopped_error(&error.to_string()))?;
    Ok(Subscription(cancellation))
}

fn push_changes(
    reader: &JournalReader,
    mut cursor: i64,
    listener: Arc<dyn Listener>,
    cancellation: &Cancellation,
) {
    let tasks = reader.runtime.get_tasks();
    // Shutdown waits for this guard, so that no call reaches a host runtime that is exiting.
    let _listener_guard = tasks.listener_guard.clone();
    let is_active = || !cancellation.is_cancelled() && !reader.runtime.subscriptions_cancelled.is_cancelled();
    while is_active() {
        let signal_count = tasks.work_signal.get_count();
        match list_changes(reader, cursor, SUBSCRIPTION_PAGE_SIZE) {
            Ok(changes) if changes.cursor != cursor => {
                cursor = changes.cursor;
                for document in changes.documents.into_iter().take_while(|_| is_active()) {
                    if catch_unwind(AssertUnwindSafe(|| listener.on_settled(document))).is_err() {
                        tracing::warn!("a listener failed");
                    }
                }
            }
            Err(error) if is_active() => {
                tracing::warn!("changes cannot be read: {error}");
                tasks.work_signal.wait_after(signal_count, reader.runtime.timing.backoff_base_ms);
            }
            _ if is_active() => tasks.work_signal.wait_after(signal_count, DATABASE_POLL_MS),
            _ => {}
        }
    }
    drop(listener);
}
