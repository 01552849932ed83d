//! One circuit breaker per endpoint, shared through the database. A healthy endpoint has no row.

use super::backoff::{calculate_jitter_ms, is_delay_active};
use crate::crypto::hash::hash_parts;
use crate::journal::DbResult;
use crate::model::options::Timing;
use crate::store::Db;
use crate::store::repository::queues::BreakerRow;

const FAILURE_THRESHOLD: i64 = 5;

pub(in crate::journal) fn load_breaker(db: &mut Db, endpoint: &str) -> DbResult<BreakerRow> {
    let closed = build_closed_breaker(endpoint);
    Ok(db.get(&closed.endpoint_hash)?.unwrap_or(closed))
}

fn build_closed_breaker(endpoint: &str) -> BreakerRow {
    let endpoint_hash = hash_parts(&[endpoint]);
    BreakerRow {
        endpoint_hash,
        endpoint: endpoint.to_owned(),
        failure_count: 0,
        open_until_ms: 0,
        version: 0,
    }
}

/// Writes the breaker only if `update` changes it.
pub(super) fn update_breaker(
    db: &mut Db,
    original: &BreakerRow,
    update: impl FnOnce(&mut BreakerRow),
) -> DbResult<()> {
    let mut updated = original.clone();
    update(&mut updated);
    if updated == *original {
        return Ok(());
    }
    updated.version = 1;
    db.insert_or_update(Some(original).filter(|original| original.version > 0), &mut updated)
}

pub(in crate::journal) fn is_tripped(breaker: &BreakerRow) -> bool {
    breaker.failure_count >= FAILURE_THRESHOLD
}

pub(super) fn is_open(breaker: &BreakerRow, timing: &Timing, now_ms: i64) -> bool {
    is_delay_active(breaker.open_until_ms, now_ms, 2 * timing.breaker_cooldown_ms + timing.lease_ms)
}

/// After the cooldown, the first request is a probe, and keeps the others out for one lease.
pub(super) fn admit_request(breaker: &mut BreakerRow, timing: &Timing, now_ms: i64) {
    if is_tripped(breaker) {
        breaker.open_until_ms = now_ms + timing.lease_ms;
    }
}

pub(super) fn record_success(breaker: &mut BreakerRow) {
    (breaker.failure_count, breaker.open_until_ms) = (0, 0);
}

pub(super) fn record_failure(breaker: &mut BreakerRow, timing: &Timing, now_ms: i64, random: u64) {
    breaker.failure_count += 1;
    if is_tripped(breaker) {
        // Tills that lost the authority together should not return together.
        let jitter_ms = calculate_jitter_ms(timing.breaker_cooldown_ms / 5, random);
        breaker.open_until_ms = now_ms + timing.breaker_cooldown_ms + jitter_ms;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breaker_after_five_failures_opens_and_admits_one_probe() {
        let (timing, mut breaker) = (Timing::default(), build_closed_breaker("x"));
        for _ in 0..5 {
            assert!(!is_open(&breaker, &timing, 0));
            record_failure(&mut breaker, &timing, 0, 0);
        }
        assert!(is_open(&breaker, &timing, 179_999));
        assert!(!is_open(&breaker, &timing, 180_000));
        admit_request(&mut breaker, &timing, 180_000);
        assert!(is_open(&breaker, &timing, 180_001));
        record_success(&mut breaker);
        assert!(!is_open(&breaker, &timing, 180_001));
    }
}
