//! UniFFI conversions: decimals and dates as strings, timestamps as milliseconds. Invalid text raises `Error`.

use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;

use crate::encoding::json::{Scalar, build_unreadable_error};

uniffi::custom_type!(Decimal, String, {
    remote,
    lower: |decimal| decimal.to_string(),
    try_lift: |text| Ok(Decimal::parse_or_explain(&text).map_err(|cause| build_unreadable_error("", cause))?),
});

uniffi::custom_type!(Date, String, {
    remote,
    lower: |date| date.to_string(),
    try_lift: |text| Ok(Date::parse_or_explain(&text).map_err(|cause| build_unreadable_error("", cause))?),
});

uniffi::custom_type!(Timestamp, i64, {
    remote,
    lower: |timestamp| timestamp.as_millisecond(),
    try_lift: |milliseconds| Ok(crate::runtime::host::to_timestamp(milliseconds)),
});
