//! Converts each document's `trail` array to event rows.

use std::collections::{BTreeMap, BTreeSet};

use super::values::{build_child_id, insert_rows, parse_json};
use super::{columns, sources};
use crate::store::Value;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::{SourceRow, select_by_keys};

/// The file id of a receipt is a history id and one of these.
const RECEIPT_SUFFIXES: [&str; 2] = [":cdr", ":void"];

/// One element of `trail`.
pub struct Transition {
    history_id: Value<'static>,
    pub state: String,
    pub revision: i64,
    voucher_number: Value<'static>,
    findings: String,
}

/// A document's transitions, or `None` if its `trail` is corrupt.
pub type Trail = Option<Vec<Transition>>;

pub fn parse_trail(document: &SourceRow) -> Trail {
    let parse_identifier = |json: &serde_json::Value| {
        let is_valid = |text: &&str| text.len() <= 80 && text.bytes().all(|byte| byte.is_ascii_graphic());
        json.as_str().filter(is_valid).map(str::to_owned)
    };
    let parse_transition = |json: &serde_json::Value| {
        Some(Transition {
            history_id: Value::Text(parse_identifier(&json["history_id"])?.into()),
            state: parse_identifier(&json["state"])?,
            revision: json["revision"].as_i64()?,
            voucher_number: if json["number"].is_null() {
                Value::Null
            } else {
                json["number"].as_i64()?.into()
            },
            findings: json.get("findings").map_or_else(|| "[]".to_owned(), ToString::to_string),
        })
    };
    parse_json(document.get("trail"))?.as_array()?.iter().map(parse_transition).collect()
}

pub fn insert_events(db: &mut Db, documents: &[SourceRow], trails: &[Trail]) -> DbResult<()> {
    let transitions = trails.iter().flatten().flatten();
    let history_ids: BTreeSet<_> = transitions.map(|transition| transition.history_id.borrowed()).collect();
    let selected_columns = sources::HISTORY.append_lengths(db, "history_id, at_ms, event");
    let entries = select_by_keys(db, sources::HISTORY.name, &selected_columns, &Vec::from_iter(history_ids))?;
    let has_details = |entry: &[Value]| entry[3..].iter().any(|length| *length != Value::Null);
    let retained_ids =
        find_retained_history(db, entries.iter().map(|entry| (&entry[0], has_details(entry))))?;
    let entries: BTreeMap<_, _> = entries.iter().map(|entry| (&entry[0], entry)).collect();

    let mut rows = Vec::new();
    for (document, trail) in documents.iter().zip(trails) {
        let build_id =
            |index| build_child_id(document.get("created_us"), document.get("document_hash"), index);
        let Some(transitions) = trail else {
            // The corrupt text is kept in `findings`, in a row whose empty event cannot be decoded.
            let trail = document.get("trail").borrowed();
            rows.push(vec![
                build_id(0),
                0.into(),
                "".into(),
                "".into(),
                0.into(),
                Value::Null,
                trail,
                Value::Null,
                0.into(),
            ]);
            continue;
        };
        for (index, transition) in (0..).zip(transitions) {
            let history_id = &transition.history_id;
            let (at_ms, event, history_id) = match entries.get(history_id) {
                Some(entry) if retained_ids.contains(history_id) => {
                    (entry[1].borrowed(), entry[2].borrowed(), history_id)
                }
                Some(entry) => (entry[1].borrowed(), entry[2].borrowed(), &Value::Null),
                // The entry is missing, and the reference stays dangling.
                None => (0.into(), "".into(), history_id),
            };
            rows.push(vec![
                build_id(index),
                at_ms,
                event,
                transition.state.as_str().into(),
                transition.revision.into(),
                transition.voucher_number.borrowed(),
                transition.findings.as_str().into(),
                history_id.borrowed(),
                0.into(),
            ]);
        }
    }
    insert_rows(db, "talonario_document_events", columns::DOCUMENT_EVENTS, rows)
}

/// The history ids that version 2 keeps. `entries` are ids, each with whether it has a who, why or reply.
pub fn find_retained_history<'e>(
    db: &mut Db,
    entries: impl Iterator<Item = (&'e Value<'static>, bool)>,
) -> DbResult<BTreeSet<&'e Value<'static>>> {
    let (mut retained_ids, mut receipt_owners) = (BTreeSet::new(), BTreeMap::new());
    for (history_id, has_details) in entries {
        match history_id.as_text() {
            Some(text) if !has_details => {
                receipt_owners.extend(
                    RECEIPT_SUFFIXES
                        .map(|suffix| (Value::Text(format!("{text}{suffix}").into()), history_id)),
                );
            }
            _ => _ = retained_ids.insert(history_id),
        }
    }
    let file_ids: Vec<_> = receipt_owners.keys().map(Value::borrowed).collect();
    let receipts = select_by_keys(db, sources::FILES.name, "file_id", &file_ids)?;
    retained_ids.extend(receipts.iter().filter_map(|receipt| receipt_owners.get(&receipt[0]).copied()));
    Ok(retained_ids)
}
