//! ARCA's invoices and notes as a document family of the journal.

use std::sync::Arc;

use jiff::civil::Date;
use rust_decimal::Decimal;

use super::caea::build_caea_revision;
use super::calendar;
use super::codes::{self, ArcaKind};
use super::handlers::ServiceHandlers;
use super::invoice::credit_note::list_tax_amounts;
use super::invoice::exchange_rates::ExchangeRateCache;
use super::invoice::input::{ArcaInvoice, ArcaReference};
use super::invoice::payload::{Caea, Voucher};
use super::invoice::preview::build_preview;
use super::invoice::seller::Seller;
use super::invoice::totals::ArcaTotals;
use crate::journal::sequence::{SequenceState, is_issued_offline};
use crate::journal::{
    DependencyKind, DocumentFamily, DocumentReference, DocumentRow, Draft, FallbackHandler, JournalReader,
    QueueProcessor, ResolvedReferences, VersionedJson,
};
use crate::model::document::State;
use crate::model::error::{Error, Result};
use crate::model::finding::Finding;
use crate::runtime::host::to_timestamp;

pub(crate) struct InvoiceFamily {
    pub reader: JournalReader,
    pub seller: Seller,
    pub handlers: ServiceHandlers,
    pub rates: ExchangeRateCache,
}

/// What a draft needs from ARCA. The rate belongs to `today`, so they are determined together.
pub(crate) struct SaleContext {
    today: Date,
    /// For an invoice in a foreign currency that gives none.
    fetched_rate: Option<Decimal>,
}

impl VersionedJson for Voucher {}

impl DocumentFamily for InvoiceFamily {
    type Input = ArcaInvoice;
    type Payload = Voucher;
    type State = SequenceState;
    type Context = SaleContext;

    const SERVICES: &[&str] = &["wsfe", "wsfex", "wsmtxca", "wsfe/caea", "wsmtxca/caea"];
    const CREDIT_LIMIT_CODES: [&str; 2] = ["10237"; 2];

    fn list_handlers(&self) -> Vec<Arc<dyn QueueProcessor>> {
        self.handlers.list_handlers().map(|handler| handler.clone() as _).collect()
    }

    fn fetch_context(&self, key: &str, invoice: &ArcaInvoice) -> Result<SaleContext> {
        let today = self.get_today();
        let (Some(currency), None) = (&invoice.currency, invoice.exchange_rate) else {
            return Ok(SaleContext { today, fetched_rate: None });
        };
        // A replay needs no rate, and must not wait for ARCA.
        if let Some(rate) = self.find_stored_rate(key, currency) {
            return Ok(SaleContext { today, fetched_rate: Some(rate) });
        }
        let fetch = |today| {
            self.calculate_totals(invoice, today).map_err(|findings| Error::Invalid { findings })?;
            let handler = self.handlers.get_handler(invoice.service());
            let handler = handler.map_err(|error| Error::Invalid { findings: error.findings().to_vec() })?;
            let queries = self.handlers.build_queries(handler);
            let rate = self.rates.get(&queries, currency, invoice.date.unwrap_or(today))?;
            Ok(SaleContext { today, fetched_rate: Some(rate) })
        };
        // The request may have crossed midnight, or corrected the clock.
        match (fetch(today), self.get_today()) {
            (_, new_today) if new_today != today => fetch(new_today),
            (context, _) => context,
        }
    }

    fn list_references(&self, invoice: &ArcaInvoice) -> Vec<DocumentReference> {
        // A note for several vouchers does not say how much it refunds of each.
        let is_credit = invoice.kind() == ArcaKind::CreditNote && invoice.associated.len() == 1;
        let kind = if is_credit { DependencyKind::Credit } else { DependencyKind::Reference };
        let sender = &self.handlers.get_any_handler().sender;
        let to_reference = |&ArcaReference { voucher_type, point_of_sale, number, .. }| DocumentReference {
            series: sender.get_series(&point_of_sale.to_string(), voucher_type),
            number,
            kind,
        };
        invoice.associated.iter().map(to_reference).collect()
    }

    fn build_draft(
        &self,
        invoice: &ArcaInvoice,
        &SaleContext { today, fetched_rate }: &SaleContext,
        _: &ResolvedReferences<Voucher>,
    ) -> Result<Draft<Voucher>, Vec<Finding>> {
        let with_rate = fetched_rate.map(|rate| ArcaInvoice { exchange_rate: Some(rate), ..invoice.clone() });
        let invoice = with_rate.as_ref().unwrap_or(invoice);
        let voucher = Voucher::new(&self.seller, invoice, self.calculate_totals(invoice, today)?);
        let handler =
            self.handlers.get_handler(invoice.service()).map_err(|error| error.findings().to_vec())?;
        let sale_date = invoice.date.unwrap_or(today);
        let first_late_day = calendar::add_days(sale_date, voucher.get_window_days() + 1);
        Ok(Draft {
            sender: handler.sender.clone(),
            series: handler.sender.get_series(&invoice.point_of_sale.to_string(), voucher.voucher_type),
            buyer_id: voucher.get_buyer_reference(),
            total: voucher.totals.total,
            currency: invoice.currency.as_deref().unwrap_or(codes::PESOS).to_owned(),
            given_number: invoice.number,
            given_date: invoice.date,
            sale_date,
            deadline_ms: calendar::to_start_of_day(first_late_day).as_millisecond(),
            payload: voucher,
            finalizer: None,
        })
    }

    fn list_creditable_amounts(voucher: &Voucher) -> Vec<(String, Decimal)> {
        list_tax_amounts(&voucher.totals)
    }

    fn adapt_revision(
        &self,
        document: &DocumentRow,
        previous: Option<Voucher>,
        draft: Draft<Voucher>,
    ) -> Result<Draft<Voucher>, Vec<Finding>> {
        let handler = self.handlers.find_handler(document).map_err(|error| error.findings().to_vec())?;
        if document.state == State::ManualReview && is_issued_offline(document) {
            let caea = previous.map_or_else(|| rebuild_caea(document), |previous| previous.caea);
            return build_caea_revision(&handler.sender, document, caea, draft);
        }
        Ok(draft)
    }

    fn get_fallback(&self) -> Option<FallbackHandler> {
        self.handlers.build_fallback()
    }
}

/// For a voucher whose payload is corrupt. The time of recording stands for the time of issue.
fn rebuild_caea(document: &DocumentRow) -> Option<Caea> {
    let issued_at = calendar::OFFSET.to_datetime(to_timestamp(document.created_us / 1_000));
    Some(Caea {
        code: document.authorization_code.clone()?,
        until: document.authorization_expires?,
        issued_at,
    })
}

impl InvoiceFamily {
    pub fn get_today(&self) -> Date {
        self.handlers.get_any_handler().authority.0.get_client().get_today()
    }

    /// Fails with every finding if the invoice is invalid.
    fn calculate_totals(&self, invoice: &ArcaInvoice, today: Date) -> Result<ArcaTotals, Vec<Finding>> {
        let preview = build_preview(&self.seller, invoice, today);
        preview.totals.filter(|_| preview.valid).ok_or(preview.findings)
    }

    fn find_stored_rate(&self, key: &str, currency: &str) -> Option<Decimal> {
        let document = self.reader.load_document(key).ok()?;
        if document.currency != currency || !document.is_issued() && !document.state.is_pending() {
            return None;
        }
        let content = self.reader.load_revision(&document, None).ok()?;
        Some(Voucher::decode(&content).ok()?.exchange_rate)
    }
}
