//! Parses JSON input. A value is accepted in any unambiguous format.

use std::fmt;

use jiff::civil::Date;
use rust_decimal::Decimal;
use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::error::{Error, Result};
use crate::model::finding::finding;

/// A float holds this many decimal digits exactly.
const MAX_FLOAT_DIGITS: u32 = 15;

/// Reads one of the library's records from JSON. An error names the field.
pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let record = deserialize_with_path(&mut reader)?;
    reader.end().map_err(|cause| build_unreadable_error("", cause))?;
    Ok(record)
}

/// Reads one of the library's records from parsed JSON. An error names the field.
pub fn from_json_value<T: DeserializeOwned>(json: Value) -> Result<T> {
    deserialize_with_path(json)
}

fn deserialize_with_path<'de, T: Deserialize<'de>>(source: impl Deserializer<'de>) -> Result<T> {
    serde_path_to_error::deserialize(source).map_err(|error| {
        build_unreadable_error(error.path().to_string().trim_start_matches(['.', '?']), error.inner())
    })
}

/// Builds the error for a `field` that cannot be parsed.
pub fn build_unreadable_error(field: &str, cause: impl fmt::Display) -> Error {
    Error::invalid(finding!("unreadable", field, "{cause}", "no se puede leer: {cause}"))
}

/// Parses a date in any unambiguous format. The error message states the expected format.
pub fn parse_date(text: &str) -> Result<Date, String> {
    Date::parse_or_explain(text)
}

/// Serializes `record`. Serialization of the library's records cannot fail.
pub(crate) fn to_json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("a plain record serializes")
}

/// Returns the path of the first field in which two JSON values differ.
pub(crate) fn find_first_difference(left: &Value, right: &Value) -> Option<String> {
    let compare_child = |segment: String, left, right| Some(segment + &find_first_difference(left, right)?);
    match (left, right) {
        (Value::Object(left), Value::Object(right)) => left.iter().find_map(|(name, value)| {
            compare_child(format!(".{name}"), value, right.get(name).unwrap_or(&Value::Null))
        }),
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => left
            .iter()
            .zip(right)
            .enumerate()
            .find_map(|(index, (left, right))| compare_child(format!("[{index}]"), left, right)),
        _ => (left != right).then(String::new),
    }
}

/// A value that users write as text or as a bare number.
pub(crate) trait Scalar: Sized {
    const EXPECTED_FORMAT: &str;

    fn parse(text: &str) -> Option<Self>;

    /// Like `parse`, with an error message that states the value and the expected format.
    fn parse_or_explain(text: &str) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("{:?} is not {}", truncate_text(text), Self::EXPECTED_FORMAT))
    }
}

impl Scalar for Decimal {
    const EXPECTED_FORMAT: &str =
        "a decimal with a point and no thousands separator, such as 1234.50, of up to 28 digits";

    fn parse(text: &str) -> Option<Self> {
        Self::from_str_exact(text.trim()).ok()
    }
}

impl Scalar for Date {
    const EXPECTED_FORMAT: &str = "a date written YYYY-MM-DD";

    fn parse(text: &str) -> Option<Self> {
        // The year comes first in each of these, so none is ambiguous. A time of day is rejected:
        // its time zone would determine the date.
        let text = text.trim();
        let year_first = text.len() >= 8 && text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        let formats = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"];
        formats.into_iter().filter(|_| year_first).find_map(|format| Self::strptime(format, text).ok())
    }
}

impl Scalar for i64 {
    const EXPECTED_FORMAT: &str = "a whole number";

    fn parse(text: &str) -> Option<Self> {
        text.trim().parse().ok()
    }
}

impl Scalar for i32 {
    const EXPECTED_FORMAT: &str = "a whole number of at most nine digits";

    fn parse(text: &str) -> Option<Self> {
        text.trim().parse().ok()
    }
}

impl Scalar for bool {
    const EXPECTED_FORMAT: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        text.trim().to_ascii_lowercase().parse().ok()
    }
}

impl Scalar for String {
    const EXPECTED_FORMAT: &str = "text";

    fn parse(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }
}

/// For `deserialize_with`: a [`Scalar`], with or without quotes.
pub(crate) fn deserialize_scalar<'de, T: Scalar, D: Deserializer<'de>>(source: D) -> Result<T, D::Error> {
    source.deserialize_any(ScalarVisitor(std::marker::PhantomData))
}

/// For `deserialize_with`: a [`Scalar`], null or a blank string.
pub(crate) fn deserialize_optional<'de, T: Scalar, D: Deserializer<'de>>(
    source: D,
) -> Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(bound = "T: Scalar")]
    struct NonNull<T>(#[serde(deserialize_with = "deserialize_scalar")] Option<T>);

    Ok(Option::<NonNull<T>>::deserialize(source)?.and_then(|wrapper| wrapper.0))
}

/// Forms and spreadsheets represent a missing value as an empty string.
impl<T: Scalar> Scalar for Option<T> {
    const EXPECTED_FORMAT: &str = T::EXPECTED_FORMAT;

    fn parse(text: &str) -> Option<Self> {
        if text.trim().is_empty() { Some(None) } else { T::parse(text).map(Some) }
    }
}

struct ScalarVisitor<T>(std::marker::PhantomData<T>);

impl<T: Scalar> Visitor<'_> for ScalarVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED_FORMAT)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::parse_or_explain(text).map_err(E::custom)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<T, E> {
        self.visit_str(if flag { "true" } else { "false" })
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        let text = number.to_string();
        match Decimal::parse(&text) {
            Some(exact) if exact.mantissa().abs() < 10_i128.pow(MAX_FLOAT_DIGITS) => self.visit_str(&text),
            _ => Err(E::custom(format!("{number:?} is an inexact float: round it, or write it in quotes"))),
        }
    }
}

/// Truncates `text` to a length that fits an error message.
pub(crate) fn truncate_text(text: &str) -> &str {
    &text[..text.floor_char_boundary(60)]
}
