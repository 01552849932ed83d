//! The exported ARCA issuer.

use std::io::Write;

use jiff::civil::Date;

use super::journal::Journal;
use crate::arca::{
    ArcaCredit, ArcaInvoice, ArcaPreview, ArcaQueries, ArcaSale, ArcaService, ArcaTaxpayer, Issuer, Wsaa,
    setup_checks,
};
use crate::crypto::certificate::CertificateRequest;
use crate::journal::{Batch, Decision};
use crate::model::document::{Document, Outcome, Resolution};
use crate::model::error::Result;
use crate::model::health::Health;
use crate::model::import::ImportOutcome;
use crate::model::next_number::NextNumber;
use crate::render::{Format, PrintStyle};
use crate::report::csv::DecimalMark;
use crate::runtime::cancellation::Wait;

/// Issues one taxpayer's vouchers. Safe to share between threads.
///
/// Calls with a `wait` parameter record the sale durably, and then wait for ARCA. By default they return at
/// the first failure that requires a backoff, or after 15 s. With `timeout_ms` they wait through backoffs
/// until that timeout; with 0 they only record. A document that is returned as pending is in the outbox: the
/// worker completes it, and so does repeating the call. With a contingency point of sale, a sale that cannot
/// reach ARCA is returned pending and deliverable, under the CAEA.
#[derive(uniffi::Object)]
pub struct Arca {
    pub(super) issuer: Issuer,
}

#[uniffi::export]
impl Arca {
    /// Returns the class, totals and findings that `issue` would produce. Records nothing and does not block.
    pub fn preview(&self, invoice: ArcaInvoice) -> Result<ArcaPreview> {
        self.issuer.preview_invoice(invoice)
    }

    /// Records a sale under its key and gets its CAE. The same key and invoice always give the same document.
    #[uniffi::method(default(wait = None))]
    pub fn issue(&self, key: &str, invoice: ArcaInvoice, wait: Option<Wait>) -> Result<Document> {
        self.issuer.issue_invoice(key, invoice, wait)
    }

    /// Issues `sales` in requests of up to 250, and returns their outcomes in order. An invalid sale does not
    /// affect the others. The timeout restarts whenever a document is settled. After an error, repeat the
    /// call.
    #[uniffi::method(default(wait = None))]
    pub fn issue_many(&self, sales: Vec<ArcaSale>, wait: Option<Wait>) -> Result<Vec<Outcome>> {
        self.issuer.issue_invoices(sales, wait)
    }

    /// Records up to 10,000 vouchers that ARCA holds in a series as authorized documents, with one request each,
    /// and returns their outcomes in order. The range is by default the whole series. `service` is by default
    /// WSFEXv1 for an export's type, and otherwise WSFEv1. Repeating the call changes nothing.
    #[uniffi::method(default(first_number = None, last_number = None, service = None))]
    pub fn import_vouchers(
        &self,
        point_of_sale: i32,
        voucher_type: i32,
        first_number: Option<i64>,
        last_number: Option<i64>,
        service: Option<ArcaService>,
    ) -> Result<Vec<ImportOutcome>> {
        self.issuer.import_vouchers((point_of_sale, voucher_type), (first_number, last_number), service)
    }

    /// Issues a credit note, under a key of its own, for the whole of an authorized document or for part of it.
    /// Its notes never add up to more than the original. May be repeated like `issue`.
    #[uniffi::method(default(credit = None, wait = None))]
    pub fn credit(
        &self,
        key: &str,
        original_key: &str,
        credit: Option<ArcaCredit>,
        wait: Option<Wait>,
    ) -> Result<Document> {
        self.issuer.issue_credit_note(key, original_key, credit, wait)
    }

    /// Issues a rejected document again with `invoice` as a new revision, and keeps the previous revision. A
    /// voucher that ARCA rejected after its delivery under a CAEA keeps its number. Repeating the call while
    /// that revision is current returns its document.
    #[uniffi::method(default(wait = None))]
    pub fn revise(&self, key: &str, invoice: ArcaInvoice, wait: Option<Wait>) -> Result<Document> {
        self.issuer.revise_invoice(key, invoice, wait)
    }

    /// Withdraws a pending document that ARCA cannot have authorized. It becomes rejected; `who` and `why`
    /// are recorded.
    pub fn withdraw(&self, key: &str, who: &str, why: &str) -> Result<Document> {
        self.issuer.withdraw_document(key, who, why)
    }

    /// Records that an operator knows of a rejected document and will not revise it, with `who` and `why` in its
    /// history. It then no longer raises the health level, and can still be revised.
    pub fn acknowledge(&self, key: &str, who: &str, why: &str) -> Result<Document> {
        self.issuer.acknowledge_rejection(key, &Decision { who, why })
    }

    /// Resolves a document in `conflict` or `manual_review`, and records `who` and `why`. Only `Adopt`
    /// queries ARCA.
    pub fn resolve(&self, key: &str, resolution: Resolution, who: &str, why: &str) -> Result<Document> {
        self.issuer.resolve_document(key, resolution, who, why)
    }

    /// Gives every sale that is held back with `voucher_exists` the voucher that equals it, and returns them. One
    /// that cannot take its voucher yet stays in `manual_review`. Blocks on the database only; may be repeated.
    pub fn adopt_matches(&self, who: &str, why: &str) -> Result<Vec<Document>> {
        self.issuer.adopt_matches(&Decision { who, why })
    }

