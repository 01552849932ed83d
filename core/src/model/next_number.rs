//! Where a series continues.

use serde::Serialize;

/// The next number of a series, as proposed or as opened.
#[derive(Clone, Debug, PartialEq, Serialize, uniffi::Record)]
pub struct NextNumber {
    /// ARCA's point of sale, or SUNAT's series.
    pub series: String,
    /// The authority's code.
    pub voucher_type: i32,
    /// The number after the last one that the journal or the authority has. A SUNAT or CAEA voucher that was
    /// delivered and never reported is in neither, and may have this number or a higher one.
    pub number: i64,
    /// False if the authority has no query for this series, so that `number` comes from the journal alone.
    pub is_queried: bool,
}
