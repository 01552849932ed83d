//! The public data types that every other module shares.

pub(crate) mod document;
pub(crate) mod error;
pub(crate) mod finding;
pub(crate) mod health;
pub(crate) mod import;
pub(crate) mod money;
pub(crate) mod next_number;
pub(crate) mod options;
pub(crate) mod string_enum;
pub(crate) mod ticket;
pub(crate) mod validation;

#[cfg(test)]
mod tests;
