//! The exported SUNAT issuer.

use std::io::Write;

use jiff::civil::Date;

use super::journal::Journal;
use crate::crypto::certificate::CertificateRequest;
use crate::journal::{Batch, Decision, Work};
use crate::model::document::{Document, Outcome, Resolution};
use crate::model::error::Result;
use crate::model::health::Health;
use crate::model::import::ImportOutcome;
use crate::model::next_number::NextNumber;
use crate::render::{Format, PrintStyle};
use crate::report::csv::DecimalMark;
use crate::runtime::cancellation::Wait;
use crate::sunat::{
    Issuer, SunatCredit, SunatInvoice, SunatKind, SunatPreview, SunatSale, export, import, setup_checks,
};

/// Issues one taxpayer's vouchers. Any number of threads may share it.
///
/// A sale is numbered, signed and stored durably in one transaction, with no network call, and is deliverable
/// immediately. The worker, or `flush`, submits it to SUNAT.
#[derive(uniffi::Object)]
pub struct Sunat {
    pub(crate) issuer: Issuer,
}

#[uniffi::export]
impl Sunat {
    /// Returns the totals and findings that `issue` would produce. Records nothing, and reads the journal only
    /// for a note or an advance.
    pub fn preview(&self, invoice: SunatInvoice) -> Result<SunatPreview> {
        self.issuer.preview_invoice(invoice)
    }

    /// Records `invoice` under `key`, and returns it numbered, signed and deliverable. The same `key` and
    /// `invoice` always return the same document.
    pub fn issue(&self, key: &str, invoice: SunatInvoice) -> Result<Document> {
        self.issuer.issue_invoice(key, invoice)
    }

    /// Issues `sales`, signing on all cores, and returns one outcome for each, in order. An invalid sale does
    /// not stop the others and consumes no number. After an error, repeat the whole call.
    pub fn issue_many(&self, sales: Vec<SunatSale>) -> Result<Vec<Outcome>> {
        self.issuer.issue_sales(sales)
    }

    /// Issues a credit note under `key` for all or part of the factura or boleta under `original_key`. The
    /// notes issued this way never add up to more than the original. Idempotent, like `issue`.
    #[uniffi::method(default(credit = None))]
    pub fn credit(&self, key: &str, original_key: &str, credit: Option<SunatCredit>) -> Result<Document> {
        self.issuer.issue_credit_note(key, original_key, credit.unwrap_or_default())
    }

    /// Voids a document that was never delivered to the customer, within seven days. It stops being deliverable
    /// now, and ends rejected, with the finding `voided`, once SUNAT accepts the voiding. Idempotent.
    pub fn void_document(&self, key: &str, who: &str, reason: &str) -> Result<Document> {
        self.issuer.void_document(key, &Decision { who, why: reason })
    }

    /// Submits all pending documents, today's boletas included, and runs the worker until it is idle; by
    /// default for up to 25 s. With a timeout of 0 it leaves the submission to the worker. Idempotent.
    #[uniffi::method(default(wait = None))]
    pub fn flush(&self, wait: Option<Wait>) -> Result<Work> {
        self.issuer.flush_queues(wait.unwrap_or_default())
    }

    /// Gives a rejected document new content, or the same again, under a new number. The delivered copy is
    /// void, and the previous revision is kept. Repeating the call while that revision is current returns it.
    /// A voided document cannot be revised.
    pub fn revise(&self, key: &str, invoice: SunatInvoice) -> Result<Document> {
        self.issuer.revise_invoice(key, invoice)
    }

    /// Withdraws a pending document that SUNAT cannot hold. It ends rejected, with `who` and `why` in its
    /// history. Its number stays consumed, and any delivered copy is void.
    pub fn withdraw(&self, key: &str, who: &str, why: &str) -> Result<Document> {
        self.issuer.withdraw_document(key, &Decision { who, why })
    }

    /// Records that an operator knows of a rejected document and will not revise it, with `who` and `why` in its
    /// history. It then no longer raises the health level, and can still be revised.
    pub fn acknowledge(&self, key: &str, who: &str, why: &str) -> Result<Document> {
        self.issuer.acknowledge_rejection(key, &Decision { who, why })
    }

    /// Resolves a document in `conflict` or `manual_review`, with `who` and `why` in its history. `Keep` marks
    /// it accepted, `Retry` resends the same bytes, and `Withdraw` marks it rejected, as it does an unsent one.
    /// After a refused voiding, `Withdraw` marks it voided.
    pub fn resolve(&self, key: &str, resolution: Resolution, who: &str, why: &str) -> Result<Document> {
        self.issuer.resolve_document(key, &resolution, &Decision { who, why })
    }

    /// Sets the next number of `series`, which production requires once, and ends its pause. A series never
    /// goes back, so this may be called at every start. Returns the number that its next document will have.
    pub fn open_series(&self, series: &str, kind: SunatKind, next_number: i64) -> Result<i64> {
        self.issuer.open_series(series, kind, next_number)
    }

