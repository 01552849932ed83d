//! One taxpayer's operations on the journal: issuing, resolving and reading back its documents.

use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use super::codes;
use super::codes::SunatKind;
use super::date_checks::check_date;
use super::family::{InvoiceFamily, SERVICE};
use super::invoice::amount_in_words::format_amount_in_words;
use super::invoice::credit_note::SunatCredit;
use super::invoice::input::{SunatInvoice, SunatSale};
use super::invoice::payload::SunatPreview;
use super::invoice::validation::validate_invoice;
use super::invoice::xml::sign_voucher;
use super::services::{Services, get_clock_endpoint};
use super::settings::SunatIssuer;
use super::soap::build_zip;
use super::submission::{
    CDR_SUFFIX, InvoiceSubmissionHandler, SubmissionState, VOIDING_CDR_SUFFIX, resolution, voiding,
};
use crate::encoding::json::truncate_text;
use crate::journal::{
    Batch, Decision, DocumentSnapshot, FamilyJournal, JournalReader, JournalRuntime, MAX_NUMBER,
    ResolvedReferences, SenderIdentity, StopCondition, TenantSetting, Work, acknowledge_rejection,
    apply_decision, get_health, resolve_tenant, run_worker, schedule_queues_now,
};
use crate::model::document::{Document, Outcome, Resolution};
use crate::model::error::{Error, Result};
use crate::model::finding::{Finding, finding};
use crate::model::health::Health;
use crate::net::http::Transport;
use crate::runtime::cancellation::Wait;

const DEFAULT_FLUSH_TIMEOUT_MS: i64 = 25_000;

pub(crate) struct Issuer {
    pub journal: FamilyJournal<InvoiceFamily>,
}

impl Issuer {
    /// Validates `settings` and registers the issuer's submission handler with `runtime`.
    pub fn new(
        runtime: Arc<JournalRuntime>,
        settings: &SunatIssuer,
        transport: Arc<dyn Transport>,
    ) -> Result<Self> {
        let seller = Arc::new(settings.build_seller()?);
        let setting = TenantSetting::new(settings.tenant.as_deref(), &seller.ruc);
        let tenant = resolve_tenant(&runtime, settings.environment, &seller.ruc, setting)?;
        let clock = runtime.get_clock(&get_clock_endpoint(settings)?);
        let handler = Arc::new(InvoiceSubmissionHandler {
            sender: SenderIdentity::new(&tenant, settings.environment, &seller.ruc, SERVICE)?,
            services: Services::new(
                settings,
                &seller.ruc,
                clock.observe_transport(transport),
                runtime.host.clone(),
            )?,
            host: runtime.host.clone(),
            timing: runtime.timing.clone(),
            seller,
            clock,
        });
        runtime.register_handler(handler.clone());
        let reader = JournalReader::new(runtime.clone(), &tenant)?;
        Ok(Self { journal: FamilyJournal::new(runtime, InvoiceFamily { reader, handler }) })
    }

    pub(super) fn get_handler(&self) -> &InvoiceSubmissionHandler {
        &self.journal.family.handler
    }

    pub fn preview_invoice(&self, invoice: SunatInvoice) -> Result<SunatPreview> {
        let invoice = invoice.into_canonical();
        let references = self.journal.resolve_references(&invoice)?;
        let handler = self.get_handler();
        let date_error = check_date(&self.journal.reader, handler, &invoice).err();
        let (amounts, mut findings) =
            validate_invoice(&handler.seller, &invoice, &references, handler.clock.now());
        findings.extend(date_error.iter().flat_map(Error::findings).cloned());
        let valid = !findings.iter().any(Finding::is_error);
        let totals = amounts.map(|amounts| amounts.totals);
        let total_in_words = totals
            .as_ref()
            .filter(|_| valid)
            .map(|totals| format_amount_in_words(totals.total, invoice.currency()));
        Ok(SunatPreview { valid, voucher_type: invoice.kind().code(), totals, total_in_words, findings })
    }

    pub fn issue_invoice(&self, key: &str, invoice: SunatInvoice) -> Result<Document> {
        self.journal.issue(key, invoice.into_canonical(), Wait::up_to_ms(0))
    }

    pub fn issue_sales(&self, sales: Vec<SunatSale>) -> Result<Vec<Outcome>> {
        self.journal.issue_many(sales.into_iter().map(to_keyed_input), Wait::up_to_ms(0))
    }

    pub fn create_batch(&self) -> Batch {
        self.journal.create_batch(Wait::up_to_ms(0))
    }

    pub fn add_to_batch(&self, batch: &mut Batch, sales: impl IntoIterator<Item = SunatSale>) -> Result<()> {
        self.journal.add_to_batch(batch, sales.into_iter().map(to_keyed_input))
    }

    pub fn issue_credit_note(&self, key: &str, original_key: &str, credit: SunatCredit) -> Result<Document> {
        let DocumentSnapshot { document, input, .. } = self.journal.load_snapshot(original_key)?;
        if let Some(note) =
            self.journal.find_input(key, |note| credit.matches_note(note, &document, &input))?
        {
            return self.journal.issue(key, note, Wait::up_to_ms(0));
        }
        self.issue_invoice(key, credit.build_note(&document, input)?)
    }