    /// Queues every sale that is held back with `voucher_exists` for a voucher of its own, and returns them.
    /// Blocks on the database only; may be repeated.
    pub fn release_matches(&self, who: &str, why: &str) -> Result<Vec<Document>> {
        self.issuer.release_matches(&Decision { who, why })
    }

    /// Asks ARCA where each series of a point of sale continues, and opens none. `service` is needed only for a
    /// point of sale of WSFEXv1 or WSMTXCA that has no queued sale.
    #[uniffi::method(default(service = None))]
    pub fn propose_next_numbers(
        &self,
        point_of_sale: i32,
        service: Option<ArcaService>,
    ) -> Result<Vec<NextNumber>> {
        self.issuer.get_point_of_sale(point_of_sale, service)?.propose_next_numbers()
    }

    /// Opens a point of sale at the proposed numbers, and returns them: in production one that already has
    /// vouchers, and after a restore the contingency one. It is an operator's decision; a program that calls it at
    /// every start removes the protection against a wrong database.
    ///
    /// With `voucher_type` and `next_number`, a contingency series continues at that higher number. In an
    /// ordinary series that the journal has not used, the vouchers from that number on are looked up, so that
    /// each holds back a sale that equals it.
    #[uniffi::method(default(voucher_type = None, next_number = None, service = None))]
    pub fn open_series(
        &self,
        point_of_sale: i32,
        voucher_type: Option<i32>,
        next_number: Option<i64>,
        service: Option<ArcaService>,
    ) -> Result<Vec<NextNumber>> {
        self.issuer.get_point_of_sale(point_of_sale, service)?.open_series(voucher_type, next_number)
    }

    /// Returns the invoice that was recorded under `key`, by default its current revision.
    #[uniffi::method(default(revision = None))]
    pub fn invoice(&self, key: &str, revision: Option<i32>) -> Result<ArcaInvoice> {
        self.issuer.load_invoice(key, revision)
    }

    /// Returns the query client of `service`, by default WSFEv1.
    #[uniffi::method(default(service = None))]
    pub fn queries(&self, service: Option<ArcaService>) -> Result<ArcaQueries> {
        self.issuer.build_queries(service)
    }

    /// Looks a CUIT up in ARCA's register. Blocks for the request, and is safe to repeat.
    pub fn taxpayer(&self, tax_id: &str) -> Result<ArcaTaxpayer> {
        self.issuer.fetch_taxpayer(tax_id)
    }

    /// Looks up `tax_ids`, 250 per request, and returns the results in order. An invalid CUIT does not affect
    /// the others.
    pub fn taxpayers(&self, tax_ids: Vec<String>) -> Result<Vec<ArcaTaxpayer>> {
        self.issuer.fetch_taxpayers(tax_ids)
    }

    /// Returns this issuer's WSAA client, which obtains tickets for any ARCA service.
    pub fn wsaa(&self) -> Wsaa {
        self.issuer.get_wsaa()
    }

    /// Returns the journal of this issuer's tenant.
    pub fn journal(&self) -> Journal {
        Journal(self.issuer.get_journal())
    }

    /// Returns this issuer's health report. Blocks only on the database, and is safe to repeat.
    pub fn health(&self) -> Result<Health> {
        self.issuer.check_health()
    }

    /// Renders a deliverable document for printing or sending. The same `style` always produces the same bytes.
    /// Blocks on the database only.
    #[uniffi::method(default(style = None))]
    pub fn render(&self, key: &str, format: Format, style: Option<PrintStyle>) -> Result<Vec<u8>> {
        self.issuer.render_document(key, format, style)
    }

    /// Writes the vouchers dated in these days to a new CSV file, by default with decimal commas, and counts
    /// them. Blocks on the database and the disk, and holds only a few documents at a time.
    #[uniffi::method(default(decimal_mark = None))]
    pub fn export_csv(
        &self,
        first_day: Date,
        last_day: Date,
        path: &str,
        decimal_mark: Option<DecimalMark>,
    ) -> Result<i64> {
        self.issuer.build_csv_exporter(decimal_mark).write_new_file((first_day, last_day), path)
    }
}

impl Arca {
    /// Creates an empty batch, for a stream of sales that is too long for `issue_many`.
    pub fn batch(&self, wait: Option<Wait>) -> Batch {
        self.issuer.create_batch(wait)
    }

    /// Records `sales` in one transaction and starts sending them. `batch` returns their outcomes.
    pub fn add(&self, batch: &mut Batch, sales: impl IntoIterator<Item = ArcaSale>) -> Result<()> {
        self.issuer.record_sales(batch, sales)
    }

    /// Writes the output of `export_csv` to any writer.
    pub fn write_csv(
        &self,
        days: (Date, Date),
        mark: Option<DecimalMark>,
        out: &mut dyn Write,
    ) -> Result<i64> {
        self.issuer.build_csv_exporter(mark).write(days, out)
    }
}

#[uniffi::export]
impl CertificateRequest {
    /// Builds a request in ARCA's format. `alias` is the certificate's name in the portal.
    #[uniffi::constructor]
    pub fn for_arca(tax_id: &str, name: &str, alias: &str) -> Result<Self> {
        setup_checks::build_certificate_request(tax_id, name, alias)
    }
}
