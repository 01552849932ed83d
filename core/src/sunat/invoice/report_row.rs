//! SUNAT's columns in the CSV export.

use super::input::SunatInvoice;
use super::payload::InvoicePayload;
use super::totals::{SunatTotals, round_to_cents};
use crate::report::csv::ReportRow;
use crate::sunat::codes::SunatKind;

pub(in crate::sunat) const AMOUNT_HEADINGS: [&str; 9] =
    ["Gravado", "Exonerado", "Inafecto", "Exportación", "Gratuito", "IGV o IVAP", "ISC", "ICBPER", "Otros"];

pub(in crate::sunat) fn build_report_row(invoice: SunatInvoice, payload: InvoicePayload) -> ReportRow {
    let SunatTotals { taxed, exonerated, unaffected, export, free, igv, isc, icbper, total, .. } =
        payload.totals;
    // Untaxed charges, discounts and rounding, so that the row adds up.
    let others = total - (taxed + exonerated + unaffected + export + igv + isc + icbper);
    ReportRow {
        title: invoice.kind().title().to_owned(),
        is_credit: invoice.kind() == SunatKind::CreditNote,
        buyer_id: invoice.buyer.as_ref().map(|buyer| (buyer.id_type.to_string(), buyer.id.clone())),
        buyer_name: invoice.buyer.map(|buyer| buyer.name),
        exchange_rate: invoice.exchange_rate,
        amounts: [taxed, exonerated, unaffected, export, free, igv, isc, icbper, others]
            .map(round_to_cents)
            .into(),
        code_name: "CDR",
    }
}
