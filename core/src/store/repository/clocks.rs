//! The last measurement of each authority's clock.

use crate::crypto::hash::hash_parts;
use crate::store::db::{Db, DbResult};
use crate::store::table::table;

table! {
    /// It has its own key among the circuit breakers, so that it never contends with one.
    pub struct ClockRow in "talonario_breakers" {
        endpoint_hash: String = "endpoint_hash",
        endpoint: String = "endpoint",
        failure_count: i64 = "failures",
        open_until_ms: i64 = "open_until_ms",
        offset_ms: i64 = "clock_offset_ms",
        seen_ms: i64 = "clock_seen_ms",
        version: i64 = "version",
    }
    versioned by version;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClockMeasurement {
    /// The authority's time minus the local time.
    pub offset_ms: i64,
    /// The local time of the measurement.
    pub seen_ms: i64,
}

pub fn load_measurement(db: &mut Db, endpoint: &str) -> DbResult<Option<ClockMeasurement>> {
    let row: Option<ClockRow> = db.get(&hash_endpoint(endpoint))?;
    Ok(row.map(|ClockRow { offset_ms, seen_ms, .. }| ClockMeasurement { offset_ms, seen_ms }))
}

pub fn save_measurement(db: &mut Db, endpoint: &str, measurement: ClockMeasurement) -> DbResult<()> {
    let original: Option<ClockRow> = db.get(&hash_endpoint(endpoint))?;
    let mut updated = ClockRow {
        endpoint_hash: hash_endpoint(endpoint),
        endpoint: endpoint.to_owned(),
        failure_count: 0,
        open_until_ms: 0,
        offset_ms: measurement.offset_ms,
        seen_ms: measurement.seen_ms,
        version: 1,
    };
    db.insert_or_update(original.as_ref(), &mut updated)
}

fn hash_endpoint(endpoint: &str) -> String {
    hash_parts(&["clock", endpoint])
}
