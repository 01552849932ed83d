//! SUNAT's invoice family: facturas, boletas and their notes.

pub(super) mod amount_in_words;
pub(super) mod credit_note;
mod credit_replay;
pub(super) mod input;
pub(super) mod payload;
pub(super) mod print_model;
pub(super) mod report_row;
#[cfg(test)]
mod stored_format_tests;
pub(super) mod totals;
pub(super) mod validation;
pub(super) mod xml;
