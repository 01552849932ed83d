//! One taxpayer's invoicing with ARCA.

use std::sync::Arc;

use super::auth::wsaa::Wsaa;
use super::codes::ArcaService;
use super::family::InvoiceFamily;
use super::handlers::ServiceHandlers;
use super::invoice::credit_note::ArcaCredit;
use super::invoice::exchange_rates::ExchangeRateCache;
use super::invoice::input::{ArcaInvoice, ArcaSale};
use super::invoice::preview::{ArcaPreview, build_preview};
use super::invoice::queries::ArcaQueries;
use super::invoice::query_results::ArcaPointOfSale;
use super::invoice::{import, print_model, report_row};
use super::opening::PointOfSale;
use super::registry::{self, ArcaTaxpayer};
use super::settings::ArcaIssuer;
use super::soap::ServiceClient;
use super::{caea, health, setup_checks};
use crate::journal::{
    Batch, Decision, DocumentSnapshot, FamilyJournal, JournalReader, JournalRuntime, Selection,
    TenantSetting, acknowledge_rejection, check_printable, resolve_tenant, sequence,
};
use crate::model::document::{Document, Outcome, Resolution};
use crate::model::error::Result;
use crate::model::finding::Finding;
use crate::model::health::Health;
use crate::model::import::ImportOutcome;
use crate::model::options::Environment;
use crate::render::{Correction, Format, PrintStyle, render};
use crate::report::csv::{CsvExporter, DecimalMark};
use crate::runtime::cancellation::Wait;

/// Each takes a query per voucher type.
const MAX_CHECKED_POINTS: usize = 5;

/// One taxpayer's invoice journal and registry client.
pub(crate) struct Issuer {
    journal: FamilyJournal<InvoiceFamily>,
    padron: ServiceClient,
}

impl Issuer {
    pub fn new(
        runtime: Arc<JournalRuntime>,
        issuer: &ArcaIssuer,
        wsaa: &Wsaa,
        selections: [&Selection; 2],
    ) -> Result<Self> {
        let seller = issuer.build_seller()?;
        let setting = TenantSetting::new(issuer.tenant.as_deref(), &seller.tax_id);
        let tenant = resolve_tenant(&runtime, issuer.environment, &seller.tax_id, setting)?;
        let reader = JournalReader::new(runtime.clone(), &tenant)?;
        let handlers = ServiceHandlers::new(&reader, issuer, &seller, wsaa, selections)?;
        let padron = ServiceClient::new(&registry::DESCRIPTOR, &runtime, wsaa, &seller.tax_id)?;
        let family = InvoiceFamily { reader, seller, handlers, rates: ExchangeRateCache::default() };
        Ok(Self { journal: FamilyJournal::new(runtime, family), padron })
    }

    pub fn preview_invoice(&self, invoice: ArcaInvoice) -> Result<ArcaPreview> {
        let family = &self.journal.family;
        Ok(build_preview(&family.seller, &invoice.canonicalize(), family.get_today()))
    }

    pub fn issue_invoice(&self, key: &str, invoice: ArcaInvoice, wait: Option<Wait>) -> Result<Document> {
        self.journal.issue(key, invoice.canonicalize(), wait)
    }

    pub fn issue_invoices(&self, sales: Vec<ArcaSale>, wait: Option<Wait>) -> Result<Vec<Outcome>> {
        self.journal.issue_many(sales.into_iter().map(to_keyed_input), wait)
    }

    pub fn issue_credit_note(
        &self,
        key: &str,
        original_key: &str,
        credit: Option<ArcaCredit>,
        wait: Option<Wait>,
    ) -> Result<Document> {
        let DocumentSnapshot { document, mut input, payload } = self.journal.load_snapshot(original_key)?;
        let credit = credit.unwrap_or_default();
        if let Some(note) =
            self.journal.find_input(key, |note| credit.matches_note(note, &document, &input))?
        {
            return self.journal.issue(key, note, wait);
        }
        input.exchange_rate = Some(payload.exchange_rate);
        self.issue_invoice(key, credit.build_credit_note(&document, input)?, wait)
    }

    pub fn revise_invoice(&self, key: &str, invoice: ArcaInvoice, wait: Option<Wait>) -> Result<Document> {
        self.journal.revise(key, invoice.canonicalize(), wait)
    }

    pub fn withdraw_document(&self, key: &str, who: &str, why: &str) -> Result<Document> {
        sequence::withdraw_document(&self.journal, key, &Decision { who, why })
    }

    pub fn acknowledge_rejection(&self, key: &str, decision: &Decision) -> Result<Document> {
        acknowledge_rejection(&self.journal, key, decision)
    }

    pub fn resolve_document(
        &self,
        key: &str,
        resolution: Resolution,
        who: &str,
        why: &str,
    ) -> Result<Document> {
        let handler = self.get_handlers().find_handler(&self.journal.load_document(key)?)?;
        sequence::resolve_document(
            &self.journal,
            &handler.authority,
            key,
            &resolution,
            &Decision { who, why },
        )
    }

    pub fn import_vouchers(
        &self,
        series: (i32, i32),
        numbers: (Option<i64>, Option<i64>),
        service: Option<ArcaService>,
    ) -> Result<Vec<ImportOutcome>> {
        import::import_vouchers(&self.journal, series, numbers, service)
    }

