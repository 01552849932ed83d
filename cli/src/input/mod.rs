//! Reads text files and parses sales.

mod sales;
mod strict_json;
mod text;

pub use sales::{SaleEntry, read_json_record, read_sales};
pub use text::{open_text, read_text};
