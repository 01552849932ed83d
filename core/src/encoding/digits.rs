//! Ids and codes that are written in digits.

use std::ops::RangeInclusive;

/// Removes dashes, dots and whitespace from `id`.
pub(crate) fn normalize_id(id: &str) -> String {
    id.chars().filter(|c| !c.is_whitespace() && !matches!(c, '-' | '.' | '\u{2010}'..='\u{2014}')).collect()
}

pub(crate) fn is_digits(text: &str, lengths: RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}
