//! Retry delays.

use super::series_transaction::{DUE_IMMEDIATELY, LINGER_MS};
use crate::model::options::Timing;
use crate::store::repository::queues::QueueRow;

/// The clock difference between processes that a stored time tolerates.
const MAX_SKEW_MS: i64 = 4_000;
/// A delay up to this one is honored whichever clock set it.
const MAX_TRUSTED_DELAY_MS: i64 = 600_000;

impl QueueRow {
    /// `linger_until_ms` also records the clock that set the delay.
    pub(in crate::journal) fn schedule_at(&mut self, due_ms: i64, now_ms: i64) {
        (self.due_ms, self.linger_until_ms) = (Some(due_ms), now_ms + LINGER_MS);
    }

    /// `due_ms`, unless the clock has gone back since it was set.
    pub(in crate::journal) fn get_due_ms(&self, now_ms: i64) -> Option<i64> {
        let has_gone_back = self.linger_until_ms.saturating_sub(now_ms) > MAX_SKEW_MS;
        let is_stale = |due_ms: i64| has_gone_back && due_ms.saturating_sub(now_ms) > MAX_TRUSTED_DELAY_MS;
        self.due_ms.map(|due_ms| if is_stale(due_ms) { DUE_IMMEDIATELY } else { due_ms })
    }
}

/// The delay after `failure_count` consecutive failures, with 25 % jitter either way.
pub(super) fn calculate_backoff_ms(timing: &Timing, failure_count: i64, random: u64) -> i64 {
    let doubled = timing.backoff_base_ms.saturating_mul(1 << (failure_count - 1).clamp(0, 32));
    let delay_ms = doubled.min(timing.backoff_max_ms);
    delay_ms - delay_ms / 4 + calculate_jitter_ms(delay_ms / 2, random)
}

pub(super) fn calculate_jitter_ms(max_ms: i64, random: u64) -> i64 {
    (random % (max_ms.unsigned_abs() + 1)) as i64
}

/// Whether a stored `until_ms` is in the future by at most `max_delay_ms`. A later one came from a wrong clock.
pub(super) fn is_delay_active(until_ms: i64, now_ms: i64, max_delay_ms: i64) -> bool {
    now_ms < until_ms && until_ms - now_ms <= max_delay_ms + MAX_SKEW_MS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_doubles_to_its_limit_with_proportional_jitter() {
        let get_range = |failure_count| {
            let delays =
                (0..200_000).map(|random| calculate_backoff_ms(&Timing::default(), failure_count, random));
            (delays.clone().min().unwrap(), delays.max().unwrap())
        };
        assert_eq!(get_range(1), (3_750, 6_250));
        assert_eq!(get_range(2), (7_500, 12_500));
        assert_eq!(get_range(1_000), (225_000, 375_000));
    }
}
