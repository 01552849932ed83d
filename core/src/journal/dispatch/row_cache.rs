//! Rows that this process has just committed for a queue, cached so that it need not read them back.

use std::collections::HashMap;
use std::sync::Mutex;

use super::series_transaction::{Revisions, to_revision_entry};
use crate::crypto::hash::Hash;
use crate::journal::{DocumentRow, RevisionRow};
use crate::runtime::host::lock;

/// More than a batch keeps queued. Rows that another process dispatches are never taken, so a full cache is cleared.
const MAX_ROWS: usize = 1_500;
const MAX_PAYLOAD_BYTES: usize = 4_096;

#[derive(Default)]
pub(in crate::journal) struct RowCache {
    /// From callers, for the next attempt.
    revisions: Mutex<Revisions>,
    /// From attempts, for the callers.
    settled: Mutex<HashMap<Hash, DocumentRow>>,
}

impl RowCache {
    pub fn insert_revision(&self, revision: RevisionRow) {
        if revision.payload.len() <= MAX_PAYLOAD_BYTES {
            insert_bounded(&self.revisions, [to_revision_entry(revision)]);
        }
    }

    pub(super) fn take_revisions(&self, documents: &[DocumentRow]) -> Revisions {
        let mut revisions = lock(&self.revisions);
        documents.iter().filter_map(|row| revisions.remove_entry(&row.get_revision_id())).collect()
    }

    pub(super) fn insert_settled(&self, rows: Vec<DocumentRow>) {
        insert_bounded(&self.settled, rows.into_iter().map(|row| (row.document_hash, row)));
    }

    /// The settled row of a pending document. A result from before its revision is ignored.
    pub fn take_settled(&self, pending: &DocumentRow) -> Option<DocumentRow> {
        lock(&self.settled).remove(&pending.document_hash).filter(|row| row.version > pending.version)
    }

    pub(super) fn clear(&self) {
        *lock(&self.revisions) = HashMap::new();
        *lock(&self.settled) = HashMap::new();
    }
}

fn insert_bounded<K: Eq + std::hash::Hash, V>(
    cache: &Mutex<HashMap<K, V>>,
    rows: impl IntoIterator<Item = (K, V)>,
) {
    let mut cache = lock(cache);
    if cache.len() >= MAX_ROWS {
        cache.clear();
    }
    cache.extend(rows);
}
