//! Composite keys, each stored as one binary column whose byte order is its sort order.

use std::fmt;

use jiff::Span;
use jiff::civil::{Date, date};

use super::Value;
use super::sql_value::SqlValue;
use crate::crypto::hash::Hash;

/// A voucher's fiscal identity. The number stays outside the hash, so a batch's numbers share an index page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FiscalId {
    pub series_hash: Hash,
    pub number: i64,
}

impl SqlValue for FiscalId {
    fn to_value(&self) -> Value<'_> {
        Value::Bytes([&self.series_hash.0[..], &self.number.to_be_bytes()].concat().into())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        let (hash, number) = bytes.split_first_chunk()?;
        Some(Self { series_hash: Hash(*hash), number: i64::from_be_bytes(number.try_into().ok()?) })
    }
}

impl fmt::Display for FiscalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.series_hash, self.number)
    }
}

/// The key of a document's revision or event. The creation time leads, so a batch's rows share index pages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChildId {
    pub created_us: i64,
    pub document_hash: Hash,
    pub index: i32,
}

impl SqlValue for ChildId {
    fn to_value(&self) -> Value<'_> {
        let parts = [&self.created_us.to_be_bytes()[..], &self.document_hash.0, &self.index.to_be_bytes()];
        Value::Bytes(parts.concat().into())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        let (created_us, rest) = bytes.split_first_chunk()?;
        let (hash, index) = rest.split_first_chunk()?;
        Some(Self {
            created_us: i64::from_be_bytes(*created_us),
            document_hash: Hash(*hash),
            index: i32::from_be_bytes(index.try_into().ok()?),
        })
    }
}

/// This form is stored: it is an input of `payload_hash`, and the id of a revision's signed file.
impl fmt::Display for ChildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.document_hash, self.index)
    }
}

/// A pending document's sort key in its queue: the deferred bit, then the day of its date or deadline, then the arrival index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct QueuePosition(i64);

impl QueuePosition {
    const DAY_SHIFT: u32 = 32;
    const DEFERRED_BIT: i64 = 1 << 60;
    const EPOCH: Date = date(1970, 1, 1);

    pub fn from_index(index: i64) -> Self {
        Self(index)
    }

    pub fn from_deadline(deadline_ms: i64, arrival_index: i64) -> Self {
        Self(((deadline_ms / 86_400_000) << Self::DAY_SHIFT) + arrival_index)
    }

    pub fn from_date(date: Date, arrival_index: i64) -> Self {
        let day = date.duration_since(Self::EPOCH).as_hours() / 24;
        Self((day.max(0) << Self::DAY_SHIFT) + arrival_index)
    }

    /// The date that `from_date` was given.
    pub fn get_date(self) -> Option<Date> {
        let day = (self.0 & !Self::DEFERRED_BIT) >> Self::DAY_SHIFT;
        let span = Span::new().try_days(day).ok().filter(|_| day > 0)?;
        Self::EPOCH.checked_add(span).ok()
    }

    /// The same position behind every document that is not deferred.
    pub fn defer(self) -> Self {
        Self(self.0 | Self::DEFERRED_BIT)
    }

    pub fn get_arrival_index(self) -> i64 {
        self.0 % (1 << Self::DAY_SHIFT)
    }
}

impl SqlValue for QueuePosition {
    fn to_value(&self) -> Value<'_> {
        self.0.to_value()
    }

    fn from_value(value: Value) -> Option<Self> {
        i64::from_value(value).map(Self)
    }
}