    pub fn revise_invoice(&self, key: &str, invoice: SunatInvoice) -> Result<Document> {
        self.journal.revise(key, invoice.into_canonical(), Wait::up_to_ms(0))
    }

    pub fn void_document(&self, key: &str, decision: &Decision) -> Result<Document> {
        voiding::validate_reason(decision.why)?;
        self.get_handler().clock.refresh();
        apply_decision(&self.journal, key, decision, |series, document| {
            voiding::request_voiding(series, self.get_handler(), document, decision.why)
        })
    }

    pub fn withdraw_document(&self, key: &str, decision: &Decision) -> Result<Document> {
        apply_decision(&self.journal, key, decision, |series, document| {
            Ok(resolution::withdraw_document(series, document, decision)?)
        })
    }

    pub fn acknowledge_rejection(&self, key: &str, decision: &Decision) -> Result<Document> {
        acknowledge_rejection(&self.journal, key, decision)
    }

    pub fn resolve_document(
        &self,
        key: &str,
        resolution: &Resolution,
        decision: &Decision,
    ) -> Result<Document> {
        apply_decision(&self.journal, key, decision, |series, document| {
            resolution::resolve_document(series, document, resolution, decision)
        })
    }

    pub fn flush_queues(&self, wait: Wait) -> Result<Work> {
        let (runtime, sender) = (self.journal.get_runtime(), &self.journal.sender);
        schedule_queues_now::<SubmissionState>(runtime, sender, |series| {
            series.state.flush(series.queue.arrival_count)
        })?;
        let timeout_ms = wait.timeout_ms.or(Some(DEFAULT_FLUSH_TIMEOUT_MS));
        run_worker(runtime, Some(sender), StopCondition::Idle, &Wait { timeout_ms, ..wait })
    }

    pub fn open_series(&self, series: &str, kind: SunatKind, next_number: i64) -> Result<i64> {
        let name = codes::normalize_series(series);
        let matches_kind = SunatKind::from_series(&name).is_some_and(|base| base == kind || kind.is_note());
        if !matches_kind || !(1..=MAX_NUMBER).contains(&next_number) {
            let series = truncate_text(series);
            return Err(Error::invalid(finding!(
                "1001",
                "series",
                "cannot open series {series:?} for kind {kind} at next_number {next_number}: a series is F for facturas or B for boletas and three letters or digits, and its numbers are 1 to {MAX_NUMBER}",
                "no se puede abrir series {series:?} para kind {kind} en next_number {next_number}: una serie es F para facturas o B para boletas y tres letras o dígitos, y sus números van de 1 a {MAX_NUMBER}",
            )));
        }
        let (runtime, sender) = (self.journal.get_runtime(), &self.journal.sender);
        let next_number = runtime.open_series(&sender.get_series(&name, kind.code()), next_number)?;
        schedule_queues_now::<SubmissionState>(runtime, sender, |_| {}).map_err(Error::into_try_again)?;
        Ok(next_number)
    }

    pub fn load_invoice(&self, key: &str, revision: Option<i32>) -> Result<SunatInvoice> {
        self.journal.get_input(key, revision)
    }

    pub fn load_xml(&self, key: &str, revision: Option<i32>) -> Result<String> {
        self.journal.reader.load_signed_file(&self.journal.load_document(key)?, revision)
    }

    pub fn load_cdr(&self, key: &str, revision: Option<i32>) -> Result<Option<Vec<u8>>> {
        self.load_receipt(key, revision, CDR_SUFFIX)
    }

    pub fn load_voiding_cdr(&self, key: &str, revision: Option<i32>) -> Result<Option<Vec<u8>>> {
        self.load_receipt(key, revision, VOIDING_CDR_SUFFIX)
    }

    pub fn get_health(&self) -> Result<Health> {
        let InvoiceSubmissionHandler { sender, services, seller, .. } = self.get_handler();
        get_health(&self.journal.reader, sender, &[&services.bill_service.url], &seller.signer.certificate)
    }

    pub fn build_unrecorded_zip(&self, invoice: SunatInvoice, number: i64) -> Result<Vec<u8>> {
        let (seller, invoice) = (&self.get_handler().seller, invoice.into_canonical());
        let voucher = self.journal.family.build_voucher(
            &invoice,
            &ResolvedReferences::new(),
            self.get_handler().clock.now(),
        );
        let voucher = voucher.map_err(|findings| Error::Invalid { findings })?;
        let name = codes::build_file_name(&seller.ruc, invoice.kind().code(), &invoice.series, number);
        Ok(build_zip(&name, &sign_voucher(seller, &voucher, number)?.text))
    }

    fn load_receipt(&self, key: &str, revision: Option<i32>, suffix: &str) -> Result<Option<Vec<u8>>> {
        let receipt =
            self.journal.reader.find_receipt(&self.journal.load_document(key)?, revision, suffix)?;
        receipt.map(|text| BASE64_STANDARD.decode(text)).transpose().map_err(|cause| {
            Error::storage(finding!(
                "database",
                "database",
                "the stored CDR of {key:?} is not Base64: {cause}",
                "el CDR guardado de {key:?} no es Base64: {cause}",
            ))
        })
    }
}

fn to_keyed_input(sale: SunatSale) -> (String, SunatInvoice) {
    (sale.key, sale.invoice.into_canonical())
}
