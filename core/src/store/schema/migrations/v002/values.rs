//! Converts version 1 values to their version 2 encodings.

use crate::store::Value;
use crate::store::compression::{Dictionary, compress};
use crate::store::db::{Db, DbResult};
use crate::store::schema::backfill::SourceRow;
use crate::store::schema::definition::{Column, ColumnType};

/// The lengths of a hash, a fiscal id and a child id.
const VALID_KEY_LENGTHS: [usize; 3] = [32, 40, 44];
/// No encoding of a `Blob` starts with this byte.
const CORRUPT_BLOB_TAG: u8 = 0xff;

/// A row of `columns`. One that is not in `overrides` takes the value of the same name in `source`, if any.
pub fn build_row<'r>(
    columns: &[Column],
    source: &'r SourceRow,
    overrides: impl IntoIterator<Item = (&'static str, Value<'r>)>,
) -> Vec<Value<'r>> {
    let mut overrides: Vec<_> = overrides.into_iter().collect();
    let build_value = |column: &Column| {
        if let Some(index) = overrides.iter().position(|(name, _)| *name == column.name) {
            return overrides.swap_remove(index).1;
        }
        match source.find(column.name) {
            Some(value) if column.column_type == ColumnType::Key => convert_hash(value),
            Some(value) => value.borrowed(),
            None => Value::Null,
        }
    };
    columns.iter().map(build_value).collect()
}

pub fn insert_rows<'r>(
    db: &mut Db,
    table: &str,
    columns: &[Column],
    rows: impl IntoIterator<Item = Vec<Value<'r>>>,
) -> DbResult<()> {
    let names: Vec<_> = columns.iter().map(|column| column.name).collect();
    db.insert_values(table, &names.join(", "), rows.into_iter())
}

/// Version 1 compared hashes as text, so only lowercase digits are valid.
pub fn decode_hash(text: &str) -> Option<[u8; 32]> {
    hex::FromHex::from_hex(text).ok().filter(|_| !text.bytes().any(|digit| digit.is_ascii_uppercase()))
}

pub fn convert_hash(value: &Value) -> Value<'static> {
    value.as_text().and_then(decode_hash).map_or_else(|| preserve_key(value), |hash| hash.to_vec().into())
}

/// From the series hash, a colon and a number of at least 8 digits.
pub fn convert_fiscal_id(value: &Value) -> Value<'static> {
    let parse = || {
        let (series_hash, digits) = value.as_text()?.split_once(':')?;
        let number = digits.parse::<i64>().ok().filter(|number| format!("{number:08}") == digits)?;
        Some([&decode_hash(series_hash)?[..], &number.to_be_bytes()].concat().into())
    };
    parse().unwrap_or_else(|| preserve_key(value))
}

pub fn build_child_id(created_us: &Value, document_hash: &Value, index: i32) -> Value<'static> {
    let created_us = created_us.as_integer().unwrap_or_default().to_be_bytes();
    [&created_us[..], as_bytes(&convert_hash(document_hash)), &index.to_be_bytes()].concat().into()
}

/// The bytes of a key that cannot be parsed, with a length that no valid key has. NULL stays NULL.
pub fn preserve_key(value: &Value) -> Value<'static> {
    if *value == Value::Null {
        return Value::Null;
    }
    let mut bytes = as_bytes(value).to_vec();
    if VALID_KEY_LENGTHS.contains(&bytes.len()) {
        bytes.push(0);
    }
    bytes.into()
}

pub fn convert_blob(value: &Value, dictionary: Dictionary) -> Value<'static> {
    match value {
        Value::Null => Value::Null,
        Value::Text(text) => compress(text, dictionary).into(),
        corrupt => [&[CORRUPT_BLOB_TAG], as_bytes(corrupt)].concat().into(),
    }
}

pub fn parse_json(value: &Value) -> Option<serde_json::Value> {
    serde_json::from_str(value.as_text()?).ok()
}

/// Every engine returns text or bytes for a text column.
fn as_bytes<'v>(value: &'v Value) -> &'v [u8] {
    match value {
        Value::Text(text) => text.as_bytes(),
        Value::Bytes(bytes) => bytes,
        Value::Null | Value::Integer(_) => &[],
    }
}
