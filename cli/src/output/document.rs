//! Prints documents and their history.

use std::io::{self, Write};

use talonario::internal::{get_arca_title, get_sunat_title, is_under_caea};
use talonario::{Document, Environment, State, Step};

use super::{format_findings, sanitize_text};

#[derive(Clone, Copy, PartialEq)]
pub enum OutputFormat {
    Json,
    /// Uses the terminology of the document's authority.
    Text,
}

impl OutputFormat {
    pub fn from_json_flag(json: bool) -> Self {
        if json { Self::Json } else { Self::Text }
    }
}

/// Prints one line for the document and, in a text format, one for each finding.
pub fn print_document(out: &mut impl Write, document: &Document, format: OutputFormat) -> io::Result<()> {
    if format == OutputFormat::Json {
        serde_json::to_writer(&mut *out, document)?;
        return writeln!(out);
    }
    let Document { key, state, series, total, currency, .. } = document;
    let (width, code_name) = match document {
        _ if is_sunat(document) => (4, "CDR"),
        _ if is_under_caea(document) => (5, "CAEA"),
        _ => (5, "CAE"),
    };
    let delivery_note = match (state, document.deliverable) {
        (State::Authorized, true) | (State::Rejected, false) => "",
        (_, true) => ", deliverable",
        (_, false) => ", not deliverable",
    };
    write!(out, "{key}  {state}{delivery_note}  {} {series:0>width$}", format_title(document))?;
    if let (Some(number), Some(date)) = (document.number, document.date) {
        write!(out, "-{number:08}  {date}")?;
    }
    write!(out, "  {total} {currency}")?;
    if let Some(code) = &document.authorization_code {
        write!(out, "  {code_name} {}", sanitize_text(code))?;
    }
    if document.replayed {
        write!(out, "  replayed")?;
    }
    if document.environment != Environment::Production {
        write!(out, "  ({}, not fiscal)", document.environment)?;
    }
    writeln!(out)?;
    format_findings(&document.findings, false).try_for_each(|line| writeln!(out, "{}", sanitize_text(line)))
}

pub fn print_history(out: &mut impl Write, steps: &[Step]) -> io::Result<()> {
    for Step { at, event, state, revision, number, findings, who, why, repeat_count, .. } in steps {
        let number = number.map(|number| format!(", number {number}"));
        let revision = (*revision > 1).then(|| format!(", revision {revision}"));
        let repeats = (*repeat_count > 0).then(|| format!(", {repeat_count} more times"));
        let who = who.as_ref().map(|who| format!(", by {who}"));
        let why = why.as_ref().map(|why| format!(": {}", sanitize_text(why)));
        let codes = findings.iter().map(|finding| format!(" [{}]", sanitize_text(&finding.code)));
        let details: String =
            [number, revision, repeats, who, why].into_iter().flatten().chain(codes).collect();
        writeln!(out, "    {at:.3}  {event:<10}  {state}{details}")?;
    }
    Ok(())
}

fn is_sunat(document: &Document) -> bool {
    document.service == "sunat"
}

fn format_title(document: &Document) -> String {
    let voucher_type = document.voucher_type;
    let get_title = if is_sunat(document) { get_sunat_title } else { get_arca_title };
    get_title(voucher_type).unwrap_or_else(|| format!("Tipo {voucher_type}"))
}