    /// Proposes the `next_number` for `open_series`: past the journal's numbers and, in a factura series, past
    /// those whose CDR SUNAT has. Blocks for some dozens of requests, and changes nothing.
    pub fn propose_next_number(&self, series: &str, kind: SunatKind) -> Result<NextNumber> {
        self.issuer.propose_next_number(series, kind)
    }

    /// Returns the signed XML, by default of the current revision. As UTF-8 it is the exact file sent to SUNAT.
    #[uniffi::method(default(revision = None))]
    pub fn xml(&self, key: &str, revision: Option<i32>) -> Result<String> {
        self.issuer.load_xml(key, revision)
    }

    /// Returns the ZIP with SUNAT's receipt, unmodified, if there is one. For a boleta it is its summary's.
    #[uniffi::method(default(revision = None))]
    pub fn cdr(&self, key: &str, revision: Option<i32>) -> Result<Option<Vec<u8>>> {
        self.issuer.load_cdr(key, revision)
    }

    /// Like `cdr`, for the notice or summary that voided the document.
    #[uniffi::method(default(revision = None))]
    pub fn voiding_cdr(&self, key: &str, revision: Option<i32>) -> Result<Option<Vec<u8>>> {
        self.issuer.load_voiding_cdr(key, revision)
    }

    /// Returns the invoice that was recorded under `key`, by default in its current revision.
    #[uniffi::method(default(revision = None))]
    pub fn invoice(&self, key: &str, revision: Option<i32>) -> Result<SunatInvoice> {
        self.issuer.load_invoice(key, revision)
    }

    /// Returns the journal of this issuer's tenant.
    pub fn journal(&self) -> Journal {
        Journal(self.issuer.journal.reader.clone())
    }

    /// Returns this issuer's health. Blocks only on the database, and is safe to repeat.
    pub fn health(&self) -> Result<Health> {
        self.issuer.get_health()
    }

    /// Renders a deliverable document for printing or sending, or returns any document's XML or CDR. The same
    /// `style` always produces the same bytes. Blocks only on the database.
    #[uniffi::method(default(style = None))]
    pub fn render(&self, key: &str, format: Format, style: Option<PrintStyle>) -> Result<Vec<u8>> {
        export::render_document(&self.issuer, key, format, style)
    }

    /// Writes the vouchers dated from `first_day` to `last_day` to a new CSV file, by default with decimal
    /// points, and returns their count. Blocks on the database and the disk, and uses bounded memory.
    #[uniffi::method(default(decimal_mark = None))]
    pub fn export_csv(
        &self,
        first_day: Date,
        last_day: Date,
        path: &str,
        decimal_mark: Option<DecimalMark>,
    ) -> Result<i64> {
        export::build_csv_exporter(&self.issuer, decimal_mark).write_new_file((first_day, last_day), path)
    }

    /// Writes the signed XML and CDRs of those vouchers to the directory `folder`, under SUNAT's file names, and
    /// returns the file count. Repeating the call adds the CDRs received since, and overwrites no file.
    pub fn export_files(&self, first_day: Date, last_day: Date, folder: &str) -> Result<i64> {
        export::write_files(&self.issuer, (first_day, last_day), folder)
    }

    /// Records vouchers that SUNAT has accepted, from their signed XML and CDRs, and advances their series past
    /// them. `paths` are files, ZIPs and directories. Returns an outcome for each voucher, and for each other
    /// file that was refused. Sends no request, and repeating the call changes nothing.
    pub fn import_files(&self, paths: Vec<String>) -> Result<Vec<ImportOutcome>> {
        import::import_files(&self.issuer, &paths)
    }
}

impl Sunat {
    /// Returns an empty batch, for a stream of sales that is too long for `issue_many`.
    pub fn batch(&self) -> Batch {
        self.issuer.create_batch()
    }

    /// Records `sales` in one transaction. `batch` yields their outcomes.
    pub fn add(&self, batch: &mut Batch, sales: impl IntoIterator<Item = SunatSale>) -> Result<()> {
        self.issuer.add_to_batch(batch, sales)
    }

    /// Like `export_csv`, to any writer.
    pub fn write_csv(
        &self,
        days: (Date, Date),
        mark: Option<DecimalMark>,
        out: &mut dyn Write,
    ) -> Result<i64> {
        export::build_csv_exporter(&self.issuer, mark).write(days, out)
    }

    /// Builds the ZIP that would be sent and records nothing, for benchmarks. It is not part of the stable API.
    #[doc(hidden)]
    pub fn unrecorded_zip(&self, invoice: SunatInvoice, number: i64) -> Result<Vec<u8>> {
        self.issuer.build_unrecorded_zip(invoice, number)
    }
}

#[uniffi::export]
impl CertificateRequest {
    /// Creates a request with the RUC in the subject field that SUNAT reads. A certification authority signs
    /// it; for beta, it is self-signed.
    #[uniffi::constructor]
    pub fn for_sunat(tax_id: &str, name: &str, alias: &str) -> Result<Self> {
        setup_checks::build_certificate_request(tax_id, name, alias)
    }
}
