//! SUNAT's facturas, boletas and notes as a document family of the journal.

use std::sync::Arc;

use jiff::Timestamp;
use rust_decimal::Decimal;

use super::calendar;
use super::codes::SunatKind;
use super::date_checks::check_date;
use super::invoice::input::SunatInvoice;
use super::invoice::payload::{self, InvoicePayload, Voucher};
use super::invoice::validation::{MAX_ADVANCES, validate_invoice};
use super::invoice::xml::sign_voucher;
use super::submission::{InvoiceSubmissionHandler, SubmissionState};
use crate::journal::{
    DUE_IMMEDIATELY, DependencyKind, DocumentFamily, DocumentReference, Draft, FinalizedDocument, Finalizer,
    JournalReader, QueueProcessor, ResolvedReferences, SubmissionOrder, VersionedJson,
};
use crate::model::error::Result;
use crate::model::finding::Finding;

pub(crate) const SERVICE: &str = "sunat";

pub(crate) struct InvoiceFamily {
    pub(super) reader: JournalReader,
    pub(super) handler: Arc<InvoiceSubmissionHandler>,
}

impl VersionedJson for InvoicePayload {}

impl DocumentFamily for InvoiceFamily {
    type Input = SunatInvoice;
    type Payload = InvoicePayload;
    type State = SubmissionState;
    /// SUNAT's time.
    type Context = Timestamp;

    const SERVICES: &[&str] = &[SERVICE];
    const CREDIT_LIMIT_CODES: [&str; 2] = ["3286", "3503"];

    fn list_handlers(&self) -> Vec<Arc<dyn QueueProcessor>> {
        vec![self.handler.clone()]
    }

    fn fetch_context(&self, _: &str, invoice: &SunatInvoice) -> Result<Timestamp> {
        check_date(&self.reader, &self.handler, invoice)
    }

    /// The advances come first, so a resolved one's index is its index in `invoice.advances`.
    fn list_references(&self, invoice: &SunatInvoice) -> Vec<DocumentReference> {
        let build_reference = |series: &str, number, kind| {
            let voucher_kind = SunatKind::from_referenced_series(series).unwrap_or(invoice.base_kind());
            DocumentReference {
                series: self.handler.sender.get_series(series, voucher_kind.code()),
                number,
                kind,
            }
        };
        let advances = invoice.advances.iter().take(MAX_ADVANCES);
        let advances =
            advances.map(|advance| build_reference(&advance.series, advance.number, DependencyKind::Advance));
        let original = invoice.note.as_ref().map(|note| {
            let is_credit = note.kind == SunatKind::CreditNote;
            build_reference(
                &note.series,
                note.number,
                if is_credit { DependencyKind::Credit } else { DependencyKind::Reference },
            )
        });
        advances.chain(original).collect()
    }

    fn build_draft(
        &self,
        invoice: &SunatInvoice,
        now: &Timestamp,
        references: &ResolvedReferences<InvoicePayload>,
    ) -> Result<Draft<InvoicePayload>, Vec<Finding>> {
        let voucher = self.build_voucher(invoice, references, *now)?;
        let (date, sender, seller) = (voucher.date, &self.handler.sender, self.handler.seller.clone());
        let is_boleta = invoice.base_kind() == SunatKind::Boleta;
        let deadline_days = if is_boleta || invoice.printed.is_some() {
            seller.law.summary_days()
        } else {
            seller.law.factura_days()
        };
        let due_ms = if is_boleta { self.handler.choose_summary_time_ms(date) } else { DUE_IMMEDIATELY };
        Ok(Draft {
            sender: sender.clone(),
            series: sender.get_series(&invoice.series, invoice.kind().code()),
            buyer_id: invoice.buyer.as_ref().map(|buyer| buyer.id.clone()),
            total: voucher.amounts.totals.total,
            currency: invoice.currency().to_owned(),
            given_number: invoice.printed.as_ref().map(|printed| printed.number),
            given_date: Some(date),
            sale_date: date,
            deadline_ms: calendar::get_day_end_ms(date, deadline_days),
            payload: voucher.build_payload(),
            finalizer: Some(Finalizer {
                order: SubmissionOrder::ByDeadline { due_ms },
                finalize: Box::new(move |number| {
                    let signed = sign_voucher(&seller, &voucher, number)?;
                    let qr = voucher.build_qr_text(&seller.ruc, number, &signed.digest);
                    Ok(FinalizedDocument { qr, signed_file: Some(signed.text), authorization: None })
                }),
            }),
        })
    }

    fn list_creditable_amounts(payload: &InvoicePayload) -> Vec<(String, Decimal)> {
        payload::list_creditable_amounts(payload)
    }
}

impl InvoiceFamily {
    /// Validates and dates an invoice.
    pub(super) fn build_voucher(
        &self,
        invoice: &SunatInvoice,
        references: &ResolvedReferences<InvoicePayload>,
        now: Timestamp,
    ) -> Result<Voucher, Vec<Finding>> {
        let (amounts, findings) = validate_invoice(&self.handler.seller, invoice, references, now);
        let amounts = amounts.filter(|_| !findings.iter().any(Finding::is_error)).ok_or(findings)?;
        let local_now = calendar::to_lima_datetime(now);
        let date = invoice.date.unwrap_or(local_now.date());
        let time = (date == local_now.date() && invoice.printed.is_none()).then(|| local_now.time());
        Ok(Voucher { invoice: invoice.clone(), amounts, date, time, signed_at: now })
    }
}
