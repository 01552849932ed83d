//! `talonario show`.

use std::io::Write;

use serde_json::json;

use crate::config::Config;
use crate::output::OutputFormat;
use crate::{CommandResult, output};

pub fn run(config: &Config, key: &str, json: bool, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    let journal = config.open_journal(&client)?;
    let history = journal.history(key)?;
    let document = journal.get(key)?.ok_or_else(|| format!("key {key:?} has a history but no document"))?;
    if json {
        let mut line = json!(document);
        line["history"] = json!(history);
        writeln!(out, "{line}")?;
    } else {
        output::print_document(out, &document, OutputFormat::Text)?;
        document.qr.iter().try_for_each(|qr| writeln!(out, "    QR: {qr}"))?;
        output::print_history(out, &history)?;
    }
    Ok(true)
}
