//! Converts the tables whose rows map one to one.

use super::columns;
use super::events::find_retained_history;
use super::values::{build_row, convert_blob, convert_hash, insert_rows, parse_json};
use crate::store::Value;
use crate::store::compression::Dictionary;
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::SourceRow;

/// An entry with no detail and no receipt is not carried over: the document events have its time and event.
pub fn convert_history(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let has_details =
        |row: &SourceRow| ["who", "why", "reply"].iter().any(|name| *row.get(name) != Value::Null);
    let retained_ids =
        find_retained_history(db, rows.iter().map(|row| (row.get("history_id"), has_details(row))))?;
    let rows = rows.iter().filter(|row| retained_ids.contains(row.get("history_id")));
    let rows = rows.map(|row| {
        build_row(columns::HISTORY, row, [("reply", convert_blob(row.get("reply"), Dictionary::Reply))])
    });
    insert_rows(db, "talonario_history", columns::HISTORY, rows)
}

pub fn convert_files(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let rows = rows.iter().map(|row| {
        build_row(columns::FILES, row, [("content", convert_blob(row.get("content"), Dictionary::File))])
    });
    insert_rows(db, "talonario_files", columns::FILES, rows)
}

pub fn convert_series(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let rows = rows.iter().map(|row| {
        let state = remove_qr_codes(row.get("ledger")).unwrap_or_else(|| row.get("ledger").borrowed());
        build_row(columns::SERIES, row, [("lease_token", row.get("turn").borrowed()), ("state", state)])
    });
    insert_rows(db, "talonario_series", columns::SERIES, rows)
}

/// A document that is being voided has its QR text back. `None` if `ledger` is not SUNAT's, or is not JSON.
fn remove_qr_codes(ledger: &Value) -> Option<Value<'static>> {
    let mut state = parse_json(ledger)?;
    let cases = state.get_mut("cases")?.as_object_mut()?.values_mut();
    for void in cases.filter_map(|case| case.get_mut("void")?.as_object_mut()) {
        void.remove("qr");
    }
    Some(Value::Text(state.to_string().into()))
}

pub fn convert_lanes(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let rows = rows.iter().map(|row| {
        let renamed_columns = [
            ("queue_hash", convert_hash(row.get("lane_hash"))),
            ("arrival_count", row.get("arrivals").borrowed()),
            ("recorded_count", row.get("recorded").borrowed()),
            ("is_polling", row.get("watching").borrowed()),
            ("linger_until_ms", row.get("gather_until_ms").borrowed()),
            ("linger_arrival_count", row.get("gather_arrivals").borrowed()),
            ("failure_count", row.get("failures").borrowed()),
        ];
        build_row(columns::QUEUES, row, renamed_columns)
    });
    insert_rows(db, "talonario_queues", columns::QUEUES, rows)
}

pub fn convert_counters(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let rows = rows.iter().map(|row| build_row(columns::COUNTERS, row, []));
    insert_rows(db, "talonario_counters", columns::COUNTERS, rows)
}

pub fn convert_numbers(db: &mut Db, rows: &[SourceRow]) -> DbResult<()> {
    let rows = rows.iter().map(|row| build_row(columns::NUMBERS, row, [("closed", 0.into())]));
    insert_rows(db, "talonario_numbers", columns::NUMBERS, rows)
}
