//! A short checksum that detects an altered document. It is stored, so its input never changes.

use openssl::sha::Sha256;

use super::Value;

/// The first 32 bits of a SHA-256 over each value's type, length and content.
pub fn calculate_checksum(values: &[Value]) -> i64 {
    let mut hasher = Sha256::new();
    let mut append = |tag: u8, bytes: &[u8]| {
        hasher.update(&[tag]);
        hasher.update(&(bytes.len() as u64).to_be_bytes());
        hasher.update(bytes);
    };
    for value in values {
        match value {
            Value::Null => append(0, &[]),
            Value::Integer(integer) => append(1, &integer.to_be_bytes()),
            Value::Text(text) => append(2, text.as_bytes()),
            Value::Bytes(bytes) => append(3, bytes),
        }
    }
    let [first, second, third, fourth, ..] = hasher.finish();
    i32::from_be_bytes([first, second, third, fourth]).into()
}
