//! SUNAT's dates, which are in Lima's time zone regardless of the device's.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

/// Peru has no daylight saving time.
const OFFSET: Offset = Offset::constant(-5);

pub(super) fn to_lima_datetime(timestamp: Timestamp) -> DateTime {
    OFFSET.to_datetime(timestamp)
}

/// Returns the end of the day that is `days_after` days after `day`, in Unix milliseconds.
pub(super) fn get_day_end_ms(day: Date, days_after: i32) -> i64 {
    let midnight = day.saturating_add((days_after + 1).days()).at(0, 0, 0, 0);
    OFFSET.to_timestamp(midnight).unwrap_or(Timestamp::MAX).as_millisecond()
}
