//! Series with their leases and handler state, and the counters that the journal keeps.

use crate::crypto::hash::Hash;
use crate::model::options::Environment;
use crate::store::db::{Db, DbResult, build_corruption_error};
use crate::store::sql_value::SqlValue;
use crate::store::table::table;

table! {
    /// A sequence of voucher numbers, shared by every tenant and service that uses it.
    pub struct SeriesRow in "talonario_series" {
        /// The hash of the next four columns.
        series_hash: Hash = "series_hash",
        environment: Environment = "environment",
        issuer: String = "issuer",
        series: String = "series",
        voucher_type: i32 = "voucher_type",
        /// The fencing token of the dispatch attempt that holds the lease.
        lease_token: Option<String> = "lease_token",
        lease_until_ms: i64 = "lease_until_ms",
        version: i64 = "version",
        /// The submission handler's state, as JSON.
        state: String = "state",
    }
    versioned by version;
}

table! {
    /// The next number of a series that the journal numbers when it records a document.
    pub struct NumberRow in "talonario_numbers" {
        series_hash: Hash = "series_hash",
        next_number: i64 = "next_number",
        /// Set when another system has used the series' numbers.
        is_paused: bool = "paused",
        /// The lowest `next_number` that a correction may set. NULL once a number is assigned after an opening.
        min_next_number: Option<i64> = "min_next_number",
        /// Set when numbers may have been given that the journal does not have, as after a restore.
        is_closed: bool = "closed",
        version: i64 = "version",
    }
    versioned by version;
}

table! {
    /// Numbers a tenant's changes in commit order, or a taxpayer's requests.
    pub struct CounterRow in "talonario_counters" {
        counter_hash: Hash = "counter_hash",
        last_number: i64 = "last_number",
        version: i64 = "version",
    }
    versioned by version;
}

/// The columns of a series that a waiting process polls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LeaseSnapshot {
    pub lease_until_ms: i64,
    pub version: i64,
}

pub fn load_lease(db: &mut Db, series_hash: &Hash) -> DbResult<LeaseSnapshot> {
    let sql = "SELECT lease_until_ms, version FROM talonario_series WHERE series_hash = ?";
    match db.select_cells(sql, &[series_hash.to_value()])?[..] {
        [lease_until_ms, version] => Ok(LeaseSnapshot { lease_until_ms, version }),
        _ => Err(build_corruption_error::<SeriesRow>(series_hash, "the row is missing")),
    }
}

/// Sets the expiry of the lease that `lease_token` holds. The version stays, because the lease only schedules.
pub fn set_lease_expiry(db: &mut Db, series_hash: &Hash, lease_token: &str, until_ms: i64) -> DbResult<()> {
    let sql = "UPDATE talonario_series SET lease_until_ms = ? WHERE series_hash = ? AND lease_token = ?";
    db.connection.execute(sql, &[until_ms.into(), series_hash.to_value(), lease_token.into()])?;
    Ok(())
}

/// Reserves `count` consecutive values of a counter, all above `floor`, and returns the first.
pub fn increment_counter(db: &mut Db, counter_hash: Hash, floor: i64, count: i64) -> DbResult<i64> {
    let original: Option<CounterRow> = db.get(&counter_hash)?;
    let previous = original.as_ref().map_or(floor, |counter| counter.last_number.max(floor));
    let mut updated = CounterRow { counter_hash, last_number: previous + count, version: 1 };
    db.insert_or_update(original.as_ref(), &mut updated)?;
    Ok(previous + 1)
}
