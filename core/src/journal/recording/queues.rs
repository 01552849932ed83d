//! Creates queues and adds documents to them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::crypto::hash::Hash;
use crate::journal::dispatch::series_transaction::LINGER_MS;
use crate::journal::{DUE_IMMEDIATELY, DbResult, DocumentRow, SenderIdentity, Series, SubmissionOrder};
use crate::model::document::State;
use crate::store::repository::queues::QueueRow;
use crate::store::repository::series::SeriesRow;
use crate::store::{Db, QueuePosition};

/// The queues that one transaction modifies, each as stored and as updated.
pub(in crate::journal) struct QueueChanges {
    now_ms: i64,
    rows: BTreeMap<Hash, (Option<QueueRow>, QueueRow)>,
}

impl QueueChanges {
    pub fn new(now_ms: i64) -> Self {
        Self { now_ms, rows: BTreeMap::new() }
    }

    /// A queue that must exist.
    pub fn load_queue(&mut self, db: &mut Db, queue_hash: Hash) -> DbResult<&mut QueueRow> {
        self.get_or_create(db, queue_hash, |db| db.require(&queue_hash))
    }

    /// The sender's queue for a series. The queue and the series are created if they are new.
    pub fn open_queue(
        &mut self,
        db: &mut Db,
        sender: &SenderIdentity,
        series: &Series,
    ) -> DbResult<&mut QueueRow> {
        let now_ms = self.now_ms;
        self.get_or_create(db, sender.get_queue_hash(series), |db| create_queue(db, sender, series, now_ms))
    }

    fn get_or_create(
        &mut self,
        db: &mut Db,
        queue_hash: Hash,
        create: impl FnOnce(&mut Db) -> DbResult<QueueRow>,
    ) -> DbResult<&mut QueueRow> {
        let (_, queue) = match self.rows.entry(queue_hash) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let stored: Option<QueueRow> = db.get(&queue_hash)?;
                let queue = stored.clone().map_or_else(|| create(db), Ok)?;
                entry.insert((stored, queue))
            }
        };
        Ok(queue)
    }

    pub fn save(self, db: &mut Db) -> DbResult<()> {
        let mut changed =
            self.rows.into_values().filter(|(stored, updated)| stored.as_ref() != Some(updated));
        changed.try_for_each(|(stored, mut updated)| db.insert_or_update(stored.as_ref(), &mut updated))
    }
}

fn create_queue(db: &mut Db, sender: &SenderIdentity, series: &Series, now_ms: i64) -> DbResult<QueueRow> {
    if db.get::<SeriesRow>(&series.hash)?.is_none() {
        db.insert(&SeriesRow {
            series_hash: series.hash,
            environment: sender.environment,
            issuer: sender.issuer.clone(),
            series: series.name.clone(),
            voucher_type: series.voucher_type,
            lease_token: None,
            lease_until_ms: 0,
            version: 1,
            state: "{}".to_owned(),
        })?;
    }
    Ok(QueueRow {
        queue_hash: sender.get_queue_hash(series),
        sender_hash: sender.hash,
        series_hash: series.hash,
        tenant_hash: sender.tenant.hash,
        tenant: sender.tenant.name.clone(),
        service: sender.service.to_owned(),
        arrival_count: 0,
        recorded_count: 0,
        due_ms: None,
        deadline_ms: i64::MAX,
        is_polling: false,
        linger_until_ms: now_ms,
        linger_arrival_count: 0,
        failure_count: 0,
        findings: Vec::new(),
        version: 1,
    })
}

/// Makes a document pending. Its position follows from `order`, and then from its arrival.
pub(in crate::journal) fn enqueue_document(
    queue: &mut QueueRow,
    document: &mut DocumentRow,
    order: SubmissionOrder,
    now_ms: i64,
) {
    queue.arrival_count += 1;
    queue.deadline_ms = queue.deadline_ms.min(document.deadline_ms);
    queue.due_ms = queue.get_due_ms(now_ms);
    if now_ms < queue.linger_until_ms {
        queue.linger_until_ms = now_ms + LINGER_MS;
    }
    match order {
        SubmissionOrder::ByDeadline { due_ms } if due_ms > now_ms => {
            queue.is_polling |= queue.due_ms.is_none();
            queue.due_ms = Some(queue.due_ms.unwrap_or(due_ms).min(due_ms));
        }
        // A new document triggers an attempt, even during a backoff.
        _ => (queue.due_ms, queue.is_polling) = (Some(DUE_IMMEDIATELY), false),
    }
    document.queue_position = Some(match order {
        SubmissionOrder::ByDeadline { .. } => {
            QueuePosition::from_deadline(document.deadline_ms, queue.arrival_count)
        }
        SubmissionOrder::ByDate { date } => QueuePosition::from_date(date, queue.arrival_count),
        SubmissionOrder::ByNumber => {
            QueuePosition::from_index(document.voucher_number.unwrap_or(queue.arrival_count))
        }
    });
    document.state = State::Prepared;
    document.findings.clear();
}
