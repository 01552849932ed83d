//! Writes results to standard output, standard error and files.

mod document;
mod files;
mod issue_report;

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;
use talonario::{Finding, LogLevel, Logger, Severity, Timestamp, Work};

pub use document::{OutputFormat, print_document, print_history};
pub use files::create_new_files;
pub use issue_report::IssueReport;

pub const REPLAY_NOTICE: &str =
    "an earlier call had recorded the same key and content, so nothing new was issued.";

/// Prints a line to standard error. Write errors are ignored, as there is nowhere to report them.
pub fn print_stderr(message: impl Display) {
    _ = writeln!(io::stderr(), "{}", sanitize_text(message));
}

/// Replaces control characters, so that untrusted text cannot inject terminal escape sequences.
pub fn sanitize_text(text: impl Display) -> String {
    text.to_string().replace(char::is_control, " ")
}

/// Writes the library's log to standard error.
pub struct StderrLogger;

impl Logger for StderrLogger {
    fn log(&self, level: LogLevel, message: String) {
        print_stderr(format_args!("{:.3} {level:?}: {message}", Timestamp::now()));
    }
}

/// Prints `record` as one line of JSON if `json` is set, and `lines` otherwise.
pub fn print_record(
    out: &mut impl Write,
    json: bool,
    record: &impl Serialize,
    lines: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    if json {
        return writeln!(out, "{}", serde_json::to_string(record)?);
    }
    lines.into_iter().try_for_each(|line| writeln!(out, "{}", sanitize_text(line)))
}

/// Formats each finding as an indented line.
pub fn format_findings(findings: &[Finding], in_spanish: bool) -> impl Iterator<Item = String> {
    findings.iter().map(move |finding| match (in_spanish, finding.severity) {
        (false, severity) => format!("    {severity}: {finding}"),
        (true, severity) => {
            let translated = Finding { english: finding.spanish.clone(), ..finding.clone() };
            format!("    {}: {translated}", if severity == Severity::Error { "error" } else { "aviso" })
        }
    })
}

/// Prints the unacknowledged rejections with their causes, and the number of pending documents.
pub fn print_work(out: &mut impl Write, work: &Work) -> io::Result<()> {
    for document in &work.rejected {
        print_document(out, document, OutputFormat::Text)?;
    }
    if !work.rejected.is_empty() {
        writeln!(
            out,
            "Rejected sales have no valid voucher: use `talonario issue --revise` or `talonario acknowledge`."
        )?;
    }
    let hint = if work.pending > 0 { "; `talonario list` says why" } else { "" };
    writeln!(out, "{} pending{hint}", work.pending)
}
