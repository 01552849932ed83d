//! Turns one transaction's events into history rows. An attempt that fails like the previous one adds no row:
//! it increments a counter in the document's [`RetryLog`].

use crate::crypto::hash::Hash;
use crate::journal::{DbResult, DocumentRow};
use crate::model::document::{Event, State};
use crate::store::Db;
use crate::store::repository::history::{EventRow, HistoryRow, RetryLog, StateTransition};

/// An attempt has a query and a send before its result. A longer run of steps is stored as it is.
const MAX_BUFFERED_STEPS: usize = 4;

struct Entry {
    row: HistoryRow,
    /// False for a repeated failure, unless a transition links to it.
    is_needed: bool,
}

/// A document's transition, with the index of the entry that caused it.
pub(in crate::journal) type PendingTransition = (usize, StateTransition);

#[derive(Default)]
pub(in crate::journal) struct EventLog {
    entries: Vec<Entry>,
    event_rows: Vec<EventRow>,
}

impl EventLog {
    pub fn append_entry(&mut self, row: HistoryRow, is_repeated_failure: bool) -> &mut HistoryRow {
        &mut self.entries.push_mut(Entry { row, is_needed: !is_repeated_failure }).row
    }

    /// Records the document's current state under the last entry, replacing an earlier state under the same one.
    pub fn capture_transition(&self, document: &DocumentRow, transitions: &mut Vec<PendingTransition>) {
        let index = self.entries.len().checked_sub(1).expect("append_event has run");
        let entry = &self.entries[index].row;
        let transition = StateTransition {
            at_ms: entry.at_ms,
            event: entry.event,
            state: document.state,
            revision: document.revision,
            voucher_number: document.voucher_number,
            findings: document.findings.clone(),
            history_id: has_details(entry).then(|| entry.history_id.clone()),
            repeat_count: 0,
        };
        transitions.pop_if(|(entry_index, _)| *entry_index == index);
        transitions.push((index, transition));
    }

    /// Appends a transition to the document's history, and updates its `event_count` and `retries`.
    pub fn append_transition(&mut self, document: &mut DocumentRow, (index, transition): PendingTransition) {
        let entry = &mut self.entries[index];
        let hash_cause = || Hash::from_parts(&[entry.row.why.as_deref().unwrap_or_default()]);
        // A receipt is found through its transition, so that one is always stored.
        let is_foldable = entry.row.attachment_id.is_none() && transition.state.is_pending();
        let cause_hash = (is_foldable && is_failure(&transition)).then(hash_cause);

        if let Some(log) = &mut document.retries
            && cause_hash == Some(log.cause_hash)
            && has_same_result(&transition, &log.failure)
        {
            log.failure.at_ms = transition.at_ms;
            log.failure.repeat_count += 1;
            return log.steps.clear();
        }
        entry.is_needed = true;
        if let Some(log) = &mut document.retries
            && is_foldable
            && matches!(transition.event, Event::Sent | Event::Queried)
            && log.steps.len() < MAX_BUFFERED_STEPS
        {
            return log.steps.push(transition);
        }

        let new_log = cause_hash.map(|cause_hash| RetryLog {
            failure: transition.clone(),
            cause_hash,
            steps: Vec::new(),
        });
        let old_log = std::mem::replace(&mut document.retries, new_log.map(Box::new));
        for transition in old_log.into_iter().flat_map(|log| log.into_transitions()).chain([transition]) {
            self.event_rows.push(transition.into_row(document.get_child_id(document.event_count)));
            document.event_count += 1;
        }
    }

    pub fn save(self, db: &mut Db) -> DbResult<()> {
        let entries = self.entries.iter().filter(|entry| entry.is_needed && has_details(&entry.row));
        db.insert_all(entries.map(|entry| &entry.row))?;
        db.insert_all(&self.event_rows)
    }
}

/// Whether the entry holds more than its transitions do.
fn has_details(entry: &HistoryRow) -> bool {
    entry.why.is_some() || entry.reply.is_some() || entry.attachment_id.is_some()
}

/// Whether a pending document's transition ends an attempt.
fn is_failure(transition: &StateTransition) -> bool {
    matches!(transition.event, Event::NotSent | Event::Unanswered | Event::Answered)
        && transition.state != State::Submitting
}

fn has_same_result(left: &StateTransition, right: &StateTransition) -> bool {
    let get_result = |step: &StateTransition| (step.event, step.state, step.revision, step.voucher_number);
    get_result(left) == get_result(right) && left.findings == right.findings
}
