//! The output, progress and exit code of `talonario issue`.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use serde_json::json;
use talonario::{Document, Finding};

use super::{OutputFormat, REPLAY_NOTICE, print_document, print_stderr};
use crate::CommandResult;

/// Prints and counts the results of one `issue` run.
pub struct IssueReport<W> {
    out: W,
    format: OutputFormat,
    mark_replays: bool,
    deliverable_count: u64,
    pending_count: u64,
    review_count: u64,
    invalid_count: u64,
    replayed_count: u64,
    /// Valid sales that were not recorded, because ARCA's exchange rate could not be fetched.
    unavailable_count: u64,
    last_progress_time: Instant,
}

impl<W: Write> IssueReport<W> {
    pub fn new(out: W, format: OutputFormat, mark_replays: bool) -> Self {
        Self {
            out,
            format,
            mark_replays,
            deliverable_count: 0,
            pending_count: 0,
            review_count: 0,
            invalid_count: 0,
            replayed_count: 0,
            unavailable_count: 0,
            last_progress_time: Instant::now(),
        }
    }

    pub fn print_document(&mut self, mut document: Document) -> io::Result<()> {
        *match document {
            Document { deliverable: true, .. } => &mut self.deliverable_count,
            Document { pending: true, .. } => &mut self.pending_count,
            _ => &mut self.review_count,
        } += 1;
        self.replayed_count += u64::from(document.replayed);
        document.replayed &= self.mark_replays;
        print_document(&mut self.out, &document, self.format)
    }

    /// Reports an input that was not recorded. JSON output also gets a line, so that output lines match input
    /// lines.
    pub fn print_invalid(
        &mut self,
        location: &str,
        key: Option<&str>,
        findings: &[Finding],
    ) -> io::Result<()> {
        let is_unavailable = findings.iter().any(|finding| finding.code == "rate_unavailable");
        let (state, count) = match is_unavailable {
            true => ("unavailable", &mut self.unavailable_count),
            false => ("invalid", &mut self.invalid_count),
        };
        *count += 1;
        self.out.flush()?;
        findings.iter().for_each(|finding| print_stderr(format_args!("error: {location}: {finding}")));
        let line = json!({
            "key": key, "state": state, "deliverable": false, "number": null, "total": null,
            "authorization_code": null, "qr": null, "findings": findings, "place": location,
        });
        if self.format == OutputFormat::Json { writeln!(self.out, "{line}") } else { Ok(()) }
    }

    /// Flushes the output, and prints progress at most once a second.
    pub fn flush(&mut self) -> io::Result<()> {
        if self.total_count() > 1 && self.last_progress_time.elapsed() >= Duration::from_secs(1) {
            self.last_progress_time = Instant::now();
            // Overwrite the progress line, unless documents are printed to the terminal too.
            let terminator =
                if io::stderr().is_terminal() && !io::stdout().is_terminal() { '\r' } else { '\n' };
            _ = write!(io::stderr(), "{}{terminator}", self.format_counts());
        }
        self.out.flush()
    }

    pub fn finish(self) -> CommandResult {
        if self.total_count() > 1 {
            print_stderr(self.format_counts());
        }
        if self.replayed_count > 0 {
            print_stderr(format_args!(
                "{} of {} replayed: {REPLAY_NOTICE}",
                self.replayed_count,
                self.total_count()
            ));
        }
        if self.pending_count > 0 {
            print_stderr(
                "Pending sales are recorded: run `talonario work`, or repeat this command, to submit them.",
            );
        }
        let unrecorded_count = self.invalid_count + self.unavailable_count;
        if unrecorded_count > 0 {
            let advice = match self.invalid_count {
                0 => "run again when ARCA answers",
                _ => "correct them and run again",
            };
            return Err(
                format!("{unrecorded_count} of {} sales not recorded; {advice}", self.total_count()).into()
            );
        }
        Ok(self.deliverable_count == self.total_count())
    }

    fn total_count(&self) -> u64 {
        self.deliverable_count
            + self.pending_count
            + self.review_count
            + self.invalid_count
            + self.unavailable_count
    }

    fn format_counts(&self) -> String {
        let Self { deliverable_count, pending_count, review_count, invalid_count, .. } = self;
        let unavailable = match self.unavailable_count {
            0 => String::new(),
            count => format!(", {count} unavailable"),
        };
        format!(
            "{} sales: {deliverable_count} deliverable, {pending_count} pending, {review_count} to review, {invalid_count} invalid{unavailable}",
            self.total_count()
        )
    }
}
