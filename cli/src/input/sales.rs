//! Parses sales from one JSON object, an array, or streamed JSON Lines.

use std::io::{BufRead, Read};
use std::path::Path;

use serde::de::{self, DeserializeOwned};
use serde_json::{Map, Value};
use talonario::{Finding, from_json_value};

use super::read_text;
use super::strict_json::StrictJson;
use crate::Result;

const MAX_LINE_BYTES: u64 = 8 << 20;
/// The limit for input other than JSON Lines, which is buffered in memory.
const MAX_BUFFERED_BYTES: u64 = 32 << 20;

/// One parsed sale, or its parse findings.
pub struct SaleEntry<S> {
    /// The position in the input, such as `line 3`.
    pub location: String,
    pub key: Option<String>,
    pub sale: std::result::Result<S, Vec<Finding>>,
}

/// Calls `on_entry` for each sale in order, until it returns `false`.
pub fn read_sales<S: DeserializeOwned>(
    mut source: impl BufRead,
    on_entry: impl FnMut(SaleEntry<S>) -> bool,
) -> Result<()> {
    let mut prefix = Vec::new();
    let mut read_nonblank_line = |prefix: &mut Vec<u8>| -> Result<usize> {
        let start = prefix.len();
        while prefix[start..].trim_ascii().is_empty()
            && source.by_ref().take(MAX_LINE_BYTES - prefix.len() as u64).read_until(b'\n', prefix)? > 0
        {
        }
        Ok(start)
    };
    read_nonblank_line(&mut prefix)?;
    let is_truncated = serde_json::from_slice::<de::IgnoredAny>(&prefix).is_err_and(|error| error.is_eof());
    let needs_buffering = match prefix.trim_ascii().first() {
        Some(b'[') => true,
        // A multi-line object, unless the next line is a complete sale.
        Some(b'{') if is_truncated && prefix.ends_with(b"\n") => {
            let second_line_start = read_nonblank_line(&mut prefix)?;
            !serde_json::from_slice::<StrictJson>(&prefix[second_line_start..])
                .is_ok_and(|json| json.0.get("key").is_some())
        }
        _ => false,
    };
    let source = prefix.as_slice().chain(source);
    if needs_buffering { read_buffered(source, on_entry) } else { read_json_lines(source, on_entry) }
}

fn read_json_lines<S: DeserializeOwned>(
    mut source: impl BufRead,
    mut on_entry: impl FnMut(SaleEntry<S>) -> bool,
) -> Result<()> {
    let (mut line, mut is_empty) = (Vec::new(), true);
    for number in 1.. {
        line.clear();
        if source.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        let parsed = match line.trim_ascii() {
            _ if line.len() as u64 > MAX_LINE_BYTES => {
                if !line.ends_with(b"\n") {
                    source.skip_until(b'\n')?;
                }
                Err("over the limit of 8 MiB for a document".to_owned())
            }
            [] => continue,
            text => serde_json::from_slice::<StrictJson>(text)
                .map_err(|error| describe_json_error(&error).replace("line 1 ", "")),
        };
        is_empty = false;
        if !on_entry(parse_entry(format!("line {number}"), parsed.map(|json| json.0))) {
            break;
        }
    }
    if is_empty { Err("the input contains no sale".into()) } else { Ok(()) }
}

fn read_buffered<S: DeserializeOwned>(
    source: impl Read,
    mut on_entry: impl FnMut(SaleEntry<S>) -> bool,
) -> Result<()> {
    let mut text = Vec::new();
    if source.take(MAX_BUFFERED_BYTES + 1).read_to_end(&mut text)? as u64 > MAX_BUFFERED_BYTES {
        return Err("over the limit of 32 MiB: write one sale a line (JSON Lines), which has no limit".into());
    }
    let mut sales = Vec::new();
    for json in serde_json::Deserializer::from_slice(&text).into_iter::<StrictJson>() {
        match json.map_err(|error| describe_json_error(&error))?.0 {
            Value::Array(items) => sales.extend(items),
            sale => sales.push(sale),
        }
    }
    if sales.is_empty() {
        return Err("the input contains no sale".into());
    }
    sales
        .into_iter()
        .zip(1..)
        .all(|(json, number)| on_entry(parse_entry(format!("sale {number}"), Ok(json))));
    Ok(())
}

/// Parses a file that contains a single JSON record.
pub fn read_json_record<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let json = serde_json::from_str::<StrictJson>(&read_text(path)?);
    Ok(from_json_value(
        json.map_err(|error| format!("{}: {}", path.display(), describe_json_error(&error)))?.0,
    )?)
}

fn describe_json_error(error: &serde_json::Error) -> String {
    if error.to_string().contains("recursion limit") {
        return "nested deeper than the limit of 64 levels".to_owned();
    }
    let hint = if error.to_string().contains("unicode") { "; save the file as UTF-8" } else { "" };
    format!("not valid JSON: {error}{hint}")
}

fn parse_entry<S: DeserializeOwned>(
    location: String,
    json: std::result::Result<Value, String>,
) -> SaleEntry<S> {
    let mut invoice = match json {
        Ok(Value::Object(invoice)) => invoice,
        other => {
            let cause = other.err().unwrap_or_else(|| "a sale must be a JSON object".to_owned());
            return SaleEntry {
                location,
                key: None,
                sale: Err(talonario::internal::build_unreadable_error("", cause).findings().to_vec()),
            };
        }
    };
    let mut sale = Map::from_iter(invoice.remove_entry("key"));
    let key = sale.get("key").and_then(Value::as_str).map(str::to_owned);
    sale.insert("invoice".to_owned(), Value::Object(invoice));
    let sale = from_json_value(Value::Object(sale)).map_err(|error| {
        let strip_invoice_prefix = |finding: &Finding| {
            let field = finding.field.trim_start_matches("invoice").trim_start_matches('.').to_owned();
            Finding { field, ..finding.clone() }
        };
        error.findings().iter().map(strip_invoice_prefix).collect()
    });
    SaleEntry { location, key, sale }
}
