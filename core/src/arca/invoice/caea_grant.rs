//! A CAEA and its validity period, a half-month: days 1 to 15, or 16 to the end of the month.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::arca::calendar::add_days;

/// A CAEA, with the days that it covers and the last day for reporting its vouchers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaeaGrant {
    pub code: String,
    pub from: Date,
    pub until: Date,
    pub deadline: Date,
}

/// A half-month, identified by its first day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct HalfMonth(Date);

impl HalfMonth {
    pub fn from_date(day: Date) -> Self {
        Self(add_days(day.first_of_month(), if day.day() <= 15 { 0 } else { 15 }))
    }

    pub fn next(self) -> Self {
        Self(add_days(self.last_day(), 1))
    }

    pub fn first_day(self) -> Date {
        self.0
    }

    pub fn last_day(self) -> Date {
        if self.order() == 1 { add_days(self.0, 14) } else { self.0.last_of_month() }
    }

    /// The month, as `yyyymm`.
    pub fn period(self) -> i32 {
        i32::from(self.0.year()) * 100 + i32::from(self.0.month())
    }

    pub fn order(self) -> i32 {
        if self.0.day() == 1 { 1 } else { 2 }
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn next_across_year_end_and_february_returns_consecutive_half_months() {
        let half_months =
            std::iter::successors(Some(HalfMonth::from_date(date(2026, 12, 16))), |half_month| {
                Some(half_month.next())
            });
        let seen: Vec<_> = half_months
            .take(5)
            .map(|half_month| (half_month.period(), half_month.order(), half_month.last_day().day()))
            .collect();
        assert_eq!(
            seen,
            [(202612, 2, 31), (202701, 1, 15), (202701, 2, 31), (202702, 1, 15), (202702, 2, 28)]
        );
        assert_eq!(HalfMonth::from_date(date(2027, 1, 15)).first_day(), date(2027, 1, 1));
    }
}
