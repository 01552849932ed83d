//! Estimates the offset of an authority's clock from a local clock that may be set at any time.

use crate::store::repository::clocks::ClockMeasurement;

/// A smaller difference is noise: the `Date` header has whole seconds.
const TOLERANCE_MS: i64 = 3_000;
const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 60 * MINUTE_MS;

/// What is known about the local clock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ClockStatus {
    /// The authority has replied to this process, and the local clock has not been set since.
    Verified,
    /// An earlier measurement still applies.
    Measured,
    Unknown,
    /// It has gone back since the last measurement, and is before the time that the authority then had.
    Behind,
}

#[derive(Clone, Copy)]
pub(super) struct LocalTime {
    pub wall_ms: i64,
    pub uptime_ms: i64,
}

impl LocalTime {
    /// How far the wall clock has jumped since `earlier`. A suspended machine shows a forward step too.
    fn calculate_step_ms(self, earlier: Self) -> i64 {
        let step_ms = (self.wall_ms - earlier.wall_ms) - (self.uptime_ms - earlier.uptime_ms);
        if step_ms.abs() > TOLERANCE_MS { step_ms } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct ClockEstimate {
    /// The first reading since the wall clock last jumped.
    epoch_start: Option<LocalTime>,
    /// This process's last offset, and when it was measured.
    own: Option<(i64, LocalTime)>,
    stored: Option<ClockMeasurement>,
    loaded_at: Option<LocalTime>,
    /// The measurement that first revealed a skew in this epoch.
    first_skew: Option<ClockMeasurement>,
}

impl ClockEstimate {
    pub fn detect_step(&mut self, now: LocalTime) {
        if self.epoch_start.is_none_or(|start| now.calculate_step_ms(start) != 0) {
            (self.epoch_start, self.loaded_at, self.first_skew) = (Some(now), None, None);
        }
    }

    pub fn get_offset(&self, now: LocalTime) -> (i64, ClockStatus) {
        match self.own.map(|(offset_ms, seen_at)| (offset_ms, now.calculate_step_ms(seen_at))) {
            Some((offset_ms, 0)) => (offset_ms, ClockStatus::Verified),
            Some((offset_ms, step_ms)) if step_ms < 0 => (offset_ms - step_ms, ClockStatus::Measured),
            _ => self.stored.map_or((0, ClockStatus::Unknown), |stored| extrapolate(stored, now.wall_ms)),
        }
    }

    pub fn find_late_offset(&self, local_ms: i64) -> Option<i64> {
        let ClockMeasurement { offset_ms, seen_ms } = self.first_skew?;
        (self.epoch_start?.wall_ms..=seen_ms).contains(&local_ms).then_some(offset_ms)
    }

    pub fn needs_load(&self, now: LocalTime) -> bool {
        self.get_offset(now).1 != ClockStatus::Verified
            && self.loaded_at.is_none_or(|loaded_at| now.uptime_ms - loaded_at.uptime_ms >= MINUTE_MS)
    }

    pub fn set_stored(&mut self, stored: Option<ClockMeasurement>, now: LocalTime) {
        (self.stored, self.loaded_at) = (stored, Some(now));
    }

    /// Returns the new measurement if the stored one is outdated. A reply without `server_ms` keeps the offset.
    pub fn record_reply(
        &mut self,
        server_ms: Option<i64>,
        sent_uptime_ms: i64,
        now: LocalTime,
    ) -> Option<ClockMeasurement> {
        let (previous_ms, status) = self.get_offset(now);
        let Some(server_ms) = server_ms else {
            self.own = Some((previous_ms, now));
            return None;
        };
        // The server read its clock at some instant of the round trip. The lower bound is never ahead of it.
        let (lower_ms, round_trip_ms) = (server_ms - now.wall_ms, now.uptime_ms - sent_uptime_ms);
        let is_synchronized = (-round_trip_ms - TOLERANCE_MS..=TOLERANCE_MS).contains(&lower_ms);
        let offset_ms = if is_synchronized { 0 } else { lower_ms };
        let measurement = ClockMeasurement { offset_ms, seen_ms: now.wall_ms };
        if offset_ms != 0 && matches!(status, ClockStatus::Unknown | ClockStatus::Behind) {
            self.first_skew = Some(measurement);
        }
        self.own = Some((offset_ms, now));
        let is_current = self.stored.is_some_and(|stored| {
            (stored.offset_ms - offset_ms).abs() < MINUTE_MS && (now.wall_ms - stored.seen_ms).abs() < HOUR_MS
        });
        (!is_current).then(|| *self.stored.insert(measurement))
    }
}

/// Correcting the local clock moves it by the offset, so a measurement applies only until that much has passed.
fn extrapolate(
    ClockMeasurement { offset_ms, seen_ms }: ClockMeasurement,
    wall_ms: i64,
) -> (i64, ClockStatus) {
    let elapsed_ms = wall_ms - seen_ms;
    if (-TOLERANCE_MS..offset_ms.abs()).contains(&elapsed_ms) || offset_ms == 0 && elapsed_ms.abs() < HOUR_MS
    {
        (offset_ms, ClockStatus::Measured)
    } else if offset_ms - elapsed_ms > HOUR_MS {
        (offset_ms - elapsed_ms, ClockStatus::Behind)
    } else {
        (0, ClockStatus::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY_MS: i64 = 24 * HOUR_MS;

    #[test]
    fn extrapolate_after_clock_correction_drops_offset() {
        for offset_ms in [4 * DAY_MS, -4 * DAY_MS] {
            let measurement = ClockMeasurement { offset_ms, seen_ms: 100 * DAY_MS };
            assert_eq!(extrapolate(measurement, 101 * DAY_MS), (offset_ms, ClockStatus::Measured));
            assert_eq!(extrapolate(measurement, 101 * DAY_MS + offset_ms), (0, ClockStatus::Unknown));
        }
    }

    #[test]
    fn extrapolate_before_last_server_time_returns_that_time() {
        let measurement = ClockMeasurement { offset_ms: 0, seen_ms: 100 * DAY_MS };
        assert_eq!(extrapolate(measurement, 90 * DAY_MS), (10 * DAY_MS, ClockStatus::Behind));
    }

    #[test]
    fn record_reply_with_slow_round_trip_measures_no_skew() {
        let (mut estimate, now) =
            (ClockEstimate::default(), LocalTime { wall_ms: DAY_MS, uptime_ms: 30_000 });
        estimate.record_reply(Some(DAY_MS - 29_000), 0, now);
        assert_eq!(estimate.get_offset(now), (0, ClockStatus::Verified));
    }
}
