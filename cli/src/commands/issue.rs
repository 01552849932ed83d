//! `talonario run_issue`, `preview` and `credit`.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Duration;

use clap::Args;
use serde_json::json;
use talonario::{Batch, Error, Wait};

use super::arguments::parse_seconds_as_ms;
use crate::input::{self, SaleEntry, open_text};
use crate::output::IssueReport;
use crate::output::OutputFormat;

use crate::config::Config;
use crate::issuer::{AnyIssuer, InvoiceIssuer};
use crate::{CommandResult, Result, output};

#[derive(Args)]
pub struct IssueArgs {
    /// The invoices; `-` is standard input
    file: PathBuf,
    /// Replace the content of rejected documents
    #[arg(long)]
    revise: bool,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
pub struct CreditArgs {
    /// The credit note's key
    key: String,
    /// The key of the document to credit
    original_key: String,
    /// JSON with the `lines` to credit; by default the whole document
    #[arg(long, value_name = "FILE")]
    part: Option<PathBuf>,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Args)]
struct CommonArgs {
    /// Timeout for ARCA's result, across failures; 0 only records. By default, until the first failure or 15 s
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds_as_ms)]
    wait: Option<i64>,
    /// One JSON object a line
    #[arg(long)]
    json: bool,
    /// Mark each document that an earlier call had recorded. By default only standard error reports replays
    #[arg(long)]
    mark_replays: bool,
}

impl CommonArgs {
    fn to_wait(&self) -> Option<Wait> {
        self.wait.and_then(Wait::up_to_ms)
    }
}

pub fn run_issue(config: &Config, arguments: &IssueArgs, out: &mut impl Write) -> CommandResult {
    let source = open_text(&arguments.file)?;
    let client = config.open_client()?;
    let report = IssueReport::new(
        out,
        OutputFormat::from_json_flag(arguments.common.json),
        arguments.common.mark_replays,
    );
    match config.build_issuer(&client)? {
        AnyIssuer::Arca(issuer) => issue_all(&issuer, source, arguments, report),
        AnyIssuer::Sunat(issuer) => issue_all(&issuer, source, arguments, report),
    }
}

fn issue_all(
    issuer: &impl InvoiceIssuer,
    source: impl BufRead + Send + 'static,
    arguments: &IssueArgs,
    mut report: IssueReport<impl Write>,
) -> CommandResult {
    // Input is read on a separate thread, so a caller that writes one line gets its result before writing the next.
    let (sender, entries) = sync_channel(2 * Batch::CHUNK_SIZE);
    let reader = std::thread::spawn(move || input::read_sales(source, |entry| sender.send(entry).is_ok()));
    if arguments.revise {
        revise_each(issuer, arguments, &entries, &mut report)?;
    } else {
        let batch = issuer.create_batch(arguments.common.to_wait());
        issue_streaming(issuer, batch, &entries, arguments.file.is_file(), &mut report)?;
    }
    reader.join().map_err(|_| "the input reader thread panicked")??;
    report.finish()
}

