//! Read access to one tenant's documents.

use std::sync::Arc;

use crate::journal::{self, JournalReader, Listener, Matches, Search, Subscription};
use crate::model::document::{Changes, Document, Step};
use crate::model::error::Result;

/// Reads one tenant's documents. Its calls block only on the database, and may be repeated freely.
#[derive(Clone, uniffi::Object)]
pub struct Journal(pub(super) JournalReader);

#[uniffi::export]
impl Journal {
    /// The document under a key, or nothing if the key was never used.
    pub fn get(&self, key: &str) -> Result<Option<Document>> {
        self.0.find_document(key)
    }

    /// A page of documents in recording order. For the next page, pass the last one's key as `after`.
    #[uniffi::method(default(after = None, limit = 100))]
    pub fn list(&self, after: Option<String>, limit: i32) -> Result<Vec<Document>> {
        journal::list_documents(&self.0, after.as_deref(), limit)
    }

    /// A page of the documents that match. For the next page, pass the returned cursor.
    #[uniffi::method(default(cursor = None, limit = 100))]
    pub fn search(&self, search: Search, cursor: Option<String>, limit: i32) -> Result<Matches> {
        journal::search_documents(&self.0, &search, cursor.as_deref(), limit)
    }

    /// The rejections that raise the health level until they are revised or acknowledged, in recording order.
    #[uniffi::method(default(limit = 100))]
    pub fn list_unacknowledged(&self, limit: i32) -> Result<Vec<Document>> {
        journal::list_unacknowledged(&self.0, limit)
    }

    /// Everything that happened to a document, oldest first.
    pub fn history(&self, key: &str) -> Result<Vec<Step>> {
        self.0.list_steps(key)
    }

    /// The documents that any process settled after the cursor. Start at 0 and store the returned cursor:
    /// none is ever skipped.
    #[uniffi::method(default(cursor = 0, limit = 100))]
    pub fn changes(&self, cursor: i64, limit: i32) -> Result<Changes> {
        journal::list_changes(&self.0, cursor, limit)
    }

    /// Calls the listener, on a library thread, for each document that any process settles from now on.
    /// To miss nothing across restarts, use `changes`.
    pub fn subscribe(&self, listener: Arc<dyn Listener>) -> Result<Subscription> {
        journal::subscribe(&self.0, listener)
    }
}
