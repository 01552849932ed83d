//! Dates in Argentine time, regardless of the device's time zone.

use jiff::civil::{Date, Weekday};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

/// Argentina has kept this offset all year since 2009.
pub(crate) const OFFSET: Offset = Offset::constant(-3);

pub(crate) fn to_local_date(instant: Timestamp) -> Date {
    OFFSET.to_datetime(instant).date()
}

pub(crate) fn to_start_of_day(day: Date) -> Timestamp {
    OFFSET.to_timestamp(day.at(0, 0, 0, 0)).unwrap_or(Timestamp::MAX)
}

pub(crate) fn add_days(day: Date, days: i64) -> Date {
    day.saturating_add(days.days())
}

/// Lists the weekdays among the `days` days before `day`, latest first.
pub(crate) fn list_weekdays_before(day: Date, days: i64) -> impl Iterator<Item = Date> {
    let before = (1..=days).map(move |back| add_days(day, -back));
    before.filter(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday))
}

/// `yyyymmdd`, as WSFEv1 writes dates.
pub(crate) fn format_compact_date(day: Date) -> impl std::fmt::Display {
    day.strftime("%Y%m%d")
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn to_local_date_after_midnight_utc_returns_previous_day() {
        assert_eq!(to_local_date("2027-01-04T01:30:00Z".parse().unwrap()), date(2027, 1, 3));
        assert_eq!(to_start_of_day(date(2027, 1, 4)).to_string(), "2027-01-04T03:00:00Z");
    }
}