fn issue_streaming<T: InvoiceIssuer>(
    issuer: &T,
    mut batch: Batch,
    entries: &Receiver<SaleEntry<T::Sale>>,
    is_regular_file: bool,
    report: &mut IssueReport<impl Write>,
) -> Result<()> {
    // Entries not yet reported, in input order. Each one that parsed has its sale in `batch`.
    let mut unreported = VecDeque::new();
    loop {
        let mut sales = Vec::new();
        while batch.has_room()
            && sales.len() < Batch::CHUNK_SIZE
            && unreported.len() < 100 * Batch::CHUNK_SIZE
        {
            // A file fills each chunk, whose sales are then sent in order of date.
            let entry = if is_regular_file || unreported.is_empty() {
                entries.recv().ok()
            } else {
                entries.recv_timeout(Duration::from_millis(1)).ok()
            };
            let Some(SaleEntry { location, key, sale }) = entry else { break };
            unreported.push_back((location, key, sale.map(|sale| sales.push(sale)).err()));
        }
        if unreported.is_empty() {
            return Ok(());
        }
        let is_chunk_full = sales.len() == Batch::CHUNK_SIZE;
        if !sales.is_empty() {
            issuer.add_sales(&mut batch, sales)?;
        }
        if is_chunk_full {
            continue;
        }
        let mut outcomes = batch.next_outcomes()?.into_iter();
        while let Some((location, key, parse_findings)) = unreported.front() {
            match parse_findings {
                Some(findings) => report.print_invalid(location, key.as_deref(), findings)?,
                None => match outcomes.next() {
                    Some(talonario::Outcome { document: Some(document), .. }) => {
                        report.print_document(document)?
                    }
                    Some(outcome) => report.print_invalid(location, Some(&outcome.key), &outcome.findings)?,
                    None => break,
                },
            }
            unreported.pop_front();
        }
        report.flush()?;
    }
}

fn revise_each<T: InvoiceIssuer>(
    issuer: &T,
    arguments: &IssueArgs,
    entries: &Receiver<SaleEntry<T::Sale>>,
    report: &mut IssueReport<impl Write>,
) -> Result<()> {
    for SaleEntry { location, key, sale } in entries {
        let sale = sale.map_err(|findings| Error::Invalid { findings });
        match sale.and_then(|sale| issuer.revise_sale(sale, arguments.common.to_wait())) {
            Ok(document) => report.print_document(document)?,
            Err(error @ (Error::Storage { .. } | Error::TryAgain { .. })) => return Err(error.into()),
            Err(error) => report.print_invalid(&location, key.as_deref(), error.findings())?,
        }
        report.flush()?;
    }
    Ok(())
}

pub fn run_preview(config: &Config, file: &Path, out: &mut impl Write) -> CommandResult {
    let client = config.open_client()?;
    match config.build_issuer(&client)? {
        AnyIssuer::Arca(issuer) => preview_all(&issuer, file, out),
        AnyIssuer::Sunat(issuer) => preview_all(&issuer, file, out),
    }
}

fn preview_all(issuer: &impl InvoiceIssuer, file: &Path, out: &mut impl Write) -> CommandResult {
    let (mut all_valid, mut write_result) = (true, Ok(()));
    input::read_sales(open_text(file)?, |SaleEntry { location, key, sale }| {
        let sale = sale.map_err(|findings| Error::Invalid { findings });
        let mut preview = match sale.and_then(|sale| issuer.preview_sale(sale)) {
            Ok(preview) => preview,
            Err(error) => json!({"valid": false, "findings": error.findings()}),
        };
        all_valid &= preview["valid"] == true;
        (preview["key"], preview["place"]) = (json!(key), json!(location));
        write_result = writeln!(out, "{preview}");
        write_result.is_ok()
    })?;
    write_result?;
    Ok(all_valid)
}

pub fn run_credit(config: &Config, arguments: &CreditArgs, out: &mut impl Write) -> CommandResult {
    let CreditArgs { key, original_key, part, common } = arguments;
    let part = part.as_deref();
    let client = config.open_client()?;
    let mut note = match config.build_issuer(&client)? {
        AnyIssuer::Arca(issuer) => issuer.credit(
            key,
            original_key,
            part.map(input::read_json_record).transpose()?,
            common.to_wait(),
        )?,
        AnyIssuer::Sunat(issuer) => {
            issuer.credit(key, original_key, part.map(input::read_json_record).transpose()?)?
        }
    };
    if note.replayed {
        output::print_stderr(format_args!("{key} replayed: {}", output::REPLAY_NOTICE));
    }
    note.replayed &= common.mark_replays;
    output::print_document(out, &note, OutputFormat::from_json_flag(common.json))?;
    Ok(note.deliverable)
}