    pub fn adopt_matches(&self, decision: &Decision) -> Result<Vec<Document>> {
        decision.validate()?;
        let adopt = |row| {
            let handler = self.get_handlers().find_handler(row)?;
            sequence::adopt_match(
                &self.journal,
                &handler.authority,
                row,
                decision,
                |content, point, voucher| {
                    caea::build_adopted_draft(
                        self.get_handlers().get_reporter(handler),
                        content,
                        point,
                        voucher,
                    )
                },
            )
        };
        sequence::list_matches(&self.journal)?.iter().map(adopt).collect()
    }

    pub fn release_matches(&self, decision: &Decision) -> Result<Vec<Document>> {
        decision.validate()?;
        let release = |row| {
            let handler = self.get_handlers().find_handler(row)?;
            sequence::release_match(&self.journal, &handler.authority, row, decision)
        };
        sequence::list_matches(&self.journal)?.iter().map(release).collect()
    }

    pub fn get_point_of_sale(&self, number: i32, service: Option<ArcaService>) -> Result<PointOfSale<'_>> {
        PointOfSale::new(&self.journal.family, number, service)
    }

    /// In production, the findings of the `requested` and the queued points of sale that must be opened. If there
    /// are none of either, warnings for the `listed` ones.
    pub fn check_unopened_points(
        &self,
        service: ArcaService,
        listed: &[ArcaPointOfSale],
        requested: &[i32],
    ) -> Result<Vec<Finding>> {
        if self.journal.sender.environment != Environment::Production {
            return Ok(Vec::new());
        }
        let check_point = |number: i32| self.get_point_of_sale(number, Some(service))?.find_unopened_series();
        let queues = self
            .journal
            .reader
            .list_series()?
            .into_iter()
            .filter(|(_, queue)| queue.service == service.as_str());
        let queues: Vec<_> = queues.collect();
        if queues.is_empty() && requested.is_empty() {
            let is_ordinary =
                |point: &&ArcaPointOfSale| !point.kind.as_ref().is_some_and(|kind| kind.starts_with("CAEA"));
            let usable =
                listed.iter().filter(is_ordinary).filter(|point| !point.blocked && point.closed_on.is_none());
            let findings =
                usable.take(MAX_CHECKED_POINTS).filter_map(|point| check_point(point.number).transpose());
            return findings.map(|finding| finding.map(Finding::into_warning)).collect();
        }
        let mut findings: Vec<_> = queues.into_iter().flat_map(|(_, queue)| queue.findings).collect();
        findings.retain(|finding| finding.code == "series_not_open");
        for number in requested {
            findings.extend(check_point(*number)?.filter(|finding| !findings.contains(finding)));
        }
        Ok(findings)
    }

    pub fn load_invoice(&self, key: &str, revision: Option<i32>) -> Result<ArcaInvoice> {
        self.journal.get_input(key, revision)
    }

    pub fn build_queries(&self, service: Option<ArcaService>) -> Result<ArcaQueries> {
        Ok(self
            .get_handlers()
            .build_queries(self.get_handlers().get_handler(service.unwrap_or(ArcaService::Wsfe))?))
    }

    pub fn fetch_taxpayer(&self, tax_id: &str) -> Result<ArcaTaxpayer> {
        self.journal.get_runtime().check_open()?;
        registry::fetch_taxpayer(&self.padron, tax_id)
    }

    pub fn fetch_taxpayers(&self, tax_ids: Vec<String>) -> Result<Vec<ArcaTaxpayer>> {
        self.journal.get_runtime().check_open()?;
        registry::fetch_taxpayers(&self.padron, &tax_ids)
    }

    pub fn get_wsaa(&self) -> Wsaa {
        self.padron.wsaa.clone()
    }

    pub fn get_journal(&self) -> JournalReader {
        self.journal.reader.clone()
    }

    pub fn check_health(&self) -> Result<Health> {
        health::check_health(&self.journal.reader, &self.padron.wsaa, self.get_handlers())
    }

    pub fn check_points_of_sale(
        &self,
        service: ArcaService,
        listed: &[ArcaPointOfSale],
        requested: &[i32],
    ) -> Vec<Finding> {
        let environment = self.journal.sender.environment;
        setup_checks::check_points_of_sale(
            &self.journal.family.seller,
            environment,
            service,
            listed,
            requested,
        )
    }

    pub fn build_csv_exporter(&self, decimal_mark: Option<DecimalMark>) -> CsvExporter<'_, InvoiceFamily> {
        CsvExporter {
            journal: &self.journal,
            decimal_mark: decimal_mark.unwrap_or(DecimalMark::Comma),
            series_heading: "Punto de venta",
            amount_headings: &report_row::AMOUNT_HEADINGS,
            build_row: report_row::build_report_row,
        }
    }

    pub fn render_document(&self, key: &str, format: Format, style: Option<PrintStyle>) -> Result<Vec<u8>> {
        let snapshot = self.journal.load_snapshot(key)?;
        render(&snapshot.document, format, style, Correction::Medium, || {
            check_printable(&snapshot.document)?;
            print_model::build_print_model(&snapshot)
        })
    }

    pub fn create_batch(&self, wait: Option<Wait>) -> Batch {
        self.journal.create_batch(wait)
    }

    pub fn record_sales(&self, batch: &mut Batch, sales: impl IntoIterator<Item = ArcaSale>) -> Result<()> {
        self.journal.add_to_batch(batch, sales.into_iter().map(to_keyed_input))
    }

    fn get_handlers(&self) -> &ServiceHandlers {
        &self.journal.family.handlers
    }
}

fn to_keyed_input(sale: ArcaSale) -> (String, ArcaInvoice) {
    (sale.key, sale.invoice.canonicalize())
}
