//! The daily summary of boletas (RC) and the voiding notice (RA), in UBL 2.0.

use jiff::Timestamp;
use jiff::civil::Date;
use rust_decimal::Decimal;

use super::party::{write_signatory, write_summary_party};
use super::writer::{AmountWriter, to_single_line, write_billing_reference, write_signed_document};
use crate::encoding::xml::XmlWriter;
use crate::journal::DocumentRow;
use crate::model::error::Result;
use crate::sunat::calendar;
use crate::sunat::codes;
use crate::sunat::codes::{SunatKind, SunatTax};
use crate::sunat::invoice::payload::{InvoicePayload, Seller};

pub(in crate::sunat) struct SummaryHeader<'a> {
    /// Such as `RC-20270104-1`.
    pub id: &'a str,
    /// The date of its documents.
    pub reference_date: Date,
    pub now: Timestamp,
}

/// One document of a summary.
pub(in crate::sunat) struct SummaryLine<'a> {
    pub document: &'a DocumentRow,
    pub payload: InvoicePayload,
    /// `None` if the document is reported instead of voided.
    pub void_reason: Option<&'a str>,
}

/// Signs a summary if `lines` are boletas and their notes, and otherwise a voiding notice.
pub(in crate::sunat) fn sign_summary(
    seller: &Seller,
    header: &SummaryHeader,
    lines: &[SummaryLine],
) -> Result<String> {
    let (root, version, line_element, write_line): (_, _, _, fn(&SummaryLine, &mut XmlWriter)) =
        match lines[0].payload.is_boleta {
            true => ("SummaryDocuments", "1.1", "sac:SummaryDocumentsLine", write_boleta_line),
            false => ("VoidedDocuments", "1.0", "sac:VoidedDocumentsLine", write_voided_line),
        };
    let signed = write_signed_document(seller, root, header.now, |xml| {
        xml.write_text("cbc:UBLVersionID", "2.0");
        xml.write_text("cbc:CustomizationID", version);
        xml.write_text("cbc:ID", header.id);
        xml.write_text("cbc:ReferenceDate", header.reference_date);
        xml.write_text("cbc:IssueDate", calendar::to_lima_datetime(header.now).date());
        write_signatory(xml, seller);
        xml.write_element("cac:AccountingSupplierParty", |xml| {
            write_summary_party(xml, "6", &seller.ruc, &seller.name)
        });
        for (line_number, line) in (1..).zip(lines) {
            xml.write_element(line_element, |xml| {
                xml.write_text("cbc:LineID", line_number);
                xml.write_text("cbc:DocumentTypeCode", format_args!("{:02}", line.document.voucher_type));
                write_line(line, xml);
            });
        }
    });
    Ok(signed?.text)
}

fn write_voided_line(SummaryLine { document, void_reason, .. }: &SummaryLine, xml: &mut XmlWriter) {
    xml.write_text("sac:DocumentSerialID", &document.series);
    xml.write_optional("sac:DocumentNumberID", document.voucher_number);
    xml.write_optional("sac:VoidReasonDescription", void_reason.map(to_single_line));
}

fn write_boleta_line(SummaryLine { document, payload, void_reason }: &SummaryLine, xml: &mut XmlWriter) {
    let (writer, totals) = (AmountWriter(&document.currency), &payload.totals);
    xml.write_text(
        "cbc:ID",
        format_args!("{}-{}", document.series, document.voucher_number.unwrap_or_default()),
    );
    if let Some([id_type, id, name]) = &payload.buyer {
        xml.write_element("cac:AccountingCustomerParty", |xml| write_summary_party(xml, id_type, id, name));
    }
    payload
        .modified_document
        .iter()
        .for_each(|id| write_billing_reference(xml, id, SunatKind::Boleta.code()));
    if let Some((regime, base)) = payload.perception {
        let ((code, rate), soles) = (regime.code_and_rate(), AmountWriter(codes::SOLES));
        xml.write_element("sac:SUNATPerceptionSummaryDocumentReference", |xml| {
            xml.write_text("sac:SUNATPerceptionSystemCode", format_args!("{code:02}"));
            xml.write_text("sac:SUNATPerceptionPercent", rate);
            soles.write_amount(xml, "cbc:TotalInvoiceAmount", totals.perception);
            soles.write_amount(xml, "sac:SUNATTotalCashed", base + totals.perception);
            soles.write_amount(xml, "cbc:TaxableAmount", base);
        });
    }
    xml.write_element("cac:Status", |xml| {
        xml.write_text("cbc:ConditionCode", if void_reason.is_some() { 3 } else { 1 })
    });
    writer.write_amount(xml, "sac:TotalAmount", totals.total);
    for (code, value) in &payload.billing_payments {
        xml.write_element("sac:BillingPayment", |xml| {
            writer.write_amount(xml, "cbc:PaidAmount", *value);
            xml.write_text("cbc:InstructionID", format_args!("{code:02}"));
        });
    }
    if !totals.untaxed_charges.is_zero() {
        xml.write_element("cac:AllowanceCharge", |xml| {
            xml.write_text("cbc:ChargeIndicator", true);
            writer.write_amount(xml, "cbc:Amount", totals.untaxed_charges);
        });
    }

    let mut write_tax = |scheme, tax, rate: Option<Decimal>| {
        xml.write_element("cac:TaxTotal", |xml| {
            writer.write_amount(xml, "cbc:TaxAmount", tax);
            writer.write_tax_subtotal(xml, scheme, None, tax, |xml| {
                xml.write_optional("cbc:Percent", rate.map(|rate| format!("{rate:.2}")))
            });
        });
    };
    // Even a boleta with no taxed amount has this element, with the rate (2278, 2992).
    write_tax(
        if payload.is_ivap { SunatTax::Ivap } else { SunatTax::Taxed }.scheme(),
        totals.igv,
        Some(totals.rate),
    );
    let others = [
        (codes::ISC, totals.isc, None),
        (codes::ICBPER, totals.icbper, None),
        (codes::FREE, totals.free_igv, Some(totals.rate)),
    ];
    others
        .into_iter()
        .filter(|(_, tax, _)| !tax.is_zero())
        .for_each(|(scheme, tax, rate)| write_tax(scheme, tax, rate));
}
