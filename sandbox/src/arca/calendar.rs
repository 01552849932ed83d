//! Argentine time and ARCA's date formats.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::Offset;

const ARGENTINA: Offset = Offset::constant(-3);

pub(super) fn to_local_time(instant: Timestamp) -> DateTime {
    ARGENTINA.to_datetime(instant)
}

/// Formats as `2026-08-18T13:07:41.976-03:00`.
pub(super) fn format_instant(instant: Timestamp) -> String {
    format!("{:.3}", instant.display_with_offset(ARGENTINA))
}

/// Formats as `yyyymmddhhmmss`.
pub(super) fn format_time(instant: Timestamp) -> String {
    to_local_time(instant).strftime("%Y%m%d%H%M%S").to_string()
}

/// Parses `yyyymmdd`.
pub(super) fn parse_date(text: &str) -> Option<Date> {
    let digits: u32 = text.parse().ok().filter(|_| text.len() == 8)?;
    Date::new((digits / 10_000) as i16, (digits / 100 % 100) as i8, (digits % 100) as i8).ok()
}

/// Parses an `xsd:date`, ignoring its offset.
pub(super) fn parse_xsd_date(text: &str) -> Option<Date> {
    let (date, offset) = text.split_at_checked(10)?;
    Date::strptime("%Y-%m-%d", date).ok().filter(|_| !offset.starts_with('T'))
}

/// Formats as `yyyymmdd`.
pub(super) fn format_date(date: Date) -> String {
    date.strftime("%Y%m%d").to_string()
}

/// Whether `date` is at most `days_before` days before `today` and `days_after` days after it.
pub(super) fn is_within(date: Date, today: Date, days_before: i64, days_after: i64) -> bool {
    (-days_before..=days_after).contains(&(date.duration_since(today).as_hours() / 24))
}

/// Holidays are not modeled.
pub(super) fn is_business_day(date: Date) -> bool {
    !matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday)
}

pub(super) fn find_previous_business_day(date: Date) -> Date {
    let mut earlier = std::iter::successors(date.yesterday().ok(), |day| day.yesterday().ok());
    earlier.find(|day| is_business_day(*day)).unwrap_or(date)
}
