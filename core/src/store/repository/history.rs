//! The append-only history: each document's state transitions, and the exchanges and decisions behind them.

use serde::{Deserialize, Serialize};

use super::documents::DocumentRow;
use crate::crypto::hash::Hash;
use crate::model::document::{Event, State};
use crate::model::finding::Finding;
use crate::store::db::{Db, DbResult};
use crate::store::keys::ChildId;
use crate::store::sql_value::{SqlValue, store_as_json};
use crate::store::table::table;

table! {
    /// An exchange with an authority, or an operator's decision. One row can serve a whole batch.
    pub struct HistoryRow in "talonario_history" {
        history_id: String = "history_id",
        series_hash: Hash = "series_hash",
        at_ms: i64 = "at_ms",
        event: Event = "event",
        who: Option<String> = "who",
        why: Option<String> = "why",
        reply: Option<String> = "reply" compressed(Reply),
        /// The receipt that came in `reply`. See [`super::files::detach`].
        attachment_id: Option<String> = "attachment_id",
    }
}

table! {
    /// A stored [`StateTransition`].
    pub struct EventRow in "talonario_document_events" {
        event_id: ChildId = "event_id",
        at_ms: i64 = "at_ms",
        event: Event = "event",
        state: State = "state",
        revision: i32 = "revision",
        voucher_number: Option<i64> = "voucher_number",
        findings: Vec<Finding> = "findings",
        history_id: Option<String> = "history_id",
        repeat_count: i64 = "repeat_count",
    }
}

/// A document's state after one event.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StateTransition {
    pub at_ms: i64,
    pub event: Event,
    pub state: State,
    pub revision: i32,
    pub voucher_number: Option<i64>,
    pub findings: Vec<Finding>,
    /// Absent when the event has no operator, cause or reply.
    pub history_id: Option<String>,
    /// How many further attempts ended like the preceding transition, the last one at `at_ms`. Otherwise 0.
    pub repeat_count: i64,
}

impl StateTransition {
    pub fn into_row(self, event_id: ChildId) -> EventRow {
        let Self { at_ms, event, state, revision, voucher_number, findings, history_id, repeat_count } = self;
        EventRow {
            event_id,
            at_ms,
            event,
            state,
            revision,
            voucher_number,
            findings,
            history_id,
            repeat_count,
        }
    }

    fn from_row(row: EventRow) -> Self {
        let EventRow {
            at_ms,
            event,
            state,
            revision,
            voucher_number,
            findings,
            history_id,
            repeat_count,
            ..
        } = row;
        Self { at_ms, event, state, revision, voucher_number, findings, history_id, repeat_count }
    }
}

/// What happened to a document since its last stored event, which was a failed attempt. Its size is bounded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RetryLog {
    /// That failure, with the count and the time of its repetitions.
    pub failure: StateTransition,
    /// The hash of the failure's cause.
    pub cause_hash: Hash,
    /// The transitions of the attempt in progress.
    pub steps: Vec<StateTransition>,
}

store_as_json!(Box<RetryLog>);

impl RetryLog {
    /// The transitions that have no row yet, oldest first.
    pub fn into_transitions(self) -> impl Iterator<Item = StateTransition> {
        Some(self.failure).filter(|failure| failure.repeat_count > 0).into_iter().chain(self.steps)
    }
}

/// Every transition of a document, oldest first.
pub fn list_transitions(db: &mut Db, document: &DocumentRow) -> DbResult<Vec<StateTransition>> {
    let [first, end] = [0, document.event_count].map(|index| document.get_child_id(index));
    let clauses = "WHERE event_id >= ? AND event_id < ? ORDER BY event_id";
    let stored =
        db.select(clauses, &[first.to_value(), end.to_value()])?.into_iter().map(StateTransition::from_row);
    Ok(stored.chain(document.retries.clone().into_iter().flat_map(|log| log.into_transitions())).collect())
}
